"""How keys and values look as text."""

from __future__ import annotations

import dataclasses
import json
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.column import Column, EmitError

_CAST = (pa.int64(), pa.date32())
_ESCAPED = bytes([*range(32), *b'"\\'])


def _plain(value: Any) -> Any:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | timedelta):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=key_codec.encode_one)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"JSON has no form for {type(value).__name__}")


_JSON = json.JSONEncoder(ensure_ascii=False, default=_plain)


def to_json(value: Any) -> str:
    try:
        return _JSON.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise EmitError(f"{col.shorten(value)} can't be written: {error}. Convert it.") from None


def json_column(column: pa.Array) -> pa.Array:
    """`to_json` of each, as bytes. A lone surrogate becomes its JSON escape."""
    parts: list[Any] = []
    if fields := col.tuple_fields(column):
        return join(b"[", pc.binary_join_element_wise(*map(json_column, fields), b", "), b"]")
    if named := col.dict_fields(column):
        for name, field in named.items():
            parts += [f"{', ' if parts else '{'}{to_json(name)}: ".encode(), json_column(field)]
        return join(*parts, b"}")
    if column.type in (pa.int64(), pa.bool_()):
        return column.cast(pa.string()).view(pa.binary()).fill_null(b"null")
    if column.type == pa.string() and not holds_any(column, _ESCAPED):
        return join(b'"', column.view(pa.binary()), b'"').fill_null(b"null")
    objects = col.to_objects(column)
    finite = column.type == pa.float64() and pc.all(pc.is_finite(column), skip_nulls=False).as_py()
    texts = map(repr if finite else to_json, objects)
    return pa.array([text.encode(errors="backslashreplace") for text in texts], pa.binary())


def holds_any(texts: pa.Array, octets: bytes) -> bool:
    data = col.to_offsets(texts)[1].tobytes()
    return any(map(data.__contains__, octets))


def join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, b"")


def cells(column: pa.Array) -> pa.Array:
    """`to_cell` of each, as bytes, but null for None."""
    if column.type in _CAST:
        column = column.cast(pa.string())
    if column.type in (pa.string(), pa.binary()):
        return column.view(pa.binary())
    if col.dict_fields(column):
        return json_column(column)
    objects = col.to_objects(column)
    if column.type == pa.float64() and not column.null_count and objects:
        return cells(col.from_text(list(map(repr, objects))))
    texts = [None if item is None else to_bytes(to_cell(item)) for item in objects]
    return pa.array(texts, pa.binary())


def to_cell(value: Any) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    if value is None:
        return ""
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="surrogateescape")
    if isinstance(value, list | dict | tuple | set | frozenset | np.ndarray):
        return to_json(value)
    if isinstance(value, date | time):
        return value.isoformat()
    kind: Any = type(value)
    if kind.__repr__ is object.__repr__ and kind.__str__ is object.__str__:
        raise EmitError(f"A {kind.__name__} can't be written as text. Give it a __str__ method.")
    try:
        return str(value)
    except ValueError as error:  # An int of thousands of digits.
        raise EmitError(f"A {kind.__name__} can't be written as text: {error}") from None


def to_bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        around = text[max(error.start - 40, 0) : error.end + 40]
        raise EmitError(
            f"{around!r} holds a lone surrogate, which UTF-8 has no form for."
        ) from None


def text_lines(keys: pa.Array, values: Column, separator: bytes) -> Any:
    """The bytes of `key<separator>value` lines."""
    key, value = _side(keys, separator), _side(col.spread(values), separator)
    if key.null_count or value.null_count:
        joined = pc.binary_join_element_wise(key, value, separator)
        sides = [pc.coalesce(joined, key, value, b"")]
    else:
        sides = [key, separator, value]
    lines = join(*sides, b"\n")
    if any(holds_any(side, b"\r\n") for side in (key, value)):
        # The bytes may also be those of a null, which is left out.
        for line in col.to_objects(lines):
            if b"\n" in line[:-1] or b"\r" in line:
                raise EmitError(
                    f"The output line {col.shorten(line[:-1].decode(errors='replace'))} has a line "
                    'break, so it would read back as two. Remove it, or use output_format="jsonl".'
                )
    return col.to_offsets(lines)[1].data


def _side(column: pa.Array, separator: bytes) -> pa.Array:
    if fields := col.tuple_fields(column):
        sides = (_side(field, separator).fill_null(b"") for field in fields)
        return pc.binary_join_element_wise(*sides, separator)
    if not col.is_pickled(column):
        return cells(column)
    texts = [None if item is None else _joined(item, separator) for item in col.to_objects(column)]
    return pa.array(texts, pa.binary())


def _joined(item: Any, separator: bytes) -> bytes:
    if isinstance(item, tuple):
        return separator.join([_joined(field, separator) for field in item])
    return to_bytes(to_cell(item))
