"""Keys, each with its values: the one shape that data has between a mapper and a reducer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.column import Column, Constant, Integers
from mrcluster.columns.sorting import argsort, argsort_codes, surely_distinct

# Arrow finds these equal exactly when a dict does. Floats are not among them.
_HASHABLE = (pa.string(), pa.binary(), pa.int64())
_ONES = np.broadcast_to(np.int64(1), 1 << 40)


@dataclass(frozen=True, eq=False)
class Groups:
    keys: pa.Array
    counts: Integers
    """How many values each key has: at least one."""
    values: Column
    """Those of the first key, then those of the second, each key's in input order."""
    order: Any = None
    """An array of the bytes that the keys sort by, or None if they are not known yet."""
    continues: bool = False
    """In a stream of sorted groups: the next starts with more values of this one's last key."""

    @classmethod
    def of_pairs(cls, keys: pa.Array, values: Column) -> Groups:
        return cls(keys, _ONES[: len(keys)], values)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def is_pairs(self) -> bool:
        return len(self.values) == len(self.keys)

    @cached_property
    def offsets(self) -> Integers:
        """Where each key's values start, and where the last key's end."""
        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.counts, out=offsets[1:])
        return offsets

    @cached_property
    def nbytes(self) -> int:
        rows = len(self) + (0 if isinstance(self.values, Constant) else len(self.values))
        order = 0 if self.order is None else self.order.nbytes
        return int(self.keys.nbytes + self.values.nbytes + order + 8 * rows)

    def ordered(self) -> Groups:
        """With `order` filled in: the keys' own, unless one was set."""
        return replace(self, order=key_codec.encode(self.keys)) if self.order is None else self

    def pairs(self) -> tuple[pa.Array, Column]:
        """One row for each value."""
        if self.is_pairs:
            return self.keys, self.values
        return col.take(self.keys, np.repeat(np.arange(len(self)), self.counts)), self.values

    def take(self, rows: Integers) -> Groups:
        counts = _ONES[: len(rows)] if self.is_pairs else self.counts.take(rows)
        order = None if self.order is None else col.take(self.order, rows)
        return Groups(col.take(self.keys, rows), counts, self._values_of(rows), order)

    def _values_of(self, rows: Integers) -> Column:
        if self.is_pairs:
            return col.take(self.values, rows)
        counts = self.counts[rows]
        if isinstance(self.values, Constant):
            return Constant(self.values.value, int(counts.sum()))
        places = np.repeat(self.offsets[rows] - (np.cumsum(counts) - counts), counts)
        places += np.arange(len(places))
        return col.take(self.values, places)

    def slice(self, start: int, stop: int) -> Groups:
        if stop - start == len(self):
            return self
        first, last = (start, stop) if self.is_pairs else self.offsets[[start, stop]].tolist()
        return Groups(
            self.keys.slice(start, stop - start),
            self.counts[start:stop],
            self.values.slice(first, last - first),
            None if self.order is None else self.order.slice(start, stop - start),
            self.continues and stop == len(self),
        )

    def slice_values(self, first: int, last: int) -> Groups:
        """The part that holds a range of the values, which may start and end within a key."""
        if self.is_pairs:
            return self.slice(first, last)
        start = int(np.searchsorted(self.offsets, first, "right")) - 1
        stop = int(np.searchsorted(self.offsets, last, "left"))
        part = self.slice(start, stop)
        return replace(
            part,
            counts=np.diff(self.offsets[start : stop + 1].clip(first, last)).astype(np.int64),
            values=self.values.slice(first, last - first),
            continues=part.continues or bool(last < self.offsets[stop]),
        )

    def chunks(self, size_bytes: int, as_pairs: bool = False) -> Iterator[Groups]:
        """Parts of about this size; with `as_pairs`, even once constants and keys are repeated."""
        by_key = isinstance(self.values, Constant) and not as_pairs
        units, size = len(self) if by_key else len(self.values), self.nbytes
        if as_pairs:
            size += col.hidden_bytes(self.values)
            if not self.is_pairs:
                size += len(self.values) * (self.keys.nbytes // len(self))
        if size <= size_bytes * 1.5 or units == 1:
            if units:
                yield self
            return
        step = max(1, units * size_bytes // size)
        cut = self.slice if by_key else self.slice_values
        for start in range(0, units, step):
            yield from cut(start, min(start + step, units)).chunks(size_bytes, as_pairs)

    def sorted(self) -> Groups:
        return self.take(argsort(self.ordered().order))

    def numbered(self) -> tuple[Groups, Callable[[Groups], Groups]]:
        """With row numbers for values, and the way back, so that large values move only once."""
        values = self.values
        if isinstance(values, Constant) or pa.types.is_primitive(values.type):
            return self, lambda groups: groups

        def restore(groups: Groups) -> Groups:
            return replace(groups, values=col.take(values, col.spread(groups.values).to_numpy()))

        return replace(self, values=pa.array(np.arange(len(values)))), restore


def concat(parts: Sequence[Groups]) -> Groups:
    if len(parts) == 1:
        return parts[0]
    keys = col.concat([part.keys for part in parts])
    values = col.concat([part.values for part in parts])
    joined = Groups.of_pairs(keys, values)
    if not joined.is_pairs:
        joined = replace(joined, counts=np.concatenate([part.counts for part in parts]))
    if all(part.order is not None for part in parts):
        joined = replace(joined, order=pa.concat_arrays([part.order for part in parts]))
    return joined


def unite(groups: Groups) -> Groups:
    """Make equal keys one. The first stands for all, and values stay in order."""
    if groups.keys.type not in _HASHABLE or groups.keys.null_count:
        groups = groups.ordered()
    identity = groups.keys if groups.order is None else groups.order
    if surely_distinct(identity):
        return groups
    coded = identity.dictionary_encode()
    if len(coded.dictionary) == len(groups):
        return groups
    codes = coded.indices.to_numpy()
    counts = np.bincount(codes, None if groups.is_pairs else groups.counts).astype(np.int64)
    values = groups.values
    if not isinstance(values, Constant):
        values = groups._values_of(argsort_codes(codes))
    if groups.order is None:
        return Groups(coded.dictionary, counts, values)
    firsts = np.full(len(counts), len(groups))
    np.minimum.at(firsts, codes, np.arange(len(groups)))
    return Groups(col.take(groups.keys, firsts), counts, values, coded.dictionary)
