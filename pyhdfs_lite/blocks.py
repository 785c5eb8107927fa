"""How a block is checked, and how a replica is laid out in a file.

A block's checksum is the CRC32C of its bytes. A replica also keeps the running value of that
checksum at the end of each 64 KiB chunk, so any run of chunks is checked by one call that starts
from the value before the run and must arrive at the value after it.

A replica file holds the block's bytes, the table of running checksums, and a footer.
"""

import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.proto.namenode_pb2 import Block, Datanode

CHUNK_BYTES = 64 << 10
SMALL_BYTES = 64 << 10
"""Blocks up to this size travel in batches and are kept in a database, not in a file each."""

_FORMAT = b"mrblock\x01"
_FOOTER = struct.Struct("<16sQ8s")  # block id, size, format


class CorruptReplicaError(OSError):
    """A replica does not hold what was written."""


class Checksums:
    """A block's table of running checksums, which `update` builds as the bytes go by."""

    def __init__(self) -> None:
        self.size = self.crc32c = 0
        self._ends: list[int] = []

    def update(self, data: bytes) -> None:
        view = memoryview(data)
        while view:
            piece = view[: CHUNK_BYTES - self.size % CHUNK_BYTES]
            self.crc32c = crc32c(piece, self.crc32c)
            self.size += len(piece)
            if self.size % CHUNK_BYTES == 0:
                self._ends.append(self.crc32c)
            view = view[len(piece) :]

    def table(self) -> bytes:
        ends = self._ends + [self.crc32c] * (self.size % CHUNK_BYTES > 0)
        return struct.pack(f"<{len(ends)}I", *ends)

    def trailer(self, block_id: bytes) -> bytes:
        """What follows the block's bytes in a replica file."""
        return self.table() + _FOOTER.pack(block_id, self.size, _FORMAT)


def chunk_range(offset: int, length: int, size: int) -> tuple[int, int]:
    """The start and end of the whole chunks that cover a range of a block."""
    return offset - offset % CHUNK_BYTES, min(
        size, offset + length + -(offset + length) % CHUNK_BYTES
    )


def check_table(table: bytes, block: Block) -> None:
    if len(table) != _table_bytes(block.size) or table[-4:] != struct.pack("<I", block.crc32c):
        raise CorruptReplicaError("its checksum is not the block's")


def check_chunks(table: bytes, start: int, *pieces: bytes) -> None:
    """Check bytes that begin at a chunk's start and stop at a chunk's end."""

    def running(offset: int) -> int:
        position = _table_bytes(offset)
        return int.from_bytes(table[position - 4 : position], "little") if offset else 0

    value, end = running(start), start
    for piece in pieces:
        value, end = crc32c(piece, value), end + len(piece)
    if value != running(end):
        raise CorruptReplicaError(f"bad checksum between bytes {start} and {end}")


def replica_path(data_dir: str | Path, block_id: bytes) -> str:
    # These two bytes are the low ends of the upload's id and of the block's serial number.
    return f"{data_dir}/blocks/{block_id[12] ^ block_id[15]:02x}/{block_id.hex()}"


def staged_path(data_dir: str | Path, block_id: bytes) -> str:
    """Where a writer on a datanode's machine leaves a block for it."""
    return f"{data_dir}/incoming/{block_id.hex()}"


def owner_here(datanode: Datanode) -> int | None:
    """The user whose datanode this is, if its folder can be read on this machine."""
    try:
        with open(f"{datanode.data_dir}/identity.json", "rb", buffering=0) as identity:
            same = datanode.id.encode() in identity.read()
            return os.fstat(identity.fileno()).st_uid if same else None
    except OSError:
        return None


def ranked(datanodes: Iterable[Datanode], block: Block) -> list[Datanode]:
    """An order that all agree on, so that a machine caches one replica of a block, not each."""
    return sorted(datanodes, key=lambda node: crc32c(block.id + node.id.encode()))


def uncache_spares(datanodes: Iterable[Datanode], block: Block) -> None:
    """Of a block's synced replicas on this machine, leave in memory the one that readers pick."""
    if sys.platform == "linux":
        for node in ranked(datanodes, block)[1:]:
            with suppress(OSError), open(replica_path(node.data_dir, block.id), "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class ReplicaFile:
    """An open replica file. It stays readable if the replica is deleted meanwhile."""

    def __init__(self, data_dir: str | Path, block_id: bytes) -> None:
        self._file = open(replica_path(data_dir, block_id), "rb", buffering=0)  # noqa: SIM115
        try:
            end = os.fstat(self._file.fileno()).st_size - _FOOTER.size
            stored_id, size, form = _FOOTER.unpack(self.raw(max(end, 0), _FOOTER.size))
            if (stored_id, form) != (block_id, _FORMAT) or size + _table_bytes(size) != end:
                raise CorruptReplicaError("its footer is damaged")
            self.size: int = size
            self.table = self.raw(size, end - size)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> "ReplicaFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def raw(self, offset: int, length: int) -> bytes:
        data = os.pread(self._file.fileno(), length, offset) if length else b""
        if len(data) != length:
            raise CorruptReplicaError("its file is cut short")
        return data

    def checked(self, offset: int, length: int, piece_bytes: int) -> Iterator[bytes]:
        stop = offset + length
        while offset < stop:
            data = self.raw(offset, min(piece_bytes, stop - offset))
            start, end = chunk_range(offset, len(data), self.size)
            # The edges are read apart from the data, which is then handed on with no copy.
            head, tail_at = self.raw(start, offset - start), offset + len(data)
            check_chunks(self.table, start, head, data, self.raw(tail_at, end - tail_at))
            yield data
            offset = tail_at


def _table_bytes(size: int) -> int:
    return 4 * -(-size // CHUNK_BYTES)


def combine(first: int, second: int, second_size: int) -> int:
    """The CRC32C of two byte strings joined, from the CRC32C of each."""
    power = 1 << 23  # x^8: one byte's shift, in the reflected form that CRC32C uses
    while second_size:
        if second_size & 1:
            first = _multiply(first, power)
        power, second_size = _multiply(power, power), second_size >> 1
    return first ^ second


def _multiply(a: int, b: int) -> int:
    product = 0
    for bit in range(31, -1, -1):
        if a >> bit & 1:
            product ^= b
        b = (b >> 1) ^ (0x82F63B78 if b & 1 else 0)
    return product
