import gzip
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pyhdfs_lite import errors, snapshots
from pyhdfs_lite.client import Client, NewFile
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.namenode import Namenode
from pyhdfs_lite.namenode.tree import Tree
from pyhdfs_lite.settings import Settings, StoreSettings
from tests.store.cluster import QUICK, Store, eventually

pytestmark = pytest.mark.slow
DATA = random.Random(0).randbytes(200_000)


def shipped(store):
    return store.client.admin.report().snapshot_lag_s == 0


def replicas(store):
    return {node.name: node.replicas for node in store.client.admin.report().datanodes}


def test_a_wiped_namenode_deletes_nothing_and_is_restored_from_datanodes(tmp_path):
    with Store(tmp_path, 4, **QUICK) as store:
        client = store.client
        client.write_files([NewFile("/d/large", DATA), NewFile("/d/small", b"x")])
        client.delete("/d/small")
        eventually(lambda: shipped(store))
        old_id = client.admin.report().cluster_id
        store.kill("namenode")
        shutil.rmtree(store.data_dir("namenode"))
        store.start("namenode")
        with pytest.raises(errors.ForeignDatanodeError, match="dfs admin restore"):
            client.admin.wait_until_writable()
        for ask in (client.listdir, client.exists, client.summary, client.mkdir, client.create):
            with pytest.raises(errors.ForeignDatanodeError, match="dfs admin restore"):
                list(ask("/"))
        new_id = client.admin.report().cluster_id
        eventually(lambda: old_id in store.log("node1") and new_id in store.log("node1"))
        assert client.admin.restore().cluster_id == old_id
        client.undelete("/d/small")
        assert (client.read_bytes("/d/large"), client.read_bytes("/d/small")) == (DATA, b"x")
        client.admin.wait_until_writable(4)
        client.write_bytes("/after", DATA)
        eventually(lambda: shipped(store))
        assert not client.admin.report().warnings


def test_a_clean_stop_leaves_the_last_change_on_three_datanodes(tmp_path):
    with Store(tmp_path, 4, snapshot_s=3600) as store:
        store.client.mkdir("/last")
        store.stop("namenode")
        bodies = [snapshots.unseal(p.read_bytes())[1] for p in tmp_path.glob("node*/snapshot")]
        assert sum(b'"last"' in gzip.decompress(body) for body in bodies) == 3


def test_an_older_database_deletes_nothing(tmp_path):
    with Store(tmp_path, 3, **QUICK) as store:
        client, folder = store.client, store.data_dir("namenode")
        writer = client.create("/open-at-the-time")
        store.stop("namenode")
        shutil.copytree(folder, tmp_path / "older")
        store.start("namenode")
        with writer:
            writer.write(DATA)
        client.write_bytes("/later", DATA)
        eventually(lambda: store.healthy("/later", writer.name) and shipped(store))
        store.stop("namenode")
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "older", folder)
        store.start("namenode", abandon_s=0.1)
        eventually(lambda: client.admin.report().unknown_replicas == 6)
        assert "older than the snapshot" in client.admin.report().warnings[0]
        assert not client.admin.report().writable
        with pytest.raises(errors.ClusterError, match="takes no changes"):
            client.mkdir("/made-meanwhile")
        client.admin.restore()
        assert client.read_bytes("/later") == client.read_bytes(writer.name) == DATA


def test_a_backup_restores_and_later_blocks_stay_until_purged(tmp_path):
    with Store(tmp_path, 1, **QUICK) as store:
        client, backup = store.client, tmp_path / "backup"
        client.write_bytes("/early", DATA)
        client.admin.backup(backup)
        client.write_bytes("/late", DATA)
        (tmp_path / "cut").write_bytes(backup.read_bytes()[:-9])
        with pytest.raises(errors.InvalidRequestError, match="cut short"):
            client.admin.restore(tmp_path / "cut", force=True)
        with pytest.raises(errors.InvalidRequestError, match="--force"):
            client.admin.restore(backup)
        client.admin.restore(backup, force=True)
        assert [status.path for status in client.listdir("/")] == ["/early"]
        eventually(lambda: client.admin.report().unknown_replicas == 1)

        client.admin.restore(max(tmp_path.glob("namenode/before-restore-*")), force=True)
        assert client.read_bytes("/late") == DATA
        client.admin.restore(backup, force=True)
        assert client.admin.purge_unknown() == 1
        eventually(lambda: len(list(tmp_path.glob("node1/blocks/*/*"))) == 1)
        assert client.read_bytes("/early") == DATA


def test_balance_decommission_and_trimming(tmp_path):
    with Store(tmp_path, 3, **QUICK, capacity="4M", replication=1) as store:
        admin, paths = store.client.admin, [f"/{number}" for number in range(12)]
        with store.connect(node="node1") as client:
            client.write_files(NewFile(path, DATA) for path in paths)
        assert replicas(store) == {"node1": 12, "node2": 0, "node3": 0}
        assert list(admin.balance(2))
        assert replicas(store) == {"node1": 4, "node2": 4, "node3": 4}

        admin.decommission("node1")
        eventually(lambda: admin.report().datanodes[0].service == "decommissioned")
        store.kill("node1")
        shutil.rmtree(store.data_dir("node1"))
        for wanted in (2, 1):
            store.client.set_attributes("/", replication=wanted)
            eventually(lambda n=wanted: len(list(tmp_path.glob("node*/blocks/*/*"))) == 12 * n)
        assert all(store.client.read_bytes(path) == DATA for path in paths)
        with pytest.raises(errors.InvalidRequestError, match="Known: node1, node2, node3"):
            admin.decommission("node9")


def test_the_trash_expires(tmp_path):
    with Store(tmp_path, 1, **QUICK, trash_minutes=0.01) as store:
        store.client.write_bytes("/d/f", DATA)
        assert store.client.delete("/d", recursive=True)
        eventually(lambda: not list(tmp_path.glob("node1/blocks/*/*")))
        assert not list(store.client.trash())


def test_a_wiped_datanode_takes_its_old_place_and_a_folder_has_one_owner(tmp_path):
    with Store(tmp_path, 2, **QUICK) as store:
        store.client.write_bytes("/f", DATA)
        store.kill("node2")
        shutil.rmtree(store.data_dir("node2"))
        store.start("node2")
        eventually(lambda: store.intact(store.blocks("/f")[0]) == store.names)
        assert list(replicas(store)) == store.names
        with pytest.raises(errors.StorageError, match="Another process"):
            place = {"data_dir": store.data_dir("namenode"), "listen": "127.0.0.1:0"}
            Namenode(store.settings.store, store.credentials, **place)


def test_measuring_a_tree_holds_up_no_other_call(tmp_path, monkeypatch):
    measure, begun, changed = Tree.summarise, threading.Event(), threading.Event()

    def slowly(tree, inode):
        begun.set()
        assert changed.wait(60)
        return measure(tree, inode)

    monkeypatch.setattr(Tree, "summarise", slowly)
    credentials = Credentials.generate()
    namenode = Namenode(StoreSettings(), credentials, data_dir=tmp_path, listen="127.0.0.1:0")
    settings = Settings(tmp_path, StoreSettings(namenodes=(namenode.address,)))
    with closing(namenode), Client(settings, credentials) as client, ThreadPoolExecutor() as pool:
        summary = pool.submit(client.summary, "/")
        assert begun.wait(60)
        client.mkdir("/meanwhile")
        changed.set()
        assert (summary.result().directories, client.summary("/").directories) == (1, 2)
