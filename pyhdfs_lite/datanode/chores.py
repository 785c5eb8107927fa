"""A datanode's work in the background, at a bounded rate: copies, checks, and the scanner."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from pyhdfs_lite.blocks import SMALL_BYTES, CorruptReplicaError, ReplicaFile
from pyhdfs_lite.client.replicas import read_remote, report_suspect
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.datanode.volume import Volume
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import FRAME_BYTES, Peer
from pyhdfs_lite.services import Datanodes
from pyhdfs_lite.settings import StoreSettings

log = logging.getLogger(__name__)

_SCAN_REST_S = 600


class _Stopping(Exception):
    """Ends a chore because the datanode is closing."""


class _Pace:
    """Holds the threads that share it to a number of bytes a second."""

    def __init__(self, rate: int, stopping: threading.Event) -> None:
        self._rate, self._stopping = rate, stopping
        self._lock, self._free_s = threading.Lock(), 0.0

    def __call__(self, size: int) -> None:
        with self._lock:
            now_s = time.monotonic()
            self._free_s = max(self._free_s, now_s - 0.1) + size / self._rate
            wait_s = self._free_s - now_s
        if self._stopping.wait(max(wait_s, 0)):
            raise _Stopping


class Chores:
    def __init__(
        self,
        volume: Volume,
        datanodes: Datanodes,
        settings: StoreSettings,
        on_not_copied: Callable[[bytes], None],
        namenode: Peer,
    ) -> None:
        self._volume, self._datanodes, self._settings = volume, datanodes, settings
        self._on_not_copied, self._namenode = on_not_copied, namenode
        self._stopping = threading.Event()
        self._pace = _Pace(settings.repair_rate, self._stopping)
        self._copiers, self._checker = (
            ThreadPoolExecutor(settings.repair_streams),
            ThreadPoolExecutor(1),
        )
        self._under_way: set[tuple[str, bytes]] = set()
        self._scanner = threading.Thread(target=self._scan, daemon=True)
        self._scanner.start()

    def take(self, orders: pb.Orders) -> None:
        for block_id in orders.verify:
            verify = partial(self._volume.verify, block_id, self._pace)
            self._begin(self._checker, ("check", block_id), verify)
        for order in orders.copy:
            self._begin(self._copiers, ("copy", order.block.id), partial(self._copy, order))

    def _begin(
        self, pool: ThreadPoolExecutor, key: tuple[str, bytes], chore: Callable[[], object]
    ) -> None:
        def run() -> None:
            try:
                with suppress(_Stopping):
                    chore()
            except Exception:  # The order is repeated, and the pool would hide the cause.
                log.exception("Could not %s block %s", key[0], key[1].hex())
            finally:
                self._under_way.discard(key)

        if key not in self._under_way:
            self._under_way.add(key)
            pool.submit(run)

    def _copy(self, order: pb.CopyOrder) -> None:
        block = order.block
        if self._volume.holds(block.id) and self._volume.verify(block.id, self._pace):
            return
        for source in order.sources:
            try:
                if block.size > SMALL_BYTES:
                    self._volume.write(block, self._paced(source, block))
                else:
                    data = b"".join(self._paced(source, block))
                    self._volume.write_small([(block.id, block.crc32c, data)])
                return
            except (ClusterError, OSError) as error:
                if isinstance(error, CorruptReplicaError):
                    report_suspect(self._namenode, source, block)
                log.warning(
                    "Could not copy block %s from %s: %s", block.id.hex(), source.name, error
                )
        self._on_not_copied(block.id)

    def fetch(self, source: pb.Datanode, block: pb.Block) -> Iterator[bytes]:
        """The checked bytes of another datanode's replica."""
        if block.size > SMALL_BYTES and self._volume.shares_machine_with(source):
            with suppress(FileNotFoundError), ReplicaFile(source.data_dir, block.id) as replica:
                yield from replica.checked(0, replica.size, FRAME_BYTES)
                return
        yield from read_remote(self._datanodes.at(source.address), source, block, 0, block.size)

    def _paced(self, source: pb.Datanode, block: pb.Block) -> Iterator[bytes]:
        for piece in self.fetch(source, block):
            self._pace(len(piece))
            yield piece

    def _scan(self) -> None:
        """Check each replica once in each period, at a time that its id picks.

        The time reached is kept on disk, so a restart neither skips replicas nor starts over.
        """
        period_s, pace = (
            self._settings.scan_hours * 3600,
            _Pace(self._settings.scan_rate, self._stopping),
        )
        progress = self._volume.folder / "scanned"
        done_s = progress.stat().st_mtime if progress.exists() else time.time()
        while not self._stopping.wait(min(_SCAN_REST_S, period_s / 4)):
            now_s = time.time()
            try:
                for block_id, _ in self._volume.listing():
                    turn_s = period_s * (crc32c(block_id) / 2**32)
                    if (turn_s - done_s) % period_s <= now_s - done_s:
                        self._volume.verify(block_id, pace, quiet=True)
                done_s = now_s
                progress.touch()
                os.utime(progress, (done_s, done_s))
            except _Stopping:
                return
            except OSError as error:
                log.warning("The scanner will try again: %s", error)

    def close(self) -> None:
        self._stopping.set()
        for pool in (self._copiers, self._checker):
            pool.shutdown(cancel_futures=True)
        self._scanner.join()
