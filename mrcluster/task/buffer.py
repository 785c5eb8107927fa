"""A map's output on its way to disk: grouped, combined, partitioned, sorted and spilled.

Columns are grouped once a sixteenth of the task's memory has gathered, which keeps hash tables
small and, where keys repeat, shrinks the data. At a quarter, everything is grouped again and
spilled. Both points follow from the data and the settings alone, so results don't depend on the
machine.

A value that all pairs share takes no room, until it is joined with another. So where values are
mixed, the room that they would then take counts too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from numbers import Number
from types import NoneType

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.api.code import Code
from mrcluster.api.context import TaskState
from mrcluster.api.reducers import FOLDS
from mrcluster.api.step import Step
from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Constant
from mrcluster.columns.groups import Groups, concat, unite
from mrcluster.proto.task_pb2 import Failure, Partitioning
from mrcluster.task.arranging import arrange
from mrcluster.task.counters import count
from mrcluster.task.faults import TaskFailure
from mrcluster.task.reducing import ReduceRun

# What hashing and sorting need for each key and value, beyond the data itself.
_KEY_OVERHEAD_BYTES, _VALUE_OVERHEAD_BYTES = 48, 16
_SAMPLE = 256
_MOST_MEMORY_BYTES = 3 << 30  # What is spilled at once has to fit in Arrow arrays of 2 GiB.


class MapBuffer:
    def __init__(
        self,
        step: Step,
        state: TaskState,
        partitioning: Partitioning,
        memory_bytes: int,
        write_run: Callable[[int, Groups], None],
        combiner_passes: int = 1,
    ) -> None:
        self._step, self._state, self._partitioning = step, state, partitioning
        self._memory_bytes, self._write_run = min(memory_bytes, _MOST_MEMORY_BYTES), write_run
        self._combiner = step.code("combiner")
        builtin = self._combiner and self._combiner.given in FOLDS
        self._passes = 1 if builtin else combiner_passes
        self._pairs: list[Groups] = []
        self._grouped: list[Groups] = []
        self._pair_bytes = self._grouped_bytes = self._hidden_bytes = 0
        self._mixed = False
        self.combining: ReduceRun | None = None
        for name in ("COMBINE_INPUT_RECORDS", "COMBINE_OUTPUT_RECORDS", "SPILLED_RECORDS"):
            count(state, name, 0)

    def add(self, keys: pa.Array, values: Column) -> None:
        size = keys.nbytes + values.nbytes
        count(self._state, "MAP_OUTPUT_BYTES", size)
        self._make_room(values)
        self._pairs.append(Groups.of_pairs(keys, values))
        self._pair_bytes += size + 8 * len(keys) + 1024
        if self._pair_bytes >= self._memory_bytes // 16:
            self._group()
            if self._grouped_bytes >= self._memory_bytes // 4:
                self.spill()

    def _make_room(self, values: Column) -> None:
        held, hidden = self._pairs or self._grouped, col.hidden_bytes(values)
        if held:
            self._mixed = self._mixed or not col.is_one_constant([held[-1].values, values])
        if self._mixed and self._hidden_bytes + hidden > self._memory_bytes // 16:
            self.spill()
        self._hidden_bytes += hidden

    def _group(self) -> None:
        if self._pairs:
            groups = unite(_drained(self._pairs))
            values = 0 if isinstance(groups.values, Constant) else len(groups.values)
            self._grouped.append(groups)
            self._grouped_bytes += groups.nbytes + _KEY_OVERHEAD_BYTES * len(groups)
            self._grouped_bytes += _VALUE_OVERHEAD_BYTES * values
            self._pair_bytes = 0

    def spill(self) -> None:
        self._group()
        if not self._grouped:
            return
        self._grouped_bytes, self._hidden_bytes, self._mixed = 0, 0, False
        several = len(self._grouped) > 1
        groups = unite(_drained(self._grouped)) if several else self._grouped.pop()
        for _ in range(self._passes):
            if self._combiner and len(groups):
                groups = self._combine(self._combiner, groups)
        count(self._state, "SPILLED_RECORDS", len(groups.values))
        if len(groups):
            for partition, run in arrange(self._step, self._partitioning, groups):
                self._write_run(partition, run)
                self._state.ticks += 1

    def _combine(self, code: Code, groups: Groups) -> Groups:
        combined = self._run(code, groups, self._state)
        count(self._state, "COMBINE_INPUT_RECORDS", len(groups.values))
        count(self._state, "COMBINE_OUTPUT_RECORDS", len(combined.values))
        if not len(combined):
            return combined
        if code.takes_stream:
            return unite(combined)
        if code.given not in FOLDS:
            _check_types(code, groups.values, combined.values)
        if combined.keys.equals(groups.keys):
            return replace(combined, order=groups.order)
        combined, groups = unite(combined).ordered(), groups.ordered()
        rows = _rows_given(code, groups, combined)
        if len(combined) < len(groups) and not combined.is_pairs:
            # Keys are gone. Were they dropped, or turned into others that it was also given?
            gone = groups.take(np.delete(np.arange(len(groups)), rows.to_numpy())[:_SAMPLE])
            alone = self._run(code, gone, replace(self._state, counters={}))
            _rows_given(code, gone, alone.ordered())
        return replace(combined, keys=groups.keys.take(rows))

    def _run(self, code: Code, groups: Groups, state: TaskState) -> Groups:
        parts: list[Groups] = []
        self.combining = ReduceRun(
            code, state, lambda keys, values: parts.append(Groups.of_pairs(keys, values)), {}
        )
        self.combining.run([groups])
        self.combining = None
        return _drained(parts) if parts else groups.slice(0, 0)


def _rows_given(code: Code, given: Groups, emitted: Groups) -> pa.Array:
    rows = pc.index_in(emitted.order, given.order)
    if rows.null_count:
        key = col.to_objects(emitted.keys.filter(rows.is_null()))[0]
        raise _bad_combiner(code, f"emitted the key {col.shorten(key)}, which it was not given")
    return rows


def _drained(parts: list[Groups]) -> Groups:
    """Joins them and empties the list, so that their memory is free for what follows."""
    joined = concat(parts)
    parts.clear()
    return joined


def _check_types(code: Code, given: Column, emitted: Column) -> None:
    def alike(one: type, other: type) -> bool:
        numbers = issubclass(one, Number) and issubclass(other, Number)
        return numbers or issubclass(one, other) or issubclass(other, one)

    changed = col.python_types(emitted.slice(0, _SAMPLE)) - {NoneType}
    for start in range(0, len(given), _SAMPLE):
        seen = col.python_types(given.slice(start, _SAMPLE))
        changed = {kind for kind in changed if not any(alike(kind, other) for other in seen)}
        if not changed:
            return
    raise _bad_combiner(
        code, f"turns values of type {seen.pop().__name__} into {changed.pop().__name__}"
    )


def _bad_combiner(code: Code, what: str) -> TaskFailure:
    return TaskFailure(
        Failure.JOB,
        f"The combiner {code.name} {what}. A combiner may run any number of times, so it must "
        "keep the key and the type of the values. Move that change to the mapper or the reducer.",
    )
