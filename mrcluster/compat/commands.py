"""Mappers, combiners and reducers that are commands. With no command, lines pass through."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from mrcluster.api.code import Mapper, Role, StreamReducer, batch
from mrcluster.api.context import Context
from mrcluster.columns.column import shorten
from mrcluster.columns.groups import Groups
from mrcluster.columns.texts import join
from mrcluster.compat import lines, shuffle
from mrcluster.compat.conf import StepConf
from mrcluster.compat.process import Command, Process
from mrcluster.compat.shuffle import Outlet


@dataclass
class CommandMapper(Mapper):
    command: Command | None
    conf: StepConf
    with_offsets: bool = False
    _process: Process | None = field(default=None, init=False)
    repeatable = False

    @property
    def __name__(self) -> str:
        return "command"

    def setup(self, context: Context) -> Any:
        self._outlet = Outlet(self.conf, "mapper", context)
        self._given = 0
        if self.command:
            self._process = Process(self.command, self.conf, "mapper", context)

    @batch
    def map(self, offsets: pa.Array, given: pa.Array, context: Context) -> None:
        if self.with_offsets:
            numbers = offsets.cast(pa.string()).view(pa.binary())
            given = join(numbers, self.conf.map_input_separator, given)
        if self._process is None:
            self._outlet.lines(given)
            return
        self._given += len(given)
        self._process.reading = _place(context, self._given)
        self.take(self._process.feed(lines.text(given)))

    def cleanup(self, context: Context) -> Any:
        if self._process:
            self.take(self._process.finish())

    def take(self, texts: Iterable[bytes]) -> None:
        self._outlet.text(texts)

    def close(self) -> None:
        if self._process:
            self._process.close()


def _place(context: Context, count: int) -> str:
    """A command reads ahead, so which of these lines it failed on is not known."""
    start, _ = context.input_range
    where = f"{context.input_file}, from byte {start}" if start else context.input_file
    return f"{count:,} line{'s' * (count != 1)} of {where}"


@dataclass
class CommandReducer(StreamReducer):
    command: Command | None
    conf: StepConf
    role: Role = "reducer"

    @property
    def __name__(self) -> str:
        return "command"

    def run(self, stream: Iterable[Groups], context: Context) -> None:
        outlet = Outlet(self.conf, self.role, context)
        ordered = shuffle.in_order(stream, self.conf, self.role, context)
        if self.command:
            outlet.text(through(self.command, ordered, self.conf, self.role, context))
            return
        for given, counts in shuffle.counted_lines(ordered, self.conf):
            rows = np.arange(len(given))
            outlet.lines(given if counts is None else given.take(np.repeat(rows, counts)))


def through(
    command: Command, stream: Iterable[Groups], conf: StepConf, role: Role, context: Context
) -> Generator[bytes]:
    """What a command writes for sorted input. With no input, it is not started."""
    batches = shuffle.counted_lines(stream, conf)
    if (first := next(batches, None)) is None:
        return
    source = f"partition {context.task_index}" if role == "reducer" else "the mapper's output"
    with closing(Process(command, conf, role, context)) as process:
        for given, counts in chain([first], batches):
            span = " to ".join(_shown(line.as_py()) for line in (first[0][0], given[-1]))
            process.reading = f"the lines of {source} from {span}"
            yield from process.feed(lines.text(given, counts))
        yield from process.finish()


def _shown(line: bytes) -> str:
    return shorten(line[:100].decode(errors="replace"), 80)
