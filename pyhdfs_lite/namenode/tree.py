"""The tree of names: looking paths up, and the steps that every change is made of."""

from typing import NamedTuple

from pyhdfs_lite import errors, paths
from pyhdfs_lite.namenode import schema
from pyhdfs_lite.namenode.ledger import Ledger
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.sql import Sql

SUBTREE = """WITH RECURSIVE subtree (id) AS (SELECT CAST(? AS BIGINT)
    UNION ALL SELECT inodes.id FROM inodes JOIN subtree ON inodes.parent = subtree.id)"""
IN_SUBTREE = "IN (SELECT id FROM subtree)"
MAX_PAGE = 10_000
PORTION = 2000
"""How many entries are erased in one transaction, so that no other call waits long."""
_ENTRIES_PER_FOLDER = 20  # A folder takes about as long to erase as this many files.


class Inode(NamedTuple):
    id: int
    parent: int
    name: str
    is_dir: int
    size: int
    block_size: int
    replication: int
    modified_ms: int
    mode: int
    owner: str
    group: str

    def status(self, name: str = "") -> pb.Status:
        return pb.Status(
            id=self.id,
            name=name,
            is_dir=bool(self.is_dir),
            size=self.size,
            block_size=self.block_size,
            replication=self.replication,
            modified_ms=self.modified_ms,
            mode=self.mode,
            owner=self.owner,
            group=self.group,
        )


class Tree:
    """The namespace as one request sees it. It remembers the folders that it has looked up."""

    def __init__(self, db: Sql, ledger: Ledger, user: str = "") -> None:
        self.db, self.ledger, self.user = db, ledger, user
        self.now_ms = ledger.wall_us() // 1000
        self._folders: dict[str, Inode] = {}
        self._touched: set[int] = set()

    def inode(self, inode_id: int) -> Inode | None:
        row = self.db.one("SELECT * FROM inodes WHERE id = ?", inode_id)
        return row and Inode(*row)

    def child(self, parent: int, name: str) -> Inode | None:
        row = self.db.one("SELECT * FROM inodes WHERE parent = ? AND name = ?", parent, name)
        return row and Inode(*row)

    def find(self, path: str) -> Inode | None:
        paths.split(path)
        return self._find(path)

    def _find(self, path: str) -> Inode | None:
        if path in self._folders:
            return self._folders[path]
        if path in ("/", paths.STAGING):
            found = self.inode(schema.ROOT if path == "/" else schema.STAGING)
        else:
            above, name = paths.parent_and_name(path)
            parent = self._find(above)
            found = parent and self.child(parent.id, name)
        if found and found.is_dir:
            self._folders[path] = found
        return found

    def get(self, path: str) -> Inode:
        if found := self.find(path):
            return found
        raise errors.NotFoundError(path)

    def get_movable(self, path: str) -> Inode:
        if not (found := self.get(path)).parent:
            raise errors.ProtectedPathError(path, "This folder cannot be moved or removed")
        return found

    def root_of(self, inode: Inode) -> int:
        while parent := self.inode(inode.parent):
            inode = parent
        return inode.id

    def children(self, folder: Inode, after: str, limit: int) -> list[Inode]:
        query = "SELECT * FROM inodes WHERE parent = ? AND name > ? ORDER BY name LIMIT ?"
        return [Inode(*row) for row in self.db.run(query, folder.id, after, limit)]

    def check_parent(self, path: str, parents: bool) -> None:
        """Raise unless `path` has a folder to go in, or, with `parents`, can be given one."""
        above, _ = paths.parent_and_name(path)
        if found := self._find(above):
            if not found.is_dir:
                raise errors.NotDirectoryError(above)
        else:
            self.check_parent(above, parents=True)
            if not parents:
                raise errors.NotFoundError(path)

    def parent_for(self, path: str, parents: bool) -> tuple[int, str]:
        """The folder that `path` goes in, made if need be, and its name there."""
        self.check_parent(path, parents)
        above, name = paths.parent_and_name(path)
        return self._made(above).id, name

    def _made(self, folder: str) -> Inode:
        above, name = paths.parent_and_name(folder)
        return self._find(folder) or self._insert(self._made(above).id, name, is_dir=1, mode=0o755)

    def add(self, path: str, parents: bool, **attributes: int) -> Inode:
        parent, name = self.parent_for(path, parents)
        return self._insert(parent, name, **attributes)

    def _insert(self, parent: int, name: str, **attributes: int) -> Inode:
        plain = (0, 0, 0, 0, self.now_ms, 0o644, self.user, "supergroup")
        inode = Inode(self.ledger.next_id(), parent, name, *plain)._replace(**attributes)  # type: ignore[arg-type]
        self.db.run("INSERT INTO inodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *inode)
        self._touch(parent)
        return inode

    def move(self, inode: Inode, parent: int, name: str) -> None:
        self.db.run("UPDATE inodes SET parent = ?, name = ? WHERE id = ?", parent, name, inode.id)
        self._left(inode)
        self._touch(parent)

    def erase(self, inode: Inode) -> list[bytes]:
        """Delete a subtree for good, and return the ids of the blocks that have gone so far.

        It is out of reach at once. What one `erase_portion` leaves of it waits in `doomed`.
        """
        self._left(inode)
        blocks = self._erase_where("id = ?", inode.id)
        return blocks + self.erase_portion() if inode.is_dir else blocks

    def erase_portion(self) -> list[bytes]:
        blocks, room = [], PORTION
        while room > 0 and (doomed := self.db.one("SELECT id FROM doomed ORDER BY id LIMIT 1")):
            first = "SELECT name FROM inodes WHERE parent = ? ORDER BY name LIMIT ?"
            count, last = self.db.one(f"SELECT COUNT(*), MAX(name) FROM ({first}) f", *doomed, room)
            if count:
                blocks += self._erase_where("parent = ? AND name <= ?", *doomed, last)
            if count < room:
                self.db.run("DELETE FROM doomed WHERE id = ?", *doomed)
                self._retire_commit(*doomed)
            room -= count + _ENTRIES_PER_FOLDER
        return blocks

    def has_commit(self, commit_id: str) -> bool:
        query = """SELECT 1 FROM commits WHERE id = ?
            UNION SELECT 1 FROM replies WHERE request_id = ?"""
        return bool(self.db.one(query, commit_id, commit_id.encode()))

    def _retire_commit(self, folder: int) -> None:
        """Its coordinator may have crashed before it heard, and must not publish a second time."""
        if commit := self.db.one("SELECT id FROM commits WHERE inode = ?", folder):
            self.db.run("DELETE FROM commits WHERE inode = ?", folder)
            insert = "INSERT INTO replies VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            self.db.run(insert, commit[0].encode(), self.ledger.age_ms, b"")

    def _erase_where(self, condition: str, *values: object) -> list[bytes]:
        chosen = f"SELECT id FROM inodes WHERE {condition}"
        blocks = self.db.run(f"SELECT id FROM blocks WHERE inode IN ({chosen})", *values)
        self.db.run(f"DELETE FROM blocks WHERE inode IN ({chosen})", *values)
        self.db.run(f"INSERT INTO doomed {chosen} AND is_dir = 1", *values)
        self.db.run(f"DELETE FROM inodes WHERE {condition}", *values)
        return [block_id for (block_id,) in blocks]

    def block_ids(self, inode: Inode) -> list[bytes]:
        query = f"{SUBTREE} SELECT id FROM blocks WHERE inode {IN_SUBTREE}"
        return [block_id for (block_id,) in self.db.each(query, inode.id)]

    def summarise(self, inode: Inode) -> pb.Summary:
        sums = "SUM(is_dir), SUM(1 - is_dir), SUM(size), SUM(size * replication)"
        row = self.db.one(f"{SUBTREE} SELECT {sums} FROM inodes JOIN subtree USING (id)", inode.id)
        return pb.Summary(directories=row[0], files=row[1], size=row[2], size_with_replicas=row[3])

    def _left(self, inode: Inode) -> None:
        if inode.is_dir:
            self._folders.clear()
        self._touch(inode.parent)

    def _touch(self, folder: int) -> None:
        if folder not in self._touched:
            self._touched.add(folder)
            self.db.run("UPDATE inodes SET modified_ms = ? WHERE id = ?", self.now_ms, folder)
