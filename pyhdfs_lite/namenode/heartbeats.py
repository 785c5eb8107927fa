"""The two halves of a heartbeat: what a datanode reports, and what it is told to do."""

import random
from itertools import islice

from pyhdfs_lite.namenode.blockmap import BlockMap, Node
from pyhdfs_lite.namenode.ledger import ID_BYTES
from pyhdfs_lite.namenode.repair import Repair
from pyhdfs_lite.proto import namenode_pb2 as pb

_ORDERS_PER_HEARTBEAT = 2000


def take_report(blocks: BlockMap, repair: Repair, node: Node, beat: pb.HeartbeatRequest) -> None:
    node.used_bytes, node.free_bytes, node.promised_bytes = beat.used_bytes, beat.free_bytes, 0
    blocks.reported(node, _ids(beat.stored + beat.verified), good=True)
    blocks.reported(node, _ids(beat.corrupt), good=False)
    for block_id in _ids(beat.removed):
        blocks.removed(node, block_id)
    for block_id in _ids(beat.corrupt + beat.removed):
        node.verifying.pop(block_id, None)
    for block_id in _ids(beat.not_copied):
        repair.copy_failed(node, block_id)
    for block_id in _ids(beat.verified):
        if block_id in node.verifying:
            del node.verifying[block_id]
            if block := node.replicas.get(block_id):
                repair.verified(node, block)
    if beat.listing_done and not node.listed:
        blocks.end_listing(node)


def orders(blocks: BlockMap, repair: Repair, node: Node, rng: random.Random) -> pb.Orders:
    reply = pb.Orders(session=node.session)
    if not node.listed:
        return reply
    reply.delete.extend(islice(node.deleting, _ORDERS_PER_HEARTBEAT))
    reply.verify.extend(islice(node.verifying, _ORDERS_PER_HEARTBEAT))
    for block in list(node.copying.values()):
        if block.holders:
            sources = rng.sample(block.holders, len(block.holders))
            sources.sort(key=blocks.is_live, reverse=True)
            reply.copy.add(block=block.message(), sources=map(blocks.describe, sources))
        else:
            repair.copy_failed(node, block.id)
    return reply


def _ids(joined: bytes) -> list[bytes]:
    return [joined[at : at + ID_BYTES] for at in range(0, len(joined), ID_BYTES)]
