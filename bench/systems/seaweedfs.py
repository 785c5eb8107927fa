"""SeaweedFS on loopback: a master, four volume servers and a filer, keeping three replicas."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bench import digest
from bench.harness import Bench, FailedError, NotInstalledError
from bench.measure import Command, Timing, timed

SETTLE_S = 15
CURL = ("curl", "--silent", "--show-error", "--fail", "--noproxy", "*")
_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Seaweed:
    """Starts on first use, so that it costs nothing when its rows are left out."""

    def __init__(self, scratch: Path, stack: ExitStack) -> None:
        self._scratch, self._stack = scratch, stack
        self.pids: list[int] = []

    @cached_property
    def url(self) -> str:
        if not shutil.which("weed"):
            raise NotInstalledError("weed is not on PATH: conda install -c conda-forge seaweedfs")
        options = ["-defaultReplication=002", "-peers=none", "-telemetry=false"]
        port, grpc_port = self._start("master", "-mdir=.", *options)
        master = f"-master=127.0.0.1:{port}.{grpc_port}"
        for _ in range(4):
            self._start("volume", "-dir=.", "-max=100", "-preStopSeconds=0", master)
        port, _ = self._start("filer", "-localSocket=filer.sock", master)
        time.sleep(SETTLE_S)
        # The first write creates the volumes and connects the servers to each other.
        url = f"http://127.0.0.1:{port}"
        # Its filer can drop its link to the master while it does that, and answers 500.
        retries = ["--retry", "5", "--retry-delay", "1", "-H", "Expect:", "-X", "PUT"]
        warm_up = [*CURL, *retries, "--data-binary", "@-", f"{url}/first"]
        subprocess.run(warm_up, input=bytes(64 << 20), capture_output=True, check=True)
        return url

    def timed(self, command: Command, into: Path | None = None) -> Timing:
        return timed(command, into=into, servers=self.pids)

    def put(self, local: Path, path: str) -> Timing:
        if local.is_file():
            return self.timed([*CURL, "-H", "Expect:", "-T", local, self.url + path])
        return self.timed(["weed", "filer.copy", local, f"{self.url}{path}/"])

    def cat(self, path: str, into: Path | None) -> Timing:
        return self.timed([*CURL, self.url + path], into)

    def get_folder(self, path: str, like: Path, output: Path) -> None:
        """Fetch the files of an uploaded folder. `filer.copy` can drop some and still succeed."""
        request = urllib.request.Request(
            f"{self.url}{path}/{like.name}/?limit=100000", headers={"Accept": "application/json"}
        )
        with _http.open(request) as reply:
            paths = [entry["FullPath"] for entry in json.load(reply)["Entries"] or []]
        if missing := len(digest.data_files(like)) - len(paths):
            raise FailedError(f"{missing} files were not stored")
        output.mkdir()
        for stored in paths:
            with _http.open(self.url + stored) as reply:
                (output / Path(stored).name).write_bytes(reply.read())

    def _start(self, role: str, *options: str) -> tuple[int, int]:
        port, grpc_port = _free_port_pair()
        ports = [f"-port={port}", f"-port.grpc={grpc_port}"]
        process = subprocess.Popen(
            ["weed", role, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports, *options],
            cwd=self._stack.enter_context(tempfile.TemporaryDirectory(dir=self._scratch)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        self.pids.append(process.pid)
        return port, grpc_port


def _free_port_pair() -> tuple[int, int]:
    """Two free ports 10,000 apart, which is where SeaweedFS's clients look for gRPC."""
    while True:
        with socket.socket() as grpc, socket.socket() as http:
            grpc.bind(("127.0.0.1", 0))
            port = grpc.getsockname()[1] - 10_000
            try:
                http.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port, port + 10_000


@contextmanager
def cluster(bench: Bench) -> Iterator[Seaweed]:
    with ExitStack() as stack:
        yield Seaweed(bench.scratch, stack)
