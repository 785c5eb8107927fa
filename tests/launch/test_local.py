"""`mrctl up`, `down`, `status`, `env` and `doctor`, on real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from mrcluster.launch import process
from tests.launch.support import Shell, alive, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path / "a home")
    yield shell
    shell.mrctl("down")


def processes(shell):
    status = json.loads(shell.mrctl("status", "--json", code=None).stdout)
    return {(each["role"], each["node"]): each for each in status["processes"]}


def pids(shell):
    return {key: each["pid"] for key, each in processes(shell).items()}


def blocks(shell, path):
    return json.loads(shell.dfs("fsck", path, "--json").stdout)["files"][0]["blocks"]


def test_a_cluster_keeps_its_data_and_options_across_down_and_up(shell):
    shell.mrctl("up", "--block-size", "4K", "--replication", "2")
    shell.dfs("put", "-", "/a", input="x" * 10_000)
    first = processes(shell)
    heads = {(role, "head") for role in ("namenode", "coordinator", "web")}
    nodes = {(role, f"node{n}") for role in ("datanode", "worker") for n in range(1, 5)}
    assert first.keys() == heads | nodes
    assert {each["state"] for each in first.values()} == {"running"}
    assert len({each["pid"] for each in first.values()}) == 11
    assert all(each["address"].startswith("127.0.0.1:") for each in first.values())
    assert Path(first["datanode", "node1"]["data_dir"]).is_dir()
    assert "problem" not in shell.mrctl("doctor").stdout

    family = [
        relative.pid
        for each in first.values()
        for relative in [psutil.Process(each["pid"]), *psutil.Process(each["pid"]).children(True)]
    ]
    shell.mrctl("down")
    eventually(lambda: not any(map(alive, family)))
    assert "mrctl up" in shell.mrctl("status", code=1).stderr
    assert "mrctl up" in shell.dfs("ls", "/", code=1).stderr
    assert "mrctl up" in shell.dfs("test", "-e", "/a", code=3).stderr
    assert "mrctl up" in shell.mrctl("doctor", code=1).stdout
    for log in (shell.home / "local" / "logs").iterdir():
        assert "Traceback" not in log.read_text()

    # Something else has taken the namenode's port meanwhile.
    taken = int(first["namenode", "head"]["address"].split(":")[1])
    with socket.create_server(("127.0.0.1", taken)):
        shell.mrctl("up")
    shell.dfs("put", "-", "/b", input="y" * 10_000)
    assert shell.dfs("cat", "/a").stdout == "x" * 10_000
    layout = [(block["size"], len(block["nodes"])) for block in blocks(shell, "/b")]
    assert layout == [(4096, 2), (4096, 2), (1808, 2)]


def test_up_starts_only_what_is_down_and_restarts_for_new_settings(shell):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: shell.mrctl("up", "--nodes", 1), range(2)))
    before = pids(shell)
    shell.dfs("put", "-", "/one", input="1")
    assert [len(block["nodes"]) for block in blocks(shell, "/one")] == [1]

    victim = ("datanode", "node1")
    os.kill(before[victim], signal.SIGKILL)
    eventually(lambda: processes(shell)[victim]["state"] == "stopped")
    assert "datanode of node1 is stopped" in shell.mrctl("doctor", code=1).stdout
    assert "Started node1-datanode." in shell.mrctl("up").stderr
    after = pids(shell)
    assert [key for key in before if before[key] != after[key]] == [victim]
    assert "already running" in shell.mrctl("up", "--nodes", 1).stderr

    assert "Restarted" in shell.mrctl("up", "--nodes", 2).stderr
    shell.dfs("put", "-", "/two", input="2")
    assert [len(block["nodes"]) for block in blocks(shell, "/two")] == [2]
    assert "decommission node2" in shell.mrctl("up", "--nodes", 1, code=2).stderr
    assert {each["state"] for each in processes(shell).values()} == {"running"}

    shell.dfs("setrep", 1, "/two")
    shell.dfs("admin", "decommission", "node2")
    os.kill(pids(shell)["datanode", "node2"], signal.SIGKILL)
    eventually(lambda: ("datanode", "node2") not in processes(shell))
    assert "problem" not in shell.mrctl("doctor").stdout


def test_a_process_that_cannot_start_is_named_with_its_reason(shell):
    (shell.home / "local" / "node1").mkdir(parents=True)
    (shell.home / "local" / "node1" / "datanode").write_text("a file in the way")
    message = shell.mrctl("up", "--nodes", 1, code=1).stderr
    assert "node1-datanode" in message
    assert "Cannot keep data" in message


def test_down_never_signals_a_pid_that_was_reused(shell):
    shell.mrctl("up", "--nodes", 1)
    shell.mrctl("down")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (shell.home / "local" / "run" / "namenode.pid").write_text(str(bystander.pid))
        assert "No cluster" in shell.mrctl("down").stderr
        assert bystander.poll() is None


def test_a_pid_that_was_written_on_another_machine_is_not_signalled(tmp_path):
    daemon = process.Daemon(tmp_path / "namenode.pid", tmp_path / "log")
    hold = "import os; os.lockf(os.open('namenode.pid', os.O_RDWR), os.F_LOCK, 0); os.read(0, 1)"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        daemon.pid_file.write_text(str(bystander.pid))
        with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, cwd=tmp_path):
            eventually(lambda: daemon.pid)
            daemon.send(signal.SIGKILL)
    assert bystander.returncode == 0


def test_the_token_is_private_and_a_stale_one_is_explained(mr_cluster):
    shell = Shell(mr_cluster.home, MRCLUSTER_TOKEN="stale")
    assert "$MRCLUSTER_TOKEN" in shell.mrctl("status", code=1).stderr
    assert "unset MRCLUSTER_TOKEN" in shell.mrctl("doctor", code=1).stdout
    assert "already running" in shell.mrctl("up").stderr
    script = 'eval "$("$@" env)"; echo "$MRCLUSTER_TOKEN $MRCLUSTER_WEB_URL"'
    shown = shell.run("sh", "-c", script, "sh", *process.MRCTL).stdout
    assert shown.split() == [mr_cluster.token, mr_cluster.web_url]

    for each in processes(Shell(mr_cluster.home)).values():
        running = psutil.Process(each["pid"])
        assert mr_cluster.token not in str([running.cmdline(), running.environ()])
        assert mr_cluster.token not in mr_cluster.log(each["role"], each["node"])
    assert (mr_cluster.home / "local").stat().st_mode & 0o077 == 0


def test_a_request_that_cannot_be_parsed_leaves_no_token_in_the_log(mr_cluster):
    host, port = mr_cluster.address("web").split(":")
    with socket.create_connection((host, int(port))) as link:
        link.sendall(f"GET /webhdfs/v1/a b?delegation={mr_cluster.token} HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in link.recv(100)
    assert mr_cluster.token not in mr_cluster.log("web")


def test_cluster_traffic_ignores_a_proxy(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        names = ("http_proxy", "https_proxy", "grpc_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        shell = Shell(tmp_path, **dict.fromkeys(names, proxy), no_proxy="", NO_PROXY="")
        assert "Hadoop\t2" in shell.mrctl("demo").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--block-size", "lots"], "64M"),
        (["--replication", "0"], "store.replication"),
        (["--nodes", "0"], "--nodes"),
        (["-D", "store.dead=3"], "store.dead_s"),
        (["-D", "dfs.replicaton=2"], "dfs.replication"),
        (["-D", "nothing"], "key=value"),
    ],
)
def test_a_wrong_option_starts_and_saves_nothing(shell, arguments, expected):
    assert expected in shell.mrctl("up", *arguments, code=2).stderr
    assert not shell.home.exists()


def test_with_no_cluster_each_command_says_how_to_get_one(shell):
    for command in ("status", "env"):
        assert "mrctl up" in shell.mrctl(command, code=1).stderr
    assert "mrctl init" in shell.mrctl("serve", "namenode", code=2).stderr
    assert "mrctl up" in shell.mrctl("doctor").stdout
