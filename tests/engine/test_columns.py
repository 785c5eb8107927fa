"""The numpy kernels give what plain Python gives, at sizes where each of their paths is taken."""

import random
from collections import Counter
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest

from mrcluster.columns import buffers, column, counting, sorting, texts


def strings(seed, count):
    """Few letters and shared stretches, so that rows tie at every depth."""
    chance = random.Random(seed)
    stems = [
        bytes(chance.choices(b"\0a\xff", k=chance.choice([0, 3, 7, 9, 40, 300]))) for _ in "ab"
    ]
    shared = chance.choice([b"", b"x" * 5, b"x" * 280])

    def piece():
        return bytes(chance.choices(b"\0\1ab\xff", k=chance.randrange(5)))

    return [shared + piece() + chance.choice(stems) + piece() for _ in range(count)]


@pytest.mark.parametrize("seed", range(30))
def test_argsort_is_a_stable_sort(seed):
    rows = strings(seed, [0, 1, 300, 3000][seed % 4] + seed)
    found = sorting.argsort(pa.array([b"before", *rows], pa.binary()).slice(1))
    assert found.tolist() == sorted(range(len(rows)), key=rows.__getitem__)


@pytest.mark.parametrize("stir", [counting._STIR, np.uint64(1 << 62)], ids=["hash", "collisions"])
@pytest.mark.parametrize("room_bytes", [500, 1 << 20])
def test_short_keys_are_counted_and_long_ones_returned(stir, room_bytes):
    chance = random.Random(1)
    kinds = [bytes(chance.choices(b"\0\7\x0f", k=chance.randrange(19))) for _ in range(300)]
    rows = chance.choices(kinds, k=3000)
    counter, long = counting.ShortKeyCounter(pa.binary(), room_bytes), []
    with mock.patch.object(counting, "_STIR", stir):
        for start in range(0, len(rows), 100):
            long += counter.add(pa.array(rows).slice(start, 100)).to_pylist()
        keys, counts = counter.counted()
    assert long == [row for row in rows if len(row) > 15]
    expected = Counter(row for row in rows if len(row) <= 15)
    assert sorted(zip(keys.to_pylist(), counts, strict=True)) == sorted(expected.items())


@pytest.mark.parametrize("odd", [[], [b"", b"abcdef"], [None]], ids=["even", "uneven", "null"])
def test_rows_of_one_length_are_moved_and_joined_like_any(odd):
    rows = [number.to_bytes(3, "little") for number in range(600)] + odd
    array = pa.array([b"before", *rows]).slice(1)
    assert (buffers.even_rows(array) is None) == bool(odd)
    assert column.take(array, np.arange(len(rows))[::-1]).to_pylist() == rows[::-1]
    joined = texts.join(array, b"", b"\0", array, separator=b", ")
    assert joined.to_pylist() == [
        None if row is None else b", ".join([row, b"", b"\0", row]) for row in rows
    ]
