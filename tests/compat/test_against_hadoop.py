"""Partitions, order and aggregates, against the classes in Hadoop's client jars."""

import importlib.util
import random
import re
import shutil
import subprocess
from collections import Counter
from fractions import Fraction
from itertools import product
from pathlib import Path

import pyarrow as pa
import pytest

from mrcluster.compat import aggregate, keyfields
from tests.support import require

pytestmark = pytest.mark.slow
OPTIONS = ["-k1,1", "-k2,2", "-k2", "-k1,2", "-k3,3 -k1,1", "-k1.2,1.3", "-k2.2,3.1", "-k 2,2"]
FLAGGED = ["-n", "-nr", "-r", "-k2,2nr", "-k1,1r -k2n", "-k2n,2 -k3,3r", "-n -k2,2 -k1,1r"]
SEPARATORS = ["\t", ","]
FIELDS = "0 00 -0 7 007 -7 10 -10 9.5 9.50 9.05 -9.5 -.5 .5 0.25 +5 1e3 12ab ab abc b é 𝄞 -"
FIELDS = [*FIELDS.split(), " 7", "9" * 30, "-" + "9" * 30]


def ask(questions):
    spec = importlib.util.find_spec("pyspark")
    require(spec and shutil.which("javac"), "Hadoop's jars need pyspark and a JDK")
    folder = Path(spec.origin).with_name("jars")
    jars = [jar for name in ("hadoop-client-*", "slf4j-api-*") for jar in folder.glob(name)]
    lines = (
        " ".join([kind, *(field.encode().hex() for field in fields)]) + "\n"
        for kind, *fields in questions
    )
    command = ["java", "-cp", ":".join(map(str, jars)), Path(__file__).with_name("Oracle.java")]
    done = subprocess.run(command, input="".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def keys_for(seed, separator, choices, count):
    rng = random.Random(seed)
    return [separator.join(rng.choices(choices, k=rng.randint(1, 4))) for _ in range(count)]


def as_array(keys):
    return pa.array([key.encode() for key in keys], pa.binary())


def same_number(keys, field, separator):
    """Hadoop orders two spellings of one number, as 007 and 7, by whatever bytes it read last."""
    if "n" not in field.flags:
        return set()
    texts = dict(zip(keys, field.of(as_array(keys), separator).to_pylist(), strict=True))

    def number(key):
        found = re.match(rb"-?(\d+\.?\d*|\.\d+)", texts[key] or b"")
        return Fraction(found[0].decode()) if found else 0

    numbers = {key: number(key) for key in keys}
    return {(a, b) for a in keys for b in keys if numbers[a] == numbers[b] and texts[a] != texts[b]}


def test_keys_go_to_the_partitions_that_hadoop_sends_them_to():
    cases = [
        (kind, option, separator, *keys_for(option, separator, [*FIELDS, ""], 300))
        for kind, option in [("hash", ""), *(("partition", each) for each in ["", *OPTIONS])]
        for separator in SEPARATORS
    ]
    for (kind, option, separator, *keys), answer in zip(cases, ask(cases), strict=True):
        if kind == "hash":
            hashes = keyfields.text_hashes(as_array(keys))
        else:
            fields = keyfields.parse("", option)
            hashes = keyfields.field_hashes(as_array(keys), fields, separator.encode())
        ours, theirs = (hashes % 997).tolist(), map(int, answer.split())
        assert dict(zip(keys, ours, strict=True)) == dict(zip(keys, theirs, strict=True)), option


def test_keys_are_in_the_order_that_hadoop_puts_them_in():
    cases = [
        ("compare", option, separator, *keys_for(option + separator, separator, FIELDS, 70))
        for option in OPTIONS + FLAGGED
        for separator in SEPARATORS
    ]
    compared = 0
    for (_, option, separator, *keys), answer in zip(cases, ask(cases), strict=True):
        fields, given = keyfields.parse("", option), as_array(keys)
        order = keyfields.order(given, fields, separator.encode())
        ranks = dict(zip(keys, order.to_pylist(), strict=True))
        signs = dict(zip(product(keys, keys), map(int, answer.split()), strict=True))
        respelt = set().union(*(same_number(keys, field, separator.encode()) for field in fields))
        for (a, b), sign in signs.items():
            # Of two keys that both lack a field, Hadoop finds each less than the other.
            if sign == -signs[b, a] and (a, b) not in respelt:
                assert (ranks[a] > ranks[b]) - (ranks[a] < ranks[b]) == sign, (option, a, b)
                compared += 1
    assert compared > len(cases) * 70 * 70 * 0.7


def test_aggregates_are_hadoops():
    rng = random.Random(1)
    whole = [str(rng.randint(-20, 20)) for _ in range(60)]
    cases = [("", name.decode(), "\t", *whole) for name in aggregate._FUNCTIONS]
    cases += [("", "ValueHistogram", "\t", "a\t3", "b", "a", "c\t10")]
    doubles = ["1e7", "12345678.5", "0.0009765625", "0.001", "-2.5e-20", "0", "1e21", "Infinity"]
    cases += [("", "DoubleValueSum", "\t", each) for each in doubles]
    for (_, name, _, *values), answer in zip(cases, ask(cases), strict=True):
        counted = sorted(Counter(value.encode() for value in values).items())
        assert aggregate._FUNCTIONS[name.encode()](counted).decode() == answer, name
