"""Streaming's command line, its properties and its key-field options."""

import re
from contextlib import suppress
from fractions import Fraction
from functools import cmp_to_key

import click
from hypothesis import given
from hypothesis import strategies as st

from mrcluster import JobFailedError
from mrcluster.cli.streaming import command
from mrcluster.compat import conf
from mrcluster.compat.streaming import Streaming
from pyhdfs_lite.errors import ClusterError
from tests.engine.harness import run
from tests.fuzz.inputs import fewer, spliced, values

FLAGS = sorted({name for each in command.params for name in each.opts} - {"-help", "-info"})
BY_FIELDS = {
    "mapreduce.job.output.key.comparator.class": "KeyFieldBasedComparator",
    "mapred.partitioner.class": "KeyFieldBasedPartitioner",
    "stream.num.map.output.key.fields": "9",
}
specs = spliced(["-k", "1", "2", "0", ",", ".", "n", "r", " ", "-", "'", "999999", "٣", "x"])


@given(st.lists(st.sampled_from([*FLAGS, "hadoop", "x.jar", "-Da=b", "--", "-"]) | values))
def test_any_command_line_is_parsed_or_refused(words):
    with suppress(click.UsageError, ClusterError):
        parsed = command.make_context("streaming", ["-input", "i", "-output", "o", *words]).params
        assert parsed["inputs"][0] == "i"


@fewer
@given(st.dictionaries(st.sampled_from(sorted(conf._DEFAULTS)), values | specs, max_size=2))
def test_any_properties_are_refused_or_lose_no_line(properties):
    try:
        job = Streaming(properties=BY_FIELDS | properties).job()
        text = run(job, "b\t2\n\na\t1\tx\n", {"mapreduce.job.reduces": 2}).text
    except ClusterError as error:
        assert not isinstance(error, JobFailedError), error
    else:
        assert text.count("\n") >= 3 and "a" in text and "b" in text


fields = st.tuples(st.integers(1, 3), st.integers(0, 3), st.sampled_from(["", "n", "r", "nr"]))
cells = spliced(["0", "1", "9", "-", ".", "a", " "], 4).filter(bool)


@fewer
@given(
    st.lists(fields, min_size=1, max_size=3), st.lists(st.tuples(cells, cells, cells), min_size=1)
)
def test_key_fields_sort_as_a_comparison_of_each_pair_does(keys, rows):
    keys = [(first, last and max(first, last), flags) for first, last, flags in keys]

    def compare(*two):
        for first, last, flags in [*keys, (1, 0, "")]:
            a, b = ("\t".join(row[first - 1 : last or None]) for row in two)
            if "n" in flags:
                a, b = map(_number, (a, b))
            if a != b:
                return 1 if (a > b) != ("r" in flags) else -1
        return 0

    options = " ".join(f"-k{first}{f',{last}' * bool(last)}{flags}" for first, last, flags in keys)
    job = Streaming(properties=BY_FIELDS | {"mapreduce.partition.keycomparator.options": options})
    found = run(job.job(), "".join("\t".join(row) + "\n" for row in rows)).text.splitlines()
    assert [tuple(line.split("\t")[:3]) for line in found] == sorted(rows, key=cmp_to_key(compare))


def _number(text):
    sign, whole, fraction = re.match(r"(-?)(\d*)\.?(\d*)", text).groups()
    return Fraction(f"{sign}0{whole}.{fraction}0")
