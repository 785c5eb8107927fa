"""Keys at the edges of their encoding. `tests/engine/test_keys.py` has the general order."""

import math
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrcluster import Job, JobFailedError, reducers
from tests.engine.reference import rank, scalars


def counted(keys):
    job = Job(lambda _, index: [(keys[index], 1)], reducer=reducers.Sum)
    return [(rank(key), count) for key, count in job.test(range(len(keys)))]


def expected(keys):
    return sorted(Counter(map(rank, keys)).items())


@given(st.integers(0, 1100), st.sampled_from([1, -1]), st.booleans())
def test_neighbouring_numbers_stay_apart_and_in_order(bits, sign, with_floats):
    steps = [0, 1, 255, 256, 0xFFFE, 0xFFFF, 0x10000, 1 << 24]
    keys = [sign * (1 << bits) + way * step for step in steps for way in (1, -1)]
    if with_floats:
        middle = sign * (2.0**bits if bits < 1024 else math.inf)
        keys += [middle, math.nextafter(middle, math.inf), math.nextafter(middle, -math.inf)]
    assert counted(keys) == expected(keys)


@given(st.text("\0\1\5\6\xff\xf8a", max_size=20), st.booleans(), st.booleans())
def test_no_content_passes_for_the_end_of_a_field(text, as_bytes, same_shape):
    whole = text.encode("latin-1") if as_bytes else text
    keys = [(whole[:cut], whole[cut:]) for cut in range(len(whole) + 1)]
    if not same_shape:
        keys += [whole, (whole,), *(((a,), b) for a, b in keys), *((a, (b,)) for a, b in keys)]
    found = counted(keys)
    assert found == expected(keys)
    assert all(a < b for a, b in pairwise(found))


not_keys = st.sampled_from([[], [1], {}, {1}, frozenset(), 1j, bytearray(b"a"), range(2), len])


@given(st.recursive(not_keys, lambda bad: st.tuples(scalars, bad), max_leaves=3), scalars)
def test_anything_else_is_refused_by_name(bad, good):
    with pytest.raises(JobFailedError, match="can't be a key"):
        counted([good, bad])
