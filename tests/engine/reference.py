"""MapReduce in ten lines, and generated keys and values to hold the engine to it."""

import math
from datetime import UTC, date, datetime, timedelta, timezone

from hypothesis import strategies as st


def map_reduce(pairs, reducer):
    groups = {}
    for key, value in pairs:
        groups.setdefault(rank(key), (key, []))[1].append(value)
    return [pair for _, group in sorted(groups.items()) for pair in reducer(*group)]


def rank(key):
    """The documented order, by Python's own comparisons."""
    if isinstance(key, str | bytes):
        return int(isinstance(key, bytes)), key
    if isinstance(key, int | float):
        return (2, 1) if key != key else (2, 0, key)
    if isinstance(key, datetime):
        offset = key.utcoffset()
        moment = key.replace(tzinfo=None) - datetime.min - (offset or timedelta())
        return 3, moment, 1 if offset is None else 2
    if isinstance(key, date):
        return 3, key - date.min, 0
    return (5,) if key is None else (4, tuple(map(rank, key)))


def exactly(value):
    """Equal only if the types are too. Tells 1 from 1.0 and 0.0 from -0.0; NaN equals NaN."""
    if isinstance(value, list | tuple):
        return type(value).__name__, [exactly(item) for item in value]
    if isinstance(value, dict):
        return "dict", exactly(list(value.items()))
    return repr(value)


EDGES = [0, 1, -1, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63), 2**63, 2**31, -(2**31)]
texts = st.text("ab\0\x7fé\uffff\U0001f600", max_size=3) | st.text(max_size=12)
integers = st.sampled_from(EDGES) | st.integers(-3, 3) | st.integers()
floats = st.sampled_from([0.0, -0.0, 1.0, 2.0**53, math.nan, -math.nan, math.inf]) | st.floats()
zones = st.sampled_from([None, UTC, timezone(timedelta(hours=2))])
KINDS = [
    texts,
    st.sampled_from(["a", "\ud800", "\udc80z", "\ue000"]),
    st.binary(max_size=3) | st.sampled_from([b"\0", b"\0\xff", b"\0\1", b"a"]),
    integers,
    st.sampled_from([10**400, 10**400 + 1, -(10**400), -(10**400) - 1, -(10**500), 10**30 + 7]),
    floats,
    st.booleans(),
    st.none(),
    st.dates(),
    st.datetimes(timezones=zones),
]
scalars = st.one_of(KINDS)
any_keys = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5)
key_kinds = st.one_of(
    st.sampled_from([*KINDS, any_keys, integers | floats | st.booleans()]),
    st.sampled_from(KINDS).map(lambda kind: kind | st.none()),
    st.tuples(st.sampled_from(KINDS), st.sampled_from(KINDS)).map(lambda two: st.tuples(*two)),
)
containers = st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2)
rows = st.fixed_dictionaries({"a": integers | st.none(), "b": texts, "c": scalars | containers})
value_kinds = st.one_of(
    key_kinds,
    st.sampled_from([st.just(1), st.just(None), rows, containers, containers | scalars]),
    st.sampled_from(KINDS).map(lambda kind: st.lists(kind, max_size=3)),
)


@st.composite
def emitted(draw, values=value_kinds):
    """Stretches of pairs, each of its own kinds, over few enough keys that they repeat."""
    pairs = []
    for _ in range(draw(st.integers(1, 3))):
        keys = draw(st.lists(draw(key_kinds), min_size=1, max_size=6))
        size = draw(st.integers(0, 25))
        pair = st.tuples(st.sampled_from(keys), draw(values))
        pairs += draw(st.lists(pair, min_size=size, max_size=size))
    return pairs
