"""The engine's counters, under Hadoop's names."""

from mrcluster.api.context import TaskState
from mrcluster.proto.task_pb2 import Counter
from mrcluster.task.faults import printable

TASK_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"
INPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
OUTPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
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
