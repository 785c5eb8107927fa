"""What the scheduler asks its surroundings to do.

The effects of one `Scheduler.take_effects` are a batch. Its `Save` and `Finish` effects go into the
journal in one transaction, and nothing else of the batch may happen before that is durable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from google.protobuf.message import Message

from mrcluster.proto.job_pb2 import Attempt, JobStatus, Submission
from mrcluster.proto.task_pb2 import InputFile, Split, StepPlan
from mrcluster.proto.worker_pb2 import Order


class Record(StrEnum):
    """The kinds of a job's records in the journal."""

    SUBMISSION = "submission"  # without its code
    CODE = "code"
    PLAN = "plan"  # numbered by step
    ATTEMPT = "attempt"  # numbered by serial
    LOG = "log"  # numbered by the attempt's serial
    VERDICT = "verdict"  # a JobStatus that says why the job is being ended
    FAILED_TASK = "failed task"


@dataclass
class SavedJob:
    """A job as the journal has it."""

    id: str
    submission: Submission
    submitted_at: float
    staging: str
    plans: list[StepPlan] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    verdict: JobStatus | None = None


@dataclass(frozen=True)
class Save:
    job_id: str
    kind: Record
    number: int
    message: Message


@dataclass(frozen=True)
class Finish:
    """The job is history now."""

    status: JobStatus


@dataclass(frozen=True)
class Send:
    worker_id: str
    order: Order


@dataclass(frozen=True)
class Locate:
    """Find the nodes that hold each split. Answered by `Scheduler.located`."""

    job_id: str
    step: int
    splits: Sequence[Split]


@dataclass(frozen=True)
class StagedFile:
    folder: str
    file: InputFile

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.file.name}"


@dataclass(frozen=True)
class Commit:
    """Publish the output. It may be repeated. Answered by `Scheduler.committed`."""

    job_id: str
    submission: Submission
    staging: str
    files: Sequence[StagedFile]


@dataclass(frozen=True)
class Discard:
    """Remove folders that only this job used. Answered by `Scheduler.discarded`."""

    job_id: str
    folders: Sequence[str]


@dataclass(frozen=True)
class Sweep:
    """A worker that was cut off may have written into the staging of a job that is history."""


@dataclass(frozen=True)
class Disconnect:
    worker_id: str


Effect: TypeAlias = Save | Finish | Send | Locate | Commit | Discard | Sweep | Disconnect
