"""One attempt on a worker, from its launch to its outcome, on a thread of its own."""

import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from mrcluster.job.errors import InstallError, JobDefinitionError
from mrcluster.proto.task_pb2 import Failure, Progress, TaskResult
from mrcluster.proto.worker_pb2 import Assignment, Heartbeat, Launch, Outcome
from mrcluster.worker.gather import FetchError, map_output_path
from mrcluster.worker.limits import CHECK_EVERY_S, Limits, crash
from mrcluster.worker.log import Log
from mrcluster.worker.open_job import OpenJob
from mrcluster.worker.pool import Pool
from mrcluster.worker.process import TaskProcess
from pyhdfs_lite.errors import ClusterError

T = TypeVar("T")
MAX_OUTCOME_BYTES = 120 << 20
"""It has to fit into one message to the coordinator."""
_LAST_WORDS_S = 0.3


class _KilledError(Exception):
    pass


class Attempt:
    def __init__(self, job: OpenJob, launch: Launch, pool: Pool) -> None:
        task = launch.task
        self.id, self.job = task.attempt_id, job
        self._launch, self._pool, self._gatherer = launch, pool, job.gatherer
        self._scratch = job.step_folder(task.step) / self.id
        self._map_output = map_output_path(job.site.folder, job.id, task.step, self.id)
        self._input = job.gatherer.claim(task.index) if task.HasField("reduce") else None
        self._progress, self._log, self._input_bytes, self._log_shown = Progress(), Log(), 0, 0
        self._process: TaskProcess | None = None
        self._killed, self._cores = False, 1.0
        self._changed = threading.Condition()

    def kill(self) -> None:
        with self._changed:
            self._killed = True
            self._changed.notify_all()
            if self._process:
                self._process.kill()

    def news(self) -> Heartbeat.Entry:
        entry = Heartbeat.Entry(attempt_id=self.id, progress=self._progress)
        entry.input_bytes, entry.cores = self._input_bytes, self._cores
        if self._input:  # Fetching is progress too.
            entry.progress.ticks = (entry.progress.ticks + self._input[0].received_bytes) % 2**64
        if self._log.size > self._log_shown:
            self._log_shown, entry.log_tail = self._log.size, self._log.last_lines()
        return entry

    def run(self) -> Outcome:
        try:
            outcome = self._run()
        except _KilledError:
            outcome = _failed(Failure(message="The attempt was killed."))
        except FetchError as error:
            failure = Failure(
                kind=Failure.MAP_OUTPUT, message=str(error), map_index=error.map_index
            )
            outcome = _failed(failure)
            outcome.source_unreachable = error.unreachable
            if self._input:
                self._gatherer.keep(self._input[0])
                self._input = None
        except JobDefinitionError as error:
            outcome = _failed(Failure(kind=Failure.JOB, message=str(error)))
            outcome.unfit = isinstance(error, InstallError)
        except ClusterError as error:
            outcome = _failed(Failure(message=f"The worker cannot set up the task. {error}"))
        except OSError as error:
            message = f"The worker cannot set up the task in {self.job.site.folder}: {error}."
            outcome = _failed(Failure(message=message))
        if outcome.result.HasField("failure"):
            shutil.rmtree(self._scratch, ignore_errors=True)
            with suppress(OSError):
                self._map_output.unlink()
        outcome.attempt_id, outcome.input_bytes = self.id, self._input_bytes
        outcome.log = self._log.text()
        return outcome

    def clean_up(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        if self._input:
            self._input[0].discard()

    def _run(self) -> Outcome:
        self._scratch.mkdir(parents=True)
        if not self.job.is_ready:
            self._unless_killed(self.job.prepare)
        runs = self._unless_killed(self._input[1]) if self._input else []
        self._input_bytes = sum(run.length for run in runs)
        assignment = Assignment(
            task=self._launch.task,
            code_dir=str(self.job.code_dir),
            scratch_dir=str(self._scratch),
            map_output=str(self._map_output),
            staging=self._launch.staging,
            runs=runs,
            carry_bytes=self._launch.carry_bytes,
        )
        if self._killed:
            raise _KilledError
        process = self._process = self._pool.take(self.job.id, self.job.packages)
        limits, reusable = Limits(self._launch, process), False
        try:
            process.assign(assignment)
            outcome = self._supervise(process, limits)
            reusable = not outcome.result.HasField("failure") and limits.leaves_room()
            return outcome
        finally:
            with self._changed:
                self._process = None
            if reusable and not self._killed:
                self._pool.give_back(self.job.id, process)
            else:
                process.close(self._log)

    def _supervise(self, process: TaskProcess, limits: Limits) -> Outcome:
        while not self._killed:
            if outcome := self._listen(process):
                return self._vet(outcome)
            failure = limits.check(self._progress.ticks)
            self._cores = limits.cores
            if failure:
                process.ask_for_last_words()
                deadline_s = time.monotonic() + _LAST_WORDS_S
                while not process.has_ended and time.monotonic() < deadline_s:
                    self._listen(process)
            elif process.has_ended and not self._killed:
                failure = crash(process.exit_status, self._log.last_lines())
            if failure:
                failure.location.CopyFrom(self._progress.location)
                return _failed(failure)
        raise _KilledError

    def _vet(self, outcome: Outcome) -> Outcome:
        failure, folder = outcome.result.failure, self.job.site.folder
        if failure.kind == Failure.ENVIRONMENT and failure.message.startswith("[Errno"):
            free_mb = shutil.disk_usage(folder).free >> 20
            failure.message += (
                f". Its scratch folder is {folder}, on a disk with {free_mb} MB free."
            )
        if outcome.ByteSize() > MAX_OUTCOME_BYTES:
            message = (
                f"The task's splits or counters take more than {MAX_OUTCOME_BYTES >> 20} MiB to "
                "describe. Use fewer input files, larger splits or fewer counters."
            )
            return _failed(Failure(kind=Failure.JOB, message=message))
        return outcome

    def _listen(self, process: TaskProcess) -> Outcome | None:
        for update in process.poll(CHECK_EVERY_S, self._log):
            if update.HasField("outcome"):
                return update.outcome
            self._progress = update.progress
        return None

    def _unless_killed(self, work: Callable[[], T]) -> T:
        """Wait for something that may take long, but no longer than the attempt is wanted."""
        future: Future[T] = Future()

        def perform() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
            with self._changed:
                self._changed.notify_all()

        threading.Thread(target=perform, daemon=True).start()
        with self._changed:
            self._changed.wait_for(lambda: self._killed or future.done())
        if self._killed:
            raise _KilledError
        return future.result()


def _failed(failure: Failure) -> Outcome:
    failure.message = failure.message.encode(errors="backslashreplace").decode()
    return Outcome(result=TaskResult(failure=failure))
