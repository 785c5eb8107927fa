"""How a task reaches its input and writes its output: in the store, or embedded, on local disk."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol, cast

from mrcluster.formats.local import local_input
from mrcluster.job.errors import InputError
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import InputFile
from pyhdfs_lite.errors import ClusterError


class Files(Protocol):
    def open(self, file: InputFile) -> BinaryIO: ...

    def create(
        self, staging: str, settings: JobSettings, written: list[InputFile], name: str
    ) -> AbstractContextManager[BinaryIO]:
        """Write a file, and add it to `written` once it is whole."""


class LocalFiles:
    def open(self, file: InputFile) -> BinaryIO:
        raise InputError(f"{file.name} is in the store, which an embedded run does not read.")

    @contextmanager
    def create(
        self, staging: str, settings: JobSettings, written: list[InputFile], name: str
    ) -> Iterator[BinaryIO]:
        path = Path(staging, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stream:
            yield stream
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

    def open(self, file: InputFile) -> BinaryIO:
        return cast(BinaryIO, self._client.open_id(file.store_id, file.size, file.name))

    @contextmanager
    def create(
        self, staging: str, settings: JobSettings, written: list[InputFile], name: str
    ) -> Iterator[BinaryIO]:
        writer = self._client.create(
            f"{staging}/{name}", block_size=settings.block_size, replication=settings.replication
        )
        with writer:
            yield cast(BinaryIO, writer)
        assert writer.status
        written.append(InputFile(name=name, size=writer.status.size, store_id=writer.status.id))
