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


def to_arrow(column: Column | list[Any]) -> pa.Array:
    """Tuples become structs with fields f0, f1...; other objects get the type Arrow infers."""
    if not isinstance(column, list):
        column = col.spread(column)
        if fields := col.tuple_fields(column):
            names = [f"f{i}" for i in range(len(fields))]
            return pa.StructArray.from_arrays(list(map(to_arrow, fields)), names)
        if named := col.dict_fields(column):
            return pa.StructArray.from_arrays(list(map(to_arrow, named.values())), list(named))
        if not col.is_pickled(column):
            return column
        column = col.to_objects(column)
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError, TypeError) as error:
        raise EmitError(f"These objects don't fit one Arrow array: {error}.") from None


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
    for matches, kind in _WIDENED:
        if matches(array.type) and array.type != kind:
            try:
                return array.cast(kind)
            except pa.ArrowInvalid:  # Unsigned, and past 63 bits.
                return col.from_objects(array.to_pylist())
    return array
