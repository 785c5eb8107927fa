"""Which attempts are slow, judging by the finished ones of their phase."""

from collections.abc import Collection

from mrcluster.coordinator.fleet import Worker
from mrcluster.coordinator.tasks import Attempt, Phase

SLOWER_BY = 2.0
MIN_AGE_S = 1.0
"""Progress is reported a few times a second: any sooner, it says little about the pace."""
MIN_STALL_S = 3.0
MIN_GAIN_S = 0.5
MAX_BACKUPS_PER_TASK = 2


def stragglers(phase: Phase, slow: Collection[Worker], now: float) -> list[Attempt]:
    """The running attempts that are worth a backup, worst first."""
    if not phase.backups or not phase.done or phase.queue:
        return []
    remaining = {}
    for attempt in phase.running:
        record, expected_s = attempt.record, _expected_s(attempt)
        age_s, stalled_s = now - record.started_at, now - attempt.advanced_at
        remaining_s = stalled_s if stalled_s > max(MIN_STALL_S, expected_s) else 0
        # A task may begin with a long set-up, unless its worker is known to be the cause.
        least_s = MIN_AGE_S if attempt.worker in slow else max(MIN_AGE_S, expected_s / 4)
        if record.progress.fraction > 0 and age_s > least_s:
            whole_s = (attempt.advanced_at - record.started_at) / record.progress.fraction
            remaining_s = max(remaining_s, whole_s - age_s)
        if (
            age_s + remaining_s > SLOWER_BY * expected_s
            and remaining_s > max(MIN_GAIN_S, expected_s / 2)
            and len(attempt.task.running()) == 1
            and sum(each.record.backup for each in attempt.task.attempts) < MAX_BACKUPS_PER_TASK
        ):
            remaining[attempt] = remaining_s
    allowed = max(10, len(phase.tasks) // 100) - sum(each.record.backup for each in phase.running)
    return sorted(remaining, key=lambda attempt: -remaining[attempt])[: max(allowed, 0)]


def was_slow(attempt: Attempt, now: float) -> bool:
    """For an attempt that is ending, and has finished peers but is not among them yet."""
    return now - attempt.record.started_at > max(MIN_AGE_S, SLOWER_BY * _expected_s(attempt))


def _expected_s(attempt: Attempt) -> float:
    """More input takes longer. Less is not counted on to be quicker: it may be all set-up."""
    phase = attempt.task.phase
    usual_s, usual_bytes = phase.seconds / phase.done, phase.input_bytes / phase.done
    return usual_s * max(1, attempt.record.input_bytes / usual_bytes if usual_bytes else 1)
