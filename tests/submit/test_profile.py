import re

import pytest

from mrcluster.task.profiling import advice
from tests.submit.helper import mrctl, write

JOB = """from mrcluster import Job
import time
def mapper(_, line):
    sum(range(10_000_000))
    time.sleep(0.2)
    yield line, 1
job = Job(mapper)
"""


def profile(job, text, *options):
    write({"job.py": job, "in": text})
    return mrctl("submit", "--profile", *options, "job.py", "in", "out").stderr


@pytest.mark.slow
def test_lines_that_work_and_lines_that_wait_are_named():
    told = profile(JOB, "a\nb\nc\n", "-D", "dfs.blocksize=2")
    assert sorted(re.findall(r"%  +job\.py:([45]) in mapper\n", told)) == ["4", "5"], told


@pytest.mark.slow
def test_the_engines_time_is_split_by_phase():
    job = "from mrcluster import Job, reducers\njob = Job(reducer=reducers.Identity)"
    told = profile(job, "a\n" * 300_000)
    assert re.search(r"mrcluster itself: (read|map|combine and sort|merge|reduce|write)\n", told)
    assert "Most is mrcluster's own" in told


def test_advice_is_for_the_engines_longest_phase_if_the_engine_took_most():
    ours = {"mrcluster itself: read": 2, "mrcluster itself: merge": 3}
    assert "add a combiner" in advice({**ours, "job.py:3 in mapper": 4})
    assert advice({**ours, "job.py:3 in mapper": 6}) == ""
