"""A local file as a job's input: noted at submit, and refused later if it is not the same."""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

from mrcluster.job.errors import InputError
from mrcluster.proto.task_pb2 import InputFile, LocalFile

_TAIL_BYTES = 4096


def local_input(
    path: Path, block_size: int, source: str = "", name: str | None = None
) -> InputFile:
    with _opened(path, name or str(path)) as stream:
        status = os.fstat(stream.fileno())
        tail = _tail_crc32(stream, status.st_size)
    return InputFile(
        name=os.fsencode(name or path).decode(errors="backslashreplace"),
        size=status.st_size,
        block_size=block_size,
        source=source,
        local=LocalFile(
            path=os.fsencode(path.absolute()),
            inode=status.st_ino,
            modified_ns=status.st_mtime_ns,
            tail_crc32=tail,
        ),
    )


def open_local(file: InputFile) -> BinaryIO:
    """A file that has only grown, as a log does, is read up to the size that it had."""
    stream = _opened(file.local.path, file.name)
    now = os.fstat(stream.fileno())
    untouched = now.st_size == file.size and now.st_mtime_ns == file.local.modified_ns
    grown = now.st_size > file.size and _tail_crc32(stream, file.size) == file.local.tail_crc32
    if now.st_ino != file.local.inode or not (untouched or grown):
        stream.close()
        raise InputError(f"{file.name} changed after the job was submitted. Submit it again.")
    return stream


def _opened(path: Path | bytes, name: str) -> BinaryIO:
    try:
        return open(path, "rb", buffering=0)
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Can't read {name}: {error.strerror}.") from None


def _tail_crc32(stream: BinaryIO, size: int) -> int:
    length = min(size, _TAIL_BYTES)
    return zlib.crc32(os.pread(stream.fileno(), length, size - length))
