"""The attempts of one job: every change to one goes through here, and into the journal.

An attempt is RUNNING from its launch until it is settled. The first to succeed is its task's
winner. A winner can be revoked, when its map output is lost or its input has changed, and a task
with neither a winner nor a running attempt is in its phase's queue.
"""

from mrcluster.coordinator.effects import Effect, Record, Save, Send
from mrcluster.coordinator.fleet import Fleet, Worker
from mrcluster.coordinator.tally import Tally
from mrcluster.coordinator.tasks import Attempt, Task
from mrcluster.proto import job_pb2
from mrcluster.proto.job_pb2 import MAP, Log
from mrcluster.proto.task_pb2 import Failure
from mrcluster.proto.worker_pb2 import Order, Outcome

State = job_pb2.Attempt.State
RUNNING, SUCCEEDED, FAILED = State.RUNNING, State.SUCCEEDED, State.FAILED
KILLED, LOST = State.KILLED, State.LOST

JOB_LOG_BYTES = 64 << 20
"""Past this, only the end of a log is kept, unless its attempt failed."""
LOG_TAIL_BYTES = 4 << 10


class Ledger:
    def __init__(self, job_id: str, fleet: Fleet, effects: list[Effect]) -> None:
        self._job_id, self._fleet, self._effects = job_id, fleet, effects
        self.attempts: dict[str, Attempt] = {}
        self.running: dict[Attempt, None] = {}
        self.tally = Tally()
        self._log_bytes = 0

    def launch(self, task: Task, worker: Worker, now: float) -> Attempt:
        phase = task.phase
        number = f"{'pmr'[phase.kind]}_{phase.first_number + task.index:06d}_{len(task.attempts)}"
        record = job_pb2.Attempt(
            id=f"attempt{self._job_id.removeprefix('job')}_{number}",
            serial=len(self.attempts),
            step=phase.step.number,
            kind=phase.kind,
            index=task.index,
            worker=worker.id,
            node=worker.node,
            local=phase.kind == MAP and worker.node in task.nodes,
            backup=task not in phase.queue,
            started_at=now,
            input_bytes=task.size,
        )
        phase.queue.remove(task)
        attempt = self.enter(record, task, worker, now)
        self._save(attempt)
        return attempt

    def enter(self, record: job_pb2.Attempt, task: Task, worker: Worker, now: float) -> Attempt:
        """Take in an attempt, new or from the journal."""
        attempt = self.attempts[record.id] = Attempt(record, task, worker, now)
        task.attempts.append(attempt)
        self.tally.count_launch(record)
        if attempt.digest:
            task.last_winner = attempt
        self._count(attempt, 1)
        return attempt

    def succeed(self, attempt: Attempt, outcome: Outcome, now: float) -> None:
        record, task = attempt.record, attempt.task
        record.result.CopyFrom(outcome.result)
        record.result.ClearField("plan")
        record.result.map_output.ClearField("partition_bytes")
        record.ClearField("files")
        record.files.extend(outcome.files)
        record.input_bytes = task.size or outcome.input_bytes
        shuffled = sum(outcome.result.map_output.partition_bytes)
        record.output_bytes = shuffled or sum(file.size for file in outcome.files)
        record.progress.fraction = 1
        if (former := task.last_winner) and former is not attempt:
            # After a restart, the one attempt with a digest is the one that reducers have read.
            former.record.result.ClearField("map_output")
            self._save(former)
        task.last_winner = attempt if attempt.digest else None
        self.crown(attempt, now)

    def crown(self, attempt: Attempt, now: float) -> None:
        """Make an attempt that has a result its task's winner."""
        attempt.record.result.ClearField("failure")
        self._change(attempt, SUCCEEDED, now)
        attempt.task.phase.queue.remove(attempt.task)
        for rival in attempt.task.running():
            self.kill(rival, "Another attempt finished first.", now)

    def settle(self, attempt: Attempt, state: State, failure: Failure, now: float) -> None:
        """End a running attempt, or revoke a winner."""
        attempt.record.result.failure.CopyFrom(failure)
        self._change(attempt, state, now)
        task = attempt.task
        if not task.winner and not task.running():
            task.phase.queue.add(task)

    def kill(self, attempt: Attempt, reason: str, now: float) -> None:
        if attempt.is_running:
            order = Order(job_id=self._job_id, kill=attempt.record.id)
            self._effects.append(Send(attempt.worker.id, order))
        self.settle(attempt, KILLED, Failure(message=reason), now)

    def keep_log(self, attempt: Attempt, text: bytes, whole: bool) -> None:
        if not text:
            return
        if self._log_bytes > JOB_LOG_BYTES and not whole and len(text) > LOG_TAIL_BYTES:
            text = b"[The job's logs are full: this is only the end.]\n" + text[-LOG_TAIL_BYTES:]
        self._log_bytes += len(text)
        attempt.log_tail = b""
        log = Log(attempt_id=attempt.record.id, node=attempt.record.node, text=text)
        self._effects.append(Save(self._job_id, Record.LOG, attempt.record.serial, log))

    def drop_content(self) -> None:
        """The history is no place for the files that attempts carried."""
        for attempt in self.attempts.values():
            if clear_content(attempt.record):
                self._save(attempt)

    def _change(self, attempt: Attempt, state: State, now: float) -> None:
        self._count(attempt, -1)
        if attempt.is_running:
            attempt.record.ended_at = now
            self.keep_log(attempt, attempt.log_tail, whole=False)
        attempt.record.state = state
        self._count(attempt, 1)
        self._save(attempt)

    def _count(self, attempt: Attempt, sign: int) -> None:
        """Enter an attempt's state in every index and sum, or with a sign of -1, take it out."""
        record, task = attempt.record, attempt.task
        self.tally.count_state(record, sign)
        if record.state == RUNNING and sign > 0:
            self.running[attempt] = task.phase.running[attempt] = None
            self._fleet.occupy(attempt)
        elif record.state == RUNNING:
            del self.running[attempt], task.phase.running[attempt]
            self._fleet.release(attempt)
        elif record.state == SUCCEEDED:
            task.winner = attempt if sign > 0 else None
            task.phase.count(attempt, sign)
            self.tally.count_result(record.result, sign)
        elif record.state == FAILED:
            task.failures += sign
            if record.result.failure.kind != Failure.JOB:
                task.avoid |= {record.worker}

    def _save(self, attempt: Attempt) -> None:
        record = attempt.record
        self._effects.append(Save(self._job_id, Record.ATTEMPT, record.serial, record))


def clear_content(record: job_pb2.Attempt) -> bool:
    """Says whether there was any."""
    carried = [file for file in record.files if file.HasField("content")]
    for file in carried:
        file.ClearField("content")
    return bool(carried)
