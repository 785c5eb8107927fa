"""Send one block to the datanodes that were chosen for it.

A datanode on this machine is handed a file, written straight into its folder, which it checks and
syncs. The others get the block over gRPC: it goes to the first of them, which passes it on.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from pyhdfs_lite import blocks, disk
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.errors import ClusterError, ReplicaError
from pyhdfs_lite.proto.datanode_pb2 import WriteHeader
from pyhdfs_lite.proto.namenode_pb2 import Block, Datanode
from pyhdfs_lite.rpc import FRAME_BYTES, Call

STALL_S = 60
_STREAMING_S = 300


class Pipeline:
    """One attempt. A `ReplicaError` means that another, under a new id, may succeed."""

    def __init__(
        self, connection: Connection, block: Block, check_wanted: Callable[[], None]
    ) -> None:
        self._connection, self._block, self._check_wanted = connection, block, check_wanted
        self._moved_s = time.monotonic()
        self._source_error: Exception | None = None

    def send(self, datanodes: Sequence[Datanode], frames: Iterable[bytes]) -> None:
        """Return once every datanode has synced the block, whose checksum is then filled in."""
        near = [node for node in datanodes if self._can_hand_to(node)]
        far = [node for node in datanodes if node not in near]
        frames = self._summed(frames)
        with ExitStack() as cleanup:
            if near:
                # The others are sent the same bytes from here, where their progress can be seen.
                frames = self._read_back(near[0], self._stage(near, frames, cleanup))
            requests = [(node, iter([self._header([node], staged=True)])) for node in near]
            if far:
                requests.append((far[0], self._stream(far, frames)))
            calls = []
            for head, request in requests:
                call = self._connection.route(head).start("Write", request, timeout_s=None)
                cleanup.callback(call.cancel)
                calls.append((head, call))
            for head, call in calls:
                self._await(head, call, staged=head in near)
        blocks.uncache_spares(near, self._block)

    def _header(self, datanodes: list[Datanode], staged: bool = False) -> bytes:
        return WriteHeader(block=self._block, pipeline=datanodes, staged=staged).SerializeToString()

    def _summed(self, frames: Iterable[bytes]) -> Iterator[bytes]:
        checksum = 0
        for frame in frames:
            self._check_wanted()
            checksum, self._moved_s = crc32c(frame, checksum), time.monotonic()
            yield frame
        self._block.crc32c = checksum

    def _stream(self, datanodes: list[Datanode], frames: Iterable[bytes]) -> Iterator[bytes]:
        yield self._header(datanodes)
        try:
            yield from frames
        except Exception as error:  # gRPC would drop it. With no trailer, nothing is stored.
            self._source_error = error
            return
        yield b""
        yield self._block.SerializeToString()

    def _await(self, head: Datanode, call: Call, staged: bool) -> None:
        while not call.wait(1):
            self._check_wanted()
            if time.monotonic() - self._moved_s > STALL_S:
                stalled = ReplicaError(head.name, f"it took no data for {STALL_S} s")
                raise self._connection.failed(head, stalled)
        try:
            call.result()
        except ClusterError as error:
            self._check_wanted()
            if staged and isinstance(error, ReplicaError):
                raise self._not_handed(head, error.reason) from None
            raise self._source_error or self._connection.failed(head, error) from None
        self._connection.succeeded(head)

    # Datanodes on this machine

    def _can_hand_to(self, datanode: Datanode) -> bool:
        return (
            self._connection.settings.direct_reads
            and time.monotonic() >= self._connection.streamed_until_s.get(datanode.id, 0)
            and blocks.owner_here(datanode) == os.geteuid()
        )

    def _stage(self, near: list[Datanode], frames: Iterable[bytes], cleanup: ExitStack) -> BinaryIO:
        """Write a file for each, and return the first, open to be read."""
        paths = [blocks.staged_path(node.data_dir, self._block.id) for node in near]
        with ExitStack() as closing:
            files = []
            for node, path in zip(near, paths, strict=True):
                with self._using_folder_of(node):
                    files.append(disk.create_private(path))
                cleanup.callback(_remove, path)
                closing.callback(self._close, node, files[-1])
            for frame in frames:
                for node, file in zip(near, files, strict=True):
                    with self._using_folder_of(node):
                        disk.write_through(file, frame)
        with self._using_folder_of(near[0]):
            return cleanup.enter_context(open(paths[0], "rb"))

    def _close(self, datanode: Datanode, file: int) -> None:
        with self._using_folder_of(datanode):  # A network disk may say only now that it is full.
            os.close(file)

    def _read_back(self, datanode: Datanode, file: BinaryIO) -> Iterator[bytes]:
        size = self._block.size  # The datanode adds to the file's end meanwhile.
        for at in range(0, size, FRAME_BYTES):
            with self._using_folder_of(datanode):
                frame, self._moved_s = file.read(min(FRAME_BYTES, size - at)), time.monotonic()
            yield frame

    @contextmanager
    def _using_folder_of(self, datanode: Datanode) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._not_handed(datanode, error.strerror or str(error)) from None

    def _not_handed(self, datanode: Datanode, reason: str) -> ReplicaError:
        """The folder may be read-only here, or a copy of the datanode's. A stream will tell."""
        self._connection.streamed_until_s[datanode.id] = time.monotonic() + _STREAMING_S
        return ReplicaError(datanode.name, reason)


def _remove(path: str) -> None:
    with suppress(OSError):  # A datanode that took the file has moved it.
        os.unlink(path)
