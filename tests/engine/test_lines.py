"""Every line is read exactly once, at any block size."""

import bz2
import gzip
import io
import lzma
from itertools import accumulate
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrcluster import Job, JobFailedError, formats, reducers
from mrcluster.formats.streams import decompressed
from mrcluster.job.errors import InputError
from tests.engine.harness import read, records, run

BOM = b"\xef\xbb\xbf"
PIECES = ["a", "bc", "\n", "\r", "\r\n", "é", "\u2028", "\x0b", "\x85", "\ufeff", "\0", "x" * 1500]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map(lambda parts: "".join(parts).encode())
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def block_sizes(data, size):
    return max(size, len(data) // 30)


@pytest.mark.slow
@given(texts, st.integers(1, 12))
def test_every_line_once(data, size):
    mark = 3 if data.startswith(BOM) else 0
    lines = data[mark:].splitlines(keepends=True)
    offsets = [0, *list(accumulate(map(len, lines), initial=mark))[1:]]
    expected = [
        (at, line.rstrip(b"\r\n").decode()) for at, line in zip(offsets, lines, strict=False)
    ]
    with mock.patch("mrcluster.formats.lines.BLOCK_BYTES", 1024):
        assert records("text", data, block_size=block_sizes(data, size)) == expected


@given(texts, st.sampled_from([None, "\n", "bc", "é"]), st.sampled_from(["utf-8", "cp1252"]))
def test_objects_are_what_columns_hold(data, delimiter, encoding):
    for kind in formats.Text, formats.Bytes:
        format = kind(delimiter=delimiter, encoding=encoding)
        assert read(format, data, True) == read(format, data, False)


@pytest.mark.parametrize("start", range(1019, 1027))
def test_a_line_ending_across_two_reads(start):
    with mock.patch("mrcluster.formats.lines.BLOCK_BYTES", 1024):
        found = records("text", "a" * start + "\r\n\r\nb")
    assert found == [(0, "a" * start), (start + 2, ""), (start + 4, "b")]


@pytest.mark.slow
@given(
    st.text("ab|\n", max_size=30), st.sampled_from(["|", "||", "\n\n", "aba"]), st.integers(1, 9)
)
@settings(max_examples=60)
def test_any_delimiter(text, delimiter, size):
    expected = text.split(delimiter)
    expected = expected if expected[-1] else expected[:-1]
    found = records(formats.Text(delimiter=delimiter), text, block_size=size)
    assert [value for _, value in found] == expected


@pytest.mark.slow
@given(texts, st.integers(1, 12))
@settings(max_examples=40)
def test_bytes_are_untouched(data, size):
    found = records("bytes", data + b"\xff", block_size=block_sizes(data, size))
    assert [value for _, value in found] == (data + b"\xff").splitlines()


@pytest.mark.slow
@given(st.lists(st.text("aé\t=", max_size=5)), st.sampled_from(["\t", "=é"]), st.integers(2, 20))
@settings(max_examples=40)
def test_key_value(lines, separator, size):
    found = records(formats.KeyValue(separator=separator), "\n".join([*lines, ""]), block_size=size)
    assert found == [line.partition(separator)[::2] for line in lines]


def test_a_separator_does_not_reach_into_the_delimiter():
    format = formats.KeyValue(separator="=|", delimiter="|")
    assert records(format, "a=|b|") == [("a=", ""), ("b", "")]


@pytest.mark.parametrize("size", [1, 5, 1000])
def test_n_lines_to_a_task(size):
    result = run(Job(input_format=formats.NLines(3)), "a\nb\r\nc\nd\ne\nf\ng", block_size=size)
    assert [part.count(b"\n") for _, part in sorted(result.files.items())] == [3, 3, 1]


@pytest.mark.parametrize("size", [1, 4, 7, 1000])
def test_fixed_length(size):
    found = records(formats.FixedLength(3), b"abc\n\0\xffghi", block_size=size)
    assert found == [(0, b"abc"), (3, b"\n\0\xff"), (6, b"ghi")]
    with pytest.raises(JobFailedError, match="input ends with 1 bytes"):
        records(formats.FixedLength(3), b"abcd", block_size=size)


def test_whole_files():
    files = {"a": BOM + b"one\r\ntwo", "b.gz": gzip.compress(b"three"), "c": b""}
    found = records("whole_file", files, block_size=2)
    assert found == [("a", "one\r\ntwo"), ("b.gz", "three"), ("c", "")]
    assert records(formats.WholeFile(binary=True), b"\xff") == [("input", b"\xff")]


def test_a_byte_order_mark_is_dropped():
    job = Job(mapper=lambda _, line: [(line, 1)], reducer=reducers.Sum)
    assert run(job, BOM + b"a\na\n").text == "a\t2\n"


def test_latin_1_names_the_line_and_the_option():
    with pytest.raises(JobFailedError, match=r"(?s)input:2: b'ni\\xf1o'.*--encoding"):
        records("text", b"ok\nni\xf1o\n")
    named = {"mrcluster.input.encoding": "latin-1"}
    assert records("text", b"ni\xf1o\n", settings=named) == [(0, "niño")]
    assert records(formats.Text(errors="replace"), b"ni\xf1o") == [(0, "ni\ufffdo")]


def test_escaped_bytes_come_out_as_they_went_in():
    job = Job(input_format=formats.KeyValue(errors="surrogateescape"), reducer=reducers.Identity)
    assert run(job, b"\xf1\tb\na\t\xff\n").files["part-r-00000"] == b"a\t\xff\n\xf1\tb\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig", "cp1252"])
def test_a_named_encoding(encoding):
    data = "año\r\nb€\n".encode(encoding)
    found = records(formats.Text(encoding=encoding), data, block_size=3)
    assert [value for _, value in found] == ["año", "b€"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_every_member_of_a_compressed_file(suffix):
    data = COMPRESSORS[suffix](b"a\nb\n") + COMPRESSORS[suffix](b"c\n")
    assert records("text", data, f"in.{suffix}", block_size=8) == [(0, "a"), (2, "b"), (4, "c")]


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("damage", ["half", "tail", "empty", "second member", "plain"])
def test_a_damaged_compressed_file_is_an_error(suffix, damage):
    whole = COMPRESSORS[suffix](b"".join(b"line %d\n" % number for number in range(500)))
    data = {
        "half": whole[: len(whole) // 2],
        "tail": whole[:-1],
        "empty": b"",
        "second member": whole + b"?" + whole[1:],
        "plain": b"not compressed at all\n",
    }[damage]
    with pytest.raises(JobFailedError, match=rf"in\.{suffix} is damaged"):
        records("text", data, f"in.{suffix}")


def test_gzip_may_end_only_where_a_member_does():
    member = gzip.compress(b"a\n")
    for size in {*range(2 * len(member))} - {len(member)}:
        with pytest.raises(InputError, match="damaged"):
            decompressed(io.BytesIO((member * 2)[:size]), "in.gz").read()
    wrong_sum = member[:-8] + bytes(4) + member[-4:]
    with pytest.raises(InputError, match="damaged"):
        decompressed(io.BytesIO(wrong_sum), "in.gz").read()


def test_a_record_past_the_limit_is_refused():
    small = {"mapreduce.map.memory.mb": 128}
    assert len(records("text", b"x" * (16 << 20) + b"\n", settings=small)) == 1
    with pytest.raises(JobFailedError, match="more than 16 MiB"):
        records("text", b"x" * (17 << 20), settings=small)


def test_a_format_of_ones_own():
    class Paragraphs(formats.InputFormat):
        def read(self, file, name):
            for number, text in enumerate(file.read().decode().split("\n\n")):
                yield (name, number), text.split()

    class Arrows(formats.OutputFormat):
        def encode(self, key, value):
            return f"{key} -> {value}\n".encode()

    job = Job(input_format=Paragraphs, output_format=Arrows())
    result = run(job, {"a.gz": gzip.compress(b"x y\n\nz")}, block_size=2)
    assert result.text == "('a.gz', 0) -> ['x', 'y']\n('a.gz', 1) -> ['z']\n"


@pytest.mark.parametrize("bad", [3, 40, 99])
@pytest.mark.parametrize("then", ["", "x\n" * 40_000], ids=["last", "before a large file"])
def test_a_bad_pair_is_traced_to_its_line_among_many_small_files(bad, then):
    def mapper(_, line, context):
        yield [] if (context.input_file, line) == (f"{bad:02}", "b") else line, 1

    files = {f"{number:02}": "a\nb\nc\n" for number in range(100)} | {"large": then}
    with pytest.raises(JobFailedError, match=f"{bad:02}:2: 'b'"):
        run(Job(mapper, reducer=reducers.Sum), files)


@pytest.mark.parametrize("later", ["0\n", b"\xff\n"], ids=["mapper", "reader"])
def test_a_bad_pair_is_reported_before_a_fault_in_a_later_small_file(later):
    def mapper(_, line):
        yield [] if line == "2" else line, 1 / int(line)

    with pytest.raises(JobFailedError, match="a:2: '2'"):
        run(Job(mapper, reducer=reducers.Sum), {"a": "1\n2\n", "b": later})


@pytest.mark.parametrize("padding", [0, 70_000], ids=["small", "large"])
def test_a_bad_pair_in_two_outputs_is_traced_to_its_line(padding):
    def mapper(_, line, context):
        key = [] if line == "b" else line
        context.write(key, 1)
        context.output("copy").write(key, 1)

    with pytest.raises(JobFailedError, match="2:2: 'b'"):
        run(Job(mapper, outputs={"copy": "text"}), {"1": "a\n", "2": "a\nb\n" + "c" * padding})
