"""Takes the pairs that the job's code emits and passes them on as columns.

This is the only engine code that runs once for each pair, so every operation in `write` and
`drain` shows in a job's time. Pairs gather in two lists, which are turned into arrays while they
are still in the processor's cache. While every value is the same object, as the 1 of a word count
is, values are not gathered at all.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from itertools import islice, repeat
from operator import is_
from typing import Any

import pyarrow as pa

from mrcluster.api.step import Declared
from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.batches import from_batch
from mrcluster.columns.column import SCALARS, Column, Constant, EmitError, freeze
from mrcluster.proto.task_pb2 import Failure
from mrcluster.task.faults import TaskFailure, engine_work

Sink = Callable[[pa.Array, Column], None]
_NOTHING = object()
_FIRST_ROWS, _MOST_ROWS, _WINDOW_BYTES = 16, 1 << 14, 1 << 20


class EmitFailure(TaskFailure):
    """Something emitted can't be used. Which record it came from is not known yet."""


class Collector:
    __slots__ = ("_keys", "_limit", "_mark", "_shared", "_values", "holding", "sink", "who")

    def __init__(self, sink: Sink, who: str) -> None:
        self.sink, self.who = sink, who
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._shared: Any = _NOTHING
        """The value of every gathered pair, if `_values` is not in use."""
        self._limit = _FIRST_ROWS
        self._mark = 0
        self.holding = False

    def write(self, key: Any, value: Any) -> None:
        if value is not self._shared:
            if self._shared is not _NOTHING:
                self._unshare()
            self._values.append(value if type(value) in SCALARS else freeze(value))
        keys = self._keys
        keys.append(key)
        if len(keys) >= self._limit:
            self.flush()

    def drain(self, pairs: Iterable[Any]) -> None:
        """`write` for each pair, without the call."""
        pairs, keys, values = iter(pairs), self._keys, self._values
        while True:
            pair = _NOTHING
            for pair in islice(pairs, self._limit - len(keys)):
                try:
                    key, value = pair
                except (TypeError, ValueError):
                    raise _not_a_pair(pair) from None
                if value is not self._shared:
                    # A string of two letters unpacks too, but can't be first to share a value.
                    if type(pair) is not tuple and not isinstance(pair, tuple | list):
                        raise _not_a_pair(pair)
                    if self._shared is not _NOTHING:
                        self._unshare()
                    values.append(value if type(value) in SCALARS else freeze(value))
                keys.append(key)
            if pair is _NOTHING:
                return
            if len(keys) >= self._limit:
                self.flush()

    def write_batch(self, keys: Any, values: Any) -> None:
        keys, values = from_batch(keys, values)
        if self.holding:
            self.drain(zip(col.to_objects(keys), col.to_objects(values), strict=True))
        else:
            self.write_columns(key_codec.check(keys), values)

    def write_columns(self, keys: pa.Array, values: Column) -> None:
        self.flush()
        if len(keys):
            self._pass_on(lambda: (keys, values))

    def flush(self) -> None:
        if self._keys and not self.holding:
            self._pass_on(self._take)

    def hold(self) -> None:
        """Pass nothing on until `release`, so that a bad record's pairs can be taken back."""
        self.holding, self._limit = True, sys.maxsize

    def mark(self) -> None:
        self._mark = len(self._keys)

    def take_back(self) -> None:
        """Forget what was written since `mark`."""
        del self._keys[self._mark :], self._values[self._mark :]

    def discard(self) -> None:
        self._keys.clear()
        self._values.clear()

    def release(self) -> None:
        self.holding, self._limit = False, _MOST_ROWS
        self.flush()

    def _unshare(self) -> None:
        self._values.extend(repeat(self._shared, len(self._keys)))
        self._shared = _NOTHING

    def _take(self) -> tuple[pa.Array, Column]:
        rows, first = len(self._keys), self._values[0] if self._values else self._shared
        try:
            keys = key_codec.from_objects(self._keys)
            if type(first) in SCALARS and all(map(is_, self._values, repeat(first))):
                values, self._shared = Constant(first, rows), first
            else:
                values = col.from_objects(self._values)
        finally:
            self.discard()
        fitting = (
            rows * _WINDOW_BYTES // (keys.nbytes + values.nbytes + col.hidden_bytes(values) + 1)
        )
        self._limit = max(1, min(fitting, 8 * self._limit, _MOST_ROWS))
        return keys, values

    def _pass_on(self, columns: Callable[[], tuple[pa.Array, Column]]) -> None:
        with engine_work():
            try:
                self.sink(*columns())
            except EmitError as error:
                raise EmitFailure(Failure.JOB, f"From the {self.who}: {error}") from None


def _not_a_pair(pair: Any) -> EmitError:
    return EmitError(f"{col.shorten(pair)} is not a pair. Emit with `yield key, value`.")


def checking(sink: Sink, prefix: str, key: Declared, value: Declared) -> Sink:
    """A sink that first holds keys and values to their declared types."""

    def check(keys: pa.Array, values: Column) -> None:
        for side, column, declared in (("key", keys, key), ("value", values, value)):
            if declared is not None and not all(
                _fits(k, declared) for k in col.python_types(column)
            ):
                wrong = next(x for x in col.to_objects(column) if not _fits(type(x), declared))
                raise EmitError(
                    f"The {side} {col.shorten(wrong)} is of type {type(wrong).__name__}, but the "
                    f"job declares {prefix}_{side}={getattr(declared, '__name__', declared)}."
                )
        sink(keys, values)

    return sink if key is None and value is None else check


def _fits(kind: type, declared: Any) -> bool:
    return issubclass(kind, declared) or (kind is int and issubclass(float, declared))
