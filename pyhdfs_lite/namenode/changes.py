"""Every change to the namespace, as SQL inside the caller's transaction.

A method is named after its field of `ChangeRequest`. What it means for replicas is queued in
`effects`, which run only after the commit: no datanode is told to delete on a change that a crash
could still undo.
"""

from collections.abc import Callable
from functools import partial

from pyhdfs_lite import errors, outputs, paths
from pyhdfs_lite.namenode import schema
from pyhdfs_lite.namenode.blockmap import BlockMap
from pyhdfs_lite.namenode.ledger import ID_BYTES
from pyhdfs_lite.namenode.tree import IN_SUBTREE, SUBTREE, Inode, Tree
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import MAX_BLOCK_BYTES, MAX_REPLICATION, StoreSettings, in_range

_LONG_PART = "part-r-00000.parquet"
_NOT_OURS = "--overwrite replaces only a job's output. Remove it with `dfs rm -r`, or pick another"


class Change:
    def __init__(self, tree: Tree, blocks: BlockMap, settings: StoreSettings) -> None:
        self.reply = pb.ChangeReply()
        self.effects: list[Callable[[], None]] = []
        self._tree, self._db, self._blocks, self._settings = tree, tree.db, blocks, settings

    # Names

    def make_folders(self, request: pb.MakeFolders) -> None:
        for path in request.paths:
            if not (found := self._tree.find(path)):
                self._tree.add(path, request.parents, is_dir=1, mode=0o755)
            elif not (found.is_dir and request.exist_ok):
                raise errors.AlreadyExistsError(path)

    def rename(self, request: pb.Rename) -> None:
        source, existing = self._tree.get_movable(request.source), self._tree.find(request.target)
        if existing == source and request.overwrite:
            return
        if existing and source.is_dir:
            raise errors.AlreadyExistsError(request.target)
        self._check_replaceable(request.target, existing, request.overwrite)
        if source.is_dir and paths.is_within(request.target, request.source):
            raise errors.InvalidPathError(request.target, "Is a subdirectory of itself")
        place = self._tree.parent_for(request.target, parents=False)
        if existing:
            self._remove(request.target, existing)
        self._tree.move(source, *place)

    def delete(self, request: pb.Delete) -> None:
        inode = self._tree.get_movable(request.path)
        if not request.recursive and self._tree.children(inode, "", 1):
            raise errors.NotEmptyError(request.path)
        self.reply.trashed = self._remove(request.path, inode, request.skip_trash)

    def set_attributes(self, request: pb.SetAttributes) -> None:
        inode = self._tree.get(request.path)
        for name in (request.owner, request.group):
            if len(name.encode()) > paths.MAX_NAME_BYTES or not name.isprintable():
                raise errors.InvalidRequestError(
                    f"An owner or a group is limited to {paths.MAX_NAME_BYTES} bytes of "
                    "printable text."
                )
        _checked_mode(request.mode)
        for field, value in request.ListFields():
            if field.name in ("modified_ms", "mode", "owner", "group"):
                column = "owner_group" if field.name == "group" else field.name
                self._db.run(f"UPDATE inodes SET {column} = ? WHERE id = ?", value, inode.id)
        if request.HasField("replication"):
            wanted = in_range("replication", request.replication, MAX_REPLICATION)
            update = f"UPDATE inodes SET replication = ? WHERE is_dir = 0 AND id {IN_SUBTREE}"
            self._db.run(f"{SUBTREE} {update}", inode.id, wanted)
            ids = self._tree.block_ids(inode)
            self.effects.append(partial(self._blocks.set_replication, ids, wanted))

    def _check_replaceable(self, path: str, existing: Inode | None, overwrite: bool) -> None:
        if not existing:
            return
        if not overwrite:
            raise errors.AlreadyExistsError(path)
        if existing.is_dir:
            raise errors.IsDirectoryError(path)
        self._take_lease(path, existing)

    # The trash

    def _remove(self, path: str, inode: Inode, skip_trash: bool = False) -> bool:
        if skip_trash or not self._settings.trash_minutes or paths.is_within(path, paths.STAGING):
            self.effects.append(partial(self._blocks.remove, self._tree.erase(inode)))
            return False
        entry_id = self._tree.ledger.next_id()
        self._tree.move(inode, schema.TRASH, str(entry_id))
        row = (entry_id, inode.id, path, self._tree.now_ms, self._tree.ledger.age_ms)
        self._db.run("INSERT INTO trash VALUES (?, ?, ?, ?, ?)", *row)
        return True

    def undelete(self, request: pb.Undelete) -> None:
        names, entries = paths.split(request.path), []
        for depth in range(1, len(names) + 1):
            query = "SELECT id, inode FROM trash WHERE path = ?"
            rows = self._db.run(query, "/" + "/".join(names[:depth]))
            entries += [(*row, depth) for row in rows if request.id in (0, row[0])]
        for _, inode_id, depth in sorted(entries, reverse=True):
            found = self._tree.inode(inode_id)
            for name in names[depth:]:
                found = found and self._tree.child(found.id, name)
            if found:
                if self._tree.find(request.target):
                    raise errors.AlreadyExistsError(request.target)
                self._tree.move(found, *self._tree.parent_for(request.target, parents=True))
                self._db.run("DELETE FROM trash WHERE inode = ?", found.id)
                return
        raise errors.NotFoundError(request.path, "Not in the trash")

    def empty_trash(self, request: pb.Empty) -> None:
        self.doom_trash(self._tree.ledger.next_id())
        self.erase_portion()

    def doom_trash(self, last_entry_id: int) -> None:
        """Move the entries up to this one to a folder that exists only in `doomed`."""
        folder, entries = self._tree.ledger.next_id(), "FROM trash WHERE trash.id <= ?"
        move = f"UPDATE inodes SET parent = ? WHERE id IN (SELECT inode {entries})"
        self._db.run(move, folder, last_entry_id)
        self._db.run(f"DELETE {entries}", last_entry_id)
        self._db.run("INSERT INTO doomed VALUES (?)", folder)

    def erase_portion(self) -> None:
        self.effects.append(partial(self._blocks.remove, self._tree.erase_portion()))

    # Uploads

    def start_upload(self, request: pb.StartUpload) -> None:
        options, inode_id = request.options, None
        block_size = options.block_size or self._blocks.default_block_size
        replication = options.replication or self._blocks.default_replication
        for path in request.paths:
            if request.append:
                inode = self._tree.get(path)
                self._check_replaceable(path, inode, overwrite=True)
                inode_id, block_size, replication = inode.id, inode.block_size, inode.replication
            else:
                self._check_replaceable(path, self._tree.find(path), options.overwrite)
                self._tree.check_parent(path, options.parents)
        upload_id = self._tree.ledger.next_id()
        prefix = self._tree.ledger.prefix(upload_id)
        upload = pb.Upload(
            id=upload_id,
            block_prefix=prefix,
            block_size=in_range("block size", block_size, MAX_BLOCK_BYTES),
            replication=in_range("replication", replication, MAX_REPLICATION),
            renew_s=min(self._settings.lease_s, self._settings.abandon_s) / 4,
        )
        row = (prefix, upload_id, inode_id, block_size, replication)
        self._db.run("INSERT INTO uploads VALUES (?, ?, ?, ?, ?, 0)", *row)
        self.reply.upload.CopyFrom(upload)
        self.effects.append(partial(self._blocks.open_upload, upload_id, prefix))

    def _take_lease(self, path: str, inode: Inode) -> None:
        if holder := self._db.one("SELECT id FROM uploads WHERE inode = ?", inode.id):
            if self._blocks.idle_s(holder[0]) < self._settings.lease_s:
                raise errors.FileBusyError(path)
            self._close_upload(holder[0])

    def abort_uploads(self, request: pb.Uploads) -> None:
        for upload_id in request.ids:
            self._close_upload(upload_id)

    def _close_upload(self, upload_id: int, kept: frozenset[bytes] = frozenset()) -> None:
        self._db.run("DELETE FROM uploads WHERE id = ? AND in_doubt = 0", upload_id)
        self.effects.append(partial(self._blocks.close_upload, upload_id, kept))

    def finish_upload(self, request: pb.FinishUpload) -> None:
        if not request.files:
            raise errors.InvalidRequestError("An upload must finish with at least one file.")
        query = "SELECT prefix, inode, block_size, replication FROM uploads"
        first_path = request.files[0].path
        if not (row := self._db.one(f"{query} WHERE id = ? AND in_doubt = 0", request.upload_id)):
            reason = "The write's lease ran out, and nothing was published. Write it again"
            raise errors.UploadLostError(first_path, reason)
        prefix, inode_id, block_size, replication = row
        blocks = [(b.id, b.size, b.crc32c) for file in request.files for b in file.blocks]
        ids = frozenset(block_id for block_id, _, _ in blocks)
        if len(ids) != len(blocks) or not all(
            len(block_id) == ID_BYTES and block_id.startswith(prefix) and 0 < size <= block_size
            for block_id, size, _ in blocks
        ):
            raise errors.InvalidRequestError("These blocks are not those of this upload.")
        self._blocks.check_stored(blocks, replication)
        rows = []
        for file in request.files:
            size = sum(block.size for block in file.blocks)
            if inode_id:
                inode = self._grow(first_path, inode_id, size)
                replication = inode.replication
            else:
                inode = self._create(file, request.options, size, block_size, replication)
            start = inode.size - size
            for block in file.blocks:
                rows.append((block.id, inode.id, start, block.size, block.crc32c))
                start += block.size
            self.reply.statuses.append(inode.status())
        self._db.run_many("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)", rows)
        self.effects.append(partial(self._blocks.add, blocks, replication))
        self._close_upload(request.upload_id, kept=ids)

    def _create(
        self, file: pb.NewFile, options: pb.WriteOptions, size: int, block_size: int, copies: int
    ) -> Inode:
        if existing := self._tree.find(file.path):
            self._check_replaceable(file.path, existing, options.overwrite)
            self._remove(file.path, existing)
        return self._tree.add(
            file.path,
            options.parents,
            size=size,
            block_size=block_size,
            replication=copies,
            modified_ms=file.modified_ms if file.HasField("modified_ms") else self._tree.now_ms,
            mode=_checked_mode(file.mode) if file.HasField("mode") else 0o644,
        )

    def _grow(self, path: str, inode_id: int, size: int) -> Inode:
        inode = self._tree.inode(inode_id)
        if not inode or self._tree.root_of(inode) not in (schema.ROOT, schema.STAGING):
            raise errors.UploadLostError(path, "The file was removed during the append")
        inode = inode._replace(size=inode.size + size, modified_ms=self._tree.now_ms)
        update = "UPDATE inodes SET size = ?, modified_ms = ? WHERE id = ?"
        self._db.run(update, inode.size, inode.modified_ms, inode.id)
        return inode

    # A job's output

    def publish(self, request: pb.Publish) -> None:
        if not (request.commit_id or request.dry_run):
            raise errors.InvalidRequestError("Publishing needs a commit id.")
        if self._tree.has_commit(request.commit_id):
            return
        target = request.target
        if existing := self._tree.find(target):
            if not request.overwrite:
                raise errors.AlreadyExistsError(target)
            self._check_is_output(target, set(request.input_ids))
        self._tree.check_parent(target, parents=True)
        if request.dry_run:
            paths.split(paths.join(target, _LONG_PART))  # Or the job would fail after all its work.
            return
        if existing:
            self._remove(target, existing)
        folder = self._tree.add(target, True, is_dir=1, mode=0o755)
        for file in request.files:
            path = paths.join(target, file.name)
            if (staged := self._tree.get(file.path)).is_dir:
                raise errors.IsDirectoryError(file.path)
            if self._tree.find(path):
                raise errors.AlreadyExistsError(path)
            self._tree.move(staged, *self._tree.parent_for(path, parents=True))
        marker = pb.NewFile(path=paths.join(target, outputs.SUCCESS))
        layout = (self._blocks.default_block_size, self._blocks.default_replication)
        self._create(marker, pb.WriteOptions(), 0, *layout)
        self._db.run("INSERT INTO commits VALUES (?, ?)", request.commit_id, folder.id)

    def _check_is_output(self, target: str, input_ids: set[int]) -> None:
        if not (folder := self._tree.get_movable(target)).is_dir:
            raise errors.ProtectedPathError(target, f"It is a file, and {_NOT_OURS}")
        files = self._db.run(
            """WITH RECURSIVE below (id, is_dir, path) AS (
                SELECT id, is_dir, name FROM inodes WHERE parent = ?
                UNION ALL SELECT inodes.id, inodes.is_dir, below.path || '/' || inodes.name
                FROM inodes JOIN below ON inodes.parent = below.id)
            SELECT id, path FROM below WHERE is_dir = 0""",
            folder.id,
        )
        for inode_id, name in files:
            if inode_id in input_ids:
                reason = f"It holds the job's input ({name}). Pick another output folder"
                raise errors.ProtectedPathError(target, reason)
        names = [name for _, name in files]
        if stranger := next((name for name in names if not outputs.is_job_output(name)), None):
            raise errors.ProtectedPathError(target, f"It holds {stranger}, and {_NOT_OURS}")
        if names and outputs.SUCCESS not in names:
            raise errors.ProtectedPathError(target, f"It has no {outputs.SUCCESS}, and {_NOT_OURS}")

    # Datanodes

    def decommission(self, request: pb.Decommission) -> None:
        known = dict(self._db.run("SELECT name, id FROM datanodes"))
        if request.node not in known:
            names = ", ".join(sorted(known)) or "none"
            raise errors.InvalidRequestError(
                f"No datanode is named {request.node}. Known: {names}."
            )
        node_id, leaving = known[request.node], not request.cancel
        self._db.run("UPDATE datanodes SET leaving = ? WHERE id = ?", int(leaving), node_id)
        self.effects.append(partial(self._blocks.set_leaving, node_id, leaving))


def _checked_mode(mode: int) -> int:
    if mode > 0o7777:
        raise errors.InvalidRequestError(f"A mode must be from 0 to 7777 in octal, not {mode:o}.")
    return mode
