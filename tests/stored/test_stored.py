"""Today's code opens a cluster that was saved earlier, and refuses formats newer than its own."""

import json
import sqlite3
import tarfile
from contextlib import closing, contextmanager
from unittest import mock

import pytest

from mrcluster import JobFailedError
from mrcluster import client as jobs
from mrcluster.launch import roles
from mrcluster.launch.connection import Connection
from mrcluster.launch.local import LocalCluster, throwaway
from pyhdfs_lite import snapshots
from pyhdfs_lite.client import Client
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.settings import Settings
from tests.stored import contents

OUTPUT = {"/out/succeeded/_SUCCESS": b"", "/out/succeeded/part-r-00000": b"block\t30000\n"}


def unpack(home):
    with tarfile.open(contents.ARCHIVE) as archive:
        archive.extractall(home, filter="tar")


@contextmanager
def opened():
    with throwaway() as cluster, mock.patch.dict("os.environ", cluster.environment(), clear=True):
        unpack(cluster.home)
        cluster.up()
        yield cluster


def check_files(node):
    with Client(node=node) as store:
        files = [each for top in ("/data", "/out/succeeded") for each in store.walk(top)]
        files = [each for each in files if not each.is_dir]
        assert {f.path: store.read_bytes(f.path) for f in files} == contents.FILES | OUTPUT
        for file in files:
            assert store.checksum(file.path) == crc32c(store.read_bytes(file.path))
            for block in store.locate([file.id])[file.id]:
                assert len(block.nodes) >= file.replication and not block.corrupt_nodes
        assert store.stat("/data/replaced")._asdict().items() >= contents.ATTRIBUTES.items()
        small = store.stat("/data/small")
        assert (small.owner, small.block_size) == (contents.USER, 80 << 10)
        assert [entry.status.path for entry in store.trash()] == ["/removed", "/data/replaced"]


def check_history(store):
    succeeded, failed, killed, waiting = map(jobs.get_job, range(1, 5))
    assert [job.state for job in (succeeded, failed, killed)] == ["SUCCEEDED", "FAILED", "KILLED"]
    assert succeeded.counters["own"] == {"lines": 30_000}
    assert len(succeeded.attempts()) >= 5
    assert "first line: block 0" in str(list(succeeded.logs()))
    for again in (failed.wait, failed.replay):
        with pytest.raises(JobFailedError, match=r"(?s)on purpose.*/data/small:1"):
            again()
    waiting.wait()
    assert store.read_bytes("/out/waiting/part-r-00000") == b"first\t12000\nsecond\t10\n"
    assert [each.name for each in store.listdir("/out")] == ["succeeded", "waiting"]


@pytest.mark.slow
def test_the_saved_cluster_is_whole():
    with opened() as cluster, Client() as store:
        assert not store.admin.report().warnings
        assert store.settings.store.trash_minutes == 10080
        for node in contents.NODES:
            check_files(node)
        check_history(store)
        for number, (path, data) in enumerate(contents.TRASH.items()):
            store.undelete(path, target=f"/back{number}")
            assert store.read_bytes(f"/back{number}") == data

        # The backup, and the copy that a datanode held, are each the whole namespace.
        unpack(saved := cluster.home / "saved")
        for snapshot in (contents.BACKUP, "local/node1/datanode/snapshot"):
            store.admin.restore(saved / snapshot, force=True)
            store.admin.wait_until_writable(len(contents.NODES))
            assert not store.exists("/back0")
            check_files("")


def newer_table(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE formats SET version = 2")


def newer_json(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))


def newer_yaml(path):
    path.write_text(path.read_text().replace("format: 1", "format: 2"))


def newer_snapshot(path):
    data = path.read_bytes()
    content = data[:10] + b"\2\0" + data[12:-4]
    path.write_bytes(content + crc32c(content).to_bytes(4, "little"))


def serve(home, path):
    Credentials.generate().save(Settings.load(home).credentials_dir)
    place = roles.Placement("127.0.0.1:0", path.parent, "node1", None)
    roles.start(path.parent.name, Settings.load(home), place).close()


@pytest.mark.parametrize(
    ("name", "make_newer", "read"),
    [
        ("local/head/namenode/namespace.db", newer_table, serve),
        ("local/head/coordinator/journal.db", newer_table, serve),
        ("local/node1/datanode/identity.json", newer_json, serve),
        ("local/node1/datanode/small.db", newer_table, serve),
        ("local/node1/datanode/snapshot", newer_snapshot, serve),
        (contents.BACKUP, newer_snapshot, lambda _, path: snapshots.unseal(path.read_bytes())),
        ("local/cluster.json", newer_json, lambda home, _: LocalCluster(home).up()),
        ("settings.yaml", newer_yaml, lambda home, _: Settings.load(home)),
        ("settings.yaml", newer_yaml, lambda _, path: Connection.parse(path.read_bytes(), "it")),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path, name, make_newer, read):
    unpack(tmp_path)
    make_newer(path := tmp_path / name)
    start = 100 * (path.suffix == ".db")  # Opening a database counts as a change in its header.
    before = path.read_bytes()[start:]
    with pytest.raises(ClusterError, match=r"format 2\b.*\b1\b"):
        read(tmp_path, path)
    assert path.read_bytes()[start:] == before
