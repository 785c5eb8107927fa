"""`jobs`, `job`, `logs`, `kill` and `replay`, embedded and on a cluster."""

import json
import os
import zipfile
from pathlib import Path

import pytest

from tests.submit.helper import PARSE, WORDCOUNT, mrctl, parts, refused, submitted, write

pytestmark = pytest.mark.slow

TWO_STEPS = """
    from mrcluster import Job, Step, reducers

    def words(offset, line):
        for word in line.split():
            yield word, 1

    def swap(word, count):
        assert word != "{bad_word}"
        yield count, word

    def join(count, words):
        words = list(words)
        assert count != {bad_count}
        yield count, len(words)

    job = Job(steps=[Step(words, reducer=reducers.Sum, reducers=2), Step(swap, reducer=join)])
"""


def test_a_finished_job_can_be_looked_at(anywhere):
    job_id = submitted(WORDCOUNT, "./input", "./out", "-D", "mapreduce.job.name=a\x1b[2Jb")["id"]
    listing = mrctl("jobs").stdout.splitlines()[1]
    assert listing.startswith(job_id) and "SUCCEEDED" in listing and r"a\x1b[2Jb" in listing
    shown = mrctl("job", job_id.rpartition("_")[2]).stdout
    for told in (
        job_id,
        "_m_000000_0",
        "Largest keys",
        "after combining",
        "Time, summed",
        "MAP_INPUT_RECORDS",
    ):
        assert told in shown
    attempts = json.loads(mrctl("job", job_id, "--json").stdout)["attempts"]
    assert [each["kind"] for each in attempts] == ["PLAN", "MAP", "REDUCE"]
    assert "already succeeded" in refused("kill", job_id)
    assert job_id in refused("replay", job_id)
    assert "mrctl jobs" in refused("job", "98765")


def test_a_failing_record_is_replayed_debugged_and_mended(anywhere):
    write({"parse.py": PARSE, "numbers": "4\nx\n6\n"})
    report = submitted("parse.py", "./numbers", "./out", code=1)
    assert report["state"] == "FAILED" and "numbers:2" in report["error"]
    assert "saw 4\nsaw x\n" in mrctl("logs", report["id"]).stdout

    write({"parse.py": PARSE.replace("int(line)", "len(line)")})
    again = mrctl("replay", report["id"], code=1)
    assert again.stdout == "saw x\n"
    assert "ValueError" in again.stderr and "numbers:2" in again.stderr
    debugged = mrctl("replay", report["id"], "--pdb", input="p (offset, line)\nc\n", code=1)
    assert "(2, 'x')" in debugged.stdout
    assert "without an error" in mrctl("replay", report["id"], "--job", "parse.py").stderr
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("bad_word", "bad_count", "question", "answer"),
    [("Hadoop", 0, "p word, count", "('Hadoop', 2)"), ("", 1, "p words", "['")],
)
def test_a_later_steps_task_is_replayed_from_the_input(
    anywhere, bad_word, bad_count, question, answer
):
    write({"job.py": TWO_STEPS.format(bad_word=bad_word, bad_count=bad_count)})
    job_id = submitted("job.py", "./input", "./out", code=1)["id"]
    done = mrctl("replay", job_id, "--pdb", input=f"{question}\nc\n", code=1)
    assert answer in done.stdout and "AssertionError" in done.stderr


def test_requirements_bring_a_package_that_nobody_has(anywhere, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with zipfile.ZipFile("shouting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shouting.py", "def shout(text): return text.upper()")
        info = "shouting-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: shouting\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    job = """
        from mrcluster import Job
        from shouting import shout
        job = Job(mapper=lambda offset, line: [(shout(line), None)])
    """
    write({"job.py": job, "needs.txt": "./shouting-1.0-py3-none-any.whl\n"})
    assert "`shouting` in a file and give --requirements" in refused(
        "submit", "job.py", "./input", "./out"
    )
    mrctl("submit", "job.py", "./input/1.txt", "./out", "--requirements", "needs.txt")
    assert parts("out") == Path("input/1.txt").read_text().upper()
