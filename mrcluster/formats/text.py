"""Formats in which a record is a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.columns.column import Column
from mrcluster.columns.texts import spans
from mrcluster.formats import lines, rendering
from mrcluster.formats.base import BadRecord, OutputFormat, Part, Records, Write, Writer
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.settings import JobSettings


@dataclass(kw_only=True)
class _Lines(lines.TextInput):
    delimiter: str | None = None
    """What ends a record, in place of a line ending."""

    def _delimiter(self, settings: JobSettings) -> bytes:
        return (settings.delimiter or self.delimiter or "").encode(self.line_encoding(settings))

    def ends(self, settings: JobSettings) -> lines.FindEnds:
        delimiter = self._delimiter(settings)
        return lines.delimiter_ends(delimiter) if delimiter else lines.line_ends

    def is_aligned(self, settings: JobSettings) -> bool:
        """Where a longer delimiter starts can't be told from the middle of a run of them."""
        return len(self._delimiter(settings)) > 1

    def text_cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterable[int]:
        if self.is_aligned(settings):
            return lines.scan_cuts(opened(), self.ends(settings), split_bytes)
        return super().text_cuts(size_bytes, split_bytes, settings, opened)

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        return self.decoded(part, self.ends(part.settings), self.is_aligned(part.settings))


@dataclass(kw_only=True)
class Text(_Lines, OutputFormat):
    """Reads `(byte offset, line)`. Writes `key<TAB>value` lines in UTF-8."""

    separator: str = "\t"

    def __post_init__(self) -> None:
        _Lines.__post_init__(self)
        OutputFormat.__post_init__(self)

    def writer(self, write: Write, settings: JobSettings) -> Writer:
        return OutputFormat.writer(self._with(settings), write, settings)

    def _with(self, settings: JobSettings) -> Text:
        return self if settings.separator is None else replace(self, separator=settings.separator)

    def encode_batch(self, keys: pa.Array, values: Column) -> Any:
        return rendering.text_lines(keys, values, self.separator.encode())

    def read_back(self, part: Part, value_is_last: bool = False) -> Iterator[tuple[Any, Any]]:
        """The key is the first field, unless the value is known to be just the last."""
        separator = self._with(part.settings).separator
        for block in lines.blocks(part, lines.line_ends, drop_bom=False):
            for line in block.lines(as_objects=True).objects()[1]:
                text = line.decode(errors="surrogateescape")
                if not separator:
                    yield text, None
                elif value_is_last:
                    key, found, value = text.rpartition(separator)
                    yield key if found else None, value
                else:
                    key, found, value = text.partition(separator)
                    yield key, value if found else None


@dataclass(kw_only=True)
class Bytes(_Lines):
    """`(byte offset, line)` with the line as bytes, untouched."""

    drops_bom: ClassVar[bool] = False

    def is_wide(self, settings: JobSettings) -> bool:
        return False

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        find, aligned = self.ends(part.settings), self.is_aligned(part.settings)
        for block in lines.blocks(part, find, aligned=aligned, drop_bom=self.drops_bom):
            yield block.lines(part.as_objects)


@dataclass(kw_only=True)
class KeyValue(_Lines):
    """Each line cut at its first separator. A line without one has an empty value."""

    separator: str = "\t"
    has_keys = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.separator:
            raise JobDefinitionError("KeyValue needs a separator that is not empty.")

    def decode(
        self, block: lines.Block, settings: JobSettings, as_objects: bool = False
    ) -> Iterator[Records | BadRecord]:
        if self.line_encoding(settings) == "utf-8" and block.is_utf8():
            yield self._cut(block)
            return
        for batch in super().decode(block, settings, as_objects=True):
            if isinstance(batch, Records):
                parts = [line.partition(self.separator) for line in batch.objects()[1]]
                keys, _, values = map(col.from_objects, zip(*parts, strict=True))
                batch = Records(batch.positions, values, keys)
            yield batch

    def _cut(self, block: lines.Block) -> Records:
        starts, stops, separator = block.starts, block.stops, self.separator.encode()
        with_endings = buffers.from_offsets(np.append(starts, stops[-1]), block.data)
        cuts = starts + pc.find_substring(with_endings, separator).to_numpy()
        cuts = np.where((cuts < starts) | (cuts + len(separator) > stops), stops, cuts)
        values = spans(block.data, np.minimum(cuts + len(separator), stops), stops, str)
        return Records(block.positions, values, spans(block.data, starts, cuts, str))


@dataclass
class NLines(_Lines):
    """Lines as in `Text`, with one map task for every `lines` of them."""

    lines: int = 1
    shares_splits = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.lines) is not int or self.lines < 1:
            raise JobDefinitionError("NLines needs a whole number of lines, from 1.")

    def is_aligned(self, settings: JobSettings) -> bool:
        return True

    def cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterator[int]:
        if self.is_wide(settings):
            return
        skip = self.lines
        for block in lines.blocks(opened(), self.ends(settings)):
            cuts = block.positions[skip :: self.lines].tolist()
            yield from cuts
            skip += len(cuts) * self.lines - len(block.starts)
