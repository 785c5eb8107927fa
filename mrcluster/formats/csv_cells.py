"""CSV cells as the types that a job asks for, however a locale spells them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cache, partial
from itertools import product
from typing import Any
from unicodedata import category

import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import buffers
from mrcluster.columns import column as col

NUMBERS = (int, float, Decimal)
TYPES = (*NUMBERS, str, bool, date, datetime)
# Cells made only of these bytes mean the same to Arrow, or to Decimal, as to `parse`.
_SIMPLE = {int: b"0123456789-", date: b"0123456789-"}
_SIMPLE |= dict.fromkeys([float, Decimal], b"0123456789-+eE")
_FULL_WIDTH = str.maketrans("\u2212\uff0d\uff0b\uff0e\uff0c", "--+.,")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DAYS: tuple[str, ...] = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
)
_DAYS += ("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y")
_EITHER_WAY = (("%d/%m/%Y", "%m/%d/%Y"), ("%d-%m-%Y", "%m-%d-%Y"))
_TIMES = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_DECIMAL_MARK = {
    ",": re.compile(r"(?m),(\d\d?|\d{4,})$|\.\d{3},\d+$|^[-+]?(0|\d{4,}),\d+$|\.\d{3}\.\d{3}$"),
    ".": re.compile(r"(?m)\.(\d\d?|\d{4,})$|,\d{3}\.\d+$|^[-+]?(0|\d{4,})\.\d+$|,\d{3},\d{3}$"),
}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}}(\{mark}\d*)?")
    for mark, other in (",.", ".,")
}
_SPACED = re.compile(r"(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}(?!\d))")


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The one that some of these cells can only be read with."""
    cells = "\n".join(map(str.strip, numbers))
    marks = [mark for mark, sign in _DECIMAL_MARK.items() if sign.search(cells)]
    return marks[0] if len(marks) == 1 else None


def day_order(dates: Iterable[str]) -> int | None:
    """0 if some of these cells can only be day first, 1 if month first."""
    found = filter(None, (re.match(r"\s*(\d\d?)[-/](\d\d?)[-/]\d{4}", cell) for cell in dates))
    orders = {order for match in found for order in (0, 1) if int(match[order + 1]) > 12}
    return orders.pop() if len(orders) == 1 else None


@dataclass(frozen=True)
class Spelling:
    decimal: str | None
    """None if the file has not shown which."""
    date_format: str | None
    day_order: int | None

    _patterns: list[str] = field(default_factory=list)
    """Those that read the last date, and will most likely read the next."""

    def convert(self, cells: pa.Array, kind: Any) -> tuple[Any, dict[int, str]]:
        """A column or a list, and why each cell that failed did. An empty cell is None."""
        if kind is str:
            return cells, {}
        with suppress(ValueError, ArithmeticError):  # Arrow's errors are ValueErrors.
            if (converted := self._at_once(cells, kind)) is not None:
                return converted, {}
        parse: Any = partial(self.parse, kind=kind)
        parse = cache(parse) if kind in (bool, date) else parse
        values: list[Any] = []
        problems = {}
        for row, cell in enumerate(map(str.strip, col.to_objects(cells))):
            try:
                values.append(parse(cell) if cell else None)
            except Exception as error:  # `kind` may be a function of the job's.
                values.append(None)
                named = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
                problems[row] = f"{named}{error}"
        return values, problems

    def _at_once(self, cells: pa.Array, kind: Any) -> Any:
        """For cells that are all spelled as a program would. Otherwise None, or an error."""
        if cells.type != pa.string() or (kind in (date, datetime) and self.date_format):
            return None
        if kind is datetime:
            return [datetime.fromisoformat(c) if c else None for c in col.to_objects(cells)]
        offsets, data = buffers.to_offsets(cells)
        mark = (self.decimal or "") if kind in (float, Decimal) else ""
        if kind not in (*NUMBERS, date) or data.tobytes().translate(
            None, _SIMPLE[kind] + mark.encode()
        ):
            return None
        if mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
        if kind is Decimal:
            return [Decimal(cell) if cell else None for cell in col.to_objects(cells)]
        blank = offsets[1:] == offsets[:-1]
        filled = pc.if_else(blank, None, cells) if blank.any() else cells
        converted = filled.cast(col.ARROW_TYPES[kind])
        return None if col.has_far_dates(converted) else converted

    def parse(self, cell: str, kind: Any) -> Any:
        if kind in NUMBERS:
            return self._number(cell, kind)
        if kind is bool:
            if cell.lower() not in _TRUTH:
                raise ValueError(f"{cell!r} is not one of {', '.join(_TRUTH)}.")
            return _TRUTH[cell.lower()]
        if kind is date:
            return self._moment(cell).date()
        return self._moment(cell) if kind is datetime else kind(cell)

    def _number(self, cell: str, kind: Any) -> Any:
        readings = set()
        plain = _SPACED.sub("", cell).translate(_FULL_WIDTH)
        for mark in [self.decimal] if self.decimal else ".,":
            text, other = plain, ",."[mark == ","]
            if _GROUPED[mark].fullmatch(text):
                text = text.replace(other, "")
            if other not in text and "_" not in text:
                text = text.replace(",", ".")
                with suppress(ValueError, ArithmeticError):
                    readings.add(kind(re.sub(r"\.0{0,2}$", "", text) if kind is int else text))
        if len(readings) > 1 and ("," in cell or "." in cell):
            raise ValueError(
                f"{cell!r} could be {' or '.join(map(str, sorted(readings)))}. Name the decimal "
                'mark, with formats.CSV(decimal=",") or (decimal=".").'
            )
        if not readings:
            what = "a whole number" if kind is int else "a number"
            if sign := next((each for each in cell if category(each) == "Sc" or each == "%"), ""):
                raise ValueError(
                    f"{cell!r} has the unit {sign}, which may differ from row to row. For this "
                    "column, give a function in `types` that converts the text."
                )
            mark = f" with the decimal mark {self.decimal!r}" if {*cell} & {*",."} else ""
            raise ValueError(f"{cell!r} is not {what}{mark if self.decimal else ''}.")
        return readings.pop()

    def _moment(self, cell: str) -> datetime:
        if self.date_format:
            return datetime.strptime(cell, self.date_format)
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
        if len(readings := _readings(cell, self._patterns)) == 1:
            return readings.pop()
        orders = (0, 1) if self.day_order is None else (self.day_order,)
        forms = [*([pair[i] for i in orders] for pair in _EITHER_WAY), *([d] for d in _DAYS)]
        for days, time in product(forms, _TIMES[1:] if ":" in cell else _TIMES[:1]):
            patterns = [day + time for day in days]
            if len(readings := _readings(cell, patterns)) == 1:
                self._patterns[:] = patterns
                return readings.pop()
            if readings:
                raise ValueError(
                    f"{cell!r} could be day first or month first. Say which, for example "
                    f'formats.CSV(date_format="{days[0]}").'
                )
        raise ValueError(f"{cell!r} is not a date. Give its form in formats.CSV(date_format=...).")


def _readings(cell: str, patterns: list[str]) -> set[datetime]:
    readings = set()
    for pattern in patterns:
        with suppress(ValueError):
            readings.add(datetime.strptime(cell, pattern))
    return readings
