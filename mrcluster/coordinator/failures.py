"""Whose fault a failed attempt was, and whether the job can go on."""

from collections.abc import Container

from mrcluster.coordinator.fleet import Fleet
from mrcluster.coordinator.ledger import FAILED, KILLED, LOST, Ledger
from mrcluster.coordinator.tasks import Attempt, Phase, Task
from mrcluster.job.settings import NAMES
from mrcluster.proto.job_pb2 import MAP, PLAN, REDUCE
from mrcluster.proto.task_pb2 import Failure
from mrcluster.proto.worker_pb2 import Outcome

QUICK_FAILURE_S = 10.0
"""An exception in the job's code gets a second attempt if the first took no longer than this."""
SEARCH_S, SEARCH_WORKERS = 60.0, 4
"""After both, a job whose packages no worker has managed to install is tried on no more."""


class Failures:
    def __init__(self, ledger: Ledger, fleet: Fleet, given_settings: Container[str]) -> None:
        self._ledger, self._fleet, self._given_settings = ledger, fleet, given_settings
        self.unfit: set[str] = set()
        """The ids of workers that lack a package. They get no task while there is any other."""

    def tick(self) -> None:
        if self.unfit and not self._fleet.has_any_besides(self.unfit):
            self.unfit.discard(next(iter(self._fleet.live), ""))  # Its next task will say why.

    def settle(self, attempt: Attempt, outcome: Outcome, now: float) -> Attempt | None:
        """End a running attempt that has failed. Returns the one that the job fails in, if any."""
        failure, task = outcome.result.failure, attempt.task
        if failure.kind == Failure.MAP_OUTPUT and task.phase.kind == REDUCE:
            return self._miss_input(attempt, outcome, now)
        if outcome.unfit:
            self.unfit.add(attempt.worker.id)
            if self._may_find_a_fit_worker(task, now):
                self._ledger.settle(attempt, KILLED, failure, now)
                return None
        self._ledger.settle(attempt, FAILED, failure, now)
        allowed = task.phase.max_attempts
        if failure.kind != Failure.JOB:
            self._fleet.blame(attempt.worker, task, now)
        elif outcome.unfit or not self._sets_attempts(task.phase):
            quick = failure.traceback and now - attempt.record.started_at <= QUICK_FAILURE_S
            allowed = 2 if quick and task.phase.kind != PLAN and not outcome.unfit else 1
        return attempt if task.failures >= allowed else None

    def _may_find_a_fit_worker(self, task: Task, now: float) -> bool:
        none_has_been = task.phase.kind == PLAN and task.phase.step.number == 0
        is_long = now - task.attempts[0].record.started_at > SEARCH_S
        hopeless = none_has_been and is_long and len(self.unfit) >= SEARCH_WORKERS
        return not hopeless and self._fleet.has_any_besides(self.unfit)

    def _miss_input(self, reducer: Attempt, outcome: Outcome, now: float) -> Attempt | None:
        failure, step = outcome.result.failure, reducer.task.phase.step
        source = step.maps.tasks[failure.map_index].winner
        known = not source or source.news >= reducer.news
        if outcome.source_unreachable and not known:  # The fault may lie at either end.
            reducer.task.avoid |= {reducer.worker.id}
        self._ledger.settle(reducer, KILLED, failure, now)
        if not source or known:
            return None  # The output that it could not read has been given up already.
        if outcome.source_unreachable:
            for other in step.map_output_on(source.worker):
                if other is not source:
                    other.task.avoid |= {source.worker.id}
                    self._ledger.settle(other, LOST, failure, now)
        self._ledger.settle(source, FAILED, failure, now)
        self._fleet.blame(source.worker, source.task, now)
        return source if source.task.failures >= source.task.phase.max_attempts else None

    def _sets_attempts(self, phase: Phase) -> bool:
        key = NAMES["map_attempts" if phase.kind == MAP else "reduce_attempts"]
        return phase.kind != PLAN and key in self._given_settings
