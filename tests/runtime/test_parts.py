"""Small parts of the runtime, each on its own."""

import ctypes
import os

import pytest

from mrcluster.coordinator.effects import Record
from mrcluster.coordinator.journal import Journal, Row
from mrcluster.coordinator.local_output import OutputError, check_output, publish
from mrcluster.coordinator.store_storage import holders
from mrcluster.formats.local import local_input
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.package import MAX_JOB_BYTES
from mrcluster.proto.job_pb2 import JobStatus, Submission
from mrcluster.proto.task_pb2 import InputFile, Piece, Split
from mrcluster.worker.process import TaskProcess
from mrcluster.worker.requirements import read_requirements
from pyhdfs_lite.client.values import BlockLocation
from pyhdfs_lite.rpc.wire import MAX_MESSAGE_BYTES
from pyhdfs_lite.sql import Database


def folder_with(path, *names):
    for name in names:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(path.name)
    return path


@pytest.mark.parametrize("can_swap", [True, False])
def test_publishing_replaces_an_output_whole(tmp_path, monkeypatch, can_swap):
    if not can_swap:
        monkeypatch.setattr(ctypes, "CDLL", lambda _: object())
    target = tmp_path / "deep" / "er" / "out"
    publish(folder_with(tmp_path / "one", "part-r-00000", "part-r-00001", "_bad/m"), target, False)
    publish(folder_with(tmp_path / "two", "part-r-00000"), target, True)
    assert {p.name: p.read_text() for p in target.iterdir()} == {
        "part-r-00000": "two",
        "_SUCCESS": "",
    }
    assert os.listdir(tmp_path) == ["deep"] and os.listdir(target.parent) == ["out"]


def test_an_output_behind_a_link_is_replaced_where_it_is(tmp_path):
    real = folder_with(tmp_path / "real", "part-r-00000", "_SUCCESS")
    (tmp_path / "link").symlink_to(real)
    publish(folder_with(tmp_path / "new", "part-m-00000"), tmp_path / "link", True)
    assert (tmp_path / "link").is_symlink() and (real / "part-m-00000").exists()


@pytest.mark.parametrize(
    ("target", "overwrite", "cause"),
    [
        ("result", False, "already exists"),
        ("result", True, "holds the input"),
        ("mixed", True, "no job wrote sub/notes.txt"),
        ("split", True, "it has no _SUCCESS"),
        ("linked", True, "no job wrote away"),
        ("mixed/part-r-00000", True, "it is a file"),
        ("mixed/part-r-00000/out", False, "no folder to write in"),
    ],
)
def test_what_may_not_be_overwritten(tmp_path, target, overwrite, cause):
    result = folder_with(tmp_path / "result", "part-r-00000", "_SUCCESS")
    folder_with(tmp_path / "mixed", "part-r-00000", "_SUCCESS", "sub/notes.txt")
    folder_with(tmp_path / "split", "part-00000", "day=1/part-00000.parquet")
    (folder_with(tmp_path / "linked", "_SUCCESS") / "away").symlink_to(result)
    through_a_link = local_input(tmp_path / "linked/away/part-r-00000", 1)
    with pytest.raises(OutputError, match=cause):
        check_output(tmp_path / target, overwrite, [through_a_link])


@pytest.mark.parametrize(
    ("offset", "length", "nodes"),
    [(0, 10, "abc"), (10, 10, "bcd"), (5, 10, "bc"), (20, 10, "efg"), (12, 10, "bcd"), (30, 0, "")],
)
def test_a_split_is_local_to_the_nodes_that_hold_it(offset, length, nodes):
    layout = [
        BlockLocation("", 10 * index, 10, 0, tuple(names), (), (), ())
        for index, names in enumerate(["abc", "bcd", "efg"])
    ]
    split = Split(pieces=[Piece(file=InputFile(store_id=1), offset=offset, length=length)])
    assert holders(split, {1: layout}) == tuple(nodes)


def test_a_process_whose_zygote_died_before_telling_its_pid_is_not_used():
    class DiesAfterForking:
        def fork(self, descriptors):
            self.childs_channel = os.dup(descriptors[0])
            return 0

    zygote = DiesAfterForking()
    process = TaskProcess(zygote)
    assert not process.is_usable()
    process.close()
    with open(zygote.childs_channel, "rb") as channel:
        assert channel.read() == b""


def test_the_largest_job_fits_into_a_message():
    assert MAX_JOB_BYTES + (8 << 20) <= MAX_MESSAGE_BYTES


def test_the_history_is_bounded_in_bytes():
    journal, ids = Journal(Database(None), max_jobs=10, max_bytes=2500), []
    for name in "abcd":
        job = journal.admit(Submission(request_id=name), "", str, 0)
        ids.append(job.id)
        status = JobStatus(id=job.id, state=JobStatus.FAILED, failed_attempt="any")
        journal.write([Row(job.id, Record.LOG, 0, bytes(1000))], [status])
    assert [status.id for status in journal.statuses(0)] == ids[:1:-1]
    assert journal.record(ids[0], Record.LOG) is None


def test_a_requirements_file_brings_its_includes_and_wheels(tmp_path):
    folder_with(tmp_path, "wheels/a-1-py3-none-any.whl", "d-3.whl")
    (tmp_path / "more.txt").write_text("--find-links wheels\na  # from there\n")
    lines = ["\ufeff-r more.txt", "", "six>=1 ; os_name == 'posix'", "./d-3.whl[extra]"]
    lines += ["e @ https://example.org/e-1.whl#sha256=00", "profile==1"]
    (tmp_path / "needs.txt").write_bytes("\r\n".join(lines).encode())
    requirements = read_requirements(tmp_path / "needs.txt")
    assert requirements.text.splitlines() == ["a", *lines[2:]]
    assert set(requirements.wheels) == {"a-1-py3-none-any.whl", "d-3.whl"}
    alone = read_requirements(tmp_path / "d-3.whl")
    assert (alone.text, list(alone.wheels)) == ("./d-3.whl\n", ["d-3.whl"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [("-e .", "workers do not have"), ("./gone-1.whl", "does not exist"), ("-r r.txt", "itself")],
)
def test_requirements_that_cannot_be_shipped_are_refused(tmp_path, line, cause):
    (tmp_path / "r.txt").write_text(line)
    with pytest.raises(JobDefinitionError, match=cause):
        read_requirements(tmp_path / "r.txt")
