"""The coordinator's decisions, with no I/O and no clock of its own.

Each method takes in one event. `take_effects` then hands free slots out and returns what is to be
stored and sent (see `effects`). A free slot goes to the job with the fewest running attempts, and a
job with none may borrow one slot more than a worker has, so a small job never waits for a big one.
"""

from collections.abc import Iterable, Sequence

from mrcluster.coordinator.effects import Disconnect, Effect, Finish, SavedJob, Send, Sweep
from mrcluster.coordinator.fleet import Fleet, Worker
from mrcluster.coordinator.job import Job
from mrcluster.coordinator.ledger import LOST
from mrcluster.coordinator.tasks import Attempt
from mrcluster.proto.task_pb2 import Failure
from mrcluster.proto.worker_pb2 import Heartbeat, Hello, Order, Outcome, Report

TICK_S = 0.25
"""How often `tick` should be called while there are jobs."""


class Scheduler:
    def __init__(self, lost_s: float, now: float) -> None:
        self.fleet = Fleet()
        self.jobs: dict[str, Job] = {}
        self._lost_s, self._ticked_at = lost_s, now
        self._effects: list[Effect] = []

    def add(self, saved: SavedJob, now: float) -> None:
        """Start a job. Those from the journal must be added before any worker reports."""
        self.jobs[saved.id] = Job(saved, self.fleet, self._effects, now)

    def kill(self, job_id: str, now: float) -> None:
        if job := self.jobs.get(job_id):
            job.kill(now)

    def located(
        self, job_id: str, step: int, nodes: Sequence[tuple[str, ...]], store_nodes: Iterable[str]
    ) -> None:
        self.fleet.store_nodes = frozenset(store_nodes)
        if job := self.jobs.get(job_id):
            job.located(step, nodes)

    def committed(self, job_id: str, error: str, now: float) -> None:
        if (job := self.jobs.get(job_id)) and job.ending:
            job.ending.committed(error, now)

    def discarded(self, job_id: str) -> None:
        if (job := self.jobs.get(job_id)) and job.ending:
            job.ending.discarded()

    def report(self, worker_id: str, report: Report, now: float) -> None:
        kind = report.WhichOneof("what")
        if kind == "hello":
            self._hello(report.hello, now)
        elif worker := self.fleet.live.get(worker_id):
            worker.heard_at = now
            if kind == "heartbeat":
                self._heartbeat(worker, report.heartbeat, now)
            elif kind == "outcome":
                self._outcome(report.outcome, now)
            elif kind == "closed":
                self._closed(worker, report.closed, now)

    def disconnected(self, worker_id: str, now: float) -> None:
        if worker := self.fleet.live.get(worker_id):
            self._lose(worker, f"The connection to the worker on {worker.node} broke.", now)

    def tick(self, now: float) -> None:
        # After a pause of the coordinator itself, silence says nothing about the workers.
        paused = not 0 <= now - self._ticked_at <= self._lost_s / 2
        self._ticked_at = now
        for worker in [*self.fleet.live.values(), *self.fleet.awaited.values()]:
            if paused:
                worker.heard_at = now
            elif now - worker.heard_at > self._lost_s:
                self._effects.append(Disconnect(worker.id))
                self._lose(worker, f"The worker on {worker.node} stopped answering.", now)
        self._dispatch(now)  # Backups get only the slots that no waiting task wants.
        for job in self.jobs.values():
            job.tick(now)

    def take_effects(self, now: float) -> list[Effect]:
        self._dispatch(now)
        for job in list(self.jobs.values()):
            if job.ending and job.ending.is_over:
                job.ledger.drop_content()
                status = job.status()
                status.MergeFrom(job.ending.verdict)
                status.activity, status.ended_at = "", now
                self._effects.append(Finish(status))
                del self.jobs[job.id]
        effects = self._effects.copy()
        self._effects.clear()
        return effects

    def _dispatch(self, now: float) -> None:
        fleet = self.fleet
        fleet.wake(now)
        for worker in fleet.freed:
            for job in self.jobs.values():
                job.step.maps.queue.offer(worker)
                job.step.reduces.queue.offer(worker)
        fleet.freed.clear()
        hungry = {
            job: phase.queue
            for job in self.jobs.values()
            if (phase := job.ready_phase()) and phase.queue
        }
        while hungry and (fleet.free or fleet.full):
            job = min(hungry, key=lambda job: len(job.ledger.running))
            queue = hungry[job]
            choice = queue.choose(job.slow, not job.ledger.running, now) if fleet.free else None
            if not choice and not job.ledger.running:
                choice = queue.borrow()
            if choice:
                job.launch(*choice, now)
            elif job.ledger.running and not fleet.free:
                break
            if not choice or not queue:
                del hungry[job]

    def _hello(self, hello: Hello, now: float) -> None:
        worker = self.fleet.join(hello.info, now)
        self._effects.append(Send(worker.id, Order(welcome=self._lost_s)))
        opened = set(hello.jobs)
        for job_id in hello.jobs:
            if job_id not in self.jobs:
                self._effects.append(Send(worker.id, Order(job_id=job_id, close=True)))
        for job in self.jobs.values():
            if job.id in opened or worker in job.workers:
                job.welcome(worker)
        for outcome in hello.outcomes:
            self._outcome(outcome, now)
        running = set(hello.running)
        for attempt in list(worker.running):
            if attempt.record.id not in running:
                never = Failure(message=f"The launch never reached the worker on {worker.node}.")
                self.jobs[job_of(attempt.record.id)].ledger.settle(attempt, LOST, never, now)
        for attempt_id in hello.running:
            self._still_wanted(worker, attempt_id)

    def _heartbeat(self, worker: Worker, heartbeat: Heartbeat, now: float) -> None:
        self.fleet.note_use(worker, sum(entry.cores for entry in heartbeat.attempts), now)
        for entry in heartbeat.attempts:
            if attempt := self._still_wanted(worker, entry.attempt_id):
                if entry.progress.ticks != attempt.record.progress.ticks:
                    attempt.advanced_at = now
                attempt.record.progress.CopyFrom(entry.progress)
                attempt.record.input_bytes = attempt.task.size or entry.input_bytes
                attempt.log_tail = entry.log_tail or attempt.log_tail

    def _still_wanted(self, worker: Worker, attempt_id: str) -> Attempt | None:
        """Find an attempt that a worker is running, or else have it killed."""
        job = self.jobs.get(job_of(attempt_id))
        attempt = job.ledger.attempts.get(attempt_id) if job else None
        if attempt and attempt.is_running:
            return attempt
        self._effects.append(Send(worker.id, Order(job_id=job_of(attempt_id), kill=attempt_id)))
        return None

    def _outcome(self, outcome: Outcome, now: float) -> None:
        job = self.jobs.get(job_of(outcome.attempt_id))
        if job and (attempt := job.ledger.attempts.get(outcome.attempt_id)):
            job.report(attempt, outcome, now)

    def _closed(self, worker: Worker, job_id: str, now: float) -> None:
        job = self.jobs.get(job_id)
        if not job:
            self._effects.append(Sweep())
        elif job.ending:
            job.ending.closed(worker, now)

    def _lose(self, worker: Worker, reason: str, now: float) -> None:
        for job in self.jobs.values():
            job.lose(worker, reason, now)
        self.fleet.remove(worker)


def job_of(attempt_id: str) -> str:
    return "job" + attempt_id.removeprefix("attempt").rsplit("_", 3)[0]
