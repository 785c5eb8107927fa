"""`mrctl init`, `serve` and `connect FILE`: a cluster with TLS, its "machines" all on loopback."""

import json
import shutil
import signal
import subprocess
import sysconfig
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import yaml

from mrcluster.launch import process
from mrcluster.launch.connection import Addresses, Connection
from mrcluster.launch.roles import PORTS
from mrcluster.launch.survey import Survey
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.settings import Settings
from tests.launch.support import ROOT, WORDCOUNT, Shell, eventually, free_ports
from tests.support import require
from tests.web.support import request

pytestmark = pytest.mark.slow


@contextmanager
def serving(shell, role, port, *options):
    command = [*process.MRCTL, "serve", role, f"--listen=127.0.0.1:{port}", *options]
    with subprocess.Popen(command, env=shell.env) as server:
        try:
            yield server
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0


def token(shell):
    return (shell.home / "credentials" / "token").read_text().strip()


def test_init_serve_and_connect_make_a_working_cluster(tmp_path):
    head, node, user = (Shell(tmp_path / name) for name in ("head", "node", "user"))
    ports = dict(zip(PORTS, free_ports(5), strict=True))
    at = {role: f"localhost:{port}" for role, port in ports.items()}
    places = [at["namenode"], "--coordinator", at["coordinator"], "--web", at["web"]]
    head.mrctl("init", *places, "--replication", 1)
    shutil.copytree(head.home, node.home)
    client_file = head.home / "client.yaml"
    assert "Cannot reach the namenode" in user.mrctl("connect", client_file, code=1).stderr
    assert not user.home.exists()

    with ExitStack() as stack:
        for role in ("worker", "datanode"):
            options = ["--node=far", "--rack=r7", f"--health-dir={tmp_path / 'health'}"]
            stack.enter_context(serving(node, role, ports[role], *options))
        for role in ("web", "coordinator", "namenode"):
            stack.enter_context(serving(head, role, ports[role]))
        eventually(lambda: head.mrctl("status", code=None).stdout.count("running") == 5)
        eventually(lambda: len(list((tmp_path / "health").glob("*"))) == 2)

        user.mrctl("connect", "-", input=client_file.read_text())
        user.dfs("put", "-", "in", input="a b a\n")
        user.mrctl("submit", WORDCOUNT, "in", "out")
        assert user.dfs("cat", "out/part-*").stdout == "a\t2\nb\t1\n"
        status = json.loads(user.mrctl("status", "--json").stdout)
        assert status["web_url"] == f"https://{at['web']}"
        assert [each["role"] for each in status["processes"] if each["node"] == "far"] == [
            "datanode",
            "worker",
        ]
        assert "All 5 processes" in user.mrctl("doctor").stdout
        assert "MRCLUSTER_CA_FILE" in user.mrctl("env").stdout
        assert "PRIVATE KEY" not in client_file.read_text()
        assert "server" in user.mrctl("serve", "datanode", "--listen=127.0.0.1:0", code=1).stderr

        # A local cluster in between loses neither way in.
        stack.callback(user.mrctl, "down")
        way_back = user.home / "previous-cluster.yaml"
        assert str(way_back) in user.mrctl("up", "--nodes", 1).stderr
        user.dfs("ls", "out", code=1)
        assert "MRCLUSTER_HOME" in user.mrctl("init", "localhost", code=2).stderr
        assert "mrctl up" in user.mrctl("connect", way_back).stderr
        user.dfs("ls", "out")

        stranger = Shell(tmp_path / "stranger")
        stranger.mrctl("init", *places)
        refused = user.mrctl("connect", stranger.home / "client.yaml", code=1).stderr
        assert "certificate" in refused
        user.dfs("ls", "out")


def test_a_node_that_was_removed_on_purpose_is_no_problem(make_mr_cluster, tmp_path):
    quick = {"store.dead_s": 3}
    cluster, user = (
        make_mr_cluster(nodes=2, replication=1, settings=quick),
        Shell(tmp_path / "user"),
    )
    settings = cluster.settings
    Connection(Addresses.of(settings), settings.credentials()).write(tmp_path / "client.yaml")
    user.mrctl("connect", tmp_path / "client.yaml")

    def shown():
        with closing(Survey(Settings.load(user.home))) as survey:
            return [each.state for each in survey.processes() if each.node == "node2"]

    cluster.stop(node="node2")
    eventually(lambda: shown() == ["stopped", "stopped"])
    assert "node2" in request(cluster, "/metrics").text
    user.dfs("admin", "decommission", "node2")
    assert shown() == []
    assert "node2" not in user.mrctl("doctor", code=None).stdout
    assert "node2" not in request(cluster, "/metrics").text


def test_init_again_keeps_the_credentials_and_a_servers_home_is_never_taken_over(tmp_path):
    shell = Shell(tmp_path)
    shell.mrctl("init", "localhost", "--coordinator", "localhost:7000")
    first = token(shell)
    shell.mrctl("init", "-D", "dfs.replication=2", "-D", "mapreduce.map.memory.mb=900")
    saved = yaml.safe_load((tmp_path / "settings.yaml").read_text())
    assert saved["store"] == {"namenodes": ["localhost:8020"], "replication": 2}
    assert saved["engine"] == {"coordinators": ["localhost:7000"]}
    assert saved["jobs"] == {"mapreduce.map.memory.mb": "900"}
    files = set(tmp_path.rglob("token"))
    assert "MRCLUSTER_HOME" in shell.mrctl("up", code=2).stderr
    assert set(tmp_path.rglob("token")) == files
    assert "--new-credentials" in shell.mrctl("init", "--web", "127.0.0.1", code=2).stderr
    assert "HOST:PORT" in shell.mrctl("init", "hdfs://localhost/", code=2).stderr
    assert token(shell) == first
    shell.mrctl("init", "--new-credentials")
    assert Settings.load(tmp_path).store.database_owner == Credentials(first.strip()).digest
    assert first != token(shell) in (tmp_path / "client.yaml").read_text()
    secrets = [tmp_path / "client.yaml", *tmp_path.glob("credentials/*")]
    assert [path.stat().st_mode & 0o777 for path in secrets] == [0o600] * 5


@pytest.mark.parametrize("role", PORTS)
def test_nothing_listens_beyond_loopback_without_tls(mr_cluster_session, role, tmp_path):
    shell = Shell(mr_cluster_session.home)
    refused = shell.mrctl("serve", role, "--listen=0.0.0.0:0", "--data-dir", tmp_path, code=None)
    assert refused.returncode
    assert "needs TLS" in refused.stderr


@pytest.mark.parametrize("text", ["", "token: [s3cret", "format: 1\ntoken: s3cret", "- s3cret"])
def test_a_wrong_connection_file_is_named_but_not_quoted(tmp_path, text):
    (tmp_path / "file").write_text(text)
    message = Shell(tmp_path / "home").mrctl("connect", tmp_path / "file", code=2).stderr
    assert "not a connection file" in message
    assert "s3cret" not in message


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "needs systemd-analyze")
    unit = (ROOT / "deploy/systemd/mrcluster@.service").read_text()
    mrctl = Path(sysconfig.get_path("scripts"), "mrctl")
    path = tmp_path / "mrcluster@datanode.service"
    path.write_text(unit.replace("/opt/mrcluster/bin/mrctl", str(mrctl)))
    # It only warns about a key that it does not know.
    assert "mrcluster@" not in Shell(tmp_path).run("systemd-analyze", "verify", path).stderr
