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

import pyarrow as pa

from mrcluster.api.context import TaskState
from mrcluster.api.step import Step
from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Constant
from mrcluster.columns.groups import Groups, concat, unite
from mrcluster.proto.task_pb2 import Partitioning
from mrcluster.task.arranging import arrange
from mrcluster.task.combining import Combiner
from mrcluster.task.counters import count

# What hashing and sorting need for each key and value, beyond the data itself.
_KEY_OVERHEAD_BYTES, _VALUE_OVERHEAD_BYTES = 48, 16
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
        self.combiner = Combiner(step, state, combiner_passes)
        self._pairs: list[Groups] = []
        self._grouped: list[Groups] = []
        self._pair_bytes = self._grouped_bytes = self._hidden_bytes = 0
        self._mixed = False
        count(state, "SPILLED_RECORDS", 0)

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
        groups = self.combiner.combine(
            unite(_drained(self._grouped)) if several else self._grouped.pop()
        )
        count(self._state, "SPILLED_RECORDS", len(groups.values))
        if len(groups):
            for partition, run in arrange(self._step, self._partitioning, groups):
                self._write_run(partition, run)
                self._state.ticks += 1


def _drained(parts: list[Groups]) -> Groups:
    """Joins them and empties the list, so that their memory is free for what follows."""
    joined = concat(parts)
    parts.clear()
    return joined
