"""Write files on this machine, each whole or not at all."""

import os
import re
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pyhdfs_lite import disk, errors
from pyhdfs_lite.transfer.plan import SAME_NAME

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/([0-9]{1,9})")


class Saved:
    """The files that one copy has written, none of which it may replace.

    They are known by inode, since two names can lead to one file: through a link, or on a disk that
    ignores case or normalises Unicode.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inodes: set[tuple[int, int]] = set()

    @contextmanager
    def adding(self, path: str) -> Iterator[None]:
        with self._lock:
            with suppress(FileNotFoundError):
                if _inode(path) in self._inodes:
                    raise errors.PathError(path, f"{SAME_NAME}, as this disk sees it")
            yield
            self._inodes.add(_inode(path))


def _inode(path: str) -> tuple[int, int]:
    found = os.stat(path)
    return found.st_dev, found.st_ino


@contextmanager
def saving(
    path: str, *, overwrite: bool, mode: int | None = None, saved: Saved | None = None
) -> Iterator[BinaryIO]:
    """Write a local file that appears, or replaces another, only if the block ends cleanly.

    A link is written through, a device such as `/dev/null` is written to, and a file that is
    replaced keeps its mode unless `mode` is given.
    """
    if named := _DESCRIPTOR.fullmatch(path):
        # After `>> log` this is a link to the log, which must be neither replaced nor emptied.
        descriptor = {"stdout": 1, "stderr": 2}.get(named[1]) or int(named[2])
        with open(descriptor, "wb", closefd=False) as stream:
            yield stream
        return
    old = None
    with suppress(FileNotFoundError):
        old = os.stat(path)
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:
            yield device
        return
    real = os.path.realpath(path) if old else path
    partial = os.path.join(os.path.dirname(real), f".{os.urandom(8).hex()}.partial")
    if old and mode is None:
        mode = stat.S_IMODE(old.st_mode)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(partial, flags, 0o666 if mode is None else 0o600), "wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            yield file
            if old:  # Or a power cut could leave neither version.
                file.flush()
                disk.sync(file.fileno())
        with (saved or Saved()).adding(path):
            if not overwrite and os.path.lexists(path):
                raise errors.AlreadyExistsError(path)
            os.replace(partial, real)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.errno and error.filename in (None, partial):
            raise OSError(error.errno, error.strerror, path) from None
        raise
