"""Which running attempts are worth a backup."""

from mrcluster.coordinator.tasks import Attempt, Phase

MIN_AGE_S = 3.0
MAX_BACKUPS_PER_TASK = 2


def stragglers(phase: Phase, now: float) -> list[Attempt]:
    """Attempts that a fresh start would clearly beat, judging by finished peers. Worst first."""
    if not phase.backups or not phase.done or phase.queue:
        return []
    usual_s, usual_bytes = phase.seconds / phase.done, phase.input_bytes / phase.done
    gains = {}
    for attempt in phase.running:
        record, attempts = attempt.record, attempt.task.attempts
        expected_s = usual_s * max(1, record.input_bytes / usual_bytes if usual_bytes else 1)
        age_s, fraction = now - record.started_at, record.progress.fraction
        remaining_s = max(now - attempt.advanced_at, age_s * (1 / fraction - 1) if fraction else 0)
        if (
            age_s > max(MIN_AGE_S, expected_s / 2)
            and remaining_s > max(MIN_AGE_S / 2, 1.5 * expected_s)
            and len(attempt.task.running()) == 1
            and sum(each.record.backup for each in attempts) < MAX_BACKUPS_PER_TASK
        ):
            gains[attempt] = remaining_s - expected_s
    allowed = max(10, len(phase.tasks) // 100) - sum(each.record.backup for each in phase.running)
    return sorted(gains, key=lambda attempt: -gains[attempt])[: max(allowed, 0)]
