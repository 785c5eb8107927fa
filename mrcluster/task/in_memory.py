"""A whole job in this process, on records that are already in memory: for tests and checks."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mrcluster.api.context import TaskState
from mrcluster.api.job import Job
from mrcluster.api.step import Step
from mrcluster.columns import column as col
from mrcluster.columns.groups import Groups
from mrcluster.formats.base import Records
from mrcluster.job.errors import JobDefinitionError, JobFailedError
from mrcluster.job.package import merged_settings, pack_side_files, unpack
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import Location, Partitioning
from mrcluster.task.assignment import input_format_of, mapper_of
from mrcluster.task.buffer import MapBuffer
from mrcluster.task.collector import Sink, checking
from mrcluster.task.faults import TaskFailure, engine_work, printable
from mrcluster.task.mapping import MapRun
from mrcluster.task.merging import merge
from mrcluster.task.planning import boundaries, reducer_count
from mrcluster.task.reducing import ReduceRun

Pair = tuple[Any, Any]


@dataclass(frozen=True)
class Record:
    key: Any
    value: Any
    file: str = "records"
    line: int = 0
    source: str = ""


@dataclass(frozen=True)
class Shape:
    """The choices that an engine may make, and that a job's answer must not depend on."""

    splits: int = 1
    reducers: int = 1
    """For the steps that leave their number to the engine."""
    combiner_passes: int = 1


def run_on_list(job: Job, given: Iterable[Any], params: Mapping[str, Any]) -> list[Pair]:
    named = isinstance(given, Mapping) and given.keys() <= job.sources.keys()
    if isinstance(given, str | bytes) or (job.sources and not named):
        what = f"a dict of lists, for {list(job.sources)}" if job.sources else "a list of records"
        raise JobDefinitionError(f"job.test() takes {what}.")
    by_source: Mapping[str, Any] = given if job.sources else {"": given}  # type: ignore[assignment]
    records = []
    for source, items in by_source.items():
        has_keys, offset = input_format_of(job, 0, source).has_keys, 0
        for line, item in enumerate(items, 1):
            if has_keys and not (isinstance(item, tuple) and len(item) == 2):
                raise JobDefinitionError("For this input format, job.test() takes (key, value)s.")
            key, value = item if has_keys else (offset, item)
            records.append(Record(key, value, source or "records", line, source))
            offset += len(item.encode(errors="replace")) + 1 if isinstance(item, str) else 1
    with among_side_files(job):
        return run(lambda: job, records, merged_settings(job, params, {}), Shape())[""]


@contextmanager
def among_side_files(
    job: Job, files: Sequence[str] = (), archives: Sequence[str] = ()
) -> Iterator[None]:
    with ExitStack() as stack:
        if job.files or job.archives or files or archives:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            unpack(pack_side_files(job, files, archives), folder)
            stack.enter_context(chdir(os.fspath(folder / "files")))
        yield


def run(
    load: Callable[[], Job],
    records: Sequence[Record],
    params: Mapping[str, str],
    shape: Shape,
    after_step: Callable[[Step, int], object] = lambda *_: None,
) -> dict[str, list[Pair]]:
    """The pairs of each named output, and under "" the main one.

    `load` is called for each task, and `after_step` with the most values that a reducer call got.
    """
    job = load()
    outputs: dict[str, list[Pair]] = {name: [] for name in ("", *job.outputs)}
    skipped: set[tuple[int, int]] = set()
    try:
        with engine_work():
            for index in range(len(job.steps)):
                outputs[""] = []
                last = index == len(job.steps) - 1
                written = outputs if last else {"": outputs[""]}
                step_run = _StepRun(load, index, params, shape, written, skipped)
                step_run.run(records)
                after_step(job.steps[index], step_run.most_values)
                name = f"the output of step {index + 1}"
                records = [Record(*pair, name, line) for line, pair in enumerate(outputs[""], 1)]
    except TaskFailure as ended:
        raise JobFailedError(ended.failure) from ended.__cause__
    return outputs


class _StepRun:
    def __init__(
        self,
        load: Callable[[], Job],
        index: int,
        params: Mapping[str, str],
        shape: Shape,
        outputs: dict[str, list[Pair]],
        skipped: set[tuple[int, int]],
    ) -> None:
        self._load, self._index, self._params, self._shape = load, index, params, shape
        job = load()
        self._step = job.steps[index]
        # Each load makes the job's classes anew, so objects pass between steps as pickles.
        convert = col.to_objects if index == len(job.steps) - 1 else col.to_frozen
        self._named = {name: _appending(pairs, convert) for name, pairs in outputs.items()}
        self._unchecked = self._named.pop("")
        self._records: Sequence[Record] = ()
        self._settings = JobSettings.parse(params)
        self._reducers = reducer_count(job, self._step, self._settings, shape.reducers)
        self._skipped = skipped
        self.may_skip = self._settings.max_bad_records > 0
        self.most_values = 0

    def run(self, records: Sequence[Record]) -> None:
        self._records = records
        edges = {len(records) * i // self._shape.splits for i in range(self._shape.splits + 1)}
        edges |= {i for i in range(1, len(records)) if records[i - 1].source != records[i].source}
        splits = list(pairwise(sorted(edges))) or [(0, 0)]
        if not self._reducers:
            for number, split in enumerate(splits):
                job = self._load()
                self._map(job, self._state(number), split, self._main(job), self._named)
            return
        partitioning = Partitioning(reducers=self._reducers)
        if self._step.total_order and self._reducers > 1:
            keys: list[Any] = []
            dropped = dict.fromkeys(self._named, lambda *_: None)
            for split in splits:
                self._map(self._load(), self._state(0), split, lambda k, _: keys.append(k), dropped)
            partitioning.boundaries.extend(boundaries(self._step, keys, self._reducers))
        runs: list[list[Groups]] = [[] for _ in range(self._reducers)]
        for number, split in enumerate(splits):
            job, state = self._load(), self._state(number)
            buffer = MapBuffer(
                job.steps[self._index],
                state,
                partitioning,
                self._settings.map_memory_mb << 20,
                lambda partition, groups: runs[partition].append(groups),
                self._shape.combiner_passes,
            )
            self._map(job, state, split, buffer.add, self._named)
            buffer.spill()
        for number, partition in enumerate(runs):
            job = self._load()
            step = job.steps[self._index]
            code = step.code("reducer")
            assert code is not None
            reducing = ReduceRun(
                code, self._state(number), self._main(job), self._named, step.group_key
            )
            reducing.run(merge([iter([groups]) for groups in partition]))
            self.most_values = max([self.most_values, *(n for n, _ in reducing.tally.largest)])

    def _main(self, job: Job) -> Sink:
        step = job.steps[self._index]
        return checking(self._unchecked, "output", step.output_key, step.output_value)

    def _state(self, number: int) -> TaskState:
        return TaskState(self._params, "attempt_in_memory", number, self._reducers)

    def _map(
        self, job: Job, state: TaskState, split: tuple[int, int], sink: Sink, named: dict[str, Sink]
    ) -> None:
        start, stop = split
        step, records = job.steps[self._index], self._records
        sink = checking(sink, "map_output", step.map_output_key, step.map_output_value)
        code = mapper_of(job, self._index, records[start].source if records else "")
        mapping = MapRun(code, state, sink, named, self)
        files = [i for i in range(start + 1, stop) if records[i - 1].file != records[i].file]
        state.input_file = records[start].file if records else ""
        with mapping.running():
            for first, last in pairwise([start, *files, stop] if records else []):
                state.input_file = records[first].file
                # Through columns, so that a mapper that changes a record changes its own copy.
                keys, values = (
                    col.from_objects([getattr(record, side) for record in records[first:last]])
                    for side in ("key", "value")
                )
                mapping.feed(Records(np.arange(first, last), values, keys))

    def locate(self, failure: TaskFailure, position: int, record: Any) -> TaskFailure:
        where = self._records[position]
        shown = printable(col.shorten(record))
        failure.failure.location.CopyFrom(Location(file=where.file, line=where.line, record=shown))
        return failure

    def skip(self, failure: TaskFailure, position: int, record: Any) -> None:
        self._skipped.add((self._index, position))  # A total order maps each record twice.
        if len(self._skipped) > self._settings.max_bad_records:
            raise self.locate(failure, position, record)


def _appending(pairs: list[Pair], convert: Callable[[Any], list[Any]]) -> Sink:
    return lambda keys, values: pairs.extend(zip(convert(keys), convert(values), strict=True))
