"""put, get, cp, appendToFile and getmerge."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

import click

from pyhdfs_lite import errors, globs
from pyhdfs_lite.cli.progress import Bar
from pyhdfs_lite.cli.shell import PATH, PathOrLocal, Shell, command, flag, harmless, local_path
from pyhdfs_lite.client import FileStatus
from pyhdfs_lite.settings import parse_size
from pyhdfs_lite.transfer import Transfer, saving

LOCAL = click.Path(readable=False)


def _copy_options(function: Any) -> Any:
    function = harmless("-t", "-q", takes_value=True)(function)
    function = flag("-p", "preserve", help="Keep modification times and modes.")(function)
    return flag("-f", "overwrite", help="Replace files that exist.")(function)


def _layout_options(function: Any) -> Any:
    function = harmless("-d")(function)
    function = click.option("--block-size", type=parse_size, metavar="SIZE", help="Such as 128M.")(
        function
    )
    return click.option("--replication", type=int, help="Replicas of each block.")(function)


@contextmanager
def _transfer(shell: Shell, **options: Any) -> Iterator[Transfer]:
    shell.advice[errors.AlreadyExistsError] = "Add -f to replace it."
    with Bar(shell.name) as bar:
        yield Transfer(
            shell.client,
            on_total=bar.expect,
            on_bytes=bar.advance,
            on_error=shell.report,
            **options,
        )


def _local_matches(shell: Shell, arguments: Sequence[str]) -> list[str]:
    """Expand globs that were quoted. A name that exists beats a glob."""
    found = []
    for argument in map(local_path, arguments):
        matches = [each.path for each in globs.find_local(argument)]
        if not matches:
            shell.report(errors.NotFoundError(argument), "It was looked for on this machine.")
        found += matches
    return found


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 1 << 20), b"")


def _reads_stdin(sources: Sequence[str]) -> bool:
    if "-" in sources and len(sources) > 1:
        raise click.UsageError("`-`, for stdin, must be the only source.")
    return "-" in sources


@command
@_copy_options
@_layout_options
@click.argument("arguments", metavar="LOCAL... [PATH]", type=LOCAL, nargs=-1, required=True)
def put(shell: Shell, arguments: Sequence[str], preserve: bool, **options: Any) -> None:
    """Copy local files and folders into the store. `-` is stdin.

    A PATH that ends in a slash is a folder, and is made if it is missing. Each file appears
    whole or not at all, and one that -f replaces goes to the trash.
    """
    *sources, destination = arguments if len(arguments) > 1 else [*arguments, "."]
    destination = PATH(destination)
    if _reads_stdin(sources):
        shell.advice[errors.AlreadyExistsError] = "Add -f to replace it."
        status = shell.look_up(destination)
        if destination.endswith("/") or (status and status.is_dir):
            shell.advice[errors.IsDirectoryError] = "Stdin has no name: give the file's whole path."
            raise errors.IsDirectoryError(shell.absolute(destination))
        shell.check_parent(destination)
        with Bar(shell.name) as bar, shell.client.create(destination, **options) as writer:
            writer.writelines(bar.counting(_pieces(sys.stdin.buffer)))
        return
    sources = _local_matches(shell, sources)
    targets = shell.targets([os.path.basename(os.path.abspath(s)) for s in sources], destination)
    with _transfer(shell, preserve=preserve, **options) as transfer:
        transfer.upload(zip(sources, targets, strict=True))


def _local_targets(shell: Shell, names: Sequence[str], destination: str) -> list[str]:
    if names and destination.endswith("/"):
        os.makedirs(destination, exist_ok=True)
    if not names or os.path.isdir(destination):
        return [os.path.join(destination, name) for name in names]
    if len(names) == 1 and os.path.isdir(os.path.dirname(destination) or "."):
        return [destination]
    advice = "To have a local folder made, give its path with a slash at the end."
    shell.advice[errors.NotFoundError] = advice
    exists = os.path.exists(destination)
    raise (errors.NotDirectoryError if exists else errors.NotFoundError)(destination)


@command
@_copy_options
@harmless("-ignoreCrc")
@click.argument("arguments", metavar="PATH... [LOCAL]", type=PathOrLocal(), nargs=-1, required=True)
def get(shell: Shell, arguments: Sequence[str], **options: Any) -> None:
    """Copy files and folders to this machine. Each file appears whole or not at all."""
    *patterns, destination = arguments if len(arguments) > 1 else [*arguments, "."]
    if destination == "-":
        raise click.UsageError("`dfs cat` prints files. For a file named -, write ./-")
    sources = [status for status, _ in shell.matches(map(PATH, patterns))]
    targets = _local_targets(shell, [s.name for s in sources], local_path(destination))
    with _transfer(shell, **options) as transfer:
        transfer.download(zip(sources, targets, strict=True))


@command
@_copy_options
@_layout_options
@click.argument("patterns", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.argument("destination", type=PATH)
def cp(shell: Shell, patterns: Sequence[str], destination: str, **options: Any) -> None:
    """Copy files and folders within the store."""
    sources = [status for status, _ in shell.matches(patterns)]
    targets = shell.targets([source.name for source in sources], destination)
    with _transfer(shell, **options) as transfer:
        transfer.copy(zip(sources, targets, strict=True))


@command
@harmless("-n")
@click.argument("sources", metavar="LOCAL...", type=LOCAL, nargs=-1, required=True)
@click.argument("path", type=PATH)
def append_to_file(shell: Shell, sources: Sequence[str], path: str) -> None:
    """Add local files, or stdin (`-`), to the end of a file, which is made if it is missing.

    Either all of it is added or none.
    """
    if not (from_stdin := _reads_stdin(sources)):
        sources = _local_matches(shell, sources)
    if shell.failed:
        return
    begin: Callable[[str], Any] = shell.client.append
    if not shell.look_up(path):
        begin = shell.client.create
    with Bar(shell.name) as bar, begin(path) as writer:
        for source in sources:
            with ExitStack() as stack:
                file = sys.stdin.buffer if from_stdin else stack.enter_context(open(source, "rb"))
                writer.writelines(bar.counting(_pieces(file)))


@command
@flag("-nl", "newline", help="Add a newline after each file.")
@flag("-skip-empty-file", "skip_empty", help="Add no newline for an empty file.")
@click.argument("patterns", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.argument("destination", metavar="LOCAL", type=LOCAL)
def getmerge(
    shell: Shell, patterns: Sequence[str], destination: str, newline: bool, skip_empty: bool
) -> None:
    """Join files into one local file, which is replaced if it exists.

    A folder stands for the files in it, by name. Its subfolders are left out.
    """
    files = list[FileStatus]()
    for status, _ in shell.matches(patterns):
        files += (each for each in shell.client.listdir(status.path) if not each.is_dir)
    if shell.failed:
        return
    with Bar(shell.name) as bar, saving(local_path(destination), overwrite=True) as merged:
        bar.expect(sum(file.size for file in files))
        for file in shell.client.open_many(files):
            merged.writelines(bar.counting(file.pieces()))
            if newline and (file.size or not skip_empty):
                merged.write(b"\n")
