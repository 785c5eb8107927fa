"""Simulated: the real scheduler runs 100,000 maps on 1,000 nodes that exist only in memory.

Workers, links, block locations and the clock are those of the tests' simulation. What is timed is
the CPU spent inside the scheduler, so the journal, gRPC and the simulation itself are left out.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.measure import Timing
from bench.results import Figure
from mrcluster.coordinator.effects import Effect
from mrcluster.coordinator.scheduler import Scheduler

SLOTS, TASK_S = 4, 10.0


@dataclass
class Metered:
    """Stands in front of a scheduler, and counts the CPU time of each event."""

    scheduler: Scheduler
    total_s: float = 0
    deciding_s: float = 0
    """Of the events that had an effect. A small job's idle heartbeats would flatter a large one."""
    longest_s: float = 0
    _event_s: float = 0

    def __getattr__(self, name: str) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            started = time.thread_time()
            getattr(self.scheduler, name)(*arguments)
            self._event_s += time.thread_time() - started

        return call

    def take_effects(self, now: float) -> list[Effect]:
        started = time.thread_time()
        effects = self.scheduler.take_effects(now)
        event_s, self._event_s = self._event_s + time.thread_time() - started, 0
        self.total_s += event_s
        self.deciding_s += event_s if effects else 0
        self.longest_s = max(self.longest_s, event_s)
        return effects


def simulate(
    bench: Bench, nodes: int, maps: int, reducers: int, least_local: float | None = None
) -> float | None:
    """Add a table for one job, and return the microseconds that a decision took."""
    from tests.runtime import simulation

    world: Any = simulation.World(0, nodes, slots=SLOTS)
    meter = world.scheduler = Metered(world.scheduler)
    job = simulation.SimulatedJob(world, maps, reducers, task_s=TASK_S)

    def finish(output: Path) -> Timing:
        world.finish()
        output.write_text(str([len(read) for read in (job.committed or {}).values()]))
        return Timing(meter.total_s)

    table = replace(bench, repeat=1, only=None, resume=False).table(
        f"Simulated: {maps:,} maps and {reducers} reducers of {TASK_S:g} s each, "
        f"on {nodes:,} nodes of {SLOTS} slots",
        str([maps] * reducers),
        Path.read_text,
    )
    if not table.add("the scheduler's CPU", finish):
        return None
    counters = job.counters
    launched = counters["TOTAL_LAUNCHED_MAPS"]
    decision_us = 1e6 * meter.deciding_s / (launched + counters["TOTAL_LAUNCHED_REDUCES"])
    table.figure("% of maps local", 100 * counters["DATA_LOCAL_MAPS"] / launched, least_local)
    table.figure("microseconds to launch an attempt and take its outcome", decision_us)
    table.figure("milliseconds for the longest event", 1000 * meter.longest_s)
    table.figure("simulated seconds for the job", job.seconds)
    return float(decision_us)


def run(bench: Bench) -> None:
    nodes = bench.scaled(1000)
    small = simulate(bench, nodes, 10 * nodes, reducers=10)
    large = simulate(bench, nodes, 100 * nodes, reducers=10, least_local=95)
    if small and large:
        name = "times the cost of a decision in the job a tenth the size"
        bench.tables[-1].figures[name] = Figure(name, large / small, at_most=1.25)
    # Every reducer's worker is told of every map, so their number adds to the cost of each.
    simulate(bench, nodes, 10 * nodes, reducers=200)
