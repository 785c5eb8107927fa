"""Hadoop's partitioners and its key-field comparator, on whole arrays of keys."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import buffers
from mrcluster.columns import column as col
from mrcluster.columns.column import Integers
from mrcluster.columns.keys import encode_fields
from mrcluster.columns.texts import join
from mrcluster.compat import lines
from mrcluster.job.errors import SettingError

_OPTION = re.compile(
    r"\s*-(?:(?P<all>[nr]+)|k\s*(?P<first>[1-9]\d{0,5})(?:\.(?P<start>[1-9]\d{0,8}))?(?P<a>[nr]*)"
    r"(?:,(?P<last>[1-9]\d{0,5})(?:\.(?P<stop>\d{1,9}))?(?P<b>[nr]*))?)(?:\s+|$)"
)
_NUMBER = r"^(?P<sign>-?)0*(?P<whole>[0-9]*)(?:\.(?P<fraction>[0-9]*[1-9]))?"


@dataclass(frozen=True)
class KeyField:
    """One `-k` option. Fields and bytes count from 1, and 0 is an open end."""

    first: int = 1
    start: int = 1
    last: int = 0
    stop: int = 0
    flags: str = ""

    def of(self, keys: pa.Array, separator: bytes) -> pa.Array:
        """That part of each key: null where the key is too short to have it."""
        ends = lines.lengths(keys)

        def beginning(field: int) -> Integers:
            if field == 1:
                return np.zeros_like(ends)
            return lines.find(keys, separator, field - 1) + len(separator)

        starts, stops = beginning(self.first) + self.start - 1, ends
        if self.stop:
            stops = np.minimum(beginning(self.last) + self.stop, ends)
        elif self.last:
            stops = lines.find(keys, separator, self.last)
        parts = lines.slices(keys, np.minimum(starts, stops), stops)
        return pc.if_else(starts >= ends, None, parts)


def parse(name: str, options: str) -> tuple[KeyField, ...]:
    """Options as for `sort`: `-k2,2nr -k1.3,1.5`. A bare `-n` or `-r` is for keys without flags."""
    fields, flags, position = [], "", 0
    options = options.strip().strip("'\"")
    while position < len(options):
        if not (match := _OPTION.match(options, position)):
            raise SettingError(
                f"{name}: can't read {options[position:]!r}. Write -kFIELD[.BYTE][nr]"
                "[,FIELD[.BYTE][nr]], counting from 1, as in '-k1,1 -k2,2nr'."
            )
        position = match.end()
        found = match.groupdict("")
        if found["all"]:
            flags += found["all"]
        else:
            start, last, stop = (int(found[part] or 0) for part in ("start", "last", "stop"))
            own = found["a"] + found["b"]
            fields.append(KeyField(int(found["first"]), start or 1, last, stop, own))
    if flags and not fields:
        fields.append(KeyField())
    return tuple(replace(field, flags=field.flags or flags) for field in fields)


def text_hashes(keys: pa.Array) -> Integers:
    """`Text.hashCode`, which the default partitioner uses."""
    offsets, data = buffers.to_offsets(keys)
    return _hashes(offsets, data.view(np.int8), 1)


def field_hashes(keys: pa.Array, fields: tuple[KeyField, ...], separator: bytes) -> Integers:
    """What `KeyFieldBasedPartitioner` uses. Given no fields, that is `String.hashCode`."""
    if fields:
        chosen = join(*(field.of(keys, separator).fill_null(b"") for field in fields))
        offsets, data = buffers.to_offsets(chosen)
        return _hashes(offsets, data.view(np.int8), 0)
    strings = [key.decode(errors="replace").encode("utf-16-le") for key in col.to_objects(keys)]
    offsets, data = buffers.to_offsets(pa.array(strings, pa.binary()))
    return _hashes(offsets // 2, data.view("<u2"), 0)


def _hashes(offsets: np.ndarray, units: np.ndarray, seed: int) -> Integers:
    """`h = 31 * h + unit` over each row, in 32 bits, less the sign bit."""
    lengths = np.diff(offsets)
    powers = np.full(lengths.max(initial=0) + 1, 31, np.uint32)
    powers[0] = 1
    powers = np.cumprod(powers, dtype=np.uint32)
    from_end = np.repeat(offsets[1:] - 1, lengths) - np.arange(len(units), dtype=np.int32)
    sums = np.zeros(len(units) + 1, np.uint32)
    np.cumsum(units.astype(np.uint32) * powers[from_end], dtype=np.uint32, out=sums[1:])
    hashes = np.diff(sums[offsets]) + np.uint32(seed) * powers[lengths]
    return np.asarray(hashes & 0x7FFFFFFF, np.int64)


def order(keys: pa.Array, fields: tuple[KeyField, ...], separator: bytes) -> pa.Array:
    """Bytes that sort as `KeyFieldBasedComparator` sorts the keys. A missing field is least."""
    encoded = []
    for field in fields:
        parts = field.of(keys, separator)
        filled = parts.fill_null(b"")
        sortable = _numbers(filled) if "n" in field.flags else filled
        marked = join(pc.if_else(parts.is_null(), b"\1", b"\2"), sortable)
        encoded.append(encode_fields([marked], "r" in field.flags))
    return join(*encoded)


def _numbers(texts: pa.Array) -> pa.Array:
    """The decimal number that each starts with, of any length, or else zero."""
    sign, whole, fraction = pc.extract_regex(texts, _NUMBER).flatten()
    digits = lines.lengths(whole)
    size = [pa.array(digits), join(whole, fraction)]
    negative = (lines.lengths(sign) > 0) & (digits + lines.lengths(fraction) > 0)
    return pc.if_else(
        negative,
        join(b"\1", encode_fields(size, True)),
        join(b"\2", encode_fields(size, False)),
    )
