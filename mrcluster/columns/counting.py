"""Counting equal strings. Most that repeat are short, and those are sorted as integers, which
misses the processor's cache far less often than a hash table does.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from mrcluster.columns.column import Integers, from_offsets, to_offsets

_SHORT = 7
"""Bytes that fit in an integer beside their length."""
_MASKS = np.array([(1 << 8 * n) - 1 for n in range(_SHORT + 1)], "<u8")
_ROWS_AT_A_TIME = 1 << 15


def count_distinct(strings: pa.Array) -> tuple[pa.Array, Integers]:
    """Each distinct row of a string or binary array with no nulls, and how often it occurs."""
    short, long = [], []
    for start in range(0, len(strings), _ROWS_AT_A_TIME):
        some = strings.slice(start, _ROWS_AT_A_TIME)
        offsets, data = to_offsets(some)
        lengths = np.diff(offsets)
        is_short = lengths <= _SHORT
        rows = np.flatnonzero(is_short)
        padded = np.concatenate([data, np.zeros(8, np.uint8)])
        lengths = lengths.take(rows).astype(np.intp)
        packed = np.ndarray(len(padded) - 7, "<u8", padded, 0, 1)[offsets.take(rows)]
        packed &= _MASKS.take(lengths)
        packed.view(np.uint8)[_SHORT::8] = lengths
        short.append(packed)
        long.append(some.take(np.flatnonzero(~is_short)))
    packed = np.concatenate(short)
    packed.sort()
    firsts = np.flatnonzero(np.append(True, packed[1:] != packed[:-1])[: len(packed)])
    octets = packed[firsts].view(np.uint8).reshape(-1, 8)
    sizes = octets[:, _SHORT]
    edges = np.append(0, np.cumsum(sizes, dtype=np.int64))
    distinct = from_offsets(edges, octets[np.arange(8) < sizes[:, None]], strings.type)
    coded = pa.concat_arrays(long).dictionary_encode()
    counts = [np.diff(firsts, append=len(packed)), np.bincount(coded.indices.to_numpy())]
    return pa.concat_arrays([distinct, coded.dictionary]), np.concatenate(counts)
