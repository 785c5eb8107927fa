"""Jobs in SQL: what a restarted coordinator carries on from, and the history of ended ones.

A job is one row of `jobs` and its records (`effects.Record`), each a protobuf message.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mrcluster.coordinator.effects import Record, SavedJob
from mrcluster.coordinator.job import first_status
from mrcluster.job.errors import MRClusterError
from mrcluster.proto.job_pb2 import Attempt, JobStatus, Submission
from mrcluster.proto.task_pb2 import StepPlan
from pyhdfs_lite.sql import Sql

FORMAT = 1
_TABLES = (
    """CREATE TABLE jobs (
        number BIGINT PRIMARY KEY, id TEXT NOT NULL UNIQUE, request_id TEXT NOT NULL UNIQUE,
        owner TEXT NOT NULL, staging TEXT NOT NULL, ended BIGINT NOT NULL, size BIGINT NOT NULL,
        status BYTEA NOT NULL)""",
    "CREATE INDEX jobs_by_age ON jobs (ended, number, size, id)",
    """CREATE TABLE job_records (
        job_id TEXT NOT NULL, kind TEXT NOT NULL, number BIGINT NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (job_id, kind, number))""",
)
_UPSERT = """INSERT INTO job_records VALUES (?, ?, ?, ?)
    ON CONFLICT (job_id, kind, number) DO UPDATE SET body = excluded.body"""


class UnknownJobError(MRClusterError):
    """No such job was submitted, or it has left the history."""


class Row(NamedTuple):
    job_id: str
    kind: str
    number: int
    body: bytes


class Unfinished(NamedTuple):
    job_id: str
    owner: str
    staging: str


class Journal:
    """Safe to share between threads. The history keeps the newest jobs within both limits."""

    def __init__(self, database: Sql, max_jobs: int, max_bytes: int) -> None:
        self._db, self._lock = database, threading.RLock()
        self._max_jobs, self._max_bytes = max_jobs, max_bytes
        database.create("job journal", FORMAT, _TABLES)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def confirm(self) -> None:
        """Raise `StandbyError` if the journal has passed to another coordinator."""
        with self._lock:
            self._db.run("SELECT 1")

    def find_request(self, request_id: str) -> str | None:
        with self._lock:
            row = self._db.one("SELECT id FROM jobs WHERE request_id = ?", request_id)
        return str(row[0]) if row else None

    def admit(
        self, submission: Submission, owner: str, staging_of: Callable[[str], str], now: float
    ) -> SavedJob:
        """Give a new job its id. `owner` tells apart the embedded runs that share a journal."""
        kept = Submission()
        kept.CopyFrom(submission)
        kept.ClearField("code")
        body = kept.SerializeToString()
        with self._lock, self._db.transaction():
            number = (self._db.one("SELECT MAX(number) FROM jobs")[0] or 0) + 1
            job_id = f"job_{time.strftime('%Y%m%d%H%M%S', time.gmtime(now))}_{number:04d}"
            # Parsed anew, because a message holds on to the memory of a field that was cleared.
            saved = SavedJob(job_id, Submission.FromString(body), now, staging_of(job_id))
            status = first_status(saved).SerializeToString()
            values = (number, job_id, kept.request_id, owner, saved.staging, status)
            self._db.run("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, 0, 0, ?)", *values)
            self._db.run(_UPSERT, job_id, Record.SUBMISSION.value, 0, body)
            self._db.run(_UPSERT, job_id, Record.CODE.value, 0, submission.code.SerializeToString())
        return saved

    def write(self, rows: Sequence[Row], finished: Sequence[JobStatus]) -> None:
        with self._lock, self._db.transaction():
            self._db.run_many(_UPSERT, rows)
            for status in finished:
                self._finish(status)
            if finished:
                self._trim({status.id for status in finished})

    def unfinished(self) -> list[Unfinished]:
        with self._lock:
            query = "SELECT id, owner, staging FROM jobs WHERE ended = 0 ORDER BY number"
            return [Unfinished(*row) for row in self._db.run(query)]

    def load(self, job: Unfinished) -> SavedJob:
        verdict = self.record(job.job_id, Record.VERDICT)
        return SavedJob(
            job.job_id,
            Submission.FromString(self.record(job.job_id, Record.SUBMISSION) or b""),
            self.status(job.job_id).submitted_at,
            job.staging,
            plans=[StepPlan.FromString(body) for body in self.records(job.job_id, Record.PLAN)],
            attempts=[Attempt.FromString(b) for b in self.records(job.job_id, Record.ATTEMPT)],
            verdict=JobStatus.FromString(verdict) if verdict else None,
        )

    def status(self, job_id: str) -> JobStatus:
        """By id or by number. For a job that has not ended, the status that it began with."""
        number = int(job_id) if job_id.isdecimal() and len(job_id) < 18 else 0
        with self._lock:
            row = self._db.one("SELECT status FROM jobs WHERE id = ? OR number = ?", job_id, number)
        if not row:
            raise UnknownJobError(f"There is no job {job_id}. `mrctl jobs` lists the known ones.")
        return JobStatus.FromString(row[0])

    def statuses(self, limit: int) -> list[JobStatus]:
        with self._lock:
            query = "SELECT status FROM jobs ORDER BY number DESC LIMIT ?"
            return [JobStatus.FromString(row[0]) for row in self._db.run(query, limit or 2**62)]

    def record(self, job_id: str, kind: Record, number: int = 0) -> bytes | None:
        query = "SELECT body FROM job_records WHERE job_id = ? AND kind = ? AND number = ?"
        with self._lock:
            row = self._db.one(query, job_id, kind.value, number)
        return bytes(row[0]) if row else None

    def records(self, job_id: str, kind: Record) -> Iterator[bytes]:
        """In order. They are read in pages, so a slow reader does not hold up the scheduler."""
        query = """SELECT number, body FROM job_records WHERE job_id = ? AND kind = ? AND number > ?
            ORDER BY number LIMIT ?"""
        after, page = -1, 1000 if kind == Record.ATTEMPT else 16
        while True:
            with self._lock:
                rows = self._db.run(query, job_id, kind.value, after, page)
            yield from (bytes(body) for _, body in rows)
            if len(rows) < page:
                return
            after = rows[-1][0]

    def _finish(self, status: JobStatus) -> None:
        for_replay = () if status.failed_attempt else (Record.SUBMISSION, Record.CODE)
        self._db.run_many(
            "DELETE FROM job_records WHERE job_id = ? AND kind = ?",
            [(status.id, kind.value) for kind in (Record.PLAN, Record.VERDICT, *for_replay)],
        )
        query = "SELECT SUM(LENGTH(body)) FROM job_records WHERE job_id = ?"
        body = status.SerializeToString()
        size = (self._db.one(query, status.id)[0] or 0) + len(body)
        update = "UPDATE jobs SET ended = 1, size = ?, status = ? WHERE id = ?"
        self._db.run(update, size, body, status.id)

    def _trim(self, just_ended: set[str]) -> None:
        total = 0
        ended = self._db.run("SELECT id, size FROM jobs WHERE ended = 1 ORDER BY number DESC")
        for place, (job_id, size) in enumerate(ended):
            total += size
            # The newest stays whatever its size, so that its number is never given out again.
            over = place >= self._max_jobs or (place and total > self._max_bytes)
            if over and job_id not in just_ended:
                self._db.run("DELETE FROM job_records WHERE job_id = ?", job_id)
                self._db.run("DELETE FROM jobs WHERE id = ?", job_id)
