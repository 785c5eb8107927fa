import gzip
import pkgutil
import sys
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module

import dask
import pytest

from bench import digest, page, report, workloads
from bench.harness import ROOT, Bench, NotInstalledError
from bench.jobs import matrix_peers
from bench.measure import Timing, timed
from bench.results import Results
from bench.systems import ours
from bench.systems.dask import plain_job
from bench.workloads import matrix

WORKLOADS = [module.name for module in pkgutil.iter_modules(workloads.__path__)]


def writes(content, seconds):
    def run(output):
        output.write_bytes(content)
        return Timing(seconds)

    return run


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sync", lambda: None)
    bench = Bench("test", Results.new(1), tmp_path, tmp_path, peers=["wanted"])
    return bench.table("title", digest.of_lines([b"a\n", b"b\n"]), digest.any_order)


def test_a_ratio_is_held_to_its_target(table):
    table.add("ours", writes(b"a\nb\n", 2))
    table.add("peer", writes(b"b\na\n", 3), "wanted")
    table.add("other", writes(b"b\na\n", 3), "unwanted")
    table.compare("peer", "ours", at_least=2)
    table.compare("other", "ours", at_least=2)
    assert report.render(table.table).splitlines()[4:] == [
        "    1.50x  peer / ours  (target: at least 2, MISSED)"
    ]


@pytest.mark.parametrize("content", [b"a\n", b"a\nc\n", b"a\nb\nb\n"])
def test_a_wrong_output_gets_no_time(table, content):
    assert table.add("ours", writes(content, 1)) is None
    assert "FAILED: wrong output" in report.render(table.table)


def test_a_crash_fails_and_a_missing_peer_is_skipped(table):
    def missing(output):
        raise NotInstalledError("get it")

    table.add("crash", lambda output: timed([sys.executable, "-c", "exit('why')"]))
    table.add("missing", missing)
    assert [(row.error, row.skipped) for row in table.table.rows.values()] == [
        ("exit code 1\nwhy\n", ""),
        ("", "get it"),
    ]


def test_a_slow_peer_is_stopped_and_its_time_is_a_lower_bound(table, monkeypatch):
    monkeypatch.setattr("bench.harness.LEAST_PATIENCE_S", 0)
    table.bench.patience = 3
    table.add("ours", writes(b"a\nb\n", 0.05))
    table.add("peer", lambda output: timed(["sh", "-c", "sleep 1000; sleep 1000"]), "wanted")
    table.compare("peer", "ours")
    assert report.render(table.table).splitlines()[-1] == "  > 3.00x  peer / ours"


def test_a_resumed_run_keeps_finished_rows_and_repeats_failed_ones(table, tmp_path):
    table.bench.json_path = saved = tmp_path / "results.json"
    table.add("finished", writes(b"a\nb\n", 1))
    table.add("failed", writes(b"", 2))
    bench = Bench("test", Results.load(saved), tmp_path, tmp_path, resume=True)
    again = bench.table("title", table.expected, digest.any_order)
    timings = [again.add(name, writes(b"a\nb\n", 3)) for name in ("finished", "failed")]
    assert [timing.seconds for timing in timings] == [1, 3]


def test_a_choice_needs_all_its_words_in_the_title_or_the_name(table):
    table.bench.only = ["TITLE one", "two", "other three"]
    for name in ("one", "two", "three"):
        table.add(name, writes(b"a\nb\n", 1))
    assert list(table.table.rows) == ["one", "two"]


@pytest.mark.slow
def test_the_page_gets_tables_and_a_chart_and_keeps_what_was_not_run(table, tmp_path):
    gridded = table.bench.table("case", table.expected, digest.any_order, "Grid")
    for each in (table, gridded):
        each.add("cluster", writes(b"a\nb\n", 2))
        for name, seconds in (("slow", 8), ("fast", 1)):
            each.add(name, writes(b"a\nb\n", seconds), "wanted")
            each.compare(name, "cluster", at_least=2)
    path = tmp_path / "page.md"
    names = ("machine", "chart", "peer-wins", "test", "other")
    path.write_text("".join(f"<!-- results: {n} -->\nold {n}\n<!-- end -->\n" for n in names))
    page.fill(path, table.bench.results)
    lines = path.read_text().splitlines()
    assert [line for line in lines if line.startswith("old")] == ["old other"]
    assert "| slow | 8.00 | cluster: 4.00x (at least 2) |" in lines
    assert "| case | 2.00 | 8.00 | 1.00 | **0.50x** |" in lines
    assert "| Grid, cluster | case 0.50x |" in lines
    assert "case: fast" in (tmp_path / "page.svg").read_text()


def test_the_page_has_a_place_for_every_workload():
    places = page.PLACE.findall((ROOT.parent / "docs" / "performance.md").read_text())
    names = {name.replace("-", "_") for place in places for name in place[1].split()}
    assert names - {"machine", "chart", "peer_wins", "short"} == set(WORKLOADS)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One cluster and one folder of inputs for all the workloads, and a short dictionary."""
    folder = tmp_path_factory.mktemp("bench")
    dictionary = folder / "dictionary.gz"
    dictionary.write_bytes(gzip.compress(b"to be or not to be\n"))
    bench = Bench("", Results.new(0.0002), folder, folder, peers=["floors"])
    with ours.cluster(bench) as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.sync", lambda: None)
        patch.setattr("bench.inputs.DICTIONARY", dictionary)
        patch.setattr(ours, "cluster", lambda bench, tls=False: nullcontext(cluster))
        yield bench


# The rows that are run, where running all would take long.
SOME_ROWS = {
    "faults": ["calm"],
    "frames": ["join"],
    "growth": ["distinct 21 KiB", "put 21 KiB"],
    "matrix": ["integer relay", "integer alone"],
    "matrix_small": ["embedded"],
    "mrjob": ["embedded"],
    "spill": ["KiB"],
    "store": ["files dfs", "files fsspec", "put KiB relay", "cat KiB WebHDFS", "hop"],
    "tiny": ["cluster"],
    "waiting": ["list", "idle"],
    "web": ["attempts"],
    "wordcount": ["batch"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(WORKLOADS, key=lambda name: name != "namenode"))
def test_workloads_run_at_a_small_size(shared, name, tmp_path):
    """`namenode` comes first, as it counts the files of the whole store."""
    bench = replace(shared, scratch=tmp_path, only=SOME_ROWS.get(name), tables=[])
    import_module(f"bench.workloads.{name}").run(bench)
    rows = [row for table in bench.tables for row in table.rows.values()]
    assert rows
    assert [(row.name, row.error) for row in rows if row.error] == []


@pytest.mark.slow
def test_dask_gives_the_answers_of_the_matrix(shared, tmp_path):
    for case in matrix.CASES:
        source, output = matrix.source(shared, case, 1 << 20), tmp_path / case.job
        with dask.config.set(scheduler="synchronous"):
            plain_job(None, getattr(matrix_peers, case.job), str(source), str(output))
        assert digest.any_order(output) == matrix.answer(shared, case, 1 << 20), case.title
