import shlex

import click

from mrcluster.launch.environment import variables
from pyhdfs_lite.settings import Settings


@click.command("env")
def command() -> None:
    """Print the `export` lines that other tools need to reach the cluster.

    Use it as: eval "$(mrctl env)". The lines hold the cluster's token, which is a secret.
    """
    for name, value in variables(Settings.load()).items():
        click.echo(f"export {name}={shlex.quote(value)}")
