"""Where a task's time goes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from mrcluster.proto.task_pb2 import TaskResult
from mrcluster.task.faults import engine_work

T = TypeVar("T")
open_phases: list[str] = []
"""Innermost last. A process runs one task at a time."""


@contextmanager
def phase(result: TaskResult, name: str) -> Iterator[None]:
    """Adds the time spent within, less that of the phases nested in it."""
    seconds = result.seconds_by_phase
    start_s = time.perf_counter() - sum(seconds.values())
    open_phases.append(name)
    try:
        yield
    finally:
        open_phases.pop()
    seconds[name] += time.perf_counter() - sum(seconds.values()) - start_s


def timed(result: TaskResult, name: str, items: Iterator[T]) -> Iterator[T]:
    while True:
        with engine_work(), phase(result, name):
            item = next(items, None)
        if item is None:
            return
        yield item
