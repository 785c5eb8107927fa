"""What every command shares: the client, path arguments, and going on after one path fails."""

import functools
import os
import posixpath
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from pyhdfs_lite import errors, paths
from pyhdfs_lite.client import Client, FileStatus
from pyhdfs_lite.settings import Settings, parse_defines

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_URL = re.compile(r"(?!dfs:)(?:[a-z][a-z0-9+]+://[^/]*|file:(?=/))(.*)", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class StorePath(click.ParamType):  # type: ignore[type-arg]
    name = "path"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if url := _URL.fullmatch(value):
            if value.startswith("hdfs://") and url[1]:
                return url[1]
            self.fail(
                f"{value} is not a path in the store. Write it as {url[1] or '/'}; "
                "`dfs put` and `dfs get` copy local files.",
                param,
                ctx,
            )
        return value

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        start = incomplete.rpartition("/")[2]
        folder = incomplete.removesuffix(start)
        try:
            settings = Settings.load()
            with Client(replace(settings, store=replace(settings.store, retry_s=0))) as client:
                found = [s for s in client.listdir(folder or ".") if s.name.startswith(start)]
                if len(found) == 1 and found[0].is_dir:
                    # Two choices keep the shell from ending the word after the slash.
                    top = f"{folder}{found[0].name}/"
                    inside = [top + s.name + "/" * s.is_dir for s in client.listdir(found[0].path)]
                    return [CompletionItem(path) for path in (top, *inside)]
        except errors.ClusterError:
            return []
        return [CompletionItem(folder + s.name + "/" * s.is_dir) for s in found]


class PathOrLocal(StorePath):
    """Completes like a path in the store, and leaves it to the command to say if it must be one."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return value


PATH = StorePath()


def local_path(argument: str) -> str:
    if not argument:  # An unset variable, most likely. It must not stand for the current folder.
        raise errors.InvalidPathError("''", "The path is empty")
    return re.sub(r"^file:(//)?(?=/)", "", argument)


def printable(text: str) -> str:
    return _CONTROL.sub("?", text)


class Shell:
    """One run of one command."""

    def __init__(self, name: str, defines: Iterable[str]) -> None:
        self.name, self.failed = name, False
        self.client = Client(Settings.load(defines=parse_defines(defines)))
        self.advice: dict[type[OSError], str] = {}
        """What to do about a kind of error. It is printed once, under the first."""
        self._typed: dict[str, str] = {}
        self.clean: Callable[[str], str] = printable if sys.stdout.isatty() else str
        """Names are anybody's text, so their control characters never reach a terminal."""

    # Output

    def print(self, line: str) -> None:
        sys.stdout.write(f"{self.clean(line)}\n")

    def say(self, message: str) -> None:
        sys.stdout.flush()
        print(printable(message), file=sys.stderr)

    def report(self, error: OSError, advice: str = "") -> None:
        """Show one path's failure as Hadoop's shell does. The command goes on, and exits with 1."""
        self.failed = True
        path = self._typed.get(error.filename, error.filename)
        self.say(f"{self.name}: `{path}': {error.strerror}")
        if advice := advice or self.advice.pop(type(error), ""):
            self.say(f"  {advice}")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Report a failure of one path. Any other, such as an outage, ends the command."""
        try:
            yield
        except OSError as error:
            if error.filename is None:
                raise
            self.report(error)

    # Arguments

    def absolute(self, argument: str) -> str:
        path = self.client.absolute(argument)
        self._typed[path] = argument
        return path

    def look_up(self, argument: str) -> FileStatus | None:
        return self._or_home(self.absolute(argument), self.client.stat_many([argument])[0])

    def glob(self, argument: str) -> list[FileStatus]:
        if found := self.client.glob(argument):
            return found
        return [home] if argument.rstrip("/") == "." and (home := self.look_up(".")) else []

    def _or_home(self, path: str, status: FileStatus | None) -> FileStatus | None:
        """The user's home is made when it is first needed, so that relative paths just work."""
        if not status and path == self.client.home:
            self.client.mkdir(path)
            return self.client.stat(path)
        return status

    def matches(
        self, arguments: Iterable[str], *, missing_ok: bool = False
    ) -> Iterator[tuple[FileStatus, str]]:
        """What each glob matches, with its path in the form that it was typed."""
        for argument in arguments:
            found = []
            with self.attempt():
                found = self.glob(argument)
                if not found and not missing_ok:
                    self.report(errors.NotFoundError(argument), self._about_missing(argument))
            for status in found:
                shown = status.path
                if not argument.startswith(("/", "dfs:/")):
                    shown = posixpath.relpath(shown, self.client.home)
                self._typed[status.path] = shown
                yield status, shown

    def _about_missing(self, argument: str) -> str:
        if os.path.isfile(argument):
            return f"It is on this machine. Copy it in with `dfs put {shlex.quote(argument)}`."
        if not argument.startswith(("/", "dfs:/")):
            return f"Relative paths start at {self.client.home}. `dfs ls` shows what is there."
        return ""

    def files(self, arguments: Iterable[str]) -> list[FileStatus]:
        found = []
        for status, _ in self.matches(arguments):
            if status.is_dir:
                self.report(errors.IsDirectoryError(status.path))
            else:
                found.append(status)
        return found

    def tree(self, top: FileStatus, shown: str) -> Iterator[tuple[FileStatus, str]]:
        """A path, and then everything below it."""
        yield top, shown
        if top.is_dir:
            start = len(paths.join(top.path, ""))
            yield from ((s, below(shown, s.path[start:])) for s in self.client.walk(top.path))

    def check_parent(self, argument: str) -> None:
        """Refuse a new path whose folder is missing: that is usually a slip of the hand."""
        parent = posixpath.dirname(self.absolute(argument))
        status = self._or_home(parent, self.client.stat_many([parent])[0])
        if not status:
            self.advice[errors.NotFoundError] = (
                f"Make its folder first, with `dfs mkdir -p {shlex.quote(parent)}`."
            )
            raise errors.NotFoundError(self.absolute(argument))
        if not status.is_dir:
            raise errors.NotDirectoryError(parent)

    def targets(self, names: Sequence[str], destination: str) -> list[str]:
        """Where sources of these names go: into a folder, or one of them to the path itself.

        A trailing slash means a folder, and makes it.
        """
        if not names:
            return []
        path, status = self.absolute(destination), self.look_up(destination)
        if destination.endswith("/") and not status:
            self.client.mkdir(path)
        elif not (status and status.is_dir):
            if len(names) == 1 and not destination.endswith("/"):
                self.check_parent(destination)
                return [path]
            self.advice[errors.NotFoundError] = "End it with a slash to have the folder made."
            raise (errors.NotDirectoryError if status else errors.NotFoundError)(path)
        return [paths.join(path, name) if name else path for name in names]


def below(shown: str, name: str) -> str:
    return name if shown == "." else paths.join(shown, name)


def command(function: Callable[..., None], error_code: int = 1, **settings: Any) -> click.Command:
    """Make a command of a function whose first argument is the `Shell`.

    It exits with `error_code` on a failure that is not one path's, such as an outage.
    """

    @functools.wraps(function)
    def run(**options: Any) -> None:
        ctx = click.get_current_context()
        try:
            shell = Shell(ctx.info_name or "dfs", ctx.find_root().params["defines"])
            with shell.client, shell.attempt():
                function(shell, **options)
        except errors.ClusterError as error:
            error.exit_code = max(error.exit_code, error_code)
            raise
        ctx.exit(int(shell.failed))

    return click.command(context_settings=settings)(run)


def flag(*names: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(*names, is_flag=True, help=help)


def harmless(*names: str, takes_value: bool = False) -> Callable[[Any], Any]:
    """Accept options of Hadoop's that ask for nothing here."""

    def add(function: Any) -> Any:
        for name in names:
            option = click.option(name, is_flag=not takes_value, expose_value=False, hidden=True)
            function = option(function)
        return function

    return add


as_json = flag("--json", "as_json", help="Print JSON.")
human = flag("-h", "human", help="Show sizes like 1.5 K.")
some_paths = click.argument("arguments", metavar="PATH...", type=PATH, nargs=-1, required=True)
any_paths = click.argument("arguments", metavar="[PATH]...", type=PATH, nargs=-1)
