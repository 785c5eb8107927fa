"""Bring every block to its replication: copy, trim, replace what is corrupt, and balance.

A block whose replicas changed is examined once. If it is short, it waits in a queue for its degree
of danger until a target has a free stream. If no node could take it, it is set aside until the
cluster changes. So the work follows what has happened, not the number of blocks.

Surplus replicas are deleted only when a replica that stays has just been read and found whole.
"""

import random
from collections.abc import Sequence
from itertools import islice

from pyhdfs_lite.blocks import SMALL_BYTES
from pyhdfs_lite.namenode import placement
from pyhdfs_lite.namenode.blockmap import Block, BlockMap, Node

_EXAMINED_PER_STEP, _QUEUED_PER_STEP = 20_000, 500
_SMALL_BLOCKS_PER_STREAM = 64
_RECONSIDER_S = 60


class Repair:
    def __init__(self, blocks: BlockMap, rng: random.Random) -> None:
        self._map, self._rng = blocks, rng
        self.may_trim = True
        self.unsettled: dict[bytes, Block] = {}
        """Every examined block that is not as it should be."""
        # One replica left; some missing; enough, but on one rack or on leaving nodes.
        self._queues: tuple[dict[bytes, Block], ...] = ({}, {}, {})
        self._moves: dict[bytes, Node] = {}
        self._shape: object = None
        self._many_racks = False

    def step(self) -> None:
        nodes, changed = self._map.nodes.values(), self._map.changed
        if self._map.starting:
            return
        usable = self._map.usable()
        self._notice_shape(usable)
        for key in list(islice(changed, _EXAMINED_PER_STEP)):
            self._examine(changed.pop(key))
        if not changed:
            changed.clear()  # Gives back its room, which every step would walk.
        # A node that has yet to list its replicas may well hold the missing ones.
        awaited = any(not (node.session or node.dead or node.leaving) for node in nodes)
        if not awaited and any(self._queues):
            self._copy(usable)

    def _notice_shape(self, usable: list[Node]) -> None:
        many_racks = len({node.rack for node in usable}) > 1
        if many_racks and not self._many_racks:
            self._map.touch(b for b in self._map.blocks.values() if _on_one_rack(_staying(b)))
        self._many_racks = many_racks
        live = [node for node in self._map.nodes.values() if self._map.is_live(node)]
        shape = (usable, live, self.may_trim, self._map.now_s // _RECONSIDER_S)
        if shape != self._shape:
            self._shape = shape
            self._map.touch(self.unsettled.values())

    def _examine(self, block: Block) -> None:
        if self.unsettled.pop(block.id, None):
            for queue in self._queues:
                queue.pop(block.id, None)
        staying = _staying(block)
        exists = self._map.blocks.get(block.id) is block
        lacking = self._lacking(block, staying) if exists else 0
        if not exists or not (lacking or block.corrupt or len(staying) > block.replication):
            if block.id in self._moves and not (exists and self._incoming(block)):
                del self._moves[block.id]
            return
        self.unsettled[block.id] = block
        if lacking and block.holders:
            danger = 0 if len(block.holders) == 1 else 1 + (len(block.holders) >= block.replication)
            self._queues[danger][block.id] = block
        live = self._live_holders(block)
        if len(live) >= block.replication and self.may_trim:
            for node in block.corrupt:
                self._map.order_deletion(node, block)
            if len(live) > block.replication and not any(block.id in n.verifying for n in live):
                doomed = placement.surplus(live, block.replication, None, self._moves.get(block.id))
                next(node for node in live if node not in doomed).verifying[block.id] = None

    def _lacking(self, block: Block, holders: list[Node]) -> int:
        if len(holders) < block.replication:
            return block.replication - len(holders)
        return int(self._many_racks and block.replication > 1 and _on_one_rack(holders))

    def _live_holders(self, block: Block) -> list[Node]:
        return [node for node in block.holders if self._map.is_live(node) and not node.leaving]

    def _incoming(self, block: Block) -> list[Node]:
        return [node for node in self._map.nodes.values() if block.id in node.copying]

    def verified(self, keeper: Node, block: Block) -> None:
        live = self._live_holders(block)
        if block.replication and keeper in live and self.may_trim:
            source = self._moves.get(block.id)
            for node in placement.surplus(live, block.replication, keeper, source):
                self._map.order_deletion(node, block)

    def copy_failed(self, node: Node, block_id: bytes) -> None:
        self._map.touch([node.copying.pop(block_id, None)])
        self._moves.pop(block_id, None)
        node.copy_failed_s = self._map.now_s

    def _sound(self, nodes: list[Node]) -> list[Node]:
        """Leave out those whose disks may be failing."""
        return [node for node in nodes if self._map.now_s - node.copy_failed_s > _RECONSIDER_S]

    def _copy(self, usable: list[Node]) -> None:
        load = {node: sum(map(_streams, node.copying.values())) for node in usable}
        limit = self._map.settings.repair_streams
        for queue in self._queues:
            for block in list(islice(queue.values(), _QUEUED_PER_STEP)):
                if all(streams >= limit for streams in load.values()):
                    return
                del queue[block.id]
                if self._map.blocks.get(block.id) is not block:
                    continue
                counted = _staying(block) + self._incoming(block)
                lacking, able = self._lacking(block, counted), self._targets(block, usable)
                if len(counted) >= block.replication:
                    able = [node for node in able if node.rack != counted[0].rack]
                if not (lacking and able and any(map(self._map.is_live, block.holders))):
                    continue
                # One copy at a time, so that every endangered block gets its second first.
                able = self._sound(able) or [min(able, key=lambda node: node.copy_failed_s)]
                free = [node for node in able if load[node] < limit]
                for node in placement.choose(self._rng, free, 1, block.size, counted):
                    node.copying[block.id] = block
                    load[node] += _streams(block)
                if not free:
                    queue[block.id] = block

    @staticmethod
    def _targets(block: Block, usable: list[Node]) -> list[Node]:
        return [
            node
            for node in usable
            if node not in block.holders
            and block.id not in node.deleting
            and block.id not in node.copying
            and node.free_bytes >= block.size
        ]

    def balance(self, threshold: float) -> int:
        """Plan a round of moves if the last has ended. Returns how many are under way."""
        nodes = self._map.usable()
        for key, source in list(self._moves.items()):
            block = self._map.blocks.get(key)
            if not block or not all(map(self._map.is_live, [source, *block.holders])):
                del self._moves[key]
        if busy := len(self._moves) or sum(len(node.deleting) for node in nodes):
            return busy
        if len(nodes) < 2 or not self.may_trim:
            return 0
        mean = sum(n.used_bytes for n in nodes) / max(
            sum(n.used_bytes + n.free_bytes for n in nodes), 1
        )
        sources = sorted(nodes, key=Node.use, reverse=True)
        for target in sorted(self._sound(nodes), key=Node.use):
            for source in sources:
                apart = max(source.use() - mean, mean - target.use()) * 100 > threshold
                if apart and source.use() > mean > target.use() and self._move(source, target):
                    sources.remove(source)
                    break
        return len(self._moves)

    def _move(self, source: Node, target: Node) -> bool:
        moved_bytes, streams = 0, 0.0
        for block in source.replicas.values():
            if streams >= self._map.settings.repair_streams:
                break
            after = [node for node in block.holders if node is not source] + [target]
            more = moved_bytes + block.size
            if (
                source.use(-more) >= target.use(more)
                and len(self._live_holders(block)) == len(block.holders) == block.replication
                and source in block.holders
                and block.id not in self._moves
                and self._targets(block, [target])
                and not self._lacking(block, after)
            ):
                target.copying[block.id] = block
                self._moves[block.id] = source
                moved_bytes, streams = more, streams + _streams(block)
        return moved_bytes > 0


def _staying(block: Block) -> list[Node]:
    return [node for node in block.holders if not node.leaving]


def _on_one_rack(holders: Sequence[Node]) -> bool:
    return len({node.rack for node in holders}) == 1


def _streams(block: Block) -> float:
    return 1 if block.size > SMALL_BYTES else 1 / _SMALL_BLOCKS_PER_STREAM
