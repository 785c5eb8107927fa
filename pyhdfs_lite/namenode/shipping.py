"""Keep a fresh snapshot of the namespace on three datanodes, and get it back."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any

from pyhdfs_lite import snapshots
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError, UnavailableError
from pyhdfs_lite.namenode.blockmap import Node
from pyhdfs_lite.namenode.core import Core
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import Peer, frames_of
from pyhdfs_lite.services import SNAPSHOTS

log = logging.getLogger(__name__)

COPIES = 3
# After each snapshot the namenode rests for this many times as long as it took to make.
_REST_FACTOR = 10


def recipients(core: Core) -> list[Node]:
    """The nodes that lack the current snapshot, best first: those with the last, racks mixed."""
    if core.behind or core.map.starting:
        return []
    seen, ranked = Counter[str](), list[tuple[int, int, Node]]()
    for node in sorted(core.map.usable(), key=lambda n: (-n.snapshot.version, n.about.name)):
        seen[node.rack] += 1
        ranked.append((seen[node.rack], len(ranked), node))
    return [node for *_, node in sorted(ranked) if node.snapshot.version < core.ledger.version]


class Shipper:
    def __init__(
        self,
        lock: threading.Condition,
        core: Callable[[], Core],
        dump: Callable[[], tuple[pb.SnapshotInfo, bytes]],
        credentials: Credentials,
    ) -> None:
        self._lock, self._core, self._dump, self._credentials = lock, core, dump, credentials
        self._current_s = time.monotonic()

    def lag_s(self) -> float:
        core = self._core()
        versions = (node.snapshot.version for node in core.map.nodes.values())
        return 0 if core.ledger.version in versions else time.monotonic() - self._current_s

    def ship(self, timeout_s: float = 120) -> float:
        """Send a snapshot if one is due, and return how long to wait before the next."""
        with self._lock:
            core = self._core()
            behind = recipients(core)
            wanted = min(len(behind), COPIES - (len(core.map.usable()) - len(behind)))
        began_s = time.monotonic()
        if wanted <= 0:
            if not (core.behind or core.map.starting) and core.map.usable():
                self._current_s = began_s
            return core.settings.snapshot_s
        info, snapshot = self._dump()
        rest_s = _REST_FACTOR * (time.monotonic() - began_s)
        for node in behind:
            try:
                with self._peer(node.about) as peer:
                    frames = frames_of(snapshot)
                    peer.start("Store", frames, timeout_s=timeout_s).result()
            except ClusterError as error:
                log.warning("Datanode %s took no snapshot: %s", node.about.name, error)
                continue
            with self._lock:
                node.snapshot, self._current_s = info, began_s
            if not (wanted := wanted - 1):
                break
        return max(core.settings.snapshot_s, rest_s)

    def fetch_newest(self) -> bytes:
        """Wait until every running datanode has had time to call in, and take the best snapshot."""
        with self._lock:
            core = self._core()
            self._lock.wait_for(lambda: core.map.now_s >= core.settings.stale_s, timeout=30)
            held = core.snapshots_held()
        clusters = {info.cluster_id for _, info in held if core.ledger.lacks(info)}
        if len(clusters) > 1:
            raise ClusterError(
                f"Datanodes of {len(clusters)} clusters are calling this namenode. "
                "Stop those that do not belong, wait a minute, and try again."
            )
        problems = ""
        for datanode, _ in held:
            try:
                with self._peer(datanode) as peer:
                    snapshot = b"".join(peer.start("Fetch", pb.Empty(), timeout_s=600))
                snapshots.unseal(snapshot)
                return snapshot
            except ClusterError as error:
                problems += f" {datanode.name}: {error}"
        raise UnavailableError(
            f"No datanode gave a snapshot. Start the datanodes, or name a backup file.{problems}"
        )

    def _peer(self, datanode: pb.Datanode) -> "closing[Any]":
        return closing(Peer(SNAPSHOTS, [datanode.address], self._credentials, name="the datanode"))
