"""Where a streamed block waits until it is stored, since a failed one must be sent again.

All the writers of a process share one allowance of memory. Past it they use nameless temporary
files. Waiting for memory instead would deadlock a program that feeds many open files in turn.
"""

import os
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from pyhdfs_lite.errors import StorageError
from pyhdfs_lite.rpc import FRAME_BYTES

MEMORY_BYTES = 256 << 20
SHARE_BYTES = 256 << 10
# One item for each share that may still be held. A deque takes no lock, so `__del__` may use it.
_allowance = deque([None] * (MEMORY_BYTES // SHARE_BYTES))


class Spool:
    """Frames that can be read any number of times, until `release`."""

    def __init__(self) -> None:
        self.size = 0
        self._held: list[bytes] = []
        self._shares: list[None] = []
        self._file: IO[bytes] | None = None

    def append(self, frame: bytes) -> None:
        self.size += len(frame)
        if not self._file:
            with suppress(IndexError):
                for _ in range(0, len(frame), SHARE_BYTES):
                    self._shares.append(_allowance.pop())
                return self._held.append(frame)
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(frame)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot keep a block in a temporary file: {error.strerror}. "
                "Set $TMPDIR to a folder with room, or write fewer files at once."
            ) from None

    def __iter__(self) -> Iterator[bytes]:
        joined = []  # Full frames are cheaper to send.
        for frame in self._held:
            joined.append(frame)
            if sum(map(len, joined)) >= FRAME_BYTES:
                yield b"".join(joined)
                joined.clear()
        yield from joined
        offset = 0
        while self._file and (frame := os.pread(self._file.fileno(), FRAME_BYTES, offset)):
            offset += len(frame)
            yield frame

    def release(self) -> None:
        shares, self._shares, self._held = self._shares, [], []
        _allowance.extend(shares)
        if self._file:
            with suppress(OSError):  # It tries once more to write what a full disk refused.
                self._file.close()

    __del__ = release
