"""From an `MRJob` class and its options to a job."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mrcluster.api.code import Role
from mrcluster.api.job import Job
from mrcluster.api.step import Step
from mrcluster.compat import formats
from mrcluster.compat.commands import CommandMapper, CommandReducer
from mrcluster.compat.conf import PARTITIONER, StepConf, split_properties
from mrcluster.compat.mrjob import pairs, stages
from mrcluster.compat.mrjob.api.job import MRJob, is_python
from mrcluster.compat.mrjob.api.step import MRStep
from mrcluster.compat.process import Command
from mrcluster.compat.side_files import SideFiles
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.settings import NAMES
from pyhdfs_lite.settings import parse_defines

_SORT_VALUES = {
    "stream.num.map.output.key.fields": "2",
    "mapreduce.partition.keypartitioner.options": "-k1,1",
    PARTITIONER: "KeyFieldBasedPartitioner",
}
_TASK_LOOPS = ["run_mapper", "run_combiner", "run_reducer"]
_TASK_LOOPS += ["map_pairs", "combine_pairs", "reduce_pairs"]
_OUTPUT_SETTINGS = {NAMES[name] for name in ("compress", "codec", "separator")}


def build(kind: type[MRJob], name: str, path: Path, arguments: Sequence[str]) -> Job:
    """`name` is the class's name in the file at `path`."""
    job = kind._create(arguments)
    steps = list(job.steps())
    _check(job, steps)
    options = job.options
    side = SideFiles(
        _paths(job.files(), options.upload_files) + _paths(job.dirs(), options.upload_dirs),
        _paths(job.archives(), options.upload_archives),
    )
    script = stages.Script(side.add(str(path)), name, arguments, _ship_options(job, side))
    partitioner = job.partitioner()
    own, settings = split_properties(
        (_SORT_VALUES if job.sort_values() else {})
        | ({PARTITIONER: partitioner} if partitioner else {})
        | _texts(job.jobconf())
        | parse_defines(options.jobconf)
    )
    built, input_format = [], None
    for number, step in enumerate(steps):
        step_own, properties = split_properties(_texts(step["jobconf"] or {}))
        is_last = number == len(steps) - 1
        conf = replace(
            StepConf.parse(own | step_own).keeping_value_order(),
            is_last=is_last,
            properties=own | step_own | properties,
            variables=parse_defines(options.cmdenv),
        )
        reducers = properties.pop(NAMES["reducers"], None)
        for key in properties.keys() & NAMES.values():
            if is_last or key not in _OUTPUT_SETTINGS:
                settings[key] = properties[key]
        with_offsets = False
        if number == 0:
            input_format, with_offsets = formats.input_format(job.hadoop_input_format(), conf)
        builder = _StepBuilder(job, script, step, number, conf)
        built.append(builder.build(with_offsets, None if reducers is None else int(reducers)))
    assert input_format is not None
    return Job(
        name=name,
        steps=built,
        input_format=formats.LocalCopies() if steps[0]["mapper_raw"] else input_format,
        output_format=formats.output_format(job.hadoop_output_format()),
        files=side.files,
        archives=side.archives,
        settings=settings,
    )


def _check(job: MRJob, steps: list[Any]) -> None:
    name = type(job).__name__
    if not steps:
        raise JobDefinitionError(f"{name} has no steps. Define mapper(), reducer() or steps().")
    for method in _TASK_LOOPS:
        if hasattr(job, method):
            raise JobDefinitionError(f"{name} overrides {method}(), which is not supported.")
    for number, step in enumerate(steps, 1):
        if not isinstance(step, MRStep):
            raise JobDefinitionError(
                f"Step {number} of {name} is a {type(step).__name__}, which is not supported: "
                "mrcluster runs neither Spark nor Java. Only MRStep is."
            )
        if number > 1 and step["mapper_raw"]:
            raise JobDefinitionError(f"Only the first step of {name} may have a mapper_raw.")


def _paths(of_class: Sequence[str] | str, of_options: Sequence[str]) -> list[str]:
    """Those that a method returns are relative to the current folder."""
    paths = [of_class] if isinstance(of_class, str) else list(of_class or ())
    paths += [path for value in of_options for path in value.split(",")]
    return [os.path.abspath(os.path.expanduser(path)) for path in paths]


def _ship_options(job: MRJob, side: SideFiles) -> dict[str, str]:
    """A default that is not a file here may be the name of one that `FILES` ships."""
    names = {}
    for option in job._file_options:
        given = getattr(job.options, option)
        for path in given if isinstance(given, list) else [given]:
            if path and (path != job.arg_parser.get_default(option) or os.path.exists(path)):
                names[path] = side.add(path)
    return names


def _texts(jobconf: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in jobconf.items()
        if value is not None
    }


class _StepBuilder:
    def __init__(
        self, job: MRJob, script: stages.Script, step: MRStep, number: int, conf: StepConf
    ) -> None:
        self._job, self._script, self._step = job, script, step
        self._number, self._conf = number, conf

    def build(self, with_offsets: bool, reducers: int | None) -> Step:
        mapper, has = self._mapper(with_offsets), self._step.has
        if not (has("reducer") or has("combiner")):
            return Step(mapper)
        # A combiner with no reducer runs once, over all of the map output.
        reducer = self._reducer("reducer" if has("reducer") else "combiner", "reducer")
        both = has("reducer") and has("combiner")
        combiner = self._reducer("combiner", "combiner") if both else None
        return Step(mapper, combiner, reducer, reducers=reducers, **self._conf.step_options())

    def _mapper(self, with_offsets: bool) -> Any:
        if not is_python(self._step, self._number, "mapper"):
            return CommandMapper(self._command("mapper"), self._conf, with_offsets)
        part = self._part("mapper")
        if self._step["mapper_raw"]:
            return stages.RawMapper(part)
        if command := self._filter("mapper"):
            return stages.FilteredMapper(command, part, with_offsets)
        return stages.LineMapper(part, with_offsets)

    def _reducer(self, role: Role, runs_as: Role) -> Any:
        if command := self._command(role):
            return CommandReducer(command, self._conf, runs_as)
        return stages.GroupReducer(self._part(role), runs_as, self._filter(role), self._is_json())

    def _is_json(self) -> bool:
        """Whether the last stage before the reducer that wrote anything wrote JSON."""
        steps = self._job.steps()[: self._number + 1]
        every: list[tuple[int, str]] = [
            (number, role)
            for number, step in enumerate(steps)
            for role in ("mapper", "combiner", "reducer")
            if is_python(step, number, role) or step.has(role)
        ]
        before = [stage for stage in every if stage != (self._number, "reducer")]
        writers = [stage for stage in before if stage[0] == self._number] or before[-1:]
        return all(
            is_python(steps[number], number, role)
            and pairs.is_json(self._job.pick_protocols(number, role)[1])
            for number, role in writers
        )

    def _part(self, role: Role) -> stages.Part:
        return stages.Part(self._script, self._number, role, self._conf)

    def _command(self, role: Role) -> Command | None:
        given = self._step[f"{role}_cmd"]
        if not given:
            return None
        return Command(shlex.split(given) if isinstance(given, str) else list(map(str, given)))

    def _filter(self, role: Role) -> Command | None:
        """Status 1 is how `grep` says that nothing matched."""
        given = self._step[f"{role}_pre_filter"]
        return Command(["sh", "-c", given], (0, 1)) if given else None
