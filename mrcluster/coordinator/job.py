"""One job's way through its steps: what to run next, and what each outcome means for it.

Reducers start only when every map has a winner, so they all read the same winners. Map output that
is lost is computed again only while some reducer waits for it. If it then comes out different,
every reducer starts over.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from mrcluster.api.context import MAX_COUNTERS
from mrcluster.coordinator.effects import Effect, Locate, Record, Save, SavedJob, Send, StagedFile
from mrcluster.coordinator.ending import Ending
from mrcluster.coordinator.failures import Failures
from mrcluster.coordinator.fleet import Fleet, Worker
from mrcluster.coordinator.ledger import KILLED, LOST, SUCCEEDED, Ledger
from mrcluster.coordinator.placement import Queue
from mrcluster.coordinator.sources import news_for, prefetchers
from mrcluster.coordinator.stragglers import stragglers, was_slow
from mrcluster.coordinator.tasks import Attempt, Phase, Step, Task
from mrcluster.job.settings import JobSettings
from mrcluster.proto import job_pb2, task_pb2
from mrcluster.proto.job_pb2 import MAP, PLAN, REDUCE, JobStatus, TaskKind, WorkerInfo
from mrcluster.proto.task_pb2 import Failure, InputFile
from mrcluster.proto.worker_pb2 import Launch, Order, Outcome

LOCALITY_WAIT_S = 1.0
CARRIED_BY_TASK_BYTES = 256 << 10
CARRIED_TO_STEP_BYTES, CARRIED_TO_OUTPUT_BYTES = 2 << 20, 16 << 20
BAD_RECORDS_FOLDER = "_bad/"


class Job:
    def __init__(self, saved: SavedJob, fleet: Fleet, effects: list[Effect], now: float) -> None:
        self.id, self.saved, self._fleet, self._effects = saved.id, saved, fleet, effects
        self._settings = JobSettings.parse(saved.submission.spec.settings)
        self.ledger = Ledger(self.id, fleet, effects)
        self._failures = Failures(self.ledger, fleet, saved.submission.spec.settings)
        self.steps: list[Step] = []
        self.workers: dict[Worker, None] = {}
        """Those that have, or may have, the job open."""
        self.slow: set[Worker] = set()
        """Those whose last attempt was slow. They are the last choice for a task."""
        self.ending: Ending | None = None
        self._restore(now)

    @property
    def step(self) -> Step:
        return self.steps[-1]

    def ready_phase(self) -> Phase | None:
        """The phase whose tasks may be launched now."""
        step = self.step
        if self.ending:
            return None
        if not step.plan:
            return step.planning
        if step.shuffles and step.maps.is_done:
            # Nobody can be told where an awaited worker's map output is.
            return None if self._fleet.awaited else step.reduces
        needed = not step.shuffles or step.reduces.queue
        return step.maps if needed and step.located else None

    def launch(self, task: Task, worker: Worker, now: float) -> None:
        attempt = self.ledger.launch(task, worker, now)
        if task.phase.kind == REDUCE:
            self._tell_news([worker])
            attempt.news = len(self.step.news)
        launch = Launch(
            task=self._describe(attempt),
            memory_mb=task.phase.memory_mb,
            timeout_s=self._settings.timeout_s,
            staging=self._staging(attempt),
            carry_bytes=self._carry_bytes(task.phase),
        )
        self._send(worker, Order(launch=launch))

    def tick(self, now: float) -> None:
        if self.ending:
            self.ending.tick(now)
            return
        self._failures.tick()
        if not self._fleet.awaited:
            self._tell_news(prefetchers(self.step, self._fleet, self._failures.unfit))
        if self._fleet.free and (phase := self.ready_phase()):
            for attempt in stragglers(phase, self.slow, now):
                if other := phase.queue.place_backup(attempt.task, self.slow):
                    self.launch(attempt.task, other, now)

    def located(self, number: int, nodes: Sequence[tuple[str, ...]]) -> None:
        step = self.step
        if number == step.number and not step.located and not self.ending:
            step.located = True
            for task, holders in zip(step.maps.tasks, nodes, strict=True):
                task.nodes = holders
            self._enqueue(step.maps)

    def report(self, attempt: Attempt, outcome: Outcome, now: float) -> None:
        failed = outcome.result.HasField("failure")
        self.ledger.keep_log(attempt, outcome.log, whole=failed and attempt.is_running)
        task = attempt.task
        if self.ending or task.phase.step is not self.step:
            return
        if attempt.is_running and failed:
            if fatal := self._failures.settle(attempt, outcome, now):
                self._abort(fatal, outcome.result.failure, now)
        elif attempt.is_running:
            self._succeed(attempt, outcome, now)
        elif attempt.record.state == LOST and task.phase.kind == MAP and not failed:
            # The worker was only cut off, and its map output is still there.
            worker = self._fleet.live[attempt.record.worker]
            if not task.winner and worker.id not in task.avoid:
                attempt.worker = worker
                self._succeed(attempt, outcome, now)

    def lose(self, worker: Worker, reason: str, now: float) -> None:
        """A worker is gone, with its running attempts and its map output."""
        if worker not in self.workers:
            return
        del self.workers[worker]
        self.step.told.pop(worker, None)
        self.step.homes.pop(worker, None)
        if self.ending:
            self.ending.closed(worker, now)
            return
        for attempt in [each for each in worker.running if each in self.ledger.running]:
            self.ledger.settle(attempt, LOST, Failure(message=reason), now)
        for attempt in self.step.map_output_on(worker):
            self.ledger.settle(attempt, LOST, Failure(message=reason), now)

    def welcome(self, worker: Worker) -> None:
        """A worker that has the job open is back, and may have missed any order."""
        if self.ending:
            self.ending.close(worker)
        else:
            self.step.told.pop(worker, None)
            self._send(worker, Order(step=self.step.number))

    def kill(self, now: float) -> None:
        if not self.ending:
            self._end(JobStatus(state=JobStatus.KILLED), now)

    def status(self) -> JobStatus:
        status = first_status(self.saved)
        self.ledger.tally.fill(status)
        for step in self.steps:
            if step.plan:
                status.steps.add(
                    maps=step.maps.counts(),
                    reduces=step.reduces.counts(),
                    input_bytes=step.input_bytes,
                    shuffle_bytes=step.maps.output_bytes if step.shuffles else 0,
                    output_bytes=(step.reduces if step.shuffles else step.maps).output_bytes,
                )
        if self.ending:
            status.activity = self.ending.activity
        elif not self._fleet.live:
            status.activity = "waiting for a worker"
        elif phase := self.ready_phase():
            status.activity = ("planning", "mapping", "reducing")[phase.kind]
        else:
            status.activity = "reducing" if self.step.located else "planning"
        return status

    def _succeed(self, attempt: Attempt, outcome: Outcome, now: float) -> None:
        task, step = attempt.task, self.step
        attempt.worker.failed_in_a_row.clear()
        if attempt.is_running and task.phase.done:
            (self.slow.add if was_slow(attempt, now) else self.slow.discard)(attempt.worker)
        if attempt.record.backup:
            self.slow.update(each.worker for each in task.running() if not each.record.backup)
        changed = task.last_winner and task.last_winner.digest != outcome.result.map_output.digest
        self.ledger.succeed(attempt, outcome, now)
        if changed:
            for reducer in [*step.reduces.running, *step.reduces.winners()]:
                self.ledger.kill(reducer, f"Map {task.index} ran again and gave other output.", now)
        if self.ledger.tally.bad_records > self._settings.max_bad_records:
            self._abort(attempt, self._too_many_bad_records(outcome.result), now)
            return
        if len(self.ledger.tally.own_counters) > MAX_COUNTERS:
            advice = "To count that many things, emit them as keys."
            message = f"A job may use {MAX_COUNTERS} counters of its own. {advice}"
            self._abort(attempt, Failure(kind=Failure.JOB, message=message), now)
            return
        if task.phase.kind == PLAN:
            self._effects.append(Save(self.id, Record.PLAN, step.number, outcome.result.plan))
            step.adopt(outcome.result.plan)
            self._start()
        elif task.phase.kind == MAP and step.shuffles:
            attempt.news = len(step.news)
            step.news.append(attempt)
        elif step.is_done:
            self._finish_step(now)

    def _too_many_bad_records(self, result: task_pb2.TaskResult) -> Failure:
        failure = Failure()
        failure.CopyFrom(result.first_bad_record)
        failure.kind = Failure.JOB
        failure.message += (
            f"\nThe job has met {self.ledger.tally.bad_records} bad records, and "
            f"--max-bad-records allows {self._settings.max_bad_records}."
        )
        return failure

    def _restore(self, now: float) -> None:
        """Rebuild the steps from the journal. For a new job it has none."""
        records: defaultdict[int, list[job_pb2.Attempt]] = defaultdict(list)
        for record in self.saved.attempts:
            records[record.step].append(record)
        self._add_step(list(self.saved.submission.inputs))
        while True:
            step = self.step
            if step.number < len(self.saved.plans):
                step.adopt(self.saved.plans[step.number])
            goes_on = step.number + 1 in records
            for record in records[step.number]:
                holds_output = record.state == SUCCEEDED and record.result.map_output.digest
                if record.state == job_pb2.Attempt.RUNNING or (holds_output and not goes_on):
                    worker = self._fleet.expect(record.worker, record.node, now)
                    self.workers[worker] = None
                else:
                    worker = Worker(WorkerInfo(id=record.worker, node=record.node), now)
                task = step.phases[record.kind].tasks[record.index]
                self.ledger.enter(record, task, worker, now)
            if not goes_on:
                break
            self._add_step(self._next_inputs())
        self.saved.plans, self.saved.attempts = [], []
        if self.saved.verdict:
            self._end(self.saved.verdict, now)
        elif step.is_done:
            self._finish_step(now)
        else:
            if step.shuffles:
                step.news.extend(step.maps.winners())
            self._start()

    def _add_step(self, inputs: list[InputFile]) -> None:
        step = Step(len(self.steps), inputs)
        step.planning, step.maps, step.reduces = (self._phase(step, k) for k in (PLAN, MAP, REDUCE))
        step.planning.tasks.append(Task(step.planning, 0))
        self.steps.append(step)

    def _phase(self, step: Step, kind: TaskKind) -> Phase:
        settings = self._settings
        memory_mb, attempts, backups = (
            (settings.reduce_memory_mb, settings.reduce_attempts, settings.reduce_speculative)
            if kind == REDUCE
            else (settings.map_memory_mb, settings.map_attempts, settings.map_speculative)
        )
        first_number = sum(len(earlier.phases[kind].tasks) for earlier in self.steps)
        wait_s = LOCALITY_WAIT_S if kind == MAP else 0
        queue = Queue(self._fleet, memory_mb, wait_s, self._failures.unfit)
        return Phase(step, kind, first_number, memory_mb, attempts, backups, queue)

    def _start(self) -> None:
        step = self.step
        if step.plan:
            self._effects.append(Locate(self.id, step.number, step.plan.splits))
        self._enqueue(step.reduces if step.plan else step.planning)

    def _enqueue(self, phase: Phase) -> None:
        phase.queue.fill(task for task in phase.tasks if not task.winner and not task.running())

    def _finish_step(self, now: float) -> None:
        for task in self.step.maps.tasks:
            if not task.winner:  # Its output was lost after every reducer had read it.
                assert task.last_winner
                self.ledger.crown(task.last_winner, now)
        if len(self.steps) >= self.saved.submission.spec.steps:
            self._end(JobStatus(state=JobStatus.SUCCEEDED), now)
            return
        self._add_step(self._next_inputs())
        for worker in list(self.workers):
            self._send(worker, Order(step=self.step.number))
        self._start()

    def _files(self, step: Step) -> list[StagedFile]:
        winners = [*step.maps.winners(), *step.reduces.winners()]
        files = [StagedFile(self._staging(a), file) for a in winners for file in a.record.files]
        return sorted(files, key=lambda staged: staged.file.name)

    def _carry_bytes(self, phase: Phase) -> int:
        """Storing a small file costs more than the task that wrote it, unless many go together."""
        if len(self.steps) == self.saved.submission.spec.steps:
            return min(CARRIED_BY_TASK_BYTES, CARRIED_TO_OUTPUT_BYTES // len(phase.tasks))
        uncut = min(self._block_size, self._settings.max_split or self._block_size)
        return min(CARRIED_BY_TASK_BYTES, CARRIED_TO_STEP_BYTES // len(phase.tasks), uncut)

    @property
    def _block_size(self) -> int:
        return self._settings.block_size or self.saved.submission.inputs[0].block_size

    def _next_inputs(self) -> list[InputFile]:
        """They are split like the job's own input, wherever they are kept."""
        files = [staged.file for staged in self._files(self.step)]
        for file in files:
            file.block_size = self._block_size
        return [file for file in files if not file.name.startswith(BAD_RECORDS_FOLDER)]

    def _abort(self, attempt: Attempt, failure: Failure, now: float) -> None:
        record = attempt.record
        verdict = JobStatus(state=JobStatus.FAILED, failure=failure, failed_attempt=record.id)
        tries = f", after {attempt.task.failures} tries" if attempt.task.failures > 1 else ""
        verdict.failure.message += f"\nThis was {record.id}, on {record.node}{tries}."
        self._effects.append(Save(self.id, Record.FAILED_TASK, 0, self._describe(attempt)))
        self._end(verdict, now)

    def _end(self, verdict: JobStatus, now: float) -> None:
        for attempt in list(self.ledger.running):
            self.ledger.settle(attempt, KILLED, Failure(message="The job ended."), now)
        files = [
            staged
            for step in (self.steps if verdict.state == JobStatus.SUCCEEDED else ())
            for staged in self._files(step)
            if step is self.step or staged.file.name.startswith(BAD_RECORDS_FOLDER)
        ]
        self.ending = Ending(self.saved, verdict, self._effects, now)
        self.ending.begin(self.workers, files, now)

    def _describe(self, attempt: Attempt) -> task_pb2.Task:
        task = attempt.task.phase.step.describe(attempt.record, self.steps[0].input_bytes)
        task.job.CopyFrom(self.saved.submission.spec)
        return task

    def _staging(self, attempt: Attempt) -> str:
        return f"{self.saved.staging}/{attempt.record.id}"

    def _tell_news(self, workers: Iterable[Worker]) -> None:
        for worker, order in news_for(self.step, workers):
            self._send(worker, order)

    def _send(self, worker: Worker, order: Order) -> None:
        order.job_id = self.id
        self.workers[worker] = None
        self._effects.append(Send(worker.id, order))


def first_status(saved: SavedJob) -> JobStatus:
    submission = saved.submission
    return JobStatus(
        id=saved.id,
        name=submission.spec.name,
        user=submission.user,
        submitted_at=saved.submitted_at,
        output=submission.output,
        local_output=submission.local_output,
        step_count=submission.spec.steps,
    )
