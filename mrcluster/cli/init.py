import click

from mrcluster.cli.cluster_options import cluster_settings, mention_previous
from mrcluster.launch import connection, setup
from pyhdfs_lite.settings import Settings


@click.command("init")
@click.argument("namenode", metavar="[HOST[:PORT]]", required=False)
@click.option("--coordinator", metavar="HOST[:PORT]", help="If not on the namenode's machine.")
@click.option("--web", metavar="HOST[:PORT]", help="If not on the namenode's machine.")
@click.option("--new-credentials", is_flag=True, help="Replace the token and the certificates.")
@cluster_settings
def command(
    namenode: str | None,
    coordinator: str | None,
    web: str | None,
    new_credentials: bool,
    defines: dict[str, str],
) -> None:
    """Write the settings and credentials of a cluster of several machines.

    HOST is the machine that will run the namenode, by a name that all the others can reach; the
    default is this one. Run again, it keeps the credentials and changes only what you name.

    For standbys, list several hosts with commas, and give --database.
    """
    settings = Settings.load()
    setup.check_home(settings)
    addresses = setup.plan(settings, namenode, coordinator, web)
    previous = None if connection.is_server(settings) else connection.leave(settings)
    fresh = setup.initialise(settings, addresses, defines, new_credentials)
    click.echo(
        f"Wrote the settings to {settings.home}, {'with new' if fresh else 'and kept the'} "
        "credentials.\n"
        f"  namenode     {', '.join(addresses.namenodes)}\n"
        f"  coordinator  {', '.join(addresses.coordinators)}\n"
        f"  web          {addresses.web_url}\n"
        "Servers: copy that folder to each, and start or restart `mrctl serve ROLE` there.\n"
        f"Clients: give each {connection.CLIENT_FILE} from it, a secret, for `mrctl connect FILE`.",
        err=True,
    )
    mention_previous(previous)
