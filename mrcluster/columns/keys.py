"""Keys as bytes that are equal, and sort, exactly as the keys do.

A key that is text is its UTF-8. Any other is F8, which no UTF-8 holds, then its *element*: a type
tag and a body. No element is a prefix of another, so elements can be joined and inverted.

    01 text, 02 bytes   the bytes with 00 as 00 FF, then 00 01
    03 number           the greatest float64 that is not above it, as 8 sortable bytes, then the
                        rest as 2 bytes (FFFF: 8 bytes of length and the longer rest follow)
    04 date or time     8 bytes of microseconds, 2 of nanoseconds, and 0 date, 1 naive, 2 with zone
    05 tuple            its elements, then 00
    06 None

Partitions are a hash of these bytes, so changing them moves keys between output files.
"""

from __future__ import annotations

import math
import struct
import sys
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from mrcluster.columns import buffers, texts
from mrcluster.columns import column as col
from mrcluster.columns.column import EmitError, Integers
from mrcluster.columns.sorting import Words

MAX_DEPTH = 100
_OTHER, _END = b"\xf8", b"\0"
_TEXT, _BYTES, _NUMBER, _DATE, _TUPLE, _NONE = (bytes([tag]) for tag in range(1, 7))
_SIGN, _ALL = 1 << 63, (1 << 64) - 1
_MICROSECOND = timedelta(microseconds=1)
_NUMBER_ROW = np.dtype([("tag", "S1"), ("float", ">u8"), ("rest", ">u2")])
_DATE_ROW = np.dtype([("tag", "S1"), ("microseconds", ">u8"), ("zeros", "V3")])
_PLAIN = frozenset(col.ARROW_TYPES.values())


def from_objects(keys: Sequence[Any]) -> pa.Array:
    """Checks the keys. A subclass of str becomes str, whatever other keys are beside it."""
    if (text := buffers.from_text(keys)) is not None:
        return text
    if (integers := col.from_small_integers(keys)) is not None:
        return integers
    kinds = set(map(type, keys))
    if kinds <= col.SCALARS | {tuple}:
        return check(col.from_kinds(keys, kinds))
    keys = [str.__str__(key) if isinstance(key, str) else key for key in keys]
    for key in keys:
        _element(key)
    return col.from_objects(keys)


def check(keys: pa.Array) -> pa.Array:
    if not is_plain(keys):
        for key in col.to_objects(keys):
            _element(key)
    return keys


def is_plain(keys: pa.Array) -> bool:
    """Whether these keys can be encoded without a Python call for each."""
    fields = col.tuple_fields(keys)
    return all(map(is_plain, fields)) if fields else keys.type in _PLAIN


def encode_one(key: Any) -> bytes:
    return key.encode(errors="surrogatepass") if isinstance(key, str) else _OTHER + _element(key)


def encode(keys: pa.Array) -> pa.Array:
    """`encode_one` of each."""
    if keys.type == pa.string():
        encoded = keys.view(pa.binary())
        return encoded.fill_null(_OTHER + _NONE) if keys.null_count else encoded
    if is_plain(keys):
        return _join([_OTHER, *_elements(keys)])
    return pa.array(list(map(encode_one, col.to_objects(keys))), pa.binary())


def encode_fields(fields: Sequence[pa.Array], descending: bool) -> pa.Array:
    """Bytes that order rows by their first field, then their second, and so on."""
    offsets, data = buffers.to_offsets(_join(chain.from_iterable(map(_elements, fields))))
    return buffers.from_offsets(offsets, ~data if descending else data)


def hash_partitions(encoded: pa.Array, partitions: int) -> Integers:
    """Up to 16 bytes are stirred in numpy, as SplitMix64 does. Longer keys take a call of XXH3."""
    words = Words(encoded)
    hashes = words.lengths.astype(np.uint64)
    for depth in (0, 8):
        hashes += words.at(depth)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(factor)
    long = np.flatnonzero(words.lengths > 16)
    rows = col.to_objects(encoded.take(long))
    hashes[long] = np.fromiter(map(xxh3_64_intdigest, rows), np.uint64, len(rows))
    return (hashes % np.uint64(partitions)).astype(np.int64)


def _element(key: Any, depth: int = 0) -> bytes:
    if isinstance(key, str):
        return _TEXT + key.encode(errors="surrogatepass").replace(b"\0", b"\0\xff") + b"\0\1"
    if isinstance(key, int | float):
        return _NUMBER + _number(key)
    if isinstance(key, tuple):
        if depth == MAX_DEPTH:
            raise EmitError(f"A key's tuples may be nested {MAX_DEPTH} deep.")
        return _TUPLE + b"".join([_element(field, depth + 1) for field in key]) + _END
    if isinstance(key, bytes):
        return _BYTES + key.replace(b"\0", b"\0\xff") + b"\0\1"
    if key is None:
        return _NONE
    if isinstance(key, datetime):
        zone = key.utcoffset()
        wall = datetime.combine(key.date(), key.time())
        moment = (wall - datetime(1970, 1, 1) - (zone or timedelta())) // _MICROSECOND
        rest = getattr(key, "nanosecond", 0), 1 if zone is None else 2
        return _DATE + struct.pack(">QHB", moment + _SIGN, *rest)
    if isinstance(key, date):
        return _DATE + struct.pack(">QHB", (key - date(1970, 1, 1)) // _MICROSECOND + _SIGN, 0, 0)
    advice = "Use a tuple." if isinstance(key, list | set | frozenset | dict) else "Convert it."
    raise EmitError(
        f"{col.shorten(key)} can't be a key or part of one: its type is {type(key).__name__}. "
        f"Keys are None, bool, int, float, str, bytes, dates, and tuples of these. {advice}"
    )


def _number(number: int | float) -> bytes:
    if isinstance(number, float):
        floor, rest = number, 0
    elif number < -sys.float_info.max:
        # Just above minus infinity, and the longer the number, the lower.
        return _sortable(-math.inf) + b"\xff\xff" + bytes(b ^ 255 for b in _counted(-number))
    else:
        floor = float(min(number, sys.float_info.max))
        if floor > number:
            floor = math.nextafter(floor, -math.inf)
        rest = number - int(floor)
    return _sortable(floor) + (rest.to_bytes(2) if rest < 0xFFFF else b"\xff\xff" + _counted(rest))


def _sortable(number: float) -> bytes:
    if math.isnan(number):
        return _ALL.to_bytes(8)
    bits = int.from_bytes(struct.pack(">d", number + 0.0))  # Adding zero turns -0.0 into 0.0.
    return (bits ^ (_ALL if bits & _SIGN else _SIGN)).to_bytes(8)


def _counted(number: int) -> bytes:
    length = (number.bit_length() + 7) // 8
    return length.to_bytes(8) + number.to_bytes(length)


def _elements(keys: pa.Array) -> list[pa.Array | bytes]:
    """The parts that `_join` makes `_element` of each from."""
    kind = keys.type
    if fields := col.tuple_fields(keys):
        return [_TUPLE, *chain.from_iterable(map(_elements, fields)), _END]
    if kind not in _PLAIN or kind == pa.null():
        return [pa.array(list(map(_element, col.to_objects(keys))), pa.binary())]
    if kind in (pa.string(), pa.binary()):
        body = keys.view(pa.binary())
        if not buffers.to_offsets(body)[1].all():
            body = pc.replace_substring(body, b"\0", b"\0\xff")
        parts = [_TEXT if kind == pa.string() else _BYTES, body, b"\0\1"]
    else:
        rows = _date_rows(keys) if kind == pa.date32() else _number_rows(keys)
        parts = [buffers.from_even_rows(rows)]
    return [pc.if_else(keys.is_null(), _NONE, _join(parts))] if keys.null_count else parts


def _number_rows(keys: pa.Array) -> Any:
    rows = np.zeros(len(keys), _NUMBER_ROW)
    if keys.type == pa.float64():
        floors = keys.to_numpy(zero_copy_only=False)
    else:
        numbers = keys.cast(pa.int64()).fill_null(0).to_numpy()
        floors = np.minimum(numbers.astype(np.float64), np.nextafter(2.0**63, 0))
        above = floors.astype(np.int64) > numbers
        floors[above] = np.nextafter(floors[above], -np.inf)
        rows["rest"] = numbers - floors.astype(np.int64)
    bits = np.where(floors == 0, 0.0, floors).view(np.uint64)
    bits = np.where(floors < 0, ~bits, bits | np.uint64(_SIGN))
    rows["tag"], rows["float"] = _NUMBER, np.where(np.isnan(floors), np.uint64(_ALL), bits)
    return rows


def _date_rows(keys: pa.Array) -> Any:
    rows = np.zeros(len(keys), _DATE_ROW)
    moments = keys.view(pa.int32()).fill_null(0).to_numpy().astype(np.int64) * 86_400_000_000
    rows["tag"], rows["microseconds"] = _DATE, moments.view(np.uint64) ^ np.uint64(_SIGN)
    return rows


def _join(parts: Iterable[pa.Array | bytes]) -> pa.Array:
    merged: list[Any] = []
    for kind, run in groupby(parts, type):
        alike = list(run)
        merged += [b"".join(alike)] if kind is bytes else alike
    return texts.join(*merged)
