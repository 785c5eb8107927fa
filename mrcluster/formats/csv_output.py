"""Writing CSV, and keeping a cell's text from becoming a spreadsheet formula."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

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
        self._write, self._separator = write, separator.encode()
        self._needs_header, self._guarded = header, guarded
        write(b"")

    def write_rows(self, parts: list[list[Any]]) -> None:
        if self._needs_header:
            parts, self._needs_header = [[[name] for name in self.names], *parts], False
        for columns in parts:
            cells = [self._cells(column, alone=len(columns) == 1) for column in columns]
            rows = pc.binary_join_element_wise(*cells, self._separator)
            self._write(col.to_offsets(rendering.join(rows, b"\r\n"))[1].data)

    def _cells(self, column: Any, alone: bool) -> pa.Array:
        column = col.from_objects(column) if isinstance(column, list) else column
        cells = rendering.cells(column).fill_null(b"")
        if self._guarded and rendering.holds_any(cells, b"=(|!"):
            texts = (cell.decode(errors="surrogateescape") for cell in col.to_objects(cells))
            cells = pa.array([rendering.to_bytes(guard(text)) for text in texts], pa.binary())
        special = self._separator + b'"\r\n'
        if not (alone or rendering.holds_any(cells, special)):
            return cells
        # An empty cell that is alone in its row would be an empty line.
        needs_quotes = "[" + "".join(rf"\x{octet:02x}" for octet in special) + "]" + "|^$" * alone
        quoted = rendering.join(b'"', pc.replace_substring(cells, b'"', b'""'), b'"')
        return pc.if_else(pc.match_substring_regex(cells, needs_quotes), quoted, cells)

    def close(self) -> None:
        self.flush()
