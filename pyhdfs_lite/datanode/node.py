"""A datanode as a server, and its heartbeats."""

import logging
import socket
import threading
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.datanode.chores import Chores
from pyhdfs_lite.datanode.reports import Reports, State
from pyhdfs_lite.datanode.service import Service
from pyhdfs_lite.datanode.volume import Volume
from pyhdfs_lite.errors import ClusterError, SettingsError, StandbyError, UnreachableError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import Peer, Server, split_address
from pyhdfs_lite.services import BLOCKS, NAMENODE, SNAPSHOTS, Datanodes
from pyhdfs_lite.settings import StoreSettings

log = logging.getLogger(__name__)


class Datanode:
    """Serves from construction until `close`, and joins the namenode as soon as that answers.

    `advertise` is the `HOST` or `HOST:PORT` that others dial. It defaults to `listen`, with this
    machine's name in place of a wildcard.
    """

    def __init__(
        self,
        settings: StoreSettings,
        credentials: Credentials,
        *,
        data_dir: Path,
        listen: str,
        name: str,
        advertise: str | None = None,
        rack: str = "",
    ) -> None:
        if not settings.namenodes:
            raise SettingsError("A datanode needs `store.namenodes` in its settings.")
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._reports = Reports(lambda: self._volume.listing())
        with ExitStack() as stack:
            volume = Volume(data_dir, settings, self._notify, self._reports.start_over)
            self._volume = stack.enter_context(closing(volume))
            datanodes = Datanodes(credentials)
            self._namenode = Peer(NAMENODE, settings.namenodes, credentials, name="the namenode")
            self._chores = Chores(
                volume, datanodes, settings, self._reports.note_not_copied, self._namenode
            )
            service = Service(volume, name, datanodes, self._chores)
            for each in (self._chores, datanodes):
                stack.callback(each.close)
            server = Server(listen, credentials, {BLOCKS: service, SNAPSHOTS: service})
            stack.callback(server.close)
            self._resources = stack.pop_all()
        self.port, self.address = server.port, _advertised(advertise, server.address)
        self._about = pb.Datanode(
            id=volume.id, name=name, address=self.address, rack=rack, data_dir=str(volume.folder)
        )
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._thread.start()
        log.info("Datanode %s is on %s", name, self.address)

    def close(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._namenode.close()
        self._thread.join()
        self._resources.close()

    def _notify(self, block_ids: Iterable[bytes], state: State) -> None:
        self._reports.note(block_ids, state)
        self._wake.set()

    def _keep_beating(self) -> None:
        complaint, pause_s = "", 0.0
        while not self._stopping.wait(pause_s):
            self._wake.clear()
            try:
                heartbeat_s = self._beat()
            except (ClusterError, OSError) as error:
                if str(error) != complaint and not self._stopping.is_set():
                    log.warning("%s", complaint := str(error))
                # A namenode that is only starting is worth calling again soon.
                soon = isinstance(error, UnreachableError | StandbyError)
                pause_s = min(pause_s + 0.02, 0.5) if soon else 1
                continue
            complaint, pause_s = "", 0
            if not (self._reports.has_news() or self._stopping.is_set()):
                self._wake.wait(heartbeat_s)

    def _beat(self) -> float:
        beat, volume = self._reports.heartbeat(), self._volume
        beat.datanode.CopyFrom(self._about)
        beat.snapshot.CopyFrom(volume.snapshot)
        beat.cluster_id, beat.epoch = volume.cluster_id, volume.epoch
        volume.sweep()
        beat.used_bytes, beat.free_bytes = volume.used_bytes(), volume.free_bytes()
        orders: pb.Orders = self._namenode.call("Heartbeat", beat, timeout_s=60)
        if not volume.cluster_id or orders.epoch > volume.epoch:
            volume.join(orders.cluster_id, orders.epoch)
        self._reports.answered(orders)
        # Done before the next heartbeat, so that no report counts a replica that is about to go.
        if orders.delete:
            volume.delete(orders.delete)
        self._chores.take(orders)
        return orders.heartbeat_s


def _advertised(advertise: str | None, bound: str) -> str:
    host, port = split_address(bound)
    if not advertise:
        return f"{socket.gethostname() if host in ('0.0.0.0', '[::]') else host}:{port}"
    return (
        advertise
        if advertise.rpartition(":")[2].isdecimal() and ":" in advertise
        else f"{advertise}:{port}"
    )
