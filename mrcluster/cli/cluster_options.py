"""What the commands that set up a cluster share."""

import functools
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pyhdfs_lite.settings import parse_defines


def cluster_settings(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that set a cluster's settings. They reach `function` as one `defines`."""

    @click.option("--block-size", metavar="SIZE", help="Of new files.  [default: 64M]")
    @click.option("--replication", metavar="N", help="Copies of each block.  [default: 3]")
    @click.option(
        "--database",
        metavar="URL",
        envvar="MRCLUSTER_DATABASE",
        show_envvar=True,
        help="Keep the namespace and the jobs in PostgreSQL.  [default: SQLite]",
    )
    @click.option("-D", "pairs", metavar="KEY=VALUE", multiple=True, help="Save any other setting.")
    @functools.wraps(function)
    def wrapper(
        block_size: str | None,
        replication: str | None,
        database: str | None,
        pairs: tuple[str, ...],
        **others: Any,
    ) -> None:
        named = {
            "store.block_size": block_size,
            "store.replication": replication,
            "store.database": database,
        }
        given = {key: value for key, value in named.items() if value is not None}
        function(defines={**parse_defines(pairs), **given}, **others)

    return wrapper


def mention_previous(connection_file: Path | None) -> None:
    if connection_file:
        back = shlex.join(["mrctl", "connect", str(connection_file)])
        click.echo(f"To go back to the cluster that you used before: {back}", err=True)
