"""A map task: from the pieces of its split to a map output file, or to output if map-only."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from functools import partial

from mrcluster.columns import frames
from mrcluster.formats.base import BadRecord, InputFormat, Records
from mrcluster.job.counter_groups import INPUT_COUNTERS
from mrcluster.proto.task_pb2 import InputFile, Location, Piece, Progress, TaskResult
from mrcluster.task.assignment import Assignment, part_of
from mrcluster.task.bad_records import BadRecordLog
from mrcluster.task.buffer import MapBuffer
from mrcluster.task.collector import Sink, checking
from mrcluster.task.counters import count
from mrcluster.task.faults import USER_ERRORS, engine_failure, printable
from mrcluster.task.mapfile import MapFileWriter
from mrcluster.task.mapping import MapRun
from mrcluster.task.outputs import Outputs
from mrcluster.task.phases import phase, timed

_SMALL_FILE_BYTES = 64 << 10


class MapTask:
    def __init__(self, work: Assignment, result: TaskResult, only: Location | None) -> None:
        self._work, self._result, self._only = work, result, only
        self._pieces = work.task.map.split.pieces
        self._outputs = Outputs(work, "m")
        name = f"_bad/step-{work.task.step + 1}-m-{work.task.index:05}.jsonl"
        self._bad = BadRecordLog(work, self._outputs.file(name))
        self._buffer: MapBuffer | None = None
        self._read_bytes = 0

    def run(self) -> None:
        work, result, step = self._work, self._result, self._work.step
        with phase(result, "write"), self._outputs.writing(), ExitStack() as stack:
            stack.enter_context(closing(self._bad))
            if not work.partitioning.reducers:
                self._map(self._outputs.main())
            else:
                file = stack.enter_context(work.env.map_output.open("wb"))
                writer = MapFileWriter(file, work.partitioning.reducers)
                self._buffer = MapBuffer(
                    step,
                    work.state,
                    work.partitioning,
                    work.settings.map_memory_mb << 20,
                    lambda partition, run: writer.add_run(partition, frames.encode(run)),
                )
                self._map(self._buffer.add)
                with phase(result, "combine and sort"):
                    self._buffer.spill()
                result.map_output.CopyFrom(writer.finish())
                count(work.state, "MAP_OUTPUT_MATERIALIZED_BYTES", file.tell())
        result.outputs.extend(self._outputs.names)
        result.bad_records = self._bad.skipped
        if self._bad.first:
            result.first_bad_record.CopyFrom(self._bad.first)

    def _map(self, sink: Sink) -> None:
        work, step = self._work, self._work.step
        first = self._enter(self._pieces[0] if self._pieces else Piece())
        sink = checking(sink, "map_output", step.map_output_key, step.map_output_value)
        mapper = work.mapper(first)
        as_objects = mapper is not None and not mapper.takes_batches
        run = MapRun(mapper, work.state, sink, self._outputs.named(), self._bad)
        format = work.input_format(first)
        work.env.monitor.probe = lambda: self._progress(run)
        batches = self._batches(format, as_objects)
        with phase(self._result, "map"), run.running(), closing(batches):
            for batch, enter in timed(self._result, "read", batches):
                for chosen in [batch] if self._only is None else self._chosen(batch):
                    run.feed(chosen, enter)
        count(work.state, "BYTES_READ", self._read_bytes, INPUT_COUNTERS)

    def _batches(
        self, format: InputFormat, as_objects: bool
    ) -> Generator[tuple[Records | BadRecord, Callable[[], object] | None]]:
        """A traceback out of the format is shown with the file that it was reading."""
        for piece in self._pieces:
            file, before = self._enter(piece), self._read_bytes
            with self._work.open(file) as (whole, raw):
                try:
                    for batch in format.batches(part_of(whole, piece, as_objects)):
                        self._read_bytes = before + min(raw.bytes_read, piece.length)
                        is_small = max(file.size, whole.stream.tell()) <= _SMALL_FILE_BYTES
                        yield batch, partial(self._enter, piece) if is_small else None
                except USER_ERRORS as error:
                    ended = engine_failure(error)
                    if ended.failure.traceback:
                        ended.failure.location.file = file.name
                    raise ended from error
            self._read_bytes = before + piece.length

    def _enter(self, piece: Piece) -> InputFile:
        self._work.state.input_file = piece.file.name
        self._work.state.input_range = piece.offset, piece.length
        self._bad.enter(piece.file)
        return piece.file

    def _chosen(self, batch: Records | BadRecord) -> list[Records | BadRecord]:
        only = self._only
        if only is None or only.file != self._bad.location(0, None).file:
            return []
        if isinstance(batch, BadRecord):
            return [batch] if batch.position == only.position else []
        rows = (batch.positions == only.position).nonzero()[0].tolist()
        return [batch.slice(row, row + 1) for row in rows]

    def _progress(self, run: MapRun) -> Progress:
        state = self._work.state
        where, ticks = Location(), 0
        if combining := self._buffer and self._buffer.combiner.running:
            where, ticks = combining.position()
        elif current := run.current():
            records, ticks = current
            where = self._bad.location(*records.record(ticks))
        total_bytes = sum(piece.length for piece in self._pieces)
        return Progress(
            fraction=0.9 * self._read_bytes / max(total_bytes, 1),
            ticks=state.ticks + ticks,
            status=printable(state.status),
            location=where,
        )
