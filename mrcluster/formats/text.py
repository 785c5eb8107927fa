"""Formats in which a record is a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import column as col
from mrcluster.columns.column import Column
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
            for line in block.lines().objects()[1]:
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

    def is_wide(self, settings: JobSettings) -> bool:
        return False

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        find, aligned = self.ends(part.settings), self.is_aligned(part.settings)
        return (
            block.lines() for block in lines.blocks(part, find, aligned=aligned, drop_bom=False)
        )


@dataclass(kw_only=True)
class KeyValue(_Lines):
    """Each line cut at its first separator. A line without one has an empty value."""

    separator: str = "\t"
    has_keys = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.separator:
            raise JobDefinitionError("KeyValue needs a separator that is not empty.")

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        for batch in super().batches(part):
            yield batch if isinstance(batch, BadRecord) else self._cut(batch)

    def _cut(self, batch: Records) -> Records:
        if batch.values.type != pa.string():
            keys, _, values = zip(
                *(t.partition(self.separator) for t in batch.objects()[1]), strict=True
            )
            return Records(batch.positions, list(values), list(keys))
        offsets, data = col.to_offsets(batch.values)
        found = pc.find_substring(batch.values, self.separator).to_numpy()
        starts, stops = offsets[:-1], offsets[1:]
        cuts = np.where(found < 0, stops, starts + found)
        edges = np.column_stack(
            [starts, cuts, np.minimum(cuts + len(self.separator.encode()), stops)]
        )
        thirds = col.from_offsets(np.append(edges.ravel(), stops[-1]), data, pa.string())
        rows = np.arange(0, len(thirds), 3)
        return Records(batch.positions, thirds.take(rows + 2), thirds.take(rows))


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
