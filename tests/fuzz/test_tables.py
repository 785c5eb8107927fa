"""CSV and JSON Lines, as other programs write them and as nothing should."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from mrcluster import JobFailedError, formats
from mrcluster.proto.task_pb2 import Failure
from tests.engine.harness import records
from tests.fuzz.inputs import fewer, spliced

CSV = ["a", "b", "1", ",", ";", "\t", "|", '"', " ", "\n", "\n", "\r", "\0", "\ufeff", "sep=", "é"]
JSON = ['{"a":', "}", "[", "]", "1", "1e999", '"', "\\ud800", "null", ",", "\n", " ", "[" * 3000]


def outcome(input_format, text, block_size):
    try:
        return [row for _, row in records(input_format, text, block_size=block_size)]
    except JobFailedError as error:
        assert error.failure.kind == Failure.JOB and "within mrcluster" not in str(error), error
        assert "input" in str(error), error
        return "refused"


@fewer
@given(
    st.tuples(st.just("csv"), spliced(CSV, 25) | spliced(CSV, 15).map("a,b\n1,2\n".__add__))
    | st.tuples(st.just("jsonl"), spliced(JSON)),
    st.integers(3, 9),
)
def test_any_text_is_read_or_refused_alike_at_any_block_size(given_input, block_size):
    size = max(block_size, len(given_input[1]) // 4)
    assert outcome(*given_input, size) == outcome(*given_input, 1 << 20)


cells = spliced([each for each in CSV if each != "sep="], 4)


@fewer
@given(
    st.lists(st.tuples(cells.map("x".__add__), cells), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(8, 60),
)
def test_what_the_csv_module_wrote_reads_back(rows, separator, quoting, block_size):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("k", "v"), *rows])
    found = outcome(formats.CSV(separator=separator), text.getvalue(), block_size)
    assert found == [{"k": k, "v": v} for k, v in rows]
