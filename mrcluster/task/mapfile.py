"""The one file that a map attempt leaves: sorted runs, then an index of them by partition.

    runs     each a sequence of frames (`mrcluster.columns.frames`)
    index    partition u32, offset u64, length u64 for each run, in the order written
    footer   index length u64, XXH3 of the index u64, "MRMO", version u32; little-endian

Every spill appends one run to each partition that it has keys for. Spills are not merged with
each other: the reducer has to merge anyway.
"""

import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xxhash import xxh3_64_intdigest, xxh3_128

from mrcluster.proto.task_pb2 import MapOutput

_ENTRY = struct.Struct("<IQQ")
_FOOTER = struct.Struct("<QQ4sI")
_FORMAT = (b"MRMO", 1)


class CorruptRunError(Exception):
    """Map output is not as it was written."""


class Extent(NamedTuple):
    offset: int
    length: int


class MapFileWriter:
    def __init__(self, file: BinaryIO, partitions: int) -> None:
        self._file = file
        self._index = bytearray()
        self._sizes = [0] * partitions
        self._digest = xxh3_128()

    def add_run(self, partition: int, frames: Iterable[bytes]) -> None:
        offset = self._file.tell()
        for frame in frames:
            self._file.write(frame)
            self._digest.update(frame)
        length = self._file.tell() - offset
        self._index += _ENTRY.pack(partition, offset, length)
        self._sizes[partition] += length

    def finish(self) -> MapOutput:
        self._digest.update(self._index)
        self._file.write(self._index)
        self._file.write(_FOOTER.pack(len(self._index), xxh3_64_intdigest(self._index), *_FORMAT))
        return MapOutput(partition_bytes=self._sizes, digest=self._digest.digest())


def extents(path: Path, partition: int) -> list[Extent]:
    """Where a partition's runs are, in the order in which they were written."""
    with open(path, "rb") as file:
        end = os.fstat(file.fileno()).st_size - _FOOTER.size
        if end >= 0:
            length, checksum, *found = _FOOTER.unpack(os.pread(file.fileno(), _FOOTER.size, end))
            if tuple(found) == _FORMAT and length <= end:
                index = os.pread(file.fileno(), length, end - length)
                if xxh3_64_intdigest(index) == checksum:
                    entries = _ENTRY.iter_unpack(index)
                    return [Extent(at, size) for owner, at, size in entries if owner == partition]
    raise CorruptRunError(f"the index of {path} is damaged")
