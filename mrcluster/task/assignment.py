"""A task together with its job: which code, formats and files it is to use."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from mrcluster import formats
from mrcluster.api.code import Code, inspect_code
from mrcluster.api.context import TaskState
from mrcluster.api.job import Job
from mrcluster.api.step import Source, Step
from mrcluster.formats.base import InputFormat, Part
from mrcluster.formats.local import open_local
from mrcluster.formats.streams import Reader, decompressed
from mrcluster.formats.typed import Typed
from mrcluster.job.errors import MRClusterError
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import Failure, InputFile, Piece, Task
from mrcluster.task.environment import TaskEnvironment
from mrcluster.task.faults import TaskFailure


def mapper_of(job: Job, step: int, source: str) -> Code | None:
    own = job.sources.get(source, Source()).mapper if step == 0 else None
    return inspect_code("mapper", own) if own else job.steps[step].code("mapper")


def input_format_of(job: Job, step: int, source: str) -> InputFormat:
    given = job.sources.get(source, Source()).input_format or job.input_format
    return Typed() if step else cast(InputFormat, formats.resolve(given, "input"))


def is_streamed(file: InputFile) -> bool:
    """A web server may not serve ranges, so its files are read from start to end."""
    return file.url.startswith(("http://", "https://"))


@dataclass
class Assignment:
    job: Job
    task: Task
    env: TaskEnvironment

    def __post_init__(self) -> None:
        params = dict(self.task.job.settings)
        self.settings = JobSettings.parse(params)
        self.step: Step = self.job.steps[self.task.step]
        self.is_last_step = self.task.step == len(self.job.steps) - 1
        work = self.task.reduce if self.task.HasField("reduce") else self.task.map
        self.partitioning = work.partitioning
        self.state = TaskState(
            params,
            self.task.attempt_id,
            self.task.index,
            work.partitioning.reducers,
        )

    def mapper(self, file: InputFile) -> Code | None:
        return mapper_of(self.job, self.task.step, file.source)

    def input_format(self, file: InputFile) -> InputFormat:
        return input_format_of(self.job, self.task.step, file.source)

    @contextmanager
    def open(self, file: InputFile) -> Iterator[tuple[Part, Reader]]:
        """The whole file as a format reads it, and the stream of stored bytes beneath."""

        def unreadable(error: Exception) -> BaseException:
            kind = Failure.JOB if isinstance(error, MRClusterError) else Failure.ENVIRONMENT
            prefix = "" if kind == Failure.JOB else f"Can't read {file.name}: "
            return TaskFailure(kind, f"{prefix}{str(error) or type(error).__name__}")

        with ExitStack() as stack:
            try:
                inner = stack.enter_context(self._open_raw(file))
            except Exception as error:
                raise unreadable(error) from error
            raw = Reader(inner, unreadable, None if is_streamed(file) else file.size)
            yield Part(file.name, decompressed(cast(BinaryIO, raw), file.name), self.settings), raw

    def _open_raw(self, file: InputFile) -> AbstractContextManager[Any]:
        if file.HasField("content"):
            return io.BytesIO(file.content)
        if file.url:
            return _open_url(file)
        return open_local(file) if file.HasField("local") else self.env.open_stored(file)


@contextmanager
def _open_url(file: InputFile) -> Iterator[Any]:
    import fsspec

    # The file system has to outlive the stream: that of an archive closes it.
    system, path = fsspec.url_to_fs(file.url)
    with system.open(path, "rb", **({"block_size": 0} if is_streamed(file) else {})) as stream:
        yield stream


def part_of(whole: Part, piece: Piece, as_objects: bool = False) -> Part:
    """The last piece reads to the end, which in a compressed file is past its size."""
    end = piece.offset + piece.length
    end = whole.end if end == piece.file.size else end
    return Part(whole.name, whole.stream, whole.settings, piece.offset, end, as_objects)
