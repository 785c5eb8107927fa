"""Running a reducer or a combiner over a stream of groups."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, repeat
from operator import length_hint
from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.api.code import Code
from mrcluster.api.context import TaskState
from mrcluster.api.reducers import FOLDS, Count, Identity, Sum
from mrcluster.columns import column as col
from mrcluster.columns.batches import to_arrow
from mrcluster.columns.column import Constant
from mrcluster.columns.groups import Groups
from mrcluster.job.errors import JobDefinitionError, MRClusterError
from mrcluster.proto.task_pb2 import Location
from mrcluster.task import folds
from mrcluster.task.collector import Sink
from mrcluster.task.faults import USER_ERRORS, code_failure, engine_work, printable
from mrcluster.task.grouping import Tally, by_group_key, calls
from mrcluster.task.stage import Stage

_OBJECT_BYTES, _COLUMN_BYTES = 256 << 10, 2 << 20
"""How much is handled at a time, as Python objects and as columns."""

_reading: list[Iterator[Any]] = [iter(())]
"""The values that were opened last, by which the monitor sees a slow reducer get on."""


class Values:
    """One key's values, which can be read once."""

    __slots__ = ("_items",)

    def __init__(self, items: Iterable[Any] | None) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        items, self._items = self._items, None
        if items is None:
            raise _read_twice()
        _reading[0] = opened = iter(items)
        return opened

    def __next__(self) -> Any:
        if self._items is None:
            raise _read_twice()
        self._items = items = iter(self._items)
        return next(items)

    def __reduce__(self) -> Any:
        raise TypeError("it is the reducer's stream of values")


def _read_twice() -> Exception:
    return JobDefinitionError(
        "`values` is a stream that can be read once, and only during the call for its key. "
        "To read it again, start with `values = list(values)`."
    )


class ReduceRun:
    def __init__(
        self,
        code: Code,
        state: TaskState,
        sink: Sink,
        named: Mapping[str, Sink],
        group_key: Callable[[Any], Any] | None = None,
    ) -> None:
        self._stage = Stage(code, state, sink, named)
        self._state = state
        self._group_key = None if code.given is Identity else group_key
        self._current: tuple[list[Any], Iterator[Any]] = [], iter(())
        self.tally = Tally()

    def run(self, stream: Iterable[Groups]) -> None:
        code = self._stage.code
        by_rows = not (code.takes_batches or code.given is Identity or code.given in FOLDS)
        if self._group_key:
            stream = by_group_key(_chunks(stream, _COLUMN_BYTES, True), self._group_key, by_rows)
        if code.role == "reducer":
            stream = self.tally.watch(stream)
        with self._stage.running():
            if code.takes_stream:
                self._stage.call_stream(self._guarded(stream))
            elif by_rows:
                self._reduce_rows(stream)
            elif code.takes_batches:
                self._reduce_batches(stream)
            elif code.given is Identity:
                for groups, others in calls(_chunks(stream, _COLUMN_BYTES, True)):
                    for piece in chain([groups], others or ()):
                        self._stage.out.write_columns(*piece.pairs())
            else:
                self._fold(code.given, stream)

    def position(self) -> tuple[Location, int]:
        """The key being reduced, and a number that changes as the reducer gets on."""
        keys, unread = self._current
        left = length_hint(unread)
        done = keys[max(len(keys) - left - 1, 0) : len(keys) - left]
        where = Location(key=printable(col.shorten(done[0]))) if done else Location()
        return where, (left << 32) + length_hint(_reading[0])

    def _guarded(self, stream: Iterable[Groups]) -> Iterator[Groups]:
        with engine_work():
            for groups in stream:
                self._state.ticks += 1
                yield groups

    def _fold(self, kind: Any, stream: Iterable[Groups]) -> None:
        if kind is Count:
            kind = Sum
            stream = (replace(groups, values=Constant(1, len(groups.values))) for groups in stream)
        parts = (
            part
            for groups in stream
            for part in groups.chunks(
                _COLUMN_BYTES, not folds.needs_no_spreading(kind, groups.values)
            )
        )
        for groups, others in calls(parts):
            folded = folds.fold(kind, groups)
            for piece in _chunks(others or (), _COLUMN_BYTES, True):
                values = col.concat([folded, piece.values])
                folded = folds.fold(kind, Groups(groups.keys, np.array([len(values)]), values))
            self._stage.out.write_columns(groups.keys, folded)

    def _reduce_rows(self, stream: Iterable[Groups]) -> None:
        for groups, others in calls(_chunks(stream, _OBJECT_BYTES, False)):
            keys = col.to_objects(groups.keys)
            each: Iterable[Iterable[Any]]
            if others is None:
                each = _values_by_key(groups)
            else:
                each = [chain.from_iterable(self._streamed(chain([groups], others), keys))]
            if self._group_key:
                each = map(self._tracking_keys, each)
            self._current = keys, iter(keys)
            self._state.ticks += 1
            try:
                self._stage.call_rows(self._current[1], map(Values, each))
            except USER_ERRORS as error:
                raise code_failure(self._stage.code, error, self.position()[0]) from error
        self._current = [], iter(())

    def _streamed(self, pieces: Iterator[Groups], keys: list[Any]) -> Iterator[Iterable[Any]]:
        """The values of a key that has too many to hold, a list at a time."""
        while self._current[0] is keys:
            with engine_work():
                if (piece := next(pieces, None)) is None:
                    return
                _reading[0] = values = iter(next(_values_by_key(piece)))
            self._state.ticks += 1
            yield values
        raise _read_twice()

    def _tracking_keys(self, pairs: Iterable[tuple[Any, Any]]) -> Iterator[Any]:
        """The first key is set at once, or the reducer could see the previous group's."""
        pairs = iter(pairs)
        self._stage.context.key, first = next(pairs)
        return self._tracked(first, pairs)

    def _tracked(self, first: Any, pairs: Iterator[tuple[Any, Any]]) -> Iterator[Any]:
        yield first
        context = self._stage.context
        for context.key, value in pairs:
            yield value

    def _reduce_batches(self, stream: Iterable[Groups]) -> None:
        whole = getattr(self._stage.instance, "whole_groups", True)
        for groups, others in calls(_chunks(stream, _COLUMN_BYTES, True)):
            pieces: Iterable[Groups] = chain([groups], others or ())
            if whole and others is not None:
                values = col.concat([piece.values for piece in pieces])
                pieces = [Groups(groups.keys, np.array([len(values)]), values)]
            for piece in pieces:
                self._state.ticks += 1
                self._reduce_batch(piece)

    def _reduce_batch(self, groups: Groups) -> None:
        """A batch that fails is halved until one key is to blame."""
        values = pa.ListArray.from_arrays(groups.offsets.astype(np.int32), to_arrow(groups.values))
        try:
            self._stage.call_batch(to_arrow(groups.keys), values)
            return
        except USER_ERRORS as error:
            failed = error
        where, middle = Location(), len(groups) // 2
        if getattr(self._stage.instance, "repeatable", True) and not isinstance(
            failed, MRClusterError
        ):
            if middle:
                self._reduce_batch(groups.slice(0, middle))
                self._reduce_batch(groups.slice(middle, len(groups)))
            else:
                where.key = printable(col.shorten(col.to_objects(groups.keys)[0]))
        raise code_failure(self._stage.code, failed, where) from failed


def _chunks(stream: Iterable[Groups], size_bytes: int, as_pairs: bool) -> Iterator[Groups]:
    return chain.from_iterable(groups.chunks(size_bytes, as_pairs) for groups in stream)


def _values_by_key(groups: Groups) -> Iterator[Iterable[Any]]:
    if isinstance(groups.values, Constant):
        return map(repeat, repeat(groups.values.value), groups.counts.tolist())
    values = col.to_objects(groups.values)
    if groups.is_pairs:
        return zip(values, strict=True)
    return iter(col.cut(values, groups.offsets))
