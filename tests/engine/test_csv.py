import csv
import gzip
import io
import re
from bisect import bisect_left
from datetime import date, datetime
from decimal import Decimal
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mrcluster import Job, JobFailedError, formats
from mrcluster.formats.base import Part
from mrcluster.formats.streams import Reader
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.settings import JobSettings
from tests.engine.harness import read, records, run

CLEAN = 'id,name,note\n007,"Lee, Ann","up\ndown"\n8,NA,\n'
ROWS = [
    {"id": "007", "name": "Lee, Ann", "note": "up\ndown"},
    {"id": "8", "name": "NA", "note": ""},
]


def rows(content, format="csv", **options):
    return [row for _, row in records(format, content, **options)]


@pytest.mark.parametrize("size", range(1, len(CLEAN), 3))
def test_a_quoted_line_break_at_every_split_size(size):
    assert records("csv", CLEAN, block_size=size) == [(13, ROWS[0]), (38, ROWS[1])]


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.just("k"), *[st.text('ab,;"\r\n é', max_size=5)] * 2), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(3, 40),
)
@settings(max_examples=80)
def test_the_same_rows_at_any_split_size(table, separator, quoting, size):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "y", "z"), *table])
    assert rows(text.getvalue(), block_size=size) == [
        dict(zip("xyz", r, strict=True)) for r in table
    ]


@pytest.mark.parametrize("size", [5, 1000])
def test_a_quote_within_a_cell_is_text(size):
    found = rows('item,n\n5" pipe,1\n"a ""b""\nc",2\n3" x 4" x 5",3\n', block_size=size)
    assert [row["item"] for row in found] == ['5" pipe', 'a "b"\nc', '3" x 4" x 5"']


@pytest.mark.parametrize("cell", ["plain", '"up\r\nand\ndown"', '5" pipe'])
def test_a_long_file_is_cut_at_the_first_row_of_each_split(cell):
    data = ("a,b\n" + "".join(f"{n},{cell}\r\n" for n in range(3000))).encode()
    starts = [match.start() for match in re.finditer(rb"(?m)^\d+,", data)]
    part = Part("in", Reader(io.BytesIO(data), None, len(data)), JobSettings())
    with mock.patch("mrcluster.formats.lines.BLOCK_BYTES", 1024):
        cuts = list(formats.CSV().cuts(len(data), 5000, part.settings, lambda: part))
    assert cuts == [starts[bisect_left(starts, at)] for at in range(5000, starts[-1], 5000)]


CELLS = ["1", "2", "é", "x y", "it's"] * 8 + ["", " ", "'=1", '"q"', "1,2", "\n", "\r"]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([{}, {"types": {"b": int}}, {"columns": ["c", "a"]}, {"encoding": "cp1252"}]),
)
@example([["1", "2", "3"], [" ", "", ""], ["1", "2"], ["1", "2", "3", "4"]], "\n", {})
@example([["1", "2"], ["1", "2", "3", "4"]], "\n", {})
def test_objects_are_what_columns_hold(table, ending, options):
    data = ending.join(map(",".join, ["abc", *[["1"] * 3] * 5, *table])).encode()
    format = formats.CSV(skip_rows=0, **options)
    assert repr(read(format, data, True)) == repr(read(format, data, False))


def test_each_file_has_its_own_header_and_separator():
    one = "a,b\n" + "".join(f"{n},x\n" for n in range(50))
    other = "b;a\n" + "".join(f"x;{n}\n" for n in range(50, 100))
    found = rows({"1.csv": one, "2.csv": other}, block_size=200)
    assert found == [{"a": str(n), "b": "x"} for n in range(100)]


@pytest.mark.parametrize(
    "saved",
    [
        '\ufeffid;name;note\r\n;;\r\n007;Lee, Ann;"up\ndown"\r\n\r\n8;NA;\r\n;;\r\n',
        'sep=;\nid;name;note\n007;Lee, Ann;"up\ndown"\n8;NA;',
        'id\tname\tnote\r007\tLee, Ann\t"up\ndown"\r8\tNA\t\r',
        "Staff list\n\n" + CLEAN,
        "Staff list,,\nas of today,,\n" + CLEAN,
        "Exported,2020-01-01\n\n" + CLEAN,
        "\n \n" + CLEAN + '"","",""\n',
        'id ,name, note,,\n007,"Lee, Ann","up\ndown",,\n8,NA,,,\n',
        ',id,name,note\n,007,"Lee, Ann","up\ndown"\n,8,NA,\n',
    ],
)
@pytest.mark.parametrize("size", [7, 1000])
def test_as_spreadsheets_save_it(saved, size):
    assert rows(saved, block_size=size) == ROWS
    assert rows(gzip.compress(saved.encode()), name="in.csv.gz", block_size=size) == ROWS


def test_as_people_type_it():
    assert rows("a, b\n1, x y\n") == [{"a": "1", "b": "x y"}]


def test_one_column():
    assert rows("tags\na|b\nc|d\n") == [{"tags": "a|b"}, {"tags": "c|d"}]
    assert rows("note\nx; y\nz\nw\n") == [{"note": "x; y"}, {"note": "z"}, {"note": "w"}]


def test_options():
    assert rows("1,2\n", formats.CSV(header=False)) == [{"column_1": "1", "column_2": "2"}]
    assert rows("1,2\n", formats.CSV(header=False, columns=["a", "b"])) == [{"a": "1", "b": "2"}]
    assert rows("A,Unit Price\n1,2\n", formats.CSV(columns=["unit_price"])) == [{"unit_price": "2"}]
    assert rows("x,y\na,b\n1,2\n", formats.CSV(skip_rows=1)) == [{"a": "1", "b": "2"}]
    assert rows("a,b\tc\n1,2\t3\n", "tsv") == [{"a,b": "1,2", "c": "3"}]
    assert rows("é;b\n1;ñ\n".encode("utf-16"), formats.CSV(encoding="utf-16")) == [
        {"é": "1", "b": "ñ"}
    ]
    assert rows(",a\n0,x\n") == [{"column_1": "0", "a": "x"}]
    assert rows("") == rows("a,b\n") == []


@pytest.mark.parametrize(
    ("kind", "separator", "cells", "expected"),
    [
        (int, ",", ["7", "", "-007"], [7, None, -7]),
        (int, ",", [" +7", '"1,234"', "1 000", "3.0", str(2**70)], [7, 1234, 1000, 3, 2**70]),
        (float, ",", ["1.5", "1e3", '"1,234.5"'], [1.5, 1000.0, 1234.5]),
        (float, ";", ["1,5", "1.234", "1.234,25"], [1.5, 1234.0, 1234.25]),
        (float, ";", ["1.5", "1.234"], [1.5, 1.234]),
        (float, ",", ['"12,50"', "3"], [12.5, 3.0]),
        (float, ";", ["1,5", "", "-2,25e1"], [1.5, None, -22.5]),
        (float, ",", ["\uff11\uff0e\uff15"], [1.5]),
        (Decimal, ";", ["0,10"], [Decimal("0.10")]),
        (Decimal, ",", ["0.10", "", "1e3"], [Decimal("0.10"), None, Decimal("1e3")]),
        (bool, ",", ["TRUE", "no"], [True, False]),
        (date, ",", ["2020-02-01", "2020/02/01", "1.2.2020", "1 Feb 2020"], [date(2020, 2, 1)] * 4),
        (date, ",", ["01/02/2020", "13/02/2020"], [date(2020, 2, 1), date(2020, 2, 13)]),
        (date, ",", ["01/02/2020", "02/13/2020"], [date(2020, 1, 2), date(2020, 2, 13)]),
        (datetime, ",", ["2020-02-01T03:04", "01.02.2020 03:04"], [datetime(2020, 2, 1, 3, 4)] * 2),
    ],
)
@pytest.mark.parametrize("size", [4, 1000])
def test_types(kind, separator, cells, expected, size):
    text = "".join(f"{line}{separator}x\n" for line in ["Cell", *cells])
    found = rows(text, formats.CSV(types={"cell": kind}), block_size=size)
    assert repr([row["cell"] for row in found]) == repr(expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,2\n1,2,3\n4,5\n", {}, "input:3: '1,2,3'.*3 cells, and the header has 2"),
        ('a,b\n1,2\n3,"cut', {}, "input ends inside a quoted cell"),
        ("a,b;c\n1,2;3\n", {}, "could be separated by"),
        ("a,a\n1,2\n", {}, "two columns named 'a'"),
        ("From,today\na,b,c\n1,2,3\n", {}, "has 2 cells, and the next have 3.*skip_rows"),
        ("From,today,\na,b,c\n1,2,3\n", {}, "Column 3 of input has no name.*skip_rows"),
        (b"a,\xf1\n1,2\n", {}, "input:1.*--encoding"),
        (b"a,b\n1,\xf1\n", {}, "input:2.*--encoding"),
        (b"PK\3\4...", {}, "Save it as CSV"),
        ("a,b\n1,2\n", {"columns": ["c"]}, "no column 'c'"),
        ("a,b\n1,2\nx,3\n", {"types": {"a": int}}, "input:3.*Column a: 'x' is not a whole number"),
        ("a,b\n$1.50,2\n", {"types": {"a": float}}, r"has the unit \$.*function in `types`"),
        ("a,b\n1.5,2\n", {"types": {"a": int}}, "not a whole number"),
        ("a;b\n1,234;2\n", {"types": {"a": float}}, "could be 1.234 or 1234.0.*decimal="),
        ("a,b\n1.5,2\n1-,2\n", {"types": {"a": Decimal}}, "input:3.*'1-' is not a number"),
        ("a,b\n01/01/2020,2\n01/02/2020,2\n", {"types": {"a": date}}, "input:3.*day first"),
        ("a,b\n0000-01-01,2\n", {"types": {"a": date}}, "input:2.*is not a date"),
        ("a,b\n01/02/2020,2\n", {"types": {"a": date}}, "day first or month first"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(content, options, message):
    with pytest.raises(JobFailedError, match=f"(?s){message}"):
        rows(content, formats.CSV(**options))


def test_bad_rows_can_be_skipped():
    content = "a,b\n1,2\nshort\nx,4\n5,6,7\n8,9\n"
    found = rows(content, formats.CSV(types={"a": int}), settings={"jobs.max_bad_records": 3})
    assert found == [{"a": 1, "b": "2"}, {"a": 8, "b": "9"}]


@pytest.mark.parametrize(
    ("format", "content"), [("csv", "a,b\n1,x\n0,y\n"), ("jsonl", '{"a": "1"}\n{"a": "0"}\n')]
)
def test_a_row_that_the_mapper_changed_is_reported_as_it_was_read(format, content):
    def divides(_, row):
        yield 1 / int(row.pop("a")), 1

    def emits_a_bad_key(_, row):
        yield int(row.pop("a")) or [], 1

    result = run(Job(divides, input_format=format), content, {"jobs.max_bad_records": 1})
    assert b'"a": "0"' in result.files["_bad/step-1-m-00000.jsonl"]
    with pytest.raises(JobFailedError, match=r"(?s)'a': '0'.*list"):
        run(Job(emits_a_bad_key, input_format=format), content)


def test_a_cell_that_the_mapper_changed_is_reported_as_it_was_read():
    def mapper(_, row):
        yield row["tags"].pop(), 1 / int(row["b"])

    job = Job(mapper, input_format=formats.CSV(types={"tags": str.split}))
    with pytest.raises(JobFailedError, match=r"3: {'a': '3', 'tags': \['y', 'z'\], 'b': '0'}"):
        run(job, "a,tags,b\n1,w x,2\n3,y z,0\n")


def test_skip_rows_is_a_count():
    with pytest.raises(JobDefinitionError, match="skip_rows"):
        formats.CSV(skip_rows=-1)


def test_text_does_not_become_a_formula():
    cells = ["=1+1", "@SUM(A1)", "-2+cmd|x", "'=kept", "-5", "@name", "+44 20"]
    job = Job(lambda *_: [(None, {"=h": cell}) for cell in cells], output_format="csv")
    result = run(job, "x")
    assert result.text.splitlines() == ["'=h", *(f"'{c}" for c in cells[:4]), *cells[4:]]
    assert [row["=h"] for row in rows(result.text)] == cells


@pytest.mark.parametrize("size", [4, 1000])
@pytest.mark.parametrize("rest", ['1,"open\n2,lost\n3,"closed"\n', '1,"Hi" he said\n'])
def test_text_after_a_closing_quote_is_a_bad_record(rest, size):
    content = f'a,b\n0,"x\ny" \n{rest}short\n4,z\n'
    with pytest.raises(JobFailedError, match=r"(?s)input:4.*closing quote"):
        rows(content, block_size=size)
    found = rows(content, block_size=size, settings={"jobs.max_bad_records": 2})
    assert [row["a"] for row in found] == ["0", "4"]


def test_no_kind_of_space_hides_a_formula():
    cells = [f"{space}=1" for space in map(chr, range(0x3001)) if space.isspace()]
    text = run(Job(lambda *_: [(None, cell) for cell in cells], output_format="csv"), "x").text
    assert list(csv.reader(io.StringIO(text, newline="")))[1:] == [[f"'{c}"] for c in cells]


def test_quotes_after_a_space():
    assert rows('"a", "b"\n"1", "x ""y"""\n2, 5"\n') == [
        {"a": "1", "b": 'x "y"'},
        {"a": "2", "b": '5"'},
    ]


@pytest.mark.parametrize("content", ["price\n1,5\n2,5\n3,5\n", "note\nx; y\nz; w\n"])
def test_one_column_is_not_taken_for_two_under_a_title(content):
    with pytest.raises(JobFailedError, match=r"title.*skip_rows=1.*separator"):
        rows(content)
    assert len(rows(content, formats.CSV(separator="\t"))) == content.count("\n") - 1


def test_a_type_function_may_raise_anything():
    with pytest.raises(JobFailedError, match=r"(?s)input:2.*Column a: KeyError: 'x'"):
        rows("a,b\nx,1\n", formats.CSV(types={"a": {"y": 1}.__getitem__}))
