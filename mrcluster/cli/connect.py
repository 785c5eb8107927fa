from contextlib import closing
from dataclasses import replace

import click

from mrcluster.cli.cluster_options import mention_previous
from mrcluster.launch import compose, connection
from pyhdfs_lite.proto.ping_pb2 import PingRequest
from pyhdfs_lite.rpc.peer import PING, Peer
from pyhdfs_lite.settings import Settings


@click.command("connect")
@click.argument("source", metavar="docker|FILE")
@click.option(
    "--relay", is_flag=True, help="Send file data through the namenode, never to datanodes."
)
def command(source: str, relay: bool) -> None:
    """Make `dfs` and `mrctl` use a cluster that runs elsewhere.

    `docker` finds the one that `docker compose up` started; COMPOSE_PROJECT_NAME chooses among
    several. FILE is the client.yaml that `mrctl init` wrote, or - to read it from stdin.
    """
    settings = Settings.load()
    if source == "docker":
        found = compose.find_connection()
    else:
        with click.open_file(source, "rb") as file:
            found = connection.Connection.parse(file.read(connection.MAX_FILE_BYTES), source)
    if relay:
        found = replace(found, addresses=replace(found.addresses, relay=True))
    namenodes = found.addresses.namenodes
    with closing(Peer(PING, namenodes, found.credentials, name="the namenode")) as peer:
        # Containers that have only just been started take a moment to listen.
        peer.call("Ping", PingRequest(), timeout_s=10, retry_s=60 if source == "docker" else 0)
    previous = connection.leave(settings, found.addresses)
    connection.adopt(settings, found)
    click.echo(f"`dfs` and `mrctl` now use the cluster at {', '.join(namenodes)}.", err=True)
    mention_previous(previous)
    if connection.is_local(settings):
        click.echo("To go back to the cluster on this machine: mrctl up", err=True)
