"""Break the cluster at random, but never by more than three replicas can bear.

One fault runs at a time, and the next waits until every block has its replicas again. Damage goes
unseen for a while, so it is all done on one node, whose disk is never the one that is lost.
"""

import contextlib
import shutil
import time
from pathlib import Path

import psutil

from pyhdfs_lite import testing
from pyhdfs_lite.blocks import replica_path
from tests.soak.run import SPARED_AFTER, SPARED_NODE, patiently, rounds

HEAD_ROLES, NODE_ROLES = ("namenode", "coordinator", "web"), ("datanode", "worker")


class Faults:
    def __init__(self, run, name):
        self._run, self._rng, self._cluster = run, run.random(name), run.cluster
        # Long enough for a node to be given up now and then, unless the run is too short for that.
        self._most_s = min(12, run.duration_s / 15)

    def work(self):
        rng, others = self._rng, [n for n in self._cluster.nodes if n != SPARED_NODE]
        always = [(self.freeze, role) for role in (*HEAD_ROLES, *NODE_ROLES, None)]
        always += [(self.kill, role) for role in (*NODE_ROLES, None)]
        always += [(self.lose_disk,), (self.kill_tasks,), (self.damage,), (self.delete_replicas,)]
        early = [(self.kill, role) for role in HEAD_ROLES] + [(self.kill_everything,)]
        any_time, at_first = rounds(rng, always), rounds(rng, early)
        while self._run.rest(rng.uniform(0, self._most_s)):
            # The margin keeps a slow restart from reaching into the time that is measured.
            is_early = self._run.now_s + self._most_s < SPARED_AFTER * self._run.duration_s
            fault, *role = next(at_first if is_early and rng.random() < 0.6 else any_time)
            self._node = rng.choice(self._cluster.nodes if fault == self.freeze else others)
            name = " ".join([fault.__name__, *(each or "node" for each in role)])
            self._run.say(name)
            fault(*role)
            self._run.count(f"fault {name}")
            self._run.expect_soon(self._ill_health)

    def verify(self):
        self._run.expect_soon(lambda: self._ill_health() or self._unequal_replicas())

    def kill(self, role):
        self._cluster.kill(role, None if role in HEAD_ROLES else self._node)
        self._hold()
        self._cluster.start()

    def kill_everything(self):
        for role in (*HEAD_ROLES, *NODE_ROLES):
            self._cluster.kill(role)
        self._cluster.start()

    def freeze(self, role):
        self._cluster.freeze(role, None if role in HEAD_ROLES else self._node)
        self._hold()
        self._cluster.thaw()

    def lose_disk(self):
        self._cluster.kill(node=self._node)
        for role in NODE_ROLES:
            shutil.rmtree(self._cluster.data_dir(role, self._node))
        self._hold()
        self._cluster.start()

    def kill_tasks(self):
        worker = psutil.Process(self._cluster.pid("worker", self._node))
        for child in worker.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()

    def damage(self):
        for folder, block in self._victims():
            with contextlib.suppress(FileNotFoundError):
                testing.damage(folder, block.id, self._rng.randrange(block.size))

    def delete_replicas(self):
        for folder, block in self._victims():
            _replica(folder, block).unlink(missing_ok=True)

    def _hold(self):
        time.sleep(self._rng.uniform(0, self._most_s))

    def _blocks(self):
        client = self._cluster.client
        ids = [each.id for each in client.walk("/") if not each.is_dir]
        return [block for blocks in client.locate(ids).values() for block in blocks]

    def _victims(self):
        folder = self._cluster.data_dir("datanode", SPARED_NODE)
        whole = [b for b in patiently(self._blocks) if len(b.nodes) > 2 and SPARED_NODE in b.nodes]
        return [(folder, block) for block in self._rng.sample(whole, min(10, len(whole)))]

    def _ill_health(self):
        report = self._cluster.client.admin.report()
        live = sum(node.state == "live" for node in report.datanodes)
        lacking = report.missing_blocks + report.under_replicated_blocks
        if lacking or live != len(self._cluster.nodes) or report.starting:
            return f"{lacking} blocks lack replicas, with {live} datanodes live"

    def _unequal_replicas(self):
        folders = {node: self._cluster.data_dir("datanode", node) for node in self._cluster.nodes}
        for block in self._blocks():
            copies = [_content(_replica(folders[node], block)) for node in block.nodes]
            if len(copies) != 3 or len(set(copies)) != 1:
                return f"block {block.id} does not have three equal replicas: {block.nodes}"


def _replica(folder, block):
    return Path(replica_path(folder, bytes.fromhex(block.id)))


def _content(path):
    """None for a replica that has no file of its own."""
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes()
