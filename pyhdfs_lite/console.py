"""What `dfs` and `mrctl` share: commands that load on use, and how a failure reaches the terminal.

An error is meant for the user, and shown without a stack trace, if it is an `OSError` or has an
`exit_code`: 1 for a failure, 2 for wrong usage. Anything else is a bug of ours and keeps its trace.
"""

import gc
import os
import pkgutil
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import click

_ALLOCATIONS_PER_COLLECTION = 100_000
WINDOWS_MESSAGE = (
    "mrcluster runs on Linux and macOS. On Windows, install it inside WSL (`wsl --install`), "
    "or start a cluster with `docker compose up` and use `docker compose run --rm client`."
)


class LazyGroup(click.Group):
    """A group that imports only the command that runs, and none for `--help`.

    `commands` maps each name to `("module:attribute", one line of help)`, in listing order.
    `hints` maps the names that people guess to what they should type.
    """

    def __init__(
        self,
        name: str,
        commands: Mapping[str, tuple[str, str]],
        hints: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        options.setdefault("context_settings", {"help_option_names": ["-h", "--help"]})
        # The placeholders serve the listing, and click's suggestions for a misspelt name.
        listed = [click.Command(key, short_help=text) for key, (_, text) in commands.items()]
        super().__init__(name, listed, **options)
        self._hints = hints or {}
        self._targets = {key: target for key, (target, _) in commands.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self._hints and not ctx.resilient_parsing:
            hint = f"{self.name} {self._hints[args[0]]}"
            raise click.UsageError(f"In place of {args[0]}, use `{hint}`.", ctx)
        name, command, rest = super().resolve_command(ctx, args)
        if name in self._targets:
            command = pkgutil.resolve_name(self._targets[name])
        return name, command, rest


def describe(error: BaseException) -> str:
    """The message of an error, without the `[Errno 2]` that Python puts before the system's."""
    if isinstance(error, OSError) and error.strerror and str(error).startswith("[Errno"):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def run(command: click.Command, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command line and exit with its code."""
    if os.name == "nt":
        sys.exit(WINDOWS_MESSAGE)
    try:
        code = command.main(arguments, standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        code = 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has had enough. Python would complain once more when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    except Exception as error:
        code = getattr(error, "exit_code", 1 if isinstance(error, OSError) else None)
        if code is None:
            raise
        click.echo(f"Error: {describe(error)}", err=True)
    sys.exit(code if isinstance(code, int) else 0)


def main(command: click.Command) -> NoReturn:
    """`run`, in a process that exists for this command alone.

    Nearly all that a short command allocates is imported code, which is never garbage. Searching
    it for cycles, as it loads and again at exit, would take a tenth of the command's time.
    """
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        run(command)
    finally:
        gc.freeze()
