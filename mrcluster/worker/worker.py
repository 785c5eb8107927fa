"""A worker: it carries out the coordinator's orders, and knows nothing of how they arrive."""

import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mrcluster.proto.job_pb2 import WorkerInfo
from mrcluster.proto.task_pb2 import Failure, TaskResult
from mrcluster.proto.worker_pb2 import Heartbeat, Hello, Launch, Order, Outcome, Report
from mrcluster.worker.attempt import Attempt
from mrcluster.worker.open_job import OpenJob, Site
from mrcluster.worker.pool import Pool

log = logging.getLogger(__name__)

BUSY_HEARTBEAT_S = 0.25
MEMORY_SHARE = 0.8


def describe_worker(
    node: str, folder: Path, slots: int | None, memory_mb: int | None
) -> WorkerInfo:
    """A worker on this machine. Its id is the name of its folder."""
    machine, cores = socket.gethostname(), list(range(os.cpu_count() or 1))
    with suppress(AttributeError, OSError):  # On Linux, containers of one host share its boot id.
        cores = sorted(os.sched_getaffinity(0))
        machine = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    usable = len(cores)
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        usable = min(usable, -(-quota // period))
    return WorkerInfo(
        id=folder.name,
        node=node,
        slots=slots or usable,
        memory_mb=memory_mb or int(memory * MEMORY_SHARE) >> 20,
        machine=f"{machine}/{cores[0]}-{cores[-1]}",
        cores=len(cores),
        folder=str(folder),
    )


class Worker:
    """No method blocks but `close`. Tasks run on while there is no connection."""

    def __init__(self, info: WorkerInfo, site: Site, pool: Pool) -> None:
        self._info, self._site, self._pool = info, site, pool
        self._changed = threading.Condition()
        self._send: Callable[[Report], None] = lambda _: None
        self._jobs: dict[str, OpenJob] = {}
        self._running: dict[str, Attempt] = {}
        self._unclean: set[Attempt] = set()
        self._idle_heartbeat_s, self._closed = 1.0, False
        self._is_resting = True
        self._wake_heart = threading.Event()
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def connect(self, send: Callable[[Report], None]) -> None:
        """Send all reports this way from now on, beginning with a Hello."""
        with self._changed:
            outcomes = [each for job in self._jobs.values() for each in job.outcomes.values()]
            hello = Hello(
                info=self._info, jobs=self._jobs, running=self._running, outcomes=outcomes
            )
            self._send = send
            send(Report(hello=hello))

    def disconnect(self) -> None:
        with self._changed:
            self._send = lambda _: None

    def obey(self, order: Order) -> None:
        kind = order.WhichOneof("what")
        with self._changed:
            if self._closed:
                return
            if kind == "welcome":
                self._idle_heartbeat_s = order.welcome / 4
                self._wake_heart.set()
            elif kind == "kill":
                if attempt := self._running.get(order.kill):
                    attempt.kill()
            elif kind == "close":
                self._close_job(order.job_id)
            elif kind == "step":
                self._open(order.job_id, order.step)
            elif kind == "sources":
                job = self._open(order.job_id, order.sources.step)
                with suppress(OSError):  # The reducer will report it.
                    job.step_folder(job.step).mkdir(parents=True, exist_ok=True)
                job.gatherer.learn(order.sources)
            elif kind == "launch":
                self._launch(self._open(order.job_id, order.launch.task.step), order.launch)

    def close(self) -> None:
        with self._changed:
            self._closed, self._send = True, lambda _: None
            self._wake_heart.set()
            for job_id in list(self._jobs):
                self._close_job(job_id)
            self._changed.wait_for(lambda: not self._jobs)
        self._pool.close()

    def _open(self, job_id: str, step: int) -> OpenJob:
        if job_id not in self._jobs:
            self._jobs[job_id] = OpenJob(job_id, self._site)
        self._jobs[job_id].advance(step)
        return self._jobs[job_id]

    def _launch(self, job: OpenJob, launch: Launch) -> None:
        attempt_id = launch.task.attempt_id
        if job.is_closing or attempt_id in self._running or attempt_id in job.outcomes:
            return
        if self._is_resting:
            self._wake_heart.set()
        attempt = self._running[attempt_id] = Attempt(job, launch, self._pool)
        self._unclean.add(attempt)
        threading.Thread(target=self._run, args=(attempt,), name=attempt_id, daemon=True).start()

    def _run(self, attempt: Attempt) -> None:
        try:
            outcome = attempt.run()
        except Exception as error:
            log.exception("%s: the worker failed", attempt.id)
            failure = Failure(message=f"The worker failed with {error!r}. See its log.")
            outcome = Outcome(attempt_id=attempt.id, result=TaskResult(failure=failure))
        with self._changed:
            del self._running[attempt.id]
            self._send(Report(outcome=outcome))
            # Kept for the next Hello. Only a failure's log is worth the memory.
            if not outcome.result.HasField("failure"):
                outcome.ClearField("log")
            attempt.job.outcomes[attempt.id] = Outcome.FromString(outcome.SerializeToString())
        attempt.clean_up()
        with self._changed:
            self._unclean.remove(attempt)
            self._changed.notify_all()

    def _close_job(self, job_id: str) -> None:
        job = self._jobs.get(job_id)
        if not job:
            self._send(Report(closed=job_id))
        elif not job.is_closing:
            job.is_closing = True
            for attempt in self._running.values():
                if attempt.job is job:
                    attempt.kill()
            threading.Thread(target=self._remove, args=(job,), daemon=True).start()

    def _remove(self, job: OpenJob) -> None:
        with self._changed:
            self._changed.wait_for(lambda: all(each.job is not job for each in self._unclean))
        with self._pool.ending(job.id):
            job.remove()
            with self._changed:
                del self._jobs[job.id]
                self._send(Report(closed=job.id))
                self._changed.notify_all()

    def _beat(self) -> None:
        while not self._closed:
            with self._changed:
                self._is_resting = not self._running
            pause_s = min(60 if self._is_resting else BUSY_HEARTBEAT_S, self._idle_heartbeat_s)
            if self._wake_heart.wait(pause_s):
                self._wake_heart.clear()
                self._is_resting = False
                self._wake_heart.wait(min(BUSY_HEARTBEAT_S, self._idle_heartbeat_s))
            with self._changed:
                entries = [attempt.news() for attempt in self._running.values()]
                self._send(Report(heartbeat=Heartbeat(attempts=entries)))
