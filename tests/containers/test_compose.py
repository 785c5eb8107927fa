"""The cluster of docker-compose.yml, as its user meets it."""

import importlib
import json
import re
import shlex
import shutil
import sysconfig
from collections import Counter
from contextlib import ExitStack

import grpc
import psutil
import pytest

from mrcluster.launch.roles import PORTS
from pyhdfs_lite.credentials import SERVER_NAME
from pyhdfs_lite.rpc import wire
from tests.containers.compose import NODES, SERVERS, V1, V2, Project, works
from tests.launch.support import ROOT, WORDCOUNT, eventually, sample_text
from tests.support import require

pytestmark = [pytest.mark.slow, pytest.mark.docker]


def counts(text):
    return {word: int(n) for word, n in (line.split("\t") for line in text.splitlines())}


def test_a_job_from_the_host_has_local_maps_and_a_shuffle_between_containers(cluster, tmp_path):
    text = sample_text(4 << 20)
    (tmp_path / "words.txt").write_text(text)
    shell = cluster.shell
    shell.dfs("-D", "dfs.blocksize=512K", "put", tmp_path / "words.txt", "/words/")

    def traffic():
        """The bytes that each node has sent."""
        file = "/sys/class/net/eth0/statistics/tx_bytes"
        return sum(int(cluster.execute(node, "cat", file)) for node in NODES)

    before = traffic()
    options = ["--reducers", 4, "-D", "dfs.replication=1", "--json"]
    job = json.loads(shell.mrctl("submit", WORDCOUNT, "/words", "/counted", *options).stdout)
    sent = traffic() - before
    assert counts(shell.dfs("cat", "/counted/part-*").stdout) == Counter(text.split())
    counters = {name: n for group in job["counters"].values() for name, n in group.items()}
    # A map waits only a second for its block's nodes, so on a busy machine the last few may not.
    assert counters["DATA_LOCAL_MAPS"] > counters["TOTAL_LAUNCHED_MAPS"] / 2 >= 4
    # With local maps and one replica of the output, little but the shuffle leaves a node.
    assert sent > counters["REDUCE_SHUFFLE_BYTES"] / 2 > 500_000


def test_webhdfs_works_from_the_host_through_its_one_port(cluster, tmp_path):
    (tmp_path / "a").write_text("over HTTPS")
    exported = cluster.shell.mrctl("env").stdout
    script = f"""{exported}
        url="$MRCLUSTER_WEB_URL/webhdfs/v1/by-curl?delegation=$MRCLUSTER_TOKEN"
        curl -fsSL --noproxy '*' --cacert "$MRCLUSTER_CA_FILE" -T a "$url&op=CREATE" &&
        curl -fsSL --noproxy '*' --cacert "$MRCLUSTER_CA_FILE" "$url&op=OPEN"
    """
    assert cluster.shell.run("sh", input=script, cwd=tmp_path).stdout == "over HTTPS"
    assert cluster.shell.dfs("cat", "/by-curl").stdout == "over HTTPS"


def every_method():
    for proto in sorted((ROOT / "proto").rglob("*.proto")):
        name = ".".join(proto.relative_to(ROOT / "proto").with_suffix("").parts)
        for service in importlib.import_module(f"{name}_pb2").DESCRIPTOR.services_by_name.values():
            yield from (f"/{service.full_name}/{method.name}" for method in service.methods)


def test_every_call_is_refused_without_the_token(cluster):
    # Docker Desktop does not route to containers, and two of these ports are not published.
    require(psutil.LINUX, "needs to reach containers by their addresses")
    credentials = cluster.settings.credentials()
    places = {"namenode": "namenode", "coordinator": "coordinator"}
    places |= {"datanode": "node1", "worker": "node1"}
    options = [("grpc.ssl_target_name_override", SERVER_NAME), ("grpc.enable_http_proxy", 0)]
    trust = grpc.ssl_channel_credentials(credentials.authority)

    def outcome(channel, method, token, request=b""):
        metadata = [(wire.PROTOCOL_KEY, wire.PROTOCOL)]
        metadata += [(wire.TOKEN_KEY, f"Bearer {token}")] * (token is not None)
        call = channel.stream_stream(method)(iter([request]), metadata=metadata, timeout=60)
        assert credentials.token not in (call.details() or "")
        return call.code()

    methods, served = list(every_method()), set()
    for role, service in places.items():
        address = f"{cluster.address(service)}:{PORTS[role]}"
        with grpc.secure_channel(address, trust, options) as channel:
            for method in methods:
                for token in (None, "", "wrong", credentials.token[:-1]):
                    assert outcome(channel, method, token) == grpc.StatusCode.UNAUTHENTICATED
                # A request that cannot be parsed shows that the method is there, and does nothing.
                code = outcome(channel, method, credentials.token, request=b"\xff")
                if code not in (grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.UNAUTHENTICATED):
                    served.add(method)
        with grpc.insecure_channel(address, options[1:]) as plain:
            assert outcome(plain, methods[0], "wrong") == grpc.StatusCode.UNAVAILABLE
    assert served == set(methods)


def test_no_secret_shows_in_a_log_an_error_or_a_command_line(cluster):
    token = cluster.settings.credentials().token
    key = cluster.execute("namenode", "cat", "/etc/mrcluster/credentials/server.key")
    refused = cluster.shell.dfs("ls", "/", env={"MRCLUSTER_TOKEN": token + "0"}, code=1).stderr
    assert "token" in refused
    seen = [refused, cluster.shell.mrctl("doctor", code=None).stdout]
    for container in cluster.containers():
        seen += [container.logs().decode(), json.dumps(container.attrs)]
    for service in SERVERS:
        listing = "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ; true"
        seen.append(cluster.execute(service, "sh", "-c", listing))
    assert "serve" in seen[-1]
    for secret in (token, key.splitlines()[1]):
        assert not [text for text in seen if secret in text]
    assert not (cluster.settings.credentials_dir / "server.key").exists()


def test_containers_are_healthy_unprivileged_and_open_to_loopback_alone(cluster):
    def health():
        return {cluster.container(s).attrs["State"]["Health"]["Status"] for s in SERVERS}

    eventually(lambda: health() == {"healthy"}, pause_s=0.5)
    published = []
    for service in SERVERS:
        assert cluster.execute(service, "id", "-u").strip() != "0"
        published += [b["HostIp"] for bs in cluster.container(service).ports.values() for b in bs]
    assert published == ["127.0.0.1"] * 3
    report = cluster.shell.mrctl("doctor").stdout
    assert "All 11 processes are running" in report
    image = cluster.container("namenode").image.id
    assert not cluster.docker.containers.run(image, "ls -A /etc/mrcluster", remove=True)


def test_everything_is_there_after_down_and_up_on_new_addresses(cluster):
    shell, text = cluster.shell, sample_text(300_000)
    shell.dfs("put", "-", "/before", input=text)
    job = json.loads(shell.mrctl("submit", WORDCOUNT, "/before", "/before-out", "--json").stdout)
    addresses = {cluster.address(service) for service in SERVERS}
    subnet = cluster.network.attrs["IPAM"]["Config"][0]["Subnet"]

    cluster.compose("stop")
    assert {cluster.container(s).attrs["State"]["ExitCode"] for s in SERVERS} == {0}
    cluster.compose("down")
    with ExitStack() as stack:
        pools = {"Driver": "default", "Config": [{"Subnet": subnet}]}
        squatter = cluster.docker.networks.create(f"{cluster.name}_squatter", ipam=pools)
        stack.callback(squatter.remove)
        cluster.compose("up", "-d")
    # At once, and without connecting again.
    shell.dfs("put", "-", "/after", input="written at once")
    assert not addresses & {cluster.address(service) for service in SERVERS}
    assert shell.dfs("cat", "/before", "/after").stdout == text + "written at once"
    assert counts(shell.dfs("cat", "/before-out/part-*").stdout) == Counter(text.split())
    assert job["id"] in shell.mrctl("jobs").stdout
    shell.mrctl("submit", WORDCOUNT, "/after", "/after-out")


def test_new_credentials_shut_out_the_old_ones_and_keep_the_data(cluster):
    cluster.shell.dfs("put", "-", "/kept", input="kept")
    cluster.compose("run", "--rm", "-T", "init", "mrctl", "init", "--new-credentials")
    cluster.compose("restart")
    assert "mrctl connect" in cluster.shell.dfs("ls", "/", code=1).stderr
    cluster.shell.mrctl("connect", "docker")
    assert cluster.shell.dfs("cat", "/kept").stdout == "kept"


def test_connect_says_when_the_project_is_not_running(cluster):
    other = {"COMPOSE_PROJECT_NAME": f"{cluster.name}x"}
    message = cluster.shell.mrctl("connect", "docker", env=other, code=1).stderr
    assert f"{cluster.name}x" in message
    assert "docker compose up" in message


@pytest.mark.parametrize("version", [V1, V2], ids=["v1", "v2"])
def test_the_readmes_commands_work_as_written(program, version, tmp_path):
    require(works(*version, "version"), f"needs `{' '.join(version)}`")
    blocks = re.findall(r"```\w*\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    [script] = [block for block in blocks if "docker compose up" in block]
    project = Project(tmp_path, version)
    # The client's user reads only what everybody may, whatever the modes of this checkout.
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "bench", "build", "tests"))
    project.shell.run("chmod", "-R", "a+rX", checkout)
    path = f"{sysconfig.get_path('scripts')}:{project.shell.env['PATH']}"
    try:
        script = script.replace("docker compose", shlex.join(version))
        done = project.shell.run("sh", "-ec", script, cwd=checkout, env={"PATH": path}, input="")
    finally:
        project.remove()
    expected = Counter((ROOT / "README.md").read_text().split())
    assert f"\nmrcluster\t{expected['mrcluster']}\n" in done.stdout
