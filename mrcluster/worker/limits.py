"""Watching a running task for too much memory, no progress, or a frozen process."""

import os
import signal
import time
from contextlib import suppress

import psutil

from mrcluster.job.settings import NAMES
from mrcluster.proto.task_pb2 import Failure
from mrcluster.proto.worker_pb2 import Launch
from mrcluster.worker.process import TaskProcess

CHECK_EVERY_S = 0.1
FROZEN_S = 5.0
LOADING_S = 15.0
"""A shorter timeout holds only from a task's first progress: the job's imports may be slow."""
_LIST_CHILDREN_EVERY = 10
_LINES_SHOWN = 12


class Limits:
    """Time passes only while the worker itself runs, so a machine that slept fails no task."""

    def __init__(self, launch: Launch, process: TaskProcess) -> None:
        self._launch, self._process = launch, process
        self._checked_s, self._checks = time.monotonic(), 0
        self._ticks, self._stalled_s, self._frozen_s = 0, 0.0, 0.0
        self._children: list[int] = []
        self._fresh_bytes = 0
        self._cpu_at: tuple[float, float] | None = None
        self.cores = 1.0
        """How much of a core the process has used of late."""

    def check(self, ticks: int) -> Failure | None:
        elapsed_s = time.monotonic() - self._checked_s
        if elapsed_s < CHECK_EVERY_S:
            return None
        self._checked_s, elapsed_s = self._checked_s + elapsed_s, min(elapsed_s, 1)
        pid, launch = self._process.pid, self._launch
        self._stalled_s = self._stalled_s + elapsed_s if pid and ticks == self._ticks else 0
        self._frozen_s = self._frozen_s if ticks == self._ticks else 0
        self._ticks = ticks
        with suppress(psutil.Error):
            main = psutil.Process(pid or self._process.zygote_pid)
            frozen = main.status() == psutil.STATUS_STOPPED
            self._frozen_s = self._frozen_s + elapsed_s if frozen else 0
            if self._frozen_s > FROZEN_S:
                os.kill(main.pid, signal.SIGKILL)
                return Failure(message="The task's process was stopped by a signal.")
            if pid:
                self._note_cpu(sum(main.cpu_times()[:2]))
            self._checks += 1
            if pid and self._checks % _LIST_CHILDREN_EVERY == 3:  # It reads all of /proc.
                self._children = [child.pid for child in main.children(recursive=True)]
        if pid and (used_mb := self._used_mb()) > launch.memory_mb:
            name = NAMES["reduce_memory_mb" if launch.task.HasField("reduce") else "map_memory_mb"]
            return Failure(
                kind=Failure.JOB,
                message=f"The task was ended for using {used_mb} MB of memory: its budget is "
                f"{launch.memory_mb} MB. Keep less in memory, or raise it with -D {name}=N.",
            )
        allowed_s = launch.timeout_s if ticks else max(launch.timeout_s, LOADING_S)
        if launch.timeout_s and self._stalled_s > allowed_s and not self._frozen_s:
            return Failure(
                kind=Failure.JOB,
                message=f"The task was ended after {launch.timeout_s:g} s without progress. If it "
                f"needs that long, raise -D {NAMES['timeout_ms']} (in milliseconds; 0 for no "
                "limit) or call context.progress(). Its log shows where it was.",
            )
        return None

    def leaves_room(self) -> bool:
        """Whether the process is fit for another task, against which its memory would count."""
        return self._used_mb() < self._launch.memory_mb / 3

    def _note_cpu(self, used_s: float) -> None:
        if self._cpu_at:
            former_s, then_s = self._cpu_at
            self.cores = (self.cores + (used_s - former_s) / (self._checked_s - then_s)) / 2
        self._cpu_at = used_s, self._checked_s

    def _used_mb(self) -> int:
        """What the process and its children hold, beyond what a fresh task process does."""
        self._fresh_bytes = self._fresh_bytes or _own_bytes(self._process.zygote_pid)
        used = sum(map(_own_bytes, [self._process.pid, *self._children]))
        return (used - self._fresh_bytes) >> 20


def _own_bytes(pid: int) -> int:
    """Mapped files do not count: the system can drop them."""
    try:
        memory = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))


def crash(exit_status: int | None, log_tail: bytes) -> Failure:
    how = f"exited with status {exit_status}"
    if exit_status is None or exit_status == -signal.SIGKILL:
        how = "was killed, perhaps because the machine ran out of memory"
    elif exit_status < 0:
        how = f"was ended by signal {-exit_status} ({signal.strsignal(-exit_status)})"
    lines = log_tail.decode(errors="replace").strip().splitlines()[-_LINES_SHOWN:]
    printed = "".join(f"\n  {line[:300]}" for line in lines)
    return Failure(message=f"The task's process {how}.{printed and ' It last printed:'}{printed}")
