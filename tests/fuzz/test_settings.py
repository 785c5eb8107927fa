"""Any value of any setting is refused in words, or is one that the programs can use."""

import math
from contextlib import suppress
from dataclasses import astuple, fields

import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from mrcluster.job.settings import JobSettings, normalise
from mrcluster.launch import options
from mrcluster.launch.connection import Connection
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.settings import SECTIONS, Settings, define, parse_size
from tests.fuzz.inputs import spliced, values

KINDS = {**options.SERVER_SECTIONS, "jobs": JobSettings}
KEYS = [(section, each.name) for section, kind in KINDS.items() for each in fields(kind)]
documents = st.recursive(
    values | st.sampled_from([None, True, 1, -1, 1.5, math.inf, 10**30, b"x"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from([*SECTIONS, "format", "credentials", "token", 1, None])
            | st.sampled_from([name for _, name in KEYS]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=5,
)
yaml_like = spliced(
    ["store", ":", " ", "\n", "[", "{", "&a", "*a", "!!int", "2020-13-01", "-", "?"]
)
files = documents.map(yaml.safe_dump).map(str.encode) | yaml_like.map(str.encode) | st.binary()


@given(st.integers(0, 1 << 12), st.integers(0, 5), st.sampled_from(["", "b", "iB", "B"]))
def test_a_size_is_its_number_times_its_unit(number, power, ending):
    unit = "KMGTP"[power - 1] + ending if power else ""
    assert parse_size(f"{number}{unit}") == parse_size(f" {number} {unit}") == number << 10 * power


@given(values)
def test_a_number_that_is_taken_fits_in_a_message_and_a_timer(text):
    for section, name in KEYS:
        with suppress(ClusterError):
            parsed = define(KINDS[section](), section, {f"{section}.{name}": text})
            numbers = [each for each in astuple(parsed) if isinstance(each, int | float)]
            assert all(0 <= number < 2**63 for number in numbers), name


@given(st.sampled_from([f.name for f in fields(JobSettings)]), values)
@example("encoding", "\0")
@example("encoding_errors", "\udc80")
def test_a_jobs_settings_keep_their_meaning_on_their_way(name, text):
    with suppress(ClusterError):
        once = normalise({f"jobs.{name}": text})
        assert normalise(once) == once and list(once.values()) == [text]


@given(files)
def test_any_settings_file_is_read_or_refused(tmp_path, content):
    (tmp_path / "settings.yaml").write_bytes(content)
    try:
        options.validate(Settings.load(tmp_path))
    except ClusterError as error:
        assert "settings.yaml" in str(error)


@given(files)
def test_nothing_else_passes_for_a_connection_file(content):
    try:
        found = Connection.parse(content, "the file")
    except ClusterError as error:
        assert "the file" in str(error)
    else:
        assert found.addresses.namenodes and found.credentials.token
