import subprocess
import sys
from pathlib import Path

import pytest

from bench import digest, report
from bench.harness import Bench, NotInstalledError
from bench.measure import Timing, timed
from bench.results import Results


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


@pytest.mark.slow
def test_workloads_run_at_a_small_size(tmp_path):
    options = ["--scale=0.001", "--peers=none", f"--data={tmp_path}", f"--json={tmp_path}/r.json"]
    command = [sys.executable, "-m", "bench", "sort", *options]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    tables = Results.load(tmp_path / "r.json").tables.values()
    assert [table.rows["mrcluster"].median.seconds > 0 for table in tables] == [True]
