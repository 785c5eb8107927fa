import os
import socket
from pathlib import Path

import click

from mrcluster import logs
from mrcluster.launch import process, roles, serve
from pyhdfs_lite.settings import Settings, parse_defines

FOLDER = click.Path(file_okay=False, path_type=Path, resolve_path=True)


@click.command("serve")
@click.argument("role", type=click.Choice([*roles.PORTS, "node"]))
@click.option("--data-dir", type=FOLDER, help="Keep data in ROLE under it.  [default: HOME/data]")
@click.option("--listen", metavar="HOST:PORT", help="[default: every interface, the usual port]")
@click.option(
    "--node",
    envvar="MRCLUSTER_NODE",
    show_envvar=True,
    help="The name that a datanode and its worker share.  [default: the host name]",
)
@click.option(
    "--advertise",
    metavar="HOST",
    envvar="MRCLUSTER_ADVERTISE",
    show_envvar=True,
    help="How other machines reach this one.  [default: the host name]",
)
@click.option(
    "--rack", envvar="MRCLUSTER_RACK", show_envvar=True, help="Replicas are spread over racks."
)
@click.option(
    "--share",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="How many workers use this machine's cores and memory.",
)
@click.option(
    "--health-dir",
    type=FOLDER,
    envvar="MRCLUSTER_HEALTH_DIR",
    show_envvar=True,
    help="Touch ROLE under it every ten seconds while calls are answered.",
)
@click.option("-D", "pairs", metavar="KEY=VALUE", multiple=True, help="Override a store setting.")
@click.option("--log-file", type=Path, hidden=True)
@click.option("--pid-file", type=Path, hidden=True)
@click.option("--stop-with-stdin", is_flag=True, hidden=True)
def command(
    role: str,
    data_dir: Path | None,
    listen: str | None,
    node: str | None,
    advertise: str | None,
    rack: str | None,
    share: int,
    health_dir: Path | None,
    pairs: tuple[str, ...],
    log_file: Path | None,
    pid_file: Path | None,
    stop_with_stdin: bool,
) -> None:
    """Run one part of a cluster in the foreground, until SIGTERM or Ctrl-C.

    The role `node` runs a datanode and its worker together, as a container needs. It takes no
    --listen.

    $MRCLUSTER_DATABASE takes the place of the setting `store.database`.
    """
    if pid_file:
        process.claim(pid_file)
    if stop_with_stdin:
        serve.stop_with_stdin()
    if role == "node":
        if listen:
            raise click.UsageError("A node has two ports. To choose them, serve each role apart.")
        given = {"data-dir": data_dir, "node": node, "advertise": advertise, "rack": rack}
        given |= {"share": str(share), "health-dir": health_dir}
        options = [f"--{name}={value}" for name, value in given.items() if value]
        raise click.exceptions.Exit(serve.serve_node([*options, *(f"-D{p}" for p in pairs)]))
    # Taken out of the environment, which a worker's tasks would inherit.
    url = os.environ.pop("MRCLUSTER_DATABASE", "")
    settings = Settings.load(
        defines=({"store.database": url} if url else {}) | parse_defines(pairs)
    )
    listen = listen or serve.default_listen(role, settings)
    place = roles.Placement(
        listen=listen,
        data_dir=(data_dir or settings.home / "data") / role,
        node=node or socket.gethostname(),
        advertise=serve.advertised(listen, advertise),
        rack=rack or "",
        share=share,
    )
    logs.configure(settings.section("log", logs.LogSettings), role, place.node, log_file)
    serve.serve(role, settings, place, health_dir)
