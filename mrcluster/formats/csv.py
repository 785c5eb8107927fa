"""CSV and TSV. Each file has its own header and separator."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, BinaryIO, cast

from mrcluster.columns import column as col
from mrcluster.formats import csv_cells, csv_layout, lines
from mrcluster.formats.base import BadRecord, OutputFormat, Part, Records, Write, Writer
from mrcluster.formats.csv_output import CSVWriter, unguard
from mrcluster.formats.csv_rows import Table
from mrcluster.formats.tables import rows_as_pairs
from mrcluster.job.errors import InputError, JobDefinitionError
from mrcluster.job.settings import JobSettings


@dataclass(kw_only=True)
class CSV(lines.TextInput, OutputFormat):
    """Reads `(byte offset, row)`, a row being a dict. Writes a header, then a row for each pair."""

    separator: str | None = None
    """By default found from each file when reading, and a comma when writing."""
    header: bool = True
    columns: Sequence[str] | None = None
    """Reading: the columns to keep, or with no header, their names. Writing: their names."""
    types: Mapping[str, Callable[[str], Any]] | None = None
    """By column: int, float, Decimal, bool, date, datetime, or any function of the text."""
    skip_rows: int | None = None
    """Lines above the header. By default, a title is recognised."""
    decimal: str | None = None
    date_format: str | None = None
    guard_formulas: bool = True
    """Write a `'` before text that a spreadsheet would run, and drop it again when reading."""

    def __post_init__(self) -> None:
        lines.TextInput.__post_init__(self)
        OutputFormat.__post_init__(self)
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise JobDefinitionError("A CSV separator is one ASCII character, not a quote.")
        if self.decimal not in (None, ".", ","):
            raise JobDefinitionError('A decimal mark is "." or ",".')
        if self.skip_rows is not None and (type(self.skip_rows) is not int or self.skip_rows < 0):
            raise JobDefinitionError("CSV `skip_rows` is a whole number of lines, from 0.")
        if not all(map(callable, (self.types or {}).values())):
            raise JobDefinitionError("CSV `types` are types such as int, not their names.")
        if isinstance(self.columns, str):
            self.columns = [self.columns]

    def text_cuts(
        self, size_bytes: int, split_bytes: int, settings: JobSettings, opened: Callable[[], Part]
    ) -> Iterator[int]:
        """A quoted cell may hold line breaks, so only a pass over the file can find rows."""
        part, table = self._open(opened())
        if table:
            part = replace(part, start=table.body)
            find = csv_layout.row_ends(table.separator)
            skim = csv_layout.last_row_end(table.separator)
            yield from _naming_open_quotes(part, lines.scan_cuts(part, find, split_bytes, skim))

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        part, table = self._open(part)
        if not table:
            return
        part = replace(part, start=max(part.start, table.body))
        encoding = self.line_encoding(part.settings)
        found = lines.blocks(part, csv_layout.row_ends(table.separator), aligned=True)
        for block in _naming_open_quotes(part, found):
            if part.as_objects and (plain := table.plain_rows(block, encoding)):
                yield plain
                continue
            for rows in self.decode(block, part.settings):
                yield from [rows] if isinstance(rows, BadRecord) else table.parse(rows)

    def _open(self, part: Part) -> tuple[Part, Table | None]:
        raw = cast(io.RawIOBase, self.text_stream(part))
        stream = io.BufferedReader(raw, csv_layout.HEAD_BYTES)
        data, encoding = stream.peek(), self.line_encoding(part.settings)
        if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{part.name} is a spreadsheet or a zip file. Save it as CSV.")
        skip_rows = self.skip_rows if self.header else self.skip_rows or 0
        head = csv_layout.read_head(
            part.name, data, lambda row: row.decode(encoding, "replace"), self.separator, skip_rows
        )
        part = replace(part, stream=cast(BinaryIO, stream))
        if not head.rows:
            return part, None
        try:
            data[: head.rows[0].end if self.header else 0].decode(
                encoding, self.codec(part.settings)[1]
            )
        except UnicodeDecodeError as error:
            raise InputError(f"{part.name}:1: {lines.undecodable_reason(error)}") from None
        return part, self._table(part.name, head)

    def _table(self, file: str, head: csv_layout.Head) -> Table:
        first = head.rows[0]
        width = len(first.cells)
        sample = [row.cells for row in head.rows[self.header :] if len(row.cells) == width]
        advice = "If it is not the header, give formats.CSV(skip_rows=N) or (header=False)."
        if self.header:
            names = [csv_layout.unspaced(cell).strip() for cell in first.cells]
            names = list(map(unguard, names)) if self.guard_formulas else names
        else:
            names = list(self.columns or (f"column_{i + 1}" for i in range(width)))
            width = len(names)
        unnamed = [i for i, name in enumerate(names) if not name]
        used = [i for i in unnamed if any(row[i].strip() for row in sample)]
        if self.header and len(head.rows) > 2 and not sample:
            raise InputError(
                f"The first row of {file}, {first.cells}, has {width} cells, and the next have "
                f"{len(head.rows[1].cells)}. {advice}"
            )
        if used and used[-1] and self.skip_rows is None:
            raise InputError(
                f"Column {used[-1] + 1} of {file} has no name in its first row, {first.cells}. "
                f"{advice} If it is, give skip_rows=0."
            )
        for place in used:
            names[place] = f"column_{place + 1}"
        places = self._places(file, names)

        def cells(*kinds: Any) -> list[str]:
            typed = [places[name] for name, kind in (self.types or {}).items() if kind in kinds]
            return [row[place] for row in sample for place in typed if place < len(row)]

        decimal = self.decimal or csv_cells.decimal_mark(cells(*csv_cells.NUMBERS))
        return Table(
            separator=head.separator,
            body=first.end if self.header else first.start,
            width=width,
            places=places,
            unnamed=[] if self.columns else [place for place in unnamed if place not in used],
            spaced=width > 1 and all(cell.startswith(" ") for cell in first.cells[1:]),
            spelling=csv_cells.Spelling(
                decimal or ("." if head.separator == "," else None),
                self.date_format,
                csv_cells.day_order(cells(date, datetime)),
            ),
            types=self.types or {},
            guarded=self.guard_formulas,
        )

    def _places(self, file: str, names: list[str]) -> dict[str, int]:
        """A column that the job names is found in any letter case, and gets the job's spelling."""
        for wanted in dict.fromkeys([*(self.columns or ()), *(self.types or ())]):
            if wanted in names:
                continue
            alike = [i for i, name in enumerate(names) if _folded(name) == _folded(wanted)]
            if len(alike) != 1:
                raise InputError(f"{file} has no column {wanted!r}. Its columns are {names}.")
            names[alike[0]] = wanted
        kept = list(dict.fromkeys([*self.columns, *(self.types or ())])) if self.columns else names
        places: dict[str, int] = {}
        for place, name in enumerate(names):
            if name and name in kept and places.setdefault(name, place) != place:
                raise InputError(
                    f"{file} has two columns named {name!r}. Rename one, or leave both out of "
                    "formats.CSV(columns=...)."
                )
        return {name: places[name] for name in kept if name}

    def writer(self, write: Write, settings: JobSettings) -> Writer:
        mark = self.separator or ","
        return CSVWriter(write, self.columns, mark, self.header, self.guard_formulas)

    def read_back(self, part: Part) -> Iterator[tuple[Any, Any]]:
        exact = replace(self, separator=self.separator or ",", skip_rows=0, encoding="utf-8")
        for batch in exact.batches(part):
            if isinstance(batch, BadRecord):
                raise InputError(f"{part.name}: {col.shorten(batch.record)}: {batch.reason}")
            yield from rows_as_pairs(col.to_objects(batch.values))


@dataclass(kw_only=True)
class TSV(CSV):
    separator: str | None = "\t"


def _folded(name: str) -> str:
    return "".join(name.replace("_", " ").replace("-", " ").split()).casefold()


def _naming_open_quotes(part: Part, found: Iterable[Any]) -> Iterator[Any]:
    try:
        yield from found
    except csv_layout.OpenQuoteError as error:
        raise InputError(
            f"{part.name} ends inside a quoted cell, so it is cut short or a quote is not closed: "
            f"{error.args[0].decode(errors='replace')!r}"
        ) from None
