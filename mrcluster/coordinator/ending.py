"""The end of a job: commit it if it succeeded, close it on the workers, remove its staging.

A job counts as ended only after all that, so whoever waits for it finds nothing left behind. A
frozen worker or a store that is down holds up the last two for a moment only: they are finished
later.

A success needs no verdict in the journal. The winners there lead a restarted coordinator straight
back here, and committing twice is harmless.
"""

from collections.abc import Iterable, Sequence

from mrcluster.coordinator.effects import (
    Commit,
    Discard,
    Effect,
    Record,
    Save,
    SavedJob,
    Send,
    StagedFile,
)
from mrcluster.coordinator.fleet import Worker
from mrcluster.proto.job_pb2 import JobStatus
from mrcluster.proto.task_pb2 import Failure
from mrcluster.proto.worker_pb2 import Order

PATIENCE_S = 3.0


class Ending:
    def __init__(
        self, job: SavedJob, verdict: JobStatus, effects: list[Effect], now: float
    ) -> None:
        self._job, self.verdict, self._effects = job, verdict, effects
        self._committing = verdict.state == JobStatus.SUCCEEDED
        self._closing: set[str] = set()
        self._deadline = now + PATIENCE_S
        self._discarding = self.is_over = False

    @property
    def activity(self) -> str:
        return "committing" if self._committing else "cleaning up"

    def begin(self, workers: Iterable[Worker], files: Sequence[StagedFile], now: float) -> None:
        job = self._job
        if self._committing:
            self._effects.append(Commit(job.id, job.submission, job.staging, files))
        else:
            self._effects.append(Save(job.id, Record.VERDICT, 0, self.verdict))
        for worker in workers:
            self.close(worker)
        self.tick(now)

    def close(self, worker: Worker) -> None:
        self._closing.add(worker.id)
        self._effects.append(Send(worker.id, Order(job_id=self._job.id, close=True)))

    def closed(self, worker: Worker, now: float) -> None:
        self._closing.discard(worker.id)
        if self._discarding:  # It is late, and may have written since.
            self._effects.append(Discard(self._job.id, [self._job.staging]))
        self.tick(now)

    def committed(self, error: str, now: float) -> None:
        if self._committing and error:
            self.verdict = JobStatus(state=JobStatus.FAILED, failure=Failure(message=error))
            self._effects.append(Save(self._job.id, Record.VERDICT, 0, self.verdict))
        self._committing = False
        self.tick(now)

    def discarded(self) -> None:
        self.is_over = self._discarding

    def tick(self, now: float) -> None:
        if self._discarding:
            self.is_over |= now >= self._deadline
        elif not self._committing and (not self._closing or now >= self._deadline):
            self._discarding, self._deadline = True, now + PATIENCE_S
            job = self._job
            self._effects.append(Discard(job.id, [job.staging, *job.submission.temporary]))
