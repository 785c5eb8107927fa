import re
import subprocess
import sys

import pytest

JOB = """from mrcluster import Job
def mapper(_, line):
    sum(range(10_000_000))
    yield line, 1
job = Job(mapper)
"""


@pytest.mark.slow
def test_the_costly_line_is_named(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "in").write_text("a\nb\nc\n")
    arguments = ["submit", "--local", "--profile", "-D", "dfs.blocksize=2", "job.py", "in", "out"]
    command = [sys.executable, "-m", "mrcluster", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert len(re.findall(r"%  +job\.py:3 in mapper\n", done.stderr)) == 1, done.stderr
