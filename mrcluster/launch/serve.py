"""One role in the foreground, as systemd, a container or `mrctl up` runs it."""

import contextlib
import logging
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from mrcluster.launch import roles
from mrcluster.launch.connection import Addresses
from mrcluster.launch.process import MRCTL
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError, SettingsError
from pyhdfs_lite.settings import Settings

log = logging.getLogger(__name__)
HEALTH_INTERVAL_S, HEALTH_TIMEOUT_S = 10, 5
"""Together less than the 20 s after which the checks in deploy/ take a file for stale."""


def default_listen(role: str, settings: Settings) -> str:
    """Every interface with TLS and loopback without, at the port that clients dial."""
    if not settings.store.namenodes:
        raise SettingsError(
            f"{settings.home} holds no cluster's settings. Run `mrctl init` on one machine and "
            "copy its folder to the others, or set MRCLUSTER_HOME to where that copy is."
        )
    addresses = Addresses.of(settings)
    dialled = {
        "namenode": addresses.namenodes,
        "coordinator": addresses.coordinators,
        "web": (urlsplit(addresses.web_url).netloc,),
    }.get(role)
    port = (dialled and urlsplit(f"//{dialled[0]}").port) or roles.PORTS[role]
    return f"{'0.0.0.0' if settings.credentials().authority else '127.0.0.1'}:{port}"


def advertised(listen: str, host: str | None) -> str | None:
    """The address that others dial, if it is not the one that the process listens on."""
    own, _, port = listen.rpartition(":")
    if not host and own not in ("0.0.0.0", "[::]"):
        return None
    return f"{host or socket.gethostname()}:{port}"


def serve(role: str, settings: Settings, place: roles.Placement, health_dir: Path | None) -> None:
    from pyhdfs_lite.rpc import run_until_stopped

    def started(service: roles.Service) -> None:
        log.info("The %s listens on %s", role, place.listen)
        if health_dir:
            address = place.listen.replace("0.0.0.0:", "127.0.0.1:")
            arguments = (role, address, settings.credentials(), health_dir)
            threading.Thread(target=_show_health, args=arguments, daemon=True).start()

    run_until_stopped(lambda: roles.start(role, settings, place), started)


def _show_health(role: str, address: str, credentials: Credentials, folder: Path) -> None:
    # A health check that started Python and gRPC afresh would keep an idle cluster busy.
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        with contextlib.suppress(ClusterError):
            roles.ping(role, address, credentials, HEALTH_TIMEOUT_S)
            (folder / role).touch()
        time.sleep(HEALTH_INTERVAL_S)


def stop_with_stdin() -> None:
    """Stop when standard input closes, which it does however the process at its other end dies."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def serve_node(options: Sequence[str]) -> int:
    """Run a datanode and its worker. When either ends, end the other and return its code."""
    children = [
        subprocess.Popen(
            [*MRCTL, "serve", role, "--stop-with-stdin", *options], stdin=subprocess.PIPE
        )
        for role in roles.NODE_ROLES
    ]

    def stop(*_: object) -> None:
        for child in children:
            child.terminate()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    code = os.waitstatus_to_exitcode(os.wait()[1])
    stop()
    for child in children:
        child.wait()
    return code if code >= 0 else 128 - code
