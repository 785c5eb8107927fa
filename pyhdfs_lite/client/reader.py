"""Read files, moving to another replica whenever one fails."""

import io
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from pyhdfs_lite import blocks
from pyhdfs_lite.client import replicas, sources
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.locations import Located, locate, unpack
from pyhdfs_lite.client.values import FileStatus
from pyhdfs_lite.errors import BlockUnavailableError, ClusterError, NotFoundError
from pyhdfs_lite.proto import namenode_pb2 as pb

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BATCHED_FILE_BYTES = 1 << 20
_BATCH_BYTES, _BATCH_FILES = 16 << 20, 2000
_PIECE_BYTES = 1 << 20
_WHOLE_BYTES = 64 << 20  # A range up to this size is taken from a local replica in one piece.
_MAX_READ_AHEAD_BYTES = 4 << 20


class FileReader(io.BufferedIOBase):
    """A seekable file, as it was when opened. Every byte is checked before it is returned.

    `pieces` and `read_range` neither use nor move its position, and threads may share them.
    """

    def __init__(
        self,
        connection: Connection,
        file_id: int,
        size: int,
        name: str,
        page: Sequence[Located] = (),
        small: dict[bytes, bytes | None] | None = None,
    ) -> None:
        """`page` and `small` are what is known already: blocks' places, and small ones' bytes."""
        self.name, self.size = name, size
        self._connection, self._file_id = connection, file_id
        self._page, self._small = page, small or {}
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
                data = self.read_range(self._position, size)
            else:
                self._fill(at, missing)
                data += self._buffer[at - self._buffer_at : at - self._buffer_at + missing]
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
        """Buffer a range, widened to the chunks that checking it must read in any case."""
        in_order = offset == self._buffer_at + len(self._buffer)
        ahead = min(4 * len(self._buffer), _MAX_READ_AHEAD_BYTES) if in_order else 0
        start, _ = self._chunk_at(offset)
        _, stop = self._chunk_at(min(offset + max(least, ahead), self.size) - 1)
        self._buffer = self.read_range(start, stop - start)
        self._buffer_at = start

    def _chunk_at(self, offset: int) -> tuple[int, int]:
        located = self._block_at(offset)
        start, stop = blocks.chunk_range(offset - located.offset, 1, located.block.size)
        return located.offset + start, located.offset + stop

    def read_range(self, offset: int, length: int) -> bytes:
        """A range, or as much of it as the file holds."""
        length = min(length, self.size - offset)
        pieces = self.pieces(offset, length, length if length <= _WHOLE_BYTES else _PIECE_BYTES)
        if len(first := next(pieces, b"")) >= length:
            return first + b"".join(pieces)
        whole = io.BytesIO()  # `join` would hold all the pieces beside the result.
        whole.writelines(chain([first], pieces))
        return whole.getvalue()

    def pieces(
        self, offset: int = 0, length: int | None = None, piece_bytes: int = _PIECE_BYTES
    ) -> Iterator[bytes]:
        """Stream a range with the fewest copies."""
        stop = self.size if length is None else min(self.size, offset + length)
        failing_since_s, fresh = None, False
        while offset < stop:
            located = self._block_at(offset)
            end = min(stop, located.offset + located.block.size)
            if (whole := self._batched(located, stop)) is not None:
                yield whole[offset - located.offset : end - located.offset]
                offset, failing_since_s, fresh = end, None, False
                continue
            reasons, passing, began_at = {}, self._starting, offset
            for datanode, direct in sources.in_order(self._connection, located):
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

    def _batched(self, first: Located, stop: int) -> bytes | None:
        """A small block's bytes, fetched along with those of the small ones that follow it."""
        if first.block.size <= blocks.SMALL_BYTES and first.block.id not in self._small:
            stop = min(stop, first.offset + _MAX_READ_AHEAD_BYTES)
            page = self._page
            ahead = page[max(_index(page, first.offset), 0) : _index(page, stop - 1) + 1]
            if len(ahead) > 1:
                self._small = sources.fetch_small(self._connection, ahead)
        return self._small.get(first.block.id)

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
        return page[_index(page, offset)]


def _index(page: Sequence[Located], offset: int) -> int:
    return bisect_right(page, offset, key=lambda located: located.offset) - 1


def open_many(connection: Connection, files: Iterable[FileStatus]) -> Iterator[FileReader]:
    """A reader for each file. Small files are located and fetched ahead, in batches."""
    batch, batch_bytes = [], 0
    for file in files:
        batch.append(file)
        batch_bytes += file.size
        if len(batch) >= _BATCH_FILES or batch_bytes >= _BATCH_BYTES:
            yield from _open_batch(connection, batch)
            batch, batch_bytes = [], 0
    yield from _open_batch(connection, batch)


def _open_batch(connection: Connection, files: list[FileStatus]) -> Iterator[FileReader]:
    ids = [file.id for file in files if 0 < file.size <= BATCHED_FILE_BYTES]
    pages = {key: page or [] for key, page in zip(ids, locate(connection, ids), strict=True)}
    small = sources.fetch_small(connection, chain.from_iterable(pages.values()))
    for file in files:
        yield FileReader(connection, file.id, file.size, file.path, pages.get(file.id, ()), small)
