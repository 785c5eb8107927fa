"""The engine inside the caller's process, over local files.

It is the cluster's coordinator and one worker, joined by function calls. Tasks run in the same kind
of task process, which is started afresh and never forked from the caller, so it does not matter
what the caller has imported or which threads it has. The engine's modules are imported only after
the zygote is started, so that both import at once.
"""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from mrcluster.launch import embedded_zygote
from mrcluster.worker.zygote import Zygote, remove_folder
from pyhdfs_lite.disk import lock_folder
from pyhdfs_lite.home import default_home

if TYPE_CHECKING:
    from mrcluster.coordinator.coordinator import Coordinator
    from mrcluster.launch.embedded_parts import Parts
    from mrcluster.proto.job_pb2 import (
        Attempt,
        FailedTask,
        JobStatus,
        Log,
        Submission,
        WorkerStatus,
    )


class EmbeddedEngine:
    """An `Engine`. Its history is in `home`, shared with every other embedded run."""

    def __init__(self, home: Path | None = None, *, slots: int | None = None) -> None:
        self._home, self._slots = (home or default_home()).absolute(), slots
        self._lock, self._stack, self._pid = threading.RLock(), ExitStack(), os.getpid()
        self._borrowed = self._stack.enter_context(embedded_zygote.borrowed(self._home))
        self._folder = self._borrowed.new_folder()
        self._zygote: Zygote | None = None
        self._parts: Parts | None = None
        atexit.register(self.close)

    def warm_up(self) -> Zygote:
        """Start importing what tasks need, in the background."""
        with self._lock:
            if not self._zygote:
                zygote = self._borrowed.started()
                self._stack.enter_context(lock_folder(self._folder))
                self._stack.callback(remove_folder, self._folder)
                self._zygote = zygote
            return self._zygote

    def close(self) -> None:
        atexit.unregister(self.close)
        if os.getpid() == self._pid:  # A forked child leaves its parent's jobs alone.
            with self._lock, self._stack:
                if self._parts:
                    self._parts.close()
                self._parts = None

    def submit(self, submission: Submission) -> JobStatus:
        with self._lock:
            zygote = self.warm_up()
            self._open().start_worker(zygote, self._slots)
            return self._coordinator.submit(submission)

    def watch(self, job_id: str) -> Iterator[JobStatus]:
        return self._coordinator.watch(job_id)

    def job(self, job_id: str) -> JobStatus:
        return self._coordinator.job(job_id)

    def jobs(self, limit: int = 0) -> list[JobStatus]:
        return self._coordinator.jobs(limit)

    def attempts(self, job_id: str) -> Iterator[Attempt]:
        return self._coordinator.attempts(job_id)

    def logs(self, job_id: str, attempt_id: str = "") -> Iterator[Log]:
        return self._coordinator.logs(job_id, attempt_id)

    def kill(self, job_id: str) -> JobStatus:
        return self._coordinator.kill(job_id)

    def failed_task(self, job_id: str) -> FailedTask:
        return self._coordinator.failed_task(job_id)

    def workers(self) -> list[WorkerStatus]:
        return self._coordinator.workers()

    @property
    def _coordinator(self) -> Coordinator:
        return self._open().coordinator

    def _open(self) -> Parts:
        from mrcluster.launch.embedded_parts import Parts

        with self._lock:
            if not self._parts:
                self._parts = Parts(self._home, self._folder)
            return self._parts
