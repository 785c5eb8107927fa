"""Which partition each key goes to, and in what order the keys of a partition are."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.api.code import takes_batches
from mrcluster.api.step import Step
from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.batches import from_batch, to_arrow
from mrcluster.columns.column import EmitError, Integers
from mrcluster.columns.groups import Groups
from mrcluster.columns.sorting import argsort
from mrcluster.proto.task_pb2 import Location, Partitioning
from mrcluster.task.faults import USER_ERRORS, code_failure, printable

_KEYS_AT_A_TIME = 1 << 15


def derive(name: str, function: Callable[..., Any], keys: pa.Array, *extra: Any) -> pa.Array:
    """One of the job's functions of a key, for each key."""
    parts = []
    for start in range(0, len(keys), _KEYS_AT_A_TIME):
        some, where = keys.slice(start, _KEYS_AT_A_TIME), Location()
        try:
            if takes_batches(function):
                derived, _ = from_batch(function(to_arrow(some), *extra), some)
                parts.append(key_codec.check(derived))
                continue
            results = []
            for key in col.to_objects(some):
                try:
                    results.append(function(key, *extra))
                except USER_ERRORS:
                    where.key = printable(col.shorten(key))
                    raise
            parts.append(key_codec.from_objects(results))
        except USER_ERRORS as error:
            raise code_failure(name, error, where) from error
    return col.concat(parts)


def custom_order(step: Step, keys: pa.Array, by_group_only: bool = False) -> pa.Array | None:
    """None where keys sort as themselves. The key comes last, so unequal keys never tie."""
    if not (step.group_key or step.sort_key or step.descending):
        return None
    fields = [derive("group_key", step.group_key, keys)] if step.group_key else []
    if not (fields and by_group_only):
        fields += [derive("sort_key", step.sort_key, keys), keys] if step.sort_key else [keys]
    return key_codec.encode_fields(fields, step.descending)


def arrange(step: Step, partitioning: Partitioning, groups: Groups) -> Iterator[tuple[int, Groups]]:
    """Each partition that has keys, sorted."""
    custom = custom_order(step, groups.keys)
    order = groups.ordered().order if custom is None else custom
    rows = argsort(order)
    if step.total_order or partitioning.reducers == 1:
        cuts = [
            bisect_left(rows, boundary, key=lambda row: order[row].as_py())
            for boundary in partitioning.boundaries
        ]
    else:
        partitions = _partitions(step, partitioning.reducers, groups).astype(np.uint16)[rows]
        rows = rows[np.argsort(partitions, kind="stable")]
        cuts = np.cumsum(np.bincount(partitions))[:-1].tolist()
    reducer_can_encode = custom is None and key_codec.is_plain(groups.keys)
    groups = replace(groups, order=None if reducer_can_encode else order)
    for partition, (start, stop) in enumerate(pairwise([0, *cuts, len(rows)])):
        if start < stop:
            yield partition, groups.take(rows[start:stop])


def _partitions(step: Step, reducers: int, groups: Groups) -> Integers:
    if step.partitioner:
        chosen = derive("partitioner", step.partitioner, groups.keys, reducers)
        if chosen.type in (pa.int64(), pa.bool_()) and not chosen.null_count:
            numbers: Integers = chosen.cast(pa.int64()).to_numpy()
            if numbers.min() >= 0 and numbers.max() < reducers:
                return numbers
        for key, number in zip(col.to_objects(groups.keys), col.to_objects(chosen), strict=True):
            if not isinstance(number, int) or not 0 <= number < reducers:
                error = EmitError(f"It returned {number!r}, not a number from 0 to {reducers - 1}.")
                raise code_failure("partitioner", error, Location(key=printable(col.shorten(key))))
        return np.array(col.to_objects(chosen), np.int64)
    if hashed := step.partition_key or step.group_key:
        name = "partition_key" if step.partition_key else "group_key"
        encoded = key_codec.encode(derive(name, hashed, groups.keys))
    else:
        encoded = groups.ordered().order
    return key_codec.hash_partitions(encoded, reducers)
