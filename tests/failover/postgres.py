"""A real PostgreSQL server on loopback, and a link to it that can be cut for one process."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

import psutil

from pyhdfs_lite.errors import StandbyError
from pyhdfs_lite.sql.postgres import Postgres
from tests.launch.support import eventually, free_ports

PASSWORD = "swordfish-31337"


def programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).parent


class Server:
    def __init__(self):
        self.folder, (self.port,) = Path(tempfile.mkdtemp(prefix="postgres-")), free_ports(1)
        self._names = itertools.count()
        self._as = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self._as["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        (self.folder / "password").write_text(PASSWORD)
        options = ["--no-sync", "-U", "admin", "--pwfile=password", "-A", "scram-sha-256"]
        # A collation that is not the order of bytes, as most servers have.
        options += ["-E", "UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        command = [programs() / "initdb", "-D", "data", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as)
        self.start()
        self._administer(f"CREATE ROLE cluster LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        with (self.folder / "log").open("ab") as log:
            command = [programs() / "postgres", *options]
            self._process = subprocess.Popen(command, stderr=log, **self._as)
        eventually(self._answers)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)

    def new_database(self, port=None):
        """Its URL, for a user who owns it and has no other privilege."""
        name = f"db{next(self._names)}"
        self._administer(f"CREATE DATABASE {name} OWNER cluster")
        return f"postgresql://cluster:{PASSWORD}@127.0.0.1:{port or self.port}/{name}"

    def _administer(self, statement):
        url = f"postgresql://admin:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        with closing(Postgres(url, "public")) as db:
            return db.run(statement)

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(StandbyError):
            return self._administer("SELECT 1")


class Link:
    """Passes connections on to a port. While a process is cut off, its bytes are held back in
    silence, and they arrive late when the link is mended."""

    def __init__(self, port):
        self._target, self._cut = ("127.0.0.1", port), []
        self._mended = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, *pids):
        self._mended.clear()
        self._cut = [psutil.Process(pid) for pid in pids]

    def mend(self):
        self._cut = []
        self._mended.set()

    def close(self):
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._join, args=self._listener.accept(), daemon=True
                ).start()

    def _join(self, near, address):
        held = {}

        def wait_if_cut():
            for process in self._cut:
                if process not in held:
                    held[process] = any(c.laddr == address for c in process.net_connections())
                if held[process]:
                    self._mended.wait()

        def pump(source, sink):
            with suppress(OSError):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while data := source.recv(65536):
                    wait_if_cut()
                    sink.sendall(data)
            wait_if_cut()
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

        with near, suppress(OSError), socket.create_connection(self._target) as far:
            back = threading.Thread(target=pump, args=(far, near), daemon=True)
            back.start()
            pump(near, far)
            back.join()
