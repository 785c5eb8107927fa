"""Columns as batch functions take and return them: plain Arrow arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Constant, EmitError

_WIDENED = (
    (pa.types.is_floating, pa.float64()),
    (pa.types.is_integer, pa.int64()),
    (pa.types.is_large_string, pa.string()),
    (pa.types.is_string_view, pa.string()),
    (pa.types.is_large_binary, pa.binary()),
    (pa.types.is_binary_view, pa.binary()),
    (pa.types.is_fixed_size_binary, pa.binary()),
)
_OF_TUPLE = {b"mrcluster": b"tuple"}
"""Marks the fields of a struct that stands for tuples, so that it comes back as tuples."""


def to_arrow(column: Column | list[Any]) -> pa.Array:
    """Tuples become structs with fields f0, f1...; other objects get the type Arrow infers."""
    if not isinstance(column, list):
        column = col.spread(column)
        if fields := col.tuple_fields(column):
            return _tuple_struct(list(map(to_arrow, fields)))
        if named := col.dict_fields(column):
            return pa.StructArray.from_arrays(list(map(to_arrow, named.values())), list(named))
        if not col.is_pickled(column):
            return column
        return _unpickled(col.to_objects(column))
    try:
        array = pa.array(column)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError, TypeError) as error:
        raise EmitError(f"These objects don't fit one Arrow array: {error}.") from None
    if array.type == pa.binary() and any(isinstance(item, str) for item in column):
        raise EmitError("These objects don't fit one Arrow array: they are text and bytes.")
    return array


def _unpickled(items: list[Any]) -> pa.Array:
    widths = {len(item) if isinstance(item, tuple) else 0 for item in items if item is not None}
    if len(widths) != 1 or not (width := widths.pop()):
        return to_arrow(items)
    fields = zip(*(item or (None,) * width for item in items), strict=True)
    missing = pa.array([item is None for item in items])
    return _tuple_struct([_unpickled(list(field)) for field in fields], missing)


def _tuple_struct(arrays: list[pa.Array], missing: pa.Array | None = None) -> pa.Array:
    fields = [pa.field(f"f{i}", array.type, metadata=_OF_TUPLE) for i, array in enumerate(arrays)]
    return pa.StructArray.from_arrays(arrays, fields=fields, mask=missing)


def _fields(kind: pa.DataType) -> list[pa.Field]:
    return [kind.field(i) for i in range(kind.num_fields)]


def _is_tuple(kind: pa.DataType) -> bool:
    marks = [field.metadata == _OF_TUPLE for field in _fields(kind)]
    return bool(marks) and all(marks)


def _holds_tuples(kind: pa.DataType) -> bool:
    return _is_tuple(kind) or any(_holds_tuples(field.type) for field in _fields(kind))


def _with_tuples(item: Any, kind: pa.DataType) -> Any:
    if item is None or not kind.num_fields:
        return item
    if not pa.types.is_struct(kind):
        return [_with_tuples(each, kind.field(0).type) for each in item]
    fields = {field.name: _with_tuples(item[field.name], field.type) for field in kind}
    return tuple(fields.values()) if _is_tuple(kind) else fields


def decoded(rows: pa.StructArray) -> pa.Array:
    """Without dictionary columns, each slice of which would carry its whole dictionary."""
    plain = [
        f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in rows.type
    ]
    return rows.cast(pa.struct(plain))


def from_batch(keys: Any, values: Any) -> tuple[pa.Array, Column]:
    """What a batch function emitted. Two constants make one pair."""
    lengths = {*_lengths(keys), *_lengths(values)} or {1}
    if len(lengths) > 1:
        raise EmitError(
            "A batch's keys and values must be equally long, not "
            f"{' and '.join(map(str, sorted(lengths)))}."
        )
    [length] = lengths
    return col.spread(_column(keys, length)), _column(values, length)


def _is_array(given: Any) -> bool:
    return (
        isinstance(given, list | pa.Array | pa.ChunkedArray | pa.RecordBatch | pa.Table)
        or getattr(given, "ndim", 0) > 0
        or hasattr(given, "__arrow_c_stream__")
    )


def _lengths(given: Any) -> list[int]:
    if type(given) is tuple:
        return [length for field in given for length in _lengths(field)]
    return [len(given)] if _is_array(given) else []


def _column(given: Any, length: int) -> Column:
    if type(given) is tuple and given:
        return col.tuples([col.spread(_column(field, length)) for field in given])
    if isinstance(given, pa.Scalar):
        given = given.as_py()
    elif isinstance(given, np.generic):
        given = given.item()
    if not _is_array(given):
        scalar = type(given) in col.SCALARS
        return Constant(given, length) if scalar else col.from_objects([col.freeze(given)] * length)
    if isinstance(given, np.ndarray):
        # The copy keeps what was emitted apart from an array that the function uses again.
        plain = given.ndim == 1 and given.dtype.kind in "biufM"
        given = pa.array(given.copy()) if plain else given.tolist()
    if isinstance(given, list):
        return col.from_objects(given)
    if isinstance(given, pa.RecordBatch | pa.Table):
        given = given.to_struct_array()
    if not isinstance(given, pa.Array):
        given = pa.chunked_array(given).combine_chunks()
    return widen(given)


def widen(array: pa.Array) -> pa.Array:
    """The same objects, in the type that `from_objects` would have chosen for them."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if _is_tuple(array.type) and not array.null_count:
        return col.tuples(list(map(widen, array.flatten())))
    if _holds_tuples(array.type):
        return col.from_objects([_with_tuples(item, array.type) for item in array.to_pylist()])
    if isinstance(array, pa.StructArray):
        return decoded(array)
    for matches, kind in _WIDENED:
        if matches(array.type) and array.type != kind:
            try:
                return array.cast(kind)
            except pa.ArrowInvalid:  # Unsigned, and past 63 bits.
                return col.from_objects(array.to_pylist())
    return array
