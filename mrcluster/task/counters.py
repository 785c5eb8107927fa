"""The engine's counters, under Hadoop's names."""

from mrcluster.api.context import TaskState
from mrcluster.job.counter_groups import TASK_COUNTERS
from mrcluster.proto.task_pb2 import Counter
from mrcluster.task.faults import printable

_LARGEST = (1 << 63) - 1


def count(state: TaskState, name: str, amount: int, group: str = TASK_COUNTERS) -> None:
    state.counter(group, name).increment(amount)
    state.ticks += 1


def report(state: TaskState) -> list[Counter]:
    return [
        Counter(
            group=printable(group),
            name=printable(name),
            value=max(-_LARGEST, min(counter.value, _LARGEST)),
        )
        for (group, name), counter in state.counters.items()
    ]
