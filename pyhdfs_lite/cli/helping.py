"""help and completion, which need no cluster."""

import click
from click.shell_completion import get_completion_class

from pyhdfs_lite.cli import dfs


@click.command
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.pass_context
def help_(ctx: click.Context, names: tuple[str, ...]) -> None:
    """Show the help of commands, or list them all."""
    root = ctx.find_root()
    if not names:
        click.echo(root.get_help())
    for name in names:
        _, command, _ = dfs.resolve_command(root, [name.removeprefix("-")])
        assert command
        click.echo(click.Context(command, root, name.removeprefix("-")).get_help())


@click.command
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes Tab complete commands, options and paths in the store.

    \b
    In ~/.bashrc:  eval "$(dfs completion bash)"
    """
    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(dfs, {}, "dfs", "_DFS_COMPLETE").source())
