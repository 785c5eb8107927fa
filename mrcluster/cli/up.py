import click

from mrcluster.cli.cluster_options import cluster_settings, mention_previous
from mrcluster.launch.local import LocalCluster
from mrcluster.launch.options import MAX_LOCAL_NODES, MAX_STANDBYS
from pyhdfs_lite.home import default_home


@click.command("up")
@click.option(
    "--nodes",
    type=click.IntRange(1, MAX_LOCAL_NODES),
    help="How many nodes, each a datanode with a worker.  [default: 4]",
)
@click.option(
    "--standbys",
    type=click.IntRange(0, MAX_STANDBYS),
    help="How many spare namenodes and coordinators. Needs --database.  [default: 0]",
)
@cluster_settings
def command(nodes: int | None, standbys: int | None, defines: dict[str, str]) -> None:
    """Start a cluster on this machine, in the background.

    Run again, it starts whatever is down, with the same options and data. Changing an option
    that servers read restarts them.
    """
    cluster = LocalCluster(default_home())
    outcome = cluster.up(nodes, defines, standbys)
    members = cluster.members()
    if outcome.restarted:
        did = "Restarted the cluster with its new settings"
    elif len(outcome.started) == len(members):
        did = "Started the cluster"
    elif outcome.started:
        did = f"Started {', '.join(member.name for member in outcome.started)}"
    else:
        did = "The cluster is already running"
    web = next(member for member in members if member.role == "web")
    click.echo(
        f"{did}.\n"
        f"  nodes  {sum(member.role == 'datanode' for member in members)}\n"
        f"  data   {cluster.root}\n"
        f"  web    http://{web.address}  (`mrctl ui` opens it, signed in)\n"
        "`dfs` and `mrctl submit` now use it. `mrctl down` stops it and keeps the data.",
        err=True,
    )
    mention_previous(outcome.previous)
