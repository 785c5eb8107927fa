"""Which path goes where in a `put`, `get`, `copy` or `mv`, by fsspec's rules."""

import glob
import os
import posixpath
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import stringify_path

from pyhdfs_lite import paths


class _Recorder:
    """Stands in for a file system while fsspec's own method runs, and notes each file's copy."""

    def __init__(self, fs: Any) -> None:
        self._fs = fs
        self._is_dir: dict[str, bool] = {}
        self.pairs: list[tuple[Any, Any]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fs, name)

    def expand_path(self, path: Any, **options: Any) -> Any:
        """fsspec goes on to ask of each match whether it is a folder, so find out in one call."""
        found = self._fs.expand_path(path, **options)
        if not options.get("recursive") or options.get("maxdepth"):
            self._is_dir = {s.path: s.is_dir for s in self._fs.client.stat_many(found) if s}
        return found

    def isdir(self, path: str) -> bool:
        return self._is_dir[path] if path in self._is_dir else bool(self._fs.isdir(path))

    def put_file(self, source: Any, target: Any, **_: Any) -> None:
        self.pairs.append((source, target))

    get_file = cp_file = put_file


def _is_folder(fs: Any, path: Any) -> bool:
    return bool(stringify_path(path).endswith("/") or fs.isdir(path))


def plan(
    fs: Any, method: str, source: Any, target: Any, recursive: bool, maxdepth: int | None
) -> tuple[list[tuple[Any, Any]], bool]:
    """Pairs of source and target, and whether the entries of folders are still to be added."""
    source, target = (
        [stringify_path(each) for each in side] if isinstance(side, list) else stringify_path(side)
        for side in (source, target)
    )
    local = LocalFileSystem()
    origin = local if method == "put" else fs
    destination = local if method == "get" else fs
    if isinstance(source, str) and isinstance(target, str):
        # fsspec would take `a[1].txt` for a glob, and its target for a directory.
        if glob.has_magic(source) and maxdepth is None and origin.exists(source):
            if origin.isdir(source) and not recursive:
                return [], False
            into = _is_folder(destination, target) and not source.endswith("/")
            source, target = origin._strip_protocol(source), destination._strip_protocol(target)
            name = posixpath.basename(source)
            return [(source, posixpath.join(target, name) if into else target)], True
    elif method == "put" and isinstance(target, str):
        source = [glob.escape(each) if os.path.exists(each) else each for each in source]
    recorder = _Recorder(fs)
    copy = getattr(AbstractFileSystem, method)
    copy(recorder, source, target, recursive=recursive, maxdepth=maxdepth)
    return recorder.pairs, False


def plan_move(fs: Any, source: Any, target: Any) -> list[tuple[str, str]]:
    """Pairs for `mv`, in which a folder stands for all that it holds."""
    if isinstance(target, list):
        return list(zip(fs._strip_protocol(source), fs._strip_protocol(target), strict=True))
    sources, exact = outermost(fs.expand_path(source)), fs._strip_protocol(target)
    if sources == [fs._strip_protocol(source)] and (
        sources == [exact] or not _is_folder(fs, target)
    ):
        return [(sources[0], exact)]
    return [(each, paths.join(exact, posixpath.basename(each))) for each in sources]


def outermost(many: list[str]) -> list[str]:
    """Leave out the paths that lie inside others."""
    kept: list[str] = []
    for path in sorted(many, key=paths.split):
        if not (kept and paths.is_within(path, kept[-1])):
            kept.append(path)
    return kept
