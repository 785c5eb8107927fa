"""A map's output on its way to disk: grouped, combined, partitioned, sorted and spilled.

Columns are grouped once a sixteenth of the task's memory has gathered, which keeps hash tables
small and, where keys repeat, shrinks the data. Near a quarter, everything is grouped again and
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
from mrcluster.columns import buffers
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
        self._room_bytes = self._memory_bytes // 16
        self.combiner = Combiner(step, state, self._room_bytes, combiner_passes)
        self._pairs: list[Groups] = []
        self._grouped: list[Groups] = []
        self._pair_bytes = self._grouped_bytes = self._hidden_bytes = 0
        self._shared: Constant | None = None
        """The value of every pair since the last spill, if they have the same."""
        self._counter: ShortKeyCounter | None = None
        """In use while those pairs' keys are also strings of one type."""
        count(state, "SPILLED_RECORDS", 0)

    def add(self, keys: pa.Array, values: Column) -> None:
        key_bytes, value_bytes, hidden = keys.nbytes, values.nbytes, col.hidden_bytes(values)
        count(self._state, "MAP_OUTPUT_BYTES", key_bytes + value_bytes)
        if self._shared is None or not col.is_one_constant([self._shared, values]):
            self._share_anew(keys, values, hidden)
        if self._counter is not None and keys.type == self._counter.kind and not keys.null_count:
            keys = self._counter.add(keys)
            key_bytes, values = keys.nbytes, values.slice(0, len(keys))
        else:
            self._hold(self._counted())
        self._pairs.append(Groups.of_pairs(keys, values))
        self._pair_bytes += key_bytes + value_bytes + 8 * len(keys) + 1024
        self._hidden_bytes += hidden
        # The next lot may be as large as this one, so spill at whichever end is nearer the limit.
        ahead = self._group() // 2 if self._pair_bytes >= self._room_bytes else 0
        counted = _COUNT_BYTES * len(self._counter or ())
        if self._grouped_bytes + counted + ahead >= self._memory_bytes // 4:
            self.spill()

    def _share_anew(self, keys: pa.Array, values: Column, hidden: int) -> None:
        """For values unlike those before. Only the first after a spill can be shared."""
        if self._hidden_bytes + hidden > self._room_bytes:
            self.spill()
        self._hold(self._counted())
        self._shared = None
        if isinstance(values, Constant) and not (self._pairs or self._grouped):
            self._shared = values
            if keys.type in buffers.STRINGS:
                self._counter = ShortKeyCounter(keys.type, self._room_bytes // 2)

    def _counted(self) -> list[Groups]:
        """Ends the counting."""
        counter, self._counter = self._counter, None
        if counter is None or self._shared is None:
            return []
        keys, counts = counter.counted()
        return [Groups(keys, counts, Constant(self._shared.value, int(counts.sum())))]

    def _group(self) -> int:
        parts, self._pairs, self._pair_bytes = self._pairs, [], 0
        return self._hold(parts if _are_mostly_values(parts) else [unite(_drained(parts))])

    def _hold(self, parts: list[Groups]) -> int:
        """Returns the room that they will need."""
        size = 0
        for groups in parts:
            size += groups.nbytes + _KEY_OVERHEAD_BYTES * len(groups)
            if not isinstance(groups.values, Constant):
                size += _VALUE_OVERHEAD_BYTES * len(groups.values)
                size += groups.values.nbytes if self.combiner.code else 0  # It may emit them all.
        self._grouped += parts
        self._grouped_bytes += size
        return size

    def spill(self) -> None:
        parts, self._grouped, self._pairs = self._grouped + self._pairs, [], []
        if not parts:
            return
        groups, restore = _drained(parts), None
        if not self.combiner.code:
            groups, restore = groups.numbered()
        # What is still being counted is short, and all else is long, so no key is in both.
        groups = concat([unite(groups), *self._counted()])
        self._pair_bytes = self._grouped_bytes = self._hidden_bytes = 0
        self._shared = None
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
