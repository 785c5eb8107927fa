"""mrcluster, driven through its commands: a local cluster of four nodes, with default settings."""

import compileall
import json
import os
import pkgutil
import shlex
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import mrcluster
import pyhdfs_lite
from bench.harness import ROOT, Bench, FailedError
from bench.measure import Command, Contender, Timing, call, timed
from bench.systems.child import Child
from mrcluster.launch.connection import LOCAL_CREDENTIALS
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.settings import Settings

MRCTL, DFS = (Path(sys.executable).with_name(name) for name in ("mrctl", "dfs"))
JOBS = ROOT / "jobs"
PATHS = ("embedded", "cluster", "relay", "TLS")


def compile_sources() -> None:
    """As pip has done for the peers. A checkout may have no bytecode, and no leave to write it."""
    for package in (mrcluster, pyhdfs_lite):
        compileall.compile_dir(package.__path__[0], quiet=2)


def new_path() -> str:
    return f"/bench-{uuid.uuid4().hex[:8]}"


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home, self.env = home, {"MRCLUSTER_HOME": str(home)}

    def relayed(self) -> "Cluster":
        """The same cluster, for a client that reaches no datanode and no block file."""
        settings = Settings.load(self.home)
        store = {**settings.document["store"], "relay": True, "direct_reads": False}
        client = Cluster(self.home / "relayed")
        client.home.mkdir(exist_ok=True)
        replace(settings, home=client.home).save(
            store=store, credentials=str(settings.credentials_dir), local=None
        )
        return client

    def mrctl(self, *arguments: str | Path) -> bytes:
        return call([MRCTL, *arguments], self.env)

    def dfs(self, *arguments: str | Path) -> bytes:
        return call([DFS, *arguments], self.env)

    def processes(self) -> list[dict[str, Any]]:
        return list(json.loads(self.mrctl("status", "--json"))["processes"])

    def pids(self) -> list[int]:
        return [process["pid"] for process in self.processes() if process["pid"]]

    def exports(self) -> dict[str, str]:
        words = shlex.split(self.mrctl("env").decode(), comments=True)
        return dict(word.split("=", 1) for word in words if "=" in word)

    def put(self, local: Path) -> str:
        path = f"{new_path()}/{local.name}"
        self.dfs("mkdir", "-p", path.rpartition("/")[0])
        self.dfs("put", local, path)
        return path

    def take(self, path: str, local: Path) -> None:
        """Move something out of the store, to be checked."""
        self.dfs("get", path, local)
        self.dfs("rm", "-r", "-skipTrash", path)

    def timed(self, command: Command, into: Path | None = None) -> Timing:
        return timed(command, self.env, into, self.pids())

    def job(self, name: str, *arguments: str) -> Contender:
        """Times a job of bench/jobs from the command line, from the store into the store."""

        def run(output: Path) -> Timing:
            stored = new_path()
            timing = self.timed([MRCTL, "submit", JOBS / name, *arguments, stored])
            self.take(stored, output)
            return timing

        return run

    def node_of_first_map(self, job_id: str) -> str:
        while True:
            job = json.loads(self.mrctl("job", job_id, "--json"))
            for attempt in job["attempts"]:
                if attempt["kind"] == "MAP":
                    return str(attempt["node"])
            if job["state"] != "RUNNING":
                raise FailedError(f"{job_id} ran no map")


@contextmanager
def cluster(bench: Bench, tls: bool = False) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as home:
        started = Cluster(Path(home))
        if tls:
            credentials = Credentials.generate(tls=True, hosts=["127.0.0.1"])
            credentials.save(started.home / LOCAL_CREDENTIALS)
        try:
            started.mrctl("up", "--nodes", "4")
            yield started
        finally:
            started.mrctl("down")


def embedded(job: str, source: Path, output: Path) -> Timing:
    env = {"MRCLUSTER_HOME": str(output.with_name("home"))}
    return timed([MRCTL, "submit", "--local", JOBS / job, source, output], env)


@contextmanager
def python(scratch: Path) -> Iterator[None]:
    """A session that has run one small job, as Spark's has."""
    (scratch / "line").write_text("a line\n")
    run_job(None, "wordcount:functions", f"file:{scratch}/line", f"file:{scratch}/counts")
    yield


def run_job(_: None, job: str, source: str, output: str) -> None:
    pkgutil.resolve_name(f"bench.jobs.{job}").run(source, output)


class Runner:
    """Runs jobs of bench/jobs from Python, on one of the `PATHS`. Starts on first use.

    Embedded, files are local. Through the relay they are too, so the time includes copying them in
    and out. Otherwise they are in the store.
    """

    def __init__(self, bench: Bench, path: str, stack: ExitStack) -> None:
        self._bench, self._path, self._stack = bench, path, stack
        self._stored = cache(lambda source: self._cluster.put(source))

    @cached_property
    def _cluster(self) -> Cluster:
        return self._stack.enter_context(cluster(self._bench, tls=self._path == "TLS"))

    @cached_property
    def _python(self) -> Child:
        if self._path == "embedded":
            client, servers = Cluster(self._bench.scratch / "no-cluster"), []
        else:
            client = self._cluster.relayed() if self._path == "relay" else self._cluster
            servers = self._cluster.pids()
        return self._stack.enter_context(Child(python, self._bench.scratch, client.env, servers))

    def time(self, job: str, source: Path, output: Path) -> Timing:
        if self._path in ("embedded", "relay"):
            return self._python.time(run_job, job, f"file:{source}", f"file:{output}")
        arguments = job, self._stored(source), (stored := new_path())
        os.sync()
        timing = self._python.time(run_job, *arguments)
        self._cluster.take(stored, output)
        return timing
