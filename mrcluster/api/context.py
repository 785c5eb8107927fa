"""What a running task offers to the job's code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Protocol

from mrcluster.job.errors import JobDefinitionError

MAX_COUNTERS, MAX_COUNTER_CHARACTERS = 1000, 255
ENGINE_GROUPS = "org.apache.hadoop.mapreduce."
"""How the groups of the engine's own counters begin. They are outside the limit."""


class Output(Protocol):
    def write(self, key: Any, value: Any) -> None: ...
    def write_batch(self, keys: Any, values: Any) -> None: ...


class MissingParameterError(JobDefinitionError, KeyError):
    def __str__(self) -> str:
        return f"There is no parameter {self.args[0]!r}. Give it with -D {self.args[0]}=VALUE."


class _Parameters(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise MissingParameterError(name)


@dataclass(slots=True)
class Counter:
    value: int = 0

    def increment(self, amount: int = 1) -> None:
        self.value += operator.index(amount)


@dataclass
class TaskState:
    """What the mapper, combiner and reducer of one task share."""

    params: Mapping[str, str]
    attempt_id: str = ""
    index: int = 0
    reducers: int = 0
    input_file: str = ""
    input_range: tuple[int, int] = (0, 0)
    status: str = ""
    ticks: int = 0
    counters: dict[tuple[str, str], Counter] = field(default_factory=dict)

    def counter(self, group: str, name: str) -> Counter:
        try:
            return self.counters[group, name]
        except KeyError:
            if not isinstance(group, str) or not isinstance(name, str):
                raise TypeError("a counter's group and name must be text") from None
        key = group[:MAX_COUNTER_CHARACTERS], name[:MAX_COUNTER_CHARACTERS]
        if len(self.counters) >= MAX_COUNTERS and key not in self.counters:
            own = sum(not each.startswith(ENGINE_GROUPS) for each, _ in (key, *self.counters))
            if own > MAX_COUNTERS:
                raise JobDefinitionError(
                    f"A task may use {MAX_COUNTERS} counters. To count that many things, "
                    "emit them as keys."
                )
        return self.counters.setdefault(key, Counter())


class Context:
    write: Callable[[Any, Any], None]
    """Emit one key and value."""

    write_batch: Callable[[Any, Any], None]
    """Emit an array of keys and an array of values. Either may be one constant."""

    key: Any = None
    """In a reducer with a `group_key`: the whole key of the value that was read last."""

    def __init__(self, task: TaskState, main: Output, named: Mapping[str, Output]) -> None:
        self._task = task
        self._params = MappingProxyType(_Parameters(task.params))
        self._named = named
        self.write = main.write
        self.write_batch = main.write_batch

    @property
    def params(self) -> Mapping[str, str]:
        """The job's settings and parameters (`-D key=value`), as text."""
        return self._params

    @property
    def input_file(self) -> str:
        """In a mapper: the path of the file that the current record is from."""
        return self._task.input_file

    @property
    def input_range(self) -> tuple[int, int]:
        """In a mapper: the offset and length of the part of that file that this task reads."""
        return self._task.input_range

    @property
    def attempt_id(self) -> str:
        return self._task.attempt_id

    @property
    def task_index(self) -> int:
        """The number of this mapper's split, or of this reducer's partition."""
        return self._task.index

    @property
    def reducers(self) -> int:
        """How many reducers this step has."""
        return self._task.reducers

    def counter(self, group: str, name: str) -> Counter:
        """The counter to `.increment()`. The job reports its sum over all tasks."""
        return self._task.counter(group, name)

    def set_status(self, status: str) -> None:
        self._task.status = str(status)[:500]
        self.progress()

    def progress(self) -> None:
        """Tell the timeout that a slow record is still getting somewhere."""
        self._task.ticks += 1

    def output(self, name: str) -> Output:
        """One of the job's named outputs, to `.write()` to."""
        if name not in self._named:
            raise JobDefinitionError(
                f"There is no output named {name!r} here. Declare it with "
                f"Job(outputs={{{name!r}: 'text'}}), and write to it from the mapper or the "
                "reducer of the last step."
            )
        return self._named[name]
