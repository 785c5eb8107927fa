"""The limits of docs/guarantees.md that are cheap to reach: each works, and one more does not.

The figures are written out, so that a change in the source fails here until the page follows.
"""

import re
from functools import reduce
from pathlib import Path

import click
import pytest

import pyhdfs_lite
from mrcluster import Job, reducers
from mrcluster.cli import up
from mrcluster.job.package import package
from pyhdfs_lite.client import NewFile
from pyhdfs_lite.errors import ClusterError
from tests.engine.harness import records, run

PAGE = (Path(__file__).parents[2] / "docs/guarantees.md").read_text()
MIB = 1 << 20
STORE, JOBS = [], []


def limit(table, stated, allowed, refused, message):
    def add(attempt):
        table.append(pytest.param(attempt, stated, allowed, refused, message, id=attempt.__name__))
        return attempt

    return add


def write(fs, path, **options):
    with fs.open(path, "wb", **options) as file:
        file.write(b"ab")
    assert fs.cat_file(path) == b"ab"


@limit(STORE, "255 bytes", 255, 256, "name is limited to 255 bytes")
def name_bytes(fs, size):
    write(fs, "/" + "é" * 100 + "n" * (size - 200))


def long_path(size):
    return ("/" + "p" * 199) * 39 + "/" + "f" * (size - 7801)


@limit(STORE, "8,000 bytes", 8000, 8001, "path is limited to 8,?000 bytes")
def path_bytes(fs, size):
    write(fs, long_path(size))


@limit(STORE, "256 levels", 256, 257, "256 levels")
def path_levels(fs, levels):
    write(fs, "/d" * levels)


@limit(STORE, "256 levels", 256, 257, "256 levels")
def levels_after_a_move(fs, levels):
    write(fs, f"/from{levels}" + "/d" * 199)
    fs.mkdir(parent := f"/to{levels}" + "/d" * (levels - 201))
    fs.mv(f"/from{levels}", f"{parent}/d")
    assert fs.cat_file(parent + "/d" * 200) == b"ab"


@limit(STORE, "8,000 bytes", 8000, 8001, "8,?000 bytes")
def bytes_after_a_move(fs, size):
    write(fs, f"/{size}" + long_path(7900))
    fs.mv(f"/{size}", top := "/" + "m" * (size - 7901))
    assert fs.cat_file(top + long_path(7900)) == b"ab"


@limit(STORE, "1 byte to 1 GiB", 1 << 30, (1 << 30) + 1, "block size must be from 1 to 1073741824")
def largest_block(fs, size):
    fs.client.create(f"/large{size}", block_size=size).close()


@limit(STORE, "1 byte to 1 GiB", 1, 0, "block size must be from 1")
def smallest_block(fs, size):
    with fs.client.create(f"/small{size}", block_size=size) as file:
        file.write(b"ab")
    assert fs.cat_file(f"/small{size}") == b"ab"


@limit(STORE, "1 to 512", 512, 513, "replication must be from 1 to 512")
def replication(fs, count):
    write(fs, "/many")
    fs.client.set_attributes("/many", replication=count)


@limit(STORE, "255 bytes", 255, 256, "limited to 255 bytes")
def owner_bytes(fs, size):
    write(fs, "/owned")
    fs.client.set_attributes("/owned", owner="o" * size)


@limit(STORE, "7777", 0o7777, 0o10000, "0 to 7777")
def mode(fs, bits):
    write(fs, "/marked")
    fs.client.set_attributes("/marked", mode=bits)


@limit(STORE, "256 levels", 255, 256, "256 levels")
def levels_of_an_output(fs, levels):
    fs.client.check_target("/o" * levels)


@limit(STORE, "10,000 alternatives", 10_000, 10_001, "10,000 alternatives")
def glob_alternatives(fs, count):
    assert fs.client.glob("/{" + "." + ",." * (count - 1) + "}")


@limit(JOBS, "100 deep", 100, 101, "nested 100 deep")
def key_nesting(depth):
    key = reduce(lambda inner, _: (inner,), range(depth), "a")
    assert run(Job(lambda *_: [(key, 1)], reducer=reducers.Sum), "x").text.endswith("\t1\n")


@limit(JOBS, "1,000", 1000, 1001, "1,?000 counters")
def counters(count):
    def mapper(_, line, context):
        for number in range(count):
            context.counter("mine", str(number)).increment()

    assert run(Job(mapper), "x").counters[str(count - 1)] == 1


@limit(JOBS, "10,000", 10_000, 10_001, "0 to 10,?000")
def reducers_of_a_job(count):
    Job(reducer=reducers.Sum, reducers=count)


@limit(JOBS, "10,000", 10_000, 10_001, "0 to 10,?000")
def reducers_by_setting(count):
    Job(lambda *_: []).test(["x"], params={"mapreduce.job.reduces": count})


@limit(JOBS, "100 characters", 100, 101, "100 at most")
def name_of_an_output(size):
    job = Job(
        lambda _, line, context: context.output("n" * size).write(1, 2),
        outputs={"n" * size: "text"},
    )
    assert run(job, "x").files[f"{'n' * size}-m-00000"] == b"1\t2\n"


@limit(JOBS, "128 MB", 128, 127, "at least 128")
def task_memory(size):
    assert records("text", "x", settings={"mapreduce.map.memory.mb": size}) == [(0, "x")]


@limit(JOBS, "an eighth", 16 * MIB, 16 * MIB + 1, r"(?s)16 MiB.*mapreduce\.map\.memory\.mb")
def record_bytes(size):
    job = Job(lambda _, line: [(None, len(line))])
    assert run(job, "x" * size + "\n", {"mapreduce.map.memory.mb": 128}).text == f"{size}\n"


@limit(JOBS, "first MiB", MIB - 2, MIB, "no whole row in its first MiB")
def csv_header_bytes(size):
    assert len(records("csv", "a," + "b" * (size - 2) + "\n1,2\n")) == 1


@limit(JOBS, "10⁹", 10**9, 10**9 + 1, "to 1000000000")
def number_in_the_settings(number):
    assert records("text", "x", settings={"mapreduce.task.timeout": number}) == [(0, "x")]


@limit(JOBS, "64 nodes", 64, 65, "1<=x<=64")
def local_nodes(count):
    up.command.make_context("up", [f"--nodes={count}"])


@limit(JOBS, "4 standbys", 4, 5, "0<=x<=4")
def local_standbys(count):
    up.command.make_context("up", [f"--standbys={count}"])


def check(attempt, stated, allowed, refused, message):
    assert stated in PAGE
    attempt(allowed)
    with pytest.raises((ClusterError, click.UsageError)) as caught:
        attempt(refused)
    assert re.search(message, str(caught.value))


@pytest.mark.slow
@pytest.mark.parametrize(("attempt", "stated", "allowed", "refused", "message"), STORE)
def test_the_store(mr_cluster, attempt, stated, allowed, refused, message):
    fs = pyhdfs_lite.connect()
    check(lambda value: attempt(fs, value), stated, allowed, refused, message)


@pytest.mark.parametrize(("attempt", "stated", "allowed", "refused", "message"), JOBS)
def test_jobs_and_commands(attempt, stated, allowed, refused, message):
    check(attempt, stated, allowed, refused, message)


@pytest.mark.slow
def test_a_write_of_too_many_blocks_is_refused_before_any_is_sent(mr_cluster):
    with pytest.raises(ClusterError, match="1,048,576 blocks"):
        mr_cluster.client.write_files([NewFile("/many", bytes(MIB + 1))], block_size=1)
    assert not mr_cluster.client.admin.report().open_uploads


def test_long_names_of_jobs_and_counters_are_cut():
    def mapper(_, line, context):
        context.counter("mine", "c" * 255 + line).increment()

    job = Job(mapper, name="n" * 256)
    assert package(job).spec.name == "n" * 255
    assert run(job, "\na\nb\n").counters["c" * 255] == 3
