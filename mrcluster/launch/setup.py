"""Write the settings and credentials that every server of a cluster of real machines shares."""

import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

from mrcluster.launch import connection, layout, options
from mrcluster.launch.connection import Addresses, Connection
from mrcluster.launch.roles import PORTS
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import SettingsError
from pyhdfs_lite.settings import Settings


def check_home(settings: Settings) -> None:
    """A servers' home is copied to other machines, and `mrctl up` refuses to start in one."""
    if layout.read(settings.home / layout.FOLDER):
        raise SettingsError(
            f"{settings.home} holds the cluster that `mrctl up` made, with its data. "
            "For a cluster of several machines, set MRCLUSTER_HOME to another folder."
        )


def plan(
    settings: Settings, head: str | None, coordinator: str | None, web: str | None
) -> Addresses:
    """Where the servers will be. What is not given stays as it is, or goes with the namenode."""
    if connection.is_server(settings) and settings.store.namenodes and not head:
        known = Addresses.of(settings)
    else:
        namenodes = _addresses(head or socket.gethostname(), "namenode")
        hosts = [address.rpartition(":")[0] for address in namenodes]
        coordinators = _addresses(",".join(hosts), "coordinator")
        known = Addresses(namenodes, coordinators, f"https://{_address(hosts[0], 'web')}")
    return Addresses(
        known.namenodes,
        _addresses(coordinator, "coordinator") if coordinator else known.coordinators,
        f"https://{_address(web, 'web')}" if web else known.web_url,
    )


def initialise(
    settings: Settings, addresses: Addresses, defines: Mapping[str, str], new_credentials: bool
) -> bool:
    """Write what is missing or has changed, and say whether the credentials are new."""
    changes = options.changes_for(defines)
    web_host = urlsplit(addresses.web_url).hostname or ""
    folder = settings.home / connection.OWN_CREDENTIALS
    # The token is saved last, so without it an earlier run was cut short.
    known = connection.is_server(settings) and (folder / "token").exists()
    fresh = new_credentials or not known
    if fresh and known and not settings.store.database_owner:
        owner = connection.stored_credentials(folder).digest
        settings = connection.update(settings, {"store": {"database_owner": owner}})
    if fresh:
        Credentials.generate(tls=True, hosts=[web_host]).save(folder)
    elif (was := settings.section("web", connection.WebSettings).url) and (
        urlsplit(was).hostname != web_host
    ):
        raise SettingsError(
            f"The cluster's certificate was made for {was}. To move the web server to {web_host}, "
            "add --new-credentials."
        )
    settings = connection.update(settings, {"credentials": None, **addresses.sections()})
    connection.update(settings, changes)
    for_clients = connection.stored_credentials(folder).for_client()
    Connection(addresses, for_clients).write(settings.home / connection.CLIENT_FILE)
    return fresh


def _addresses(text: str, role: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_address(each.strip(), role) for each in text.split(",")))


def _address(text: str, role: str) -> str:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.netloc == text and text.isascii() and not set(text) & set("@ "):
            return text if parts.port else f"{text}:{PORTS[role]}"
    except ValueError:
        pass
    raise SettingsError(f"{text!r} is not an address. Write it as HOST or HOST:PORT.")
