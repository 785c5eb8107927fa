"""ls, stat, test and find."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import click

from pyhdfs_lite import globs
from pyhdfs_lite.cli import formats
from pyhdfs_lite.cli.shell import (
    PATH,
    Shell,
    any_paths,
    as_json,
    below,
    command,
    flag,
    harmless,
    human,
    printable,
)
from pyhdfs_lite.client import FileStatus

Entry = tuple[FileStatus, str]


class _Columns:
    """Widths grow to fit each folder before it is printed, and never shrink."""

    def __init__(self, human: bool) -> None:
        self._human, self._widths = human, [3, 0, 0, 10]

    def fit(self, entries: Sequence[Entry]) -> None:
        cells = ((s.replication, s.owner, s.group, s.size) for s, _ in entries)
        for at, column in enumerate(zip(*cells, strict=True)):
            self._widths[at] = max(self._widths[at], *(len(str(cell)) for cell in set(column)))

    def line(self, s: FileStatus, shown: str) -> str:
        replicas, owner, group, size = self._widths
        return (
            f"{formats.permissions(s)} {'-' if s.is_dir else s.replication:>{replicas}} "
            f"{s.owner:<{owner}} {s.group:<{group}} {formats.size(s.size, self._human):>{size}} "
            f"{formats.minute(s.modified_ms)} {shown}"
        )


@command
@flag("-C", "bare", help="Print only the paths.")
@flag("-d", "itself", help="List a folder itself, not its entries.")
@human
@flag("-q", "quote", help="Print ? for control characters, as on a terminal.")
@flag("-R", "recursive", help="List subfolders too.")
@flag("-t", "by_time", help="Sort by time, newest first.")
@flag("-S", "by_size", help="Sort by size, largest first.")
@flag("-r", "reverse", help="Reverse the order.")
@harmless("-l")
@as_json
@any_paths
def ls(shell: Shell, arguments: Sequence[str], as_json: bool, human: bool, **flags: bool) -> None:
    """List files and folders: mode, replicas, owner, group, size, time and path."""
    columns = _Columns(human)

    def order(entry: Entry) -> int | str:
        status = entry[0]
        if flags["by_time"]:
            return -status.modified_ms
        return -status.size if flags["by_size"] else status.path

    def entries_of(folder: FileStatus, shown: str) -> Iterator[Entry]:
        entries = []
        with shell.attempt():
            entries = [(s, below(shown, s.name)) for s in shell.client.listdir(folder.path)]
        entries.sort(key=order, reverse=flags["reverse"])
        columns.fit(entries)
        if entries and not (as_json or flags["bare"] or flags["recursive"]):
            shell.print(f"Found {len(entries)} items")
        for entry in entries:
            yield entry
            if flags["recursive"] and entry[0].is_dir:
                yield from entries_of(*entry)

    def listed() -> Iterator[Entry]:
        for argument in arguments or ["."]:
            matches = sorted(shell.matches([argument]), key=order, reverse=flags["reverse"])
            for entry in matches:
                if entry[0].is_dir and not flags["itself"]:
                    yield from entries_of(*entry)
                else:
                    columns.fit([entry])
                    yield entry

    if as_json:
        formats.print_json([formats.record(status) for status, _ in listed()])
        return
    for status, shown in listed():
        line = shown if flags["bare"] else columns.line(status, shown)
        shell.print(printable(line) if flags["quote"] else line)


def _second(status: FileStatus) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.modified_ms // 1000))


_FIELDS: dict[str, Callable[[FileStatus], object]] = {
    "a": lambda s: f"{s.mode:o}",
    "A": lambda s: formats.permissions(s)[1:],
    "b": lambda s: s.size,
    "F": lambda s: "directory" if s.is_dir else "regular file",
    "g": lambda s: s.group,
    "n": lambda s: s.name,
    "o": lambda s: s.block_size,
    "r": lambda s: s.replication,
    "u": lambda s: s.owner,
    "x": _second,
    "X": lambda s: s.modified_ms,
    "y": _second,
    "Y": lambda s: s.modified_ms,
}


@command
@as_json
@click.argument("arguments", metavar="[FORMAT] PATH...", nargs=-1, required=True)
def stat(shell: Shell, arguments: Sequence[str], as_json: bool) -> None:
    """Print attributes of paths.

    FORMAT takes %n name, %F type, %b bytes, %o block size, %r replicas, %u owner, %g group, %a and
    %A mode, and the modification time as %y (UTC, the default) or %Y (milliseconds).
    """
    template = "%y"
    if "%" in arguments[0] and len(arguments) > 1:
        template, *arguments = arguments
    statuses = [status for status, _ in shell.matches(map(PATH, arguments))]
    if as_json:
        formats.print_json([formats.record(status) for status in statuses])
        return

    def field(status: FileStatus, match: re.Match[str]) -> str:
        return shell.clean(str(_FIELDS[match[1]](status))) if match[1] in _FIELDS else match[1]

    for status in statuses:
        print(re.sub(r"%(.?)", partial(field, status), template))


@partial(command, error_code=3)
@flag("-e", help="It exists.")
@flag("-d", help="It is a folder.")
@flag("-f", help="It is a file.")
@flag("-s", help="Its size is not zero.")
@flag("-z", help="Its size is zero.")
@flag("-r", help="It can be read: the same as -e.")
@flag("-w", help="It can be written: the same as -e.")
@click.argument("path", type=PATH)
def test(shell: Shell, path: str, **flags: bool) -> None:
    """Print nothing, and exit with 0 if the test holds or 1 if it does not.

    If the store gives no answer, as in an outage, it says why and exits with 3.
    """
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) != 1:
        raise click.UsageError("Give exactly one test, such as -e.")

    def holds(s: FileStatus) -> bool:
        tests = {"d": s.is_dir, "f": not s.is_dir, "s": s.size > 0, "z": s.size == 0}
        return tests.get(chosen[0], True)

    found = shell.client.glob(path)
    shell.failed = not (found and all(map(holds, found)))


def _find_expression(shell: Shell, words: list[str]) -> list[Callable[[FileStatus, str], bool]]:
    """Tests and actions, to apply in order until one is false."""

    def named(pattern: str, fold: Callable[[str], str]) -> Callable[[FileStatus, str], bool]:
        options = [globs.matcher(each) for each in globs.expand_braces(fold(pattern))]
        return lambda status, _: any(matches(fold(status.name)) for matches in options)

    def printing(end: str) -> Callable[[FileStatus, str], bool]:
        return lambda _, shown: bool(sys.stdout.write(shell.clean(shown) + end))

    steps, prints = [], False
    while words:
        match words:
            case ["-a" | "-and", *words]:
                pass
            case ["-name" | "-iname" as kind, pattern, *words]:
                steps.append(named(pattern, str.lower if kind == "-iname" else str))
            case ["-type", "d" | "f" as kind, *words]:
                steps.append(_is_dir if kind == "d" else _is_file)
            case ["-print" | "-print0" as kind, *words]:
                steps.append(printing("\n" if kind == "-print" else "\0"))
                prints = True
            case _:
                raise click.UsageError(f"Cannot read the expression at `{' '.join(words)}`.")
    return steps if prints else [*steps, printing("\n")]


def _is_dir(status: FileStatus, _: str) -> bool:
    return status.is_dir


def _is_file(status: FileStatus, _: str) -> bool:
    return not status.is_dir


@partial(command, ignore_unknown_options=True, help_option_names=["--help"])
@click.argument("words", metavar="[PATH]... [EXPRESSION]...", type=click.UNPROCESSED, nargs=-1)
def find(shell: Shell, words: Sequence[str]) -> None:
    """Print each path at or below PATH for which the whole expression holds.

    It may have -name GLOB, -iname GLOB, -type f, -type d, -print and -print0.
    """
    count = next((at for at, word in enumerate(words) if word.startswith("-")), len(words))
    steps = _find_expression(shell, list(words[count:]))
    for top, shown in shell.matches(map(PATH, words[:count] or ["."])):
        for entry in shell.tree(top, shown):
            all(step(*entry) for step in steps)
