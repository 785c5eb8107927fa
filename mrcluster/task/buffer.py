"""A map's output on its way to disk: grouped, combined, partitioned, sorted and spilled.

Columns are grouped once a sixteenth of the task's memory has gathered, which keeps hash tables
small and, where keys repeat, shrinks the data. At a quarter, everything is grouped again and
spilled. Both points follow from the data and the settings alone, so results don't depend on the
machine.

A value that all pairs share takes no room, and short keys are then merely counted. It takes room
once it is joined with another, so where values are mixed, that room counts too.
"""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from mrcluster.api.context import TaskState
from mrcluster.api.step import Step
from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Constant
from mrcluster.columns.counting import ShortKeyCounter
from mrcluster.columns.groups import Groups, concat, unite
from mrcluster.proto.task_pb2 import Partitioning
from mrcluster.task.arranging import arrange
from mrcluster.task.combining import Combiner
from mrcluster.task.counters import count

# What hashing and sorting need for each key and value, beyond the data itself.
_KEY_OVERHEAD_BYTES, _VALUE_OVERHEAD_BYTES = 48, 16
_COUNT_BYTES = 16 + _KEY_OVERHEAD_BYTES
_MOST_MEMORY_BYTES = 3 << 30  # What is spilled at once has to fit in Arrow arrays of 2 GiB.


class MapBuffer:
    def __init__(
        self,
        step: Step,
        state: TaskState,
        partitioning: Partitioning,
        memory_bytes: int,
        write_run: Callable[[int, Groups], None],
        combiner_passes: int | None = None,
    ) -> None:
        self._step, self._state, self._partitioning = step, state, partitioning
        self._memory_bytes, self._write_run = min(memory_bytes, _MOST_MEMORY_BYTES), write_run
        self.combiner = Combiner(step, state, self._memory_bytes // 16, combiner_passes)
        self._pairs: list[Groups] = []
        self._grouped: list[Groups] = []
        self._counter: ShortKeyCounter | None = None
        self._last_values: Column | None = None
        self._pair_bytes = self._grouped_bytes = self._hidden_bytes = 0
        self._mixed = self._is_united = False
        count(state, "SPILLED_RECORDS", 0)

    def add(self, keys: pa.Array, values: Column) -> None:
        key_bytes, value_bytes = keys.nbytes, values.nbytes
        count(self._state, "MAP_OUTPUT_BYTES", key_bytes + value_bytes)
        self._make_room(values)
        if (counter := self._counter_for(keys, values)) is not None:
            keys = counter.add(keys)
            key_bytes, values = keys.nbytes, values.slice(0, len(keys))
        self._last_values = values
        self._pairs.append(Groups.of_pairs(keys, values))
        self._pair_bytes += key_bytes + value_bytes + 8 * len(keys) + 1024
        if self._pair_bytes >= self._memory_bytes // 16:
            self._group()
        if self._grouped_bytes + _COUNT_BYTES * len(counter or ()) >= self._memory_bytes // 4:
            self.spill()

    def _make_room(self, values: Column) -> None:
        hidden = col.hidden_bytes(values)
        if self._last_values is not None:
            self._mixed = self._mixed or not col.is_one_constant([self._last_values, values])
        if self._mixed and self._hidden_bytes + hidden > self._memory_bytes // 16:
            self.spill()
        self._hidden_bytes += hidden

    def _counter_for(self, keys: pa.Array, values: Column) -> ShortKeyCounter | None:
        """While all pairs since the last spill are strings of one type, with one value."""
        countable = (
            isinstance(values, Constant) and keys.type in col.STRINGS and not keys.null_count
        )
        counter = self._counter
        if self._last_values is None and countable:
            self._counter = ShortKeyCounter(keys.type, self._memory_bytes // 32)
        elif counter is not None and (self._mixed or not countable or keys.type != counter.kind):
            self._hold(self._counted())
        return self._counter

    def _counted(self) -> list[Groups]:
        counter, self._counter = self._counter, None
        if counter is None or not isinstance(self._last_values, Constant):
            return []
        keys, counts = counter.counted()
        return [Groups(keys, counts, Constant(self._last_values.value, int(counts.sum())))]

    def _group(self) -> None:
        parts, self._pairs, self._pair_bytes = self._pairs, [], 0
        if parts and not _are_mostly_values(parts):
            self._hold([unite(_drained(parts))])
            self._is_united = len(self._grouped) == 1
        elif parts:
            self._hold(parts)

    def _hold(self, parts: list[Groups]) -> None:
        self._grouped += parts
        self._is_united = False
        for groups in parts:
            values = 0 if isinstance(groups.values, Constant) else len(groups.values)
            self._grouped_bytes += groups.nbytes + _KEY_OVERHEAD_BYTES * len(groups)
            self._grouped_bytes += _VALUE_OVERHEAD_BYTES * values

    def spill(self) -> None:
        self._group()
        if not self._grouped:
            return
        groups, restore = _drained(self._grouped), None
        if not self.combiner.code:
            groups, restore = groups.numbered()
        # What is still being counted is short, and all else is long, so no key is in both.
        groups = concat([groups if self._is_united else unite(groups), *self._counted()])
        self._grouped_bytes, self._hidden_bytes, self._mixed, self._last_values = 0, 0, False, None
        groups = self.combiner.combine(groups)
        count(self._state, "SPILLED_RECORDS", len(groups.values))
        if len(groups):
            for partition, run in arrange(self._step, self._partitioning, groups):
                self._write_run(partition, restore(run) if restore else run)
                self._state.ticks += 1


def _are_mostly_values(parts: list[Groups]) -> bool:
    """Then grouping would save little room, and move every value once more."""
    excess = (p.values.nbytes - 2 * p.keys.nbytes - 8 * len(p) for p in parts)
    return not isinstance(parts[0].values, Constant) and sum(excess) > 0


def _drained(parts: list[Groups]) -> Groups:
    """Joins them and empties the list, so that their memory is free for what follows."""
    joined = concat(parts)
    parts.clear()
    return joined
