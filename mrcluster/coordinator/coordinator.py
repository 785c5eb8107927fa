"""The `Engine` that runs in this process: the scheduler for live jobs, the journal for the rest."""

import threading
import time
from collections.abc import Iterator
from functools import partial

from mrcluster.coordinator.driver import Driver
from mrcluster.coordinator.effects import Record
from mrcluster.coordinator.journal import Journal, UnknownJobError
from mrcluster.coordinator.ledger import clear_content
from mrcluster.coordinator.storage import Storage
from mrcluster.job.errors import InputError, MRClusterError
from mrcluster.job.settings import JobSettings
from mrcluster.proto.job_pb2 import (
    Attempt,
    Code,
    FailedTask,
    JobStatus,
    Log,
    Submission,
    WorkerStatus,
)
from mrcluster.proto.task_pb2 import Task

STATUS_EVERY_S = 0.1
"""The least time between two statuses for a watcher. The final one never waits."""
STATUSES_PER_S = 200
"""For all watchers together, so that a crowd of them cannot starve the scheduler."""
REPEAT_STATUS_S = 5.0
"""A watcher hears this often even if nothing changes, which lets a server see that it has gone."""


class Coordinator:
    """With an `owner`, it shares the journal with other processes and leaves their jobs alone."""

    def __init__(self, journal: Journal, storage: Storage, lost_s: float, owner: str = "") -> None:
        self._journal, self._storage, self._owner = journal, storage, owner
        self._admitting = threading.Lock()
        self._watchers: set[object] = set()
        self.driver = Driver(journal, storage, lost_s)
        self._jobs, self._lock = self.driver.scheduler.jobs, self.driver.lock
        for job in journal.unfinished():
            if job.owner == owner:
                self.driver.add(journal.load(job))
        self.driver.start()

    def close(self) -> None:
        self.driver.close()

    def submit(self, submission: Submission) -> JobStatus:
        if not (submission.request_id and submission.spec.steps and submission.output):
            raise MRClusterError("A submission needs a request id, a step and an output.")
        if not submission.inputs:
            raise InputError("The job has no input files.")
        JobSettings.parse(submission.spec.settings)
        with self._admitting:
            job_id = self._journal.find_request(submission.request_id)
            if not job_id:
                staging_of = partial(self._storage.staging, submission=submission)
                saved = self._journal.admit(submission, self._owner, staging_of, time.time())
                self.driver.add(saved)
                job_id = saved.id
        return self.job(job_id)

    def watch(self, job_id: str) -> Iterator[JobStatus]:
        status, shown_s, watcher = self._own(job_id), time.monotonic(), object()
        job_id = status.id
        self._watchers.add(watcher)
        try:
            yield status
            while status.state == JobStatus.RUNNING:
                pause_s = max(STATUS_EVERY_S, len(self._watchers) / STATUSES_PER_S)
                self._await_end(job_id, pause_s)
                former, status = status, self.job(job_id)
                if status != former or time.monotonic() > shown_s + REPEAT_STATUS_S:
                    shown_s = time.monotonic()
                    yield status
        finally:
            self._watchers.remove(watcher)

    def job(self, job_id: str) -> JobStatus:
        try:
            return self._current(self._journal.status(job_id))
        except UnknownJobError as error:
            if self._owner:
                raise
            raise UnknownJobError(f"{error} For one that ran embedded, add --local.") from None

    def jobs(self, limit: int = 0) -> list[JobStatus]:
        return [self._current(status) for status in self._journal.statuses(limit)]

    def attempts(self, job_id: str) -> Iterator[Attempt]:
        job_id = self._journal.status(job_id).id
        with self._lock:  # The journal has no progress.
            job = self._jobs.get(job_id)
            running = job.ledger.running if job else ()
            fresh = {each.record.id: each.record.SerializeToString() for each in running}
        for body in self._journal.records(job_id, Record.ATTEMPT):
            attempt = Attempt.FromString(body)
            clear_content(attempt)
            is_fresh = attempt.state == Attempt.RUNNING and attempt.id in fresh
            yield Attempt.FromString(fresh[attempt.id]) if is_fresh else attempt

    def logs(self, job_id: str, attempt_id: str = "") -> Iterator[Log]:
        job_id = self._journal.status(job_id).id
        with self._lock:
            job = self._jobs.get(job_id)
            tails = {
                each.record.id: Log(attempt_id=each.record.id, node=each.worker.node, text=tail)
                for each in (job.ledger.running if job else ())
                if (tail := each.log_tail) and attempt_id in ("", each.record.id)
            }
        bodies = self._journal.records(job_id, Record.LOG)
        if attempt_id:
            serial = next((a.serial for a in self.attempts(job_id) if a.id == attempt_id), None)
            if serial is None:
                raise MRClusterError(
                    f"{job_id} has no attempt {attempt_id}. `mrctl job {job_id}` lists them."
                )
            bodies = filter(None, [self._journal.record(job_id, Record.LOG, serial)])
        for log in map(Log.FromString, bodies):
            tails.pop(log.attempt_id, None)
            yield log
        yield from tails.values()

    def kill(self, job_id: str) -> JobStatus:
        job_id = self._own(job_id).id
        self.driver.post(partial(self.driver.scheduler.kill, job_id))
        self._await_end(job_id)
        return self.job(job_id)

    def failed_task(self, job_id: str) -> FailedTask:
        status = self.job(job_id)
        task, submission = (
            self._journal.record(status.id, kind)
            for kind in (Record.FAILED_TASK, Record.SUBMISSION)
        )
        if not (status.failed_attempt and task and submission):
            raise MRClusterError(f"{status.id} did not fail in a task: there is nothing to replay.")
        return FailedTask(
            task=Task.FromString(task),
            failure=status.failure,
            code=self.code(status.id),
            inputs=Submission.FromString(submission).inputs,
        )

    def code(self, job_id: str) -> Code:
        body = self._journal.record(job_id, Record.CODE)
        if body is None:
            raise MRClusterError(f"{job_id} has ended, and its code is gone.")
        return Code.FromString(body)

    def workers(self) -> list[WorkerStatus]:
        with self._lock:
            return self.driver.scheduler.fleet.statuses()

    def _current(self, stored: JobStatus) -> JobStatus:
        if stored.state != JobStatus.RUNNING:
            return stored
        with self._lock:
            if job := self._jobs.get(stored.id):
                return job.status()
        self._await_end(stored.id)
        status = self._journal.status(stored.id)
        if status.state == JobStatus.RUNNING:
            status.activity = "running in another process" if self._owner else "planning"
        return status

    def _own(self, job_id: str) -> JobStatus:
        with self._admitting:
            status = self.job(job_id)
        if status.state == JobStatus.RUNNING and status.id not in self.driver.unfinished:
            status = self.job(job_id)  # It may have ended this very moment.
            if status.state == JobStatus.RUNNING:
                raise MRClusterError(
                    f"{status.id} runs embedded in another process. Follow it there, or end it "
                    "there with Ctrl-C."
                )
        return status

    def _await_end(self, job_id: str, timeout_s: float | None = None) -> None:
        driver = self.driver
        with self._lock:
            self._lock.wait_for(lambda: driver.error or job_id not in driver.unfinished, timeout_s)
            if driver.error and job_id in driver.unfinished:
                raise driver.error
