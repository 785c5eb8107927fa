"""This machine's disk, the store and fsspec's file systems, each seen as a tree of entries."""

from __future__ import annotations

import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mrcluster.client.places import without_secrets
from mrcluster.formats.local import local_input
from mrcluster.job.errors import InputError
from mrcluster.proto.task_pb2 import InputFile
from pyhdfs_lite import globs

if TYPE_CHECKING:
    from pyhdfs_lite.client import Client, FileStatus


class Entry(NamedTuple):
    path: str
    is_dir: bool
    detail: Any = None
    """What its tree needs in order to describe it."""

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]


class Tree(Protocol):
    def glob(self, pattern: str) -> list[Entry]: ...

    def children(self, folder: str) -> Iterable[Entry]: ...

    def identity(self, entry: Entry) -> Hashable:
        """The same for two spellings of one file or folder."""

    def input_file(self, entry: Entry) -> InputFile: ...


class LocalTree:
    def __init__(self, block_size: int) -> None:
        self._block_size = block_size

    def glob(self, pattern: str) -> list[Entry]:
        return [Entry(*each) for each in globs.find_local(pattern)]

    def children(self, folder: str) -> Iterable[Entry]:
        return [Entry(*each) for each in globs.list_local(folder)]

    def identity(self, entry: Entry) -> Hashable:
        return os.path.realpath(entry.path) if entry.is_dir else os.path.abspath(entry.path)

    def input_file(self, entry: Entry) -> InputFile:
        if not os.path.exists(entry.path):
            raise InputError(f"{entry.path} is a link to nothing. Mend it, or remove it.")
        if not stat.S_ISREG(os.stat(entry.path).st_mode):
            raise InputError(
                f"{entry.path} is a pipe or a device, and tasks may have to read their input "
                "twice. Save it to a file, and give that."
            )
        return local_input(Path(entry.path), self._block_size)


class StoreTree:
    def __init__(self, store: Client) -> None:
        self._store = store

    def glob(self, pattern: str) -> list[Entry]:
        return list(map(self._entry, self._store.glob(pattern)))

    def children(self, folder: str) -> Iterable[Entry]:
        return map(self._entry, self._store.listdir(folder))

    @staticmethod
    def _entry(status: FileStatus) -> Entry:
        return Entry(status.path, status.is_dir, status)

    def identity(self, entry: Entry) -> Hashable:
        return entry.path

    def input_file(self, entry: Entry) -> InputFile:
        file = entry.detail
        return InputFile(
            name=file.path, size=file.size, block_size=file.block_size, store_id=file.id
        )


class UrlTree:
    """The file system of one URL, whose part within that file system is `path`."""

    def __init__(self, url: str, block_size: int) -> None:
        import fsspec

        self._url, self._block_size = url, block_size
        with self._explained():
            self._files, self.path = fsspec.url_to_fs(url)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each file system has errors of its own.
            reason = without_secrets(str(error.__cause__ or error)) or type(error).__name__
            raise InputError(f"Can't read {without_secrets(self._url)}: {reason}") from None

    def glob(self, pattern: str) -> list[Entry]:
        on_the_web = pattern.lower().startswith(("http://", "https://"))
        if on_the_web and pattern.endswith("/"):
            return [Entry(pattern, is_dir=True)]
        with self._explained():
            try:
                return [self._entry(self._files.info(pattern))]
            except FileNotFoundError as error:
                # fsspec calls every failure of a web server "not found", and chains the reason.
                if on_the_web and getattr(error.__cause__, "status", None) != 404:
                    raise
            found = self._files.glob(pattern, detail=True) if globs.has_magic(pattern) else {}
            return [self._entry(found[path]) for path in sorted(found)]

    def children(self, folder: str) -> Iterable[Entry]:
        with self._explained():
            entries = map(self._entry, self._files.ls(folder, detail=True))
            return [each for each in entries if each.path.rstrip("/") != folder.rstrip("/")]

    @staticmethod
    def _entry(info: dict[str, Any]) -> Entry:
        return Entry(info["name"], info["type"] == "directory", info.get("size"))

    def identity(self, entry: Entry) -> Hashable:
        return self._url_of(entry)

    def _url_of(self, entry: Entry) -> str:
        """The URL as typed, with its host, login and chain, but this entry's path."""
        inner = self.path.strip("/")
        before, found, after = self._url.rpartition(inner) if inner else ("", "", "")
        if not found:
            chain = "".join(self._url.partition("::")[1:])
            return f"{self._files.unstrip_protocol(entry.path)}{chain}"
        return f"{before}{entry.path.strip('/')}{after.lstrip('/')}"

    def input_file(self, entry: Entry) -> InputFile:
        url = self._url_of(entry)
        member, _, archive = without_secrets(url).partition("::")
        # The name must end with the file's own suffix, which selects the decompression.
        name = f"{archive}/{entry.path}" if archive and "://" in member else without_secrets(url)
        with self._explained():
            size = self._files.size(entry.path) if entry.detail is None else entry.detail
        if size is None:
            raise InputError(f"The server doesn't tell the size of {name}. Download it first.")
        return InputFile(name=name, size=size, block_size=self._block_size, url=url)
