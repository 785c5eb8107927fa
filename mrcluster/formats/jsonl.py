"""JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrcluster.columns import column as col
from mrcluster.columns import texts
from mrcluster.columns.column import Column
from mrcluster.formats import rendering
from mrcluster.formats.base import BadRecord, OutputFormat, Part, Records, around
from mrcluster.formats.lines import TextInput

_FAST, _DECODER = msgspec.json.Decoder(), json.JSONDecoder()


@dataclass(kw_only=True)
class JSONLines(TextInput, OutputFormat):
    """Reads `(byte offset, parsed line)`, and skips blank lines.

    Writes the value alone where the key is None, and otherwise `{"key": ..., "value": ...}`.
    """

    def __post_init__(self) -> None:
        TextInput.__post_init__(self)
        OutputFormat.__post_init__(self)

    def batches(self, part: Part) -> Iterator[Records | BadRecord]:
        for batch in self.decoded(replace(part, as_objects=True)):
            yield from [batch] if isinstance(batch, BadRecord) else _parse(batch)

    def encode_batch(self, keys: pa.Array, values: Column) -> Any:
        bare, lines = rendering.json_column(col.spread(values)), None
        if keys.null_count < len(keys):
            key = rendering.json_column(keys)
            lines = texts.join(b'{"key": ', key, b', "value": ', bare, b"}")
            lines = pc.if_else(pc.equal(key, b"null"), bare, lines)
        return texts.ended([bare if lines is None else lines], b"\n", b"\n")

    def read_back(self, part: Part) -> Iterator[tuple[Any, Any]]:
        for batch in JSONLines().batches(part):
            assert isinstance(batch, Records), batch
            for row in batch.values:
                is_pair = isinstance(row, dict) and list(row) == ["key", "value"]
                yield (_as_key(row["key"]), row["value"]) if is_pair else (None, row)


def _as_key(key: Any) -> Any:
    return tuple(map(_as_key, key)) if isinstance(key, list) else key


def _parse(batch: Records) -> Iterator[Records | BadRecord]:
    lines = batch.values if isinstance(batch.values, list) else col.to_objects(batch.values)

    def remake(position: int) -> Any:
        return _loads(lines[batch.positions.searchsorted(position)])

    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        return iter([Records(batch.positions, list(map(_FAST.decode, lines)), remake=remake)])
    positions, parsed, bad = [], [], []
    for position, line in zip(batch.positions.tolist(), lines, strict=True):
        try:
            if line.strip():
                parsed.append(_loads(line))
                positions.append(position)
        except (ValueError, RecursionError) as error:
            bad.append(BadRecord(position, line, _reason(error)))
    return around(Records(np.array(positions, np.int64), parsed, remake=remake), bad)


def _loads(line: str) -> Any:
    try:
        return _FAST.decode(line)
    except (ValueError, RecursionError, msgspec.DecodeError):
        # The standard library also reads what it writes beyond JSON: NaN, and lone surrogates.
        return _DECODER.decode(line.removeprefix("\ufeff"))


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return (
            f"This is not JSON ({error.msg}, at character {error.pos + 1}). "
            "JSON Lines has one whole value on each line."
        )
    return f"This JSON is nested too deeply or holds too long a number ({error})."
