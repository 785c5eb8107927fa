"""A step's plan: its splits, how many reducers it has, and for a total order, their ranges.

All of it follows from the input and the settings, never from the cluster, so that a job gives the
same bytes wherever it runs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.api.context import TaskState
from mrcluster.api.job import Job
from mrcluster.api.step import Step
from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.formats.base import Records
from mrcluster.formats.streams import compression_of
from mrcluster.job.errors import InputError
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import InputFile, Piece, Progress, Split, StepPlan
from mrcluster.task.arranging import custom_order
from mrcluster.task.assignment import Assignment, is_streamed, part_of
from mrcluster.task.faults import TaskFailure
from mrcluster.task.mapping import MapRun

MAX_SPLITS = 500_000
_INPUT_BYTES_PER_REDUCER, _MOST_DEFAULT_REDUCERS = 128 << 20, 200
_FEWEST_SPLITS, _SMALLEST_SPLIT_BYTES = 3, 4 << 20
# What opening a file costs, and how much a compressed one grows, for sharing out the work.
_OPENING_BYTES, _INFLATION = 16 << 10, 4
_SAMPLED_SPLITS, _SAMPLED_BYTES, _SAMPLES_PER_REDUCER = 32, 8 << 20, 1000


def plan(work: Assignment) -> StepPlan:
    reading: list[Any] = []
    work.env.monitor.probe = lambda: Progress(
        ticks=work.state.ticks + sum(raw.bytes_read for raw in reading)
    )
    # A message of its own for each split would take ten times the memory.
    result = StepPlan()
    splits = result.splits
    for split in _splits(work, work.task.plan.files, reading):
        splits.append(split)
        if len(splits) > MAX_SPLITS:
            raise InputError(
                f"The input makes more than {MAX_SPLITS:,} splits. Make them larger with "
                "-D mapreduce.input.fileinputformat.split.minsize=1G."
            )
    partitioning = result.partitioning
    partitioning.reducers = _reducers(work)
    if work.step.total_order and partitioning.reducers > 1:
        sample = _sample(work, splits, partitioning.reducers)
        partitioning.boundaries.extend(boundaries(work.step, sample, partitioning.reducers))
    if not splits:
        splits.add()
    return result


def _reducers(work: Assignment) -> int:
    by_size = work.task.plan.job_input_bytes // _INPUT_BYTES_PER_REDUCER
    default = max(1, min(by_size, _MOST_DEFAULT_REDUCERS))
    return reducer_count(work.job, work.step, work.settings, default)


def reducer_count(job: Job, step: Step, settings: JobSettings, default: int) -> int:
    code = step.code("reducer")
    if code is None:
        return 0
    # One flag can't mean every step of several, so there a step's own count comes first.
    asked = [settings.reducers, step.reducers]
    for count in asked if len(job.steps) == 1 else reversed(asked):
        if count is not None:
            return count
    return 1 if code.may_keep_state else default


def _weight(file: InputFile) -> int:
    return max(file.size * (_INFLATION if compression_of(file.name) else 1), _OPENING_BYTES)


def _split_bytes(work: Assignment, file: InputFile, total_bytes: int) -> int:
    """A block; or a half, a quarter... of one, where a small input would leave cores idle."""
    size: int = file.block_size
    while total_bytes < _FEWEST_SPLITS * size and size >= 2 * _SMALLEST_SPLIT_BYTES:
        size //= 2
    if work.settings.max_split:
        size = min(file.block_size, work.settings.max_split)
    return max(size, work.settings.min_split)


def _splits(work: Assignment, files: Sequence[InputFile], reading: list[Any]) -> Iterator[Split]:
    total_bytes = sum(map(_weight, files))
    formats = {source: work.input_format(f) for source, f in {f.source: f for f in files}.items()}
    shared, shared_bytes = Split(), 0
    for file in files:
        size = _split_bytes(work, file, total_bytes)
        format = formats[file.source]
        with ExitStack() as stack:

            def opened(file: InputFile = file, stack: ExitStack = stack) -> Any:
                part, raw = stack.enter_context(work.open(file))
                reading[:] = [raw]
                return part

            whole = compression_of(file.name) or is_streamed(file)
            cuts = () if whole else format.cuts(file.size, size, work.settings, opened)
            edges = [0, *islice(cuts, MAX_SPLITS), file.size]
        work.state.ticks += 1
        pieces = (Piece(file=file, offset=a, length=b - a) for a, b in pairwise(edges))
        alone = len(edges) > 2 or not format.shares_splits
        if shared.pieces and (
            alone
            or shared_bytes + _weight(file) > size
            or shared.pieces[0].file.source != file.source
        ):
            yield shared
            shared, shared_bytes = Split(), 0
        if alone:
            yield from (Split(pieces=[piece]) for piece in pieces)
        else:
            shared.pieces.extend(pieces)
            shared_bytes += _weight(file)
    if shared.pieces:
        yield shared


class _Ignoring:
    """Bad records are left for the map task that meets them."""

    may_skip = True

    def locate(self, failure: TaskFailure, position: int, record: Any) -> TaskFailure:
        return failure

    def skip(self, failure: TaskFailure, position: int, record: Any) -> None:
        pass


def _sample(work: Assignment, splits: Sequence[Split], reducers: int) -> list[pa.Array]:
    """The keys that the mapper emits for records from all over the input."""
    pieces = [piece for split in splits for piece in split.pieces]
    wanted = max(_SAMPLED_SPLITS, 2 * reducers)
    chosen = [
        pieces[i] for i in np.unique(np.arange(wanted) * len(pieces) // wanted)[: len(pieces)]
    ]
    keys: list[pa.Array] = []
    for piece in chosen:
        length = min(piece.length, max(_SAMPLED_BYTES // len(chosen), 1 << 16))
        quota = _SAMPLES_PER_REDUCER * min(reducers, 200) // len(chosen) + 1
        state = TaskState(work.state.params, input_file=piece.file.name, reducers=reducers)
        dropped = dict.fromkeys(work.job.outputs, lambda *_: None)
        run = MapRun(
            work.mapper(piece.file), state, lambda k, _: keys.append(k), dropped, _Ignoring()
        )
        with work.open(piece.file) as (part, raw), run.running():
            done = 0
            for batch in work.input_format(piece.file).batches(part_of(part, piece)):
                if isinstance(batch, Records):
                    share = min((raw.bytes_read - done) / max(length, 1), 1)
                    run.feed(batch.every(max(len(batch) // max(int(quota * share), 16), 1)))
                    done = raw.bytes_read
                    work.state.ticks += 1
                    if done > length:
                        break
    return keys


def boundaries(step: Step, sample: list[pa.Array], reducers: int) -> list[bytes]:
    if not sample:
        return []
    keys = col.concat(sample)
    order = custom_order(step, keys, by_group_only=True)
    ranked = sorted(col.to_objects(key_codec.encode(keys) if order is None else order))
    return [ranked[len(ranked) * partition // reducers] for partition in range(1, reducers)]
