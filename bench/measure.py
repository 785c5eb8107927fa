"""Wall-clock time and peak memory of a piece of work."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import psutil

CORES = os.cpu_count() or 1
Command = Sequence[str | Path]
time_limit: ContextVar[float | None] = ContextVar("time_limit", default=None)
"""Seconds after which a timed run is stopped, with `subprocess.TimeoutExpired`."""


@dataclass
class Timing:
    seconds: float = 0.0
    peak_bytes: int = 0
    """Resident memory, summed over the system's processes, so shared pages count more than once."""
    largest_process_bytes: int = 0
    stopped: bool = False
    """The run was stopped before its end, so `seconds` is a lower bound."""

    def __str__(self) -> str:
        digits = 1 if self.seconds >= 10 else 2 if self.seconds >= 0.1 else 3
        return f"{'> ' * self.stopped}{self.seconds:.{digits}f}"


Contender = Callable[[Path], Timing]
"""Does a workload's work, and leaves the result at a new path."""


@contextmanager
def measured(servers: Sequence[int] = ()) -> Iterator[Timing]:
    """Time a block, sampling the memory of what it starts and of the `servers`' process trees."""
    timing, done = Timing(), threading.Event()
    this = psutil.Process()
    unrelated = {child.pid for child in this.children(recursive=True)}

    def sample() -> None:
        # Often at first, for short runs; then seldom, to leave the cores to the work.
        pause_s = 0.04
        while not done.wait(pause_s):
            sizes = _resident_sizes(this.pid, servers, unrelated)
            timing.peak_bytes = max(timing.peak_bytes, sum(sizes))
            timing.largest_process_bytes = max([timing.largest_process_bytes, *sizes])
            pause_s = min(pause_s * 1.5, 0.3)

    sampler = threading.Thread(target=sample)
    sampler.start()
    started = time.perf_counter()
    try:
        yield timing
        timing.seconds = time.perf_counter() - started
    finally:
        done.set()
        sampler.join()


def _resident_sizes(parent: int, servers: Sequence[int], unrelated: set[int]) -> list[int]:
    children: dict[int, list[int]] = {}
    for process in psutil.process_iter(["ppid"]):
        children.setdefault(process.info["ppid"], []).append(process.pid)
    pids = [*servers, *(pid for pid in children.get(parent, []) if pid not in unrelated)]
    sizes = {}
    while pids:
        pid = pids.pop()
        pids += children.get(pid, [])
        with suppress(psutil.Error):
            sizes[pid] = psutil.Process(pid).memory_info().rss
    return list(sizes.values())


def kill_tree(pid: int) -> None:
    root = psutil.Process(pid)
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def call(
    command: Command,
    env: Mapping[str, str] | None = None,
    into: Path | None = None,
    limit_s: float | None = None,
) -> bytes:
    """Run a command, and return what it printed or write that `into` a file."""
    with (
        open(into or os.devnull, "wb") as file,
        subprocess.Popen(
            command,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=file if into else subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        try:
            stdout, stderr = process.communicate(timeout=limit_s)
        except BaseException:
            kill_tree(process.pid)
            raise
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, stdout, stderr)
    return stdout


def timed(
    command: Command,
    env: Mapping[str, str] | None = None,
    into: Path | None = None,
    servers: Sequence[int] = (),
) -> Timing:
    with measured(servers) as timing:
        call(command, env, into, time_limit.get())
    return timing
