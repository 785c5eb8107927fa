"""A job's output on this machine's disk: it appears whole, and replaces only another job's."""

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mrcluster.job.errors import MRClusterError
from mrcluster.proto.task_pb2 import InputFile
from pyhdfs_lite.disk import sync_folder as sync_path
from pyhdfs_lite.outputs import SUCCESS, is_job_output

_AT_FDCWD, _EXCHANGE = -100, 2


class OutputError(MRClusterError):
    """The output may not be written where it was asked for."""


def check_output(target: Path, overwrite: bool, inputs: Iterable[InputFile] = ()) -> None:
    real = Path(os.path.realpath(target))
    parent = _existing_parent(real)
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise OutputError(f"Cannot write the output {target}: {parent} is no folder to write in.")
    if not real.exists():
        return
    refusal = f"--overwrite will not replace {target}"
    if not overwrite:
        raise already_there(target, (real / SUCCESS).exists() or _is_empty_folder(real))
    if not real.is_dir():
        raise OutputError(f"{refusal}: it is a file, not a job's output. Choose another output.")
    files = {
        Path(folder, name)
        for folder, folders, names in os.walk(real, onerror=_raise)
        for name in (*names, *(each for each in folders if Path(folder, each).is_symlink()))
        if name != ".DS_Store"
    }
    inodes = {path.lstat().st_ino for path in files}
    for file in inputs:
        if file.local.inode in inodes and _lies_in(real, Path(os.fsdecode(file.local.path))):
            raise OutputError(f"{refusal}: it holds the input {file.name}. Choose another output.")
    for name in sorted(str(path.relative_to(real)) for path in files):
        if not is_job_output(name):
            raise OutputError(f"{refusal}: no job wrote {name}. Choose another output.")
    if files and real / SUCCESS not in files:
        raise OutputError(
            f"{refusal}: it has no {SUCCESS}, so it may not be a job's output. "
            "Choose another output, or remove it yourself."
        )


def _lies_in(folder: Path, file: Path) -> bool:
    """Not by name: a folder has several where letter case is ignored, or it is mounted twice."""
    return any(parent.exists() and parent.samefile(folder) for parent in file.resolve().parents)


def staging_beside(target: Path) -> Path:
    """A new, hidden name on the file system that the output will be on."""
    return _existing_parent(Path(os.path.realpath(target))) / f".mrcluster-{os.urandom(8).hex()}"


def publish(folder: Path, target: Path, overwrite: bool, inputs: Iterable[InputFile] = ()) -> None:
    """Mark `folder` a success and move it to `target`, durably and in one step."""
    (folder / SUCCESS).touch()
    for parent, _, names in os.walk(folder):
        for name in (*names, "."):
            sync_path(Path(parent, name))
    check_output(target, overwrite, inputs)
    real = Path(os.path.realpath(target))
    kept = _existing_parent(real)
    real.parent.mkdir(parents=True, exist_ok=True)
    replaces = overwrite and real.exists()
    try:
        (_swap if replaces else os.rename)(folder, real)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):  # A rival has just published.
            raise already_there(target, is_replaceable=True) from None
        raise
    for above in real.parents:
        if above.is_relative_to(kept):
            sync_path(above)
    if replaces:
        shutil.rmtree(folder, ignore_errors=True)


def _swap(new: Path, old: Path) -> None:
    import ctypes

    libc, one, other = ctypes.CDLL(None), os.fsencode(new), os.fsencode(old)
    with suppress(AttributeError):  # Linux
        if libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE) == 0:
            return
    with suppress(AttributeError):  # macOS
        if libc.renamex_np(one, other, _EXCHANGE) == 0:
            return
    # A network file system cannot swap. A crash here leaves the old output beside its place.
    aside = old.rename(old.with_name(f"{old.name}.replaced-{os.urandom(4).hex()}"))
    try:
        new.rename(old)
    except OSError:
        aside.rename(old)
        raise
    aside.rename(new)


def _existing_parent(path: Path) -> Path:
    return next((parent for parent in path.parents if os.path.exists(parent)), path)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def already_there(target: object, is_replaceable: bool, where: str = "") -> OutputError:
    """What no job wrote is most likely an input, with the output forgotten after it."""
    advice = (
        "Choose another, or add --overwrite."
        if is_replaceable
        else "The last path names the output, which must be a new folder."
    )
    return OutputError(f"The output {target} already exists{where}. {advice}")


def _raise(error: OSError) -> None:
    raise error
