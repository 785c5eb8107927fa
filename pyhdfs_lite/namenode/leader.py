"""The active namenode: one lock around the core, group commit, a clock and snapshots."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyhdfs_lite import disk, errors, snapshots
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.namenode import queries, schema
from pyhdfs_lite.namenode.core import Core
from pyhdfs_lite.namenode.relay import Relay
from pyhdfs_lite.namenode.shipping import Shipper
from pyhdfs_lite.namenode.tree import Tree
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import Context, frames_of
from pyhdfs_lite.services import Datanodes
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import Sql

if TYPE_CHECKING:
    from pyhdfs_lite.election import Term

log = logging.getLogger(__name__)

_REPORTS_WAIT_S, _WRITABLE_WAIT_S = 2, 2
_ERASING_PAUSE_S = 0.05


@dataclass
class _Queued:
    request: pb.ChangeRequest
    result: pb.ChangeReply | Exception | None = None


def _query(answer: Callable[[Core, Any], Any]) -> Callable[["Leader", Any, Context], Any]:
    def method(self: "Leader", request: Any, context: Context) -> Any:
        with self._lock:
            return answer(self._core, request)

    return method


class Leader:
    """Answers calls from `db`, which the caller closes. `connect` opens the same tables again.

    Whatever reads a whole tree does so on a connection of its own, and holds up no other call.
    """

    def __init__(
        self,
        settings: StoreSettings,
        credentials: Credentials,
        data_dir: Path,
        db: Sql,
        connect: Callable[[], Sql],
        term: "Term | None" = None,
    ) -> None:
        self._settings, self._data_dir = settings, data_dir
        self._db, self._connect, self._term = db, connect, term
        self._lock = threading.Condition(threading.Lock())
        self._queue: deque[_Queued] = deque()
        self._spare: Sql | None = None
        self._stopping = threading.Event()
        self._shipper = Shipper(self._lock, lambda: self._core, self._dump, credentials)
        self._core = self._new_core()
        self._datanodes = Datanodes(credentials)
        self.relay = Relay(self._datanodes, self._find_datanode)
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._tick, self._ship)]
        for thread in self._threads:
            thread.start()
        log.info("Serving the namespace of cluster %s", self._core.ledger.cluster_id)

    def _new_core(self) -> Core:
        return Core(self._db, self._settings, random.Random(), lambda: time.time_ns() // 1000)

    def close(self) -> None:
        self._stopping.set()
        if not self._term or self._term.holds:
            self._threads[1].join(3)
            self._ship_once(timeout_s=2)
        self._threads[0].join()
        with self._lock:  # Not before a commit under way has ended.
            self._datanodes.close()
            if self._spare:
                self._spare.close()

    def _tick(self) -> None:
        period_s, then_s = self._core.heartbeat_s / 2, time.monotonic()
        erasing = False
        while not self._stopping.wait(min(period_s, _ERASING_PAUSE_S) if erasing else period_s):
            with self._lock:
                now_s, erasing = time.monotonic(), False
                try:
                    erasing = self._core.tick(min(now_s - then_s, 2 * period_s))
                except (errors.StorageError, errors.StandbyError) as error:
                    log.error("%s", error)
                then_s = now_s
                self._lock.notify_all()

    def _ship(self) -> None:
        rest_s = self._settings.snapshot_s
        while not self._stopping.wait(rest_s):
            rest_s = self._ship_once()

    def _ship_once(self, timeout_s: float = 120) -> float:
        try:
            return self._shipper.ship(timeout_s)
        except (errors.StorageError, errors.StandbyError) as error:
            log.error("No snapshot was made: %s", error)
            return 10

    def _dump(self) -> tuple[pb.SnapshotInfo, bytes]:
        with closing(self._connect()) as db:
            return schema.dump(db)

    @contextmanager
    def _reading(self) -> Iterator[Sql]:
        """A connection for a query that may be long. One is kept for the next, if all went well."""
        with self._lock:
            spare, self._spare = self._spare, None
        db = spare or self._connect()
        with ExitStack() as stack:
            stack.callback(db.close)
            yield db
            with self._lock:
                if not (self._spare or self._stopping.is_set()):
                    self._spare = db
                    stack.pop_all()

    def _find_datanode(self, datanode_id: str) -> pb.Datanode | None:
        node = self._core.map.nodes.get(datanode_id)
        return node.about if node else None

    Stat = _query(queries.stat)
    List = _query(queries.list_folder)
    Locate = _query(queries.locate)
    ListTrash = _query(queries.list_trash)
    Place = _query(Core.place)
    Balance = _query(lambda core, request: pb.Count(count=core.repair.balance(request.threshold)))
    PurgeUnknown = _query(lambda core, _: pb.Count(count=core.purge_unknown()))

    def Summarise(self, request: pb.Path, context: Context) -> pb.Summary:
        with self._lock:
            self._core.check_not_foreign()
        with self._reading() as db, db.transaction(write=False):
            tree = Tree(db, self._core.ledger)
            return tree.summarise(tree.get(request.path))

    def Change(self, request: pb.ChangeRequest, context: Context) -> pb.ChangeReply:
        if (finish := request.finish_upload).replicas:
            with self._lock:
                self._lock.wait_for(lambda: self._core.replicas_reported(finish), _REPORTS_WAIT_S)
        mine = _Queued(request)
        self._queue.append(mine)
        with self._lock:
            if mine.result is None:  # Whoever gets the lock commits for all who wait.
                self._commit([self._queue.popleft() for _ in range(len(self._queue))])
        if not isinstance(mine.result, pb.ChangeReply):
            raise mine.result or errors.RemoteError("The namenode failed. See its log.")
        return mine.result

    def _commit(self, batch: list[_Queued]) -> None:
        try:
            results = self._core.apply([each.request for each in batch])
        except errors.StorageError as error:
            results = [errors.StorageError(f"The namenode changed nothing. {error}") for _ in batch]
        except errors.StandbyError as error:  # The next leader knows whether they were made.
            results = [errors.StandbyError(*error.args) for _ in batch]
        for each, result in zip(batch, results, strict=True):
            each.result = result

    def RenewUploads(self, request: pb.Uploads, context: Context) -> pb.Empty:
        with self._lock:
            self._core.renew(request.ids)
        return pb.Empty()

    def Suspect(self, request: pb.SuspectRequest, context: Context) -> pb.Empty:
        with self._lock:
            self._core.suspect(request.datanode_id, request.block_id)
        return pb.Empty()

    def Heartbeat(self, request: pb.HeartbeatRequest, context: Context) -> pb.Orders:
        with self._lock:
            self._lock.notify_all()
            if not self._term:
                return self._core.heartbeat(request)
            self._term.check_epoch(request.epoch)
            orders = self._core.heartbeat(request)
            orders.epoch = self._term.epoch
            return orders

    def Report(self, request: pb.ReportRequest, context: Context) -> pb.ClusterReport:
        def ready() -> bool:
            live = sum(map(self._core.map.is_live, self._core.map.nodes.values()))
            return queries.is_writable(self._core) and live >= request.wait_for_datanodes

        with self._lock:
            if request.wait_for_datanodes:
                self._lock.wait_for(ready, _WRITABLE_WAIT_S)
            report = queries.report(self._core)
            report.snapshot_lag_s = self._shipper.lag_s()
            return report

    def Backup(self, request: pb.Empty, context: Context) -> Iterator[pb.Chunk]:
        return (pb.Chunk(data=frame) for frame in frames_of(self._dump()[1]))

    def Restore(self, requests: Iterator[pb.RestoreRequest], context: Context) -> pb.SnapshotInfo:
        options = next(requests, pb.RestoreRequest())
        snapshot = b"".join(request.data for request in requests)
        if options.from_datanodes:
            snapshot = self._shipper.fetch_newest()
        snapshots.unseal(snapshot)
        with self._lock:
            if not options.force and self._db.one("SELECT 1 FROM inodes WHERE is_dir = 0 LIMIT 1"):
                raise errors.InvalidRequestError(
                    "The namespace holds files. To replace it all the same, add --force."
                )
            info, current = schema.dump(self._db)
            disk.write_private(self._data_dir / f"before-restore-{info.version}", current)
            # One transaction, so that a failure leaves the old namespace with the old core.
            with self._db.transaction():
                info = schema.load(self._db, snapshot, self._core.newest_version_seen())
                core = self._new_core()
            self._core = core
        log.warning("Restored the namespace of cluster %s", info.cluster_id)
        return info
