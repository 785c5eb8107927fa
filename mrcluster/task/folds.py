"""Sum, Min and Max over whole columns. Each gives exactly what its `fold` gives."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.api.reducers import Fold, Max, Sum
from mrcluster.columns import column as col
from mrcluster.columns.column import Column, Constant
from mrcluster.columns.groups import Groups
from mrcluster.proto.task_pb2 import Failure, Location
from mrcluster.task.faults import TaskFailure, printable


def needs_no_spreading(kind: type[Fold], values: Column) -> bool:
    return isinstance(values, Constant) and (kind is not Sum or type(values.value) is int)


def fold(kind: type[Fold], groups: Groups) -> Column:
    """One value for each key."""
    values, counts = groups.values, groups.counts
    if isinstance(values, Constant) and needs_no_spreading(kind, values):
        if kind is not Sum:
            return Constant(_fold_one(kind, groups, 0, [values.value] * 2), len(groups))
        if abs(values.value) * int(counts.max()) < 1 << 63:
            return pa.array(counts * values.value)
        return col.from_objects([values.value * count for count in counts.tolist()])
    values = col.spread(values)
    if values.type in (pa.int64(), pa.float64()) and not values.null_count:
        folded = _fold_numbers(kind, values.to_numpy(), groups)
        if folded is not None:
            return pa.array(folded)
    objects, spans = col.to_objects(values), enumerate(pairwise(groups.offsets.tolist()))
    if kind is Sum and col.is_pickled(values):  # Numpy's integers would wrap around.
        objects = [int(each) if isinstance(each, np.integer) else each for each in objects]
    return col.from_objects([_fold_one(kind, groups, row, objects[a:b]) for row, (a, b) in spans])


def _fold_numbers(kind: type[Fold], numbers: np.ndarray, groups: Groups) -> Any:
    """None where numpy might answer differently from Python."""
    starts, is_float = groups.offsets[:-1], numbers.dtype.kind == "f"
    if kind is not Sum:
        if is_float and np.signbit(numbers[numbers == 0]).any():
            return None
        with np.errstate(invalid="ignore"):
            return (np.maximum if kind is Max else np.minimum).reduceat(numbers, starts)
    if is_float:
        # Adds from left to right, where reduceat would add in pairs and round differently.
        return np.bincount(np.repeat(np.arange(len(groups)), groups.counts), numbers)
    if max(int(numbers.max()), -int(numbers.min())) * int(groups.counts.max()) >= 1 << 63:
        return None
    return np.add.reduceat(numbers, starts)


def _fold_one(kind: type[Fold], groups: Groups, row: int, values: list[Any]) -> Any:
    try:
        return kind.fold(values)
    except (TypeError, ValueError, ArithmeticError) as error:
        [key] = col.to_objects(groups.keys.slice(row, 1))
        raise TaskFailure(
            Failure.JOB,
            f"reducers.{kind.__name__} can't take the values {col.shorten(values[:20])}: {error}. "
            "Convert or drop them in the mapper.",
            location=Location(key=printable(col.shorten(key))),
        ) from None
