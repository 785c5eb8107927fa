"""What happens to real clusters: lost disks, full disks, and names that tools stumble over."""

import json
import os
import shutil
import urllib.request
from urllib.parse import quote

import fsspec
import pytest

from pyhdfs_lite.blocks import replica_path
from tests.launch.support import WORDCOUNT, Shell, eventually

pytestmark = pytest.mark.slow


def test_up_after_losing_a_block_and_then_the_namenodes_folder(make_mr_cluster):
    cluster = make_mr_cluster(nodes=2, settings={"store.capacity": "500M", "store.startup_s": 1})
    content = b"x" * 200_000
    lost = cluster.client.write_bytes("/lost", content).id
    cluster.client.write_bytes("/kept", content)
    [block] = cluster.client.locate([lost])[lost]
    assert "Little disk space is left on node1" in cluster.mrctl("doctor").stdout

    cluster.mrctl("down")
    for node in block.nodes:
        os.unlink(replica_path(cluster.data_dir("datanode", node), bytes.fromhex(block.id)))
    cluster.start()
    cluster.client.write_bytes("/new", content)
    assert cluster.client.read_bytes("/kept") == content
    assert "/lost" in cluster.dfs("cat", "/lost", check=False).stderr
    report = cluster.mrctl("doctor", check=False)
    assert (report.returncode, "dfs fsck /" in report.stdout) == (1, True)

    eventually(lambda: cluster.client.admin.report().snapshot_lag_s == 0)
    cluster.stop("namenode")
    shutil.rmtree(cluster.data_dir("namenode"))
    refused = cluster.mrctl("up", check=False)
    assert (refused.returncode, "dfs admin restore" in refused.stderr) == (1, True)
    eventually(lambda: cluster.mrctl("status").stdout.count("foreign") == 2)
    report = cluster.mrctl("doctor", check=False)
    assert (report.returncode, report.stdout.count("dfs admin restore")) == (1, 1)
    assert "All 0 blocks" not in report.stdout
    cluster.dfs("admin", "restore")
    cluster.mrctl("up")
    assert cluster.client.read_bytes("/new") == content


@pytest.mark.parametrize("name", ["09:30 a+b[1].txt", "5%é.txt"])
def test_an_odd_name_means_itself_to_every_interface(mr_cluster, tmp_path, name):
    path = f"/odd/{name}"
    (tmp_path / name).write_text("right")
    mr_cluster.dfs("put", tmp_path / name, "/odd/")
    mr_cluster.client.write_bytes("/odd/09:30 a+b1.txt", b"what the glob would match")

    assert mr_cluster.dfs("cat", path).stdout == "right"
    assert fsspec.filesystem("dfs").cat(path) == b"right"
    url = f"{mr_cluster.web_url}/webhdfs/v1{quote(path)}?op=OPEN&delegation={mr_cluster.token}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        assert reply.read() == b"right"
    mr_cluster.mrctl("submit", WORDCOUNT, path, f"/out/{name}")
    assert mr_cluster.dfs("cat", f"/out/{name}/part-r-00000").stdout == "right\t1\n"
    assert json.loads(mr_cluster.dfs("fsck", path, "--json").stdout)["files"][0]["path"] == path


@pytest.mark.parametrize(
    ("line", "nearest"),
    [("engine: {slot: 2}", "engine.slots"), ("jobs: {mapreduce.job.reduce: 2}", "job.reduces")],
)
def test_doctor_finds_a_misspelt_setting(tmp_path, line, nearest):
    (tmp_path / "settings.yaml").write_text(line)
    assert nearest in Shell(tmp_path).mrctl("doctor", code=1).stdout
