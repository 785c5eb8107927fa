"""The form that a column happens to take shows neither in a result nor in a task's memory."""

import io
import math
from datetime import date
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from mrcluster import Job, JobFailedError, Step, batch, reducers
from mrcluster.columns import column
from tests.engine.harness import Pickles, cramped, run


@pytest.mark.parametrize("block_size", [2, 1000], ids=["in the merge", "in the map"])
def test_different_constants_are_not_spread_all_at_once(block_size):
    @batch
    def mapper(_, lines):
        for line in lines.to_pylist():
            for _ in range(10):
                yield ["k", "l"] * 20, line * 100

    with cramped(2000), mock.patch.object(column, "spread", wraps=column.spread) as spread:
        found = run(
            Job(mapper, reducer=lambda key, values: [(key, "".join(v[0] for v in values))]),
            "a\nb\nc\n",
            block_size=block_size,
        ).pairs
    assert found == [(key, "a" * 200 + "b" * 200 + "c" * 200) for key in "kl"]
    constants = [c.args[0] for c in spread.call_args_list if type(c.args[0]) is column.Constant]
    assert max(len(constant) for constant in constants) <= 80


@pytest.mark.parametrize("value", [(1, "a"), (1, (2, 3)), ("a", [1])])
def test_tuples_pass_through_batch_functions(value):
    def pairs(*_):
        return [(("k", 1), value), (("k", 1), value), (("l", 2), None)]

    @batch
    def first(keys, values):
        assert keys.type.names == values.type.value_type.names == ["f0", "f1"]
        return keys, pc.list_element(values, 0)

    same = batch(lambda keys, values: (keys, values))
    assert Job(pairs, reducer=first).test(["x"]) == [(("k", 1), value), (("l", 2), None)]
    assert Job(pairs, reducer=same).test(["x"]) == [(("k", 1), [value] * 2), (("l", 2), [None])]
    assert Job(steps=[Step(lambda *_: pairs()[:2]), Step(same)]).test(["x"]) == pairs()[:2]


def test_columns_that_are_merely_named_like_a_tuples_stay_a_dict():
    mapper = batch(lambda _, lines: (lines, pa.table({"f0": [1]})))
    assert Job(mapper).test(["x"]) == [("x", {"f0": 1})]


def test_text_does_not_become_bytes_in_a_batch():
    job = Job(lambda *_: [("a", 1), (b"b", 1)], reducer=batch(lambda keys, _: (keys, 1)))
    with pytest.raises(JobFailedError, match="text and bytes"):
        job.test(["x"])


def test_keys_nest_as_deep_as_promised():
    def nested(depth):
        return (nested(depth - 1),) if depth else 1

    def job(depth):
        return Job(lambda *_: [(nested(depth), 1)], reducer=reducers.Sum, output_format=Pickles)

    assert run(job(100), "x").pairs == [(nested(100), 1)]
    with pytest.raises(JobFailedError, match="nested 100 deep"):
        run(job(101), "x")


@pytest.mark.parametrize("kind", [reducers.Min, reducers.Max])
@pytest.mark.parametrize("last", [float, int])
@pytest.mark.parametrize("block_size", [2, 1000])
def test_a_nan_is_the_answer_wherever_it_falls(kind, last, block_size):
    numbers = {"a": [5.0], "b": [math.nan, last(1), last(9)]}
    job = Job(lambda _, line: [("k", number) for number in numbers[line]], reducer=kind)
    assert run(job, "a\nb\n", block_size=block_size).text == "k\tnan\n"


def test_a_batch_of_json_with_mixed_types_is_narrowed_to_its_record():
    job = Job(batch(lambda _, rows: (None, pc.add(rows["n"], 1))), input_format="jsonl")
    lines = '{"n": 1}\n{"n": "x"}\n{"n": 3}\n{"n": [1, "x"]}\n'
    with pytest.raises(JobFailedError, match=r"input\.txt:2"):
        run(job, lines)
    assert run(job, lines, settings={"jobs.max_bad_records": 2}).text == "2\n4\n"


def test_a_parquet_category_is_a_plain_column():
    file = io.BytesIO()
    pq.write_table(pa.table({"k": pa.array(["a", "b"]).dictionary_encode()}), file)
    job = Job(batch(lambda _, rows: (pc.utf8_upper(rows["k"]), None)), input_format="parquet")
    assert run(job, file.getvalue()).text == "A\nB\n"


def test_a_sum_of_numpy_integers_does_not_wrap():
    job = Job(lambda *_: [("k", np.uint8(200))] * 2, reducer=reducers.Sum)
    assert job.test(["x"]) == [("k", 400)]


def test_a_time_that_python_cannot_hold_is_explained():
    with pytest.raises(column.EmitError, match=r"timestamp\[s\] has no Python object"):
        column.to_objects(pa.array([10**15], pa.timestamp("s")))


@pytest.mark.parametrize("odd", [[], [1], None, (1, 2)])
def test_lists_are_joined_with_other_values_a_few_at_a_time(odd):
    values = [[str(number), "b"] * 50 for number in range(2000)]
    with mock.patch.object(column, "to_objects", wraps=column.to_objects) as to_objects:
        joined = column.concat([column.from_objects(values)[1:], column.from_objects([odd])])
    assert all(call.args[0].nbytes < 300_000 for call in to_objects.call_args_list)
    assert column.is_pickled(joined) == (odd != [])
    assert column.to_objects(joined) == [*values[1:], odd]


@pytest.mark.parametrize("day", [-719163, 2932897])
def test_a_date_that_python_cannot_hold_does_not_become_a_number(day):
    edges = pa.array([-719162, 2932896, day], pa.int32()).view(pa.date32())
    assert column.to_objects(edges[:2]) == [date.min, date.max]
    with pytest.raises(column.EmitError, match="has no Python object"):
        column.to_objects(edges)
