"""Columns of lines: cut into keys and values, and joined again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import buffers
from mrcluster.columns.column import Column, Constant, Integers
from mrcluster.columns.texts import ended, join, spans


def text(lines: pa.Array, repeats: Integers | None = None) -> memoryview:
    """Each line with a line feed, as many times as `repeats` says."""
    if repeats is None or repeats.max(initial=1) == 1:
        return ended([lines], b"\n", b"\n")
    repeated = pc.binary_repeat(join(lines, b"\n"), pa.array(np.ascontiguousarray(repeats)))
    return buffers.to_offsets(repeated)[1].data


def each(texts: Iterable[bytes]) -> Iterator[bytes]:
    """The lines of texts that end with a line feed, as objects."""
    for whole in texts:
        yield from whole.split(b"\n")[:-1]


def lengths(lines: pa.Array) -> Integers:
    return np.diff(buffers.to_offsets(lines)[0]).astype(np.int64)


def slices(lines: pa.Array, starts: Any, stops: Any) -> pa.Array:
    """`line[start:stop]` of each, where 0 <= start <= stop <= len(line)."""
    offsets, data = buffers.to_offsets(lines)
    return spans(data, offsets[:-1] + starts, offsets[:-1] + stops)


def find(lines: pa.Array, separator: bytes, nth: int) -> Integers:
    """Where each line's nth separator starts, counting from 1, or else the line's length."""
    ends = lengths(lines)
    starts, rest = np.zeros_like(ends), lines
    while True:
        found = pc.find_substring(rest, separator).to_numpy()
        places: Integers = np.where(found < 0, ends, starts + found)
        nth -= 1
        if not nth or (found < 0).all():
            return places
        starts = np.minimum(places + len(separator), ends)
        rest = slices(lines, starts, ends)


def condensed(values: pa.Array) -> Any:
    """The one value that all rows have, if they do. The shuffle then carries only a count."""
    first = values[0]
    if values.null_count:
        return None if values.null_count == len(values) else values
    return first.as_py() if pc.all(pc.equal(values, first)).as_py() else values


@dataclass(frozen=True)
class Cut:
    """A line's key is what comes before its nth separator. With fewer, all of it is the key."""

    separator: bytes = b"\t"
    fields: int = 1

    def keys(self, lines: pa.Array) -> pa.Array:
        return slices(lines, 0, find(lines, self.separator, self.fields))

    def pairs(self, lines: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The value is null where the line has too few separators."""
        places, ends = find(lines, self.separator, self.fields), lengths(lines)
        values = slices(lines, np.minimum(places + len(self.separator), ends), ends)
        if (whole := places == ends).any():
            values = pc.if_else(whole, None, values)
        return slices(lines, 0, places), values

    def rejoined(self, lines: pa.Array, separator: bytes, pad: bool = False) -> pa.Array:
        """With another separator after the key. `pad` adds it to a line that has no value."""
        if separator == self.separator and not pad:
            return lines
        keys, values = self.pairs(lines)
        return of_pairs(keys, values.fill_null(b"") if pad else values, separator)


def of_pairs(keys: pa.Array, values: Column, separator: bytes = b"\t") -> pa.Array:
    if isinstance(values, Constant):
        return keys if values.value is None else join(keys, separator + values.value)
    joined = join(keys, separator, values.cast(pa.binary()))
    return pc.coalesce(joined, keys) if joined.null_count else joined
