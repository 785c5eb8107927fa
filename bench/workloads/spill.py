"""Count 1 GiB and 10 GiB of words with no combiner: `growth` at ten times the size."""

from functools import partial

from bench.harness import Bench
from bench.systems import ours
from bench.workloads.growth import TASK_BUDGET_MIB, grow, word_count


def run(bench: Bench) -> None:
    with ours.cluster(bench) as cluster:
        work = partial(word_count, bench, cluster)
        grow(bench, "Word count with no combiner", 10 << 30, work, TASK_BUDGET_MIB)
