"""How a task reaches its input and writes its output: in the store, or embedded, on local disk."""

import io
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast

from mrcluster.formats.local import local_input
from mrcluster.job.errors import InputError
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import InputFile
from mrcluster.proto.worker_pb2 import Assignment
from pyhdfs_lite.errors import ClusterError

if TYPE_CHECKING:
    from pyhdfs_lite.client.writer import FileWriter

SMALL_FILE_BYTES = 256 << 10
Opener = Callable[[InputFile], BinaryIO]


class Files(Protocol):
    def opener(self, expected: Sequence[InputFile]) -> Opener:
        """Opens any file of the store, and the `expected` ones quickest in their order."""

    def create(
        self, assignment: Assignment, written: list[InputFile], name: str
    ) -> AbstractContextManager[BinaryIO]:
        """Write a file, and add it to `written` once it is whole."""


class LocalFiles:
    def opener(self, expected: Sequence[InputFile]) -> Opener:
        def refuse(file: InputFile) -> BinaryIO:
            raise InputError(f"{file.name} is in the store, which an embedded run does not read.")

        return refuse

    @contextmanager
    def create(
        self, assignment: Assignment, written: list[InputFile], name: str
    ) -> Iterator[BinaryIO]:
        path = Path(assignment.staging, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stream:
            yield stream
            stream.flush()
            if sys.platform == "linux":
                # This starts the writing to disk, which the commit would otherwise wait for.
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        written.append(local_input(path, 0, name=name))


class StoreFiles:
    def __init__(self, node: str) -> None:
        from pyhdfs_lite.client.client import Client

        self._client = Client(node=node)
        threading.Thread(target=self._connect, daemon=True).start()

    def _connect(self) -> None:
        """Get the handshake done while the process waits for its first task."""
        with suppress(ClusterError):
            self._client.exists("/")

    def opener(self, expected: Sequence[InputFile]) -> Opener:
        """Small files are read in batches, since two calls for each would be most of their cost."""
        from pyhdfs_lite.client import FileStatus

        small = deque(f for f in expected if f.store_id and 0 < f.size <= SMALL_FILE_BYTES)
        contents = self._client.read_files(
            [FileStatus(f.name, f.store_id, False, f.size, 0, 0, 0, 0, "", "") for f in small]
        )

        def open_file(file: InputFile) -> BinaryIO:
            if small and small[0] == file:
                small.popleft()
                return io.BytesIO(next(contents))
            return cast(BinaryIO, self._client.open_id(file.store_id, file.size, file.name))

        return open_file

    @contextmanager
    def create(
        self, assignment: Assignment, written: list[InputFile], name: str
    ) -> Iterator[BinaryIO]:
        """A small file is carried back instead, for the coordinator to store with the others."""
        settings = JobSettings.parse(assignment.task.job.settings)
        path = f"{assignment.staging}/{name}"
        create = partial(
            self._client.create,
            path,
            block_size=settings.block_size,
            replication=settings.replication,
        )
        with ExitStack() as stack:
            output = _Output(
                lambda: assignment.carry_bytes - sum(len(file.content) for file in written),
                lambda: stack.enter_context(create()),
            )
            yield cast(BinaryIO, output)
            output.write(b"")  # Another file may have taken the room meanwhile.
        if not output.writer:
            written.append(InputFile(name=name, size=len(output.held), content=bytes(output.held)))
            return
        status = output.writer.status
        assert status
        written.append(InputFile(name=name, size=status.size, store_id=status.id))


class _Output:
    """Holds a file back for as long as it fits into `room`."""

    def __init__(self, room: Callable[[], int], create: Callable[[], "FileWriter"]) -> None:
        self._room, self._create = room, create
        self.held = bytearray()
        self.writer: FileWriter | None = None

    def write(self, data: bytes) -> int:
        size = memoryview(data).nbytes
        if not self.writer and len(self.held) + size > self._room():
            self.writer = self._create()
            self.writer.write(self.held)
        if self.writer:
            self.writer.write(data)
        else:
            self.held += memoryview(data)
        return size
