import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"
PRELUDE = """
import random
from mrcluster import Job, Mapper, Step, reducers

def reading(_, line):
    city, degrees = line.split()
    yield city, float(degrees)
"""
MEAN = """
def mean(city, degrees):
    degrees = list(degrees)
    yield city, sum(degrees) / len(degrees)
job = Job(reading, mean, mean)
"""
STATE_ON_SELF = """
class Changes(Mapper):
    last = None
    def map(self, _, line):
        yield line.split()[0], int(self.last is not None)
        self.last = line
job = Job(Changes, reducer=reducers.Sum)
"""
STATE_IN_A_GLOBAL = """
seen = set()
def first(_, line):
    if line.split()[0] not in seen:
        seen.add(line.split()[0])
        yield line.split()[0], 1
job = Job(first, reducer=reducers.Sum)
"""
RANKS = """
ranks = iter(range(999))
job = Job(reading, reducer=lambda city, _: [(city, next(ranks))])
"""
CHANCE = "job = Job(lambda _, line: [(line, random.random())])"
SOUND = """
class Pair:
    def __init__(self, total, count):
        self.total, self.count = total, count
def add(city, pairs):
    pairs = list(pairs)
    yield city, Pair(sum(p.total for p in pairs), sum(p.count for p in pairs))
pairs = lambda _, line: [(city, Pair(degrees, 1)) for city, degrees in reading(_, line)]
first = Step(pairs, add, add, output_value=Pair)
job = Job(steps=[first, Step(lambda city, pair: [(city, pair.total / pair.count)])])
"""


def check(folder, code=None, job="job.py", options=()):
    (folder / "job.py").write_text(PRELUDE + (code or ""))
    cities = ["Oslo", "Lima", "Pune"]
    (folder / "in").write_text("".join(f"{cities[n % 3]} {n * n % 31 / 10}\n" for n in range(300)))
    command = [sys.executable, "-m", "mrcluster", "check", job, "in", "--local", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (MEAN, "how often the combiner runs"),
        (STATE_ON_SELF, "how the input is split"),
        (STATE_IN_A_GLOBAL, "how the input is split"),
        (RANKS, "the number of reducers"),
        (CHANCE, "chance"),
    ],
    ids=["mean", "self", "global", "ranks", "chance"],
)
def test_a_fault_is_shown_with_a_small_example(tmp_path, code, cause):
    done = check(tmp_path, code)
    assert done.returncode == 1
    assert done.stdout.startswith(f"The answer depends on {cause}."), done.stderr
    assert 1 <= done.stdout.count("    in:") <= 4


@pytest.mark.parametrize("job", ["job.py", EXAMPLES / "wordcount_batch.py", EXAMPLES / "top_k.py"])
def test_a_sound_job_passes(tmp_path, job):
    done = check(tmp_path, SOUND, job)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "300 records" in done.stderr and "--records" not in done.stderr


def test_a_job_that_fails_shows_its_record(tmp_path):
    done = check(tmp_path, "job = Job(lambda _, line: [(line, 1 / float(line.split()[1]))])")
    assert done.returncode == 1
    assert "in:1: 'Oslo 0.0'" in done.stderr


def test_objects_are_compared_by_content(tmp_path):
    source = """
class Box:
    def __init__(self, line):
        self.line = line
job = Job(lambda _, line: [(None, Box(line))], reducer=reducers.Identity)
"""
    done = check(tmp_path, source)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


EACH_KEY_ONCE = """
def own_key(offset, line):
    yield offset, 1
def count(key, values):
    yield key, sum(1 for _ in values)
def add(key, values):
    yield key, sum(values)
"""


def test_a_combiner_is_tried_though_no_key_repeats(tmp_path):
    done = check(tmp_path, f"{EACH_KEY_ONCE}job = Job(own_key, count, count)")
    assert done.stdout.startswith("The answer depends on how often the combiner runs."), done.stderr
    assert "repeated" in done.stdout and done.stdout.count("    in:") == 2


def test_a_pass_admits_that_no_key_repeated(tmp_path):
    done = check(tmp_path, f"{EACH_KEY_ONCE}job = Job(own_key, add, add)")
    assert done.returncode == 0 and "larger --records" in done.stderr


def test_bad_records_are_skipped_as_by_submit(tmp_path):
    source = f"{EACH_KEY_ONCE}job = Job(lambda at, _: [(at, at // at)], count, count)"
    done = check(tmp_path, source, options=["--max-bad-records", "1"])
    assert done.stdout.startswith("The answer depends on how often the combiner runs."), done.stderr
