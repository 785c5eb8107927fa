"""Find a cluster that `docker compose up` started, and the way to it from the host."""

import io
import os
import tarfile
from contextlib import closing
from typing import Any

from mrcluster.launch.connection import CLIENT_FILE, Addresses, Connection
from mrcluster.launch.roles import HEAD_ROLES, PORTS
from pyhdfs_lite.errors import SettingsError, UnavailableError

PROJECT, ROLE = "com.docker.compose.project", "mrcluster.role"
HOME = "/etc/mrcluster"


def find_connection() -> Connection:
    try:
        import docker
    except ImportError:
        raise SettingsError("This needs the `docker` package: pip install docker") from None
    try:
        with closing(docker.from_env()) as client:
            servers = _servers(client.containers.list(filters={"label": ROLE}, ignore_removed=True))
            chunks, _ = servers["namenode"][0].get_archive(f"{HOME}/{CLIENT_FILE}")
            archive = b"".join(chunks)
    except docker.errors.DockerException as error:
        raise UnavailableError(
            f"Cannot ask Docker for the cluster: {error}. Check that `docker ps` works, and "
            "set DOCKER_HOST if Docker's socket is not in the usual place."
        ) from None
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        file = files.extractfile(CLIENT_FILE)
        inside = Connection.parse(file.read() if file else b"", f"The namenode's {CLIENT_FILE}")
    published = {role: tuple(_published(role, c) for c in each) for role, each in servers.items()}
    addresses = Addresses(
        published["namenode"],
        published["coordinator"],
        f"https://{published['web'][0]}",
        # The host cannot count on reaching containers: on Docker Desktop it never can.
        relay=True,
    )
    return Connection(addresses, inside.credentials)


def _servers(containers: list[Any]) -> dict[str, list[Any]]:
    """The containers with published ports, by role, of the one project that is meant."""
    projects = sorted({container.labels[PROJECT] for container in containers})
    project = os.environ.get("COMPOSE_PROJECT_NAME")
    if not project and len(projects) > 1:
        raise SettingsError(
            f"Several clusters are running: {', '.join(projects)}. "
            "Set COMPOSE_PROJECT_NAME to the one you mean."
        )
    ours = [c for c in containers if project in (None, "", c.labels[PROJECT])]
    ours.sort(key=lambda container: container.name)
    found = {role: [c for c in ours if c.labels[ROLE] == role] for role in HEAD_ROLES}
    for role in HEAD_ROLES:
        if not found[role]:
            where = f" in the Compose project `{project}`" if project else ""
            raise UnavailableError(
                f"No {role} container is running{where}. Start it with `docker compose up -d`."
            )
    return found


def _published(role: str, container: Any) -> str:
    bindings = container.ports.get(f"{PORTS[role]}/tcp")
    if not bindings:
        raise UnavailableError(
            f"The {role} container does not publish port {PORTS[role]}, or keeps restarting. "
            f"See `docker compose logs {role}`."
        )
    host = bindings[0]["HostIp"]
    return f"{'127.0.0.1' if host in ('', '0.0.0.0', '::') else host}:{bindings[0]['HostPort']}"
