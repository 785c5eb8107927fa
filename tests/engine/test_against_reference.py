"""Whatever is emitted, however it is emitted and split, the answer is the reference's."""

import contextlib
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrcluster import Job, Mapper, Reducer, batch, reducers
from tests.engine.harness import Pickles, cramped, run
from tests.engine.reference import emitted, exactly, floats, integers, map_reduce, rank

pytestmark = pytest.mark.slow
shapes = st.fixed_dictionaries(
    {
        "block_size": st.sampled_from([9, 40, 1 << 20]),
        "buffers": st.sampled_from([None, 40, 300]),
        "style": st.sampled_from(["function", "class", "batch"]),
    }
)


def collect(key, values):
    yield key, list(values)


def mapper_for(style, pairs):
    def function(_, line):
        yield pairs[int(line)]

    class Class(Mapper):
        def map(self, _, line, context):
            context.write(*pairs[int(line)])

    @batch
    def in_bulk(_, lines):
        chosen = [pairs[int(line)] for line in lines.to_pylist()]
        return [key for key, _ in chosen], [value for _, value in chosen]

    return {"function": function, "class": Class, "batch": in_bulk}[style]


def answer(pairs, shape, **options):
    job = Job(mapper=mapper_for(shape["style"], pairs), output_format=Pickles, **options)
    with cramped(shape["buffers"]) if shape["buffers"] else contextlib.nullcontext():
        lines = "".join(f"{number}\n" for number in range(len(pairs)))
        return run(job, lines, block_size=shape["block_size"]).pairs


@given(emitted(), shapes, st.integers(1, 3))
def test_groups_keys_and_values(pairs, shape, count):
    found = answer(pairs, shape, reducer=collect, reducers=count)
    if count > 1:
        found.sort(key=lambda pair: rank(pair[0]))
    assert exactly(found) == exactly(map_reduce(pairs, collect))


@given(emitted(), shapes, st.booleans())
@settings(max_examples=60)
def test_a_total_order(pairs, shape, descending):
    options = {"reducers": 3, "total_order": True, "descending": descending}
    found = answer(pairs, shape, reducer=reducers.Identity, **options)
    groups = map_reduce(pairs, collect)[:: -1 if descending else 1]
    assert exactly(found) == exactly([(key, value) for key, values in groups for value in values])


@given(emitted(), shapes)
@settings(max_examples=40)
def test_a_combiner_that_changes_nothing(pairs, shape):
    class Same(Reducer):
        def reduce(self, key, values, context):
            for value in values:
                context.write(key, value)

    found = answer(pairs, shape, combiner=Same, reducer=collect)
    assert exactly(found) == exactly(map_reduce(pairs, collect))


@given(emitted(), shapes)
@settings(max_examples=40)
def test_map_only_keeps_input_order(pairs, shape):
    assert exactly(answer(pairs, shape)) == exactly(pairs)


halves = st.integers(-99, 99).map(lambda number: number / 2)
exact_numbers = [st.just(1), st.just(2**62), st.just(True), st.integers(-9, 9), integers]
exact_numbers += [st.fractions(max_denominator=5), st.just(Fraction(1, 3))]


@given(
    st.one_of(
        emitted(st.sampled_from(exact_numbers)),
        emitted(st.sampled_from([halves, st.just(0.5), st.just(1), halves | st.integers(0, 9)])),
    ),
    shapes,
    st.sampled_from(reducers.FOLDS),
)
@settings(max_examples=150)
def test_built_in_reducers(pairs, shape, kind):
    python = {"Sum": sum, "Min": min, "Max": max, "Count": len}[kind.__name__]
    expected = map_reduce(pairs, lambda key, values: [(key, python(values))])
    assert exactly(answer(pairs, shape, reducer=kind)) == exactly(expected)


@given(emitted(st.just(floats)), shapes, st.sampled_from(reducers.FOLDS))
@settings(max_examples=80)
def test_column_kernels_round_as_the_plain_code_does(pairs, shape, kind):
    shape |= {"buffers": None, "block_size": 1 << 20}
    expected = map_reduce(pairs, kind().reduce)
    assert exactly(answer(pairs, shape, reducer=kind)) == exactly(expected)


@given(st.lists(st.tuples(st.tuples(st.sampled_from("abc"), integers), st.integers(0, 9))), shapes)
@settings(max_examples=50)
def test_secondary_sort(pairs, shape):
    def history(user, values, context):
        yield user, [(context.key, value) for value in values]

    found = answer(
        pairs,
        shape,
        reducer=history,
        group_key=lambda k: k[0],
        sort_key=lambda k: -k[1],
        reducers=2,
    )
    latest_first = sorted(pairs, key=lambda pair: -pair[0][1])
    assert sorted(found) == map_reduce([(k[0], (k, v)) for k, v in latest_first], collect)


@given(emitted(st.sampled_from([st.just(1), st.integers(0, 9)])), shapes)
@settings(max_examples=40)
def test_a_batch_reducer_gets_whole_groups(pairs, shape):
    pairs = [(repr(key), value) for key, value in pairs]
    found = answer(pairs, shape, reducer=batch(lambda keys, values: (keys, values)))
    assert found == map_reduce(pairs, collect)
