"""Where files' blocks are."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.values import BlockLocation
from pyhdfs_lite.proto import namenode_pb2 as pb

_FILES_PER_CALL = 2000


class Located(NamedTuple):
    block: pb.Block
    offset: int
    good: list[pb.Datanode]
    corrupt: list[pb.Datanode]

    def public(self) -> BlockLocation:
        up = sorted((node.name, node.rack) for node in self.good if not node.stale)
        return BlockLocation(
            self.block.id.hex(),
            self.offset,
            self.block.size,
            self.block.crc32c,
            nodes=tuple(name for name, _ in up),
            racks=tuple(rack for _, rack in up),
            stale_nodes=tuple(sorted(node.name for node in self.good if node.stale)),
            corrupt_nodes=tuple(sorted(node.name for node in self.corrupt)),
        )


def unpack(reply: pb.Locations, file: pb.FileBlocks) -> list[Located]:
    nodes = reply.datanodes
    return [
        Located(b.block, b.offset, [nodes[i] for i in b.good], [nodes[i] for i in b.corrupt])
        for b in file.blocks
    ]


def locate(connection: Connection, file_ids: Sequence[int]) -> Iterator[list[Located] | None]:
    """All the blocks of each file, or None for a file that no longer exists."""
    done, offset = 0, 0
    found: list[Located] = []
    while done < len(file_ids):
        request = pb.LocateRequest(file_ids=file_ids[done : done + _FILES_PER_CALL], offset=offset)
        reply = connection.namenode.call("Locate", request)
        for file in reply.files:
            found += unpack(reply, file)
            offset = found[-1].offset + found[-1].block.size if found else 0
            if offset >= file.size:
                yield found if file.exists else None
                done, offset, found = done + 1, 0, []
