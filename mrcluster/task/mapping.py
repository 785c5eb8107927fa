"""Running a mapper over records, and finding the record when it fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from operator import length_hint
from typing import Any, Protocol

import pyarrow as pa

from mrcluster.api.code import Code
from mrcluster.api.context import TaskState
from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.batches import to_arrow
from mrcluster.columns.column import EmitError
from mrcluster.formats.base import BadRecord, Records
from mrcluster.job.errors import MRClusterError
from mrcluster.proto.task_pb2 import Failure
from mrcluster.task.collector import Collector, EmitFailure, Sink
from mrcluster.task.counters import count
from mrcluster.task.faults import USER_ERRORS, TaskFailure, code_failure
from mrcluster.task.stage import Stage

_ROWS_AT_A_TIME, _MOST_UNCHECKED = 4096, 64


class BadRecords(Protocol):
    may_skip: bool

    def locate(self, failure: TaskFailure, position: int, record: Any) -> TaskFailure:
        """Add the record's place to a failure."""

    def skip(self, failure: TaskFailure, position: int, record: Any) -> None:
        """Save the record, or raise the failure if the job may skip no more."""


class _Unsaved:
    """While records are mapped again, those that were skipped must not use up the budget twice."""

    def __init__(self, first: BadRecords) -> None:
        self.may_skip, self._first = first.may_skip, first

    def locate(self, failure: TaskFailure, position: int, record: Any) -> TaskFailure:
        return self._first.locate(failure, position, record)

    def skip(self, failure: TaskFailure, position: int, record: Any) -> None:
        if not self.may_skip:
            self._first.skip(failure, position, record)


class MapRun:
    def __init__(
        self,
        code: Code | None,
        state: TaskState,
        sink: Sink,
        named: Mapping[str, Sink],
        bad: BadRecords,
    ) -> None:
        def counting(keys: Any, values: Any) -> None:
            sink(keys, values)
            count(state, "MAP_OUTPUT_RECORDS", len(keys))

        self._stage = Stage(code, state, counting, named) if code else None
        self._through = Collector(counting, "input")
        self._state, self._bad = state, bad
        self._current: tuple[Records, Iterator[Any]] | None = None
        self._unchecked: list[tuple[Callable[[], object], Records]] = []
        """Small batches whose pairs may still be in a collector, each with its `enter`."""
        self._unchecked_rows = 0
        count(state, "MAP_INPUT_RECORDS", 0)
        count(state, "MAP_OUTPUT_RECORDS", 0)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._stage.running() if self._stage else ExitStack():
            try:
                yield
            except TaskFailure:
                self._check()  # A fault in an earlier file comes first.
                raise
            self._check()
            self._current = None

    def current(self) -> tuple[Records, int] | None:
        """The records being mapped, and which of them is."""
        current = self._current
        return current and (current[0], self._row(*current))

    @staticmethod
    def _row(records: Records, keys: Iterator[Any]) -> int:
        return max(len(records) - length_hint(keys) - 1, 0)

    def feed(self, batch: Records | BadRecord, enter: Callable[[], object] | None = None) -> None:
        """`enter` comes with a batch of few bytes, and makes its file the current one again."""
        if isinstance(batch, BadRecord):
            count(self._state, "MAP_INPUT_RECORDS", 1)
            self._bad.skip(TaskFailure(Failure.JOB, batch.reason), batch.position, batch.record)
            return
        count(self._state, "MAP_INPUT_RECORDS", len(batch))
        if self._stage is None or self._stage.code.takes_batches:
            self._locating(batch)
        elif enter and len(batch) < _ROWS_AT_A_TIME and self._may_defer():
            self._map_unchecked(self._stage, batch, enter)
        else:
            self._check()
            for start in range(0, len(batch), _ROWS_AT_A_TIME):
                self._locating(batch.slice(start, min(start + _ROWS_AT_A_TIME, len(batch))))

    def _may_defer(self) -> bool:
        return self._may_repeat() and not self._bad.may_skip

    def _map_unchecked(self, stage: Stage, records: Records, enter: Callable[[], object]) -> None:
        """Making columns of each small file's few pairs would cost more than all else."""
        self._unchecked.append((enter, records))
        self._unchecked_rows += len(records)
        self._state.ticks += len(records)
        try:
            self._call_rows(stage, records)
        except EmitFailure:
            self._map_again()
            raise
        if len(self._unchecked) == _MOST_UNCHECKED or self._unchecked_rows >= _ROWS_AT_A_TIME:
            self._check()

    def _check(self) -> None:
        if self._stage and self._unchecked:
            try:
                self._stage.flush()
            except EmitFailure:
                self._map_again()
                raise
            self._unchecked, self._unchecked_rows = [], 0

    def _map_again(self) -> None:
        unchecked, self._unchecked = self._unchecked, []
        self._discard()
        for enter, records in unchecked:
            enter()
            self._locating(records.as_read())

    def _discard(self) -> None:
        """Pairs that other outputs still hold would be blamed on the next record to be mapped."""
        for collector in self._stage.collectors if self._stage else ():
            collector.discard()

    def _locating(self, records: Records) -> None:
        """What is emitted is checked in bulk. To name the record, map ever fewer of them again."""
        try:
            self._map(records)
        except EmitFailure as failure:
            if len(records) == 1:
                raise self._bad.locate(failure, *records.record(0)) from None
            if self._may_repeat():
                self._bad = _Unsaved(self._bad)
                self._discard()
                for half in _halves(records):
                    self._locating(half)
            raise

    def _may_repeat(self) -> bool:
        return getattr(self._stage and self._stage.instance, "repeatable", True)

    def _map(self, records: Records) -> None:
        self._state.ticks += len(records)
        if self._stage is None:
            self._pass_through(*records.columns())
        elif self._stage.code.takes_batches:
            self._map_batch(self._stage, records)
        else:
            self._map_rows(self._stage, records)

    def _pass_through(self, keys: Any, values: Any) -> None:
        if isinstance(keys, list) or isinstance(values, list):
            sides = (c if isinstance(c, list) else col.to_objects(c) for c in (keys, values))
            self._through.drain(zip(*sides, strict=True))
            self._through.flush()
        else:
            self._through.write_columns(key_codec.check(keys), values)

    def _map_rows(self, stage: Stage, records: Records) -> None:
        self._call_rows(stage, records)
        for collector in stage.collectors:
            collector.release() if collector.holding else collector.flush()

    def _call_rows(self, stage: Stage, records: Records) -> None:
        keys, values = map(iter, records.objects())
        self._current = records, keys
        if self._bad.may_skip:
            keys = _marking(keys, stage.collectors)
        while True:
            try:
                stage.call_rows(keys, values)
                break
            except USER_ERRORS as error:
                self._failed(stage, error, *records.record(self._row(*self._current)))
                for collector in stage.collectors:
                    collector.take_back()

    def _map_batch(self, stage: Stage, records: Records) -> bool:
        """A batch that fails is halved until one record is to blame. Says if any was."""
        self._current = records, iter(range(len(records)))
        try:
            keys, values = map(to_arrow, records.columns())
        except EmitError as error:  # Records that don't fit one array may each fit their own.
            if len(records) > 1:
                return any([self._map_batch(stage, half) for half in _halves(records)])  # noqa: C419
            self._bad.skip(TaskFailure(Failure.JOB, str(error)), *records.record(0))
            return True
        if isinstance(values, pa.StructArray):
            values = pa.RecordBatch.from_arrays(values.flatten(), schema=pa.schema(values.type))
        counted = {name: counter.value for name, counter in self._state.counters.items()}
        try:
            with _held(stage) if self._bad.may_skip else ExitStack():
                stage.call_batch(keys, values)
                stage.flush()
            return False
        except USER_ERRORS as error:
            failed = error
        if not self._may_repeat() or isinstance(failed, MRClusterError | MemoryError):
            raise code_failure(stage.code, failed) from failed
        if len(records) == 1:
            self._failed(stage, failed, *records.record(0))
            return True
        for name, counter in self._state.counters.items():
            counter.value = counted.get(name, 0)
        if not any([self._map_batch(stage, half) for half in _halves(records)]):  # noqa: C419
            raise code_failure(stage.code, failed) from failed
        return True

    def _failed(self, stage: Stage, error: BaseException, position: int, record: Any) -> None:
        failure = code_failure(stage.code, error, record=record)
        if isinstance(error, MRClusterError | MemoryError | ImportError | SystemExit):
            raise self._bad.locate(failure, position, record)  # Not the record's fault.
        self._bad.skip(failure, position, record)


def _halves(records: Records) -> tuple[Records, Records]:
    records, middle = records.as_read(), len(records) // 2
    return records.slice(0, middle), records.slice(middle, len(records))


def _marking(keys: Iterator[Any], collectors: list[Collector]) -> Iterator[Any]:
    for collector in collectors:
        collector.hold()
    for key in keys:
        for collector in collectors:
            collector.mark()
        yield key


@contextmanager
def _held(stage: Stage) -> Iterator[None]:
    """What the stage emits is passed on only if the body succeeds."""
    sinks = [collector.sink for collector in stage.collectors]
    held: list[tuple[Collector, Any, Any]] = []
    for collector in stage.collectors:
        collector.sink = lambda keys, values, to=collector: held.append((to, keys, values))  # type: ignore[misc]
    try:
        yield
    finally:
        stage.flush()
        for collector, sink in zip(stage.collectors, sinks, strict=True):
            collector.sink = sink
    for collector, keys, values in held:
        collector.write_columns(keys, values)
