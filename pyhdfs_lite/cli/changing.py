"""mkdir, rm, rmdir, mv, touch and touchz."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from pyhdfs_lite import errors
from pyhdfs_lite.cli.shell import PATH, Shell, command, flag, harmless, some_paths
from pyhdfs_lite.client import FileStatus
from pyhdfs_lite.transfer import nesting_error


@command
@flag("-p", "parents", help="Make missing parents, and accept a folder that exists.")
@some_paths
def mkdir(shell: Shell, arguments: Sequence[str], parents: bool) -> None:
    """Make folders."""
    for argument in arguments:
        with shell.attempt():
            path = shell.absolute(argument)
            if not parents:
                shell.check_parent(argument)
            try:
                shell.client.mkdir(path, parents=parents, exist_ok=parents)
            except errors.AlreadyExistsError:
                if parents:
                    raise errors.NotDirectoryError(path) from None
                raise


@command
@flag("-f", "missing_ok", help="Say nothing of paths that are missing.")
@flag("-r", "-R", "recursive", help="Remove folders, with all that they hold.")
@flag("-skipTrash", "skip_trash", help="Delete at once, beyond recovery.")
@harmless("-safely")
@some_paths
def rm(
    shell: Shell, arguments: Sequence[str], missing_ok: bool, recursive: bool, skip_trash: bool
) -> None:
    """Move files and folders to the trash, from where `dfs undelete` brings them back."""
    shell.advice[errors.IsDirectoryError] = "Add -r to remove it with all that it holds."
    for status, shown in shell.matches(arguments, missing_ok=missing_ok):
        with shell.attempt():
            if status.is_dir and not recursive:
                raise errors.IsDirectoryError(status.path)
            if shell.client.delete(status.path, recursive=recursive, skip_trash=skip_trash):
                shell.say(f"Moved to the trash: {shown}")
            else:
                shell.print(f"Deleted {shown}")


@command
@flag("--ignore-fail-on-non-empty", "lenient", help="Pass over folders that are not empty.")
@some_paths
def rmdir(shell: Shell, arguments: Sequence[str], lenient: bool) -> None:
    """Remove empty folders."""
    for status, _ in shell.matches(arguments):
        with shell.attempt():
            if not status.is_dir:
                raise errors.NotDirectoryError(status.path)
            try:
                shell.client.delete(status.path)
            except errors.NotEmptyError:
                if not lenient:
                    raise


@command
@click.argument("patterns", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.argument("destination", type=PATH)
def mv(shell: Shell, patterns: Sequence[str], destination: str) -> None:
    """Rename a path, or move paths into a folder. It never replaces anything."""
    sources = [status for status, _ in shell.matches(patterns)]
    targets = shell.targets([source.name for source in sources], destination)
    for source, target in zip(sources, targets, strict=True):
        with shell.attempt():
            if error := nesting_error(source.path, target):
                raise error
            shell.client.rename(source.path, target)


def _existing(shell: Shell, arguments: Sequence[str], *, create: bool) -> Iterator[FileStatus]:
    """What the arguments match. One that matches nothing is made, as an empty file."""
    for argument in arguments:
        found = [status for status, _ in shell.matches([argument], missing_ok=True)]
        if create and not found:
            with shell.attempt():
                shell.check_parent(argument)
                found = [shell.client.write_bytes(argument, b"")]
        yield from found


@command
@flag("-c", "no_create", help="Make no files.")
@flag("-m", "modification", help="Set the modification time. It is the only one kept.")
@flag("-a", "access", help="Without -m, leave the modification time as it is.")
@click.option(
    "-t",
    "when",
    type=click.DateTime(["%Y%m%d:%H%M%S"]),
    metavar="yyyyMMdd:HHmmss",
    help="Use this local time in place of now.",
)
@some_paths
def touch(
    shell: Shell,
    arguments: Sequence[str],
    no_create: bool,
    modification: bool,
    access: bool,
    when: datetime | None,
) -> None:
    """Set the modification time of paths, making empty files of those that are missing."""
    time_ms = int((when.timestamp() if when else time.time()) * 1000)
    for status in _existing(shell, arguments, create=not no_create):
        if modification or not access:
            with shell.attempt():
                shell.client.set_attributes(status.path, modified_ms=time_ms)


@command
@some_paths
def touchz(shell: Shell, arguments: Sequence[str]) -> None:
    """Make empty files. One that exists must be empty, and its time is set to now."""
    for status in _existing(shell, arguments, create=True):
        with shell.attempt():
            if status.is_dir:
                raise errors.IsDirectoryError(status.path)
            if status.size:
                raise errors.PathError(status.path, "Not a zero-length file")
            shell.client.set_attributes(status.path, modified_ms=time.time_ns() // 1_000_000)
