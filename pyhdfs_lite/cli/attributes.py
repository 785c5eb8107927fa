"""setrep, chmod, chown and chgrp."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import partial

import click

from pyhdfs_lite import errors
from pyhdfs_lite.cli.fsck import with_blocks
from pyhdfs_lite.cli.shell import Shell, command, flag, harmless, some_paths
from pyhdfs_lite.client import FileStatus
from pyhdfs_lite.settings import MAX_REPLICATION

recursive = flag("-R", "recursive", help="Change everything below a folder too.")

_CLAUSE = re.compile(r"([ugoa]*)([-+=])([rwxXt]*)")
_WHO = {"u": 0o700, "g": 0o070, "o": 0o1007, "a": 0o1777}
_WHAT = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0o111, "t": 0o1000}


def _trees(shell: Shell, arguments: Sequence[str], recursive: bool) -> Iterator[FileStatus]:
    for top in shell.matches(arguments):
        yield from (status for status, _ in (shell.tree(*top) if recursive else [top]))


@command
@flag("-w", "wait", help="Wait until every block has that many.")
@harmless("-R")
@click.argument("replicas", type=click.IntRange(1, MAX_REPLICATION))
@some_paths
def setrep(shell: Shell, replicas: int, arguments: Sequence[str], wait: bool) -> None:
    """Set how many replicas the files at or below each path have."""
    files = []
    for top, top_shown in shell.matches(arguments):
        with shell.attempt():
            shell.client.set_attributes(top.path, replication=replicas)
            for status, shown in shell.tree(top, top_shown):
                if not status.is_dir:
                    shell.print(f"Replication {replicas} set: {shown}")
                    files.append(status)
    while wait and (files := _unsettled(shell, files, replicas)):
        nodes = shell.client.admin.report().datanodes
        usable = sum(node.state == "live" and node.service == "in service" for node in nodes)
        if usable < replicas:
            raise errors.ClusterError(
                f"{replicas} replicas need as many datanodes, and {usable} are up. "
                "The setting is kept, and the copies are made once there are enough."
            )
        time.sleep(0.2)


def _unsettled(shell: Shell, files: list[FileStatus], replicas: int) -> list[FileStatus]:
    waiting = []
    for file, blocks in with_blocks(shell.client, files):
        if any(not (block.nodes or block.stale_nodes) for block in blocks):
            shell.report(errors.PathError(file.path, "A block has no good replica to copy"))
        elif any(len(block.nodes) != replicas for block in blocks):
            waiting.append(file)
    return waiting


def changed_mode(text: str, status: FileStatus) -> int:
    """Apply `644` or `u+x,go-w` to a path's mode."""
    if re.fullmatch("[01]?[0-7]{3}", text):
        return int(text, 8)
    mode = status.mode
    for clause in map(_CLAUSE.fullmatch, text.split(",")):
        if not clause:
            raise click.UsageError(f"{text} is not a mode. Write it like 644, +x or u+w,go-r.")
        who = what = 0
        for letter in clause[1] or "a":
            who |= _WHO[letter]
        for letter in clause[3]:
            if letter != "X" or status.is_dir or mode & 0o111:
                what |= _WHAT[letter]
        bits = who & what
        mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~who | bits}[clause[2]]
    return mode


@partial(command, ignore_unknown_options=True)
@recursive
@click.argument("mode")
@some_paths
def chmod(shell: Shell, mode: str, arguments: Sequence[str], recursive: bool) -> None:
    """Record a mode, such as 644 or u+x. Modes are shown, and never enforced."""
    for status in _trees(shell, arguments, recursive):
        with shell.attempt():
            shell.client.set_attributes(status.path, mode=changed_mode(mode, status))


def _set_owner(
    shell: Shell, arguments: Sequence[str], recursive: bool, owner: str, group: str
) -> None:
    for status in _trees(shell, arguments, recursive):
        with shell.attempt():
            shell.client.set_attributes(status.path, owner=owner or None, group=group or None)


@command
@recursive
@click.argument("names", metavar="[OWNER][:GROUP]")
@some_paths
def chown(shell: Shell, names: str, arguments: Sequence[str], recursive: bool) -> None:
    """Record an owner, a group or both. They are shown, and grant nothing."""
    owner, _, group = names.partition(":")
    _set_owner(shell, arguments, recursive, owner, group)


@command
@recursive
@click.argument("group")
@some_paths
def chgrp(shell: Shell, group: str, arguments: Sequence[str], recursive: bool) -> None:
    """Record a group. It is shown, and grants nothing."""
    _set_owner(shell, arguments, recursive, "", group)
