"""What an input or an output format is. A new one needs a single method."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, ClassVar, Protocol, cast

import numpy as np
import pyarrow as pa

from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Integers
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.settings import COMPRESSIONS, JobSettings

_BATCH_RECORDS, _BATCH_BYTES = 1024, 1 << 20


@dataclass(frozen=True)
class Part:
    """The records of an open file that start from `start` and before `end`."""

    name: str
    stream: BinaryIO
    """Decompressed, and at its first byte. It can seek if the file was split."""
    settings: JobSettings
    start: int = 0
    end: int = sys.maxsize
    as_objects: bool = False
    """Whether the records are for a mapper of single records, so that columns would be a detour."""

    @property
    def max_record_bytes(self) -> int:
        """A record is held a few times over while it is decoded and mapped."""
        return min(self.settings.map_memory_mb << 17, 512 << 20)


@dataclass(frozen=True)
class Records:
    """Consecutive records. Keys and values are columns, or lists of the objects themselves."""

    positions: Integers
    values: Any
    keys: Any = None
    """None if the positions are the keys."""
    remake: Callable[[int], Any] | None = None
    """Gives the value at a position anew, where `values` are objects that a mapper may change."""

    def __len__(self) -> int:
        return len(self.positions)

    def slice(self, start: int, stop: int) -> Records:
        if stop - start == len(self):
            return self

        def cut(column: Any) -> Any:
            if isinstance(column, list):
                return column[start:stop]
            return None if column is None else column.slice(start, stop - start)

        return Records(self.positions[start:stop], cut(self.values), cut(self.keys), self.remake)

    def every(self, step: int) -> Records:
        rows = np.arange(0, len(self), step)

        def pick(column: Any) -> Any:
            if isinstance(column, list):
                return column[::step]
            return None if column is None else col.take(column, rows)

        return Records(self.positions[rows], pick(self.values), pick(self.keys), self.remake)

    def record(self, row: int) -> tuple[int, Any]:
        """A record's position, and its value as it was read."""
        return int(self.positions[row]), self.slice(row, row + 1).as_read().objects()[1][0]

    def as_read(self) -> Records:
        if self.remake is None:
            return self
        return replace(self, values=list(map(self.remake, self.positions.tolist())))

    def columns(self) -> tuple[Any, Any]:
        return pa.array(self.positions) if self.keys is None else self.keys, self.values

    def objects(self) -> tuple[list[Any], list[Any]]:
        sides = self.positions.tolist() if self.keys is None else self.keys, self.values
        keys, values = (c if isinstance(c, list) else col.to_objects(c) for c in sides)
        return keys, values


@dataclass(frozen=True)
class BadRecord:
    """A record that can't be given to the mapper."""

    position: int
    record: Any
    reason: str


def around(records: Records, bad: Iterable[BadRecord]) -> Iterator[Records | BadRecord]:
    """Good and bad records in the order of their positions."""
    start = 0
    for record in sorted(bad, key=lambda record: record.position):
        stop = int(np.searchsorted(records.positions, record.position))
        if start < stop:
            yield records.slice(start, stop)
        yield record
        start = stop
    if start < len(records):
        yield records.slice(start, len(records))


class InputFormat:
    """Define `read`. Each file is then read whole by one task."""

    has_offsets: ClassVar[bool] = False
    """Whether positions are byte offsets among lines. Otherwise they count records from 0."""
    has_keys: ClassVar[bool] = True
    """Whether records have keys of their own, apart from their positions."""
    shares_splits: ClassVar[bool] = True
    """Whether small files may be put together in one split."""

    def read(self, file: BinaryIO, name: str) -> Iterable[tuple[Any, Any]]:
        """Yield the `(key, value)` of each record of a file, which is already decompressed."""
        raise JobDefinitionError(f"The input format {type(self).__name__} has no read() method.")

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        keys, values, done, offset = [], [], 0, 0
        # Without a buffer, `for line in file` would read a byte at a time.
        file = io.BufferedReader(cast(io.RawIOBase, part.stream), 1 << 16)
        pair: Any
        for pair in self.read(cast(BinaryIO, file), part.name):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise JobDefinitionError(
                    f"{type(self).__name__}.read() gave {col.shorten(pair)}. It must "
                    "`yield key, value`."
                )
            keys.append(pair[0])
            values.append(pair[1])
            if len(keys) == _BATCH_RECORDS or part.stream.tell() - offset > _BATCH_BYTES:
                yield Records(np.arange(done, done + len(keys)), values, keys)
                keys, values, done, offset = [], [], done + len(keys), part.stream.tell()
        if keys:
            yield Records(np.arange(done, done + len(keys)), values, keys)

    def cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterable[int]:
        """The offsets at which a new split may start, rising. `opened()` opens the file."""
        return ()

    def text_stream(self, part: Part) -> BinaryIO:
        """The bytes that positions are offsets into."""
        return part.stream


class Writer(Protocol):
    def write(self, keys: pa.Array, values: Column) -> None: ...
    def close(self) -> None: ...


Write = Callable[[Any], object]


@dataclass(kw_only=True)
class OutputFormat:
    """Define `encode`."""

    compression: str | None = None
    """gzip, bz2, xz or zstd."""
    compresses_itself: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.compression not in (None, *COMPRESSIONS):
            raise JobDefinitionError(f"`compression` must be one of {', '.join(COMPRESSIONS)}.")

    def encode(self, key: Any, value: Any) -> bytes:
        """The bytes of one pair."""
        raise JobDefinitionError(f"The output format {type(self).__name__} has no encode() method.")

    def encode_batch(self, keys: pa.Array, values: Column) -> Any:
        # Not through map(), which would take a StopIteration of the method's for the end.
        pairs = zip(col.to_objects(keys), col.to_objects(values), strict=True)
        encoded = [self.encode(key, value) for key, value in pairs]
        try:
            return b"".join(encoded)
        except TypeError:
            raise JobDefinitionError(
                f"{type(self).__name__}.encode() must return bytes. For text, add `.encode()`."
            ) from None

    def writer(self, write: Write, settings: JobSettings) -> Writer:
        """The file is made by the first call of `write`."""
        write(b"")
        return _EncodingWriter(self, write)

    def part_name(self, output: str, kind: str, index: int) -> str:
        """`kind` is m or r."""
        return f"{output}-{kind}-{index:05}"

    def read_back(self, part: Part) -> Iterator[tuple[Any, Any]]:
        raise JobDefinitionError(f"Output written by {type(self).__name__} can't be read back.")


@dataclass
class _EncodingWriter:
    format: OutputFormat
    output: Write

    def write(self, keys: pa.Array, values: Column) -> None:
        self.output(self.format.encode_batch(keys, values))

    def close(self) -> None:
        pass
