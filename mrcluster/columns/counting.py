"""Counting short strings. Most keys that repeat are short, and sorting them as integers misses the
processor's cache far less often than a hash table does.

A string is packed into one 64-bit word or two: its bytes, zeros, and its length as the last byte.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mrcluster.columns.buffers import from_offsets, to_offsets
from mrcluster.columns.column import Integers
from mrcluster.columns.sorting import Numbers, sort_with_rows

_STIR = np.uint64(0xBF58476D1CE4E5B9)


class ShortKeyCounter:
    def __init__(self, kind: pa.DataType, room_bytes: int) -> None:
        self.kind = kind
        self._one, self._two = _Packed(1, room_bytes // 2), _Packed(2, room_bytes // 2)

    def __len__(self) -> int:
        """How many counts it holds. One key may have several."""
        return self._one.held + self._two.held

    def add(self, strings: pa.Array) -> pa.Array:
        """Counts the short ones, of an array with no nulls, and returns the others."""
        offsets, data = to_offsets(strings)
        lengths = np.diff(offsets)
        long = np.flatnonzero(lengths >= 16)
        if len(long) == len(strings):
            return strings
        padded = np.concatenate([data, np.zeros(16, np.uint8)])
        for packed, fits in (self._one, lengths < 8), (self._two, lengths >> 3 == 1):
            rows = np.flatnonzero(fits)
            packed.add(padded, offsets.take(rows), lengths.take(rows))
        return strings.take(long)

    def counted(self) -> tuple[pa.Array, Integers]:
        """Each distinct key, and how often it came."""
        keys, counts = zip(self._one.counted(self.kind), self._two.counted(self.kind), strict=True)
        return pa.concat_arrays(keys), np.concatenate(counts)


class _Packed:
    def __init__(self, words: int, room_bytes: int) -> None:
        self._words, self._room_bytes = words, room_bytes
        self._masks = np.tril(np.full((8 * words,) * 2, 255, np.uint8), -1).view(np.uint64)
        self._waiting = [np.empty((0, words), np.uint64)]
        self._waiting_bytes = self.held = 0
        self._counted: list[tuple[Numbers, Integers]] = []

    def add(self, padded: NDArray[np.uint8], starts: NDArray[Any], lengths: NDArray[Any]) -> None:
        size = 8 * self._words
        everywhere = np.ndarray(len(padded) - size + 1, f"V{size}", padded, 0, 1)
        packed = everywhere[starts.astype(np.intp)].view(np.uint64).reshape(-1, self._words)
        packed &= self._masks.take(lengths, 0)
        packed.view(np.uint8)[:, -1] = lengths
        self._waiting.append(packed)
        self._waiting_bytes += packed.nbytes + 128
        if self._waiting_bytes >= self._room_bytes:
            self._count_waiting()

    def counted(self, kind: pa.DataType) -> tuple[pa.Array, Integers]:
        self._count_waiting()
        packed, counts = map(np.concatenate, zip(*self._counted, strict=True))
        if len(self._counted) > 1:
            rows, packed, firsts = _matched(packed)
            packed, counts = packed.take(firsts, 0), np.add.reduceat(counts.take(rows), firsts)
        octets = packed.view(np.uint8)
        sizes = octets[:, -1]
        data = octets[self._masks.view(np.uint8).astype(bool).take(sizes, 0)]
        return from_offsets(np.append(0, np.cumsum(sizes, dtype=np.int64)), data, kind), counts

    def _count_waiting(self) -> None:
        packed = np.concatenate(self._waiting)
        self._waiting, self._waiting_bytes = [packed[:0].copy()], 0
        if self._words == 1:
            packed.ravel().sort()
            firsts = _firsts(packed)
        else:
            _, packed, firsts = _matched(packed)
        self._counted.append((packed.take(firsts, 0), np.diff(firsts, append=len(packed))))
        self.held += len(firsts)


def _matched(packed: Numbers) -> tuple[Integers, Numbers, Integers]:
    """An order in which equal rows are neighbours, the rows in it, and where each kind starts."""
    hashes = np.zeros(len(packed), np.uint64)
    for word in packed.T:
        hashes ^= hashes >> np.uint64(32)
        hashes += word
        hashes *= _STIR
    hashes ^= hashes >> np.uint64(32)
    hashes *= _STIR
    rows, alike = sort_with_rows(hashes)
    ordered = packed.take(rows, 0)
    firsts = _firsts(ordered)
    collided = firsts[1:][alike[firsts[1:] - 1]]
    if len(collided):
        runs = np.append(0, np.cumsum(~alike))
        places = np.flatnonzero(np.isin(runs, runs[collided], kind="table"))
        exact = places[np.lexsort([*ordered[places].T, runs[places]])]
        rows[places], ordered[places] = rows[exact], ordered[exact]
        firsts = _firsts(ordered)
    return rows, ordered, firsts


def _firsts(ordered: Numbers) -> Integers:
    differs = np.zeros(len(ordered), bool)
    differs[:1] = True
    for word in ordered.T:
        differs[1:] |= word[1:] != word[:-1]
    return np.flatnonzero(differs)
