"""Keys with few values skip a Python combiner, but only where that can't change the answer."""

from unittest import mock

import numpy as np
import pytest

from mrcluster import Job, Reducer, batch, reducers
from mrcluster.columns import column
from mrcluster.task.combining import Combiner
from tests.engine.harness import Pickles, run

KEYS = 9000


def pairs(*_):
    for number in range(KEYS):
        yield number, 5
        yield number, 7
    for _ in range(100):
        yield -1, 2


def total(key, values):
    yield key, sum(values)


def answer(combiner, reducer):
    result = run(Job(pairs, combiner, reducer, output_format=Pickles), "x")
    return dict(result.pairs), result.counters["COMBINE_INPUT_RECORDS"]


@pytest.mark.parametrize("combiner", [total, lambda key, values: [(key, sum(values))]])
def test_only_the_key_with_many_values_is_combined(combiner):
    assert answer(combiner, total) == (dict.fromkeys(range(KEYS), 12) | {-1: 200}, 100)


def test_a_combiner_that_changes_a_lone_value_gets_every_key():
    def tally(key, values):
        yield key, len(list(values))

    assert answer(tally, total) == (dict.fromkeys(range(KEYS), 2) | {-1: 100}, 2 * KEYS + 100)


def test_a_combiner_that_fails_on_a_lone_value_gets_every_key():
    def first_two(key, values):
        values = list(values)
        yield key, values[0] + values[1]

    assert answer(first_two, total)[0] == dict.fromkeys(range(KEYS), 12) | {-1: 4}


def test_a_combiner_with_state_gets_every_key():
    class Total(Reducer):
        def setup(self, context):
            self.seen = 0

        def reduce(self, key, values, context):
            context.write(key, sum(values))

    assert answer(Total, Total)[1] == 2 * KEYS + 100


def test_trying_a_combiner_out_leaves_its_counters_alone():
    def counted(key, values, context):
        context.counter("job", "calls").increment()
        yield key, sum(values)

    assert run(Job(pairs, counted, total), "x").counters["calls"] == 1


def test_late_maps_leave_one_reducer_no_more_than_a_value_for_each_key():
    result = run(Job(pairs, total, total), "x\n" * 10, block_size=2)
    assert result.counters["REDUCE_INPUT_RECORDS"] == 8 * (2 * KEYS + 1) + 2 * (KEYS + 1)


def test_a_large_shared_value_is_not_copied_for_every_key():
    text = "x" * 10_000

    def mapper(*_):
        yield from ((number, text) for number in [*range(KEYS), 0, 0])

    job = Job(mapper, lambda key, values: [(key, next(values))], lambda key, _: [(key, None)])
    with mock.patch.object(column, "spread", wraps=column.spread) as spread:
        counters = run(job, "x").counters
    assert max(column.hidden_bytes(call.args[0]) for call in spread.call_args_list) < 1 << 20
    assert counters["MAP_OUTPUT_MATERIALIZED_BYTES"] < KEYS * len(text) // 2


@pytest.mark.parametrize("value", [1, b"x" * 1000], ids=["many keys", "large values"])
def test_a_spill_leaves_room_to_combine_and_sort_it(value):
    @batch
    def mapper(_, lines):
        for start in range(0, 150_000 if value == 1 else 6000, 500):
            keys = (start + np.arange(500)) * 9 // 10
            yield keys, 1 if value == 1 else [value] * 500

    spy = mock.patch.object(Combiner, "combine", autospec=True, side_effect=Combiner.combine)
    with mock.patch("mrcluster.task.buffer._MOST_MEMORY_BYTES", 16 << 20), spy as combine:
        run(Job(mapper, reducer=reducers.Max), "x")
    spills = [call.args[1] for call in combine.call_args_list]
    assert max(64 * len(each) + 2 * each.values.nbytes for each in spills) < 5 << 20
