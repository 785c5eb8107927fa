"""The real namenode core and datanode reports, on a simulated network, disks and clock.

One seed picks the cluster, the work and the faults. After the faults stop, the cluster must
converge. `python -m tests.store.simulation FIRST LAST` runs a range of seeds.
"""

import logging
import random
import sys

from pyhdfs_lite.datanode.reports import Reports
from pyhdfs_lite.errors import ClusterError, UnavailableError
from pyhdfs_lite.namenode.core import Core
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import Database

SETTINGS = StoreSettings(
    stale_s=4, dead_s=8, startup_s=3, lease_s=5, abandon_s=14, trash_minutes=0.2, repair_streams=1
)
BLOCK_BYTES, DISK_BYTES = 1 << 20, 200 << 20


class Datanode:
    def __init__(self, world, name, rack):
        self.world, self.name, self.rack = world, name, rack
        self.cut = False
        self.wipe()

    def wipe(self):
        self.id, self.disk = self.world.rng.randbytes(4).hex(), {}  # block id -> intact?
        self.restart()

    def restart(self):
        self.up, self.call, self.chores = True, None, []
        self.doomed, self.vouched = set(), set()
        self.reports = Reports(self.listing, page=4)

    def listing(self):
        return [(key, "stored") for key in self.disk]

    def beat(self):
        """Send a heartbeat, giving up on the one in flight."""
        beat = pb.HeartbeatRequest()
        beat.CopyFrom(self.reports.heartbeat())
        beat.datanode.CopyFrom(pb.Datanode(id=self.id, name=self.name, rack=self.rack))
        beat.used_bytes = len(self.disk) * BLOCK_BYTES
        beat.free_bytes = max(DISK_BYTES - beat.used_bytes, 0)
        self.call = beat

        def arrive(core):
            orders = core.heartbeat(pb.HeartbeatRequest.FromString(beat.SerializeToString()))
            self.doomed.update(orders.delete)
            return orders

        self.world.send(arrive, lambda orders: self.obey(beat, orders), self)

    def obey(self, beat, orders):
        if self.call is not beat or not self.up:
            return
        self.call = None
        if isinstance(orders, Exception):
            return
        self.reports.answered(orders)
        self.vouched = {key for key in self.vouched if key not in beat.verified}
        for key in orders.delete:
            if self.disk.pop(key, None):
                self.world.check_deletion(key)
            self.doomed.discard(key)
        self.reports.note(orders.delete, "removed")
        self.chores += [c for c in (*orders.verify, *orders.copy) if c not in self.chores]

    def store(self, key):
        self.disk[key] = True
        self.reports.note([key], "stored")

    def verify(self, key):
        states = {True: "verified", False: "corrupt", None: "removed"}
        self.reports.note([key], states[self.disk.get(key)])
        self.vouched.add(key)

    def do_chore(self):
        chore = self.chores.pop(self.world.rng.randrange(len(self.chores)))
        if isinstance(chore, bytes):
            return self.verify(chore)
        key = chore.block.id
        if self.disk.get(key):
            return self.verify(key)
        for source in filter(None, (self.world.reachable(each.id) for each in chore.sources)):
            if source.disk.get(key) and not self.cut:
                return self.store(key)
            if self.world.core:
                self.world.core.suspect(source.id, key)
        self.reports.note_not_copied(key)


class World:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        racks = ["a", "b", "c"][: rng.choice([1, 1, 2, 3])]
        self.nodes = [Datanode(self, f"n{i}", rng.choice(racks)) for i in range(rng.randint(3, 6))]
        self.loss, self.echo = rng.choice([0, 0.03, 0.15]), rng.choice([0, 0.05, 0.2])
        self.faults = rng.choice([0.01, 0.03, 0.08])
        self.db, self.wall_us = Database(None), 10**15
        self.wire, self.clients = [], []
        self.files, self.busy = {}, set()  # What clients were told: path -> block ids.
        self.floor, self.damaged = {}, set()  # The lowest replication that a block ever had.
        self.acknowledged = 0
        self.start_namenode()

    def start_namenode(self):
        self.core = Core(self.db, SETTINGS, self.rng, lambda: self.wall_us)

    def reachable(self, node_id):
        return next((n for n in self.nodes if n.id == node_id and n.up and not n.cut), None)

    # The network

    def send(self, arrive, answer, node=None):
        def deliver():
            if self.core and not (node and node.cut):
                try:
                    reply = arrive(self.core)
                except ClusterError as error:
                    reply = error
                self.wire.append(lambda: answer(reply))

        self.wire.append(deliver)

    def deliver_one(self):
        late = self.rng.random() < 0.3
        index = self.rng.randrange(len(self.wire)) if late else len(self.wire) - 1
        message = self.wire[index] if self.rng.random() < self.echo else self.wire.pop(index)
        if self.rng.random() >= self.loss:
            message()

    # Clients are generators that yield while they wait.

    def call(self, arrive):
        while True:
            replies = []
            self.send(arrive, replies.append)
            for _ in range(3):
                yield
                if replies:
                    break
            if replies and not isinstance(replies[0], UnavailableError):
                if isinstance(replies[0], Exception):
                    raise replies[0]
                return replies[0]

    def change(self, **change):
        request = pb.ChangeRequest(request_id=self.rng.randbytes(16), **change)

        def arrive(core):
            [reply] = core.apply([request])
            if isinstance(reply, Exception):
                raise reply
            for file in request.finish_upload.files:
                self.check_commit(file, reply.statuses[0].replication)
            return reply

        return self.call(arrive)

    def write(self, path, append):
        options = pb.WriteOptions(overwrite=True, replication=self.rng.choice([1, 2, 3, 3]))
        start = pb.StartUpload(paths=[path], options=options, append=append)
        upload = (yield from self.change(start_upload=start)).upload
        file, serial = pb.NewFile(path=path), 0
        for _ in range(self.rng.randint(1, 3)):
            while True:
                ask = pb.PlaceRequest(replication=upload.replication, size=BLOCK_BYTES, count=1)
                placed = yield from self.call(
                    lambda core, ask=ask: core.renew([upload.id]) or core.place(ask)
                )
                key, serial = upload.block_prefix + serial.to_bytes(3), serial + 1
                nodes = [self.reachable(each.id) for each in placed.placements[0].datanodes]
                for node in filter(None, nodes):
                    node.store(key)
                if all(nodes):
                    file.blocks.add(id=key, size=BLOCK_BYTES)
                    break
        # Until the answer comes, the file is either as it was or as it is to be.
        before = self.files.pop(path, [])
        finish = pb.FinishUpload(upload_id=upload.id, options=options, files=[file])
        yield from self.change(finish_upload=finish)
        self.files[path] = before * append + [block.id for block in file.blocks]
        self.acknowledged += 1

    def client(self):
        known = sorted(self.files.keys() - self.busy)
        kind = self.rng.choice(
            ["new"] * 3 + ["append", "replace", "delete", "setrep"] * bool(known)
        )
        path = f"/{self.rng.randbytes(4).hex()}" if kind == "new" else self.rng.choice(known)
        self.busy.add(path)
        if kind == "delete":
            del self.files[path]
            yield from self.change(delete=pb.Delete(path=path, skip_trash=self.rng.random() < 0.5))
        elif kind == "setrep":
            wanted = self.rng.randint(1, 4)
            for key in self.files[path]:  # Unseen damage is most dangerous just before a trim.
                self.corrupt(self.rng.choice(self.nodes), key)
            self.floor.update({key: min(self.floor[key], wanted) for key in self.files[path]})
            yield from self.change(set_attributes=pb.SetAttributes(path=path, replication=wanted))
        else:
            yield from self.write(path, append=kind == "append")
        self.busy.remove(path)

    def run_client(self, client):
        try:
            next(client)
        except (StopIteration, ClusterError):
            self.clients.remove(client)

    # Faults

    def may_destroy(self, node, key):
        """Leave a correct namenode a way to save the block."""
        others = [
            n for n in self.nodes if n is not node and n.disk.get(key) and key not in n.doomed
        ]
        ordered = [n for n in self.core.map.nodes.values() if key in n.deleting]
        return len(others) - len(ordered) >= 2 and key not in node.vouched

    def corrupt(self, node, key):
        if self.core and key in node.disk and self.may_destroy(node, key):
            node.disk[key] = False
            self.damaged.add(key)

    def fault(self):
        node, kind = self.rng.choice(self.nodes), self.rng.randrange(12)
        if kind == 0:
            node.up = False
        elif kind == 1:
            node.cut = True
        elif kind == 2:
            self.core = None
        elif kind == 3:
            node.restart()
        elif kind == 4 and self.clients:
            self.clients.remove(self.rng.choice(self.clients))
        elif not self.core:
            return
        elif kind in (5, 6, 7) and node.disk:
            self.corrupt(node, self.rng.choice(list(node.disk)))
        elif kind == 8 and all(self.may_destroy(node, key) for key in node.disk):
            self.damaged.update(node.disk)
            node.wipe()
        elif kind == 9:
            self.core.repair.balance(1)
        elif kind == 10:
            leave = pb.Decommission(node="n0", cancel=self.rng.random() < 0.3)
            self.core.apply([pb.ChangeRequest(decommission=leave)])
        elif kind == 11:
            self.wall_us -= 5 * 10**6  # The wall clock is set back.

    def second(self):
        self.wall_us += 10**6
        if self.core:
            self.core.tick(1)
        elif self.rng.random() < 0.5:
            self.start_namenode()
        for node in self.nodes:
            if self.rng.random() < 0.1:
                node.cut = False
                if not node.up:
                    node.restart()
            if node.up and (not node.call or self.rng.random() < 0.5):
                node.beat()

    def step(self):
        rng, node = self.rng, self.rng.choice(self.nodes)
        if rng.random() < self.faults:
            self.fault()
        if len(self.clients) < 3 and rng.random() < 0.2:
            self.clients.append(self.client())
        if self.clients:
            self.run_client(rng.choice(self.clients))
        if node.up and node.chores:
            node.do_chore()
        if node.up and not node.call and node.reports.has_news():
            node.beat()
        for _ in range(3):
            if self.wire:
                self.deliver_one()

    # What must hold

    def intact(self, key):
        return [node for node in self.nodes if node.disk.get(key)]

    def in_files(self):
        query = "SELECT blocks.id, replication FROM blocks JOIN inodes ON inodes.id = inode"
        return dict(self.db.run(query))

    def check_commit(self, file, replication):
        for block in file.blocks:
            if block.id not in self.floor:
                self.floor[block.id] = replication
                least = 1 if block.id in self.damaged else self.core.map.least_replicas(replication)
                assert len(self.intact(block.id)) >= least, "acknowledged with too few replicas"

    def check_deletion(self, key):
        if key in self.in_files():
            least = 1 if key in self.damaged else self.floor[key]
            assert len(self.intact(key)) >= least, "deleted a replica that was needed"

    def check(self):
        in_files = self.in_files()
        assert all(map(self.intact, in_files)), "a block is lost"
        query = """SELECT blocks.id FROM blocks JOIN inodes ON inodes.id = inode
            WHERE parent = 1 AND name = ? ORDER BY start"""
        for path, keys in self.files.items():
            assert [key for (key,) in self.db.run(query, path[1:])] == keys, "a file has changed"
        if self.core:
            blocks, nodes = self.core.map.blocks, self.core.map.nodes.values()
            forward = [(b.id, n) for b in blocks.values() for n in b.holders + b.corrupt]
            reverse = {(key, n) for n in nodes for key in n.replicas}
            assert len(forward) == len(reverse) and set(forward) == reverse, "indexes disagree"
            assert not any(key in n.deleting for key, n in reverse), "a doomed replica counts"
            assert all(blocks[key].replication == wanted for key, wanted in in_files.items())

    def unsettled(self):
        """What is not yet as it should be, in words."""
        known, in_files = self.core.map.nodes, self.in_files()
        if self.core.map.leases or any(node.id not in known for node in self.nodes):
            return "leases or strangers remain"
        staying = [node for node in self.nodes if not known[node.id].leaving]
        for key, wanted in in_files.items():
            holders = [node for node in staying if node.disk.get(key)]
            if len(holders) != min(wanted, len(staying)):
                return f"{len(holders)} replicas where {wanted} are wanted"
            if len({n.rack for n in holders}) < min(2, wanted, len({n.rack for n in staying})):
                return "replicas share one rack"
            if len(holders) == wanted and any(n.disk.get(key) is False for n in self.nodes):
                return "a corrupt replica remains"
        if any(node.disk.keys() - in_files.keys() for node in self.nodes):
            return "garbage remains"

    def heal(self):
        self.loss = self.echo = 0
        self.clients.clear()
        for node in self.nodes:
            node.cut = False
            if not node.up:
                node.restart()
        if not self.core:
            self.start_namenode()
        for second in range(100):
            self.second()
            while self.wire:
                self.deliver_one()
            for node in self.nodes:
                while node.chores:
                    node.do_chore()
                if second % 5 == 0:  # The scanner.
                    for key in [key for key, intact in node.disk.items() if not intact]:
                        node.verify(key)
            if not (problem := self.unsettled()):
                return self.check()
        raise AssertionError(f"no convergence: {problem}")


def run(seed):
    world = World(seed)
    try:
        for _ in range(20):
            world.second()
            for _ in range(8):
                world.step()
            world.check()
        world.heal()
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {error}") from error
    finally:
        world.db.close()
    return world.acknowledged


if __name__ == "__main__":
    logging.disable()
    seeds = range(int(sys.argv[1]), int(sys.argv[2]) + 1)
    print(f"{len(seeds)} seeds held, over {sum(map(run, seeds))} acknowledged writes")
