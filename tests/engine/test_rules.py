"""What a job may rely on, and the slips that must never give a quiet wrong answer."""

import json
import math
import tarfile
from datetime import date, datetime
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from mrcluster import Job, JobFailedError, Mapper, Reducer, Source, Step, batch, formats, reducers
from mrcluster.job.errors import JobDefinitionError, SettingError
from mrcluster.proto.task_pb2 import Failure
from tests.engine.harness import Pickles, cramped, run

BUDGET = "mrcluster.max.bad.records"


def words(_, line):
    for word in line.split():
        yield word, 1


def total(key, values):
    yield key, sum(values)


def emitting(*pairs):
    return lambda *_: list(pairs)


def failure(job, content="a b\nc\n", **options):
    with pytest.raises(JobFailedError) as caught:
        run(job, content, **options)
    return caught.value


def test_counters():
    result = run(Job(words, total, total), {"1": "a b a\n", "2": "b\nc\n"})
    assert result.text == "a\t2\nb\t2\nc\t1\n"
    expected = {
        "MAP_INPUT_RECORDS": 3,
        "MAP_OUTPUT_RECORDS": 5,
        "COMBINE_INPUT_RECORDS": 5,
        "COMBINE_OUTPUT_RECORDS": 3,
        "REDUCE_INPUT_GROUPS": 3,
        "REDUCE_INPUT_RECORDS": 3,
        "REDUCE_OUTPUT_RECORDS": 3,
        "BYTES_READ": 10,
        "BYTES_WRITTEN": 12,
    }
    assert {name: result.counters[name] for name in expected} == expected


def test_numbers_sort_as_numbers():
    job = Job(lambda _, line: [(int(line), None)], reducer=reducers.Identity)
    assert run(job, "10\n9\n100\n-1\n").text == "-1\n9\n10\n100\n"


def test_none_and_nan_are_keys():
    keys = [None, "k", math.nan, None, float("nan")]
    job = Job(emitting(*[(key, 0) for key in keys]), reducer=reducers.Count)
    assert run(job, "x").text == "k\t1\nnan\t2\n2\n"


@pytest.mark.parametrize("late", [0, 50_000])
def test_a_value_is_what_it_was_when_emitted(late):
    def mapper(_, line):
        yield from [("k", 1)] * late
        seen = []
        for word in line.split():
            seen.append(word)
            yield "k", seen
            yield "k", (0, seen)

    found = Job(mapper, reducer=reducers.Identity).test(["a b"])[late:]
    assert [value for _, value in found] == [["a"], (0, ["a"]), ["a", "b"], (0, ["a", "b"])]


def test_a_batch_array_that_is_used_again():
    @batch
    def mapper(_, lines):
        numbers = np.zeros(2, np.int64)
        for _ in range(2):
            numbers += 1
            yield "k", numbers

    assert Job(mapper, reducer=reducers.Sum).test(["x"]) == [("k", 6)]


def test_what_a_batch_function_may_return():
    @batch
    def mapper(offsets, lines):
        lengths = pc.utf8_length(lines)
        yield (lines.dictionary_encode(), 7), pa.table({"n": lengths})
        yield pa.chunked_array([lines.cast(pa.large_string())]), pa.scalar(0.5)
        yield "all", pc.sum(lengths)

    assert Job(mapper).test(["ab"]) == [(("ab", 7), {"n": 2}), ("ab", 0.5), ("all", 2)]
    uneven = Job(batch(lambda offsets, lines: (lines, [1, 2, 3])))
    assert "equally long" in str(failure(uneven))


def test_classes_may_write_and_yield_from_every_method():
    class Both(Mapper):
        def setup(self, context):
            yield "setup", context.params["word"]

        def map(self, key, value, context):
            context.write("wrote", value)
            yield "yielded", value

        def cleanup(self, context):
            context.write("cleanup", None)

    expected = [("setup", "hi"), ("wrote", "x"), ("yielded", "x"), ("cleanup", None)]
    assert Job(Both).test(["x"], params={"word": "hi"}) == expected


def test_text_lines():
    pairs = [
        (None, "value"),
        ("key", None),
        (("a", 1, None), (2.5, True)),
        (date(2020, 1, 2), datetime(2020, 1, 2, 3, 4)),
        (b"raw", ["é", {"a": None}]),
        ("back\\slash", 1e22),
    ]
    lines = [
        "value",
        "key",
        "a\t1\t\t2.5\tTrue",
        "2020-01-02\t2020-01-02T03:04:00",
        'raw\t["é", {"a": null}]',
        "back\\slash\t1e+22",
    ]
    assert run(Job(emitting(*pairs)), "x").text.splitlines() == lines
    assert [run(Job(emitting(pair)), "x").text[:-1] for pair in pairs] == lines


def returns_a_pair(_, line):
    return line, 1


def yields_a_word(_, line):
    yield "NY"


def yields_three(_, line):
    yield line, 1, 2


def stops(_, line):
    return [(next(iter(())), 1)]


def mean(key, values):
    yield key, sum(values) / len(list(values))


def length(key, values):
    yield key, len(values)


def passes_the_stream(key, values):
    yield key, values


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapper": returns_a_pair}, r"input.txt:1.*returned \('a b', 1\)"),
        ({"mapper": yields_a_word}, "'NY' is not a pair"),
        ({"mapper": yields_three}, "is not a pair"),
        ({"mapper": stops}, "StopIteration"),
        ({"mapper": lambda _, line: [(line if line != "c" else [1], 1)]}, r"txt:2: 'c'.*a tuple"),
        ({"mapper": emitting(("a", "x\ny"))}, 'line break.*"jsonl"'),
        ({"mapper": emitting(("a", "x\ry"))}, "line break"),
        ({"mapper": emitting(("a", object()))}, "can't be written as text"),
        ({"mapper": emitting(("a", "1")), "reducer": reducers.Sum}, "key: 'a'.*reducers.Sum can't"),
        ({"mapper": words, "reducer": mean}, "key: 'a'.*read once"),
        ({"mapper": words, "reducer": length}, r"list\(values\)"),
        ({"mapper": words, "reducer": passes_the_stream}, "can't be pickled"),
        ({"mapper": words, "reducer": lambda key, values: sum(values)}, "returned 1"),
        ({"mapper": words, "reducer": total, "output_value": str}, "declares output_value=str"),
        ({"mapper": words, "reducer": total, "map_output_key": int}, "txt:1.*map_output_key=int"),
        ({"mapper": words, "combiner": emitting(("z", 1)), "reducer": total}, "combiner.*key 'z'"),
        (
            {"mapper": words, "combiner": lambda k, v: [(k, str(sum(v)))], "reducer": total},
            "combiner.*int into str",
        ),
        (
            {"mapper": words, "reducer": total, "reducers": 2, "partitioner": lambda k, n: n},
            "partitioner.*from 0 to 1",
        ),
        ({"mapper": lambda k, v, context: context.output("x")}, "no output named 'x'"),
        ({"mapper": lambda k, v, context: context.params["x"]}, "-D x=VALUE"),
        ({"mapper": lambda _, row: row["city"]}, 'input_format="csv"'),
    ],
)
def test_a_slip_is_an_error(options, message):
    with pytest.raises(JobFailedError, match=f"(?s){message}") as caught:
        run(Job(**options), "a b\nc\n")
    assert caught.value.failure.kind == Failure.JOB
    assert "mrcluster/task" not in str(caught.value)


class Misspelt(Mapper):
    def mapper(self, key, value, context):
        pass


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapper": Misspelt}, r"has no map\(\)"),
        ({"reducer": type("Empty", (Reducer,), {})}, r"has no reduce\(\)"),
        ({"mapper": words, "combiner": total}, "needs a reducer"),
        ({"mapper": lambda line: []}, r"must take \(key, value\)"),
        ({"mapper": words(0, "")}, "must be a function or a class"),
        ({"mapper": words, "reducers": total}, "goes in `reducer`"),
        ({"mapper": words, "reduser": total}, "nearest is `reducer`"),
        ({"combiner": total, "reducer": reducers.Count}, "Leave the combiner out"),
        ({"mapper": words, "reducer": sum}, "Use reducers.Sum"),
        ({"mapper": words, "reducer": max}, "Use reducers.Max"),
        ({"input_format": "xlsx"}, "not an input format"),
        ({"mapper": words, "steps": [Step()]}, "go in each Step"),
        ({"output_value": list[int]}, "plain type"),
    ],
)
def test_a_job_that_cannot_work_is_refused_at_once(options, message):
    with pytest.raises(JobDefinitionError, match=message):
        Job(**options)


def test_settings():
    def mapper(_, line, context):
        yield context.params["mapreduce.job.reduces"], context.params["my.key"]

    known = {"mapred.reduce.tasks": 2, "my.key": "v", "mapreduce.map.java.opts": "-Xmx1g"}
    assert Job(mapper).test(["x"], params=known) == [("2", "v")]
    with pytest.raises(SettingError, match=r"nearest known one is `mapreduce\.job\.reduces`"):
        Job(mapper).test(["x"], params={"mapreduce.job.reducers": 2})
    with pytest.raises(SettingError, match="unknown encoding"):
        Job(mapper).test(["x"], params={"mrcluster.input.encoding": "klingon"})


def as_int(_, line):
    yield "before", 1
    yield "sum", int(line)


@batch
def as_ints(_, lines, context):
    context.write_batch("before", [1] * len(lines))
    return "sum", lines.cast(pa.int64())


@pytest.mark.parametrize("mapper", [as_int, as_ints])
@pytest.mark.parametrize("block_size", [3, 1000])
def test_a_failure_shows_the_traceback_file_line_and_record(mapper, block_size):
    error = failure(Job(mapper, reducer=total), "4\r\nx\n6\n", block_size=block_size)
    assert f"in {mapper.__name__}\n" in str(error)
    assert "input.txt:2: 'x'" in str(error)
    assert "mrcluster/task" not in str(error)


@pytest.mark.parametrize("mapper", [as_int, as_ints])
def test_a_skipped_record_emits_nothing_and_is_saved(mapper):
    result = run(Job(mapper, reducer=total), b"4\nx\n6\n\xff\n\n", settings={BUDGET: 3})
    assert result.text == "before\t2\nsum\t10\n"
    assert (result.counters["MAP_INPUT_RECORDS"], result.counters["MAP_SKIPPED_RECORDS"]) == (5, 3)
    saved = [json.loads(line) for line in result.files["_bad/step-1-m-00000.jsonl"].splitlines()]
    assert [(entry["line"], entry["record"]) for entry in saved] == [
        (2, "x"),
        (4, "\udcff"),
        (5, ""),
    ]


def test_a_budget_of_bad_json_lines():
    lines = "".join("{broken\n" if n in (5, 500, 999) else f"{n}\n" for n in range(1000))
    job = Job(lambda *_: [("n", 1)], reducer=total, input_format="jsonl")
    assert "input.txt:6: '{broken'" in str(failure(job, lines))
    assert run(job, lines, settings={BUDGET: 3}).text == "n\t997\n"
    assert "input.txt:1000" in str(failure(job, lines, settings={BUDGET: 2}))


def test_a_failing_spill_is_not_a_bad_record_and_cannot_be_swallowed():
    def mapper(_, line, context):
        for number in range(100):
            try:  # noqa: SIM105
                context.write(number, 1)
            except Exception:
                pass

    with cramped(40):
        error = failure(Job(mapper, lambda k, v: 1 / 0, total))
    assert "combiner <lambda> raised ZeroDivisionError" in str(error)


def test_a_batch_reducer_is_narrowed_to_its_key():
    @batch
    def reducer(keys, values):
        return keys.cast(pa.int64()), pc.list_value_length(values)

    assert failure(Job(words, reducer=reducer), "1 2 x 3").failure.location.key == "'x'"


def test_a_hot_key_streams_and_may_be_left_unread():
    def reducer(key, values):
        yield key, next(values) if key == "hot" else sum(values)

    job = Job(lambda _, line: [("hot", int(line)), ("warm", int(line))], reducer=reducer)
    with cramped(40):
        result = run(job, "".join(f"{n}\n" for n in range(1, 201)), block_size=100)
    assert result.text == "hot\t1\nwarm\t20100\n"
    assert result.counters["REDUCE_INPUT_GROUPS"] == 2


def test_streamed_values_that_are_kept_for_later_are_an_error():
    class Keeper(Reducer):
        def reduce(self, key, values):
            self.kept = values

        def cleanup(self, context):
            yield "sum", sum(self.kept)

    job = Job(lambda _, line: [("hot", number) for number in range(100)], reducer=Keeper)
    with cramped(40):
        assert "only during the call" in str(failure(job))


@pytest.mark.parametrize("offset", [0, 6, 14, 100])
def test_damaged_map_output_is_blamed_on_its_map(offset):
    def damage(paths):
        data = bytearray(paths[1].read_bytes())
        data[offset] ^= 1
        paths[1].write_bytes(data)

    found = failure(Job(words, reducer=total), block_size=4, after_maps=damage).failure
    assert (found.kind, found.map_index) == (Failure.MAP_OUTPUT, 1)


def test_partitioners():
    def parts(**options):
        job = Job(
            emitting(*[((n % 3, n), None) for n in range(9)]), reducer=reducers.Identity, **options
        )
        files = run(job, "x", settings={"mapreduce.job.reduces": 4}).files
        return [{line[0] for line in files[name].decode().splitlines()} for name in sorted(files)]

    assert parts(partitioner=lambda key, count: count - 1 - key[0]) == [set(), {"2"}, {"1"}, {"0"}]
    assert sum(map(len, parts(partition_key=lambda key: key[0]))) == 3


def test_a_total_order_is_balanced_even_on_sorted_input():
    job = Job(input_format="key_value", reducer=reducers.Identity, total_order=True, reducers=4)
    lines = "".join(f"{number:06}\tv\n" for number in range(200_000))
    result = run(job, lines)
    assert result.text == lines
    assert max(map(len, result.files.values())) < len(lines) / 3


def test_steps_keep_types_between_them():
    first = Step(
        lambda _, line: [((line, 1), {"when": date(2020, 1, 1)})], reducer=reducers.Identity
    )
    job = Job(
        steps=[first, Step(lambda key, value: [(key[1], value["when"])])], output_format=Pickles
    )
    with cramped(40):
        result = run(job, "".join(f"{n}\n" for n in range(30)), block_size=900)
    assert result.pairs == [(1, date(2020, 1, 1))] * 30
    assert len(result.plans[1].splits) > 1


def test_sources_named_outputs_and_side_files(tmp_path):
    (tmp_path / "rate.txt").write_text("3")
    with tarfile.open(tmp_path / "more.tgz", "w:gz") as archive:
        archive.add(tmp_path / "rate.txt", "inner.txt")

    def priced(_, row, context):
        with open("r") as one, open("unpacked/inner.txt") as other:
            yield row["item"], int(one.read()) * int(other.read())
        context.output("seen").write(None, {"file": context.input_file})

    job = Job(
        mapper=words,
        sources={"text": Source(), "table": Source(priced, "csv")},
        reducer=total,
        outputs={"seen": "jsonl", "unused": "text"},
        files=[f"{tmp_path}/rate.txt#r"],
        archives=[f"{tmp_path}/more.tgz#unpacked"],
    )
    result = run(job, {"text=a.txt": "tea tea", "table=b.csv": "item,n\ntea,1\n"})
    assert result.files == {"part-r-00000": b"tea\t11\n", "seen-m-00001": b'{"file": "b.csv"}\n'}
    assert job.test({"text": ["tea"], "table": [{"item": "tea"}]}) == [("tea", 10)]


def test_no_records_still_give_every_part():
    assert run(Job(words, reducer=total, reducers=2), "").files == {
        "part-r-00000": b"",
        "part-r-00001": b"",
    }


def test_the_context_has_a_groups_first_key_before_any_value_is_read():
    job = Job(
        emitting((("a", 2), 1), (("a", 1), 1), (("b", 3), 1)),
        reducer=lambda _, values, context: [(context.key, sum(values))],
        group_key=lambda key: key[0],
    )
    assert job.test(["x"]) == [(("a", 1), 2), (("b", 3), 1)]


def test_a_test_run_counts_reducers_as_a_real_one_does():
    job = Job(words, reducer=lambda key, _, context: [(key, context.reducers)], reducers=2)
    asked = {"mapreduce.job.reduces": 3}
    assert job.test(["a"], params=asked) == [("a", 3)]
    assert run(job, "a", settings=asked).text == "a\t3\n"


def test_a_test_run_refuses_an_unknown_source():
    with pytest.raises(JobDefinitionError, match=r"\['orders'\]"):
        Job(sources={"orders": Source(words)}).test({"order": ["a"]})


def test_a_misuse_before_a_skipped_record_is_named():
    job = Job(lambda _, line: [([1] if line == "list" else int(line), 1)])
    error = failure(job, "x\nlist\n3\nx\n", settings={BUDGET: 2})
    assert "input.txt:2: 'list'" in str(error)
    assert "can't be a key" in str(error)


class WritesText(formats.OutputFormat):
    def encode(self, key, value):
        return f"{key}\n"


class ReadsWords(formats.InputFormat):
    def read(self, file, name):
        yield from file.read().decode().split()


class ReadsNumbers(formats.InputFormat):
    def read(self, file, name):
        return ((None, int(line)) for line in file)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output_format": WritesText}, r"WritesText.encode\(\) must return bytes"),
        ({"input_format": ReadsWords}, r"ReadsWords.read\(\) gave 'NY'"),
        ({"input_format": ReadsNumbers}, "(?s)int\\(line\\).*input.txt"),
    ],
)
def test_a_slip_in_a_format_of_ones_own(options, message):
    with pytest.raises(JobFailedError, match=message) as caught:
        run(Job(**options), "NY\n")
    assert "mrcluster/formats" not in str(caught.value)


def test_a_fault_of_the_engine_is_not_blamed_on_the_job():
    with mock.patch("mrcluster.task.buffer.unite", pa.array):
        assert "within mrcluster" in str(failure(Job(words, reducer=total)))


def test_a_test_run_has_the_jobs_budget_of_bad_records():
    job = Job(as_int, reducer=total, settings={BUDGET: 1})
    assert job.test(["4", "x"]) == [("before", 1), ("sum", 4)]
    with pytest.raises(JobFailedError, match="records:3: 'y'"):
        job.test(["4", "x", "y"])


def test_a_combiner_may_drop_a_key_but_not_turn_it_into_another():
    def lowering(key, values):
        yield key.lower(), sum(values)

    def dropping(key, values):
        return [(key, value) for value in values if key != "A"]

    assert Job(words, dropping, total).test(["A a a"]) == [("a", 2)]
    assert "combiner lowering emitted the key 'a'" in str(
        failure(Job(words, lowering, total), "A a")
    )


def test_what_close_writes_is_kept():
    class Old(Mapper):
        def map(self, key, value, context):
            self.context = context

        def close(self):
            self.context.write("last", 1)

    assert Job(Old).test(["x"]) == [("last", 1)]
