"""The memory of string and binary arrays, built and read with numpy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_BINARY = pa.binary()
STRINGS = (pa.string(), _BINARY)
_MANY_ROWS = 512


def from_text(items: Sequence[Any]) -> pa.Array | None:
    """The strings as an array, twice as fast as Arrow converts them; None if it can't be done."""
    try:
        data = "\0".join(items).encode()
    except (TypeError, UnicodeEncodeError):
        return None
    gaps = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    if len(gaps) != len(items) - 1 or len(data) >> 31:
        return None
    offsets = np.empty(len(items) + 1, np.int32)
    offsets[0], offsets[-1] = 0, len(data) - len(gaps)
    offsets[1:-1] = gaps - np.arange(len(gaps))
    # Joining again costs a little for each string, and deleting the gaps more for each byte.
    data = "".join(items).encode() if data.isascii() else data.translate(None, b"\0")
    return from_offsets(offsets, data, pa.string())


def from_offsets(offsets: NDArray[Any], data: Any, kind: pa.DataType = _BINARY) -> Any:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers)


def to_offsets(array: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The rows of a string or binary array: where each starts, from zero, and their bytes."""
    _, offsets, data = array.buffers()
    if not len(array):
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    at = np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset)
    return at - at[0], np.frombuffer(data or b"", np.uint8)[at[0] : at[-1]]


def even_rows(array: pa.Array) -> NDArray[np.void] | None:
    """Strings or bytes that are all equally long, which numpy moves several times as fast."""
    if array.type not in STRINGS or array.null_count or len(array) < _MANY_ROWS:
        return None
    offsets, data = to_offsets(array)
    width = int(offsets[1])
    even = width and len(data) == width * len(array) and (np.diff(offsets) == width).all()
    return data.view(f"V{width}") if even else None


def from_even_rows(rows: NDArray[np.void], kind: pa.DataType = _BINARY) -> pa.Array:
    return from_offsets(np.arange(len(rows) + 1) * rows.itemsize, rows.view(np.uint8), kind)
