"""Read files, moving to another replica whenever one fails."""

import io
import random
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pyhdfs_lite import blocks
from pyhdfs_lite.client import replicas
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.locations import Located, locate, unpack
from pyhdfs_lite.client.values import FileStatus
from pyhdfs_lite.errors import BlockUnavailableError, ClusterError, NotFoundError
from pyhdfs_lite.proto import namenode_pb2 as pb

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_PIECE_BYTES = 1 << 20
_MAX_READ_AHEAD_BYTES = 4 << 20


class FileReader(io.BufferedIOBase):
    """A seekable file, as it was when opened. Every byte is checked before it is returned."""

    def __init__(self, connection: Connection, file_id: int, size: int, name: str) -> None:
        self.name, self.size = name, size
        self._connection, self._file_id = connection, file_id
        self._page: list[Located] = []
        self._starting = False
        self._position = self._buffer_at = 0
        self._buffer = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise ValueError(f"Cannot seek to byte {position} of {self.name}.")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        if self.closed:
            raise ValueError(f"{self.name} is closed.")
        left = max(self.size - self._position, 0)
        size = left if size is None or size < 0 else min(size, left)
        data = self._buffered(size)
        if missing := size - len(data):
            at = self._position + len(data)
            if missing >= _PIECE_BYTES:
                data = b"".join([data, *self.pieces(at, missing, missing)][not data :])
            else:
                self._fill(at, missing)
                data += self._buffer[:missing]
        self._position += size
        return data

    def read1(self, size: int = -1) -> bytes:
        return self.read(_PIECE_BYTES if size < 0 else size)

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def peek(self, size: int = 0) -> bytes:
        """Some of the bytes ahead. `readline` and iteration rely on this for their speed."""
        if self._position < self.size and not self._buffered(1):
            self._fill(self._position, 1)
        return self._buffered(max(size, 512))

    def _buffered(self, size: int) -> bytes:
        start = self._position - self._buffer_at
        return self._buffer[start : start + size] if start >= 0 else b""

    def _fill(self, offset: int, least: int) -> None:
        in_order = offset == self._buffer_at + len(self._buffer)
        ahead = min(4 * len(self._buffer), _MAX_READ_AHEAD_BYTES) if in_order else 0
        length = max(least, ahead, blocks.CHUNK_BYTES)
        self._buffer = b"".join(self.pieces(offset, length, length))
        self._buffer_at = offset

    def pieces(
        self, offset: int = 0, length: int | None = None, piece_bytes: int = _PIECE_BYTES
    ) -> Iterator[bytes]:
        """Stream a range with the fewest copies. It neither uses nor moves the file's position."""
        stop = self.size if length is None else min(self.size, offset + length)
        failing_since_s, fresh = None, False
        while offset < stop:
            located = self._block_at(offset)
            end = min(stop, located.offset + located.block.size)
            reasons, passing, began_at = {}, self._starting, offset
            for datanode, direct in _sources(self._connection, located):
                try:
                    span = (offset - located.offset, end - offset)
                    for piece in self._read(datanode, direct, located.block, *span, piece_bytes):
                        offset += len(piece)
                        yield piece
                    break
                except (ClusterError, blocks.CorruptReplicaError) as error:
                    reasons[datanode.name] = self._blame(datanode, located.block, error)
                    passing |= isinstance(error, ClusterError)
                except OSError:
                    continue  # The datanode's folder is not on this machine, or the file is gone.
            if offset > began_at:
                failing_since_s, fresh = None, False
                continue
            failing_since_s = failing_since_s or time.monotonic()
            patient = time.monotonic() - failing_since_s < self._connection.settings.retry_s / 2
            if fresh and not (passing and patient):
                raise self._unavailable(located, reasons)
            time.sleep(0.2 * fresh)
            self._page, fresh = [], True

    def _read(
        self,
        datanode: pb.Datanode,
        direct: bool,
        block: pb.Block,
        offset: int,
        length: int,
        piece_bytes: int,
    ) -> Iterator[bytes]:
        if direct:
            with blocks.ReplicaFile(datanode.data_dir, block.id) as replica:
                blocks.check_table(replica.table, block)
                yield from replica.checked(offset, length, piece_bytes)
        else:
            peer = self._connection.route(datanode)
            yield from replicas.read_remote(peer, datanode, block, offset, length)
            self._connection.succeeded(datanode)

    def _blame(self, datanode: pb.Datanode, block: pb.Block, error: Exception) -> str:
        if isinstance(error, ClusterError):
            return self._connection.failed(datanode, error).reason
        replicas.report_suspect(self._connection.namenode, datanode, block)
        return str(error)

    def _unavailable(self, located: Located, reasons: dict[str, str]) -> BlockUnavailableError:
        tried = "; ".join(f"{node}: {why.rstrip('.')}" for node, why in sorted(reasons.items()))
        return BlockUnavailableError(
            self.name,
            f"No good replica of the block at byte {located.offset} can be read "
            f"({tried or 'no running datanode has one'}). Start any stopped datanodes and try "
            "again; `dfs fsck /` lists the files affected",
        )

    def _block_at(self, offset: int) -> Located:
        page = self._page
        if not page or not page[0].offset <= offset < page[-1].offset + page[-1].block.size:
            request = pb.LocateRequest(file_ids=[self._file_id], offset=offset)
            reply = self._connection.namenode.call("Locate", request)
            if not reply.files[0].blocks:
                raise NotFoundError(self.name, "The file was deleted while it was being read")
            page = self._page = unpack(reply, reply.files[0])
            self._starting = reply.starting
        return page[bisect_right(page, offset, key=lambda located: located.offset) - 1]


def _sources(connection: Connection, located: Located) -> Iterator[tuple[pb.Datanode, bool]]:
    """The ways to read a block, best first: a datanode, and whether to open its file directly."""
    shunned = connection.shunned()
    good = sorted(
        located.good,
        key=lambda n: (n.stale, n.name in shunned, n.name != connection.node, random.random()),
    )
    if connection.settings.direct_reads and located.block.size > blocks.SMALL_BYTES:
        yield from ((datanode, True) for datanode in good)
    # A corrupt replica may be whole where the others are not.
    yield from ((datanode, False) for datanode in good + located.corrupt)


def read_batch(connection: Connection, files: Sequence[FileStatus]) -> Iterator[bytes]:
    """The content of each file, with one call to each datanode for all their small blocks."""
    layouts = list(locate(connection, [file.id for file in files]))
    datanodes, wanted, found = {}, defaultdict(list), dict[bytes, bytes]()
    for located in (each for layout in layouts for each in layout or ()):
        if located.block.size <= blocks.SMALL_BYTES and located.good:
            datanode, _ = next(_sources(connection, located))
            datanodes[datanode.id] = datanode
            wanted[datanode.id].append(located.block)
    for datanode in datanodes.values():
        try:
            found |= replicas.read_small(connection.route(datanode), datanode, wanted[datanode.id])
        except ClusterError as error:
            connection.failed(datanode, error)
    for file, layout in zip(files, layouts, strict=True):
        if layout is not None and all(each.block.id in found for each in layout):
            yield b"".join(found[each.block.id] for each in layout)[: file.size]
        else:
            yield FileReader(connection, file.id, file.size, file.path).read()
