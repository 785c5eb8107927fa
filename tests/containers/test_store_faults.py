"""The store, with default settings, while its containers die, freeze and lose their links."""

import hashlib
import json
import os
import random
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.containers.compose import NODES
from tests.containers.workload import Workload, verify
from tests.launch.support import ROOT, eventually

pytestmark = [pytest.mark.slow, pytest.mark.docker]


@contextmanager
def beside(cluster, command, **options):
    """One more container on the cluster's network, with its settings."""
    container = cluster.docker.containers.run(
        cluster.container("namenode").image.id,
        command,
        network=cluster.network.name,
        volumes=[f"{cluster.name}_settings:/etc/mrcluster:ro"],
        detach=True,
        init=True,
        **options,
    )
    try:
        yield container
    finally:
        container.remove(force=True)


@contextmanager
def busy_clients(cluster, folder):
    """Clients on the host, by the relay, and in a container, straight to the datanodes.

    Yields a function that waits until both have written some more. On leaving, all is verified.
    """
    source = (ROOT / "tests/containers/workload.py").read_text()
    inside = {"FOLDER": f"{folder}/inside"}
    with (
        cluster.client() as client,
        beside(cluster, ["python", "-c", source], environment=inside) as container,
    ):
        client.mkdir(f"{folder}/inside")

        def progress():
            def written():
                return client.summary(f"{folder}/inside").files, len(history["acknowledged"])

            start = written()
            eventually(lambda: all(b >= a + 6 for a, b in zip(start, written(), strict=True)))

        with Workload(client, f"{folder}/host").running() as history:
            progress()
            yield progress
            progress()
            container.stop(timeout=220)
        for each in (history, json.loads(container.logs(stderr=False))):
            verify(client, each)
            # One fault at a time is no reason for any call to fail.
            assert each["errors"] == []


@pytest.mark.parametrize("fault", ["killed", "paused", "cut_off"])
def test_clients_carry_on_without_a_node(cluster, fault):
    with busy_clients(cluster, f"/node-{fault}") as progress, getattr(cluster, fault)("node2"):
        progress()


@pytest.mark.parametrize("fault", ["killed", "paused", "cut_off"])
def test_clients_wait_out_the_namenode(cluster, fault):
    with busy_clients(cluster, f"/namenode-{fault}"), getattr(cluster, fault)("namenode"):
        assert cluster.states()["namenode", "127.0.0.1"] == "unresponsive"


def test_a_node_whose_disk_fills_up_fails_no_write(cluster):
    command = ["mrctl", "serve", "datanode", "--data-dir=/small", "-Dstore.reserved=0"]
    options = {"name": f"{cluster.name}-small", "hostname": f"{cluster.name}-small"}
    name = options["name"]
    with cluster.client() as client:

        def state():
            return {node.name: node for node in client.admin.report().datanodes}.get(name)

        with (
            beside(cluster, command, tmpfs={"/small": "size=1g,mode=1777"}, **options) as small,
            busy_clients(cluster, "/full") as progress,
        ):
            eventually(lambda: state() and state().replicas > 0)
            filled = small.exec_run(["sh", "-c", "cat /dev/zero > /small/filler"])
            assert b"No space left" in filled.output
            progress()
            small.exec_run(["rm", "/small/filler"])
            held = state().replicas
            eventually(lambda: state().replicas > held + 3)
            client.admin.decommission(name)
            eventually(lambda: state().service == "decommissioned")
    eventually(lambda: cluster.healthy("/full"), pause_s=0.5)


def test_flipped_bytes_are_never_served_and_are_repaired(cluster):
    content = random.Random(1).randbytes(1 << 20)
    script = (
        "import pathlib, sys, pyhdfs_lite.testing as t;"
        "t.damage(pathlib.Path('/data/datanode'), sys.argv[1], 500_000)"
    )
    with busy_clients(cluster, "/flipped"), cluster.client() as client:
        file_id = client.write_bytes("/flipped/victim", content).id
        [block] = client.locate([file_id])[file_id]
        for node in block.nodes[:2]:
            cluster.execute(node, "python", "-c", script, block.id)

        def good_copies():
            # A reader tries its own node first, and reports what it finds there.
            expected = hashlib.sha256(content).hexdigest()
            reading = "import pyhdfs_lite.client.client as c, hashlib, socket;"
            reading += "data = c.Client(node=socket.gethostname()).read_bytes('/flipped/victim');"
            reading += "print(hashlib.sha256(data).hexdigest())"
            count = 0
            for node in NODES:
                assert cluster.execute(node, "python", "-c", reading).strip() == expected
                files = f"find /data/datanode -name '*{block.id}*' -exec head -c 1M {{}} +"
                count += expected in cluster.execute(node, "sh", "-c", f"{files} | sha256sum")
            return count

        eventually(lambda: good_copies() == 3)


def test_a_lost_nodes_blocks_get_their_replicas_back(cluster, record_property):
    piece = os.urandom(16 << 20)
    with cluster.client() as client:
        with client.create("/large", block_size=len(piece)) as file:
            for _ in range(22):
                file.write(piece)
        file_id = client.stat("/large").id

        def replicas():
            return [block.nodes for block in client.locate([file_id])[file_id]]

        [(victim, held)] = Counter(node for nodes in replicas() for node in nodes).most_common(1)
        assert held * len(piece) >= 256 << 20
        with cluster.killed(victim):
            start = time.monotonic()
            eventually(
                lambda: all(len({*nodes} - {victim}) == 3 for nodes in replicas()), 240, 0.25
            )
            record_property("seconds_to_repair", round(time.monotonic() - start, 1))
            assert victim in cluster.shell.mrctl("doctor", code=1).stdout
            with client.open("/large") as file:
                assert all(file.read(len(piece)) == piece for _ in range(22))
        client.delete("/large", skip_trash=True)


def test_a_wiped_namenode_is_explained_deletes_nothing_and_is_restored(cluster):
    content = random.Random(2).randbytes(1 << 20)
    with cluster.client() as client:
        with client.create("/precious", replication=4, block_size=128 << 10) as file:
            file.write(content)
        [blocks] = client.locate([client.stat("/precious").id]).values()
        eventually(lambda: client.admin.report().snapshot_lag_s == 0)
        old_id = client.admin.report().cluster_id
        names = {entry.path for entry in client.walk("/")}

    cluster.container("namenode").remove(force=True)
    cluster.docker.volumes.get(f"{cluster.name}_namenode").remove()
    cluster.compose("up", "-d")
    eventually(lambda: list(cluster.states().values()).count("foreign") == 4, pause_s=0.25)
    with cluster.client() as client:
        new_id = client.admin.report().cluster_id
    for node in NODES:
        wanted = (old_id, new_id, "dfs admin restore")
        container = cluster.container(node)
        eventually(lambda c=container, w=wanted: all(each in c.logs().decode() for each in w))
    assert "dfs admin restore" in cluster.shell.mrctl("doctor", code=1).stdout
    for node in NODES:
        files = cluster.execute(node, "find", "/data/datanode", "-type", "f")
        assert all(block.id in files for block in blocks)

    cluster.shell.dfs("admin", "restore")
    cluster.wait_until_whole()
    with cluster.client() as client:
        assert {entry.path for entry in client.walk("/")} == names
        assert client.read_bytes("/precious") == content
    eventually(cluster.healthy, pause_s=0.5)
