"""Merging sorted runs within a memory budget, keeping each key's values in the order of the runs.

A round takes, from every run, the keys up to the least key that some run has not yet read past,
and groups and sorts them as one batch. If that key goes on in a run's next frame, later runs keep
their values for it until that run is through.

A frame whose values are one constant is small however many they are. Once it would be joined with
other values, its run is read in pieces that are small when spread.
"""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from mrcluster.api.context import TaskState
from mrcluster.columns import column as col
from mrcluster.columns import frames
from mrcluster.columns.groups import Groups, concat, unite
from mrcluster.proto.task_pb2 import Failure
from mrcluster.task.counters import count
from mrcluster.task.environment import Run
from mrcluster.task.faults import TaskFailure

_OWN = -1
"""The map index of a run that a merge pass wrote."""
_RUN_OVERHEAD_BYTES = 8 << 10
_MOST_BUDGET_BYTES = 256 << 20  # A round has to fit in Arrow arrays of 2 GiB.


class _Cursor:
    def __init__(self, stream: Iterator[Groups]) -> None:
        self._stream = stream
        self.groups: Groups | None = None
        self.has_more = True
        self._spreads = False

    def fill(self) -> bool:
        parts = [] if self.groups is None else [self.groups]
        while self.has_more and sum(part.nbytes for part in parts) < frames.FRAME_BYTES // 2:
            following = next(self._stream, None)
            self.has_more = following is not None
            parts += [] if following is None else [following]
        if parts and not (self._spreads or col.is_one_constant([part.values for part in parts])):
            return self._spread(parts)
        if parts:
            self.groups = replace(_joined(parts), continues=parts[-1].continues)
        return bool(parts)

    def spread(self) -> None:
        if not self._spreads and self.groups is not None:
            self._spread([self.groups])

    def _spread(self, read: list[Groups]) -> bool:
        self._stream = chain.from_iterable(map(_without_constant, chain(read, self._stream)))
        self.groups, self.has_more, self._spreads = None, True, True
        return self.fill()

    def _order(self) -> Any:
        """Worked out once, and only if a round has to stop short of the end."""
        assert self.groups is not None
        ordered = self.groups.ordered()
        if ordered.keys.type != pa.string():  # Strings are their own order, and need no copy.
            self.groups = ordered
        return ordered.order

    def last_key(self) -> bytes:
        key: bytes = self._order()[-1].as_py()
        return key

    def take(self, frontier: bytes | None, including: bool) -> Groups:
        stop = len(self.groups or ())
        if frontier is not None:
            order, search = self._order(), bisect_right if including else bisect_left
            stop = search(range(stop), frontier, key=lambda row: order[row].as_py())
        groups = self.groups
        assert groups is not None
        self.groups = groups.slice(stop, len(groups)) if stop < len(groups) else None
        return groups.slice(0, stop)


def _without_constant(groups: Groups) -> Iterator[Groups]:
    if not isinstance(groups.values, col.Constant):
        yield groups
        return
    # A key that went on from one frame to the next is there twice, and must not be cut between.
    for part in replace(unite(groups), continues=groups.continues).chunks(frames.FRAME_BYTES, True):
        yield replace(part, values=col.spread(part.values))


def _joined(parts: list[Groups]) -> Groups:
    if len({(part.keys.type, part.order is None) for part in parts}) > 1:
        parts = [part.ordered() for part in parts]
    return concat(parts)


def merge(streams: Sequence[Iterator[Groups]]) -> Iterator[Groups]:
    if len(streams) == 1:
        yield from streams[0]
        return
    cursors = [_Cursor(stream) for stream in streams]
    while cursors := [cursor for cursor in cursors if cursor.fill()]:
        if not col.is_one_constant([c.groups.values for c in cursors if c.groups is not None]):
            for cursor in cursors:
                cursor.spread()
        frontier = min((cursor.last_key() for cursor in cursors if cursor.has_more), default=None)
        parts, continues = [], False
        for cursor in cursors:
            part = cursor.take(frontier, including=not continues)
            if len(part):
                parts.append(part)
                continues = continues or part.continues
        joined, restore = _joined(parts).numbered()
        del parts, part
        yield replace(restore(unite(joined).sorted()), continues=continues)


class RunMerger:
    """Merges runs in files: in one go if a frame of each fits in memory, else in passes."""

    def __init__(
        self, runs: Sequence[Run], memory_bytes: int, scratch: Path, state: TaskState
    ) -> None:
        self._runs, self._scratch, self._state = list(runs), scratch, state
        self._budget_bytes = min(memory_bytes // 16, _MOST_BUDGET_BYTES)
        self._total_bytes = sum(run.length for run in runs)
        self._read_bytes = self._files = 0

    @property
    def fraction(self) -> float:
        return self._read_bytes / max(self._total_bytes, 1)

    def groups(self) -> Iterator[Groups]:
        weighed = [(run, self._weight(run)) for run in self._runs]
        while len(weighed) > 2 and sum(weight for _, weight in weighed) > self._budget_bytes:
            weighed = self._pass(weighed)
        return merge([self._read(run) for run, _ in weighed])

    def _pass(self, weighed: list[tuple[Run, int]]) -> list[tuple[Run, int]]:
        """Merge neighbours, which keeps input order, and only until the rest fits."""
        excess = sum(weight for _, weight in weighed) - self._budget_bytes
        result, start = [], 0
        while excess > 0 and len(weighed) - start > 1:
            stop, total = start + 1, weighed[start][1]
            while stop < len(weighed) and (
                stop - start < 2 or total + weighed[stop][1] <= self._budget_bytes
            ):
                stop, total = stop + 1, total + weighed[stop][1]
            merged = self._merge_to_file([run for run, _ in weighed[start:stop]])
            result.append((merged, self._weight(merged)))
            excess, start = excess - total + result[-1][1], stop
        return result + weighed[start:]

    def _merge_to_file(self, runs: list[Run]) -> Run:
        self._files += 1
        path = self._scratch / f"merge-{self._files}"
        with path.open("wb") as file:
            for groups in merge([self._read(run) for run in runs]):
                file.writelines(frames.encode(groups))
                count(self._state, "SPILLED_RECORDS", len(groups.values))
            length = file.tell()
        self._total_bytes += length
        return Run(_OWN, path, 0, length)

    def _weight(self, run: Run) -> int:
        try:
            first = frames.frame_length(_read_at(run.path, run.offset, frames.HEADER.size))
        except (OSError, frames.DamagedFrameError) as error:
            raise _lost(run, error) from error
        return min(run.length, max(first, frames.FRAME_BYTES)) + _RUN_OVERHEAD_BYTES

    def _read(self, run: Run) -> Iterator[Groups]:
        offset = run.offset

        def read(size: int) -> bytes:
            nonlocal offset
            offset += size
            self._read_bytes += size
            return _read_at(run.path, offset - size, size)

        try:
            yield from frames.decode(read, run.length)
        except (OSError, frames.DamagedFrameError) as error:
            raise _lost(run, error) from error
        if run.map_index == _OWN:
            run.path.unlink()


def _read_at(path: Path, offset: int, size: int) -> bytes:
    """Opens the file each time, so that a thousand runs need no thousand open files."""
    with open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, offset)


def _lost(run: Run, error: Exception) -> TaskFailure:
    if run.map_index == _OWN:
        return TaskFailure(Failure.ENVIRONMENT, f"Can't read {run.path} back: {error}")
    message = f"The output of map {run.map_index} can't be read: {error}"
    return TaskFailure(Failure.MAP_OUTPUT, message, map_index=run.map_index)
