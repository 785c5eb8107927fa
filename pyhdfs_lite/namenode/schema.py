"""The namespace's tables, and their copy in a snapshot."""

import gzip
import io
import json
from itertools import islice

from pyhdfs_lite import snapshots
from pyhdfs_lite.errors import VersionError
from pyhdfs_lite.proto.namenode_pb2 import SnapshotInfo
from pyhdfs_lite.sql import Sql

FORMAT = 1
ROOT, TRASH, STAGING = 1, 2, 3
"""The inodes that have no parent."""

TABLES = {
    # A snapshot no newer than `accepted` was knowingly left behind, by a restore or a purge.
    "cluster": "id TEXT, accepted BIGINT",
    # Each run of a namenode, with the last id that it gave out, and its age. See `ledger`.
    "eras": "id BYTEA PRIMARY KEY, last_id BIGINT, age_ms BIGINT",
    "inodes": """id BIGINT PRIMARY KEY, parent BIGINT, name TEXT, is_dir BIGINT, size BIGINT,
        block_size BIGINT, replication BIGINT, modified_ms BIGINT, mode BIGINT, owner TEXT,
        owner_group TEXT, UNIQUE (parent, name)""",
    "blocks": """id BYTEA, inode BIGINT, start BIGINT, size BIGINT, crc32c BIGINT,
        PRIMARY KEY (inode, start)""",
    # `age_ms` is the namespace's age at the deletion, and rises with `id`.
    "trash": """id BIGINT PRIMARY KEY, inode BIGINT UNIQUE, path TEXT, deleted_ms BIGINT,
        age_ms BIGINT""",
    # Folders that are gone, and whose entries have yet to be erased.
    "doomed": "id BIGINT PRIMARY KEY",
    # `inode` is that of an append. `in_doubt`: it may have finished in a history that was lost.
    "uploads": """prefix BYTEA, id BIGINT PRIMARY KEY, inode BIGINT UNIQUE, block_size BIGINT,
        replication BIGINT, in_doubt BIGINT""",
    # A job's commit is here for as long as its output folder exists, and then among the replies.
    "commits": "id TEXT PRIMARY KEY, inode BIGINT UNIQUE",
    "datanodes": "id TEXT PRIMARY KEY, name TEXT, rack TEXT, leaving BIGINT",
}
_OTHER_STATEMENTS = (
    # A path can be longer than the keys of PostgreSQL's usual index.
    "CREATE INDEX trash_by_path ON trash USING HASH (path)",
    "CREATE TABLE replies (request_id BYTEA PRIMARY KEY, age_ms BIGINT, reply BYTEA)",
)
# In these tables the first column is binary. JSON carries it as hex.
_BINARY = ("eras", "blocks", "uploads")


def prepare(db: Sql, cluster_id: str, now_ms: int) -> None:
    """Make an empty namespace, unless the database has one."""
    tables = [f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()]
    with db.transaction():
        if db.create("namespace", FORMAT, [*tables, *_OTHER_STATEMENTS]):
            db.run("INSERT INTO cluster VALUES (?, 0)", cluster_id)
            db.run_many(
                "INSERT INTO inodes VALUES (?, 0, ?, 1, 0, 0, 0, ?, 493, 'dfs', 'supergroup')",
                [(ROOT, "", now_ms), (TRASH, "trash", now_ms), (STAGING, "staging", now_ms)],
            )


def dump(db: Sql) -> tuple[SnapshotInfo, bytes]:
    body = io.BytesIO()
    with db.transaction(write=False), gzip.open(body, "wb", compresslevel=1) as lines:
        era, version = db.one("SELECT id, last_id FROM eras ORDER BY last_id DESC LIMIT 1")
        info = SnapshotInfo(
            cluster_id=db.one("SELECT id FROM cluster")[0], version=version, era=era
        )
        for table in TABLES:
            cursor = db.each(f"SELECT * FROM {table}")
            while rows := list(islice(cursor, 2000)):
                line = json.dumps([FORMAT, table, rows], default=bytes.hex, separators=(",", ":"))
                lines.write(line.encode() + b"\n")
    return info, snapshots.seal(info, body.getvalue())


def load(db: Sql, snapshot: bytes, newest_seen: int) -> SnapshotInfo:
    """Replace the whole namespace, leaving behind every history up to version `newest_seen`."""
    info, body = snapshots.unseal(snapshot)
    with db.transaction(), gzip.open(io.BytesIO(body)) as lines:
        for table in (*TABLES, "replies"):
            db.run(f"DELETE FROM {table}")
        for form, table, rows in map(json.loads, lines):
            if form != FORMAT or table not in TABLES:
                raise VersionError(f"The snapshot's tables have format {form}, not {FORMAT}.")
            if table in _BINARY:
                rows = [(bytes.fromhex(first), *rest) for first, *rest in rows]
            db.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        db.run("UPDATE uploads SET in_doubt = 1, inode = NULL")
        db.run("UPDATE cluster SET accepted = ?", newest_seen)
    return info
