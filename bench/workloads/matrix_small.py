"""The jobs of `matrix` over 1 MiB: what each costs before there is much to do."""

from bench.harness import Bench
from bench.workloads.matrix import run_cases


def run(bench: Bench) -> None:
    run_cases(bench, 1 << 20, ["embedded", "cluster"], small=True)
