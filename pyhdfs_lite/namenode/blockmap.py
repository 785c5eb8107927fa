"""Which datanode holds which block. It lives in memory, and is rebuilt from datanodes' reports.

Only a datanode's own report makes it a holder. A replica stops counting as soon as its deletion is
ordered. Time is `now_s`, which runs only while the namenode does, so that a pause of the namenode
is not taken for the death of every datanode and writer.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pyhdfs_lite.errors import UnavailableError
from pyhdfs_lite.namenode.ledger import PREFIX_BYTES, Ledger, upload_of
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import StoreSettings

SAFE_REPLICAS = 2
"""No write is acknowledged with fewer, where its replication and the cluster's size allow."""


@dataclass(eq=False, slots=True)
class Block:
    id: bytes
    size: int = 0
    crc32c: int = 0
    replication: int = 0
    """0 while its upload is under way."""
    holders: tuple["Node", ...] = ()
    corrupt: tuple["Node", ...] = ()

    def message(self) -> pb.Block:
        return pb.Block(id=self.id, size=self.size, crc32c=self.crc32c)


@dataclass(eq=False)
class Node:
    """A datanode. Its sets of blocks are dicts, whose order makes a seeded run repeatable."""

    about: pb.Datanode
    leaving: bool = False
    heard_s: float = 0
    copy_failed_s: float = -math.inf
    dead: bool = False
    session: bytes = b""
    sequence: int = 0
    listed: bool = False
    used_bytes: int = 0
    free_bytes: int = 0
    promised_bytes: int = 0
    snapshot: pb.SnapshotInfo = field(default_factory=pb.SnapshotInfo)
    replicas: dict[bytes, Block] = field(default_factory=dict)
    unconfirmed: dict[bytes, Block] = field(default_factory=dict)
    unknown: dict[bytes, None] = field(default_factory=dict)
    deleting: dict[bytes, None] = field(default_factory=dict)
    verifying: dict[bytes, None] = field(default_factory=dict)
    copying: dict[bytes, Block] = field(default_factory=dict)

    @property
    def rack(self) -> str:
        return self.about.rack

    def use(self, more_bytes: int = 0) -> float:
        """The share of its space that replicas take."""
        taken = self.used_bytes + self.promised_bytes + more_bytes
        return taken / max(self.used_bytes + self.free_bytes, 1)


@dataclass
class Lease:
    prefix: bytes
    renewed_s: float
    blocks: list[bytes] = field(default_factory=list)


class BlockMap:
    def __init__(self, settings: StoreSettings, ledger: Ledger) -> None:
        self.settings, self._ledger = settings, ledger
        self.default_block_size: int = settings.block_size or 64 << 20
        self.default_replication = settings.replication or 3
        self.now_s = 0.0
        self.starting = True
        self.nodes: dict[str, Node] = {}
        self.blocks: dict[bytes, Block] = {}
        self.leases: dict[int, Lease] = {}
        self.in_doubt: set[bytes] = set()
        """Prefixes of the uploads whose blocks count as unknown."""
        self.changed: dict[bytes, Block] = {}
        """Blocks for repair to look at."""

    # Datanodes

    def is_live(self, node: Node) -> bool:
        return node.listed and self.now_s - node.heard_s < self.settings.stale_s

    def usable(self) -> list[Node]:
        return [node for node in self.nodes.values() if self.is_live(node) and not node.leaving]

    def least_replicas(self, replication: int) -> int:
        registered = sum(not node.leaving for node in self.nodes.values())
        return max(1, min(SAFE_REPLICAS, replication, registered))

    def describe(self, node: Node) -> pb.Datanode:
        node.about.stale = self.now_s - node.heard_s >= self.settings.stale_s
        return node.about

    def begin_session(self, node: Node, session: bytes) -> None:
        """Its replicas stay readable while it lists them again, but its orders are void."""
        self._end_session(node)
        node.session, node.dead, node.unconfirmed = session, False, dict(node.replicas)

    def end_listing(self, node: Node) -> None:
        for block in node.unconfirmed.values():
            self._drop(node, block)
        node.listed, node.unconfirmed = True, {}

    def bury(self, node: Node) -> None:
        self._end_session(node)
        node.dead, node.unconfirmed = True, {}
        for block in list(node.replicas.values()):
            self._drop(node, block)

    def _end_session(self, node: Node) -> None:
        self.touch(self.blocks.get(key) for key in (*node.copying, *node.verifying))
        node.session, node.sequence, node.listed = b"", 0, False
        node.unknown, node.deleting, node.verifying, node.copying = {}, {}, {}, {}
        node.snapshot = pb.SnapshotInfo()

    def set_leaving(self, node_id: str, leaving: bool) -> None:
        self.nodes[node_id].leaving = leaving
        self.touch(self.nodes[node_id].replicas.values())

    # Replicas

    def reported(self, node: Node, block_ids: Iterable[bytes], *, good: bool) -> None:
        for block_id in block_ids:
            if block_id in node.deleting:
                continue
            if not (block := self.blocks.get(block_id) or self._judge(node, block_id)):
                continue
            if block_id in node.replicas:
                node.unconfirmed.pop(block_id, None)
                self._drop(node, block)
            node.replicas[block.id] = block
            if good:
                block.holders += (node,)
                node.copying.pop(block_id, None)
            else:
                block.corrupt += (node,)
            if block.replication and not self.starting:
                self.changed[block.id] = block

    def _judge(self, node: Node, block_id: bytes) -> Block | None:
        prefix, lease = block_id[:PREFIX_BYTES], self.leases.get(upload_of(block_id))
        if lease and lease.prefix == prefix:
            lease.blocks.append(block_id)
            return self.blocks.setdefault(block_id, Block(block_id))
        if self._ledger.began(block_id) and prefix not in self.in_doubt:
            node.deleting[block_id] = None
        else:
            node.unknown[block_id] = None
        return None

    def removed(self, node: Node, block_id: bytes) -> None:
        node.deleting.pop(block_id, None)
        if not node.deleting:  # Until it is cleared, a dict keeps its size, and is slow to walk.
            node.deleting.clear()
        node.unknown.pop(block_id, None)
        if block := self.blocks.get(block_id):
            self._drop(node, block)

    def order_deletion(self, node: Node, block: Block) -> None:
        self._drop(node, block)
        node.copying.pop(block.id, None)
        node.deleting[block.id] = None

    def _drop(self, node: Node, block: Block) -> None:
        node.replicas.pop(block.id, None)
        block.holders = tuple(each for each in block.holders if each is not node)
        block.corrupt = tuple(each for each in block.corrupt if each is not node)
        self.touch([block])

    def touch(self, blocks: Iterable[Block | None]) -> None:
        self.changed.update((block.id, block) for block in blocks if block and block.replication)

    # Blocks

    def add(self, blocks: Iterable[tuple[bytes, int, int]], replication: int) -> None:
        for block_id, size, crc32c in blocks:
            block = self.blocks[block_id]
            block.size, block.crc32c, block.replication = size, crc32c, replication
            self.changed[block.id] = block

    def set_replication(self, block_ids: Iterable[bytes], replication: int) -> None:
        for block_id in block_ids:
            block = self.changed[block_id] = self.blocks[block_id]
            block.replication = replication

    def remove(self, block_ids: Iterable[bytes]) -> None:
        for block_id in block_ids:
            block = self.blocks.pop(block_id)
            for node in block.holders + block.corrupt:
                self.order_deletion(node, block)
            self.touch([block])

    # Uploads

    def open_upload(self, upload_id: int, prefix: bytes) -> None:
        self.leases[upload_id] = Lease(prefix, self.now_s)

    def idle_s(self, upload_id: int) -> float:
        lease = self.leases.get(upload_id)
        return self.now_s - lease.renewed_s if lease else 0

    def close_upload(self, upload_id: int, kept: frozenset[bytes]) -> None:
        if lease := self.leases.pop(upload_id, None):
            self.remove(block_id for block_id in lease.blocks if block_id not in kept)

    def doubt_upload(self, upload_id: int) -> None:
        lease = self.leases.pop(upload_id)
        self.in_doubt.add(lease.prefix)
        for block in map(self.blocks.pop, lease.blocks):
            for node in block.holders + block.corrupt:
                self._drop(node, block)
                node.unknown[block.id] = None

    def check_stored(self, blocks: Sequence[tuple[bytes, int, int]], replication: int) -> None:
        """Raise unless enough datanodes have reported each block. Repair makes up what is short."""
        least = self.least_replicas(replication)
        counts = (
            len(self.blocks[key].holders) if key in self.blocks else 0 for key, _, _ in blocks
        )
        if short := [block for block, count in zip(blocks, counts, strict=True) if count < least]:
            self.add((block for block in short if block[0] in self.blocks), replication)
            raise UnavailableError(
                f"The datanodes that took the data have gone, and fewer than {least} hold it now. "
                "Nothing was published. `dfs admin report` shows which are down."
            )
