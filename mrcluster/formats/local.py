"""A local file as a job's input: noted at submit, and refused later if it is not the same."""

import os
from pathlib import Path
from typing import BinaryIO

from mrcluster.job.errors import InputError
from mrcluster.proto.task_pb2 import InputFile, LocalFile


def local_input(
    path: Path, block_size: int, source: str = "", name: str | None = None
) -> InputFile:
    status = path.stat()
    return InputFile(
        name=os.fsencode(name or path).decode(errors="backslashreplace"),
        size=status.st_size,
        block_size=block_size,
        source=source,
        local=LocalFile(
            path=os.fsencode(path.absolute()), inode=status.st_ino, modified_ns=status.st_mtime_ns
        ),
    )


def open_local(file: InputFile) -> BinaryIO:
    """A file that has only grown, as a log does, is read up to the size that it had."""
    try:
        stream = open(file.local.path, "rb")  # noqa: SIM115
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Can't read {file.name}: {error.strerror}.") from None
    now = os.fstat(stream.fileno())
    untouched = now.st_size == file.size and now.st_mtime_ns == file.local.modified_ns
    if now.st_ino != file.local.inode or not (untouched or now.st_size > file.size):
        stream.close()
        raise InputError(f"{file.name} changed after the job was submitted. Submit it again.")
    return stream
