"""Running a combiner where it pays, and holding it to its contract.

A call of a Python combiner costs as much as shuffling about eight numbers. So where thousands of
keys have fewer values than that, theirs go to the reducer as they are. That needs a combiner that
is the reducer itself, or that leaves a lone value as it is: the reducer then sees what it would
have seen if each value had come from a map of its own.
"""

from __future__ import annotations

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
from mrcluster.columns.column import Column
from mrcluster.columns.groups import Groups, concat, unite
from mrcluster.proto.task_pb2 import Failure
from mrcluster.task.counters import count
from mrcluster.task.faults import TaskFailure
from mrcluster.task.reducing import ReduceRun

_SAMPLE = 256
_MANY_KEYS = 8192
_WORTH_A_CALL_BYTES = 128
_MAPS_PER_REDUCER = 8
"""How many maps may leave work to one reducer, which a large cluster would otherwise wait for."""


class Combiner:
    def __init__(self, step: Step, state: TaskState, room_bytes: int, passes: int | None) -> None:
        """With a number of `passes`, every key is combined that many times."""
        self.code, self._state = step.code("combiner"), state
        self._is_reducer = step.combiner is step.reducer
        self._room_bytes, self._passes = room_bytes, passes
        self.running: ReduceRun | None = None
        count(state, "COMBINE_INPUT_RECORDS", 0)
        count(state, "COMBINE_OUTPUT_RECORDS", 0)

    def combine(self, groups: Groups) -> Groups:
        code = self.code
        if code is None:
            return groups
        if code.given in FOLDS:
            return self._combine(code, groups)
        if self._passes is None:
            return self._where_it_pays(code, groups)
        for _ in range(self._passes):
            groups = self._combine(code, groups)
        return groups

    def _where_it_pays(self, code: Code, groups: Groups) -> Groups:
        few, hidden = groups.counts == 1, col.hidden_bytes(groups.values) / len(groups.values)
        if self._state.index < _MAPS_PER_REDUCER * self._state.reducers:
            size = 8 + hidden + groups.values.nbytes / len(groups.values)
            few = (groups.counts - 1) * size < _WORTH_A_CALL_BYTES
        if (
            code.takes_batches
            or code.may_keep_state
            or np.count_nonzero(few) < _MANY_KEYS
            or hidden * groups.counts[few].sum() > self._room_bytes  # Were a shared value spread.
            or not (self._is_reducer or self._keeps_lone_values(code, groups))
        ):
            return self._combine(code, groups)
        if few.all():
            return groups
        spared = groups.take(np.flatnonzero(few))
        combined = self._combine(code, groups.take(np.flatnonzero(~few)))
        return concat([combined, spared]) if len(combined) else spared

    def _keeps_lone_values(self, code: Code, groups: Groups) -> bool:
        rows = np.arange(0, len(groups), max(len(groups) // _SAMPLE, 1))
        firsts = col.take(groups.values, groups.offsets[rows])
        lone = Groups.of_pairs(groups.keys.take(rows), firsts)
        try:
            emitted = self._try(code, lone)
        except TaskFailure:
            return False
        same_values = col.spread(emitted.values).equals(col.spread(firsts))
        return bool(same_values and emitted.keys.equals(lone.keys))

    def _combine(self, code: Code, groups: Groups) -> Groups:
        if not len(groups):
            return groups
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
            _rows_given(code, gone, self._try(code, gone).ordered())
        return replace(combined, keys=groups.keys.take(rows))

    def _try(self, code: Code, groups: Groups) -> Groups:
        """A run that leaves the job's counters alone."""
        return self._run(code, groups, replace(self._state, counters={}))

    def _run(self, code: Code, groups: Groups, state: TaskState) -> Groups:
        parts: list[Groups] = []
        self.running = ReduceRun(
            code, state, lambda keys, values: parts.append(Groups.of_pairs(keys, values)), {}
        )
        self.running.run([groups])
        self.running = None
        return concat(parts) if parts else groups.slice(0, 0)


def _rows_given(code: Code, given: Groups, emitted: Groups) -> pa.Array:
    rows = pc.index_in(emitted.order, given.order)
    if rows.null_count:
        key = col.to_objects(emitted.keys.filter(rows.is_null()))[0]
        raise _bad_combiner(code, f"emitted the key {col.shorten(key)}, which it was not given")
    return rows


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
