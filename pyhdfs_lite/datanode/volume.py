"""A datanode's folder.

    identity.json   the format, this datanode's id and its cluster's
    blocks/XX/ID    one file for each replica (see `pyhdfs_lite.blocks`)
    small.db        the small replicas
    corrupt/ID      an empty marker for each replica that failed a check
    snapshot        the newest copy of the namespace that it was sent
    incoming/       files being written, by it or by a writer on its machine; emptied at each start

A replica is reported, or acknowledged, only once it would survive a power cut.
"""

import errno
import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pyhdfs_lite import blocks, disk, snapshots
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.datanode.reports import State
from pyhdfs_lite.datanode.small import SmallReplicas
from pyhdfs_lite.errors import ClusterError, InvalidRequestError, StorageError, VersionError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import FRAME_BYTES
from pyhdfs_lite.settings import StoreSettings

log = logging.getLogger(__name__)

FORMAT = 1
_FOLDERS = 256
_DELETING_S = 0.25  # Heartbeats wait for deletions.
_ABANDONED_S = 600


class Volume:
    """`notify` hears of each change to a replica, and `on_loss` of a loss of many at once."""

    def __init__(
        self,
        folder: Path,
        settings: StoreSettings,
        notify: Callable[[Iterable[bytes], State], None],
        on_loss: Callable[[], None],
    ) -> None:
        self.folder, self._settings, self._notify = folder.absolute(), settings, notify
        # Held from a change to its notice, so that the last notice of a replica is the true one.
        self._lock = threading.Lock()
        self._snapshot_lock = threading.Lock()
        with ExitStack() as stack:
            stack.enter_context(disk.lock_folder(folder))
            self._prepare()
            self._small = stack.enter_context(closing(SmallReplicas(folder / "small.db", on_loss)))
            self._resources = stack.pop_all()
        self._sizes = dict(self._scan())
        self._file_bytes = sum(self._sizes.values())
        self._corrupt = {key for key, _ in _named_by_id(self.folder / "corrupt")}
        self.snapshot = pb.SnapshotInfo()
        with suppress(FileNotFoundError, InvalidRequestError):  # The namenode sends another.
            self.snapshot = snapshots.unseal(self.read_snapshot())[0]

    def _prepare(self) -> None:
        path = self.folder / "identity.json"
        if not path.exists():
            for index in range(_FOLDERS):
                (self.folder / f"blocks/{index:02x}").mkdir(0o700, parents=True, exist_ok=True)
            disk.sync_folder(self.folder / "blocks")
            self.id = os.urandom(8).hex()
            self.join("")
        try:
            identity = json.loads(path.read_bytes())
            if identity["format"] != FORMAT:
                raise VersionError(f"{path} has format {identity['format']}, not {FORMAT}.")
            self.id, self.cluster_id = str(identity["id"]), str(identity["cluster_id"])
            self.epoch = int(identity["epoch"])
        except (ValueError, KeyError, TypeError):
            raise StorageError(f"{path} is damaged. Remove it; the replicas are kept.") from None
        shutil.rmtree(self.folder / "incoming", ignore_errors=True)
        for name in ("incoming", "corrupt"):
            (self.folder / name).mkdir(0o700, exist_ok=True)

    def _scan(self) -> Iterator[tuple[bytes, int]]:
        for index in range(_FOLDERS):
            disk.make_private_folder(folder := self.folder / f"blocks/{index:02x}")
            yield from ((key, entry.stat().st_size) for key, entry in _named_by_id(folder))

    def join(self, cluster_id: str, epoch: int = 0) -> None:
        identity = {"format": FORMAT, "id": self.id, "cluster_id": cluster_id, "epoch": epoch}
        disk.write_private(self.folder / "identity.json", json.dumps(identity).encode())
        self.cluster_id, self.epoch = cluster_id, epoch

    def shares_machine_with(self, other: pb.Datanode) -> bool:
        """Whether another datanode's files may be read directly."""
        return self._settings.direct_reads and blocks.owner_here(other) is not None

    def close(self) -> None:
        self._resources.close()

    # Space

    def used_bytes(self) -> int:
        return self._file_bytes + self._small.used_bytes

    def free_bytes(self, staged: int = 0) -> int:
        """As if so many bytes of staged files were not there."""
        free = shutil.disk_usage(self.folder).free + staged - self._settings.reserved
        if self._settings.capacity is not None:
            free = min(free, self._settings.capacity - self.used_bytes())
        return max(free, 0)

    def _check_room(self, size: int, on_disk: bool = False) -> None:
        if size > self.free_bytes(staged=size if on_disk else 0):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    # Replicas

    def listing(self) -> list[tuple[bytes, State]]:
        small = self._small.ids()
        with self._lock:
            keys = [*self._sizes, *small]
            return [(key, "corrupt" if key in self._corrupt else "stored") for key in keys]

    def write(self, block: pb.Block, frames: Iterable[bytes]) -> None:
        """Store a replica if `frames`, once they end, match `block`'s size and checksum."""
        opener = partial(disk.replacing, scratch=self.folder / "incoming")
        self._check_room(block.size)
        with self._storing(block, opener) as (file, sums):
            for frame in frames:
                sums.update(frame)
                disk.write_through(file.fileno(), frame)

    def adopt(self, block: pb.Block) -> None:
        """Likewise for the file that a writer on this machine staged, which is not copied."""
        opener = partial(disk.completing, Path(blocks.staged_path(self.folder, block.id)))
        with self._storing(block, opener) as (file, sums):
            self._check_room(block.size, on_disk=True)
            while frame := os.read(file.fileno(), FRAME_BYTES):
                sums.update(frame)

    def sweep(self) -> None:
        """Remove what writers staged and, being killed, never handed over."""
        with suppress(OSError):  # What is missed is met again next time.
            for _, entry in _named_by_id(self.folder / "incoming"):
                if time.time() - entry.stat().st_mtime > _ABANDONED_S:
                    os.unlink(entry)

    @contextmanager
    def _storing(
        self, block: pb.Block, opener: Callable[[Path], AbstractContextManager[BinaryIO]]
    ) -> Iterator[tuple[BinaryIO, blocks.Checksums]]:
        path, sums = Path(blocks.replica_path(self.folder, block.id)), blocks.Checksums()
        with opener(path) as file:
            yield file, sums
            if (sums.size, sums.crc32c) != (block.size, block.crc32c):
                raise blocks.CorruptReplicaError("the data was cut short or changed on its way")
            disk.write_through(file.fileno(), trailer := sums.trailer(block.id))
        size = sums.size + len(trailer)
        with self._lock:
            if path.exists():  # Unless an order to delete an older replica of it just ran.
                self._file_bytes += size - self._sizes.get(block.id, 0)
                self._sizes[block.id] = size
                self._mark([block.id], "stored")

    def write_small(self, replicas: Sequence[tuple[bytes, int, bytes]]) -> None:
        if any(crc32c(data) != checksum for _, checksum, data in replicas):
            raise blocks.CorruptReplicaError("the data was changed on its way")
        self._check_room(sum(len(data) for _, _, data in replicas))
        with self._lock:
            self._small.put(replicas)
            self._mark([key for key, _, _ in replicas], "stored")

    def read_small(self, block_id: bytes) -> bytes | None:
        found = self._small.get(block_id)
        return found[1] if found else None

    def delete(self, block_ids: Sequence[bytes]) -> None:
        """Delete as many as a moment allows. The order for the rest will come again."""
        deadline_s, small = time.monotonic() + _DELETING_S, []
        for key in block_ids:
            with self._lock:
                if key not in self._sizes:
                    small.append(key)
                elif time.monotonic() < deadline_s:
                    Path(blocks.replica_path(self.folder, key)).unlink(missing_ok=True)
                    self._file_bytes -= self._sizes.pop(key)
                    self._mark([key], "removed")
        # Last, because on a full disk it needs the room that the files gave up.
        with self._lock:
            small = [key for key in small if key not in self._sizes]
            self._small.delete(small)
            self._mark(small, "removed")

    def verify(
        self, block_id: bytes, pace: Callable[[int], None] = lambda _: None, *, quiet: bool = False
    ) -> bool:
        """Read a replica through, and report what is found. If `quiet`, report only bad news."""
        state: State = "verified"
        try:
            if block_id in self._sizes:
                with blocks.ReplicaFile(self.folder, block_id) as replica:
                    for piece in replica.checked(0, replica.size, 1 << 20):
                        pace(len(piece))
            elif found := self._small.get(block_id):
                pace(blocks.SMALL_BYTES // 16 + len(found[1] or b""))
                state = "verified" if crc32c(found[1] or b"") == found[0] else "corrupt"
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
                raise
            state = "corrupt"
        with self._lock:
            if not self.holds(block_id):
                self._file_bytes -= self._sizes.pop(block_id, 0)
                state = "removed"
            if state == "corrupt":
                log.warning("The replica of block %s is corrupt", block_id.hex())
            if not (quiet and state == "verified" and block_id not in self._corrupt):
                self._mark([block_id], state)
        return state == "verified"

    def holds(self, block_id: bytes) -> bool:
        if block_id in self._sizes:
            return os.path.exists(blocks.replica_path(self.folder, block_id))
        return self._small.get(block_id) is not None

    def _mark(self, block_ids: Sequence[bytes], state: State) -> None:
        self._notify(block_ids, state)
        with suppress(OSError):  # A marker only saves finding the damage again after a restart.
            if state == "corrupt":
                self._corrupt.update(block_ids)
                for key in block_ids:
                    (self.folder / "corrupt" / key.hex()).touch()
            else:
                for key in self._corrupt.intersection(block_ids):
                    self._corrupt.remove(key)
                    (self.folder / "corrupt" / key.hex()).unlink()

    # The namespace's snapshot

    def read_snapshot(self) -> bytes:
        return (self.folder / "snapshot").read_bytes()

    def store_snapshot(self, snapshot: bytes) -> None:
        info, _ = snapshots.unseal(snapshot)
        if info.cluster_id != self.cluster_id:
            raise ClusterError("The snapshot is another cluster's.")
        with self._snapshot_lock:
            if info.version > self.snapshot.version:
                with disk.replacing(self.folder / "snapshot", self.folder / "incoming") as file:
                    file.write(snapshot)
                self.snapshot = info


def _named_by_id(folder: Path) -> Iterator[tuple[bytes, os.DirEntry[str]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if len(entry.name) == 32 and not entry.name.strip("0123456789abcdef"):
                yield bytes.fromhex(entry.name), entry
