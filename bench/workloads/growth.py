"""A tenth of 1 GiB and then all of it: time grows in step with the input, and memory doesn't."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import digest, events, inputs
from bench.harness import Bench
from bench.measure import Contender, timed
from bench.systems import ours
from bench.workloads import matrix, store

TASK_BUDGET_MIB = 512
Work = Callable[[int], tuple[str, Contender]]
"""For a size of input: the digest of the answer, and the run."""


def grow(bench: Bench, title: str, size: int, work: Work, budget_mib: int | None) -> None:
    read = digest.any_order if budget_mib else digest.in_order
    table = bench.table(f"{title}, up to {inputs.size_name(bench.scaled(size))}", "", read)
    timings = []
    for each in (size // 10, size):
        table.expected, run = work(each)
        timings.append(table.add(inputs.size_name(bench.scaled(each)), run))
    small, large = timings
    if small and large:
        table.figure("times the time for a byte", large.seconds / small.seconds / 10, at_most=1.2)
        for name, timing in (("smaller", small), ("larger", large)):
            mib = timing.largest_process_bytes >> 20
            table.figure(f"MiB in the largest process, at the {name} size", mib, at_most=budget_mib)


def word_count(bench: Bench, cluster: ours.Cluster, size: int) -> tuple[str, Contender]:
    text = inputs.text(bench, size)
    return text.expected, from_local(cluster, "wordcount.py:no_combiner", text.path)


def distinct_keys(bench: Bench, cluster: ours.Cluster, size: int) -> tuple[str, Contender]:
    size = bench.scaled(size)
    job = from_local(cluster, "matrix.py:distinct_keys", events.log(bench, "text", size))
    return events.answer(bench, matrix.counts("request"), size), job


def from_local(cluster: ours.Cluster, job: str, source: Path) -> Contender:
    return lambda output: cluster.job(job, cluster.put(source))(output)


def put(bench: Bench, cluster: ours.Cluster, size: int) -> tuple[str, Contender]:
    """Here and in `cat`, the memory is that of the command alone."""
    source = inputs.random_bytes(bench, bench.scaled(size))
    return source.expected, partial(
        store.write, cluster, lambda path: timed([ours.DFS, "put", source.path, path], cluster.env)
    )


def cat(bench: Bench, cluster: ours.Cluster, size: int) -> tuple[str, Contender]:
    source = inputs.random_bytes(bench, bench.scaled(size))
    return source.expected, lambda output: timed(
        [ours.DFS, "cat", cluster.put(source.path)], cluster.env, output
    )


def run(bench: Bench) -> None:
    with ours.cluster(bench) as cluster:
        for title, work, budget_mib in (
            ("Word count with no combiner", word_count, TASK_BUDGET_MIB),
            ("Distinct keys", distinct_keys, TASK_BUDGET_MIB),
            ("put", put, None),
            ("cat into a file", cat, None),
        ):
            grow(bench, title, 1 << 30, partial(work, bench, cluster), budget_mib)
