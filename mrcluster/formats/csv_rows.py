"""The rows of a CSV file whose layout is known, as records."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.columns.texts import changed, ended, holds_any, starts_with
from mrcluster.formats import csv_cells, csv_layout, lines
from mrcluster.formats.base import BadRecord, Records, around
from mrcluster.formats.csv_output import unguard
from mrcluster.job.errors import InputError


@dataclass(frozen=True)
class Table:
    separator: str
    body: int
    """The offset of the first row under the header."""
    width: int
    places: dict[str, int]
    """The columns that the mapper gets."""
    unnamed: list[int]
    """Columns with no name, and so far no content."""
    spaced: bool
    """Whether a space follows each separator."""
    spelling: csv_cells.Spelling
    types: Mapping[str, Callable[[str], Any]]
    guarded: bool
    """Whether a `'` before a formula is dropped."""

    def plain_rows(self, block: lines.Block, encoding: str) -> Records | None:
        """Where cells are mostly wanted as text, splitting is twice as fast as going by Arrow.

        None unless every row is good as it stands. `parse` deals with all else.
        """
        types, mark, step = self.types, self.separator, self.width + 1
        if 2 * (len(self.places) - len(types)) <= self.width or self.spaced or self.unnamed:
            return None
        firsts = np.frombuffer(block.data, np.uint8)[block.starts].tobytes()
        suspect = f"{csv_layout.blanks(mark)}'\r\n".encode()
        if b'"' in block.data or any(map(firsts.__contains__, suspect)):
            return None
        joined = block.joined(encoding)
        if not joined or ("'" in joined[0] and f"{mark}'" in joined[0]):
            return None
        # No cell holds a quote, so one can stand between the rows.
        cells = joined[0].replace(joined[1], f'{mark}"{mark}').split(mark)
        gaps = cells[self.width :: step]
        if len(cells) + 1 != len(firsts) * step or gaps.count('"') != len(gaps):
            return None
        fields = {name: cells[place::step] for name, place in self.places.items()}
        frozen: dict[str, pa.Array] = {}
        for name, kind in types.items():
            typed, problems = self.spelling.convert(col.from_objects(fields[name]), kind)
            if problems:
                return None
            if kind not in csv_cells.TYPES:  # The job's function may give what can be changed.
                typed = frozen[name] = col.from_objects(typed)
            fields[name] = typed if isinstance(typed, list) else col.to_objects(typed)
        positions = block.positions

        def remake(position: int) -> dict[str, Any]:
            row = int(positions.searchsorted(position))
            fresh = {name: col.to_objects(field.slice(row, 1))[0] for name, field in frozen.items()}
            return {name: field[row] for name, field in fields.items()} | fresh

        return Records(positions, col.dicts(fields), remake=remake)

    def parse(self, rows: Records) -> Iterator[Records | BadRecord]:
        rows = _without_empty(rows, self.separator)
        if not len(rows):
            return iter(())
        reasons: dict[int, str] = {}
        data = bytes(ended([rows.values.view(pa.binary())], b"\n", b"\n"))
        columns = _split(data, self, reasons)
        parsed = np.delete(np.arange(len(rows)), list(reasons)) if reasons else np.arange(len(rows))
        for place in self.unnamed:
            for row, cell in enumerate(col.to_objects(columns[place])):
                if cell.strip():
                    reasons[int(parsed[row])] = f"Column {place + 1} has a value but no name."
        fields, guarded = [], self.guarded and b"'" in data
        for name, place in self.places.items():
            cells = self._tidy(columns[place], guarded)
            field, problems = self.spelling.convert(cells, self.types.get(name, str))
            fields.append(col.from_objects(field) if isinstance(field, list) else field)
            reasons |= {int(parsed[row]): f"Column {name}: {why}" for row, why in problems.items()}
        if places := csv_layout.misquoted(data, self.separator):
            starts = buffers.to_offsets(rows.values)[0] + np.arange(len(rows) + 1)
            reasons |= dict.fromkeys(
                (np.searchsorted(starts, places, "right") - 1).tolist(),
                "Text follows a closing quote. Either a quote was left open, or one within a "
                'quoted cell is not doubled ("").',
            )
        good = Records(
            rows.positions[parsed], pa.StructArray.from_arrays(fields, list(self.places))
        )
        if not reasons:
            return iter([good])
        kept = np.flatnonzero(~np.isin(parsed, list(reasons)))
        texts = col.to_objects(rows.values)
        bad = [BadRecord(int(rows.positions[row]), texts[row], why) for row, why in reasons.items()]
        return around(Records(good.positions[kept], good.values.take(kept)), bad)

    def _tidy(self, cells: pa.Array, guarded: bool) -> pa.Array:
        if self.spaced and holds_any(cells, b'"'):
            cells = col.from_objects(list(map(csv_layout.unspaced, col.to_objects(cells))))
        elif self.spaced:
            cells = pc.ascii_trim(cells, " ")
        return changed(cells, starts_with(cells, b"'"), unguard) if guarded else cells


def _without_empty(rows: Records, separator: str) -> Records:
    if rows.values.type != pa.string():
        raise InputError('CSV can\'t be read with errors="surrogateescape". Use "replace".')
    blanks = csv_layout.blanks(separator)
    if not starts_with(rows.values, blanks.encode(), if_empty=True).any():
        return rows
    rest = pc.binary_length(pc.ascii_ltrim(rows.values, blanks))
    suspects = np.flatnonzero(rest.to_numpy() == 0)
    if not len(suspects):
        return rows
    texts = col.to_objects(rows.values.take(suspects))
    empty = suspects[[csv_layout.is_empty(text, separator) for text in texts]]
    kept = np.delete(np.arange(len(rows)), empty)
    return Records(rows.positions[kept], rows.values.take(kept))


def _split(rows: bytes, table: Table, reasons: dict[int, str]) -> dict[int, pa.Array]:
    """The cells by column. A row of another width is left out, and its reason noted."""

    def ragged(row: Any) -> str:
        reasons[row.number - 2] = (
            f"The row has {row.actual_columns} cells, and the header has {table.width}. "
            f"A cell that holds {table.separator!r} must be in quotes."
        )
        return "skip"

    names = list(map(str, range(table.width)))
    wanted = [*table.places.values(), *table.unnamed]
    # A header of our own comes first, so that Arrow takes no row's first bytes for a BOM.
    header = table.separator.join(f'"{name}"' for name in names).encode()
    data = b"\n".join([header, rows])
    parsed = arrow_csv.read_csv(
        pa.py_buffer(data),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1),
        arrow_csv.ParseOptions(
            delimiter=table.separator, newlines_in_values=True, invalid_row_handler=ragged
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=list(map(str, wanted)),
            check_utf8=False,
        ),
    )
    return {place: _whole(cells) for place, cells in zip(wanted, parsed.columns, strict=True)}


def _whole(cells: pa.ChunkedArray) -> pa.Array:
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
