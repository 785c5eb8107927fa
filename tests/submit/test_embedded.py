"""`mrctl submit` with no cluster."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.submit.helper import (
    ANSWER,
    GATED,
    MRCTL,
    PARSE,
    WORDCOUNT,
    counter,
    mrctl,
    parts,
    refused,
    start_gated,
    submitted,
    wait_for,
    write,
)

pytestmark = pytest.mark.slow


def test_word_count_and_its_second_run():
    done = mrctl("submit", WORDCOUNT, "input", "output")
    assert sorted(os.listdir("output")) == ["_SUCCESS", "part-r-00000"]
    assert parts("output") == ANSWER
    assert done.stdout == ""
    for told in ("runs on this machine", "MAP_INPUT_RECORDS", str(Path("output").absolute())):
        assert told in done.stderr
    assert "\nTask counters\n" in done.stderr and " 0\n" not in done.stderr

    message = refused("submit", WORDCOUNT, "input", "output")
    assert "output already exists" in message and "--overwrite" in message
    assert len(json.loads(mrctl("jobs", "--json").stdout)) == 1
    assert sorted(os.listdir()) == ["input", "output"]


def test_a_jobs_file_is_a_command_too():
    done = mrctl("input", "output", "--json", program=[sys.executable, WORDCOUNT])
    report = json.loads(done.stdout)
    assert report["state"] == "SUCCEEDED" and counter(report, "MAP_OUTPUT_RECORDS") == 8
    assert parts("output") == ANSWER


@pytest.mark.parametrize(
    ("arguments", "code", "told"),
    [
        ([WORDCOUNT, "nowhere", "out"], 1, ["nowhere does not exist", "Check the path"]),
        (["broken.py", "input", "out"], 1, ["broken.py", "line 2", "SyntaxError", "Fix that"]),
        (["nothing.py", "input", "out"], 1, ["nothing.py does not exist"]),
        ([WORDCOUNT, "input"], 2, ["then the output"]),
        ([WORDCOUNT, "input", "out", "--cluster"], 1, ["mrctl up"]),
        ([WORDCOUNT, "input", "out", "--detach"], 2, ["mrctl up"]),
        ([WORDCOUNT, "input", "out", "-D", "mapreduce.job.reduce=2"], 2, ["job.reduces"]),
        ([WORDCOUNT, "input", os.fsdecode(b"out\xff")], 2, ["not valid UTF-8"]),
        ([WORDCOUNT, "input", "out", "--least", "3"], 2, ["--least", "go after `--`"]),
        ([WORDCOUNT, "input", "out", "-D", "stream.map.output=text"], 2, ["Streaming and mrjob"]),
        ([WORDCOUNT, "hdfs:///input", "out"], 1, ["mrctl up"]),
        ([WORDCOUNT, "input", "memory://out"], 2, ["Name a folder on this machine"]),
    ],
)
def test_a_mistake_gets_its_cause_and_the_next_step(arguments, code, told):
    write({"broken.py": "import os\ndef words(:\n"})
    message = refused("submit", *arguments, code=code)
    assert all(words in message for words in told), message
    assert len(message.splitlines()) < 8
    assert not os.path.exists("out")


def test_a_forgotten_output_is_not_answered_with_overwrite():
    for last in ("input/2.txt", "input"):
        message = refused("submit", WORDCOUNT, "input/1.txt", last)
        assert "last path names the output" in message and "--overwrite" not in message


def test_slips_that_would_pass_in_silence_get_a_line():
    write({"mute.py": "from mrcluster import Job\njob = Job(mapper=lambda k, v: [])"})
    told = mrctl("submit", "mute.py", "input", "out", "-D", "reducers=2").stderr
    assert "wrote none" in told and "The setting is jobs.reducers" in told
    assert "wrote none" not in mrctl("submit", WORDCOUNT, "input", "other").stderr


def test_overwrite_swaps_on_success_only():
    mrctl("submit", WORDCOUNT, "input", "out", "--reducers", 4)
    mrctl("submit", WORDCOUNT, "input", "out", "--reducers", 2, "--overwrite")
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-r-00000", "part-r-00001"]
    before = parts("out")
    write({"parse.py": PARSE})
    refused("submit", "parse.py", "input", "out", "--overwrite")
    assert parts("out") == before


@pytest.mark.parametrize(("source", "target"), [("d/in", "d"), ("d/in", "d/in"), ("d", "input")])
def test_overwrite_never_takes_the_input_or_other_files(source, target):
    write({"d/in/part-r-00000": "a\n"})
    refused("submit", WORDCOUNT, source, target, "--overwrite")
    assert parts("d/in") == "a\n" and len(os.listdir("input")) == 2


def test_flags_beat_definitions_which_beat_the_settings_file():
    settings = Path(os.environ["MRCLUSTER_HOME"], "settings.yaml")
    settings.write_text("jobs:\n  reducers: 2\n")
    define = ["-D", "mapred.reduce.tasks=3"]
    for expected, flags in {2: [], 3: define, 4: [*define, "--reducers", 4]}.items():
        mrctl("submit", WORDCOUNT, "input", f"out{expected}", *flags)
        assert len(list(Path(f"out{expected}").glob("part-*"))) == expected
    settings.write_text("jobs:\n  reducres: 2\n")
    message = refused("submit", WORDCOUNT, "input", "out", code=2)
    assert str(settings) in message and "`jobs.reducers`" in message


def test_named_sources_side_files_and_parameters():
    job = """
        from mrcluster import Job, Source, reducers
        print("loading")

        def left(offset, line, context):
            yield line, context.params["tag"]

        def right(offset, line):
            yield line, open("label.txt").read()

        job = Job(sources={"a": Source(left), "b": Source(right)}, reducer=reducers.Identity)
    """
    write({"job.py": job, "x": "k\n", "y=z": "k\n", "side/label.txt": "R"})
    submitted("job.py", "b=y=z", "a=x", "out", "-D", "tag=L", "--file", "side/label.txt")
    assert parts("out") == "k\tL\nk\tR\n"
    assert "a=PATH b=PATH" in refused("submit", "job.py", "x", "out2", code=2)
    assert "b is missing" in refused("submit", "job.py", "a=x", "out2", code=2)
    assert "Add the output" in refused("submit", "job.py", "a=x", "b=x", "b=y=z", code=2)


@pytest.mark.parametrize("given", ["-D jobs.map_memory_mb=64", "--reducers=10001"])
def test_a_bad_value_is_refused_under_the_name_that_was_typed(given):
    told = refused("submit", WORDCOUNT, "input", "out", *given.split(), code=2)
    assert given.split()[-1].partition("=")[0] in told and "mapreduce" not in told


def test_a_job_that_cannot_be_defined_is_named_by_its_line():
    job = """\
        from mrcluster import Job, reducers
        good = Job(reducer=reducers.Count)
        bad = Job(combiner=reducers.Sum, reducer=reducers.Count)
    """
    write({"job.py": job})
    assert "job.py:3: reducers.Count" in refused("submit", "job.py:good", "input", "out")


def test_a_bad_record_is_shown_or_skipped_within_a_budget():
    write({"parse.py": PARSE, "numbers": "4\nx\n6\n"})
    message = refused("submit", "parse.py", "numbers", "out")
    for told in ("number = int(line)", "ValueError", "numbers:2", "mrctl replay", "--pdb"):
        assert told in message
    assert not os.path.exists("out")
    done = mrctl("submit", "parse.py", "numbers", "out", "--max-bad-records", 1)
    assert parts("out") == "sum\t10\n"
    assert "Skipped 1 bad record" in done.stderr and os.listdir("out/_bad")


def test_no_debugger_is_offered_for_a_command():
    message = refused("streaming", "-input", "input", "-output", "out", "-mapper", "false")
    assert "mrctl replay" in message and "--pdb" not in message


def test_an_encoding_is_asked_for_and_then_used():
    Path("latin").write_bytes(b"ni\xf1o\n")
    assert "--encoding" in refused("submit", WORDCOUNT, "latin", "out")
    mrctl("submit", WORDCOUNT, "latin", "out", "--encoding", "latin-1")
    assert parts("out") == "niño\t1\n"


def test_thousands_of_files_under_a_low_limit_of_open_files():
    write({f"many/{number}": "word\n" for number in range(3000)})
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
    mrctl("submit", WORDCOUNT, "many", "out", preexec_fn=limit)
    assert parts("out") == "word\t3000\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_job_and_leaves_nothing(number):
    process, task = start_gated("input", "out")
    os.killpg(process.pid, number)
    _, errors = process.communicate()
    assert process.returncode == 130 and "was killed" in errors and "Traceback" not in errors
    wait_for(lambda: not psutil.pid_exists(task))
    assert sorted(os.listdir()) == ["gated.py", "input", f"started-{task}"]
    assert "KILLED" in mrctl("jobs").stdout


def test_a_terminal_gets_live_progress():
    write({"gated.py": GATED})
    screen, terminal = pty.openpty()
    command = [*MRCTL, "submit", "gated.py", "input", "out", "-D", f"gate={Path.cwd()}"]
    with subprocess.Popen(command, stderr=terminal) as process, open(screen, "rb", 0) as shown:
        os.close(terminal)
        seen = b""
        with suppress(OSError):
            while chunk := shown.read(4096):
                seen += chunk
                if b"\rmap [" in seen:
                    Path("open").touch()
    assert process.returncode == 0
    assert b"(0/1)" in seen and b"succeeded" in seen


@pytest.mark.parametrize(("side_mib", "wheel_mib"), [(121, 0), (61, 60)])
def test_a_job_that_is_too_large_is_refused_before_any_work(side_mib, wheel_mib):
    write({"needs.txt": "./big-1.whl"})
    for name, mib in ("side", side_mib), ("big-1.whl", wheel_mib):
        with open(name, "wb") as file:
            file.truncate(mib << 20)
    extras = ["--file", "side", "--requirements", "needs.txt"]
    assert "120 MiB together" in refused("submit", WORDCOUNT, "input", "out", *extras)
    assert "No jobs yet" in mrctl("jobs").stderr
