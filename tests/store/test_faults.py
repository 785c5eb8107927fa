"""Real processes, killed, frozen, damaged and filled."""

import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pyhdfs_lite import errors
from pyhdfs_lite.blocks import ranked, replica_path, staged_path
from pyhdfs_lite.client import NewFile
from pyhdfs_lite.client.locations import locate
from pyhdfs_lite.testing import damage
from tests.store.cluster import QUICK, Store, eventually

pytestmark = pytest.mark.slow
LARGE, SMALL = random.Random(0).randbytes(3 << 20), b"small" * 100


def test_a_lost_node_is_made_good_within_a_minute_by_default(tmp_path):
    with Store(tmp_path, 4) as store, store.connect(node="node1") as client:
        with client.create("/f") as writer:
            for _ in range(256):
                writer.write(LARGE[: 1 << 20])
        assert all("node1" in block.nodes for block in store.blocks("/f"))
        store.kill("node1")
        others = ("node2", "node3", "node4")
        eventually(lambda: all(block.nodes == others for block in store.blocks("/f")), 60)
    shutil.rmtree(tmp_path)


def test_concurrent_clients_lose_nothing_under_kills_freezes_and_flipped_bytes(tmp_path):
    acknowledged, begun, done = {}, {}, threading.Event()

    def work(number):
        rng = random.Random(number)
        with store.connect(direct_reads=bool(number), relay=number == 2) as client:
            while not done.is_set():
                path = f"/{number}/{rng.randbytes(4).hex()}"
                begun[path] = data = rng.randbytes(rng.choice([10, 50_000, 700_000]))
                with client.create(path) as writer:
                    writer.write(data)
                acknowledged[path] = data
                path = rng.choice(list(acknowledged))
                assert client.read_bytes(path) == acknowledged[path]
                done.wait(0.05)

    def progress():
        target = len(acknowledged) + 9
        eventually(lambda: len(acknowledged) >= target or any(w.done() for w in workers))

    settings = {**QUICK, "block_size": "256K", "direct_reads": False}
    with Store(tmp_path, 4, **settings) as store, ThreadPoolExecutor() as pool:
        workers = [pool.submit(work, number) for number in range(3)]
        try:
            for name in ("node1", "namenode", "node2"):
                progress()
                store.kill(name)
                if name != "namenode":
                    progress()
                store.start(name)
            for name in ("node3", "namenode"):
                progress()
                store.send(name, signal.SIGSTOP)
                time.sleep(4) if name == "namenode" else progress()  # Longer than `dead_s`.
                store.send(name, signal.SIGCONT)
            eventually(lambda: store.healthy(*list(acknowledged)))
            for path in list(acknowledged)[:10]:
                block = store.blocks(path)[0]
                damage(store.data_dir(block.nodes[0]), block.id, 5)
            progress()
        finally:
            done.set()
        for worker in workers:
            worker.result(60)
        files = [status for status in store.client.walk("/") if not status.is_dir]
        found = dict(zip([f.path for f in files], store.client.read_files(files), strict=True))
        assert found == acknowledged == begun


@pytest.mark.parametrize("data", [LARGE, SMALL], ids=["large", "small"])
def test_corrupt_replicas_are_skipped_and_replaced(tmp_path, data):
    with Store(tmp_path, 3, **QUICK) as store:
        store.client.write_bytes("/f", data)
        [block] = store.blocks("/f")
        for name in ("node1", "node2"):
            damage(store.data_dir(name), block.id, len(data) - 1)
        for name in ("node1", "node2"):
            with store.connect(node=name, direct_reads=False) as client:
                assert client.read_bytes("/f") == data
        eventually(lambda: all("is corrupt" in store.log(name) for name in ("node1", "node2")))
        eventually(lambda: store.healthy("/f") and store.intact(block) == store.names)

        for name in store.names:
            damage(store.data_dir(name), block.id)
        with pytest.raises(errors.BlockUnavailableError, match="/f: No good replica"):
            store.client.read_bytes("/f")
        eventually(lambda: store.blocks("/f")[0].corrupt_nodes == tuple(store.names))
        for name in store.names:  # They were kept, so one that is mended by hand counts again.
            damage(store.data_dir(name), block.id)
        assert store.client.read_bytes("/f") == data


def test_a_direct_reader_skips_and_reports_corrupt_replicas(tmp_path):
    with Store(tmp_path, 3, **QUICK) as store:
        status = store.client.write_bytes("/f", LARGE)
        [[located]] = locate(store.client._connection, [status.id])
        first_two = [node.name for node in ranked(located.good, located.block)[:2]]
        for name in first_two:
            damage(store.data_dir(name), located.block.id.hex(), len(LARGE) - 1)
        assert store.client.read_bytes("/f") == LARGE
        eventually(lambda: all("is corrupt" in store.log(name) for name in first_two))


def test_the_scanner_finds_damage_that_nobody_reads(tmp_path):
    with Store(tmp_path, 3, **QUICK, scan_hours=0.0002) as store:
        store.client.write_files([NewFile("/a", LARGE), NewFile("/b", SMALL), NewFile("/c", LARGE)])
        blocks = [store.blocks(path)[0] for path in ("/a", "/b", "/c")]
        for block in blocks[:2]:
            damage(store.data_dir("node1"), block.id)
        Path(replica_path(store.data_dir("node1"), bytes.fromhex(blocks[2].id))).unlink()
        eventually(lambda: all(store.intact(block) == store.names for block in blocks))


def test_what_a_killed_writer_staged_is_removed_once_it_is_old(tmp_path):
    with Store(tmp_path, 1, **QUICK) as store:
        old, new = (Path(staged_path(store.data_dir("node1"), bytes([n]) * 16)) for n in (1, 2))
        new.touch()
        old.touch()
        os.utime(old, (time.time() - 601,) * 2)
        eventually(lambda: not old.exists())
        assert new.exists()


def test_a_wrecked_database_of_small_replicas_is_refilled(tmp_path):
    with Store(tmp_path, 3, **QUICK) as store:
        store.client.write_bytes("/f", SMALL)
        store.stop("node1")
        (store.data_dir("node1") / "small.db").write_bytes(LARGE)
        store.start("node1")
        eventually(lambda: store.intact(store.blocks("/f")[0]) == store.names)


def test_writes_and_repair_go_round_a_failing_disk_and_stop_at_full_ones(tmp_path):
    with Store(tmp_path, 4, **QUICK, capacity="10M", block_size="1M", replication=2) as store:
        (store.data_dir("node1") / "incoming").rmdir()  # Every write of a file there now fails.
        with store.connect(node="node1") as client:
            client.write_bytes("/f", LARGE)
            client.set_attributes("/f", replication=3)
            eventually(lambda: store.healthy("/f"))
        with store.connect(node="node1", retry_s=1) as client:
            with pytest.raises(errors.UnavailableError, match="Cannot write /huge"):
                client.write_bytes("/huge", LARGE * 6)
            assert [status.path for status in client.listdir("/")] == ["/f"]
        eventually(
            lambda: sum(node.replicas for node in store.client.admin.report().datanodes) == 9
        )
        assert store.client.read_bytes(store.client.write_bytes("/g", LARGE).path) == LARGE


def test_one_datanode_of_two_is_not_enough_for_a_write(tmp_path):
    with Store(tmp_path, 2, **QUICK) as store, ThreadPoolExecutor() as pool:
        store.kill("node2")
        with store.connect(retry_s=1) as client, pytest.raises(errors.UnavailableError):
            client.write_bytes("/f", SMALL)
        waiting = pool.submit(store.client.write_bytes, "/f", LARGE)
        store.start("node2")
        waiting.result()
        assert store.blocks("/f")[0].nodes == ("node1", "node2")


def test_a_restart_with_a_block_gone_fails_only_that_file(tmp_path):
    with Store(tmp_path, 3, **QUICK) as store:
        store.client.write_bytes("/kept", LARGE)
        with store.connect(node="node3") as client:
            client.write_files([NewFile("/lost", LARGE)], replication=1)
        store.kill("namenode", *store.names)
        store.start("namenode", "node1", "node2")
        assert store.client.read_bytes("/kept") == LARGE
        with pytest.raises(errors.BlockUnavailableError, match="/lost"):
            store.client.read_bytes("/lost")
        store.client.write_bytes("/new", SMALL)
        assert store.client.admin.report().missing_blocks == 1


def test_an_abandoned_append_gives_up_its_lease_and_its_blocks(tmp_path):
    with Store(tmp_path, 1, **QUICK, lease_s=1, abandon_s=3, block_size="1M") as store:
        client = store.client
        client.write_bytes("/f", b"")
        patient = client.create("/patient")
        patient.write(SMALL)
        client.append("/f").write(LARGE + b"x")
        eventually(lambda: client.admin.report().datanodes[0].replicas)
        eventually(lambda: client.admin.report().open_uploads == 1)
        eventually(lambda: not client.admin.report().datanodes[0].used_bytes)
        with client.append("/f") as writer:
            writer.write(b"next")
        patient.close()
        assert (client.read_bytes("/f"), client.read_bytes("/patient")) == (b"next", SMALL)


def test_a_stopped_cluster_is_an_error_that_says_what_to_do(tmp_path):
    with Store(tmp_path, 1) as store:
        store.stop("namenode")
        with store.connect() as client, pytest.raises(ConnectionError, match="mrctl up"):
            client.exists("/f")
