"""`DFSFileSystem`. Beyond the basic calls, it replaces those defaults of fsspec that would hide an
outage, take a name for a glob, move by copying, or send files one at a time."""

import glob
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from time import time_ns
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.core import get_compression
from fsspec.utils import isfilelike, stringify_path

from pyhdfs_lite import errors, paths
from pyhdfs_lite.client import Client, FileStatus, NewFile
from pyhdfs_lite.client.reader import FileReader
from pyhdfs_lite.filesystem import clients, pairing
from pyhdfs_lite.filesystem.files import Reader, Writer, refuse_failed_cached_write
from pyhdfs_lite.settings import parse_size
from pyhdfs_lite.transfer import Transfer

Info = dict[str, Any]
_THREADS = 8
_RANGES_AT_ONCE = 500  # An open reader holds the whole of a small file.


def _info(status: FileStatus) -> Info:
    return {
        "name": status.path,
        "size": status.size,
        "type": "directory" if status.is_dir else "file",
        "mtime": status.modified_ms / 1000,
        "id": status.id,
        "replication": status.replication,
        "block_size": status.block_size,
        "mode": status.mode,
        "owner": status.owner,
        "group": status.group,
    }


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


def _read_range(reader: FileReader, start: int | None, end: int | None) -> bytes:
    start, end, _ = slice(start, end).indices(reader.size)
    return reader.read_range(start, max(end - start, 0))


def _in_parallel(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(function, *columns))


class DFSFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """See `pyhdfs_lite.connect`. A pickle holds only these arguments, and so no secret."""

    protocol = "dfs"
    root_marker = "/"
    # A cached instance would outlive a change of settings. Connections are shared all the same.
    cachable = False

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        replication: int | None = None,
        block_size: int | str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._home = Path(home).expanduser() if home else None
        self._layout: dict[str, Any] = {
            "replication": replication,
            "block_size": None if block_size is None else parse_size(block_size),
        }
        self._connected: tuple[int, Client] | None = None

    @property
    def client(self) -> Client:
        """The store's own client, for what fsspec has no call for. Do not close it."""
        if not self._connected or self._connected[0] != os.getpid():
            self._connected = os.getpid(), clients.shared(self._home)
        return self._connected[1]

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return paths.normalise(stringify_path(path) or "/", paths.home_folder())

    def _status(self, path: Any) -> FileStatus | None:
        return self.client.stat_many([self._strip_protocol(path)])[0]

    def _statuses(self, many: list[Any]) -> list[FileStatus]:
        wanted = self._strip_protocol(many)
        found = self.client.stat_many(wanted)
        if None in found:
            raise errors.NotFoundError(wanted[found.index(None)])
        return [status for status in found if status]

    # Looking

    def info(self, path: Any, **_: Any) -> Info:
        return _info(self._statuses([path])[0])

    def ls(self, path: Any, detail: bool = True, **_: Any) -> list[Any]:
        entries = self.client.listdir(self._strip_protocol(path))
        return [_info(status) if detail else status.path for status in entries]

    def exists(self, path: Any, **_: Any) -> bool:
        return self._status(path) is not None

    def isdir(self, path: Any) -> bool:
        return bool((status := self._status(path)) and status.is_dir)

    def isfile(self, path: Any) -> bool:
        return bool((status := self._status(path)) and not status.is_dir)

    def sizes(self, paths: Iterable[Any]) -> list[int]:
        return [status.size for status in self._statuses(list(paths))]

    def modified(self, path: Any) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def du(
        self,
        path: Any,
        total: bool = True,
        maxdepth: int | None = None,
        withdirs: bool = False,
        **_: Any,
    ) -> int | dict[str, int]:
        if total and maxdepth is None:
            return self.client.summary(self._strip_protocol(path)).size
        found = self.find(path, maxdepth=maxdepth, withdirs=withdirs, detail=True)
        sizes = {name: info["size"] for name, info in found.items()}
        return sum(sizes.values()) if total else sizes

    def walk(
        self,
        path: Any,
        maxdepth: int | None = None,
        topdown: bool = True,
        on_error: Any = _raise_unless_missing,
        **options: Any,
    ) -> Iterator[Any]:
        yield from super().walk(path, maxdepth, topdown, on_error, **options)

    def glob(self, path: str, maxdepth: int | None = None, **options: Any) -> Any:
        """The longest start of the pattern that exists as written is taken as it is."""
        pattern = self._strip_protocol(path)
        starts = list(accumulate(f"/{name}" for name in paths.split(pattern)))
        doubtful = [start for start in starts if glob.has_magic(start)]
        existing = [status for status in self.client.stat_many(doubtful) if status]
        if existing and existing[-1].path == pattern:
            return {pattern: _info(existing[-1])} if options.get("detail") else [pattern]
        if existing:
            pattern = glob.escape(existing[-1].path) + pattern.removeprefix(existing[-1].path)
        return super().glob(pattern + "/" * stringify_path(path).endswith("/"), maxdepth, **options)

    # Opening

    def open(
        self,
        path: Any,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Any = None,
        compression: str | None = None,
        **options: Any,
    ) -> Any:
        if "b" in mode and "r" not in mode:
            # fsspec leaves a file under a compressor to be published by the garbage collector.
            options["packing"], compression = get_compression(str(path), compression), None
        return super().open(path, mode, block_size, cache_options, compression, **options)

    def _open(
        self,
        path: str,
        mode: str = "rb",
        autocommit: bool = True,
        packing: str | None = None,
        replication: int | None = None,
        **options: Any,
    ) -> Reader | Writer:
        """`block_size` among the options is fsspec's buffer, not the store's block."""
        if mode == "rb":
            [status] = self._statuses([path])
            if status.is_dir:
                raise errors.IsDirectoryError(path)
            reader = self.client.open_id(status.id, status.size, path)
            return Reader(self, reader, _info(status), **options)
        if mode not in ("wb", "xb", "ab"):
            raise NotImplementedError(f"Mode {mode!r}: a file can be read, written or appended to.")
        if mode == "ab" and self.exists(path):
            writer = self.client.append(path)
        else:
            layout = self._layout.copy()
            layout["replication"] = replication or layout["replication"]
            writer = self.client.create(path, overwrite=mode == "wb", **layout)
        return Writer(self, writer, mode, autocommit, packing)

    # Reading

    def cat_file(
        self, path: Any, start: int | None = None, end: int | None = None, **options: Any
    ) -> bytes:
        if options.get("compression"):
            return bytes(super().cat_file(path, start, end, **options))
        return _read_range(self.client.open(self._strip_protocol(path)), start, end)

    def cat_ranges(
        self,
        paths: list[Any],
        starts: Any,
        ends: Any,
        max_gap: int | None = None,
        on_error: str = "return",
        **_: Any,
    ) -> list[bytes | OSError]:
        wanted = self._strip_protocol(list(paths))
        starts, ends = (e if isinstance(e, list) else [e] * len(wanted) for e in (starts, ends))
        if not len(wanted) == len(starts) == len(ends):
            raise ValueError("paths, starts and ends must be of one length.")
        unique = list(dict.fromkeys(wanted))
        found = {status.path: status for status in self.client.stat_many(unique) if status}
        readers: dict[str, FileReader] = {}

        def read(path: str, start: int | None, end: int | None) -> bytes | OSError:
            try:
                if path not in readers:
                    raise (errors.IsDirectoryError if path in found else errors.NotFoundError)(path)
                return _read_range(readers[path], start, end)
            except errors.PathError as error:
                if on_error != "return":
                    raise
                return error

        results = []
        for at in range(0, len(wanted), _RANGES_AT_ONCE):
            some = slice(at, at + _RANGES_AT_ONCE)
            files = {path: s for path in wanted[some] if (s := found.get(path)) and not s.is_dir}
            readers.clear()
            readers.update(zip(files, self.client.open_many(files.values()), strict=True))
            results += _in_parallel(read, wanted[some], starts[some], ends[some])
        return results

    def cat(
        self, path: Any, recursive: bool = False, on_error: str = "raise", **options: Any
    ) -> Any:
        """`on_error` is about files that are missing. Any other fault is always raised."""
        wanted = self.expand_path(path, recursive=recursive)
        if options or (wanted == [self._strip_protocol(path)] and not isinstance(path, list)):
            return super().cat(path, recursive, on_error, **options)
        statuses = dict(zip(wanted, self.client.stat_many(wanted), strict=True))
        missing = {name: errors.NotFoundError(name) for name, s in statuses.items() if not s}
        if missing and on_error == "raise":
            raise next(iter(missing.values()))
        files = [status for status in statuses.values() if status and not status.is_dir]
        data = self.client.read_files(files)
        found = {file.path: content for file, content in zip(files, data, strict=True)}
        return found | missing if on_error == "return" else found

    # Writing

    def pipe_file(self, path: Any, value: Any, mode: str = "overwrite", **options: Any) -> None:
        self.pipe({path: value}, mode=mode, **options)

    def pipe(self, path: Any, value: Any = None, mode: str = "overwrite", **options: Any) -> None:
        values = path if isinstance(path, dict) else {path: value}
        if self._intrans or options:
            for name, content in values.items():
                with self.open(name, "xb" if mode == "create" else "wb", **options) as file:
                    file.write(content)
            return
        files = (
            NewFile(self._strip_protocol(name), c if isinstance(c, bytes) else bytes(memoryview(c)))
            for name, c in values.items()
        )
        self.client.write_files(files, overwrite=mode != "create", **self._layout)

    def touch(self, path: Any, truncate: bool = True, **options: Any) -> None:
        if truncate or not self.exists(path):
            self.pipe_file(path, b"", **options)
        else:
            self.client.set_attributes(self._strip_protocol(path), modified_ms=time_ns() // 10**6)

    # Copying. fsspec decides which file goes where; `Transfer` moves them together.

    def _transfer(
        self, recursive: bool, callback: Any = None, mode: str = "", **_: Any
    ) -> Transfer:
        callback = callback or DEFAULT_CALLBACK
        return Transfer(
            self.client,
            overwrite=mode != "create",
            recursive=recursive,
            on_total=callback.set_size,
            on_bytes=callback.relative_update,
            **self._layout,
        )

    def put(
        self,
        lpath: Any,
        rpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **options: Any,
    ) -> None:
        refuse_failed_cached_write()
        if self._intrans:
            return super().put(lpath, rpath, recursive, callback, maxdepth, **options)  # type: ignore[no-any-return]
        pairs, descend = pairing.plan(self, "put", lpath, rpath, recursive, maxdepth)
        self._transfer(descend, callback, **options).upload(
            (source, self._strip_protocol(target)) for source, target in pairs
        )

    def put_file(
        self, lpath: Any, rpath: Any, callback: Any = DEFAULT_CALLBACK, **options: Any
    ) -> None:
        if self._intrans:
            super().put_file(lpath, rpath, callback, **options)
        else:
            self.put([lpath], [rpath], callback=callback, **options)

    def get(
        self,
        rpath: Any,
        lpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **_: Any,
    ) -> None:
        pairs, descend = pairing.plan(self, "get", rpath, lpath, recursive, maxdepth)
        self._transfer(descend, callback).download(self._with_statuses(pairs))

    def get_file(
        self,
        rpath: Any,
        lpath: Any = None,
        callback: Any = DEFAULT_CALLBACK,
        outfile: Any = None,
        **options: Any,
    ) -> None:
        if outfile is not None or isfilelike(lpath):
            super().get_file(rpath, lpath, callback, outfile, **options)
        else:
            self.get([rpath], [lpath], callback=callback)

    def copy(
        self, path1: Any, path2: Any, recursive: bool = False, maxdepth: int | None = None, **_: Any
    ) -> None:
        pairs, descend = pairing.plan(self, "copy", path1, path2, recursive, maxdepth)
        self._transfer(descend).copy(
            (source, self._strip_protocol(target)) for source, target in self._with_statuses(pairs)
        )

    def cp_file(self, path1: Any, path2: Any, **_: Any) -> None:
        self.copy([path1], [path2])

    def _with_statuses(self, pairs: list[tuple[Any, Any]]) -> Iterator[tuple[FileStatus, Any]]:
        statuses = self._statuses([source for source, _ in pairs])
        return zip(statuses, (target for _, target in pairs), strict=True)

    # Changing the namespace

    def mkdir(self, path: Any, create_parents: bool = True, **_: Any) -> None:
        self.client.mkdir(self._strip_protocol(path), parents=create_parents, exist_ok=False)

    def makedirs(self, path: Any, exist_ok: bool = False) -> None:
        self.client.mkdir(self._strip_protocol(path), exist_ok=exist_ok)

    def mv(
        self, path1: Any, path2: Any, recursive: bool = False, maxdepth: int | None = None, **_: Any
    ) -> None:
        """Each source, file or directory, is renamed atomically. A replaced file is trashed."""
        if maxdepth is not None:
            raise NotImplementedError("A directory moves whole, so mv takes no maxdepth.")
        pairs = pairing.plan_move(self, path1, path2)
        self._statuses([source for source, _ in pairs])
        if len({target for _, target in pairs}) < len(pairs):
            raise errors.InvalidRequestError("Two of the sources would move to one path.")
        for source, target in pairs:
            if source != target:
                if not paths.is_within(target, source):
                    self.client.mkdir(posixpath.dirname(target))
                self.client.rename(source, target, overwrite=True)

    def rm_file(self, path: Any) -> None:
        """Like every removal, this goes to the trash."""
        self.client.delete(self._strip_protocol(path))

    def rmdir(self, path: Any) -> None:
        if not self._statuses([path])[0].is_dir:
            raise errors.NotDirectoryError(self._strip_protocol(path))
        self.rm_file(path)

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        if recursive and maxdepth is None:
            doomed = pairing.outermost(self.expand_path(path)) if path != [] else []
            _in_parallel(lambda each: self.client.delete(each, recursive=True), doomed)
        elif path != []:
            super().rm(path, recursive, maxdepth)
