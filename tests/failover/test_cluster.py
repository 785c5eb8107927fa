"""A cluster of real processes with standbys, struck while clients write and a job runs."""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from mrcluster.coordinator import client as coordinator
from mrcluster.launch import doctor
from mrcluster.launch.roles import ELECTED_ROLES
from mrcluster.launch.survey import Survey
from mrcluster.proto.job_pb2 import JobStatus
from mrcluster.testing import Cluster
from pyhdfs_lite import errors
from pyhdfs_lite.client.client import Client
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import Peer
from pyhdfs_lite.services import NAMENODE
from tests.failover.postgres import PASSWORD, Link
from tests.launch.support import Shell, eventually, sample_text

pytestmark = pytest.mark.slow

JOB = """
import time
from pathlib import Path
from mrcluster import Job

def weigh(offset, line):
    if offset == 0:
        Path({folder!r}, "reached").touch()
        while Path({folder!r}, "shut").exists():
            time.sleep(0.05)
    for position, word in enumerate(line.split()):
        yield word[:2], 1 / (offset + position + 1)  # A sum of these shows any change of order.

def total(key, weights):
    yield key, sum(weights)

job = Job(mapper=weigh, reducer=total)
"""


class Scene:
    def __init__(self, cluster, link, folder):
        self.cluster, self.link, self.folder = cluster, link, folder
        self._numbers = itertools.count()
        (folder / "weigh.py").write_text(JOB.format(folder=str(folder)))
        cluster.client.write_bytes("/in", sample_text(200_000).encode())
        self.expected = self._run_job("/expected")
        assert self.expected

    def heads(self, leadership):
        """The node of each role's process that says so."""
        with closing(Survey(self.cluster.settings)) as survey:
            return {p.role: p.node for p in survey.processes() if p.leadership == leadership}

    def settle(self):
        eventually(lambda: len(self.heads("active")) == len(self.heads("standby")) == 2)
        self.cluster.start()

    def _run_job(self, output):
        self.cluster.mrctl("submit", self.folder / "weigh.py", "/in", output)
        return self.cluster.client.read_bytes(f"{output}/part-r-00000")

    @contextmanager
    def busy(self):
        """A job waits in a map, and two clients write. None of them may see an error."""
        self.settle()
        top, done, self.written = f"/round{next(self._numbers)}", threading.Event(), {}
        (self.folder / "reached").unlink()
        (self.folder / "shut").touch()

        def write(name):
            with Client(self.cluster.settings) as client:
                client.write_bytes(log := f"{top}/{name}-log", b"")
                for number in itertools.count():
                    began_s, path = time.monotonic(), f"{top}/{name}{number}"
                    client.write_bytes(path, path.encode())
                    with client.append(log) as file:
                        file.write(b"%d\n" % number)
                    self.written[path] = began_s
                    if done.wait(0.1):
                        return log, b"".join(b"%d\n" % each for each in range(number + 1))

        with ThreadPoolExecutor() as pool:
            job = pool.submit(self._run_job, f"{top}/out")
            self._writers = [pool.submit(write, name) for name in "ab"]
            try:
                eventually(lambda: (self.folder / "reached").exists() or job.done())
                self.wait_for_service()
                yield
            finally:
                self.link.mend()
                self.cluster.thaw()
                (self.folder / "shut").unlink()
                done.set()
            assert job.result() == self.expected
            logs = dict(writer.result() for writer in self._writers)
        for path, content in ({path: path.encode() for path in self.written} | logs).items():
            assert self.cluster.client.read_bytes(path) == content

    def wait_for_service(self):
        """Until a write that began after this call is acknowledged, and every worker is back."""
        since_s = time.monotonic()

        def wrote():
            assert not any(writer.done() and writer.result() for writer in self._writers)
            return any(began_s > since_s for began_s in list(self.written.values()))

        eventually(wrote)
        with closing(coordinator.ClusterEngine(self.cluster.settings)) as engine:
            eventually(lambda: sum(w.state != w.LOST for w in engine.workers()) >= 2)
            assert engine.jobs(1)[0].state == JobStatus.RUNNING
        return time.monotonic() - since_s


@pytest.fixture(scope="module")
def scene(postgres, tmp_path_factory):
    with closing(Link(postgres.port)) as link:
        url = postgres.new_database(link.port)
        with Cluster(2, block_size="64K", database=url, standbys=1) as cluster:
            yield Scene(cluster, link, tmp_path_factory.mktemp("job"))


@pytest.mark.parametrize("fault", ["kill", "freeze", "cut"])
def test_standbys_take_over_and_the_old_leaders_change_nothing(scene, fault):
    cluster = scene.cluster
    with scene.busy():
        leaders, standbys = scene.heads("active"), scene.heads("standby")
        address = cluster.address("namenode", leaders["namenode"])
        with closing(Peer(NAMENODE, [address], cluster.settings.credentials(), name="it")) as old:
            old.call("Report", pb.ReportRequest())
            if fault == "cut":
                scene.link.cut(*(cluster.pid(*leader) for leader in leaders.items()))
            for leader in leaders.items() if fault != "cut" else ():
                getattr(cluster, fault)(*leader)
            change = pb.ChangeRequest(make_folders=pb.MakeFolders(paths=["/stale"]))
            calls = [old.start("Change", change, timeout_s=None)]
            print(f"{fault}: service was back after {scene.wait_for_service():.1f} s")
            calls.append(old.start("Change", change, timeout_s=None))
            scene.link.mend()
            cluster.thaw()
            for call in calls:
                with pytest.raises(errors.UnavailableError):
                    call.result()
        cluster.start()
        scene.settle()
        assert (scene.heads("active"), scene.heads("standby")) == (standbys, leaders)
    assert not cluster.client.exists("/stale")


def test_a_crash_of_postgres_is_waited_out(scene, postgres):
    places = [(role, node) for role in ELECTED_ROLES for node in ("head", "head2")]

    def hindered():
        with closing(Survey(scene.cluster.settings)) as survey:
            return list(doctor.standbys(survey, survey.processes()))

    with scene.busy():
        pids = [scene.cluster.pid(*place) for place in places]
        postgres.crash()
        try:
            eventually(lambda: not scene.heads("active"))
            with (
                closing(Survey(scene.cluster.settings)) as survey,
                pytest.raises(errors.StandbyError, match="PostgreSQL at 127"),
            ):
                survey.report()
            eventually(lambda: len(hindered()) == 4)
        finally:
            postgres.start()
        scene.wait_for_service()
        assert [scene.cluster.pid(*place) for place in places] == pids
        eventually(lambda: not hindered())


def test_a_rolling_restart_loses_no_job(scene):
    with scene.busy():
        heads = [*scene.heads("standby").items(), *scene.heads("active").items()]
        for place in [*heads, (None, "node1"), (None, "node2")]:
            scene.cluster.stop(*place)
            scene.cluster.start(*place)
        scene.wait_for_service()


def test_status_names_the_leaders_and_the_password_shows_nowhere(scene):
    scene.settle()
    status = scene.cluster.mrctl("status", "--json").stdout
    processes = json.loads(status)["processes"]
    for role in ELECTED_ROLES:
        assert sorted(p["state"] for p in processes if p["role"] == role) == ["active", "standby"]
    shown = [status, *(" ".join(psutil.Process(p["pid"]).cmdline()) for p in processes)]
    shown += [scene.cluster.log(p["role"], p["node"]) for p in processes]
    shown.append(scene.cluster.mrctl("doctor").stdout)
    for page in ("/", "/metrics"):
        headers = {"Authorization": f"Bearer {scene.cluster.token}"}
        with build_opener(ProxyHandler({})).open(
            Request(scene.cluster.web_url + page, headers=headers)
        ) as reply:
            shown.append(reply.read().decode())
        assert "node2" in shown[-1]
    assert PASSWORD not in "".join(shown)


def test_backup_and_restore_move_a_cluster_to_postgres(postgres, tmp_path):
    shell, url, backup = Shell(tmp_path / "home"), postgres.new_database(), tmp_path / "backup"
    assert "need PostgreSQL" in shell.mrctl("up", "--standbys=1", code=2).stderr
    try:
        shell.mrctl("up", "--nodes=1")
        shell.dfs("put", "-", "/kept", input="from SQLite")
        refusal = shell.mrctl("up", "--database", url.replace(PASSWORD, "mistyped"), code=1).stderr
        assert "authentication failed" in refusal and "mistyped" not in refusal
        shell.dfs("admin", "backup", backup)
        moving = ["up", "--database", url.replace(f":{PASSWORD}", "")]
        password = {"PGPASSWORD": PASSWORD}
        assert "dfs admin restore" in shell.mrctl(*moving, env=password, code=1).stderr
        shell.dfs("admin", "restore", backup)
        assert shell.dfs("cat", "/kept").stdout == "from SQLite"
        shell.dfs("put", "-", "/new", input="on PostgreSQL")
        assert "$PGPASSWORD" in shell.mrctl("up", code=1).stderr

        shell.dfs("admin", "backup", later := tmp_path / "later")
        assert "restore --force" in shell.mrctl("up", "--database=", "--standbys=0", code=1).stderr
        assert "takes no changes" in shell.dfs("mkdir", "/lost-in-the-restore", code=1).stderr
        shell.dfs("admin", "restore", "--force", later)
        assert shell.dfs("cat", "/new").stdout == "on PostgreSQL"
    finally:
        shell.mrctl("down")
