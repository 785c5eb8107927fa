import random
from collections import namedtuple
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.groups import Groups, unite
from mrcluster.columns.sorting import argsort
from tests.engine.reference import any_keys, exactly, key_kinds, rank, value_kinds

columns_of = lambda kinds: kinds.flatmap(lambda kind: st.lists(kind, min_size=1, max_size=12))  # noqa: E731


def sign(a, b):
    return (a > b) - (a < b)


@given(columns_of(key_kinds), any_keys)
def test_encoded_keys_compare_as_the_keys_do(keys, other):
    for a in keys:
        for b in [*keys, other]:
            assert sign(key_codec.encode_one(a), key_codec.encode_one(b)) == sign(rank(a), rank(b))


@given(columns_of(key_kinds), st.integers(0, 3))
def test_a_column_encodes_as_its_keys_do_one_by_one(keys, skip):
    column = key_codec.from_objects(keys).slice(min(skip, len(keys) - 1))
    expected = list(map(key_codec.encode_one, keys[min(skip, len(keys) - 1) :]))
    assert key_codec.encode(column).to_pylist() == expected


@given(columns_of(key_kinds))
def test_descending_is_the_exact_reverse(keys):
    order = key_codec.encode_fields([key_codec.from_objects(keys)], True).to_pylist()
    ranks = [rank(keys[row]) for row in sorted(range(len(keys)), key=order.__getitem__)]
    assert ranks == sorted(map(rank, keys), reverse=True)


@given(st.lists(columns_of(value_kinds), min_size=1, max_size=3))
def test_columns_give_back_what_went_in(parts):
    joined = col.concat([col.from_objects(part) for part in parts])
    assert exactly(col.to_objects(joined)) == exactly([item for part in parts for item in part])


def test_sorting_where_few_rows_start_alike():
    rng = random.Random(2)
    rows = [rng.randbytes(9) for _ in range(3000)]
    rows += [row[:size] + rng.randbytes(9 - size) for row in rows[:30] for size in (6, 7, 8, 9)]
    assert argsort(pa.array(rows)).tolist() == sorted(range(len(rows)), key=rows.__getitem__)


@pytest.mark.parametrize("make", [int, "{:012}".format, "a long shared start {}".format])
def test_one_repeat_among_many_distinct_keys_is_found(make):
    numbers = random.Random(1).sample(range(10**9), 20_000)
    keys = [make(number) for number in [*numbers, numbers[15_000]]]
    united = unite(Groups.of_pairs(key_codec.from_objects(keys), col.Constant(1, len(keys))))
    assert np.bincount(united.counts).tolist() == [0, 19_999, 1]


def test_keys_stay_in_their_partitions():
    """Users rely on a key being in the same part file from one version to the next."""
    keys = ["hello", "é", b"raw", 7, 2.5, None, ("a", 1), date(2020, 2, 29)]
    encoded = key_codec.encode(key_codec.from_objects(keys))
    assert key_codec.hash_partitions(encoded, 1000).tolist() == [
        610,
        253,
        759,
        719,
        98,
        909,
        475,
        488,
    ]


@pytest.mark.parametrize("make", [int, (1024).__mul__, str, "{:016}".format, "{:030}".format])
@pytest.mark.parametrize("partitions", [2, 7, 16])
def test_similar_keys_spread_evenly(make, partitions):
    encoded = key_codec.encode(key_codec.from_objects(list(map(make, range(20_000)))))
    shares = np.bincount(key_codec.hash_partitions(encoded, partitions)) * partitions / 20_000
    assert len(shares) == partitions and np.allclose(shares, 1, atol=0.12)


def test_a_named_tuple_equals_a_tuple():
    point = namedtuple("point", "x y")
    assert key_codec.encode_one(point(1, "a")) == key_codec.encode_one((1.0, "a"))


@pytest.mark.parametrize("key", [[1], {1: 2}, {1}, Decimal(1), np.int64(1), ("a", [1]), object()])
def test_any_other_key_is_refused(key):
    with pytest.raises(col.EmitError, match="can't be a key"):
        key_codec.from_objects(["fine", key])


def test_nesting_is_limited():
    key = ()
    for _ in range(key_codec.MAX_DEPTH - 1):
        key = (key,)
    assert len(key_codec.encode(key_codec.from_objects([key]))) == 1
    with pytest.raises(col.EmitError, match="nested"):
        key_codec.from_objects([(key,)])
