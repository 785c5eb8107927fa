"""Where a CSV file's rows end, and what its first rows say about the rest."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrcluster.columns.column import Integers
from mrcluster.formats.lines import Ends, FindEnds, line_ends
from mrcluster.job.errors import InputError

HEAD_BYTES = 1 << 20
_LIKELY_BYTES = 256 << 10
SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_ROWS, _TITLE_ROWS = 200, 20
_QUOTE = ord('"')


class OpenQuoteError(Exception):
    pass


def row_ends(separator: str) -> FindEnds:
    """Line endings outside quotes."""

    def find(data: bytes, final: bool) -> Ends:
        stops, nexts = line_ends(data, final)
        if b'"' not in data:
            return stops, nexts
        quotes = _quotes(np.frombuffer(data, np.uint8), ord(separator))
        if final and len(quotes) % 2:
            raise OpenQuoteError(data[quotes[-1] : quotes[-1] + 60])
        outside = np.searchsorted(quotes, stops) % 2 == 0
        return stops[outside], nexts[outside]

    return find


def last_row_end(separator: str) -> FindEnds:
    """As `row_ends`, but it may give only the last."""

    def find(data: bytes, final: bool) -> Ends:
        stop = data.rfind(b"\n")
        quoted = b'"' in data and len(_quotes(np.frombuffer(data, np.uint8)[:stop], ord(separator)))
        if stop < 0 or quoted % 2:
            return row_ends(separator)(data, final)
        # Only the first end is held to the limit on a record's size.
        return np.array([data.find(b"\n")]), np.array([stop + 1])

    return find


def _quotes(octets: np.ndarray, separator: int) -> Integers:
    """The quotes that open and close cells. One within an unquoted cell (`5" pipe`) is text."""
    quotes = np.flatnonzero(octets == _QUOTE)
    before = np.where(quotes > 0, octets[quotes - 1], separator)
    at_start = (before == separator) | (before == 10) | (before == 13)
    if (at_start | (before == _QUOTE))[::2].all():
        return quotes
    real: list[int] = []
    for place, starts_cell in zip(quotes.tolist(), at_start.tolist(), strict=True):
        if len(real) % 2 or starts_cell or (real and real[-1] == place - 1):
            real.append(place)
    return np.array(real, np.int64)


def misquoted(data: bytes, separator: str) -> list[int]:
    """Where text follows a closing quote, in rows that each end in LF.

    Parsers take it for more of the cell, so a quote left open would swallow rows up to the next.
    """
    if b'"' not in data:
        return []
    octets = np.frombuffer(data, np.uint8)
    after = _quotes(octets, ord(separator))[1::2] + 1
    follows = octets[after]
    suspects = after[(follows != ord(separator)) & (follows != 10) & (follows != _QUOTE)]
    padding = re.compile(rf" +[{re.escape(separator)}\n]".encode())
    return [place for place in suspects.tolist() if not padding.match(data, place)]


def unspaced(cell: str) -> str:
    """A cell of a file with a space after each separator, which hides its quotes from parsers."""
    quoted = re.fullmatch(r' +"((?:[^"]|"")*)" *', cell)
    return quoted[1].replace('""', '"') if quoted else cell.strip(" ")


class Row(NamedTuple):
    start: int
    end: int
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


@dataclass(frozen=True)
class Head:
    separator: str
    rows: list[Row]
    """The first rows of the table that are not empty, from its header."""
    title: list[Row]

    @property
    def fit(self) -> tuple[bool, int, float, int]:
        """Greater is likelier: most rows as wide as the header, with the least left out above."""
        width = len(self.rows[0].cells)
        share = sum(len(row.cells) == width for row in self.rows) / len(self.rows)
        return share > 0.5, -self.rows[0].start, share, width


def read_head(
    name: str,
    data: bytes,
    decode: Callable[[bytes], str],
    separator: str | None,
    skip_rows: int | None,
) -> Head:
    """With no `skip_rows`, a title above the table is found and left out."""
    final = len(data) < HEAD_BYTES
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    if skip_rows:
        nexts = line_ends(data[start:], final)[1]
        start = start + int(nexts[skip_rows - 1]) if skip_rows <= len(nexts) else len(data)
    if hint := re.compile(rb'"?sep=([!#-~\t])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE).match(
        data, start
    ):
        separator, start = separator or hint[1].decode(), hint.end()

    heads = []
    present = [each for each in SEPARATORS[1:] if each.encode() in data]
    for candidate in [separator] if separator else [SEPARATORS[0], *present]:
        rows = _rows(data, start, final, candidate, decode)
        title = 0
        # A column of tags such as `a|b` looks just like a table under a title.
        if skip_rows is None and (candidate != "|" or separator):
            title = _title_rows(rows)
        heads.append(Head(candidate, rows[title:], rows[:title]))
    if not heads[0].rows and not final:
        raise InputError(f"{name} has no whole row in its first MiB. Is a quote left open?")
    tables = [head for head in heads if head.rows and len(head.rows[0].cells) > 1]
    if len(tables) > 1:
        tables.sort(key=lambda head: head.fit, reverse=True)
    best, *others = tables or heads[:1]
    if others and others[0].fit == best.fit:
        raise InputError(
            f"The cells of {name} could be separated by {best.separator!r} or by "
            f"{others[0].separator!r}. Say which, with formats.CSV(separator=...)."
        )
    # One column of `1,5` or `Lee, Ann`, as a spreadsheet that separates by `;` saves it.
    shape = [len(row.cells) for row in [*best.title, *best.rows[:1]]]
    if shape == [1, 2] and not (separator or best.rows[0].after_gap):
        raise InputError(
            f"{name} could be two columns under the title {best.title[0].cells[0]!r}, or one "
            f"column whose cells hold {best.separator!r}. For two, give formats.CSV(skip_rows=1). "
            "For one, give a `separator` that is not in the file."
        )
    return best


def _rows(
    data: bytes, start: int, final: bool, separator: str, decode: Callable[[bytes], str]
) -> list[Row]:
    for size in _LIKELY_BYTES, HEAD_BYTES:
        ends = (row_ends(separator)(data[start : start + size], False)[1] + start).tolist()
        if len(ends) >= 10 * _SAMPLE_ROWS or start + size >= len(data):
            break
    if final and start + size >= len(data):
        ends.append(len(data))
    rows: list[Row] = []
    after_gap, blank = False, blanks(separator)
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_BYTES))
    for end in ends[: 10 * _SAMPLE_ROWS]:
        text = decode(data[start:end]).rstrip("\r\n")
        if text[:1] in blank and is_empty(text, separator):
            after_gap = True
        else:
            quoted = '"' in text
            cells = (
                next(csv.reader([text], delimiter=separator)) if quoted else text.split(separator)
            )
            rows.append(Row(start, end, cells, after_gap))
            after_gap = False
            if len(rows) == _SAMPLE_ROWS:
                break
        start = end
    return rows


def blanks(separator: str) -> str:
    """A row of nothing but these is empty."""
    return f'{separator} \t"'


def is_empty(row: str, separator: str) -> bool:
    # Four quotes in a row are a cell that holds one.
    return not row.strip(blanks(separator)) and '"""' not in row


def _title_rows(rows: list[Row]) -> int:
    """How many rows at the top hold a line of text, where the table below has several columns."""
    width, fullest = 0, 0
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        if fullest > 2:
            break
        if index and row.filled > fullest:
            width = width or _commonest_width(rows[1:])
            is_plain = fullest == 1 and (width > 2 or all(len(r.cells) == 1 for r in rows[:index]))
            if len(row.cells) == width and (row.after_gap or is_plain):
                return index
        if not row.cells[0].strip():
            break
        fullest = max(fullest, row.filled)
    return 0


def _commonest_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))
