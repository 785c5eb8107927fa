"""What is shipped with a job, and what loading its file reports."""

import io
import subprocess
import sys
import zipfile

import pytest

SHOW = """
import io, sys, zipfile
from mrcluster.job.errors import MRClusterError
from mrcluster.job.loading import load_job
from mrcluster.job.package import package
try:
    packed = package(load_job(sys.argv[1]))
except MRClusterError as error:
    sys.exit(str(error))
sys.stderr.write(" ".join(packed.spec.imports))
sys.stdout.buffer.write(packed.archive)
"""
JOB = "from mrcluster import Job\njob = Job()\n"


def load(folder, files, target="job.py"):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return subprocess.run(
        [sys.executable, "-P", "-c", SHOW, target], cwd=folder, capture_output=True
    )


def test_only_what_the_job_imports_is_shipped(tmp_path):
    done = load(
        tmp_path,
        {
            "job.py": JOB
            + "import rates, importlib\nimportlib.import_module('by_' + 'name')\n"
            + "def mapper():\n    import lazy, yaml\n"
            + "def main():\n    import rich\n",
            "rates.py": "from tools import used\n",
            "tools/__init__.py": "",
            "tools/used.py": "from . import sibling\n",
            "tools/sibling.py": "",
            "tools/unused.py": "",
            "lazy.py": "",
            "by_name.py": "",
            "secrets_of_mine.py": "",
        },
    )
    shipped = zipfile.ZipFile(io.BytesIO(done.stdout)).namelist()
    assert [name.removeprefix("code/").removesuffix(".py") for name in shipped] == [
        *("by_name", "job", "lazy", "rates"),
        *("tools/__init__", "tools/sibling", "tools/used"),
    ]
    assert done.stderr == b"yaml"


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("def f(:\n", "job.py", 'job.py", line 1'),
        (
            "import no_such_package\n",
            "job.py",
            "`no_such_package` in a file and give --requirements",
        ),
        ("x = 1\n", "job.py", "defines no job"),
        (JOB + "other = Job()\n", "job.py", "job.py:job, job.py:other"),
        (JOB, "job.py:wrong", "has no job named wrong"),
        (JOB, "missing.py", "does not exist"),
        (JOB + "job.run('a', 'b')\n", "job.py", "__main__"),
    ],
)
def test_a_file_that_does_not_load(tmp_path, text, target, expected):
    done = load(tmp_path, {"job.py": text}, target)
    assert expected in done.stderr.decode()
    assert b"mrcluster/job" not in done.stderr


def test_a_job_may_be_named_after_a_library_and_need_no_main_guard(tmp_path):
    done = load(
        tmp_path, {"random.py": JOB + "import random\nrandom.seed(1)\njob.main()\n"}, "random.py"
    )
    assert zipfile.ZipFile(io.BytesIO(done.stdout)).namelist() == ["code/random.py"]
