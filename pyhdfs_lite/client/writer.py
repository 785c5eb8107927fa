"""Write one file as a stream."""

import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TYPE_CHECKING

from pyhdfs_lite.blocks import SMALL_BYTES
from pyhdfs_lite.client.spool import SHARE_BYTES, Spool
from pyhdfs_lite.client.upload import SMALL_BATCH_BLOCKS, SMALL_BATCH_BYTES, Upload
from pyhdfs_lite.client.values import FileStatus
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import FRAME_BYTES

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class FileWriter(io.BufferedIOBase):
    """Nothing shows in the store until `close` returns; then all of it does, and `status` is set.

    `abort`, an exception in a `with` block, a failed `write` and garbage collection all publish
    nothing. It spools at most two blocks: the next is begun once only one is left to send.
    """

    def __init__(self, upload: Upload, file: pb.NewFile) -> None:
        self.name = file.path
        self.status: FileStatus | None = None
        self._upload, self._file = upload, file
        # What is sent at once: one block, or a batch of them if they are small.
        self._unit_bytes = size = upload.block_size
        if size <= SMALL_BYTES:
            self._unit_bytes *= min(SMALL_BATCH_BLOCKS, SMALL_BATCH_BYTES // size)
        self._frames = Spool()
        self._failure: BaseException | None = None
        self._tail = bytearray()
        self._written = 0
        self._room = 0  # What the tail can surely take without filling a frame.
        self._sender = ThreadPoolExecutor(2)
        self._sending: deque[Future[list[pb.Block]]] = deque()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: "ReadableBuffer") -> int:
        if self.closed:
            raise ValueError(f"{self.name} is closed.")
        if type(data) is bytes and (size := len(data)) < self._room:
            self._tail += data
            self._written += size
            self._room -= size
            return size
        view = memoryview(data).cast("B")
        size = len(view)
        try:
            while view:
                unit_room = self._unit_bytes - self._written % self._unit_bytes
                # The tail is outside the spools' allowance, so it never waits for a large frame.
                frame_bytes = (
                    FRAME_BYTES if len(self._tail) + len(view) >= FRAME_BYTES else SHARE_BYTES
                )
                room = min(frame_bytes - len(self._tail), unit_room)
                piece, view = view[:room], view[room:]
                self._written += len(piece)
                self._room = room - len(piece)
                if self._room:
                    self._tail += piece
                    break
                self._frames.append(b"".join((self._tail, piece)))
                self._tail.clear()
                if room == unit_room:
                    self._sending.append(self._sender.submit(self._send, self._frames))
                    self._frames = Spool()
                    self._wait(leave=1)
        except BaseException as error:
            self.abort()
            self._failure = error
            raise
        return size

    def _wait(self, leave: int) -> None:
        while len(self._sending) > leave:
            self._file.blocks.extend(self._sending.popleft().result())

    def _send(self, frames: Spool, tail: bytes = b"") -> list[pb.Block]:
        size, step = frames.size + len(tail), self._upload.block_size

        def whole() -> Iterator[bytes]:
            return chain(frames, [tail] if tail else [])

        try:
            if min(size, step) > SMALL_BYTES:
                return [self._upload.send(whole, size)]
            data = b"".join(whole())
            contents = [data[at : at + step] for at in range(0, size, step)]
            return self._upload.send_small(contents) if contents else []
        finally:
            frames.release()

    def close(self) -> None:
        if failure := self._failure:  # Returning would say that the file is stored.
            self._failure = None
            raise failure
        if self.closed:
            return
        try:
            last = self._send(self._frames, bytes(self._tail))
            self._wait(leave=0)
            self._file.blocks.extend(last)
            [self.status] = self._upload.finish([self._file])
        finally:
            self.abort()

    def abort(self) -> None:
        super().close()
        self._frames, self._failure = Spool(), None
        self._upload.abort()
        self._sender.shutdown(wait=False)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self.abort()
        else:
            self.close()

    def __del__(self) -> None:
        """Keep `IOBase` from closing, which would publish. The lease runs out instead."""
