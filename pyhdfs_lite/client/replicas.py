"""Read checked bytes of one block from one datanode."""

from collections.abc import Iterator
from contextlib import suppress

from pyhdfs_lite import blocks
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.errors import ClusterError, ReplicaError, UnreachableError
from pyhdfs_lite.proto.datanode_pb2 import ReadRequest, SmallBlock, SmallBlocks
from pyhdfs_lite.proto.namenode_pb2 import Block, Datanode, SuspectRequest
from pyhdfs_lite.rpc import Peer

# Each call has a deadline, so a stuck disk cannot hang a read. The next goes on from there.
_CALL_S = 30


def read_remote(
    peer: Peer, datanode: Datanode, block: Block, offset: int, length: int
) -> Iterator[bytes]:
    if block.size <= blocks.SMALL_BYTES:
        found = read_small(peer, datanode, [block])
        if block.id not in found:
            raise blocks.CorruptReplicaError("its replica is missing or damaged")
        yield found[block.id][offset : offset + length]
        return
    stop = offset + length
    while offset < stop:
        began_at = offset
        start, end = blocks.chunk_range(offset, stop - offset, block.size)
        request = ReadRequest(
            datanode_id=datanode.id, block=block, offset=start, length=end - start
        )
        try:
            frames = iter(peer.start("Read", request, timeout_s=_CALL_S))
            table = next(frames, b"")
            blocks.check_table(table, block)
            for frame in frames:
                blocks.check_chunks(table, start, frame)
                piece = frame[offset - start : stop - start]
                start, offset = start + len(frame), offset + len(piece)
                yield piece
        except UnreachableError:
            # The deadline also runs while the consumer pauses, which is not the datanode's fault.
            if offset == began_at:
                raise
        if offset == began_at:
            raise ReplicaError(datanode.name, "it sent no data")


def read_small(peer: Peer, datanode: Datanode, wanted: list[Block]) -> dict[bytes, bytes]:
    """Those of the blocks that the datanode has intact, by id."""
    request = SmallBlocks(datanode_id=datanode.id, blocks=[SmallBlock(id=b.id) for b in wanted])
    reply = peer.call("ReadSmall", request, timeout_s=_CALL_S, retry_s=0)
    sent = {each.id: each.data for each in reply.blocks}
    return {
        block.id: data
        for block in wanted
        if len(data := sent.get(block.id, b"")) == block.size and crc32c(data) == block.crc32c
    }


def report_suspect(namenode: Peer, datanode: Datanode, block: Block) -> None:
    with suppress(ClusterError):  # The datanode's scanner will find it in any case.
        request = SuspectRequest(block_id=block.id, datanode_id=datanode.id)
        namenode.call("Suspect", request, timeout_s=2, retry_s=0)
