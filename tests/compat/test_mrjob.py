"""mrjob jobs through `mrctl submit`, against mrjob itself."""

import gzip
import io
import json
import logging
import os
import re
import shutil
import subprocess
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from unittest import mock

import pytest

from mrcluster.compat.mrjob.api import helpers
from tests.compat.helpers import TEXT, mrctl, output_of, write
from tests.support import require

pytestmark = pytest.mark.slow
OPTIONS = "--least 3 --upper --extra lists/extra.txt -D my.given=yes --cmdenv MINE=1".split()  # noqa: SIM905
CLASSES = "WordCount Steps InitAndFinal Values SortedValues MapOnly ReduceOnly Pickles OwnProtocol"
HEAD = "from mrjob.job import MRJob\nfrom mrjob.step import *\n"


@pytest.fixture
def folder(tmp_path):
    shutil.copy(Path(__file__).with_name("jobs") / "features.py", tmp_path)
    (tmp_path / "lists").mkdir()
    write(tmp_path / "lists", more_txt="rose", extra_txt="fox")
    for kind in "gztar", "zip":
        shutil.make_archive(tmp_path / "lists", kind, tmp_path / "lists")
    write(tmp_path, stop_txt="the", in_txt=TEXT.encode() + b"ni\xf1o\tLatin-1\r\nunended")
    write(tmp_path, more_gz=gzip.compress(b"a dog\tor two\n"))
    return tmp_path


@pytest.mark.parametrize("name", [*CLASSES.split(), "Options", "Raw", "Archives", "Commands"])
def test_a_job_gives_what_mrjob_gives(name, folder):
    if sys.version_info >= (3, 12):
        pytest.skip("mrjob itself needs Python 3.11")
    require(PathFinder.find_spec("mrjob"), "mrjob is not installed")
    options = OPTIONS if name == "Options" else []
    # mrjob takes several inputs in no fixed order, which would show in the order of values.
    inputs = ["in.txt"] if "Values" in name else ["in.txt", "more.gz"]
    # The inline runner is quicker, but has no commands and does not decompress for mapper_raw.
    runner = "local" if name in ("Commands", "Raw") else "inline"
    flags = ["-r", runner, "--no-conf", "--no-bootstrap-mrjob", "--num-cores", "1"]
    theirs = subprocess.run(
        [sys.executable, "features.py", *flags, *inputs, *options],
        cwd=folder,
        env={**os.environ, "JOB_CLASS": name, "TMPDIR": str(folder), "LC_ALL": "C"},
        capture_output=True,
    )
    assert theirs.returncode == 0 and theirs.stdout, theirs.stderr.decode()
    arguments = ["--json", f"features.py:{name}", *inputs, "out", "--", *options]
    ours = mrctl(folder, "submit", *arguments, env={"LC_ALL": "C"})
    assert sorted(output_of(folder / "out").splitlines()) == sorted(theirs.stdout.splitlines())
    if name == "WordCount":
        assert output_of(folder / "out") == b"".join(sorted(theirs.stdout.splitlines(True)))
        counted = dict(re.findall(r"\t(long|short)=(\d+)", theirs.stderr.decode()))
        assert json.loads(ours.stdout)["counters"]["words"] == {
            key: int(value) for key, value in counted.items()
        }
    if name == "Options":
        assert len(list(folder.glob("out/part-0000?"))) == 3


def test_a_job_needs_no_mrjob_and_brings_its_own_modules(tmp_path):
    (tmp_path / "site/mrjob").mkdir(parents=True)
    (tmp_path / "site/mrjob/__init__.py").write_text("import distutils_is_gone")
    write(
        tmp_path,
        base_py=f"{HEAD}class Base(MRJob):\n    def reducer(self, k, v): yield k, sum(v)",
        in_txt="b\na\nb\n",
    )
    (tmp_path / "my-job.py").write_text(
        "from base import Base\n"
        "class Other(Base): pass\n"
        "class Mine(Base):\n"
        "    def mapper(self, _, line):\n"
        "        print('noise')\n"
        "        yield line, 1\n"
        "Mine.run()\n"
    )
    path = os.pathsep.join([str(tmp_path / "site"), str(Path(__file__).parents[2])])
    mrctl(tmp_path, "submit", "my-job.py", "in.txt", "out", env={"PYTHONPATH": path})
    assert output_of(tmp_path / "out") == b'"a"\t1\n"b"\t2\n'


def test_logging_is_set_up_as_mrjob_does_it():
    logger, stream = logging.getLogger("of.a.job"), io.StringIO()
    with mock.patch.object(logger, "handlers", []):
        helpers.log_to_null(logger.name)
        helpers.log_to_stream(logger.name, stream, "<%(message)s>")
        logger.debug("hidden")
        logger.info("shown")
    assert stream.getvalue() == "<shown>\n"


def test_a_bad_record_is_named_and_can_be_skipped(tmp_path):
    write(
        tmp_path,
        job_py=f"""{HEAD}
class Numbers(MRJob):
    def mapper(self, _, line):
        yield "lines", 1
        yield "sum", int(line)
    def reducer(self, key, values):
        yield key, sum(values)
""",
        in_txt="4\nx\n" + "6\n" * 100 + "y\n",
    )
    failed = mrctl(tmp_path, "submit", "job.py", "in.txt", "out", check=False)
    assert failed.returncode == 1 and not (tmp_path / "out").exists()
    assert "in.txt:2: 'x'" in failed.stderr and "int(line)" in failed.stderr
    assert re.findall('File "(.*?)"', failed.stderr) == ["job.py"]
    mrctl(tmp_path, "submit", "job.py", "in.txt", "out", "--max-bad-records", "2")
    assert output_of(tmp_path / "out") == b'"lines"\t101\n"sum"\t604\n'


def test_streaming_properties_hold_before_the_dashes_and_a_replay_keeps_the_options(tmp_path):
    source = f"""{HEAD}
from mrjob.protocol import RawProtocol
class Cut(MRJob):
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RawProtocol
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--tag", required=True)
    def mapper(self, _, line):
        yield line, self.options.tag
    def reducer(self, key, values):
        yield key, next(values)
"""
    broken = source.replace("yield line,", "yield int(line),")
    write(tmp_path, job_py=source, broken_py=broken, in_txt="a.1\na.2\na.3\na.4\n")
    properties = [
        "mapred.partitioner.class=KeyFieldBasedPartitioner",
        "map.output.key.field.separator=.",
        "num.key.fields.for.partition=1",
        "stream.num.map.output.key.fields=1",
        "mapreduce.job.reduces=2",
    ]
    rest = [*(f"-D{each}" for each in properties), "--", "--tag", "t"]
    mrctl(tmp_path, "submit", "job.py", "in.txt", "out", *rest)
    parts = sorted(path.read_text() for path in tmp_path.glob("out/part-*"))
    assert parts == ["", "a.1\tt\na.2\tt\na.3\tt\na.4\tt\n"]

    failed = mrctl(tmp_path, "submit", "--json", "broken.py", "in.txt", "o", *rest, check=False)
    mrctl(tmp_path, "replay", json.loads(failed.stdout)["id"], "--job", "job.py")


def test_a_partitioner_and_an_input_format_of_hadoops(tmp_path):
    """mrjob's own runners ignore both, so the answer is written out."""
    source = f"""{HEAD}
from mrjob.protocol import RawProtocol
class Days(MRJob):
    HADOOP_INPUT_FORMAT = "org.apache.hadoop.mapred.lib.NLineInputFormat"
    PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RawProtocol
    JOBCONF = {{
        "mapreduce.input.lineinputformat.linespermap": 2,
        "mapreduce.map.output.key.field.separator": ".",
        "mapreduce.partition.keypartitioner.options": "-k1,1",
        "mapreduce.job.reduces": 2,
    }}
    def mapper(self, offset, line):
        yield line, offset
    def reducer(self, key, offsets):
        yield key, next(offsets)
"""
    write(tmp_path, job_py=source, in_txt="a.1\nb.1\na.2\nb.2\na.3\n")
    done = mrctl(tmp_path, "submit", "--json", "job.py", "in.txt", "out")
    counters = json.loads(done.stdout)["counters"].values()
    assert [
        group["TOTAL_LAUNCHED_MAPS"] for group in counters if "TOTAL_LAUNCHED_MAPS" in group
    ] == [3]
    # The hash of a one-letter field is its code: 98 for b, 97 for a.
    parts = [path.read_text() for path in sorted(tmp_path.glob("out/part-*"))]
    assert parts == ["b.1\t4\nb.2\t12\n", "a.1\t0\na.2\t8\na.3\t16\n"]


@pytest.mark.parametrize(
    ("body", "options", "status", "named"),
    [
        ("def steps(self): return [JarStep('a.jar')]", [], 1, "JarStep"),
        ("def steps(self): return [SparkScriptStep('a.py')]", [], 1, "SparkScriptStep"),
        ("def spark(self, a, b): pass", [], 1, "SparkStep"),
        ("from mrjob.emr import EMRJobRunner", [], 1, "mrjob.emr"),
        ("HADOOP_OUTPUT_FORMAT = 'a.Multi'\n    def mapper(self, k, v): pass", [], 2, "a.Multi"),
        (
            "def steps(self): return [MRStep(reducer=max, jobconf={'mapred.reduce.tasks': 'x'})]",
            [],
            2,
            "'x'",
        ),
        ("def mapper(self, k, v): pass", ["--setup", "make"], 2, "--setup"),
        ("def reducer(self, k, v): yield k, 1 / 0", [], 1, "key: None"),
        ("def mapper(self, k, v): yield k, {1}", [], 1, "set is not JSON serializable"),
        ("def mapper(self, k, v): yield k, b'x'", [], 1, "bytes is not JSON serializable"),
    ],
)
def test_what_can_not_run_is_named(body, options, status, named, tmp_path):
    write(tmp_path, job_py=f"{HEAD}class J(MRJob):\n    {body}\n", in_txt="a\n")
    done = mrctl(tmp_path, "submit", "job.py", "in.txt", "out", "--", *options, check=False)
    assert (done.returncode, named in done.stderr) == (status, True), done.stderr
    assert not (tmp_path / "out").exists()
