"""JSON Lines and Parquet as input, and every output format read back."""

import io
import json
import math
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from mrcluster import Job, JobFailedError, batch, formats, reducers
from mrcluster.columns.column import EmitError, from_objects
from mrcluster.formats import rendering
from mrcluster.job.errors import JobDefinitionError
from tests.engine.harness import cramped, records, run
from tests.engine.reference import value_kinds

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3)
    ),
    max_leaves=5,
)
codecs = st.sampled_from([None, "gzip", "bz2", "xz", "zstd"])


def written(pairs, output_format, **options):
    with cramped(100):
        return run(Job(lambda *_: pairs, output_format=output_format, **options), "x")


def parquet_bytes(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


@pytest.mark.slow
@given(
    st.lists(json_values, max_size=8), st.sampled_from(["\n", "\r\n", " \n\n"]), st.integers(5, 50)
)
@settings(max_examples=50)
def test_json_lines_at_any_split_size(values, ending, size):
    text = ending.join(json.dumps(value, ensure_ascii=False) for value in values)
    assert [value for _, value in records("jsonl", text, block_size=size)] == values


def test_a_line_separator_within_a_json_string():
    assert records("jsonl", '{"a": "x\u2028y"}\n') == [(0, {"a": "x\u2028y"})]


@pytest.mark.parametrize("line", ['{"a": 1} {"a": 2}', "1,2", "[", "nope", "[" * 100_000])
@pytest.mark.parametrize("last", ["", "3\n"])
def test_a_line_that_is_not_one_json_value(line, last):
    with pytest.raises(JobFailedError, match=r"(?s)input:2.*JSON"):
        records("jsonl", f"1\n{line}\n{last}")


@pytest.mark.slow
@given(st.integers(0, 40), st.integers(1, 9), st.integers(50, 900))
@settings(max_examples=30)
def test_parquet_at_any_split_size(count, group, size):
    rows = [
        {"n": n, "tags": [str(n)], "day": date(2020, 1, 1) if n else None} for n in range(count)
    ]
    data = parquet_bytes(
        pa.Table.from_pylist(rows or [{"n": 0}]).slice(0, count), row_group_size=group
    )
    assert records("parquet", data, block_size=size) == list(enumerate(rows))


def test_parquet_columns_and_damage():
    data = parquet_bytes(pa.table({"a": [1], "b": ["x"]}))
    assert records(formats.Parquet(columns=["b"]), data) == [(0, {"b": "x"})]
    with pytest.raises(JobFailedError, match="input has no column 'c'"):
        records(formats.Parquet(columns=["c"]), data)
    for damaged in (data[:-9], b"", b"a,b\n"):
        with pytest.raises(JobFailedError, match="input is damaged or is not Parquet"):
            records("parquet", damaged, block_size=50)


@pytest.mark.parametrize(
    ("format", "data"),
    [
        (formats.CSV(types={"n": int}), "k,n\na,1\na,2\n"),
        ("jsonl", '{"k": "a", "n": 1}\n{"n": 2, "k": "a"}\n'),
        ("parquet", parquet_bytes(pa.table({"k": ["a", "a"], "n": pa.array([1, 2], pa.int8())}))),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_a_batch_mapper_gets_rows_as_a_record_batch(format, data):
    mapper = batch(lambda _, rows: (rows["k"], rows["n"]))
    assert run(Job(mapper, reducer=reducers.Sum, input_format=format), data).text == "a\t3\n"


@pytest.mark.slow
@given(st.lists(st.tuples(st.none() | st.tuples(st.integers(), st.text()), json_values)), codecs)
@settings(max_examples=40)
def test_json_lines_read_back(pairs, codec):
    assert written(pairs, formats.JSONLines(compression=codec)).pairs == pairs


plain_text = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\t"))


@pytest.mark.slow
@given(st.lists(st.tuples(plain_text, st.floats(allow_nan=False))), codecs)
@settings(max_examples=40)
def test_text_reads_back(pairs, codec):
    assert written(pairs, formats.Text(compression=codec), output_value=float).pairs == pairs


cells = st.text("ab'=@(,;\"\r\n \ufeff", max_size=5)


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(), st.fixed_dictionaries({"a": cells, "b": cells}))), codecs)
@settings(max_examples=40)
def test_csv_reads_back(pairs, codec):
    assert written(pairs, formats.CSV(compression=codec), output_key=int).pairs == pairs


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(
            st.tuples(st.dates(), st.text()),
            st.fixed_dictionaries(
                {"a": st.none() | st.integers(-9, 9), "b": st.lists(st.binary())}
            ),
        )
    )
)
@settings(max_examples=40)
def test_parquet_reads_back(pairs):
    assert written(pairs, "parquet").pairs == pairs


def test_the_columns_of_a_table():
    pairs = [(("a", 1), (2.5, [1]))]
    assert written(pairs, "csv").text == "key_1,key_2,value_1,value_2\r\na,1,2.5,[1]\r\n"
    assert (
        written(pairs, formats.TSV(columns=list("wxyz"))).text == "w\tx\ty\tz\r\na\t1\t2.5\t[1]\r\n"
    )
    rows = [("k", {"a": 1}), ("l", {"b": 2})]
    assert written(rows, formats.CSV(columns=["id", "b", "a"])).text == "id,b,a\r\nk,,1\r\nl,2,\r\n"
    assert written([], formats.CSV(columns=["a"])).text == "a\r\n"
    with pytest.raises(JobFailedError, match="has the column 'b'"):
        written(rows, formats.CSV(columns=["id", "a"]))


def test_parquet_types():
    result = written([("a", 1)], formats.Parquet(columns=["w", "n"], types={"n": pa.int8()}))
    assert pq.read_schema(io.BytesIO(result.files["part-m-00000.parquet"])).types == [
        pa.string(),
        pa.int8(),
    ]
    with pytest.raises(JobFailedError, match="don't fit"):
        written([("a", 1), ("b", "x")], "parquet")


def test_compression_by_hadoops_settings():
    codec = {"mapred.output.compression.codec": "org.apache.hadoop.io.compress.BZip2Codec"}
    result = run(Job(), "a", settings=codec)
    assert (list(result.files), result.pairs) == (["part-m-00000.bz2"], [("0", "a")])


@pytest.mark.slow
@given(value_kinds.flatmap(lambda kind: st.lists(kind, min_size=1, max_size=5)))
def test_a_column_is_written_as_its_values_are_one_by_one(values):
    try:
        expected = [rendering.to_json(value).encode(errors="backslashreplace") for value in values]
        cells = [None if v is None else rendering.to_bytes(rendering.to_cell(v)) for v in values]
    except EmitError:
        reject()
    column = from_objects(values)
    assert rendering.json_column(column).to_pylist() == expected
    assert rendering.cells(column).to_pylist() == cells
    assert rendering.cells(values).to_pylist() == cells


def test_floats_are_written_as_python_writes_them():
    random = np.random.default_rng(0)
    values = [None, -0.0, math.nan, -math.inf, *(2.0**power for power in range(-20, 60))]
    values += [math.nextafter(edge, to) for edge in (1e-4, 1e16) for to in (0, edge, math.inf)]
    values += (random.normal(size=5000) * 10.0 ** random.integers(-6, 18, 5000)).tolist()
    column = from_objects(values)
    assert rendering.cells(column).to_pylist() == [None, *(b"%r" % x for x in values[1:])]
    assert rendering.json_column(column).to_pylist() == [json.dumps(x).encode() for x in values]


@pytest.mark.parametrize(
    "values",
    [[["a", "\0gap", "b"], []], [["a"], "\0gap"], [chr(code) for code in range(0x2030)]],
    ids=["within", "alone", "escapes"],
)
def test_any_text_is_written_as_json(values):
    expected = [json.dumps(value, ensure_ascii=False).encode() for value in values]
    assert rendering.json_column(from_objects(values)).to_pylist() == expected


@pytest.mark.parametrize("items", [[1, None], ['"', "é"], [0.5, 1e-9], [date.min], [None], []])
def test_a_column_of_lists_is_written_as_json(items):
    values = [items, items[:1], [], items]
    expected = [rendering.to_json(value).encode() for value in values[1:]]
    assert rendering.cells(pa.array(values)[1:]).to_pylist() == expected


@pytest.mark.parametrize("separator", ["\t", "", "::"])
@pytest.mark.parametrize(
    ("pairs", "lines"),
    [
        ([(None, None)], [""]),
        ([("a", None), (None, 1), (None, None), ("", True)], ["a", "1", "", "|True"]),
        ([(("a", None), ([1], (None, 2.5)))] * 2, ["a||[1]||2.5"] * 2),
        ([(None, ([1], 2)), (None, ([],)), (None, ())], ["[1]|2", "[]", ""]),
        ([("a", ["\udcf1"])], ['a|["\udcf1"]']),
    ],
)
def test_the_fields_of_a_text_line(pairs, lines, separator):
    keys, values = map(from_objects, zip(*pairs, strict=True))
    text = bytes(rendering.text_lines(keys, values, separator.encode()))
    expected = "".join(f"{line}\n" for line in lines).replace("|", separator)
    assert text.decode(errors="surrogateescape") == expected


@pytest.mark.parametrize(
    "line", [str(10**30), "NaN", "-0.0", "1e400", '"\\ud800"', '{"a":1,"a":2}']
)
def test_json_is_read_as_python_reads_it(line):
    assert repr(records("jsonl", line)) == repr([(0, json.loads(line))])


def test_a_value_keeps_its_column_in_a_part_whose_only_key_is_none():
    assert written([(None, 5)], formats.CSV(columns=["word", "n"])).text == "word,n\r\n,5\r\n"


def test_parquet_types_are_checked():
    pairs = [("a", datetime(2020, 1, 2))]
    assert written(pairs, formats.Parquet(types={"value": datetime})).pairs == pairs
    with pytest.raises(JobDefinitionError, match="Arrow type"):
        formats.Parquet(types={"value": list})
    with pytest.raises(JobFailedError, match="no column 'valu'"):
        written(pairs, formats.Parquet(types={"valu": str}))


def test_a_declared_number_is_read_back_from_the_last_field():
    found = written([(("a", "b"), 3), (None, 4)], "text", output_value=int).pairs
    assert found == [("a\tb", 3), (None, 4)]


@pytest.mark.parametrize("other", [{"a": "x"}, {"b": "x"}], ids=["alike", "unlike"])
def test_an_undecoded_byte_in_a_dict_is_written_as_it_was(other):
    cells = rendering.cells(from_objects([{"a": "\udc80"}, other]))
    assert cells[0].as_py() == b'{"a": "\x80"}'
