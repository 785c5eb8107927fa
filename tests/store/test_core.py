"""Single decisions of the namenode, on the real core with no processes."""

import random
from collections import Counter

import pytest

from pyhdfs_lite import errors
from pyhdfs_lite.namenode import queries, tree
from pyhdfs_lite.namenode.core import Core
from pyhdfs_lite.paths import STAGING
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import Database

SIZE = 1 << 20


class Cluster:
    def __init__(self, names):
        self.db, self.rng, self.wall_us = Database(None), random.Random(0), 10**15
        self.restart(names)

    def restart(self, names):
        settings = StoreSettings(repair_streams=1, trash_minutes=2.5)
        self.core = Core(self.db, settings, self.rng, lambda: self.wall_us)
        self.sessions, self.sequence = {}, 0
        for name in names * 2:
            self.beat(name)

    def beat(self, name, free_bytes=1 << 40, **news):
        self.sequence += 1
        request = pb.HeartbeatRequest(
            datanode=pb.Datanode(id=name, name=name),
            session=self.sessions.get(name),
            sequence=self.sequence,
            listing_done=True,
            free_bytes=free_bytes,
            **news,
        )
        orders = self.core.heartbeat(request)
        self.sessions[name] = orders.session
        return orders

    def wait(self, seconds, alive):
        for _ in range(seconds):
            for name in alive:
                self.beat(name)
            self.core.tick(1)

    def change(self, **change):
        [reply] = self.core.apply([pb.ChangeRequest(**change)])
        if isinstance(reply, Exception):
            raise reply
        return reply

    def start(self, path, append=False):
        return self.change(start_upload=pb.StartUpload(paths=[path], append=append)).upload

    def finish(self, upload, path, holders):
        key = upload.block_prefix + bytes(3)
        for name in holders:
            self.beat(name, stored=key)
        file = pb.NewFile(path=path, blocks=[pb.Block(id=key, size=SIZE)])
        self.change(finish_upload=pb.FinishUpload(upload_id=upload.id, files=[file]))
        return key

    def write(self, path, holders):
        return self.finish(self.start(path), path, holders)

    def trash(self):
        return queries.list_trash(self.core, pb.ListTrashRequest()).entries

    def placed(self):
        request = pb.PlaceRequest(replication=2, size=SIZE, count=60)
        return Counter(n.name for p in self.core.place(request).placements for n in p.datanodes)


@pytest.fixture
def cluster():
    cluster = Cluster("abcde")
    yield cluster
    cluster.db.close()


def test_placement_avoids_silent_and_full_nodes_and_favours_empty_ones(cluster):
    cluster.wait(6, "bcde")
    cluster.beat("b", free_bytes=SIZE - 1)
    cluster.beat("c", used_bytes=1 << 40)
    assert cluster.placed().keys() == {"d", "e"}


def test_the_most_endangered_block_is_copied_first_and_one_stream_at_a_time(cluster):
    for number in range(5):
        cluster.write(f"/{number}", "acd")
    endangered = cluster.write("/last", "abc")
    cluster.wait(31, "cde")
    assert [[order.block.id for order in cluster.beat(n).copy] for n in "cde"].count([endangered])
    assert max(len(cluster.beat(name).copy) for name in "cde") == 1


def test_a_surplus_replica_goes_only_after_one_that_stays_was_read(cluster):
    key = cluster.write("/f", "abc")
    cluster.change(set_attributes=pb.SetAttributes(path="/f", replication=1))
    orders = {name: cluster.beat(name) for name in "abc"}
    assert not any(each.delete for each in orders.values())
    [rotten] = [name for name in orders if orders[name].verify]
    cluster.beat(rotten, corrupt=key)
    [keeper] = [name for name in "abc" if cluster.beat(name).verify]
    cluster.beat(keeper, verified=key)
    assert {name for name in "abc" if not cluster.beat(name).delete} == {keeper}


def test_a_write_left_with_one_replica_is_acknowledged_once_repair_makes_a_second(cluster):
    upload = cluster.start("/f")
    with pytest.raises(errors.UnavailableError):
        cluster.finish(upload, "/f", "a")
    [target] = [name for name in "bcde" if cluster.beat(name).copy]
    cluster.finish(upload, "/f", target)


def test_a_silent_appender_loses_its_lease_to_the_next(cluster):
    cluster.write("/f", "abc")
    first = cluster.start("/f", append=True)
    cluster.wait(31, "abcde")
    second = cluster.start("/f", append=True)
    with pytest.raises(errors.UploadLostError):
        cluster.finish(first, "/f", "abc")
    cluster.finish(second, "/f", "abc")
    assert cluster.core.tree().get("/f").size == 2 * SIZE


def test_a_full_database_changes_nothing_and_deletes_no_replica(cluster):
    cluster.write("/f", "abc")
    cluster.db.run("PRAGMA max_page_count = 1")  # That is, as many as it has now.
    batch = [
        pb.ChangeRequest(delete=pb.Delete(path="/f", skip_trash=True)),
        pb.ChangeRequest(make_folders=pb.MakeFolders(paths=[f"/{n}" for n in range(1000)])),
    ]
    with pytest.raises(errors.StorageError, match="full"):
        cluster.core.apply(batch)
    assert cluster.core.tree().find("/f")
    assert not cluster.beat("a").delete
    cluster.db.run("PRAGMA max_page_count = 100000")
    assert cluster.core.apply(batch) == [pb.ChangeReply()] * 2
    assert cluster.beat("a").delete


def test_tables_of_another_format_are_refused(cluster):
    cluster.db.run("UPDATE formats SET version = 99")
    with pytest.raises(errors.VersionError, match="format 99"):
        Core(cluster.db, StoreSettings(), random.Random(), lambda: 0)


def test_the_trash_expires_by_running_time_whatever_the_date(cluster):
    key = cluster.write("/f", "abc")
    request = {"request_id": b"once", "delete": pb.Delete(path="/f")}
    cluster.change(**request)
    cluster.wall_us += 10**14
    cluster.wait(1, "abcde")
    cluster.write("/g", "abc")
    assert cluster.change(**request).trashed
    cluster.core.tick(59)
    cluster.restart("abcde")
    [entry] = cluster.trash()
    assert (entry.deleted_ms, entry.expires_ms) == (10**12, cluster.wall_us // 1000 + 90_000)
    cluster.wall_us = 0
    cluster.core.tick(89)
    assert cluster.trash()
    cluster.core.tick(1)
    assert not cluster.trash() and key not in cluster.core.map.blocks


@pytest.mark.parametrize("skip_trash", [True, False])
def test_a_large_tree_is_erased_in_portions_and_through_a_restart(cluster, monkeypatch, skip_trash):
    monkeypatch.setattr(tree, "PORTION", 3)
    cluster.change(make_folders=pb.MakeFolders(paths=["/d/a/b", "/d/z", "/other"], parents=True))
    for folder in ("/d", "/d/a/b", "/d/z"):
        for name in "1234":
            cluster.write(f"{folder}/{name}", "abc")
    kept, append = cluster.write("/other/1", "abc"), cluster.start("/d/z/4", append=True)
    cluster.change(delete=pb.Delete(path="/d", recursive=True, skip_trash=skip_trash))
    if not skip_trash:
        cluster.change(empty_trash=pb.Empty())
    assert not cluster.core.tree().find("/d") and not cluster.trash()
    assert len(cluster.core.map.blocks) >= 10
    with pytest.raises(errors.UploadLostError):
        cluster.finish(append, "/d/z/4", "abc")
    cluster.restart("abcde")
    while cluster.core.tick(0):
        pass
    assert list(cluster.core.map.blocks) == [kept]
    assert cluster.db.run("SELECT name FROM inodes WHERE parent > 0 ORDER BY name") == [
        ("1",),
        ("other",),
    ]


def test_a_node_that_has_left_stays_decommissioned_through_a_restart(cluster):
    def service():
        return queries.report(cluster.core).datanodes[0].service

    key = cluster.write("/f", "bcd")
    cluster.change(decommission=pb.Decommission(node="a"))
    assert service() == "decommissioned"
    cluster.restart("bcde")
    assert service() == "decommissioning"  # It may hold the only replica.
    for name in "bcd":
        cluster.beat(name, stored=key)
    assert service() == "decommissioned"


def test_heartbeats_slow_down_only_while_there_is_nothing_to_do(cluster):
    cluster.write("/f", "abc")
    cluster.wait(11, "abcde")
    assert cluster.beat("a").heartbeat_s == 2.5
    cluster.wait(30, "bcde")
    assert cluster.beat("b").heartbeat_s == 1


def test_a_commit_is_on_record_until_an_hour_after_its_output_is_erased(cluster):
    def repeat_does_nothing():
        cluster.change(publish=publish)
        return not cluster.core.tree().find("/out")

    publish = pb.Publish(commit_id="job", target="/out")
    cluster.change(publish=publish)
    cluster.change(delete=pb.Delete(path="/out", recursive=True))
    assert repeat_does_nothing()
    cluster.change(empty_trash=pb.Empty())
    cluster.restart("abcde")
    cluster.core.tick(3500)
    cluster.change(empty_trash=pb.Empty())
    assert repeat_does_nothing()
    cluster.core.tick(500)
    cluster.change(empty_trash=pb.Empty())
    assert not cluster.db.run("SELECT 1 FROM commits UNION SELECT 1 FROM replies")


@pytest.mark.parametrize("is_older", [False, True])
def test_what_is_erased_during_a_start_is_kept_if_the_database_proves_older(cluster, is_older):
    """The coordinator clears out staging as it starts. A newer namespace has it as an output."""
    cluster.change(make_folders=pb.MakeFolders(paths=[f"{STAGING}/job"]))
    key = cluster.write(f"{STAGING}/job/part", "abc")
    ledger = cluster.core.ledger
    snapshot = pb.SnapshotInfo(era=ledger.era, version=ledger.version + is_older)
    cluster.restart("")
    cluster.change(delete=pb.Delete(path=f"{STAGING}/job", recursive=True))
    cluster.beat("a")
    assert not cluster.beat("a", stored=key).delete
    for name in "bcde" * 2:
        cluster.beat(name, snapshot=snapshot)
    assert cluster.beat("a").delete == ([] if is_older else [key])
    cluster.core.purge_unknown()
    assert cluster.beat("a").delete == [key]
