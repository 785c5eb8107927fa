"""The real commands, run in a test's folder against whatever `MRCLUSTER_HOME` names."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDCOUNT = EXAMPLES / "wordcount.py"
MRCTL = [sys.executable, "-m", "mrcluster"]
ANSWER = "Bye\t1\nGoodbye\t1\nHadoop\t2\nHello\t2\nWorld\t2\n"

PARSE = """
    from mrcluster import Job, reducers

    def parse(offset, line):
        print("saw", line)
        number = int(line)
        yield "sum", number

    job = Job(mapper=parse, reducer=reducers.Sum)
"""
# Its map says that it has started, and then waits to be let go.
GATED = """
    import os, pathlib, time
    from mrcluster import Job

    def wait(offset, line, context):
        gate = pathlib.Path(context.params["gate"])
        (gate / f"started-{os.getpid()}").touch()
        while not (gate / "open").exists():
            time.sleep(0.02)
        yield line, 1

    job = Job(mapper=wait)
"""


def mrctl(*arguments, code=0, program=MRCTL, **options):
    command = [*program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def refused(*arguments, code=1, **options):
    """The message of a command that fails, which has no stack trace of ours."""
    done = mrctl(*arguments, code=code, **options)
    assert "site-packages" not in done.stderr and "/mrcluster/" not in done.stderr, done.stderr
    assert done.stdout == ""
    return done.stderr


def submitted(*arguments, code=0):
    return json.loads(mrctl("submit", "--json", *arguments, code=code).stdout)


def counter(report, name):
    return sum(group.get(name, 0) for group in report["counters"].values())


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))


def parts(folder):
    return "".join(path.read_text() for path in sorted(Path(folder).glob("part-*")))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def start_gated(*arguments):
    """A `submit` whose map is running, and the id of that map's process."""
    write({"gated.py": GATED})
    command = [*MRCTL, "submit", "gated.py", "-D", f"gate={Path.cwd()}", *arguments]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    mark = wait_for(lambda: process.poll() is not None or next(Path().glob("started-*"), None))
    assert isinstance(mark, Path), process.communicate()
    return process, int(mark.name.removeprefix("started-"))
