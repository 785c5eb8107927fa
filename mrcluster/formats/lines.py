"""Cutting a stream into lines and decoding them: what every text format starts from.

A split holds the lines that start within it. One that starts in the middle of a file steps back
one byte and drops the line that it lands in, which belongs to the split before.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa

from mrcluster.columns import column as col
from mrcluster.columns.column import Integers
from mrcluster.formats.base import BadRecord, InputFormat, Part, Records, around
from mrcluster.formats.streams import Reader
from mrcluster.job.errors import InputError, JobDefinitionError
from mrcluster.job.settings import JobSettings

BLOCK_BYTES = 256 << 10
"""Small enough that a batch stays in the processor's cache while it is mapped."""
_LF, _CR = 10, 13

Ends = tuple[Integers, Integers]
"""For each ended line: where its text stops, and where the next line starts."""
FindEnds = Callable[[bytes, bool], Ends]
"""Takes bytes from the start of a line, and whether the file ends with them."""


def line_ends(data: bytes, final: bool) -> Ends:
    """LF, CR and CRLF each end a line."""
    octets = np.frombuffer(data, np.uint8)
    if b"\r" not in data:
        stops = np.flatnonzero(octets == _LF)
        return stops, stops + 1
    if not final and data.endswith(b"\r"):
        octets = octets[:-1]  # An LF may follow.
    marks = np.flatnonzero((octets == _LF) | (octets == _CR))
    paired = np.zeros(len(marks), bool)
    paired[:-1] = (np.diff(marks) == 1) & (octets[marks[:-1]] == _CR) & (octets[marks[1:]] == _LF)
    first = ~np.roll(paired, 1)
    return marks[first], (marks + 1 + paired)[first]


def delimiter_ends(delimiter: bytes) -> FindEnds:
    pattern = re.compile(re.escape(delimiter))

    def find(data: bytes, final: bool) -> Ends:
        stops = np.fromiter(map(re.Match.start, pattern.finditer(data)), np.int64)
        return stops, stops + len(delimiter)

    return find


@dataclass(frozen=True)
class Block:
    offset: int
    data: bytes
    starts: Integers
    stops: Integers

    @property
    def positions(self) -> Integers:
        return self.starts + self.offset

    def lines(self) -> Records:
        """As bytes, without their endings."""
        edges = np.column_stack([self.starts, self.stops]).ravel()
        with_gaps = col.from_offsets(edges, self.data)
        return Records(self.positions, with_gaps.take(np.arange(0, len(with_gaps), 2)))


def blocks(
    part: Part, find: FindEnds, *, aligned: bool = False, drop_bom: bool = True
) -> Iterator[Block]:
    """`aligned` says that the part is known to start at the start of a line."""
    offset = part.start if aligned else max(part.start - 1, 0)
    if part.stream.seekable():
        part.stream.seek(offset)
    else:
        part.stream.read(offset)  # It was not split, so this is a header at most.
    data, size = b"", max(min(BLOCK_BYTES, part.end - offset + 1024), 1024)
    while offset < part.end:
        more = part.stream.read(size)
        data, final = data + more, len(more) < size
        mark = 3 if drop_bom and not offset and data.startswith(codecs.BOM_UTF8) else 0
        stops, nexts = (ends + mark for ends in find(data[mark:], final))
        done = int(nexts[-1]) if len(nexts) else 0
        if final and max(done, mark) < len(data):
            stops, nexts = np.append(stops, len(data)), np.append(nexts, len(data))
        if (stops[0] if len(stops) else len(data)) > part.max_record_bytes:
            raise InputError(
                f"{part.name} has a record of more than {part.max_record_bytes >> 20} MiB near "
                f"byte {offset}. Check the input format, the delimiter and any open quote, or "
                "raise -D mapreduce.map.memory.mb: a record may take an eighth of it."
            )
        starts = np.append(0, nexts[:-1])[: len(stops)]
        first, last = np.searchsorted(starts, [part.start - offset, part.end - offset])
        if first < last:
            block = Block(offset, data, starts[first:last], stops[first:last])
            if mark and not first:
                # The first line's position stays 0, though its text starts after the mark.
                yield Block(0, data[mark : stops[0]], starts[:1], stops[:1] - mark)
                block = Block(offset, data, starts[1:last], stops[1:last])
            if len(block.starts):
                yield block
        if final:
            return
        offset, data = offset + done, data[done:]
        size = max(min(BLOCK_BYTES, part.end - offset + 1024), len(data), 1024)


def scan_cuts(part: Part, find: FindEnds, split_bytes: int) -> Iterator[int]:
    """The first line start from each multiple of `split_bytes`, by reading the whole file."""
    previous = 0
    for block in blocks(part, find, aligned=True):
        splits = block.positions // split_bytes
        yield from block.positions[np.diff(splits, prepend=previous) > 0].tolist()
        previous = splits[-1]


@dataclass(kw_only=True)
class TextInput(InputFormat):
    """The base of formats that read encoded text."""

    encoding: str = "utf-8"
    errors: str = "strict"
    """The name of one of Python's error handlers, such as "replace"."""
    has_offsets = True
    has_keys = False

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
            codecs.lookup_error(self.errors)
        except LookupError as error:
            raise JobDefinitionError(f"{type(self).__name__}: {error}") from None

    def cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterable[int]:
        if size_bytes <= split_bytes or self.is_wide(settings):
            return ()
        return self.text_cuts(size_bytes, split_bytes, settings, opened)

    def text_cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterable[int]:
        return range(split_bytes, size_bytes, split_bytes)

    def codec(self, settings: JobSettings) -> tuple[str, str]:
        encoding = codecs.lookup(settings.encoding or self.encoding).name
        return encoding.removesuffix("-sig"), settings.encoding_errors or self.errors

    def is_wide(self, settings: JobSettings) -> bool:
        """Whether lines can't be found in the bytes, as in UTF-16. Such a file is recoded first."""
        return "\n".encode(self.codec(settings)[0]) != b"\n"

    def line_encoding(self, settings: JobSettings) -> str:
        return "utf-8" if self.is_wide(settings) else self.codec(settings)[0]

    def text_stream(self, part: Part) -> BinaryIO:
        if not self.is_wide(part.settings):
            return part.stream
        encoding, errors = self.codec(part.settings)

        def undecodable(error: Exception) -> Exception:
            if isinstance(error, UnicodeError):
                return InputError(f"{part.name} is not {encoding} text ({error}).")
            return error

        text = io.TextIOWrapper(part.stream, encoding, errors, newline="")
        return cast(BinaryIO, Reader(_Recoded(text), undecodable))

    def decoded(
        self, part: Part, find: FindEnds = line_ends, aligned: bool = False
    ) -> Iterator[Records | BadRecord]:
        part = replace(part, stream=self.text_stream(part))
        for block in blocks(part, find, aligned=aligned):
            yield from self.decode(block.lines(), part.settings)

    def decode(self, lines: Records, settings: JobSettings) -> Iterator[Records | BadRecord]:
        encoding, errors = self.line_encoding(settings), self.codec(settings)[1]
        if encoding == "utf-8":
            try:
                if col.to_offsets(lines.values)[1].max(initial=0) < 128:
                    text = lines.values.view(pa.string())
                else:
                    text = lines.values.cast(pa.string())
            except pa.ArrowInvalid:
                pass  # Which lines, and what the error handler makes of them, is found below.
            else:
                yield replace(lines, values=text)
                return
        positions, texts, bad = [], [], []
        for position, line in zip(*lines.objects(), strict=True):
            try:
                texts.append(line.decode(encoding, errors))
                positions.append(position)
            except UnicodeDecodeError as error:
                bad.append(BadRecord(position, line, undecodable_reason(error)))
        yield from around(Records(np.array(positions, np.int64), col.from_objects(texts)), bad)


def undecodable_reason(error: UnicodeDecodeError) -> str:
    return (
        f"This is not {error.encoding} text ({error.reason} at byte {error.start}). Name the "
        "file's encoding, for example --encoding latin-1, cp1252 or utf-16."
    )


class _Recoded:
    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text, self._pending = text, b""

    def read(self, size: int) -> bytes:
        data = self._pending or self._text.read(size).encode()
        self._pending = data[size:]
        return data[:size]


class LineCounter:
    """Turns rising byte offsets into line numbers, reading the file once."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.offset, self._line, self._after_cr = stream, 0, 1, False

    def line_at(self, offset: int) -> int:
        while data := self._stream.read(max(0, min(offset - self.offset, BLOCK_BYTES))):
            self._line += len(line_ends(data, True)[0]) - (self._after_cr and data[0] == _LF)
            self.offset, self._after_cr = self.offset + len(data), data[-1] == _CR
        return self._line
