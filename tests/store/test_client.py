"""The client against one shared store, over TLS."""

import errno
import gc
import io
import os
import random
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pyhdfs_lite import disk, errors
from pyhdfs_lite.client import NewFile, pipeline, replicas
from pyhdfs_lite.client.pipeline import Pipeline
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.paths import STAGING
from tests.store.cluster import Store, eventually

pytestmark = pytest.mark.slow
BLOCK = 300_000
DATA = random.Random(0).randbytes(3 * BLOCK + 5)
ROUTES = [{}, {"direct_reads": False}, {"direct_reads": False, "relay": True}]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    home = tmp_path_factory.mktemp("store")
    with Store(home, 4, tls=True, racks="aabb", block_size=BLOCK, stale_s=30) as store:
        store.stop("node4")  # One node takes its replicas as it would on another machine.
        store.start("node4", direct_reads=False)
        eventually(
            lambda: store.client.admin.report().datanodes[3].address == store.addresses["node4"]
        )
        store.client.admin.wait_until_writable(4)
        yield store


@pytest.fixture
def client(store, request):
    with store.connect() as client:
        client.home = f"/{request.node.originalname}/{os.urandom(4).hex()}"
        client.mkdir(".")
        yield client


def names(statuses):
    return [status.name for status in statuses]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("size", [0, 1, 65536, 65537, BLOCK, len(DATA)])
def test_files_read_back_by_every_route(store, client, route, size):
    with store.connect(**route) as routed:
        whole, streamed = client.absolute("whole"), client.absolute("streamed")
        routed.write_bytes(whole, DATA[:size])
        with routed.create(streamed) as writer:
            for at in range(0, size, 7001):
                writer.write(DATA[at : min(at + 7001, size)])
        assert routed.read_bytes(whole) == routed.read_bytes(streamed) == DATA[:size]
        assert routed.checksum(streamed) == crc32c(DATA[:size])


@pytest.mark.parametrize("route", ROUTES)
def test_a_reader_acts_like_a_local_file(store, client, route):
    data = DATA * 3
    path = client.write_files([NewFile("f", data)], block_size=2 << 20)[0].path
    rng, local = random.Random(1), io.BytesIO(data)
    with store.connect(**route) as routed, routed.open(path) as remote:
        for _ in range(150):
            if rng.random() < 0.5:
                at = rng.randrange(len(data) + 10)
                assert remote.seek(at) == local.seek(at)
            size = rng.choice([0, 1, 100, 70_000, 1_500_000])
            assert remote.read(size) == local.read(size)
            assert remote.readline() == local.readline()
            assert remote.tell() == local.tell()


def test_replicas_start_at_the_writers_node_and_span_racks(store, client):
    with store.connect(node="node4") as near:
        status = near.write_bytes(client.absolute("f"), DATA)
    blocks = client.locate([status.id])[status.id]
    assert [block.size for block in blocks] == [BLOCK, BLOCK, BLOCK, 5]
    assert all(block.nodes == ("node1", "node2", "node4") for block in blocks)


def test_a_file_of_thousands_of_tiny_blocks(client):
    with client.create("f", block_size=3, replication=1) as writer:
        writer.write(DATA[:14_000])
    assert len(client.locate([writer.status.id])[writer.status.id]) == 4667
    assert list(client.read_files([writer.status])) == [DATA[:14_000]]
    with client.open("f") as reader:
        assert b"".join(reader) == DATA[:14_000]
        reader.seek(11_990)
        assert reader.read(20) == DATA[11_990:12_010]


def test_tiny_blocks_are_read_in_batches_and_only_as_far_as_needed(client, monkeypatch):
    client.write_files([NewFile("f", DATA[:40_000])], block_size=40, replication=1)
    asked, read_small = [], replicas.read_small
    monkeypatch.setattr(
        replicas, "read_small", lambda *call: asked.append(len(call[2])) or read_small(*call)
    )
    with client.open("f") as reader:
        assert reader.read(50) == DATA[:50]
        assert sum(asked) == 2
        assert reader.read() == DATA[50:40_000]
    assert len(asked) <= 6


def test_a_writer_hands_files_to_datanodes_on_its_machine(store, client, monkeypatch):
    monkeypatch.setattr(Pipeline, "_stream", None)
    status = client.write_bytes("f", DATA)
    assert [len(store.intact(block)) for block in store.blocks(status.path)] == [3] * 4


def test_a_writer_that_cannot_write_to_a_datanodes_folder_streams(store, client, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(disk, "write_through", refuse)
    assert client.read_bytes(client.write_bytes("f", DATA).path) == DATA
    assert not list(store.home.glob("node*/incoming/*"))


@pytest.mark.parametrize("near", [{"node1"}, {"node1", "node2", "node3", "node4"}])
def test_a_file_that_changes_as_it_is_handed_over_is_stored_nowhere(
    store, client, monkeypatch, near
):
    write, can = disk.write_through, Pipeline._can_hand_to
    monkeypatch.setattr(disk, "write_through", lambda file, data: write(file, data[::-1]))
    monkeypatch.setattr(Pipeline, "_can_hand_to", lambda p, n: n.name in near and can(p, n))
    status = client.write_files([NewFile("f", DATA[:BLOCK])], replication=4)[0]
    assert store.intact(store.blocks(status.path)[0]) == store.names
    assert client.read_bytes("f") == DATA[:BLOCK]
    eventually(lambda: not list(store.home.glob("node*/incoming/*")))


def test_a_copy_of_a_datanodes_folder_does_not_stop_writes(store, client, tmp_path, monkeypatch):
    for name in store.names:
        (tmp_path / name / "incoming").mkdir(parents=True)
        shutil.copy(store.data_dir(name) / "identity.json", tmp_path / name)
    send = Pipeline.send

    def seeing_copies(self, datanodes, frames):
        for node in datanodes:
            node.data_dir = str(tmp_path / node.name)
        send(self, datanodes, frames)

    monkeypatch.setattr(Pipeline, "send", seeing_copies)
    status = client.write_bytes("f", DATA)
    assert [len(store.intact(block)) for block in store.blocks(status.path)] == [3] * 4
    assert not list(tmp_path.glob("*/incoming/*"))


def test_each_frame_that_goes_to_another_machine_counts_as_progress(store, client, monkeypatch):
    stream, waited_s = Pipeline._stream, []
    clock = SimpleNamespace(monotonic=lambda: len(waited_s))  # A second for each frame.

    def slowly(self, datanodes, frames):
        for frame in stream(self, datanodes, frames):
            waited_s.append(clock.monotonic() - self._moved_s)
            yield frame

    monkeypatch.setattr(pipeline, "time", clock)
    monkeypatch.setattr(Pipeline, "_stream", slowly)
    monkeypatch.setattr(Pipeline, "_can_hand_to", lambda _, node: node.name == "node1")
    status = client.write_files([NewFile("f", DATA * 5)], block_size=5 << 20, replication=4)[0]
    assert waited_s[1:6] == [0] * 5
    assert store.intact(store.blocks(status.path)[0]) == store.names


def test_many_files_from_memory_disk_and_a_pipe(client, tmp_path):
    (tmp_path / "large").write_bytes(DATA)
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[DATA], daemon=True).start()
    expected = {f"d/{n:04}": b"%d" % n * (n % 3) for n in range(2500)}
    files = [NewFile(path, data) for path, data in expected.items()]
    files += [NewFile(f"d/{name}", tmp_path / name, 1234, 0o600) for name in ("large", "pipe")]
    stored = []
    written = client.write_files(files, progress=stored.append)
    assert list(client.listdir("d")) == written
    assert list(client.read_files(written)) == [*expected.values(), DATA, DATA]
    assert sum(stored) == client.summary("d").size
    assert (written[-1].modified_ms, written[-2].mode) == (1234, 0o600)


def test_the_limit_on_blocks_is_for_each_file_and_is_checked_first(client, monkeypatch):
    for module in ("bulk", "upload"):
        monkeypatch.setattr(f"pyhdfs_lite.client.{module}.MAX_BLOCKS", 10)
    written = client.write_files([NewFile(name, DATA[:10]) for name in "abc"], block_size=1)
    assert list(client.read_files(written)) == [DATA[:10]] * 3
    monkeypatch.setattr("pyhdfs_lite.client.upload.Upload.send_small", None)
    with pytest.raises(errors.UploadLostError, match="/over: One write is limited to 10 blocks"):
        client.write_files([NewFile("over", DATA[:11])], block_size=1)


def test_a_local_file_that_shrinks_is_not_stored(client, tmp_path):
    def files():
        yield NewFile("f", tmp_path / "f")
        os.truncate(tmp_path / "f", BLOCK)

    (tmp_path / "f").write_bytes(DATA)
    with pytest.raises(errors.UploadLostError, match="cut short"):
        client.write_files(files())
    assert not client.exists("f")


def test_only_a_clean_close_publishes(client):
    with pytest.raises(KeyboardInterrupt), client.create("d/raised") as writer:
        writer.write(DATA)
        assert not client.exists("d")
        raise KeyboardInterrupt
    writer = client.create("d/dropped")
    writer.write(b"x")
    del writer
    gc.collect()
    assert not client.exists("d")


def test_of_two_rival_creators_the_first_to_close_wins(client):
    first, second = client.create("f"), client.create("f")
    first.write(b"1")
    second.write(b"2")
    second.close()
    with pytest.raises(FileExistsError):
        first.close()
    assert client.read_bytes("f") == b"2"


def test_an_append_has_the_file_to_itself(client):
    before = client.write_bytes("f", b"a")
    with client.append("f") as writer:
        writer.write(DATA)
        for rival in (lambda: client.append("f"), lambda: client.create("f", overwrite=True)):
            with pytest.raises(errors.FileBusyError):
                rival()
        client.rename("f", "g")
        assert client.read_bytes("g") == b"a"
    assert client.read_bytes("g") == b"a" + DATA
    assert client.open_id(before.id, before.size).read() == b"a"
    with pytest.raises(errors.UploadLostError, match="removed"), client.append("g"):
        client.delete("g")


def test_an_id_outlives_replacement_until_the_trash_is_emptied(client):
    old = client.write_bytes("f", DATA)
    assert client.write_bytes("f", b"new", overwrite=True).id != old.id
    assert client.open_id(old.id, old.size).read() == DATA
    client.undelete("f", target="old")
    assert client.read_bytes("old") == DATA
    assert client.delete("old")
    client.empty_trash()
    with pytest.raises(FileNotFoundError, match="deleted while"):
        client.open_id(old.id, old.size).read()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a[1].txt", ["a[1].txt"]),
        ("a[0-9].txt", ["a1.txt"]),
        ("a[^1].*", ["ab.txt"]),
        (r"a\[?\]*", ["a[1].txt"]),
        ("{a?.txt,d/{x,y}}", ["a1.txt", "ab.txt", "x"]),
        ("*/*", ["5%é", "x"]),
        ("nothing*", []),
    ],
)
def test_globs(client, pattern, expected):
    client.write_files(NewFile(p, b"") for p in ["a[1].txt", "a1.txt", "ab.txt", "d/x", "d/5%é"])
    assert names(client.glob(pattern)) == expected


def stage(client, *files):
    folder = f"{STAGING}/{os.urandom(4).hex()}"
    return {name: client.write_bytes(f"{folder}/{name}", b"x").path for name in files}


def test_publishing_is_all_or_nothing_and_once(client):
    commit, staged = client.home, stage(client, "part-r-00000", "part-r-00001", "_bad/m-0")
    assert ".staging" not in names(client.listdir("/"))
    with pytest.raises(FileNotFoundError):
        client.publish(commit, "out", {**staged, "part-r-00002": f"{STAGING}/missing"})
    assert not client.exists("out")
    for _ in range(2):
        client.publish(commit, "out", staged)
    assert names(client.walk("out")) == ["_SUCCESS", "_bad", "m-0", "part-r-00000", "part-r-00001"]
    rival = stage(client, "part-m-00000")
    with pytest.raises(FileExistsError):
        client.publish(f"{commit}-rival", "out", rival)
    client.publish(f"{commit}-rival", "out", rival, overwrite=True)
    assert names(client.listdir("out")) == ["_SUCCESS", "part-m-00000"]
    assert client.absolute("out") in [entry.status.path for entry in client.trash()]


@pytest.mark.parametrize(
    ("held", "is_input", "message"),
    [
        (["_SUCCESS", "part-r-00000"], True, "job's input"),
        (["_SUCCESS", "notes.txt"], False, "holds notes.txt"),
        (["_SUCCESS", "old/_SUCCESS"], False, "holds old/_SUCCESS"),
        (["part-00000"], False, "no _SUCCESS"),
    ],
)
def test_overwriting_spares_what_no_job_wrote(client, held, is_input, message):
    last = client.write_files(NewFile(f"out/{name}", b"") for name in held)[-1]
    with pytest.raises(errors.ProtectedPathError, match=message):
        client.publish(client.home, "out", {}, overwrite=True, input_ids=[last.id] * is_input)
    assert client.exists(last.path)


def test_the_root_cannot_be_removed(client):
    with pytest.raises(errors.ProtectedPathError):
        client.delete("/", recursive=True)


def test_changes_that_share_a_commit_fail_one_by_one(client):
    def make(number):
        try:
            client.mkdir(str(number % 50), exist_ok=False)
        except FileExistsError:
            return 0
        return 1

    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(make, range(200))) == len(list(client.listdir("."))) == 50


def test_a_client_that_cannot_reach_datanodes_turns_to_the_relay(store, client, monkeypatch):
    with socket.socket() as closed, store.connect(direct_reads=False) as outside:
        closed.bind(("127.0.0.1", 0))
        datanodes = outside._connection.datanodes
        nowhere = datanodes.at(f"127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setattr(datanodes, "at", lambda _: nowhere)
        assert outside.read_bytes(outside.write_bytes(client.absolute("f"), DATA).path) == DATA
