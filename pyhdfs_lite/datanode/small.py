"""Small replicas, kept in one SQLite file so that a thousand of them cost one sync."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pyhdfs_lite.sql import DamagedDatabaseError, Database

log = logging.getLogger(__name__)

_FORMAT = 1
_TABLES = (
    "CREATE TABLE replicas (id BYTEA, size BIGINT, crc32c BIGINT, data BYTEA)",
    "CREATE UNIQUE INDEX replicas_by_id ON replicas (id)",
    "CREATE INDEX replica_sizes ON replicas (id, size)",
)


class SmallReplicas:
    """A damaged file is set aside and a new one begun. `on_loss` then has the others refill it."""

    def __init__(self, path: Path, on_loss: Callable[[], None]) -> None:
        self._path, self._on_loss = path, on_loss
        self._lock = threading.Lock()
        try:
            self._open()
        except DamagedDatabaseError as error:
            self._start_afresh(error)

    def _open(self) -> None:
        self._db = Database(self._path, shrinks=True)
        try:
            self._db.create("replicas", _FORMAT, _TABLES)
            self.used_bytes: int = self._db.one("SELECT COALESCE(SUM(size), 0) FROM replicas")[0]
        except BaseException:
            self._db.close()
            raise

    def _start_afresh(self, error: DamagedDatabaseError) -> None:
        number = len(list(self._path.parent.glob("*.damaged")))
        aside = self._path.with_suffix(f".{number}.damaged")
        log.error("%s It is kept as %s, and its replicas will be copied again.", error, aside)
        for suffix in ("-shm", "-wal", ""):
            if (part := Path(f"{self._path}{suffix}")).exists():
                part.rename(f"{aside}{suffix}")
        self._open()

    @contextmanager
    def _using(self) -> Iterator[Database]:
        with self._lock:
            try:
                yield self._db
            except DamagedDatabaseError as error:
                self._db.close()
                self._start_afresh(error)
                self._on_loss()
                raise

    def put(self, replicas: Sequence[tuple[bytes, int, bytes]]) -> None:
        """Store each (id, checksum, data), in place of any replica of that id."""
        with self._using() as db:
            with db.transaction():
                freed = self._delete(db, [key for key, _, _ in replicas])
                rows = [(key, len(data), checksum, data) for key, checksum, data in replicas]
                db.run_many("INSERT INTO replicas VALUES (?, ?, ?, ?)", rows)
            self.used_bytes += sum(row[1] for row in rows) - freed

    def get(self, block_id: bytes) -> tuple[int, bytes] | None:
        with self._using() as db:
            query = "SELECT crc32c, CAST(data AS BLOB) FROM replicas WHERE id = ?"
            return db.one(query, block_id)  # type: ignore[no-any-return]

    def delete(self, block_ids: Sequence[bytes]) -> None:
        with self._using() as db:
            with db.transaction():
                freed = self._delete(db, block_ids)
            self.used_bytes -= freed

    @staticmethod
    def _delete(db: Database, block_ids: Sequence[bytes]) -> int:
        freed = 0
        for at in range(0, len(block_ids), 500):
            some = block_ids[at : at + 500]
            query = f"DELETE FROM replicas WHERE id IN ({','.join('?' * len(some))}) RETURNING size"
            freed += sum(size for (size,) in db.run(query, *some))
        return freed

    def ids(self) -> list[bytes]:
        try:
            with self._using() as db:
                found = [key for (key,) in db.each("SELECT id FROM replicas")]
        except DamagedDatabaseError:
            return []
        return [key for key in found if isinstance(key, bytes) and len(key) == 16]

    def close(self) -> None:
        with self._lock:
            self._db.close()
