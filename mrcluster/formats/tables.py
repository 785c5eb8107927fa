"""Pairs as the rows of a table, for CSV and Parquet.

A key is the column `key`, or `key_1`, `key_2`... if it is a tuple; likewise a value. A value that
is a dict gives a column for each of its fields. A side that is always None gives none.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import pyarrow as pa

from mrcluster.columns import column as col
from mrcluster.columns.batches import to_arrow
from mrcluster.columns.column import Column, EmitError

Cells = dict[str, Any]
"""By name: a column, or a list of objects."""


class TableWriter:
    """Holds rows back until it has seen enough of them to know the columns."""

    def __init__(self, names: Sequence[str] | None, hold_bytes: int) -> None:
        self._given = None if names is None else list(names)
        self._hold_bytes, self._held_bytes = hold_bytes, 0
        self._held: list[tuple[int, Cells]] = []
        self._slots: list[str] = []
        self.names: list[str] = []

    def write_rows(self, batches: list[list[Any]]) -> None:
        """Each batch has one column or list for each of `names`."""
        raise NotImplementedError

    def write(self, keys: pa.Array, values: Column) -> None:
        values = col.spread(values)
        key_cells, value_cells = _cells(keys, "key"), _cells(values, "value")
        if shared := key_cells.keys() & value_cells.keys():
            raise EmitError(f"The key and a field of the value are both the column {min(shared)}.")
        self._held.append((len(keys), key_cells | value_cells))
        self._held_bytes += keys.nbytes + values.nbytes + 8 * len(keys)
        if self._held_bytes > self._hold_bytes:
            self.flush()

    def flush(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        found = list(dict.fromkeys(name for _, cells in held for name in cells))
        if not self.names:
            self._name_columns(sorted(found, key=lambda name: not _is_slot(name, "key")))
        if unknown := [name for name in found if name not in self._slots]:
            raise EmitError(
                f"A row has the column {unknown[0]!r}, but the file has {self.names}. "
                "List them all in the output format's `columns`."
            )
        if self.names:
            self.write_rows([[c.get(n, [None] * rows) for n in self._slots] for rows, c in held])

    def _name_columns(self, found: list[str]) -> None:
        """Given names pick a dict's fields. The others name the unnamed columns, in order."""
        self._slots = self.names = found
        if self._given is not None:
            unnamed = [n for n in found if n not in self._given and _is_slot(n, "key", "value")]
            free = [name for name in self._given if name not in found]
            if unnamed == ["value"]:  # A key that is None in all of this part keeps its column.
                free = free[-1:]
            slots = dict(zip(free, unnamed, strict=False))
            self._slots = [slots.get(name, name) for name in self._given]
            self.names = self._given


def _is_slot(name: str, *sides: str) -> bool:
    side, _, number = name.partition("_")
    return side in sides and (name == side or number.isdigit())


def _cells(column: pa.Array, side: str) -> Cells:
    if fields := col.tuple_fields(column):
        return {f"{side}_{i}": field for i, field in enumerate(fields, 1)}
    if column.null_count == len(column):
        return {}
    if not col.is_pickled(column):
        if isinstance(column, pa.StructArray):
            return dict(zip(column.type.names, column.flatten(), strict=True))
        return {side: column}
    rows = col.to_objects(column)
    kinds = set(map(type, rows))
    if kinds != {NoneType} and not any(issubclass(kind, dict | tuple) for kind in kinds):
        return {side: rows}
    if kinds != {dict}:
        rows = [_fields(item, side) for item in rows]
    names = dict.fromkeys(chain.from_iterable(rows))
    return {str(name): [row.get(name) for row in rows] for name in names}


def _fields(item: Any, side: str) -> dict[Any, Any]:
    if isinstance(item, dict):
        return item
    if isinstance(item, tuple):
        return {f"{side}_{i}": field for i, field in enumerate(item, 1)}
    return {} if item is None else {side: item}


def rows_as_pairs(rows: Iterable[dict[str, Any]]) -> Iterator[tuple[Any, Any]]:
    """The reverse, as far as the columns' names tell."""

    def side(row: dict[str, Any], name: str) -> Any:
        fields = tuple(row.pop(key) for key in list(row) if key != name and _is_slot(key, name))
        return fields or row.pop(name, None)

    for row in rows:
        key = side(row, "key")
        yield key, side(row, "value") if all(_is_slot(name, "value") for name in row) else row


def pairs_as_table(pairs: Iterable[tuple[Any, Any]]) -> pa.Table:
    keys, values = list(zip(*pairs, strict=True)) or ((), ())
    cells = _cells(col.from_objects(keys), "key") | _cells(col.from_objects(values), "value")
    return pa.table({name: to_arrow(column) for name, column in cells.items()})
