"""mrcluster, driven through its commands: a local cluster of four nodes, with default settings."""

import compileall
import json
import shlex
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mrcluster
import pyhdfs_lite
from bench.harness import ROOT, Bench, WrongOutputError
from bench.measure import Command, Contender, Timing, call, timed

MRCTL, DFS = (Path(sys.executable).with_name(name) for name in ("mrctl", "dfs"))
JOBS = ROOT / "jobs"


def compile_sources() -> None:
    """As pip has done for the peers. A checkout may have no bytecode, and no leave to write it."""
    for package in (mrcluster, pyhdfs_lite):
        compileall.compile_dir(package.__path__[0], quiet=2)


def new_path() -> str:
    return f"/bench-{uuid.uuid4().hex[:8]}"


class Cluster:
    def __init__(self, home: str) -> None:
        self.env = {"MRCLUSTER_HOME": home}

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
                raise WrongOutputError(f"{job_id} ran no map")


@contextmanager
def cluster(bench: Bench) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as home:
        started = Cluster(home)
        try:
            started.mrctl("up", "--nodes", "4")
            yield started
        finally:
            started.mrctl("down")


def embedded(job: str, source: Path, output: Path) -> Timing:
    env = {"MRCLUSTER_HOME": str(output.with_name("home"))}
    return timed([MRCTL, "submit", "--local", JOBS / job, source, output], env)
