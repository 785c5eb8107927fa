"""Write many files at once: small ones in batches, and the blocks of large ones side by side."""

import os
import shutil
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from pyhdfs_lite.blocks import SMALL_BYTES
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.upload import MAX_BLOCKS, SMALL_BATCH_BLOCKS, SMALL_BATCH_BYTES, Upload
from pyhdfs_lite.client.values import FileStatus, NewFile
from pyhdfs_lite.client.writer import FileWriter
from pyhdfs_lite.errors import UploadLostError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import FRAME_BYTES

_THREADS = 3
_BATCH_FILES, _BATCH_BYTES = 1000, 32 << 20


class _Source(NamedTuple):
    file: NewFile
    size: int
    # Identifies a local file's content while its blocks are read, each in its own time.
    inode: int = 0

    def frames(self, offset: int, length: int) -> Iterator[bytes]:
        spans = [
            (at, min(FRAME_BYTES, offset + length - at))
            for at in range(offset, offset + length, FRAME_BYTES)
        ]
        if isinstance(source := self.file.source, bytes):
            yield from (source[at : at + size] for at, size in spans)
            return
        with open(source, "rb", buffering=0) as local:
            same = os.fstat(local.fileno()).st_ino == self.inode
            for at, size in spans:
                if not same or len(frame := os.pread(local.fileno(), size, at)) != size:
                    reason = f"{source} was cut short or replaced while it was being read"
                    raise UploadLostError(self.file.path, reason)
                yield frame


def _describe(file: NewFile) -> pb.NewFile:
    return pb.NewFile(path=file.path, modified_ms=file.modified_ms, mode=file.mode)


def _measure(file: NewFile) -> _Source | None:
    """Read a small local file at once. None is for what can only be streamed, such as a pipe."""
    if isinstance(file.source, bytes):
        return _Source(file, len(file.source))
    found = os.stat(file.source)
    if not stat.S_ISREG(found.st_mode):
        return None
    if found.st_size > SMALL_BYTES:
        return _Source(file, found.st_size, found.st_ino)
    with open(file.source, "rb", buffering=0) as local:
        content = local.read()
    return _Source(file._replace(source=content), len(content))


class BulkWrite:
    def __init__(
        self, connection: Connection, options: pb.WriteOptions, progress: Callable[[int], object]
    ) -> None:
        self._connection, self._options, self._progress = connection, options, progress
        self._pool = ThreadPoolExecutor(_THREADS)
        self._uploads: deque[Upload] = deque()
        self._finishers: deque[Callable[[], list[FileStatus]]] = deque()
        self._statuses: list[FileStatus] = []

    def run(self, files: Iterable[NewFile]) -> list[FileStatus]:
        try:
            batch, batch_bytes = list[_Source](), 0
            for file in files:
                if source := _measure(file):
                    batch.append(source)
                    batch_bytes += source.size
                if not source or len(batch) >= _BATCH_FILES or batch_bytes >= _BATCH_BYTES:
                    self._begin(batch)
                    self._finish(leave=1 if source else 0)
                    batch, batch_bytes = [], 0
                if not source:
                    self._stream(file)
            self._begin(batch)
            self._finish(leave=0)
            return self._statuses
        finally:
            for upload in self._uploads:
                upload.abort()
            self._pool.shutdown(cancel_futures=True)

    def _begin(self, batch: list[_Source]) -> None:
        if not batch:
            return
        upload = Upload(self._connection, [s.file.path for s in batch], self._options, append=False)
        count = sum(-(-source.size // upload.block_size) for source in batch)
        if count > MAX_BLOCKS and (half := len(batch) // 2):
            upload.abort()
            self._begin(batch[:half])
            return self._begin(batch[half:])
        self._uploads.append(upload)
        upload.check_count(count)
        # Each task's result fills these places: (index of the file, offset of the block).
        tasks: list[tuple[list[tuple[int, int]], Future[list[pb.Block]]]] = []
        small: dict[tuple[int, int], tuple[_Source, int, int]] = {}
        small_bytes = 0

        def send_small() -> None:
            if small:
                task = self._pool.submit(self._send_small, upload, list(small.values()))
                tasks.append((list(small), task))
                small.clear()

        for index, source in enumerate(batch):
            for offset in range(0, source.size, upload.block_size):
                length = min(upload.block_size, source.size - offset)
                if length > SMALL_BYTES:
                    task = self._pool.submit(self._send, upload, source, offset, length)
                    tasks.append(([(index, offset)], task))
                    continue
                small[index, offset] = (source, offset, length)
                small_bytes += length
                if small_bytes >= SMALL_BATCH_BYTES or len(small) >= SMALL_BATCH_BLOCKS:
                    send_small()
                    small_bytes = 0
        send_small()

        def finish() -> list[FileStatus]:
            sent: dict[tuple[int, int], pb.Block] = {}
            for places, task in tasks:
                blocks = task.result()
                sent.update(zip(places, blocks, strict=True))
                self._progress(sum(block.size for block in blocks))
            files = [_describe(source.file) for source in batch]
            for place in sorted(sent):
                files[place[0]].blocks.append(sent[place])
            return upload.finish(files)

        self._finishers.append(finish)

    def _finish(self, leave: int) -> None:
        while len(self._finishers) > leave:
            self._statuses += self._finishers.popleft()()
            self._uploads.popleft()

    @staticmethod
    def _send(upload: Upload, source: _Source, offset: int, length: int) -> list[pb.Block]:
        return [upload.send(partial(source.frames, offset, length), length)]

    @staticmethod
    def _send_small(upload: Upload, spans: list[tuple[_Source, int, int]]) -> list[pb.Block]:
        return upload.send_small([b"".join(source.frames(*span)) for source, *span in spans])

    def _stream(self, file: NewFile) -> None:
        with open(file.source, "rb") as local:
            upload = Upload(self._connection, [file.path], self._options, append=False)
            with FileWriter(upload, _describe(file)) as writer:
                shutil.copyfileobj(local, writer, FRAME_BYTES)
        assert writer.status
        self._progress(writer.status.size)
        self._statuses.append(writer.status)
