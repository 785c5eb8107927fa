"""The coordinator, the worker and the storage of an embedded run, put together."""

import fcntl
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from mrcluster.coordinator.coordinator import Coordinator
from mrcluster.coordinator.effects import Commit
from mrcluster.coordinator.journal import Journal
from mrcluster.coordinator.local_output import publish, staging_beside
from mrcluster.coordinator.settings import EngineSettings
from mrcluster.coordinator.storage import Locations
from mrcluster.proto.job_pb2 import JobStatus, Submission
from mrcluster.proto.task_pb2 import Split
from mrcluster.proto.worker_pb2 import Order
from mrcluster.worker.open_job import Site
from mrcluster.worker.pool import Pool
from mrcluster.worker.worker import Worker, describe_worker
from mrcluster.worker.zygote import ALSO_REMOVE, Zygote, remove_folder
from pyhdfs_lite.disk import make_private_folder
from pyhdfs_lite.settings import Settings
from pyhdfs_lite.sql import Database

NODE = "this machine"
_NEVER_LOST_S = 10**7
_STARTING_S = 60
"""A run's folder this young may be about to be locked."""


class Parts:
    def __init__(self, home: Path, folder: Path) -> None:
        self._home, self._folder = home, folder
        self._settings = engine = Settings.load(home).section("engine", EngineSettings)
        make_private_folder(folder.parent)
        database = Database(home / "embedded" / "history.db", durable=False)
        self._journal = Journal(database, engine.history_jobs, engine.history_size)
        _bury_crashed_runs(self._journal, folder)
        storage = LocalStorage(folder)
        self.coordinator = Coordinator(self._journal, storage, _NEVER_LOST_S, owner=folder.name)
        self._worker: Worker | None = None

    def start_worker(self, zygote: Zygote, slots: int | None) -> None:
        if self._worker:
            return
        settings = self._settings
        info = describe_worker(NODE, self._folder, slots or settings.slots, settings.memory_mb)
        site = Site(self._folder, self._home / "environments", self.coordinator.code, None)
        self._worker = Worker(info, site, Pool(zygote, info.slots, spares=0))
        self._worker.connect(
            partial(self.coordinator.driver.report, info.id, _Direct(self._worker))
        )

    def close(self) -> None:
        driver = self.coordinator.driver
        try:
            for job_id in list(driver.unfinished) if not driver.error else ():
                self.coordinator.kill(job_id)
        finally:
            self.coordinator.close()
            if self._worker:
                self._worker.close()
            self._journal.close()


class _Direct:
    """A `Link` that cannot break."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def send(self, order: Order) -> None:
        self._worker.obey(order)

    def close(self) -> None:
        pass


class LocalStorage:
    """Stages a job beside its output, so that publishing it is a rename."""

    def __init__(self, folder: Path) -> None:
        self._links = folder / ALSO_REMOVE

    def staging(self, job_id: str, submission: Submission) -> str:
        staging = staging_beside(Path(submission.output))
        self._links.mkdir(exist_ok=True)
        (self._links / staging.name).symlink_to(staging)
        staging.mkdir(mode=0o700)
        return str(staging)

    def locate(self, splits: Sequence[Split]) -> Locations:
        return Locations([(NODE,)] * len(splits), [])

    def commit(self, commit: Commit) -> None:
        folder, submission = Path(commit.staging, "output"), commit.submission
        folder.mkdir()
        for staged in commit.files:
            (folder / staged.file.name).parent.mkdir(parents=True, exist_ok=True)
            os.rename(staged.path, folder / staged.file.name)
        publish(folder, Path(submission.output), submission.overwrite, submission.inputs)

    def discard(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)

    def stagings(self) -> dict[str, str]:
        return {}  # The one worker is never cut off, so none is written to after its job's end.


def _bury_crashed_runs(journal: Journal, own: Path) -> None:
    """End the jobs of processes that died, and remove their files if a power cut left any."""
    unfinished = journal.unfinished()
    for name in {*os.listdir(own.parent), *(job.owner for job in unfinished)} - {own.name}:
        folder = own.parent / name
        jobs = [job for job in unfinished if job.owner == name]
        # In this order: even a look at the lock would keep a starting run from taking it.
        with suppress(FileNotFoundError, NotADirectoryError):
            is_starting = not jobs and time.time() < folder.stat().st_mtime + _STARTING_S
            if is_starting or _is_locked(folder):
                continue
        remove_folder(folder)
        for status in (journal.status(job.job_id) for job in jobs):
            if status.state == JobStatus.RUNNING:
                status.state, status.ended_at = JobStatus.KILLED, status.submitted_at
                status.failure.message = "The process that ran the job ended before it did."
                journal.write([], [status])


def _is_locked(folder: Path) -> bool:
    with (folder / "lock").open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
