"""Pairs to lines and back. JSON, the default protocol, is handled a column at a time."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, repeat
from operator import eq, is_, itemgetter
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Constant
from mrcluster.columns.groups import Groups
from mrcluster.columns.texts import join, split
from mrcluster.compat.mrjob.api.protocol import JSONProtocol
from mrcluster.compat.shuffle import Outlet

Pairs = Iterable[tuple[Any, Any]]
Grouped = Iterator[tuple[Any, Iterator[Any]]]
_SCALARS = frozenset({str, int, float, bool, NoneType})
_FIRST_ROWS, _MOST_ROWS, _WINDOW_BYTES = 16, 1 << 14, 1 << 20
_DECODED_BYTES = 256 << 10
_ONE_TO_A_LINE = json.JSONEncoder(separators=("\n", ":")).encode
_first, _second = itemgetter(0), itemgetter(1)


def is_json(method: Callable[..., Any]) -> bool:
    return type(getattr(method, "__self__", None)) is JSONProtocol


class PairWriter:
    """Gathers what the job yields. An object that could change later is encoded at once."""

    def __init__(self, write: Callable[[Any, Any], bytes], outlet: Outlet) -> None:
        self._write, self._outlet = write, outlet
        self._keys: list[Any] = []
        self._values: list[Any] = []
        """Only for JSON. Otherwise `_keys` holds whole lines."""
        self._limit = _FIRST_ROWS
        self.drain = self._drain_json if is_json(write) else self._drain_lines

    def _drain_json(self, pairs: Pairs) -> None:
        """This runs for every pair, so it tries the commonest types first."""
        keys, values, limit = self._keys, self._values, self._limit
        for key, value in pairs:
            if type(key) is not str and type(key) not in _SCALARS:
                key = json.dumps(key).encode()
            if type(value) is not int and type(value) not in _SCALARS:
                value = json.dumps(value).encode()
            keys.append(key)
            values.append(value)
            if len(keys) >= limit:
                self.flush()
                limit = self._limit

    def _drain_lines(self, pairs: Pairs) -> None:
        written, write = self._keys, self._write
        for key, value in pairs:
            written.append(write(key, value) + b"\n")
            if len(written) >= self._limit:
                self.flush()

    def drain_all_or_none(self, pairs: Pairs) -> None:
        """For a record that is skipped if it fails."""
        mark, limit, self._limit = len(self._keys), self._limit, sys.maxsize
        try:
            self.drain(pairs)
        except BaseException:
            del self._keys[mark:], self._values[mark:]
            raise
        finally:
            self._limit = limit
        if len(self._keys) >= limit:
            self.flush()

    def flush(self) -> None:
        if not (rows := len(self._keys)):
            return
        if self._values:
            keys, values = col.spread(_encoded(self._keys)), _encoded(self._values)
            size = keys.nbytes + values.nbytes
            self._outlet.pairs(keys, values)
        else:
            text = b"".join(self._keys)
            size = len(text)
            self._outlet.text([text])
        self._keys.clear()
        self._values.clear()
        self._limit = max(1, min(rows * _WINDOW_BYTES // size, 8 * self._limit, _MOST_ROWS))


def _encoded(items: list[Any]) -> Column:
    """JSON has no bytes, so those are what was encoded already."""

    def one(item: Any) -> bytes:
        return item if type(item) is bytes else json.dumps(item).encode()

    if all(map(is_, items, repeat(items[0]))):
        return Constant(one(items[0]), len(items))
    if type(items[0]) is str and (quoted := _quoted(items)) is not None:
        return quoted
    try:
        return _dumped(items)
    except TypeError:
        return pa.array(list(map(one, items)), pa.binary())


def _quoted(items: list[Any]) -> pa.Array | None:
    """Most strings need no escape. Only those that do go through the encoder."""
    try:
        quoted = split(b'"%b"\n' % '"\n"'.join(items).encode())
    except (TypeError, UnicodeEncodeError):
        return None
    if len(quoted) != len(items):
        return None
    offsets, data = buffers.to_offsets(quoted)
    special = (data - np.uint8(32) > 94) | (data == ord('"')) | (data == ord("\\"))
    if np.count_nonzero(special) == 2 * len(items):
        return quoted
    special[offsets[:-1]] = special[offsets[1:] - 1] = False
    mask = np.zeros(len(items), bool)
    mask[np.searchsorted(offsets, np.flatnonzero(special), "right") - 1] = True
    escaped = _dumped(list(map(items.__getitem__, np.flatnonzero(mask).tolist())))
    return pc.replace_with_mask(quoted, mask, escaped)


def _dumped(scalars: list[Any]) -> pa.Array:
    return split(f"{_ONE_TO_A_LINE(scalars)[1:-1]}\n".encode())


def grouped(pairs: Pairs) -> Grouped:
    """As in mrjob, a group is a run of pairs whose keys are equal once they are read."""
    return ((key, map(_second, same)) for key, same in groupby(pairs, _first))


def grouped_json(stream: Iterable[Groups]) -> Grouped:
    """`grouped`, for keys and values that are columns of JSON."""
    chunks = (chunk for groups in stream for chunk in groups.chunks(_DECODED_BYTES))
    for key, same in groupby(chain.from_iterable(map(_pieces, chunks)), _first):
        if type(key) is zip:
            yield from key
        else:
            yield key, chain.from_iterable(map(_second, same))


def _pieces(groups: Groups) -> Iterable[tuple[Any, Any]]:
    """Keys with values. Those that surely equal no neighbour come at once, as a zip for a key."""
    keys, each = _decoded(groups.keys), _values_by_key(groups)
    if len(keys) < 3 or any(map(eq, keys, keys[1:])):
        return zip(keys, each, strict=True)
    middle = zip(keys[1:-1], map(iter, each[1:-1]), strict=True)
    return [(keys[0], each[0]), (middle, None), (keys[-1], each[-1])]


def _values_by_key(groups: Groups) -> list[Iterable[Any]]:
    if not isinstance(groups.values, Constant):
        values, offsets = _decoded(groups.values), groups.offsets.tolist()
        return list(map(values.__getitem__, map(slice, offsets, offsets[1:])))
    text, counts = groups.values.value, groups.counts.tolist()
    if type(value := _loads(text)) in _SCALARS:
        return list(map(repeat, repeat(value), counts))
    return [map(_loads, repeat(text, count)) for count in counts]


def _loads(text: bytes) -> Any:
    return json.loads(text.decode())


def _decoded(texts: pa.Array) -> list[Any]:
    listed = buffers.to_offsets(join(texts, b","))[1][:-1].tobytes()
    return list(_loads(b"[" + listed + b"]"))
