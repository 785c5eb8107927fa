"""How keys and values look as text.

`to_json` and `to_cell` say it for one object. The functions of columns give the same, faster.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import buffers, texts
from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.column import Column, EmitError
from mrcluster.columns.texts import holds_any, join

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
_TRUSTING_JSON = json.JSONEncoder(ensure_ascii=False, default=_plain, check_circular=False)
_GAP = "\0gap"
_GAP_JSON = f", {_JSON.encode(_GAP)}, ".encode()


def to_json(value: Any) -> str:
    try:
        return _JSON.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise EmitError(f"{col.shorten(value)} can't be written: {error}. Convert it.") from None


def json_column(column: pa.Array) -> pa.Array:
    """`to_json` of each, as bytes. A lone surrogate becomes its JSON escape."""
    parts: list[Any] = []
    if fields := col.tuple_fields(column):
        return join(b"[", join(*map(json_column, fields), separator=b", "), b"]")
    if named := col.dict_fields(column):
        for name, field in named.items():
            parts += [f"{', ' if parts else '{'}{to_json(name)}: ".encode(), json_column(field)]
        return join(*parts, b"}")
    if (items := col.list_items(column)) is not None:
        offsets = column.offsets.to_numpy()
        lists = pa.ListArray.from_arrays(offsets - offsets[0], json_column(items))
        return join(b"[", pc.binary_join(lists, b", "), b"]")
    if column.type == pa.date32():
        return json_column(column.cast(pa.string()))
    if column.type in (pa.int64(), pa.bool_()):
        return column.cast(pa.string()).view(pa.binary()).fill_null(b"null")
    if column.type == pa.float64():
        return _floats(column, to_json).fill_null(b"null")
    if column.type != pa.string():
        return _json_objects(col.to_objects(column))
    if holds_any(column, _ESCAPED):
        return _scalars(col.to_objects(column))
    return join(b'"', column.view(pa.binary()), b'"').fill_null(b"null")


def _json_objects(objects: list[Any]) -> pa.Array:
    """Starting the encoder costs more than a small object does, so they go in one list."""
    spaced = [_GAP] * (2 * len(objects) - 1)
    spaced[::2] = objects
    with suppress(TypeError, ValueError, RecursionError):  # `to_json` names the object.
        whole = _TRUSTING_JSON.encode(spaced)[1:-1].encode(errors="backslashreplace")
        # An object that holds the gap's text shows in the count.
        if whole.count(_GAP_JSON[2:-2]) == len(objects) - 1:
            return pa.array(whole.split(_GAP_JSON), pa.binary())
    return pa.array([to_json(o).encode(errors="backslashreplace") for o in objects], pa.binary())


def _scalars(objects: list[Any]) -> pa.Array:
    import msgspec

    return texts.split(msgspec.json.Encoder().encode_lines(objects))


def _floats(column: pa.Array, one: Callable[[float], str]) -> pa.Array:
    """msgspec finds `repr`'s digits at a tenth of the cost, but spells exponents otherwise."""
    numbers = column.to_numpy(zero_copy_only=False)
    sizes = np.abs(numbers)
    unusual = ~((sizes < 1e16) & ((sizes >= 1e-4) | (sizes == 0)))
    written = _scalars(numbers.tolist())
    if not unusual.any():
        return written
    others = [None if x is None else one(x).encode() for x in column.filter(unusual).to_pylist()]
    return pc.replace_with_mask(written, unusual, pa.array(others, pa.binary()))


def cells(column: pa.Array | list[Any]) -> pa.Array:
    """`to_cell` of each, as bytes, but null for None."""
    if isinstance(column, list):
        return _object_cells(column)
    if column.type in _CAST:
        column = column.cast(pa.string())
    if column.type in (pa.string(), pa.binary()):
        return column.view(pa.binary())
    if column.type == pa.float64():
        return _floats(column, repr)
    if column.type == pa.bool_():
        return pc.if_else(column, b"True", b"False")
    if column.type == pa.null():
        return column.cast(pa.binary())
    is_json = col.dict_fields(column) or col.list_items(column) is not None
    if is_json and not _may_escape_surrogates(written := json_column(column)):
        return written
    return _object_cells(col.to_objects(column))


def _may_escape_surrogates(written: pa.Array) -> bool:
    """In a cell, a lone surrogate is not escaped: it is a byte, or an error."""
    return b"\\ud" in buffers.to_offsets(written)[1].tobytes()


def _object_cells(objects: list[Any]) -> pa.Array:
    kinds = set(map(type, objects))
    if len(kinds - {NoneType}) == 1 and kinds <= col.ARROW_TYPES.keys():
        column = col.from_objects(objects)
        if not col.is_pickled(column):
            return cells(column)
    if kinds <= {list, dict, tuple}:
        if not _may_escape_surrogates(written := _json_objects(objects)):
            return written
    elif kinds == {datetime} or kinds <= {str, int, float, bool, Decimal}:
        with suppress(ValueError):  # `to_cell` says why.
            one: Any = datetime.isoformat if datetime in kinds else str
            if (text := buffers.from_text(list(map(one, objects)))) is not None:
                return cells(text)
    return pa.array([None if o is None else to_bytes(to_cell(o)) for o in objects], pa.binary())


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
    key, value = _fields(keys, separator), _fields(col.spread(values), separator)
    fields = [field for field in key + value if field.null_count < len(field)]
    if not fields or any(field.null_count for field in fields):
        sides = [join(*side, separator=separator) for side in (key, value)]
        fields = [pc.coalesce(join(*sides, separator=separator), *sides, b"")]
    if any(holds_any(field, b"\r\n") for field in key + value):
        # The bytes may also be those of a null, which is left out.
        for line in col.to_objects(join(*fields, separator=separator)):
            if b"\n" in line or b"\r" in line:
                raise EmitError(
                    f"The output line {col.shorten(line.decode(errors='replace'))} has a line "
                    'break, so it would read back as two. Remove it, or use output_format="jsonl".'
                )
    return texts.ended(fields, separator, b"\n")


def _fields(column: pa.Array | list[Any], separator: bytes) -> list[pa.Array]:
    """Those of a tuple, or else one, which is null for None."""
    fields: list[Any] = [] if isinstance(column, list) else col.tuple_fields(column)
    if isinstance(column, list) or col.is_pickled(column):
        column = column if isinstance(column, list) else col.to_objects(column)
        kinds = set(map(type, column))
        if kinds == {tuple} and len(set(map(len, column))) == 1:
            fields = list(map(list, zip(*column, strict=True)))
        if not fields and any(issubclass(kind, tuple) for kind in kinds):
            joined = [None if item is None else _joined(item, separator) for item in column]
            return [pa.array(joined, pa.binary())]
    if fields:
        return [each.fill_null(b"") for field in fields for each in _fields(field, separator)]
    return [cells(column)]


def _joined(item: Any, separator: bytes) -> bytes:
    if isinstance(item, tuple):
        return separator.join([_joined(field, separator) for field in item])
    return to_bytes(to_cell(item))
