"""A real store for tests: a namenode and datanodes, each a process, on loopback ports."""

import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from pyhdfs_lite.blocks import replica_path
from pyhdfs_lite.client import Client
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.rpc import run_until_stopped
from pyhdfs_lite.settings import Settings
from pyhdfs_lite.sql import Database

QUICK = {"heartbeat_s": 0.1, "stale_s": 2, "dead_s": 3, "startup_s": 3, "snapshot_s": 0.1}
"""Settings under which faults are noticed soon."""


def eventually(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(0.05)
    return result


class Store:
    """`with Store(folder) as store:` gives `store.client`, and `store.home` for MRCLUSTER_HOME.

    Processes are named `namenode`, `node1`, `node2`... Other keywords are `store` settings.
    """

    def __init__(self, home, nodes=3, *, tls=False, racks=(), **settings):
        self.home = Path(home)
        self.names = [f"node{number}" for number in range(1, nodes + 1)]
        self.racks = dict(zip(self.names, racks, strict=False))
        self.processes, self.addresses = {}, {}
        self.settings = Settings(self.home).save(store=settings)
        self.credentials = Credentials.generate(tls=tls)
        self.credentials.save(self.settings.credentials_dir)

    def __enter__(self):
        try:
            self.start("namenode")
            store = {**self.settings.document["store"], "namenodes": [self.addresses["namenode"]]}
            self.settings = self.settings.save(store=store)
            self.start(*self.names)
            self.client = self.connect()
            self.client.admin.wait_until_writable(len(self.names))
        except BaseException:
            self.kill(*self.processes)
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill(*self.processes)

    def connect(self, node="", **settings):
        defines = {f"store.{key}": str(value) for key, value in settings.items()}
        return Client(Settings.load(self.home, defines), self.credentials, node=node)

    def blocks(self, path):
        file_id = self.client.stat(path).id
        return self.client.locate([file_id])[file_id]

    def healthy(self, *paths):
        files = {status.id: status for status in self.client.stat_many(paths)}
        return all(
            len(block.nodes) == files[file_id].replication and not block.corrupt_nodes
            for file_id, blocks in self.client.locate(files).items()
            for block in blocks
        )

    def intact(self, block):
        """The nodes whose disks hold the block's true bytes, whatever the namenode thinks."""

        def content(folder, key):
            if (path := Path(replica_path(folder, key))).exists():
                return path.read_bytes()[: block.size]
            with closing(Database(folder / "small.db")) as db:
                return (db.one("SELECT data FROM replicas WHERE id = ?", key) or [b""])[0]

        key = bytes.fromhex(block.id)
        return [n for n in self.names if crc32c(content(self.data_dir(n), key)) == block.crc32c]

    def data_dir(self, name):
        return self.home / name

    def log(self, name):
        return (self.home / f"{name}.log").read_text()

    def start(self, *names, **settings):
        """Start processes, with these settings changed. Only the namenode keeps its port."""
        for name in names:
            listen = self.addresses.get(name) if name == "namenode" else None
            arguments = [self.home, name, listen or "127.0.0.1:0", self.racks.get(name, "")]
            defines = [f"store.{key}={value}" for key, value in settings.items()]
            with (self.home / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    [sys.executable, "-m", "tests.store.cluster", *arguments, *defines],
                    cwd=Path(__file__).parents[2],
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )
        for name in names:
            with self.processes[name].stdout as announcement:
                self.addresses[name] = announcement.readline().strip()
            assert self.addresses[name], self.log(name)

    def send(self, name, number):
        self.processes[name].send_signal(number)

    def kill(self, *names, number=signal.SIGKILL):
        for name in names:
            self.send(name, number)
        return [self.processes.pop(name).wait() for name in names]

    def stop(self, *names):
        assert self.kill(*names, number=signal.SIGTERM) == [0] * len(names)


def _serve(home, name, listen, rack, *defines):
    from pyhdfs_lite.datanode import Datanode
    from pyhdfs_lite.namenode import Namenode

    settings = Settings.load(Path(home), dict(each.split("=") for each in defines))
    common = (settings.store, settings.credentials())
    place = {"data_dir": Path(home) / name, "listen": listen}
    if name == "namenode":
        return Namenode(*common, **place)
    return Datanode(*common, **place, name=name, rack=rack)


if __name__ == "__main__":
    run_until_stopped(lambda: _serve(*sys.argv[1:]), lambda up: print(up.address, flush=True))
