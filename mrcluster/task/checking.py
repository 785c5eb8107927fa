"""Does a job's answer depend on choices that the engine is free to make?"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

from mrcluster.api.job import Job
from mrcluster.api.step import Step
from mrcluster.columns import keys as key_codec
from mrcluster.formats.base import BadRecord
from mrcluster.job.errors import JobFailedError
from mrcluster.job.settings import NAMES, JobSettings
from mrcluster.proto.task_pb2 import Failure, InputFile
from mrcluster.task import in_memory
from mrcluster.task.assignment import Assignment
from mrcluster.task.bad_records import BadRecordLog
from mrcluster.task.faults import TaskFailure, engine_work
from mrcluster.task.in_memory import Pair, Record, Shape

SAMPLED_FILES = 20
_SHRINKING_RUNS = 200
_REPEATED_RECORDS = 200
_COPIES = 3  # The fewest that a combiner can meet in unequal parts.
BASE = Shape(splits=1, reducers=1, combiner_passes=0)
_STATE = (
    "The mapper keeps state from one record to the next, but each task sees only its own split. "
    "Emit what you need with each record, and let the reducer put it together."
)
_COMBINER = (
    "A combiner runs any number of times, on any part of a key's values. Have it emit what it "
    "takes (for a mean, a sum and a count), and finish the calculation in the reducer."
)
_REDUCERS = (
    "The reducer keeps state from one key to the next, but each task sees only its own keys. "
    "Set reducers=1, or use a second step."
)


@dataclass(frozen=True)
class Trial:
    depends_on: str
    shape: Shape
    advice: str


@dataclass(frozen=True)
class Finding:
    trial: Trial
    records: Sequence[Record]
    expected: list[Pair] | str
    found: list[Pair] | str
    """The pairs, or the error that the run ended with."""


def trials(job: Job) -> list[Trial]:
    """In an order in which the first to differ names the cause."""
    found = [Trial("how the input is split", Shape(n, 1, 0), _STATE) for n in (2, 7)]
    if any(step.combiner for step in job.steps):
        shapes = [Shape(splits, 1, passes) for passes in (1, 2) for splits in (1, 2, 7)]
        found += [Trial("how often the combiner runs", shape, _COMBINER) for shape in shapes]
    return found + [Trial("the number of reducers", Shape(1, n, 0), _REDUCERS) for n in (2, 5)]


def sample(work: Assignment, files: Sequence[InputFile], count: int) -> list[Record]:
    """The first records of some files of each input."""
    chosen = []
    for source in dict.fromkeys(file.source for file in files):
        own = [file for file in files if file.source == source]
        chosen += own[:: -(-len(own) // SAMPLED_FILES)]
    try:
        with engine_work():
            each = -(-count // len(chosen))
            return [record for file in chosen for record in islice(_records(work, file), each)]
    except TaskFailure as ended:
        raise JobFailedError(ended.failure) from None


def _records(work: Assignment, file: InputFile) -> Iterator[Record]:
    log = BadRecordLog(work, lambda _: None)
    log.enter(file)
    try:
        with work.open(file) as (part, _):
            for batch in work.input_format(file).batches(part):
                if isinstance(batch, BadRecord):
                    log.skip(TaskFailure(Failure.JOB, batch.reason), batch.position, batch.record)
                    continue
                for position, *pair in zip(batch.positions.tolist(), *batch.objects(), strict=True):
                    yield Record(pair[0], pair[1], file.name, log.line(position), file.source)
    finally:
        log.close()


def check(
    load: Callable[[], Job], records: Sequence[Record], params: Mapping[str, str]
) -> Finding | None:
    """`load` gives a fresh copy of the job, as each task has. A job that simply fails, raises."""
    in_memory.run(load, records, params, BASE)
    if finding := _first_difference(load, records, params):
        return finding
    # Combiners and remembered keys go wrong only where a key comes again, as few may in a sample.
    budget = str(len(records) * _COPIES if JobSettings.parse(params).max_bad_records else 0)
    return _first_difference(load, _repeated(records), {**params, NAMES["max_bad_records"]: budget})


def starves_a_combiner(
    load: Callable[[], Job], records: Sequence[Record], params: Mapping[str, str]
) -> bool:
    """Copies of one record can't stand in for different values: their mean of means is right."""
    starved: list[bool] = []

    def note(step: Step, most_values: int) -> None:
        starved.append(step.combiner is not None and most_values < _COPIES)

    in_memory.run(load, records, params, BASE, note)
    return any(starved)


def _repeated(records: Sequence[Record]) -> list[Record]:
    """Some records of each source, several times over."""
    repeated = []
    for _, group in groupby(records, lambda record: record.source):
        own = list(group)
        repeated += own[:: -(-len(own) // _REPEATED_RECORDS)] * _COPIES
    return repeated


def _first_difference(
    load: Callable[[], Job], records: Sequence[Record], params: Mapping[str, str]
) -> Finding | None:
    def answer(some: Sequence[Record], shape: Shape) -> list[Pair] | str:
        try:
            outputs = in_memory.run(load, some, params, shape)
        except JobFailedError as error:
            return str(error)
        pairs = [((name, k) if name else k, v) for name, each in outputs.items() for k, v in each]
        return sorted(pairs, key=lambda pair: (key_codec.encode_one(pair[0]), _rough(pair[1])))

    def compare(trial: Trial, some: Sequence[Record]) -> Finding | None:
        expected = whole if some is records else answer(some, BASE)
        if isinstance(expected, str):
            return None
        found = answer(some, trial.shape)
        return None if _same(expected, found) else Finding(trial, some, expected, found)

    whole = answer(records, BASE)
    chance = "The job gives another answer each time. Seed random numbers, and leave out the clock."
    for trial in [Trial("chance", BASE, chance), *trials(load())]:
        if finding := compare(trial, records):
            return _shrink(finding, compare)
    return None


def _shrink(
    finding: Finding, compare: Callable[[Trial, Sequence[Record]], Finding | None]
) -> Finding:
    """Drop ever smaller stretches of the records, as long as the difference stays."""
    # Two splits can show a difference with fewer records than seven can.
    shape = replace(finding.trial.shape, splits=min(finding.trial.shape.splits, 2))
    alike = dict.fromkeys([replace(finding.trial, shape=shape), finding.trial])
    size, runs = len(finding.records) // 2, 0
    while size and runs < _SHRINKING_RUNS:
        start, before = 0, len(finding.records)
        while start < len(finding.records) and runs < _SHRINKING_RUNS:
            runs += 1
            fewer = [*finding.records[:start], *finding.records[start + size :]]
            found = (compare(trial, fewer) for trial in alike)
            if fewer and (smaller := next(filter(None, found), None)):
                finding = smaller
            else:
                start += size
        size = max(size // 2, int(len(finding.records) < before))
    return finding


def _rough(value: Any) -> str:
    """Orders the values of one key in the same way in both answers."""
    if isinstance(value, list | tuple):
        return repr([_rough(item) for item in value])
    if isinstance(value, dict | set | frozenset):
        return repr(sorted(map(_rough, value.items() if isinstance(value, dict) else value)))
    kind: Any = type(value)
    if kind.__repr__ is object.__repr__:  # That shows an address, new in each run.
        return _rough(value.__getstate__())
    return f"{value:.6e}" if isinstance(value, float) else repr(value)


def _same(one: Any, other: Any) -> bool:
    """Floats that were added in another order differ in their last digits, which is no fault."""
    if isinstance(one, float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12) or repr(one) == repr(other)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if hasattr(one, "tolist") and hasattr(other, "tolist"):
        return _same(one.tolist(), other.tolist())
    kind: Any = type(one)
    if kind.__eq__ is object.__eq__ or kind is not type(other):
        # Each task imports the job anew, so its classes are not the same objects.
        plain = hasattr(one, "__dict__") and hasattr(other, "__dict__")
        return _same(vars(one), vars(other)) if plain else bool(one == other)
    return bool(one == other)
