"""Clients that write, replace and read files without a pause, and check all that they see.

A file's content follows from its first eight bytes, so any reader can tell a whole file from a
partial or a mixed one. Run as a script, it works until SIGTERM and prints its history as JSON.
"""

import itertools
import json
import os
import random
import signal
import threading
import time
from contextlib import contextmanager

from pyhdfs_lite.client.client import Client
from pyhdfs_lite.errors import ClusterError

BLOCK_BYTES = 256 << 10
SIZES = (8, 3000, 200_000, 900_000)


def content(seed):
    rng = random.Random(seed)
    return seed.to_bytes(8) + rng.randbytes(rng.choice(SIZES) - 8)


def is_whole(data):
    return data == content(int.from_bytes(data[:8]))


class Workload:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder
        # For each path, the seeds that it may hold: that of the last acknowledged write, and those
        # of later ones that failed, since a failure does not prove that nothing happened.
        self.history = {"allowed": {}, "acknowledged": [], "violations": [], "errors": []}
        self._stop = threading.Event()

    @contextmanager
    def running(self):
        self.client.mkdir(self.folder)
        threads = [threading.Thread(target=self._work, args=[n], daemon=True) for n in range(2)]
        for thread in threads:
            thread.start()
        try:
            yield self.history
        finally:
            self._stop.set()
            for thread in threads:
                thread.join(200)
                if thread.is_alive():
                    self.history["violations"].append("a call hangs")

    def _work(self, number):
        rng = random.Random(f"{self.folder}/{number}")
        for serial in itertools.count():
            if self._stop.wait(0.05):
                return
            # One write in three replaces an earlier file.
            path = f"{self.folder}/{number}-{serial if serial % 3 else rng.randint(0, serial)}"
            try:
                self._write(path, rng.getrandbits(63))
                seen = rng.choice(list(self.client.listdir(self.folder)))
                if not is_whole(self.client.read_bytes(seen.path)):
                    self.history["violations"].append(f"{seen.path} was read partial or mixed")
            except ClusterError as error:
                self.history["errors"].append(str(error))
            except Exception as error:
                self.history["violations"].append(repr(error))

    def _write(self, path, seed):
        self.history["allowed"].setdefault(path, [None]).append(seed)
        with self.client.create(path, overwrite=True, block_size=BLOCK_BYTES) as file:
            file.write(content(seed))
        self.history["allowed"][path] = [seed]
        self.history["acknowledged"].append(time.time())


def verify(client, history):
    assert history["violations"] == []
    for path, seeds in history["allowed"].items():
        data = client.read_bytes(path) if client.exists(path) else None
        matches = any(data == (None if seed is None else content(seed)) for seed in seeds)
        assert matches, f"{path} holds none of {seeds}"


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    with Client() as client, Workload(client, os.environ["FOLDER"]).running() as history:
        signal.sigwait([signal.SIGTERM])
    print(json.dumps(history))
