"""Ids, age, and what a block's id says about a block that is in no file.

Inodes, uploads and versions share one counter, which is kept at or ahead of the time in
microseconds, so that not even a restored database repeats a number. A block's id is a random era
(one for each run of a namenode), its upload's id and a serial number. The database records how far
the counter got in each era. So a block that is in no file and no open upload is

- garbage, if its upload is on record as begun: the upload failed, or the file was deleted;
- unknown, if not: this database is empty or older than the block, which must be kept.

No list of deleted blocks is needed, however long a datanode stays away.

The namespace's age is the time for which namenodes have served it. Things expire by age, never by
the date: a clock that is set wrong, or a long outage, must not empty the trash.
"""

from collections.abc import Callable

from pyhdfs_lite.proto.namenode_pb2 import SnapshotInfo
from pyhdfs_lite.sql import Sql

ERA_BYTES, PREFIX_BYTES, ID_BYTES = 6, 13, 16
_SAVE_AGE_MS = 60_000


def upload_of(block_id: bytes) -> int:
    return int.from_bytes(block_id[ERA_BYTES:PREFIX_BYTES])


class Ledger:
    def __init__(self, db: Sql, era: bytes, wall_us: Callable[[], int]) -> None:
        self.era, self.wall_us, self._db = era, wall_us, db
        self.cluster_id, self.accepted = db.one("SELECT id, accepted FROM cluster")
        self._last_ids: dict[bytes, int] = dict(db.run("SELECT id, last_id FROM eras"))
        self._counter: int = max([self.accepted, *self._last_ids.values()])
        self.age_ms: int = db.one("SELECT MAX(age_ms) FROM eras")[0] or 0
        self._saved_age_ms = self.age_ms
        db.run("INSERT INTO eras VALUES (?, ?, ?)", era, self.next_id(), self.age_ms)
        self.committed()

    @property
    def version(self) -> int:
        return self._last_ids[self.era]

    def next_id(self) -> int:
        self._counter = max(self._counter + 1, self.wall_us())
        return self._counter

    def prefix(self, upload_id: int) -> bytes:
        return self.era + upload_id.to_bytes(PREFIX_BYTES - ERA_BYTES)

    def record(self) -> None:
        """Call this last in each transaction that changes something, and `committed` after it."""
        update = "UPDATE eras SET last_id = ?, age_ms = ? WHERE id = ?"
        self._db.run(update, self.next_id(), self.age_ms, self.era)

    def save_age(self) -> None:
        """Keep a restart from setting the age back far. It is no change: no snapshot follows."""
        if self.age_ms - self._saved_age_ms >= _SAVE_AGE_MS:
            self._saved_age_ms = self.age_ms
            with self._db.transaction():
                self._db.run("UPDATE eras SET age_ms = ? WHERE id = ?", self.age_ms, self.era)

    def committed(self) -> None:
        self._last_ids[self.era] = self._counter

    def began(self, block_id: bytes) -> bool:
        return upload_of(block_id) <= self._last_ids.get(block_id[:ERA_BYTES], -1)

    def lacks(self, snapshot: SnapshotInfo) -> bool:
        """Whether a snapshot holds changes that this database has lost."""
        return snapshot.version > max(self.accepted, self._last_ids.get(snapshot.era, 0))
