"""The pytest fixtures, and the switches of `mrcluster.testing.Cluster`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pyhdfs_lite import errors, rpc
from tests.launch.support import ROOT, Shell, alive, eventually

pytestmark = pytest.mark.slow


def answers(cluster, role, node=None, timeout_s=30):
    try:
        rpc.ping(cluster.address(role, node), cluster.settings.credentials(), timeout_s=timeout_s)
    except errors.UnreachableError:
        return False
    return True


def test_switches_act_on_what_they_name_and_reset_undoes_them(mr_cluster):
    mr_cluster.client.write_bytes("/kept", b"data")
    mr_cluster.kill(node="node1")
    mr_cluster.stop("worker", "node2")
    mr_cluster.freeze("coordinator")
    assert [mr_cluster.pid(role, "node1") for role in ("datanode", "worker")] == [None, None]
    assert not answers(mr_cluster, "worker", "node2")
    assert answers(mr_cluster, "datanode", "node2")
    assert psutil.Process(mr_cluster.pid("coordinator")).status() == psutil.STATUS_STOPPED
    assert not answers(mr_cluster, "coordinator", timeout_s=0.2)

    before = mr_cluster.pid("namenode")
    mr_cluster.restart("namenode")
    assert mr_cluster.pid("namenode") not in (None, before)
    assert mr_cluster.client.read_bytes("/kept") == b"data"

    mr_cluster.reset()
    assert "Not everything" not in mr_cluster.mrctl("status").stderr
    assert not mr_cluster.client.exists("/kept")
    with pytest.raises(ValueError, match="node1-datanode"):
        mr_cluster.kill(node="node9")


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_a_damaged_block_is_really_damaged(mr_cluster, size):
    content = os.urandom(size)
    for path in ("/one", "/all"):
        mr_cluster.client.write_bytes(path, content)
    assert len(mr_cluster.damage_block("/one")) == 1
    assert len(mr_cluster.damage_block("/all", replicas=None)) == 3
    assert mr_cluster.client.read_bytes("/one") == content
    with pytest.raises(errors.BlockUnavailableError):
        mr_cluster.client.read_bytes("/all")


def test_damage_that_cannot_be_done_is_refused(mr_cluster):
    mr_cluster.client.write_bytes("/empty", b"")
    mr_cluster.client.write_bytes("/one", b"1")
    with pytest.raises(ValueError, match="/empty has 0 blocks"):
        mr_cluster.damage_block("/empty")
    with pytest.raises(ValueError, match="only 3 good replicas"):
        mr_cluster.damage_block("/one", replicas=4)


def test_the_users_own_database_stays_out_of_a_test_cluster(mr_cluster, monkeypatch):
    monkeypatch.setenv("MRCLUSTER_DATABASE", "meant for another cluster")
    assert "already running" in mr_cluster.mrctl("up").stderr
    with mr_cluster.activated():
        assert "MRCLUSTER_DATABASE" not in os.environ
    assert "MRCLUSTER_DATABASE" in os.environ


def test_the_documented_example_passes_and_an_unused_plugin_loads_nothing(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.DOTALL)
    (tmp_path / "test_b_example.py").write_text(example[1])
    (tmp_path / "test_a_unused.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert 'mrcluster.testing.plugin' in sys.modules\n"
        "    assert not {'grpc', 'pyarrow', 'numpy', 'psutil', 'yaml'} & sys.modules.keys()\n"
    )
    done = Shell(tmp_path / "home").run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    assert "2 passed" in done.stdout


def test_a_killed_test_run_leaves_no_process(tmp_path):
    script = (
        "from mrcluster.testing import Cluster\n"
        "with Cluster(nodes=1) as cluster:\n"
        "    print(cluster.home, flush=True)\n"
        "    input()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as run:
        assert Path(run.stdout.readline().strip()).is_dir()
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert len(family) >= 5
    eventually(lambda: not any(alive(each.pid) for each in family))
