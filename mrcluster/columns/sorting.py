"""Sorting byte strings a few bytes at a time, as integers, which numpy sorts fastest."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrcluster.columns.buffers import to_offsets
from mrcluster.columns.column import Integers, take

Numbers = NDArray[np.uint64]
_MASKS = np.array([((1 << 8 * n) - 1) << 8 * (8 - n) for n in range(9)], np.uint64)
_LONGEST_SHARED = 256
_MOST_ROUNDS, _FEW_TIES = 8, 256
_SAMPLE = 4096


class Words:
    """Reads 8 bytes of each row as one number, padded with zeros past the row's end."""

    def __init__(self, encoded: pa.Array) -> None:
        offsets, data = to_offsets(encoded)
        padded = np.concatenate([data, np.zeros(_LONGEST_SHARED + 8 * _MOST_ROUNDS + 16, np.uint8)])
        self._everywhere = np.ndarray(len(padded) - 7, np.uint64, padded, 0, 1)
        self._starts, self.lengths = offsets[:-1].astype(np.intp), np.diff(offsets)

    def at(self, depth: int, rows: Integers | slice = slice(None)) -> Numbers:
        found: Numbers = self._everywhere[depth:][self._starts[rows]].byteswap(inplace=True)
        left = self.lengths[rows] - depth
        if left.min(initial=8) < 8:
            found &= _MASKS.take(left, mode="clip")
        return found

    def past_shared(self) -> tuple[Numbers, int]:
        """Each row's first 8 bytes after those that all rows share, and how many those are."""
        depth = 0
        while True:
            found = self.at(depth)
            shared = (64 - int(found.min() ^ found.max()).bit_length()) // 8
            if not shared or depth + 8 >= min(self.lengths.max(), _LONGEST_SHARED):
                return found, depth
            depth += shared


def argsort(encoded: pa.Array) -> Integers:
    """Stable. Each round sorts the rows that still tie by their tie's number and next bytes."""
    if len(encoded) < _FEW_TIES:
        return _compared(encoded)
    words = Words(encoded)
    leading, depth = words.past_shared()
    rows, same = sort_with_rows(leading)
    depth += (64 - len(rows).bit_length()) // 8
    places = np.arange(len(rows))
    for rounds_left in range(_MOST_ROUNDS, -1, -1):
        first = np.append(True, ~same)
        still = np.flatnonzero(~first | np.append(same, False))
        places, first = places[still], first[still]
        tied = rows[places]
        if len(tied) < _FEW_TIES or not rounds_left:
            break
        following, same = words.at(depth, tied), ~first[1:]
        if not (same & (following[1:] != following[:-1])).any():
            depth += 8
            continue
        ties = np.cumsum(first, dtype=np.uint64)
        bits = int(ties[-1]).bit_length()
        order, same = sort_with_rows(ties << np.uint64(64 - bits) | following >> np.uint64(bits))
        rows[places] = tied[order]
        depth += (64 - bits - len(tied).bit_length()) // 8
    if len(tied):
        rows[places] = tied[_compared(take(encoded, tied))]
    return rows


def _compared(encoded: pa.Array) -> Integers:
    rows: Integers = pc.array_sort_indices(encoded).to_numpy().astype(np.int64)
    return rows


def sort_with_rows(numbers: Numbers) -> tuple[Integers, NDArray[np.bool_]]:
    """The rows in the order of their numbers' first bits, and which tie with the one before.

    Sorting numbers is several times as fast as sorting their rows, so each row's own number takes
    the place of the last bits. This uses up `numbers`.
    """
    mask = np.uint64((1 << len(numbers).bit_length()) - 1)
    numbers &= ~mask
    numbers |= np.arange(len(numbers), dtype=np.uint64)
    numbers.sort()
    same = numbers[1:] ^ numbers[:-1] <= mask
    numbers &= mask
    return numbers.view(np.int64), same


def argsort_codes(codes: NDArray[Any]) -> Integers:
    """Stable, for codes from 0 to 2**31."""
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
        if rows.type == pa.int64():
            numbers = np.sort(rows.to_numpy())
        else:
            numbers = Words(rows).past_shared()[0]
            numbers.sort()
        if (numbers[1:] == numbers[:-1]).any():
            return False
    return True
