"""The methods of an `MRJob`, as the engine's mappers, combiners and reducers."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from mrcluster.api.code import Mapper, Role, StreamReducer
from mrcluster.api.context import Context
from mrcluster.columns.column import shorten
from mrcluster.columns.groups import Groups
from mrcluster.compat import commands, environment, lines, shuffle
from mrcluster.compat.conf import StepConf
from mrcluster.compat.mrjob import pairs, stand_in
from mrcluster.compat.mrjob.api.job import MRJob, TaskLink
from mrcluster.compat.process import Command
from mrcluster.job import importing
from mrcluster.job.settings import NAMES


@dataclass(frozen=True)
class Script:
    """How a task makes its own instance of the job's class."""

    file: str
    """A side file, since mrjob puts the script in the same folder as the files that it reads."""
    class_name: str
    arguments: Sequence[str]
    file_names: Mapping[str, str]

    def create(self, context: Context, role: Role, step: int) -> MRJob:
        kind: type[MRJob] = getattr(_imported(Path(self.file).resolve()), self.class_name)
        return kind._create(self.arguments, TaskLink(context, role, step, self.file_names))


@cache
def _imported(path: Path) -> Any:
    stand_in()
    return importing.import_file(path)


@dataclass(frozen=True)
class Part:
    """The mapper, combiner or reducer of one step."""

    script: Script
    step: int
    role: Role
    conf: StepConf


class _Running:
    """A part's own instance of the job, from `_init` to `_final`."""

    def __init__(self, part: Part, runs_as: Role, context: Context) -> None:
        self._before: dict[str, str | None] = {}
        self._variables = environment.variables(part.conf, runs_as, context)
        self._part, self._runs_as, self._context = part, runs_as, context

    def start(self) -> None:
        part = self._part
        self._before = {name: os.environ.get(name) for name in self._variables}
        os.environ.update(self._variables)
        time.tzset()
        job = part.script.create(self._context, part.role, part.step)
        self.step = job.steps()[part.step]
        self.read, write = job.pick_protocols(part.step, part.role)
        self.out = pairs.PairWriter(write, shuffle.Outlet(part.conf, self._runs_as, self._context))
        self._call("init")

    def finish(self) -> None:
        self._call("final")
        self.out.flush()

    def _call(self, hook: str) -> None:
        if function := self.step[f"{self._part.role}_{hook}"]:
            self.out.drain(function() or ())

    def close(self) -> None:
        for name, value in self._before.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})


@dataclass
class LineMapper(Mapper):
    """Called for each line, so that the engine can name, or skip, the one that fails."""

    part: Part
    with_offsets: bool = False
    repeatable = False

    @property
    def __name__(self) -> str:
        return f"of {self.part.script.class_name}"

    def setup(self, context: Context) -> Any:
        self._running = running = _Running(self.part, "mapper", context)
        running.start()
        self._mapper = running.step["mapper"] or _same_pair
        self._read, self._drain = running.read, running.out.drain
        if int(context.params.get(NAMES["max_bad_records"], 0)):
            self._drain = running.out.drain_all_or_none

    def map(self, offset: Any, line: Any) -> None:
        key, value = self._read(b"%d\t%b" % (offset, line) if self.with_offsets else line)
        self._drain(self._mapper(key, value) or ())

    def cleanup(self, context: Context) -> Any:
        self._running.finish()

    def close(self) -> None:
        if hasattr(self, "_running"):
            self._running.close()


def _same_pair(key: Any, value: Any) -> pairs.Pairs:
    return [(key, value)]


class RawMapper(LineMapper):
    def map(self, path: Any, uri: Any) -> None:
        self._drain(self._running.step["mapper_raw"](path, uri) or ())


class FilteredMapper(commands.CommandMapper):
    """A `mapper_pre_filter`, and the mapper that reads what it writes."""

    def __init__(self, command: Command, part: Part, with_offsets: bool) -> None:
        super().__init__(command, part.conf, with_offsets)
        self._inner = LineMapper(part)

    @property
    def __name__(self) -> str:
        return self._inner.__name__

    def setup(self, context: Context) -> Any:
        self._inner.setup(context)
        self._context = context
        super().setup(context)

    def take(self, texts: Iterable[bytes]) -> None:
        for line in lines.each(texts):
            self._context.progress()
            try:
                self._inner.map(None, line.rstrip(b"\r"))
            except Exception as error:
                error.add_note(f"{self._context.input_file}, filtered: {shorten(line)}")
                raise

    def cleanup(self, context: Context) -> Any:
        super().cleanup(context)
        self._inner.cleanup(context)

    def close(self) -> None:
        super().close()
        self._inner.close()


@dataclass
class GroupReducer(StreamReducer):
    part: Part
    runs_as: Role
    filter: Command | None = None
    is_fed_json: bool = False
    """Whether every line is sure to be two JSON texts and a tab, as no command wrote any."""

    @property
    def __name__(self) -> str:
        return f"of {self.part.script.class_name}"

    def run(self, stream: Iterable[Groups], context: Context) -> None:
        with ExitStack() as stack:
            running = stack.enter_context(closing(_Running(self.part, self.runs_as, context)))
            running.start()
            groups = self._grouped(stream, running, context, stack)
            function = running.step[self.part.role] or _same_pairs
            current: list[Any] = []

            def results() -> Iterator[pairs.Pairs]:
                progress = context.progress
                for key, values in groups:
                    progress()
                    current.append(key)
                    yield function(key, values) or ()
                    current.pop()

            try:
                running.out.drain(chain.from_iterable(results()))
            except Exception as error:
                if current:
                    error.add_note(f"key: {shorten(current[0])}")
                raise
            running.finish()

    def _grouped(
        self, stream: Iterable[Groups], running: _Running, context: Context, stack: ExitStack
    ) -> pairs.Grouped:
        conf, role = self.part.conf, self.runs_as
        stream = shuffle.in_order(stream, conf, role, context)
        texts: Iterable[bytes]
        if self.filter:
            filtered = commands.through(self.filter, stream, conf, role, context)
            texts = stack.enter_context(closing(filtered))
        elif self.is_fed_json and pairs.is_json(running.read) and not conf.by_line:
            return pairs.grouped_json(stream)
        else:
            texts = (bytes(lines.text(*batch)) for batch in shuffle.counted_lines(stream, conf))
        return pairs.grouped(running.read(line.rstrip(b"\r")) for line in lines.each(texts))


def _same_pairs(key: Any, values: Iterable[Any]) -> pairs.Pairs:
    return ((key, value) for value in values)
