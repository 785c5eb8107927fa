"""A worker's idle task processes. One that has run a task belongs to that task's job for good."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrcluster.worker.process import TaskProcess
from mrcluster.worker.zygote import Zygote


class Pool:
    """Keeps `spares` fresh processes ready, and about as many used ones as `slots`."""

    def __init__(self, zygote: Zygote, slots: int, spares: int) -> None:
        self._zygote, self._slots, self._wanted_spares = zygote, slots, spares
        self._lock = threading.Lock()
        self._spares: list[TaskProcess] = []
        self._idle: dict[TaskProcess, str] = {}
        self._zygotes: dict[str, Zygote] = {}
        """For each job that has packages of its own."""
        self._replenish()

    def take(self, job_id: str, packages: Path | None) -> TaskProcess:
        while process := self._take_waiting(job_id, fresh_too=not packages):
            if process.is_usable():
                self._replenish()
                return process
            process.close()
        with self._lock:
            if packages and job_id not in self._zygotes:
                self._zygotes[job_id] = self._zygote.with_packages(packages)
            process = TaskProcess(self._zygotes.get(job_id, self._zygote))
        self._replenish()
        return process

    def give_back(self, job_id: str, process: TaskProcess) -> None:
        with self._lock:
            self._idle[process] = job_id
            if len(self._idle) <= self._slots + 1:
                return
            oldest = next(iter(self._idle))
            del self._idle[oldest]
        oldest.close()

    @contextmanager
    def ending(self, job_id: str) -> Iterator[None]:
        """Kill a job's processes, and after the block, wait while the system takes them apart."""
        with self._lock:
            ending = [process for process, owner in self._idle.items() if owner == job_id]
            for process in ending:
                del self._idle[process]
            zygote = self._zygotes.pop(job_id, None)
        for process in ending:
            process.kill()
        try:
            yield
        finally:
            _close(ending)
            if zygote:
                zygote.close()

    def close(self) -> None:
        """Call this when every job has ended. The zygote is left to its owner."""
        with self._lock:
            self._wanted_spares = 0
            _close(self._spares)
            self._spares.clear()

    def _take_waiting(self, job_id: str, fresh_too: bool) -> TaskProcess | None:
        with self._lock:
            for process in reversed(self._idle):
                if self._idle[process] == job_id:
                    del self._idle[process]
                    return process
            return self._spares.pop(0) if fresh_too and self._spares else None

    def _replenish(self) -> None:
        with self._lock:
            while len(self._spares) < self._wanted_spares:
                self._spares.append(TaskProcess(self._zygote))


def _close(processes: list[TaskProcess]) -> None:
    for process in processes:
        process.kill()
    for process in processes:
        process.close()
