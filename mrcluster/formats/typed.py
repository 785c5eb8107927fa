"""What one step of a job leaves for the next: frames, which keep every key and value's type."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from mrcluster.columns import frames
from mrcluster.columns.column import Column
from mrcluster.columns.groups import Groups, concat
from mrcluster.formats.base import InputFormat, OutputFormat, Part, Records, Write, Writer
from mrcluster.job.errors import InputError
from mrcluster.job.settings import JobSettings


class Typed(InputFormat, OutputFormat):
    compresses_itself = True

    def cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterator[int]:
        if size_bytes <= split_bytes:
            return
        stream, offset = opened().stream, 0
        while True:
            stream.seek(offset)
            previous = offset
            offset += frames.frame_length(stream.read(frames.HEADER.size))
            if offset >= size_bytes:
                return
            if offset // split_bytes > previous // split_bytes:
                yield offset

    def batches(self, part: Part) -> Iterator[Records]:
        size = min(part.end, part.stream.seek(0, 2)) - part.start
        position = part.stream.seek(part.start)
        try:
            for frame in frames.decode(part.stream.read, size):
                yield Records(np.arange(position, position + len(frame)), frame.values, frame.keys)
                position += len(frame)
        except frames.DamagedFrameError as error:
            raise InputError(f"The previous step's file {part.name} is damaged: {error}.") from None

    def writer(self, write: Write, settings: JobSettings) -> Writer:
        write(b"")
        return _Writer(write)


class _Writer:
    def __init__(self, write: Write) -> None:
        self._write = write
        self._held: list[Groups] = []
        self._held_bytes = 0

    def write(self, keys: pa.Array, values: Column) -> None:
        self._held.append(Groups.of_pairs(keys, values))
        self._held_bytes += self._held[-1].nbytes
        if self._held_bytes >= frames.FRAME_BYTES:
            self.close()

    def close(self) -> None:
        if self._held:
            for frame in frames.encode(concat(self._held)):
                self._write(frame)
        self._held, self._held_bytes = [], 0
