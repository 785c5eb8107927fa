"""Count 1 GiB and 10 GiB of words with no combiner: time grows in step, and memory doesn't."""

from bench import digest, inputs
from bench.harness import Bench
from bench.systems import ours

JOB = "wordcount.py:no_combiner"


def run(bench: Bench) -> None:
    small, large = inputs.text(bench), inputs.text(bench, 10 << 30)
    table = bench.table("Word count with no combiner", small.expected, digest.any_order)
    with ours.cluster(bench) as cluster:
        for text in (small, large):
            table.expected = text.expected
            table.add(text.size, cluster.job(JOB, cluster.put(text.path)))
    table.compare(large.size, small.size, at_most=12)
