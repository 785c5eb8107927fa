"""The same from Python."""

import gzip
import os
import shutil
import sys
import textwrap
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mrcluster import Job, JobFailedError, MRClusterError, client, reducers
from tests.submit.helper import ANSWER, mrctl, parts, wait_for

pytestmark = pytest.mark.slow
COUNTS = [("Bye", 1), ("Goodbye", 1), ("Hadoop", 2), ("Hello", 2), ("World", 2)]


def word_count(**options):
    def words(offset, line):
        for word in line.split():
            yield word, 1

    return Job(mapper=words, reducer=reducers.Sum, output_value=int, **options)


@pytest.mark.parametrize("output_format", ["text", "jsonl", "parquet"])
def test_a_result_reads_back_as_pairs_or_a_table(anywhere, output_format):
    result = word_count(output_format=output_format).run(Path("input"), "out", reducers=2)
    assert result.state == "SUCCEEDED"
    assert sorted(result.pairs()) == COUNTS
    assert sorted(tuple(row.values()) for row in result.table().to_pylist()) == COUNTS
    assert client.jobs(1)[0].id == result.id
    assert client.get_job(result.id).counters == result.counters


def test_a_failure_is_raised_with_its_record_and_can_be_replayed(anywhere):
    handle = Job(mapper=lambda offset, line: [(int(line), 1)]).submit(["./input"], "./out")
    with pytest.raises(JobFailedError) as raised:
        handle.wait()
    where = raised.value.failure.location
    assert (where.file, where.line) == ("input/1.txt", 1)
    with pytest.raises(JobFailedError, match="ValueError"):
        client.get_job(handle.id).replay()


def test_a_submitted_job_is_watched_and_killed(anywhere):
    started = str(Path("started").absolute())

    def forever(offset, line):
        open(started, "w").close()
        yield threading.Event().wait(), None

    handle = Job(mapper=forever).submit("./input", "./out")
    wait_for(lambda: os.path.exists(started))
    assert handle.state == "RUNNING"
    handle.kill()
    with pytest.raises(MRClusterError, match="was killed"):
        handle.wait()
    assert not os.path.exists("out")


def test_a_job_from_a_notebook_runs(anywhere):
    """A kernel runs cells in a `__main__` that has no file, as `python -` does."""
    cells = """
        import re
        from dataclasses import dataclass
        from mrcluster import Job

        WORD = re.compile(r"\\w+")

        @dataclass
        class Seen:
            times: int

        def words(offset, line):
            return [(word, Seen(1)) for word in WORD.findall(line)]

        def total(word, seen):
            yield word, sum(each.times for each in seen)

        print(list(Job(words, reducer=total, output_value=int).run("./input", "./out").pairs()))
    """
    done = mrctl("-", program=[sys.executable], input=textwrap.dedent(cells))
    assert done.stdout == f"{COUNTS}\n" and done.stderr == ""


@pytest.fixture
def web():
    handler = partial(SimpleHTTPRequestHandler, directory=os.getcwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_is_an_input(anywhere, web):
    Path("2.txt.gz").write_bytes(gzip.compress(Path("input/2.txt").read_bytes()))
    word_count().run([f"{web}/input/1.txt", f"{web}/2.txt.gz?signature=secret"], "./files")
    word_count().run(f"{web}/input/", "./folder", settings={"dfs.blocksize": 16})
    word_count().run(f"{web}/input/*.txt", "./glob")
    assert parts("files") == parts("folder") == parts("glob") == ANSWER
    with pytest.raises(MRClusterError, match=r"/missing does not exist"):
        word_count().run(f"{web}/missing?signature=secret", "./out")


def test_a_file_in_an_archive_is_an_input():
    Path("input/2.txt.gz").write_bytes(gzip.compress(Path("input/2.txt").read_bytes()))
    os.remove("input/2.txt")
    archive = shutil.make_archive("packed", "zip", ".", "input")
    assert list(word_count().run(f"zip://input::{archive}", "out").pairs()) == COUNTS
