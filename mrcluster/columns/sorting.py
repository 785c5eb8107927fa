"""Sorting byte strings. Most are told apart by 8 bytes, which numpy sorts as one integer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrcluster.columns.column import Integers, to_offsets

_MASKS = np.array([((1 << 8 * n) - 1) << 8 * (8 - n) for n in range(9)], np.uint64)
_LONGEST_SHARED = 256
_SAMPLE = 4096


def argsort(encoded: pa.Array) -> Integers:
    """Stable."""
    if len(encoded) < 2:
        return np.arange(len(encoded))
    prefixes = _prefixes(encoded)
    # Sorting numbers is several times as fast as sorting their rows, so first try with each row's
    # number in place of the last bits.
    bits = np.uint64((len(encoded) - 1).bit_length())
    packed = np.sort(prefixes >> bits << bits | np.arange(len(encoded), dtype=np.uint64))
    leading = packed >> bits
    rows, same = (packed ^ leading << bits).view(np.int64), leading[1:] == leading[:-1]
    if np.count_nonzero(same) > len(same) // 8:
        rows = np.argsort(prefixes)
        prefixes = prefixes[rows]
        same = prefixes[1:] == prefixes[:-1]
    if same.any():
        places = np.flatnonzero(np.append(same, False) | np.append(False, same))
        tied = np.sort(rows[places])
        rows[places] = tied[pc.sort_indices(encoded.take(tied)).to_numpy()]
    return rows


def argsort_codes(codes: NDArray[Any]) -> Integers:
    """Stable, for codes from 0 to 2**31. Sorting code and row as one number is the fastest way."""
    packed = codes.astype(np.int64) << 32
    packed |= np.arange(len(codes))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def surely_distinct(array: pa.Array) -> bool:
    """A cheap proof that hashing the rows would find no two equal. It may fail to find one."""
    if len(array) < 2 * _SAMPLE:
        return False
    for rows in (array.slice(0, _SAMPLE), array):
        numbers = np.sort(rows.to_numpy() if rows.type == pa.int64() else _prefixes(rows))
        if (numbers[1:] == numbers[:-1]).any():
            return False
    return True


def words(encoded: pa.Array) -> tuple[Callable[[int], NDArray[np.uint64]], NDArray[np.int32]]:
    """A way to get the 8 bytes at a depth in each row, padded with zeros; and the rows' lengths."""
    offsets, data = to_offsets(encoded)
    padded = np.concatenate([data, np.zeros(_LONGEST_SHARED + 16, np.uint8)])
    everywhere = np.ndarray(len(padded) - 7, np.uint64, padded, 0, 1)
    starts, lengths = offsets[:-1].astype(np.int64), np.diff(offsets)

    def at(depth: int) -> NDArray[np.uint64]:
        found: NDArray[np.uint64] = everywhere[starts + depth].view(">u8").astype(np.uint64)
        found &= _MASKS[np.clip(lengths - depth, 0, 8)]
        return found

    return at, lengths


def _prefixes(encoded: pa.Array) -> NDArray[np.uint64]:
    """Each row's first 8 bytes after those that all rows share."""
    at, lengths = words(encoded)
    depth = 0
    while True:
        prefixes = at(depth)
        shared = (64 - int(prefixes.min() ^ prefixes.max()).bit_length()) // 8
        if not shared or depth + 8 >= min(lengths.max(), _LONGEST_SHARED):
            return prefixes
        depth += shared
