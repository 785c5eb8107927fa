"""trash, undelete and expunge."""

import operator
import shlex
from collections.abc import Sequence

import click

from pyhdfs_lite import errors, globs, paths
from pyhdfs_lite.cli import formats
from pyhdfs_lite.cli.shell import PATH, Shell, any_paths, as_json, command, flag, human, some_paths


@command
@human
@as_json
@any_paths
def trash(shell: Shell, arguments: Sequence[str], human: bool, as_json: bool) -> None:
    """List what is in the trash, oldest first: all of it, or what was at, in or above PATH."""
    wanted = [shell.absolute(argument) for argument in arguments or ["/"]]
    entries = [
        entry
        for entry in shell.client.trash()
        if any(
            paths.is_within(entry.status.path, path) or paths.is_within(path, entry.status.path)
            for path in wanted
        )
    ]
    if as_json:
        return formats.print_json(
            [
                {"id": id_, "deleted_ms": deleted, "expires_ms": expires, **formats.record(status)}
                for id_, status, deleted, expires in entries
            ]
        )
    rows = [
        (
            entry.id,
            formats.minute(entry.deleted_ms),
            formats.minute(entry.expires_ms),
            "-" if entry.status.is_dir else formats.size(entry.status.size, human),
            entry.status.path + "/" * entry.status.is_dir,
        )
        for entry in entries
    ]
    if rows:
        for line in formats.table([("ID", "DELETED", "EXPIRES", "SIZE", "PATH"), *rows], (0, 3)):
            shell.print(line)


@command
@click.option("--to", "target", type=PATH, help="Bring it back under another path.")
@click.option(
    "--id",
    "entry_id",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    metavar="ID",
    help="Take this entry of `dfs trash`, not the newest.",
)
@some_paths
def undelete(shell: Shell, arguments: Sequence[str], target: str | None, entry_id: int) -> None:
    """Bring back what was last removed from, or replaced at, each path.

    The path may lie inside a folder that was removed. A glob matches what `dfs trash` lists.
    """
    if len(arguments) > 1 and (target or entry_id):
        raise click.UsageError("--to and --id take one path.")
    shell.advice[errors.NotFoundError] = "`dfs trash` lists what can be brought back."
    for argument in arguments:
        with shell.attempt():
            try:
                _restore(shell, argument, target, entry_id)
            except errors.NotFoundError:
                if target or entry_id or not (matches := _matching_entries(shell, argument)):
                    raise
                for path in matches:
                    with shell.attempt():
                        _restore(shell, path, None, 0)


def _restore(shell: Shell, argument: str, target: str | None, entry_id: int) -> None:
    try:
        shell.client.undelete(shell.absolute(argument), target=target, entry_id=entry_id)
    except errors.AlreadyExistsError as error:
        old, spare = shlex.quote(argument), shlex.quote(f"{error.path}.restored")
        advice = f"Bring it back under another path, with `dfs undelete --to {spare} {old}`."
        if (existing := shell.look_up(error.path)) and existing.is_dir:
            entries = shlex.quote(f"{error.path}.restored/*")
            advice += f" Then `dfs mv {entries} {shlex.quote(error.path)}` merges the two."
        shell.report(error, advice)
    else:
        shell.say(f"Restored {target or argument}")


def _matching_entries(shell: Shell, pattern: str) -> list[str]:
    if not globs.has_magic(pattern):
        return []
    options = [
        list(map(globs.matcher, paths.split(shell.client.absolute(plain))))
        for plain in filter(None, globs.expand_braces(pattern))
    ]

    def matches(path: str) -> bool:
        names = paths.split(path)
        return any(
            len(tests) == len(names) and all(map(operator.call, tests, names)) for tests in options
        )

    return sorted(filter(matches, {entry.status.path for entry in shell.client.trash()}))


@command
@flag("-immediate", "immediate", help="Delete all that is in the trash, beyond recovery.")
def expunge(shell: Shell, immediate: bool) -> None:
    """With -immediate, empty the trash of every user."""
    if immediate:
        shell.client.empty_trash()
    else:
        shell.say("What expires is deleted without this command. -immediate empties the trash now.")
