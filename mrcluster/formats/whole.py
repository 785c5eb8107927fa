"""Formats that don't look for lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.formats.base import BadRecord, InputFormat, Part, Records
from mrcluster.formats.lines import BLOCK_BYTES, TextInput, undecodable_reason
from mrcluster.job.errors import InputError, JobDefinitionError
from mrcluster.job.settings import JobSettings


@dataclass(kw_only=True)
class WholeFile(TextInput):
    """`(path, content)`, one record for each file."""

    binary: bool = False
    has_offsets = False
    has_keys = True

    def text_cuts(self, *_: Any) -> Iterable[int]:
        return ()

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        data = part.stream.read(part.max_record_bytes + 1)
        if len(data) > part.max_record_bytes:
            raise InputError(
                f"{part.name} is over {part.max_record_bytes >> 20} MiB, too large to be one "
                "record. Raise -D mapreduce.map.memory.mb: a record may take an eighth of it."
            )
        try:
            content = data if self.binary else data.decode(*self.codec(part.settings))
        except UnicodeDecodeError as error:
            yield BadRecord(0, data, undecodable_reason(error))
            return
        if isinstance(content, str):
            content = content.removeprefix("\ufeff")
        yield Records(np.zeros(1, np.int64), [content], [part.name])


@dataclass
class FixedLength(InputFormat):
    """`(byte offset, bytes)` for every `length` bytes."""

    length: int
    has_keys = False

    def __post_init__(self) -> None:
        if type(self.length) is not int or self.length < 1:
            raise JobDefinitionError("FixedLength needs a whole number of bytes, from 1.")

    def cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterable[int]:
        step = max(split_bytes // self.length, 1) * self.length
        return range(step, size_bytes, step)

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        offset, step = part.start, max(BLOCK_BYTES // self.length, 1) * self.length
        if offset:
            part.stream.seek(offset)
        while data := part.stream.read(min(step, part.end - offset)):
            if len(data) % self.length:
                raise InputError(
                    f"{part.name} ends with {len(data) % self.length} bytes, not a whole record "
                    f"of {self.length}. It is cut short, or the length is wrong."
                )
            edges = np.arange(0, len(data) + 1, self.length)
            starts = edges[:-1] + offset
            values = buffers.from_offsets(edges, data)
            yield Records(starts // self.length, values, col.from_objects(starts.tolist()))
            offset += len(data)
