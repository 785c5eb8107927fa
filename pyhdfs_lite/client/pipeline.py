"""Send one block to the datanodes that were chosen for it.

A datanode on this machine is handed a file, written straight into its folder, which it checks and
syncs. Otherwise the block goes over gRPC to the first datanode, which passes it on.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from pyhdfs_lite import blocks, disk
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.errors import ClusterError, ReplicaError
from pyhdfs_lite.proto.datanode_pb2 import WriteHeader
from pyhdfs_lite.proto.namenode_pb2 import Block, Datanode
from pyhdfs_lite.rpc import Call

STALL_S = 60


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
        with ExitStack() as cleanup:
            if near:
                self._stage(near, frames, cleanup)
                chains = [[near[0], *far], *([node] for node in near[1:])]
                headers = [WriteHeader(block=self._block, pipeline=c, staged=True) for c in chains]
                requests = [iter([header.SerializeToString()]) for header in headers]
            else:
                requests = [self._stream(far, frames)]
            calls = []
            for head, request in zip(near or far[:1], requests, strict=True):
                call = self._connection.route(head).start("Write", request, timeout_s=None)
                cleanup.callback(call.cancel)
                calls.append((head, call))
            for head, call in calls:
                self._await(head, call)
        blocks.uncache_spares(near, self._block)

    def _can_hand_to(self, datanode: Datanode) -> bool:
        return (
            self._connection.settings.direct_reads
            and datanode.id not in self._connection.streamed_to
            and blocks.owner_here(datanode) == os.geteuid()
        )

    def _summed(self, frames: Iterable[bytes]) -> Iterator[bytes]:
        checksum = 0
        for frame in frames:
            self._check_wanted()
            checksum, self._moved_s = crc32c(frame, checksum), time.monotonic()
            yield frame
        self._block.crc32c = checksum

    def _stage(self, near: list[Datanode], frames: Iterable[bytes], cleanup: ExitStack) -> None:
        with ExitStack() as closing:
            files = []
            for node in near:
                path = blocks.staged_path(node.data_dir, self._block.id)
                with self._writing_for(node):
                    files.append(disk.create_private(path))
                closing.callback(os.close, files[-1])
                cleanup.callback(_remove, path)
            for frame in self._summed(frames):
                for node, file in zip(near, files, strict=True):
                    with self._writing_for(node):
                        disk.write_through(file, frame)

    @contextmanager
    def _writing_for(self, datanode: Datanode) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # The fault may be this process's, such as a read-only mount. A stream will tell.
            self._connection.streamed_to.add(datanode.id)
            raise ReplicaError(datanode.name, error.strerror or str(error)) from None

    def _stream(self, datanodes: list[Datanode], frames: Iterable[bytes]) -> Iterator[bytes]:
        yield WriteHeader(block=self._block, pipeline=datanodes).SerializeToString()
        try:
            yield from self._summed(frames)
        except Exception as error:  # gRPC would drop it. With no trailer, nothing is stored.
            self._source_error = error
            return
        yield b""
        yield self._block.SerializeToString()

    def _await(self, head: Datanode, call: Call) -> None:
        try:
            while not call.wait(1):
                self._check_wanted()
                if time.monotonic() - self._moved_s > STALL_S:
                    raise ReplicaError(head.name, f"it took no data for {STALL_S} s")
            call.result()
        except ClusterError as error:
            self._check_wanted()
            raise self._source_error or self._connection.failed(head, error) from None
        self._connection.succeeded(head)


def _remove(path: str) -> None:
    with suppress(OSError):  # A datanode that took the file has moved it.
        os.unlink(path)
