"""What a client can ask of the engine, embedded or on a cluster."""

from collections.abc import Iterator
from typing import Protocol

from mrcluster.proto.job_pb2 import Attempt, FailedTask, JobStatus, Log, Submission, WorkerStatus


class Engine(Protocol):
    """Every method may be called from any thread.

    A `job_id` is a whole id or its last number. An unknown one, like any other refusal, raises an
    error that has an `exit_code` and a message for the user.
    """

    def submit(self, submission: Submission) -> JobStatus:
        """Start a job, or return the one that has this `request_id`.

        The output is checked when the job commits. To refuse it before any work, check it first.
        """

    def watch(self, job_id: str) -> Iterator[JobStatus]:
        """The status now and after each change, ending with the final one.

        It waits out a restart of the coordinator.
        """

    def job(self, job_id: str) -> JobStatus: ...

    def jobs(self, limit: int = 0) -> list[JobStatus]:
        """Newest first."""

    def attempts(self, job_id: str) -> Iterator[Attempt]:
        """In the order of their launch."""

    def logs(self, job_id: str, attempt_id: str = "") -> Iterator[Log]:
        """The log of one attempt, or of all that wrote anything."""

    def kill(self, job_id: str) -> JobStatus:
        """End a job and return its final status, which is SUCCEEDED if it was too late."""

    def failed_task(self, job_id: str) -> FailedTask:
        """Refused unless the job failed in a task."""

    def workers(self) -> list[WorkerStatus]: ...

    def close(self) -> None:
        """Let go of the engine. Embedded, this kills the jobs that still run."""
