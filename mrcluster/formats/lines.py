"""Cutting a stream into lines and decoding them: what every text format starts from.

A split holds the lines that start within it. One that starts in the middle of a file steps back
one byte and drops the line that it lands in, which belongs to the split before.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.columns.column import Integers
from mrcluster.columns.texts import spans
from mrcluster.formats.base import BadRecord, InputFormat, Part, Records, around
from mrcluster.formats.streams import Reader
from mrcluster.job.errors import InputError, JobDefinitionError
from mrcluster.job.settings import JobSettings

BLOCK_BYTES = 256 << 10
"""Small enough that a batch stays in the processor's cache while it is mapped."""
_LF, _CR = 10, 13
_STATELESS = ("utf-8", "ascii", "iso8859-", "cp125")
"""Encodings in which many lines, decoded at once, give what each would give alone."""

Ends = tuple[Integers, Integers]
"""For each ended line: where its text stops, and where the next line starts."""
FindEnds = Callable[[bytes, bool], Ends]
"""Takes bytes from the start of a line, and whether the file ends with them."""


def line_ends(data: bytes, final: bool) -> Ends:
    """LF, CR and CRLF each end a line."""
    octets = np.frombuffer(data, np.uint8)
    stops = (octets == _LF).nonzero()[0]
    if b"\r" not in data:
        return stops, stops + 1
    if not final and data.endswith(b"\r"):
        octets = octets[:-1]  # An LF may follow.
    after_cr = octets[np.maximum(stops - 1, 0)] == _CR
    if np.count_nonzero(after_cr) == np.count_nonzero(octets == _CR):
        return stops - after_cr, stops + 1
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

    def lines(self, as_objects: bool = False) -> Records:
        """As bytes, without their endings."""
        lines = self.split() if as_objects else None
        return Records(self.positions, lines or spans(self.data, self.starts, self.stops))

    def split(self, encoding: str | None = None) -> list[Any] | None:
        """The lines as objects, in one call. None if they don't all end alike, or don't decode."""
        if not (joined := self.joined(encoding)):
            return None
        lines: list[Any] = joined[0].split(joined[1])
        return lines if len(lines) == len(self.starts) else None

    def joined(self, encoding: str | None = None) -> tuple[Any, Any] | None:
        """The lines as one object, and the first's ending. None unless all endings are as long."""
        gaps = len(self.starts) - 1
        whole = self.data[self.starts[0] : self.stops[-1]]
        ending = self.data[self.stops[0] : self.starts[1]] if gaps else b"\n"
        if b"\r" in whole and len(whole) - (self.stops - self.starts).sum() != len(ending) * gaps:
            return None
        if encoding is None:
            return whole, ending
        if encoding.startswith(_STATELESS):
            with suppress(UnicodeDecodeError):
                return whole.decode(encoding), ending.decode(encoding)
        return None

    def is_utf8(self) -> bool:
        if self.data.isascii():
            return True
        with suppress(pa.ArrowInvalid):
            buffers.from_offsets(np.array([self.starts[0], self.stops[-1]]), self.data).cast(
                pa.string()
            )
            return True
        return False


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
    most = part.max_record_bytes
    while offset < part.end:
        more = part.stream.read(size)
        data, final = data + more, len(more) < size
        mark = 3 if drop_bom and not offset and data.startswith(codecs.BOM_UTF8) else 0
        stops, nexts = find(data[mark:], final)
        if mark:
            stops, nexts = stops + mark, nexts + mark
        done = nexts.item(-1) if len(nexts) else 0
        if final and max(done, mark) < len(data):
            stops, nexts = np.append(stops, len(data)), np.append(nexts, len(data))
        if len(data) > most and (stops[0] if len(stops) else len(data)) > most:
            raise InputError(
                f"{part.name} has a record of more than {most >> 20} MiB near "
                f"byte {offset}. Check the input format, the delimiter and any open quote, or "
                "raise -D mapreduce.map.memory.mb: a record may take an eighth of it."
            )
        starts = np.zeros(len(nexts), np.int64)
        starts[1:] = nexts[:-1]
        first = starts.searchsorted(part.start - offset) if offset < part.start else 0
        last = (
            starts.searchsorted(part.end - offset) if offset + len(data) > part.end else len(starts)
        )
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


def scan_cuts(
    part: Part, find: FindEnds, split_bytes: int, skim: FindEnds | None = None
) -> Iterator[int]:
    """The first line start from each multiple of `split_bytes`, by reading the whole file.

    `skim` may leave out all ends but the last. It serves where no cut can fall.
    """
    previous = 0

    def ends(data: bytes, final: bool) -> Ends:
        within = part.stream.tell() // split_bytes == previous
        return (skim if skim and within and not final else find)(data, final)

    for block in blocks(part, ends, aligned=True):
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
        encoding = _known(settings.encoding or self.encoding)[0]
        return encoding, settings.encoding_errors or self.errors

    def is_wide(self, settings: JobSettings) -> bool:
        """Whether lines can't be found in the bytes, as in UTF-16. Such a file is recoded first."""
        return _known(settings.encoding or self.encoding)[1]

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
        if self.is_wide(part.settings):
            part = replace(part, stream=self.text_stream(part))
        for block in blocks(part, find, aligned=aligned):
            yield from self.decode(block, part.settings, part.as_objects)

    def decode(
        self, block: Block, settings: JobSettings, as_objects: bool = False
    ) -> Iterator[Records | BadRecord]:
        encoding, errors = self.line_encoding(settings), self.codec(settings)[1]
        if (as_objects or encoding != "utf-8") and (lines := block.split(encoding)):
            yield Records(block.positions, lines if as_objects else col.from_objects(lines))
            return
        if encoding == "utf-8" and block.is_utf8():
            yield Records(block.positions, spans(block.data, block.starts, block.stops, str))
            return
        positions, texts, bad = [], [], []
        for position, line in zip(*block.lines().objects(), strict=True):
            try:
                texts.append(line.decode(encoding, errors))
                positions.append(position)
            except UnicodeDecodeError as error:
                bad.append(BadRecord(position, line, undecodable_reason(error)))
        yield from around(Records(np.array(positions, np.int64), col.from_objects(texts)), bad)


@cache
def _known(encoding: str) -> tuple[str, bool]:
    """Its standard name, and whether it is wide."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    return name, "\n".encode(name) != b"\n"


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
