"""A job's counters and other sums."""

from collections import Counter, defaultdict
from heapq import nlargest

from mrcluster.job.counter_groups import (
    INPUT_COUNTERS,
    JOB_COUNTERS,
    OUTPUT_COUNTERS,
    TASK_COUNTERS,
)
from mrcluster.proto import task_pb2
from mrcluster.proto.job_pb2 import MAP, PLAN, Attempt, JobStatus

LARGEST_KEYS = 10


class Tally:
    def __init__(self) -> None:
        self.bad_records = 0
        self._counters: Counter[tuple[str, str]] = Counter()
        self.own_counters: set[tuple[str, str]] = set()
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._largest_keys: dict[str, int] = {}

    def count_result(self, result: task_pb2.TaskResult, sign: int) -> None:
        """Add a winner's result, or with a sign of -1, take it back."""
        self.bad_records += sign * result.bad_records
        for counter in result.counters:
            self._counters[counter.group, counter.name] += sign * counter.value
            if counter.group not in (TASK_COUNTERS, INPUT_COUNTERS, OUTPUT_COUNTERS):
                self.own_counters.add((counter.group, counter.name))
        for phase, seconds in result.seconds_by_phase.items():
            self._seconds[phase] += sign * seconds
        if sign > 0 and result.largest_keys:
            keys = self._largest_keys | {each.key: each.values for each in result.largest_keys}
            self._largest_keys = dict(nlargest(LARGEST_KEYS, keys.items(), key=lambda kv: kv[::-1]))

    def count_launch(self, attempt: Attempt) -> None:
        self._count("TOTAL_LAUNCHED", attempt, 1)
        if attempt.kind == MAP:
            self._count("DATA_LOCAL" if attempt.local else "OTHER_LOCAL", attempt, 1)

    def count_state(self, attempt: Attempt, sign: int) -> None:
        if attempt.state == Attempt.FAILED:
            self._count("NUM_FAILED", attempt, sign)
        elif attempt.state in (Attempt.KILLED, Attempt.LOST):
            self._count("NUM_KILLED", attempt, sign)

    def fill(self, status: JobStatus) -> None:
        status.bad_records = self.bad_records
        status.seconds_by_phase.update(self._seconds)
        for (group, name), value in sorted(self._counters.items()):
            if value or group != JOB_COUNTERS:
                status.counters.add(group=group, name=name, value=_clamp(value))
        for key, values in self._largest_keys.items():
            status.largest_keys.add(key=key, values=values)

    def _count(self, prefix: str, attempt: Attempt, amount: int) -> None:
        if attempt.kind != PLAN:
            name = f"{prefix}_{'MAPS' if attempt.kind == MAP else 'REDUCES'}"
            self._counters[JOB_COUNTERS, name] += amount


def _clamp(value: int) -> int:
    """A job's own counters could add up past 64 bits, which must not stop the coordinator."""
    return max(-(2**63), min(value, 2**63 - 1))
