"""Columns of text or bytes, searched, changed and joined with no Python work for each row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.columns.column import Integers

Mask = NDArray[np.bool_]


def join(*parts: pa.Array | bytes, separator: bytes = b"") -> pa.Array:
    """Row by row. A row is null if any of its parts is."""
    if (joined := _join_even(parts, separator)) is not None:
        return joined
    given = [pa.scalar(p, pa.binary()) if isinstance(p, bytes) else p for p in (*parts, separator)]
    return pc.call_function("binary_join_element_wise", given)


def _join_even(parts: Sequence[pa.Array | bytes], separator: bytes) -> pa.Array | None:
    fields: list[Any] = []
    for part in parts:
        fields += [separator, part if isinstance(part, bytes) else buffers.even_rows(part)]
        if fields[-1] is None:
            return None
    fields = [np.void(f) if isinstance(f, bytes) else f for f in fields[1:] if len(f)]
    rows = np.empty(max(field.size for field in fields), [("", field.dtype) for field in fields])
    for name, field in zip(rows.dtype.names or (), fields, strict=True):
        rows[name] = field
    return buffers.from_even_rows(rows)


def ended(fields: Sequence[pa.Array], separator: bytes, ending: bytes) -> memoryview:
    """The bytes of the lines that have these fields, of which none is null."""
    if len(separator) != 1:
        return buffers.to_offsets(join(join(*fields, separator=separator), ending))[1].data
    # Empty fields at the end make room for the ending, which saves copying every line again.
    offsets, data = buffers.to_offsets(join(*fields, *[b""] * len(ending), separator=separator))
    for back, octet in enumerate(reversed(ending), 1):
        data[offsets[1:] - back] = octet
    return data.data


def spans(data: Any, starts: Integers, stops: Integers, kind: type = bytes) -> pa.Array:
    """A column of these parts of the data, which rise and don't overlap."""
    edges = np.zeros(max(2 * len(starts), 1), np.int32)
    edges[:-1:2], edges[1::2] = starts, stops
    with_gaps = buffers.from_offsets(edges, data, col.ARROW_TYPES[kind])
    return with_gaps.take(np.arange(0, len(with_gaps), 2, dtype=np.int32))


def split(lines: bytes) -> pa.Array:
    """The lines of bytes that end with a line feed."""
    stops = np.flatnonzero(np.frombuffer(lines, np.uint8) == 10)
    offsets = np.zeros(len(stops) + 1, np.int32)
    np.subtract(stops, np.arange(len(stops)), out=offsets[1:], casting="unsafe")
    return buffers.from_offsets(offsets, lines.translate(None, b"\n"))


def holds_any(texts: pa.Array, octets: bytes) -> bool:
    """The bytes of a null row may count too."""
    data = buffers.to_offsets(texts)[1]
    least = data.min(initial=255)
    possible = [octet for octet in octets if octet >= least]
    return bool(possible) and any(map(data.tobytes().__contains__, possible))


@cache
def _table(octets: bytes) -> Mask:
    return np.isin(np.arange(256), list(octets))


def holding(texts: pa.Array, octets: bytes) -> Mask:
    """Which rows hold any of a few bytes."""
    offsets, data = buffers.to_offsets(texts)
    places = np.flatnonzero(np.logical_or.reduce([data == octet for octet in octets]))
    return np.diff(places.searchsorted(offsets)) > 0


def starts_with(texts: pa.Array, octets: bytes, if_empty: bool = False) -> Mask:
    """Which rows start with any of these bytes."""
    offsets, data = buffers.to_offsets(texts)
    if not len(data):
        return np.full(len(texts), if_empty)
    found = _table(octets)[data.take(offsets[:-1], mode="clip")]
    return np.where(offsets[1:] == offsets[:-1], if_empty, found)


def changed(texts: pa.Array, rows: Mask, change: Callable[[Any], Any]) -> pa.Array:
    if not rows.any():
        return texts
    new = pa.array(list(map(change, col.to_objects(texts.filter(rows)))), texts.type)
    return pc.replace_with_mask(texts, rows, new)
