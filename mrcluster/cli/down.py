import click

from mrcluster.launch.local import LocalCluster
from pyhdfs_lite.home import default_home


@click.command("down")
def command() -> None:
    """Stop the cluster that `mrctl up` started, and keep its data."""
    cluster = LocalCluster(default_home())
    if cluster.down():
        message = f"Stopped the cluster. Its data stays in {cluster.root} for the next `mrctl up`."
    else:
        message = f"No cluster that `mrctl up` started is running in {cluster.home}."
    click.echo(message, err=True)
