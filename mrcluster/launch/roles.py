"""The five kinds of process, and how each is started and asked whether it is there."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mrcluster.coordinator.settings import EngineSettings
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import SettingsError
from pyhdfs_lite.settings import Settings

PORTS = {"namenode": 8020, "coordinator": 8032, "web": 9870, "datanode": 9866, "worker": 13562}
"""Each role's usual port: that of its counterpart in Hadoop."""
HEAD_ROLES, NODE_ROLES = ("namenode", "coordinator", "web"), ("datanode", "worker")
ELECTED_ROLES = ("namenode", "coordinator")


class Service(Protocol):
    def close(self) -> None: ...


@dataclass(frozen=True)
class Placement:
    """Where one process runs."""

    listen: str
    data_dir: Path
    node: str
    advertise: str | None
    rack: str = ""
    share: int = 1
    """How many workers use this machine's cores and memory."""


def start(role: str, settings: Settings, place: Placement) -> Service:
    """Serve until closed. Each role imports only its own code, which keeps a start short."""
    if role in ELECTED_ROLES and not settings.store.database:
        coordinators = settings.section("engine", EngineSettings).coordinators
        if len(settings.store.namenodes if role == "namenode" else coordinators) > 1:
            # Each would lead, with a database of its own.
            raise SettingsError(
                f"The settings list several {role}s, which need PostgreSQL to share. "
                "Set `store.database` or $MRCLUSTER_DATABASE."
            )
    if role == "namenode":
        from pyhdfs_lite.namenode import Namenode

        return Namenode(
            settings.store, settings.credentials(), data_dir=place.data_dir, listen=place.listen
        )
    if role == "datanode":
        from pyhdfs_lite.datanode import Datanode

        return Datanode(
            settings.store,
            settings.credentials(),
            data_dir=place.data_dir,
            listen=place.listen,
            advertise=place.advertise,
            name=place.node,
            rack=place.rack,
        )
    if role == "coordinator":
        from mrcluster.coordinator.service import CoordinatorServer

        return CoordinatorServer(settings, place.data_dir, place.listen)
    if role == "worker":
        from mrcluster.worker.service import WorkerServer
        from mrcluster.worker.worker import describe_worker

        engine = settings.section("engine", EngineSettings)
        machine = describe_worker(place.node, place.data_dir, None, None)
        return WorkerServer(
            settings,
            place.data_dir,
            place.listen,
            node=place.node,
            advertise=place.advertise,
            slots=engine.slots or math.ceil(machine.slots / place.share),
            memory_mb=engine.memory_mb or machine.memory_mb // place.share,
        )
    os.environ["AIOHTTP_NO_EXTENSIONS"] = "1"  # See `pyhdfs_lite.webhdfs.gateway`.
    from mrcluster.web.server import WebServer

    return WebServer(settings, place.listen)


def ping(role: str, address: str, credentials: Credentials, timeout_s: float) -> str:
    """The version of the process at `address`. Raises a `ClusterError` if it gives none."""
    if role == "web":
        from mrcluster.web import health

        return health.ping(address, credentials, timeout_s)
    from pyhdfs_lite import rpc

    return rpc.ping(address, credentials, name=f"the {role}", timeout_s=timeout_s)
