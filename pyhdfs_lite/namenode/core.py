"""The namenode's logic. It has no thread, socket or clock of its own, and takes one call at a time.

Its only I/O is the database that it is given, which a simulation keeps in memory.
"""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pyhdfs_lite import errors
from pyhdfs_lite.namenode import heartbeats, placement, schema
from pyhdfs_lite.namenode.blockmap import Block, BlockMap, Node
from pyhdfs_lite.namenode.changes import Change
from pyhdfs_lite.namenode.ledger import ERA_BYTES, Ledger
from pyhdfs_lite.namenode.repair import Repair
from pyhdfs_lite.namenode.tree import PORTION, Tree
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import Sql

log = logging.getLogger(__name__)

BEHIND = (
    "The namenode's database is older than the snapshot on a datanode, so it takes no changes. "
    "Run `dfs admin restore --force` to get the newer namespace, or `dfs admin purge --force` to "
    "keep this one."
)
_REPLY_LIFE_MS = 3600_000
_MAX_PLACEMENTS = 64
_QUIET_HEARTBEATS, _QUIET_PACE = 10, 2.5


class Core:
    def __init__(
        self, db: Sql, settings: StoreSettings, rng: random.Random, wall_us: Callable[[], int]
    ) -> None:
        self.db, self.settings, self._rng = db, settings, rng
        self._patience_s = min(settings.stale_s, settings.dead_s)
        self.heartbeat_s = min(settings.heartbeat_s, self._patience_s / 3)
        self.trash_life_ms = int(settings.trash_minutes * 60_000)
        schema.prepare(db, rng.randbytes(8).hex(), wall_us() // 1000)
        self.ledger = Ledger(db, rng.randbytes(ERA_BYTES), wall_us)
        self.map = BlockMap(settings, self.ledger)
        self.repair = Repair(self.map, rng)
        self.foreigners: dict[str, tuple[pb.HeartbeatRequest, float]] = {}
        """The last heartbeat of each datanode of another cluster, and its time."""
        self.behind = False
        """A datanode holds changes that this database has lost."""
        self._pruned_ms = -_REPLY_LIFE_MS
        self._busy_s = 0.0
        self._load()

    def _load(self) -> None:
        for node_id, name, rack, leaving in self.db.run("SELECT * FROM datanodes ORDER BY id"):
            about = pb.Datanode(id=node_id, name=name, rack=rack)
            self.map.nodes[node_id] = Node(about, bool(leaving))
        for upload_id, prefix, doubt in self.db.run("SELECT id, prefix, in_doubt FROM uploads"):
            self.map.open_upload(upload_id, prefix)
            if doubt:
                self.map.doubt_upload(upload_id)
        self._inherited = list(self.map.leases)
        rows = self.db.each(
            """SELECT blocks.id, blocks.size, crc32c, replication
            FROM blocks JOIN inodes ON inodes.id = inode"""
        )
        self.map.blocks.update((row[0], Block(*row)) for row in rows)
        self._end_start_up_if_due()

    def tree(self, user: str = "") -> Tree:
        self.check_not_foreign()
        return Tree(self.db, self.ledger, user)

    def check_not_foreign(self) -> None:
        """If every datanode is another namespace's, this one is empty only by accident."""
        if self.foreigners and not self.map.nodes:
            beat, _ = next(iter(self.foreigners.values()))
            raise errors.ForeignDatanodeError(self.explain_foreigners(beat.cluster_id))

    # Changes

    def apply(self, requests: Sequence[pb.ChangeRequest]) -> list[pb.ChangeReply | Exception]:
        """Make changes in one commit. Each succeeds or fails by itself."""
        if self.behind:  # The restore that is likely to follow would undo them.
            return [errors.ClusterError(BEHIND) for _ in requests]
        results: list[pb.ChangeReply | Exception] = []
        with self._commit() as effects:
            for request in requests:
                try:
                    results.append(self._apply_once(request, effects))
                except (errors.StorageError, errors.StandbyError):
                    raise
                except Exception as error:  # It is raised again in the thread that made the call.
                    results.append(error)
        self.repair.step()
        return results

    def _apply_once(
        self, request: pb.ChangeRequest, effects: list[Callable[[], None]]
    ) -> pb.ChangeReply:
        query = "SELECT reply FROM replies WHERE request_id = ?"
        if earlier := self.db.one(query, request.request_id):
            return pb.ChangeReply.FromString(earlier[0])
        if not (kind := request.WhichOneof("change")):
            raise errors.InvalidRequestError("The request names no change that this version knows.")
        change = Change(self.tree(request.user), self.map, self.settings)
        with self.db.transaction():
            getattr(change, kind)(getattr(request, kind))
            if request.request_id:
                row = (request.request_id, self.ledger.age_ms, change.reply.SerializeToString())
                self.db.run("INSERT INTO replies VALUES (?, ?, ?)", *row)
        effects += change.effects
        return change.reply

    @contextmanager
    def _commit(self) -> Iterator[list[Callable[[], None]]]:
        effects: list[Callable[[], None]] = []
        with self.db.transaction():
            yield effects
            if (age_ms := self.ledger.age_ms) - self._pruned_ms > _REPLY_LIFE_MS / 10:
                self._pruned_ms = age_ms
                self.db.run("DELETE FROM replies WHERE age_ms < ?", age_ms - _REPLY_LIFE_MS)
            self.ledger.record()
        self.ledger.committed()
        self._busy_s = self.map.now_s
        for effect in effects:
            effect()

    def purge_unknown(self) -> int:
        """Accept this database as the truth, and delete whatever it has no record of."""
        if self.map.starting:
            raise errors.UnavailableError("The namenode is still hearing from its datanodes.")
        accepted = self.newest_version_seen()
        with self._commit():
            self.db.run("DELETE FROM uploads WHERE in_doubt = 1")
            self.db.run("UPDATE cluster SET accepted = ?", accepted)
        self.ledger.accepted, self.behind, self.repair.may_trim = accepted, False, True
        self.map.in_doubt.clear()
        count = sum(len(node.unknown) for node in self.map.nodes.values())
        for node in self.map.nodes.values():
            node.deleting |= node.unknown
            node.unknown = {}
        return count

    def newest_version_seen(self) -> int:
        return max([self.ledger.next_id(), *(info.version for _, info in self.snapshots_held())])

    def snapshots_held(self) -> list[tuple[pb.Datanode, pb.SnapshotInfo]]:
        """The datanodes' snapshots, the best to restore first: what this database lacks, by age."""
        held = [(node.about, node.snapshot) for node in self.map.nodes.values()]
        held += [(beat.datanode, beat.snapshot) for beat, _ in self.foreigners.values()]
        held = [(about, info) for about, info in held if info.version]
        return sorted(held, key=lambda h: (self.ledger.lacks(h[1]), h[1].version), reverse=True)

    # Writers and readers

    def place(self, request: pb.PlaceRequest) -> pb.Placements:
        if self.map.starting:
            raise errors.UnavailableError("The namenode is still hearing from its datanodes.")
        self.check_not_foreign()
        least, reply = self.map.least_replicas(request.replication), pb.Placements()
        usable = self.map.usable()
        for _ in range(min(request.count, _MAX_PLACEMENTS)):
            able = [node for node in usable if placement.has_room(node, request.size)]
            if len(able) < least:
                raise errors.UnavailableError(self._shortage(least, len(usable), len(able)))
            welcome = [node for node in able if node.about.name not in request.avoid]
            pool = welcome if len(welcome) >= least else able
            count = request.replication if pool is welcome else least
            nodes = placement.choose(self._rng, pool, count, request.size, near=request.near)
            reply.placements.add(datanodes=map(self.map.describe, nodes))
        return reply

    def _shortage(self, least: int, live: int, with_room: int) -> str:
        need = f"A write needs {least} datanode{'s' * (least > 1)}"
        if live >= least:
            return (
                f"{need} with free space, and {with_room} of {live} have it. Free some with "
                "`dfs rm -skipTrash` or `dfs expunge -immediate`, or add a datanode."
            )
        return f"{need}, and {live} can take it. `dfs admin report` shows which are down."

    def replicas_reported(self, request: pb.FinishUpload) -> bool:
        """Whether every replica that a writer made has been reported, or need not be waited for."""
        if request.upload_id not in self.map.leases:
            return True
        blocks = (self.map.blocks.get(b.id) for file in request.files for b in file.blocks)
        return sum(len(block.holders) for block in blocks if block) >= request.replicas

    def renew(self, upload_ids: Sequence[int]) -> None:
        for lease in filter(None, map(self.map.leases.get, upload_ids)):
            lease.renewed_s = self.map.now_s

    def suspect(self, datanode_id: str, block_id: bytes) -> None:
        if (node := self.map.nodes.get(datanode_id)) and block_id in node.replicas:
            node.verifying[block_id] = None

    # Datanodes

    def heartbeat(self, beat: pb.HeartbeatRequest) -> pb.Orders:
        node = self._admit(beat)
        if not beat.session or beat.session != node.session:
            self.map.begin_session(node, self._rng.randbytes(16))
            node.about, node.heard_s = beat.datanode, self.map.now_s
        elif beat.sequence >= node.sequence:
            node.heard_s = self.map.now_s
            if beat.sequence > node.sequence:
                node.sequence = beat.sequence
                heartbeats.take_report(self.map, self.repair, node, beat)
        if beat.snapshot.version > node.snapshot.version:
            node.snapshot.CopyFrom(beat.snapshot)
        if not self.behind and self.ledger.lacks(beat.snapshot):
            self._fall_behind()
        self._end_start_up_if_due()
        if self.map.changed or node.deleting or node.verifying or node.copying:
            self._busy_s = self.map.now_s
        self.repair.step()
        orders = heartbeats.orders(self.map, self.repair, node, self._rng)
        if self.map.starting or self.behind:  # A newer namespace may need what this one erased.
            orders.ClearField("delete")
        orders.cluster_id, orders.heartbeat_s = self.ledger.cluster_id, self._pace_s()
        return orders

    def _admit(self, beat: pb.HeartbeatRequest) -> Node:
        about = beat.datanode
        if beat.cluster_id not in ("", self.ledger.cluster_id):
            self.foreigners[about.id] = (beat, self.map.now_s)
            raise errors.ForeignDatanodeError(self.explain_foreigners(beat.cluster_id))
        node = self.map.nodes.get(about.id)
        if node and (node.about.name, node.about.rack) == (about.name, about.rack):
            return node
        namesakes = [
            n for n in self.map.nodes.values() if n.about.name == about.name and n is not node
        ]
        for other in namesakes:
            if other.session and not self.map.describe(other).stale:
                raise errors.UnavailableError(
                    f"Another datanode, at {other.about.address}, is named {about.name}. "
                    "Give each its own name."
                )
        node = node or Node(about)
        with self._commit():
            self.db.run("DELETE FROM datanodes WHERE id = ? OR name = ?", about.id, about.name)
            row = (about.id, about.name, about.rack, int(node.leaving))
            self.db.run("INSERT INTO datanodes VALUES (?, ?, ?, ?)", *row)
        for other in namesakes:  # This node with its disk wiped, most likely.
            self.map.bury(self.map.nodes.pop(other.about.id))
        self.map.nodes[about.id], node.about = node, about
        self.map.touch(node.replicas.values())
        log.info("Datanode %s at %s has joined", about.name, about.address)
        return node

    def explain_foreigners(self, cluster_id: str) -> str:
        beats = (beat for beat, _ in self.foreigners.values() if beat.cluster_id == cluster_id)
        names = ", ".join(sorted(beat.datanode.name for beat in beats))
        return (
            f"The blocks on {names} belong to cluster {cluster_id}, but the namenode has cluster "
            f"{self.ledger.cluster_id}. Nothing was deleted: wipe no datanode. If the namenode "
            "lost its disk or has a new database, run `dfs admin restore`. Otherwise point each "
            "datanode at its own namenode."
        )

    def _pace_s(self) -> float:
        """The time to the next heartbeat. It is longer while the cluster has nothing to do."""
        if self.map.now_s - self._busy_s < _QUIET_HEARTBEATS * self.heartbeat_s:
            return self.heartbeat_s
        return min(_QUIET_PACE * self.heartbeat_s, self._patience_s / 2)

    def _fall_behind(self) -> None:
        doubtful = [upload_id for upload_id in self._inherited if upload_id in self.map.leases]
        with self._commit():
            update = "UPDATE uploads SET in_doubt = 1, inode = NULL WHERE id = ?"
            self.db.run_many(update, [(upload_id,) for upload_id in doubtful])
        for upload_id in doubtful:
            self.map.doubt_upload(upload_id)
        self.behind, self.repair.may_trim = True, False
        log.error("This database is older than a datanode's snapshot. See `dfs admin report`.")

    # Time

    def tick(self, elapsed_s: float) -> bool:
        """Let time pass. Returns whether more may be waiting to be erased."""
        self.ledger.age_ms += round(elapsed_s * 1000)
        now_s = self.map.now_s = self.map.now_s + elapsed_s
        for node in self.map.nodes.values():
            if not node.dead and now_s - node.heard_s >= self.settings.dead_s:
                log.warning("Datanode %s is dead; copying its blocks again", node.about.name)
                self.map.bury(node)
        for key, (_, heard_s) in list(self.foreigners.items()):
            if now_s - heard_s >= self.settings.dead_s:
                del self.foreigners[key]
        self._end_start_up_if_due()
        if self.map.changed:
            self._busy_s = now_s
        self.repair.step()
        return not (self.map.starting or self.behind) and self._expire()

    def _end_start_up_if_due(self) -> None:
        if not self.map.starting:
            return
        awaited = [node for node in self.map.nodes.values() if not (node.listed or node.leaving)]
        # One that is in the middle of a long listing is worth the wait.
        limit_s = self.settings.startup_s * (6 if any(node.sequence for node in awaited) else 1)
        if not awaited or self.map.now_s >= limit_s:
            self.map.starting = False
            blocks = self.map.blocks.values()
            self.map.touch(b for b in blocks if len(b.holders) != b.replication or b.corrupt)
            for node in self.map.nodes.values():
                self.map.touch(node.replicas.values() if node.leaving else ())

    def _expire(self) -> bool:
        abandoned = [
            key for key in self.map.leases if self.map.idle_s(key) >= self.settings.abandon_s
        ]
        expired = self._last_expired_entry()
        if not (abandoned or expired or self.db.one("SELECT 1 FROM doomed LIMIT 1")):
            return False
        change = Change(Tree(self.db, self.ledger), self.map, self.settings)
        with self._commit() as effects:
            change.abort_uploads(pb.Uploads(ids=abandoned))
            if expired:
                change.doom_trash(expired)
            change.erase_portion()
            effects += change.effects
        return True

    def _last_expired_entry(self) -> int | None:
        oldest = "SELECT id, age_ms FROM trash ORDER BY id LIMIT ?"
        if not (first := self.db.one(oldest, 1)):
            return None
        self.ledger.save_age()
        if first[1] > (before_ms := self.ledger.age_ms - self.trash_life_ms):
            return None
        last = f"SELECT MAX(id) FROM ({oldest}) oldest WHERE age_ms <= ?"
        return int(self.db.one(last, PORTION, before_ms)[0])
