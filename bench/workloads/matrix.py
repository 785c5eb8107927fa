"""Sixteen plain-Python jobs over 1 GiB, beside the same in PySpark and Dask."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import digest, events, inputs
from bench.harness import Bench
from bench.jobs import matrix, matrix_peers
from bench.measure import Timing
from bench.systems import dask, floors, ours, spark

BY_USER = "SELECT user, sum(bytes) FROM events GROUP BY ALL"
BY_COUNTRY = "SELECT country, sum(bytes) FROM events GROUP BY ALL"
TRAFFIC = """
    SELECT url, printf('{"hits": %d, "bytes": %d, "slowest": %d}', count(*), sum(bytes), max(ms))
    FROM events GROUP BY url
"""
TOPICS = """
    SELECT user, count(DISTINCT topic)
    FROM (SELECT user, unnest(string_split(url, '/')[5:7]) AS topic FROM events) GROUP BY user
"""
MEDIANS = "SELECT user, list_sort(list(ms))[count(*) // 2 + 1] FROM events GROUP BY user"
HITS = "SELECT hits, count(*) FROM (SELECT count(*) AS hits FROM events GROUP BY user) GROUP BY ALL"


class Case(NamedTuple):
    title: str
    job: str
    """Its name in jobs/matrix.py and in jobs/matrix_peers.py."""
    query: str
    """Gives the answer. The case without one counts the words of the foreign text."""
    form: str = "text"


def counts(key: str) -> str:
    return f"SELECT {key}, count(*) FROM events GROUP BY ALL"


CASES = [
    Case("non-ASCII text", "non_ascii", ""),
    Case("integer keys", "integer_keys", BY_USER),
    Case("tuple keys", "tuple_keys", counts("time[:13], country, status")),
    Case("long keys", "long_keys", counts("url")),
    Case("dict values", "dict_values", TRAFFIC),
    Case("list values", "list_values", TOPICS),
    Case("distinct keys", "distinct_keys", counts("request")),
    Case("one hot key", "hot_key", "SELECT referrer, count(DISTINCT user) FROM events GROUP BY 1"),
    Case("no combiner", "no_combiner", MEDIANS),
    Case("gzip", "gzip", BY_COUNTRY, "gzip"),
    Case("CSV", "csv", BY_COUNTRY, "csv"),
    Case("JSON Lines", "jsonl", BY_COUNTRY, "jsonl"),
    Case("Parquet", "parquet", BY_COUNTRY, "parquet"),
    Case("two steps", "steps", HITS),
    Case("5,000 files", "small_files", BY_COUNTRY, "files"),
    Case("200 reducers", "many_reducers", BY_USER),
]
ON_EVERY_PATH = {"integer keys", "no combiner"}


def source(bench: Bench, case: Case, size: int) -> Path:
    if case.query:
        return events.log(bench, case.form, size)
    return inputs.foreign_text(bench, size).path


def answer(bench: Bench, case: Case, size: int) -> str:
    if case.query:
        return events.answer(bench, case.query, size)
    return inputs.foreign_text(bench, size).expected


def run_cases(bench: Bench, size: int, paths: Sequence[str], small: bool = False) -> None:
    """Each system does all its cases while no other is running."""
    grid = f"Plain jobs, {inputs.size_name(size)}"
    least_runs = bench.scaled(3) if small else 1
    tables = {
        case: bench.table(
            case.title, partial(answer, bench, case, size), digest.any_order, grid, least_runs
        )
        for case in CASES
    }

    def on_input(time: Callable[[Path, Path], Timing], case: Case, output: Path) -> Timing:
        path = source(bench, case, size)
        digest.in_order(path)  # Into the page cache.
        return time(path, output)

    for path in bench.paths or ours.PATHS:
        with ExitStack() as stack:
            runner = ours.Runner(bench, path, stack)
            for case, table in tables.items():
                if bench.paths or path in paths or case.title in ON_EVERY_PATH:
                    time = partial(runner.time, f"matrix:{case.job}")
                    table.add(path, partial(on_input, time, case))
    with floors.start(bench) as pool:
        for case, table in tables.items():
            if case.form == "text" and not small:
                time = partial(
                    pool.time, floors.mapper_alone, getattr(matrix, case.job).steps[0].mapper
                )
                table.add("mapper alone", partial(on_input, time, case), "floors", checked=False)
    for name, peer, session, plain_job in (
        ("PySpark", "spark", spark.start(bench), spark.plain_job),
        ("Dask", "dask", dask.start(bench, small), dask.plain_job),
    ):
        with session:
            for case, table in tables.items():
                time = partial(session.time, plain_job, getattr(matrix_peers, case.job))
                table.add(name, partial(on_input, time, case), peer)
                for path in ours.PATHS:
                    table.compare(name, path, at_least=2)


def run(bench: Bench) -> None:
    run_cases(bench, bench.scaled(1 << 30), ["cluster"])
