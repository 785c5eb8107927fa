"""The files that a task writes into its staging."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from mrcluster import formats
from mrcluster.formats.base import OutputFormat, Write, Writer
from mrcluster.formats.streams import Compressor
from mrcluster.formats.typed import Typed
from mrcluster.job.counter_groups import OUTPUT_COUNTERS
from mrcluster.job.settings import COMPRESSIONS
from mrcluster.task.assignment import Assignment
from mrcluster.task.collector import Sink, checking
from mrcluster.task.counters import count
from mrcluster.task.faults import engine_failure


class Outputs:
    def __init__(self, work: Assignment, kind: str) -> None:
        self._work, self._kind = work, kind
        self._files = ExitStack()
        self._closers: list[Callable[[], None]] = []
        self.names: list[str] = []

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._files:
            yield
            for close in self._closers:
                close()

    def main(self) -> Sink:
        work = self._work
        writer = self._writer("part", work.job.output_format if work.is_last_step else Typed)
        return checking(writer.write, "output", work.step.output_key, work.step.output_value)

    def named(self) -> dict[str, Sink]:
        """Each makes its file when it is first written to."""

        def sink(name: str, given: Any) -> Sink:
            writers: list[Writer] = []

            def write(keys: Any, values: Any) -> None:
                if not writers:
                    writers.append(self._writer(name, given))
                writers[0].write(keys, values)

            return write

        outputs = self._work.job.outputs if self._work.is_last_step else {}
        return {name: sink(name, given) for name, given in outputs.items()}

    def file(self, name: str) -> Write:
        """Writes to a file that the first call makes."""
        streams: list[BinaryIO] = []

        def write(data: Any) -> None:
            try:
                if not streams:
                    streams.append(self._files.enter_context(self._work.env.create_output(name)))
                    self.names.append(name)
                streams[0].write(data)
            except Exception as error:
                raise engine_failure(error) from error
            count(self._work.state, "BYTES_WRITTEN", len(data), OUTPUT_COUNTERS)

        return write

    def _writer(self, output: str, given: Any) -> Writer:
        format: OutputFormat = formats.resolve(given, "output")
        settings = self._work.settings
        codec = None if format.compresses_itself else format.compression or settings.compression
        name = format.part_name(output, self._kind, self._work.task.index)
        write = self.file(name + COMPRESSIONS.get(codec or "", ""))
        compressor = Compressor(write, codec) if codec else None
        writer = format.writer(compressor.write if compressor else write, settings)
        self._closers += [writer.close, compressor.close] if compressor else [writer.close]
        return writer
