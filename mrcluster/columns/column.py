"""A column of keys or values, which gives back exactly the objects that went in.

It is a `Constant`, or an Arrow array. Objects of one plain type make an array of that type, and
lists of them a list array. Tuples of one length, and dicts with the same keys, make a struct of
such columns. Anything else is pickled, one object to a row. Which form a column takes never changes
a result.
"""

from __future__ import annotations

import marshal
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, reduce
from itertools import pairwise
from operator import iadd
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mrcluster.columns.buffers import even_rows, from_even_rows, from_text
from mrcluster.job.errors import MRClusterError

Integers: TypeAlias = NDArray[np.int64]
ARROW_TYPES = {
    NoneType: pa.null(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    date: pa.date32(),
}
SCALARS = frozenset({*ARROW_TYPES, datetime})
"""Types whose objects can't change after they are emitted."""
_PYTHON_TYPES = {arrow: python for python, arrow in ARROW_TYPES.items()}
# The NUL keeps these names apart from those of a user's own structs.
_FIELD, _PICKLE = "\0field ", "\0pickle"
_PICKLED = pa.struct([(_PICKLE, pa.binary())])
_EMPTY_LISTS = pa.list_(pa.null())
# Flags are left out: at a bit each, a column's size would say little of its objects'.
_LIST_ITEMS = ARROW_TYPES.keys() - {NoneType, bool}
_DAYS = np.array([date.min, date.max], "datetime64[D]").astype(np.int32)
_CONVERTED_BYTES = 256 << 10
_WIDEST_TUPLE = 256
_DEEPEST_STRUCT = 16  # Arrow writes none that is nested 64 deep.


class EmitError(MRClusterError):
    """The job's code emitted something that can't be used."""


@dataclass(frozen=True, slots=True)
class Constant:
    value: Any
    length: int

    def __len__(self) -> int:
        return self.length

    def slice(self, offset: int, length: int) -> Constant:
        return Constant(self.value, min(length, self.length - offset))

    @property
    def nbytes(self) -> int:
        return len(self.value) if isinstance(self.value, str | bytes) else 0


Column: TypeAlias = "pa.Array | Constant"


class Pickled(bytes):
    """Stands for the object that it is the pickle of."""

    __slots__ = ()


def freeze(value: Any) -> Any:
    """A stand-in for `value` that later changes to it do not reach."""
    kind = type(value)
    if kind is tuple or kind is dict or kind is list:
        for field in value.values() if kind is dict else value:
            if type(field) not in SCALARS:
                break
        else:
            return value if kind is tuple else value.copy()
    return Pickled(_dump(value))


def _dump(value: Any) -> bytes:
    try:
        return pickle.dumps(value, 5)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise EmitError(
            f"A value of type {type(value).__name__} was emitted, which can't be pickled "
            f"({error}). Emit plain data: a list, for example, in place of an iterator."
        ) from None


def from_objects(items: Sequence[Any], depth: int = 0) -> pa.Array:
    if (integers := from_small_integers(items)) is not None:
        return integers
    return from_kinds(items, set(map(type, items)), depth)


def from_kinds(items: Sequence[Any], kinds: set[type], depth: int = 0) -> pa.Array:
    """`from_objects`, given the types of the items."""
    kind, *others = kinds - {NoneType} or {NoneType}
    if not others:
        if kinds == {str} and (text := from_text(items)) is not None:
            return text
        if kind in ARROW_TYPES:
            try:
                return pa.array(items, ARROW_TYPES[kind])
            except (OverflowError, UnicodeEncodeError):
                pass  # Past 64 bits, or a lone surrogate.
        elif depth == _DEEPEST_STRUCT:
            pass
        elif kinds == {tuple} and 0 < len(items[0]) <= _WIDEST_TUPLE:
            if len(set(map(len, items))) == 1:
                return tuples(_fields(items, len(items[0]), depth + 1))
        elif kinds == {dict} and (struct := _rows(items, depth + 1)) is not None:
            return struct
        elif kinds == {list} and (lists := _lists(items)) is not None:
            return lists
    return _pickles(items)


def _pickles(items: Sequence[Any]) -> pa.Array:
    pickles = [item if type(item) is Pickled else _dump(item) for item in items]
    return pa.StructArray.from_arrays([pa.array(pickles, pa.binary())], [_PICKLE])


def _fields(rows: Iterable[Iterable[Any]], width: int, depth: int) -> list[pa.Array]:
    cells = _flat(rows)
    return [from_objects(cells[i::width], depth) for i in range(width)]


def _flat(rows: Iterable[Iterable[Any]]) -> list[Any]:
    return reduce(iadd, rows, [])


def _lists(items: Sequence[list[Any]]) -> pa.Array | None:
    cells = _flat(items)
    kinds = set(map(type, cells))
    if len(kinds) > 1 or not kinds <= _LIST_ITEMS:
        return None
    if is_pickled(values := from_kinds(cells, kinds)):
        return None
    offsets = np.zeros(len(items) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, items), np.int32, len(items)), out=offsets[1:])
    return pa.ListArray.from_arrays(offsets, values)


def _rows(items: Sequence[dict[Any, Any]], depth: int) -> pa.Array | None:
    names = list(items[0])
    plain = 0 < len(names) <= _WIDEST_TUPLE and set(map(type, names)) == {str}
    # No dict has a key twice, so if their keys run together like this, each has all of them.
    if not (plain and "".join(names).isprintable() and _flat(items) == names * len(items)):
        return None
    fields = _fields(map(dict.values, items), len(names), depth)
    return None if any(map(tuple_fields, fields)) else pa.StructArray.from_arrays(fields, names)


def from_small_integers(items: Any) -> pa.Array | None:
    """Marshal checks the types and converts in one pass: an exact 32-bit int is `i` + 4 bytes."""
    if not items or type(items[0]) is not int:
        return None
    try:
        data = marshal.dumps(items, 2)
    except ValueError:
        return None
    if data[5::5] != b"i" * len(items):
        return None
    return pa.array(np.ndarray(len(items), "<i4", data, 6, 5).astype(np.int64))


def tuples(fields: Sequence[pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(fields, [f"{_FIELD}{i}" for i in range(len(fields))])


def tuple_fields(column: Column) -> list[pa.Array]:
    """The columns of a tuple's fields. Empty for any other column."""
    names = column.type.names if isinstance(column, pa.StructArray) else []
    return list(column.flatten()) if names and names[0].startswith(_FIELD) else []  # type: ignore[union-attr]


def dict_fields(column: Column) -> dict[str, pa.Array]:
    """The columns of a dict's fields. Empty for any other column, and if some rows are None."""
    if not isinstance(column, pa.StructArray) or column.null_count:
        return {}
    fields = dict(zip(column.type.names, column.flatten(), strict=True))
    return {} if next(iter(fields), "").startswith("\0") else fields


def list_items(column: Column) -> pa.Array | None:
    """The items of all the lists, if the rows are lists of one plain type; else None."""
    plain = isinstance(column, pa.ListArray) and column.type.value_type in _PYTHON_TYPES
    return column.flatten() if plain and not column.null_count else None  # type: ignore[union-attr]


def cut(items: list[Any], offsets: NDArray[Any]) -> list[list[Any]]:
    """The lists from each offset to the next."""
    return [items[start:stop] for start, stop in pairwise(offsets.tolist())]


def is_pickled(column: Column) -> bool:
    return not isinstance(column, Constant) and bool(column.type == _PICKLED)


def has_far_dates(column: pa.Array) -> bool:
    """Those outside the years 1 to 9999, which numpy would turn into plain numbers."""
    if column.type != pa.date32():
        return False
    days = column.view(pa.int32()).fill_null(0).to_numpy()
    return bool(days.min(initial=0) < _DAYS[0] or days.max(initial=0) > _DAYS[1])


def to_objects(column: Column) -> list[Any]:
    objects: list[Any]
    if isinstance(column, Constant):
        objects = [column.value] * column.length
    elif is_pickled(column):
        objects = list(map(pickle.loads, to_objects(column.field(0))))
    elif fields := tuple_fields(column):
        objects = list(zip(*map(to_objects, fields), strict=True))
    elif column.type in _PYTHON_TYPES and not (column.null_count or has_far_dates(column)):
        objects = column.to_numpy(zero_copy_only=False).tolist()
    elif (cells := list_items(column)) is not None:
        objects = cut(to_objects(cells), column.offsets.to_numpy() - column.offsets[0].as_py())
    elif named := dict_fields(column):
        objects = dicts({name: to_objects(field) for name, field in named.items()})
    else:
        try:
            objects = column.to_pylist()
        except (ValueError, OverflowError) as error:
            reason = str(error).partition(". Install pandas")[0]  # Tasks hide it from Arrow.
            raise EmitError(
                f"A value of type {column.type} has no Python object: {reason}. Cast the column "
                "in a @batch function, or leave it out."
            ) from None
    return objects


def dicts(fields: dict[str, list[Any]]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = _dict_maker(len(fields))(*fields, *fields.values())
    return rows


@cache
def _dict_maker(width: int) -> Any:
    """`(*names, *columns) -> dicts`. A dict display is twice as fast as `dict(zip(...))`."""
    names, columns, cells = ([f"{letter}{i}" for i in range(width)] for letter in "ncv")
    display = ", ".join(map("{}: {}".format, names, cells))
    loop = f"for {', '.join(cells)}, in zip({', '.join(columns)})"
    return eval(f"lambda {', '.join(names + columns)}: [{{{display}}} {loop}]")


def python_types(column: Column) -> set[type]:
    if isinstance(column, Constant):
        return {type(column.value)}
    if column.type in _PYTHON_TYPES and not column.null_count:
        return {_PYTHON_TYPES[column.type]}
    if tuple_fields(column) or dict_fields(column):
        return {tuple if tuple_fields(column) else dict}
    return set(map(type, to_objects(column)))


def spread(column: Column) -> pa.Array:
    if isinstance(column, Constant):
        return from_objects([column.value]).take(np.zeros(len(column), np.int32))
    return column


def take(column: Column, rows: NDArray[Any]) -> Column:
    if isinstance(column, Constant):
        return Constant(column.value, len(rows))
    if len(rows) >= len(column) >> 5 and (even := even_rows(column)) is not None:
        return from_even_rows(even.take(rows), column.type)
    return column.take(rows)


def concat(columns: Sequence[Column]) -> Column:
    first = columns[0]
    if len(columns) == 1:
        return first
    if isinstance(first, Constant) and is_one_constant(columns):
        return Constant(first.value, sum(map(len, columns)))
    arrays = list(map(spread, columns))
    kinds = {array.type for array in arrays}
    if len(kinds) == 1:
        return pa.concat_arrays(arrays)
    if all(tuple_fields(array) or dict_fields(array) for array in arrays):
        names, *other_names = {tuple(kind.names) for kind in kinds}
        if not other_names:
            fields = zip(*(array.flatten() for array in arrays), strict=True)
            return pa.StructArray.from_arrays(list(map(concat, fields)), names)
    for kind in kinds:
        blank = _EMPTY_LISTS if pa.types.is_list(kind) else pa.null()
        item = kind.value_type if pa.types.is_list(kind) else kind
        if kinds - {kind} == {blank} and item in _PYTHON_TYPES:
            return pa.concat_arrays([array.cast(kind) for array in arrays])
    return pa.concat_arrays([part for array in arrays for part in _pickled_parts(array)])


def _pickled_parts(array: pa.Array) -> Iterator[pa.Array]:
    """A little at a time, since as objects the rows may take fifteen times the room."""
    if is_pickled(array):
        yield array
    elif len(array) > 1 and array.nbytes + len(array) > _CONVERTED_BYTES:
        yield from _pickled_parts(array[: len(array) // 2])
        yield from _pickled_parts(array[len(array) // 2 :])
    else:
        yield _pickles(to_objects(array))


def to_frozen(column: Column) -> list[Any]:
    """As `to_objects`, but what is pickled stays so."""
    if isinstance(column, Constant) or not is_pickled(column):
        return to_objects(column)
    return list(map(Pickled, to_objects(column.field(0))))


def is_one_constant(columns: Sequence[Column]) -> bool:
    """If not, `concat` spreads the constants among them, which takes `hidden_bytes` more."""
    first = columns[0]
    # Pickles tell 1 from True and 0.0 from -0.0.
    return isinstance(first, Constant) and all(
        isinstance(other, Constant)
        and (other.value is first.value or _dump(other.value) == _dump(first.value))
        for other in columns
    )


def hidden_bytes(column: Column) -> int:
    return len(column) * (8 + column.nbytes) if isinstance(column, Constant) else 0


def shorten(value: Any, width: int = 200) -> str:
    """For messages: `repr`, cut to a line."""
    text = repr(value[: width + 1] if isinstance(value, str | bytes) else value)
    return text if len(text) <= width else f"{text[: width - 3]}..."
