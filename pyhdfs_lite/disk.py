"""Private folders, and writes that survive a power cut."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from pyhdfs_lite.errors import StorageError

_SYNC_FILE_RANGE_WRITE = 2


def sync(descriptor: int) -> None:
    if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync leaves the data in the drive's cache.
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def create_private(path: str | Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def write_through(descriptor: int, data: bytes) -> None:
    """Write, and have the disk begin on it, so that the sync to come has little left to do."""
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
    if sys.platform == "linux":
        _sync_file_range()(descriptor, 0, 0, _SYNC_FILE_RANGE_WRITE)


@cache
def _sync_file_range() -> Callable[[int, int, int, int], int]:
    import ctypes

    function = ctypes.CDLL(None).sync_file_range
    function.argtypes = [ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint]
    return function


def make_private_folder(folder: Path) -> None:
    """Create a folder and its missing parents, durably, for their owner alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """Write a private file that appears at `path`, whole and durable, if the block ends cleanly."""
    partial = (scratch or path.parent) / f".{os.urandom(8).hex()}.partial"
    os.close(create_private(partial))
    with completing(partial, path) as file:
        yield file


@contextmanager
def completing(partial: Path, path: Path) -> Iterator[BinaryIO]:
    """Open a file, then move it durably to `path` if the block ends cleanly, or else remove it."""
    try:
        with partial.open("r+b") as file:
            yield file
            file.flush()
            sync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    sync_folder(path.parent)


def write_private(path: Path, content: bytes) -> None:
    make_private_folder(path.parent)
    with replacing(path) as file:
        file.write(content)


def lock_folder(folder: Path) -> BinaryIO:
    """Make a data folder, private and this process's alone until the result is closed."""
    try:
        make_private_folder(folder)
        if folder.stat().st_uid == os.getuid():
            folder.chmod(0o700)
        lock = (folder / "lock").open("ab")
    except OSError as error:
        raise StorageError(f"Cannot keep data in {folder}: {error.strerror}.") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise StorageError(f"Another process is using {folder}. Stop it first.") from None
    return lock
