"""`dfs`: Hadoop's file shell, for this store. A command's module is imported only when it runs."""

import signal
import sys
from typing import NoReturn

import click

from pyhdfs_lite import console

COMMANDS = {
    "ls": ("listing:ls", "List files and folders."),
    "put": ("copying:put", "Copy local files, or stdin, into the store."),
    "get": ("copying:get", "Copy files to this machine."),
    "cat": ("content:cat", "Print files."),
    "text": ("content:text", "Print files, decompressed."),
    "head": ("content:head", "Print the first kilobyte of a file."),
    "tail": ("content:tail", "Print the last kilobyte of a file."),
    "cp": ("copying:cp", "Copy files within the store."),
    "mv": ("changing:mv", "Move or rename files and folders."),
    "rm": ("changing:rm", "Move files to the trash."),
    "mkdir": ("changing:mkdir", "Make folders."),
    "rmdir": ("changing:rmdir", "Remove empty folders."),
    "touch": ("changing:touch", "Set modification times, making files that are missing."),
    "touchz": ("changing:touchz", "Make empty files."),
    "appendToFile": ("copying:append_to_file", "Add local files, or stdin, to the end of a file."),
    "getmerge": ("copying:getmerge", "Join files into one local file."),
    "copyFromLocal": ("copying:put", "The same as put."),
    "copyToLocal": ("copying:get", "The same as get."),
    "du": ("usage:du", "Show the space that paths take."),
    "df": ("usage:df", "Show the store's capacity and free space."),
    "count": ("usage:count", "Count folders, files and bytes."),
    "stat": ("listing:stat", "Print a path's attributes, in a format."),
    "test": ("listing:test", "Exit with 0 if a path exists, or is of a kind."),
    "find": ("listing:find", "Find paths by name."),
    "checksum": ("content:checksum", "Print the CRC32C of files."),
    "setrep": ("attributes:setrep", "Change how many replicas files have."),
    "chmod": ("attributes:chmod", "Record a mode."),
    "chown": ("attributes:chown", "Record an owner."),
    "chgrp": ("attributes:chgrp", "Record a group."),
    "trash": ("trash:trash", "List what can be brought back."),
    "undelete": ("trash:undelete", "Bring a path back from the trash."),
    "expunge": ("trash:expunge", "Empty the trash."),
    "fsck": ("fsck:fsck", "Check that every block has its replicas."),
    "admin": ("admin:admin", "Report on the store, and look after it."),
    "help": ("helping:help_", "Show the help of a command."),
    "completion": ("helping:completion", "Print the script that makes Tab complete paths."),
}

_OTHER_NAMES = {"dfsadmin": "admin", "usage": "help"}
_RETIRED = {"rmr": "rm -r", "lsr": "ls -R", "dus": "du -s"}


class Commands(console.LazyGroup):
    """Takes `-put`, and `dfs -put` as it follows `hdfs`, for `put`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args, at = args[1:] if args[:1] in (["dfs"], ["fs"]) else list(args), 0
        while at < len(args) and args[at].startswith("-D"):
            at += 2 if args[at] == "-D" else 1
        if at < len(args) and args[at] != "-h" and not args[at].startswith("--"):
            name = args[at].removeprefix("-")
            args[at] = _OTHER_NAMES.get(name, name)
        return super().parse_args(ctx, args)


dfs = click.version_option(package_name="mrcluster", message="%(package)s %(version)s")(
    Commands(
        "dfs",
        {name: (f"{__name__}.{target}", text) for name, (target, text) in COMMANDS.items()},
        hints=_RETIRED,
        params=[
            click.Option(
                ["-D", "defines"],
                multiple=True,
                metavar="KEY=VALUE",
                help="Change a setting for this command, such as dfs.replication=2.",
            )
        ],
        help="Work with the files in the store. Commands are Hadoop's: `dfs -ls /` works too. "
        "Relative paths start at /user/NAME. Quote globs, so that your shell leaves them alone.",
    )
)


def main() -> NoReturn:
    # Unwinding removes a half-written local file, and frees an upload's lease at once.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    console.main(dfs)
