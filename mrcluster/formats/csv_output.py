"""Writing CSV, and keeping a cell's text from becoming a spreadsheet formula."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from mrcluster.columns import column as col
from mrcluster.formats import rendering
from mrcluster.formats.base import Write
from mrcluster.formats.tables import TableWriter

# Anything after `=`. After `+`, `-` or `@`, only what could call a function or a program, so that
# `-5`, `+44 20` and `@name` stay as they are. Earlier quotes count, which makes this reversible.
_FORMULA = re.compile(r"'*\s*(=|[-+@].*[(|!])", re.DOTALL)
_HOLD_BYTES = 4 << 20


def guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


class CSVWriter(TableWriter):
    def __init__(
        self, write: Write, names: Sequence[str] | None, separator: str, header: bool, guarded: bool
    ) -> None:
        super().__init__(names, _HOLD_BYTES)
        self._write, self._separator = write, separator
        self._needs_header, self._guarded = header, guarded
        write(b"")

    def write_rows(self, parts: list[list[Any]]) -> None:
        if self._needs_header:
            parts, self._needs_header = [[[name] for name in self.names], *parts], False
        for columns in parts:
            text = io.StringIO()
            csv.writer(text, delimiter=self._separator).writerows(
                zip(*map(self._cells, columns), strict=True)
            )
            self._write(rendering.to_bytes(text.getvalue()))

    def _cells(self, column: Any) -> Iterable[str]:
        cells = map(
            rendering.to_cell, column if isinstance(column, list) else col.to_objects(column)
        )
        return map(guard, cells) if self._guarded else cells

    def close(self) -> None:
        self.flush()
