"""The store as one object. Modules that move data are imported when first used."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pyhdfs_lite import errors, globs, paths
from pyhdfs_lite.client import locations
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.values import BlockLocation, FileStatus, NewFile, Summary, TrashEntry
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import MAX_BLOCK_BYTES, MAX_REPLICATION, Settings, in_range

if TYPE_CHECKING:
    from pyhdfs_lite.client.admin import Admin
    from pyhdfs_lite.client.reader import FileReader
    from pyhdfs_lite.client.writer import FileWriter

_PAGE = 2000


class Client:
    """A connection to the store, safe to share between threads but not across a fork.

    Paths are literal, never globs; relative ones start at `home`. Errors are those of
    `pyhdfs_lite.errors`. Calls ride out a namenode's restart, and an outage is always
    `UnavailableError`, never "not found". Reads and first replicas prefer the node named `node`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        credentials: Credentials | None = None,
        *,
        node: str = "",
        user: str | None = None,
    ) -> None:
        self.settings = settings or Settings.load()
        self.user = user or paths.login_name()
        self.home = paths.home_folder(self.user)
        if not self.settings.store.namenodes:
            raise errors.ClusterError(
                "No cluster is set up. Start one with `mrctl up`, or join one with `mrctl connect`."
            )
        credentials = credentials or self.settings.credentials()
        self._connection = Connection(self.settings.store, credentials, node, self.user)
        self._call, self._change = self._connection.namenode.call, self._connection.change

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Abort the writers that are still open, and disconnect."""
        self._connection.close()

    @cached_property
    def admin(self) -> Admin:
        from pyhdfs_lite.client.admin import Admin

        return Admin(self._connection)

    def absolute(self, path: str) -> str:
        return paths.normalise(path, self.home)

    # Looking

    def stat(self, path: str) -> FileStatus:
        if status := self.stat_many([path])[0]:
            return status
        raise errors.NotFoundError(self.absolute(path))

    def stat_many(self, many: Iterable[str]) -> list[FileStatus | None]:
        """The status of each path, or None where there is nothing."""
        wanted, found = list(map(self.absolute, many)), list[pb.Status]()
        for at in range(0, len(wanted), _PAGE):
            found += self._call("Stat", pb.Paths(paths=wanted[at : at + _PAGE])).statuses
        return [FileStatus.of(p, s) if s.id else None for p, s in zip(wanted, found, strict=True)]

    def exists(self, path: str) -> bool:
        return self.stat_many([path])[0] is not None

    def listdir(self, path: str, *, after: str = "", page: int = _PAGE) -> Iterator[FileStatus]:
        """A folder's entries whose names follow `after`, by code point. A file lists itself."""
        request = pb.ListRequest(path=self.absolute(path), after=after, limit=page)
        while True:
            reply, folder = self._call("List", request), request.path
            for status in reply.statuses:
                yield FileStatus.of(
                    paths.join(folder, status.name) if status.name else folder, status
                )
            if not reply.more:
                return
            request.after = reply.statuses[-1].name

    def walk(self, path: str) -> Iterator[FileStatus]:
        """Everything below a folder, each folder just before its entries. A file lists itself."""
        for status in self.listdir(path):
            yield status
            if status.is_dir:
                try:
                    yield from self.walk(status.path)
                except errors.NotFoundError:
                    continue  # It was removed after its parent was listed.

    def glob(self, pattern: str) -> list[FileStatus]:
        """What matches one of Hadoop's globs, by path. A name that exists beats a pattern."""
        try:
            literal = self.stat_many([pattern])[0]
        except errors.InvalidPathError:
            if not globs.has_magic(pattern):
                raise
            literal = None
        if literal or not globs.has_magic(pattern):
            return [literal] if literal else []

        def start(plain: str) -> tuple[FileStatus, Iterable[str]]:
            return self.stat("/"), paths.split(self.absolute(plain))

        return globs.find(pattern, start, self.stat_many, self.listdir)

    def summary(self, path: str) -> Summary:
        s = self._call("Summarise", pb.Path(path=self.absolute(path)), timeout_s=120)
        return Summary(s.directories, s.files, s.size, s.size_with_replicas)

    def locate(self, file_ids: Iterable[int]) -> dict[int, list[BlockLocation]]:
        """The blocks of many files, by id. Files that no longer exist are left out."""
        ids = list(dict.fromkeys(file_ids))
        layouts = zip(ids, locations.locate(self._connection, ids), strict=True)
        return {key: [b.public() for b in blocks] for key, blocks in layouts if blocks is not None}

    def checksum(self, path: str) -> int:
        """The CRC32C of a file's whole content, whatever its block size. No data is read."""
        from pyhdfs_lite.blocks import combine

        status, value = self._file(path), 0
        if (blocks := self.locate([status.id]).get(status.id)) is None:
            raise errors.NotFoundError(status.path)
        for block in blocks:
            value = combine(value, block.crc32c, block.size)
        return value

    # Reading

    def _file(self, path: str) -> FileStatus:
        if (status := self.stat(path)).is_dir:
            raise errors.IsDirectoryError(status.path)
        return status

    def open(self, path: str) -> FileReader:
        status = self._file(path)
        return self.open_id(status.id, status.size, status.path)

    def open_id(self, file_id: int, size: int, name: str = "") -> FileReader:
        """Read the first `size` bytes of a file, even if it is moved, replaced or in the trash.

        `name` is what errors call it.
        """
        from pyhdfs_lite.client.reader import FileReader

        return FileReader(self._connection, file_id, size, name or f"file {file_id}")

    def read_bytes(self, path: str) -> bytes:
        return self.open(path).read()

    def open_many(self, files: Iterable[FileStatus]) -> Iterator[FileReader]:
        """A reader for each file, in order. Small files are fetched ahead, in batches."""
        from pyhdfs_lite.client.reader import open_many

        return open_many(self._connection, files)

    def read_files(self, files: Iterable[FileStatus]) -> Iterator[bytes]:
        """The whole content of each file, as `open_many` finds it."""
        return (reader.read() for reader in self.open_many(files))

    # Writing

    def create(
        self,
        path: str,
        *,
        overwrite: bool = False,
        parents: bool = True,
        block_size: int | None = None,
        replication: int | None = None,
        modified_ms: int | None = None,
        mode: int | None = None,
    ) -> FileWriter:
        """Begin a file that appears when its writer closes. One it replaces goes to the trash."""
        file = pb.NewFile(path=self.absolute(path), modified_ms=modified_ms, mode=mode)
        return self._writer(file, self._options(overwrite, parents, block_size, replication), False)

    def append(self, path: str) -> FileWriter:
        """Begin adding to an existing file. It all appears when the writer is closed."""
        return self._writer(pb.NewFile(path=self.absolute(path)), pb.WriteOptions(), True)

    def _writer(self, file: pb.NewFile, options: pb.WriteOptions, append: bool) -> FileWriter:
        from pyhdfs_lite.client.upload import Upload
        from pyhdfs_lite.client.writer import FileWriter

        return FileWriter(Upload(self._connection, [file.path], options, append), file)

    def write_bytes(self, path: str, content: bytes, *, overwrite: bool = False) -> FileStatus:
        return self.write_files([NewFile(path, content)], overwrite=overwrite)[0]

    def write_files(
        self,
        files: Iterable[NewFile],
        *,
        overwrite: bool = False,
        parents: bool = True,
        block_size: int | None = None,
        replication: int | None = None,
        progress: Callable[[int], object] = lambda _: None,
    ) -> list[FileStatus]:
        """Write files from memory or local disk: the fastest way, for one large or many small.

        Files appear in order, in batches, each whole. The first error ends the call and loses its
        batch, so leave out the paths that `stat_many` shows to be taken. `progress` is called, on
        this thread, with the bytes stored since its last call.
        """
        from pyhdfs_lite.client.bulk import BulkWrite

        options = self._options(overwrite, parents, block_size, replication)
        absolute = (file._replace(path=self.absolute(file.path)) for file in files)
        return BulkWrite(self._connection, options, progress).run(absolute)

    def _options(
        self, overwrite: bool, parents: bool, block_size: int | None, replication: int | None
    ) -> pb.WriteOptions:
        if block_size is not None:
            in_range("block size", block_size, MAX_BLOCK_BYTES)
        if replication is not None:
            in_range("replication", replication, MAX_REPLICATION)
        return pb.WriteOptions(
            overwrite=overwrite,
            parents=parents,
            block_size=block_size or self.settings.store.block_size,
            replication=replication or self.settings.store.replication,
        )

    # Changing the namespace

    def mkdir(self, *folders: str, parents: bool = True, exist_ok: bool = True) -> None:
        """Make folders, in order, in one transaction."""
        wanted = list(map(self.absolute, folders))
        self._change(make_folders=pb.MakeFolders(paths=wanted, parents=parents, exist_ok=exist_ok))

    def rename(self, source: str, target: str, *, overwrite: bool = False) -> None:
        """Move a file or folder to exactly `target`, whose parent must exist, atomically.

        With `overwrite`, a file may replace a file, which goes to the trash.
        """
        source, target = self.absolute(source), self.absolute(target)
        self._change(rename=pb.Rename(source=source, target=target, overwrite=overwrite))

    def delete(self, path: str, *, recursive: bool = False, skip_trash: bool = False) -> bool:
        """Remove a file or a folder (an empty one, unless `recursive`). True: it was trashed."""
        delete = pb.Delete(path=self.absolute(path), recursive=recursive, skip_trash=skip_trash)
        return self._change(delete=delete).trashed

    def set_attributes(
        self,
        path: str,
        *,
        replication: int | None = None,
        modified_ms: int | None = None,
        mode: int | None = None,
        owner: str | None = None,
        group: str | None = None,
    ) -> None:
        """Set what is given. `replication` alone applies to every file below a folder."""
        if replication is not None:
            in_range("replication", replication, MAX_REPLICATION)
        attributes = pb.SetAttributes(
            path=self.absolute(path),
            replication=replication,
            modified_ms=modified_ms,
            mode=mode,
            owner=owner,
            group=group,
        )
        self._change(set_attributes=attributes)

    def publish(
        self,
        commit_id: str,
        target: str,
        files: Mapping[str, str],
        *,
        overwrite: bool = False,
        input_ids: Sequence[int] = (),
    ) -> None:
        """In one transaction, make the folder `target` from staged files, and add `_SUCCESS`.

        `files` maps each name in the target, such as `_bad/m-0`, to the path to move there, usually
        under `paths.STAGING`. The target must pass `check_target`. A repeat of a `commit_id` that
        succeeded does nothing, until an hour after its folder is erased.
        """
        staged = [pb.StagedFile(path=self.absolute(p), name=name) for name, p in files.items()]
        publish = pb.Publish(
            commit_id=commit_id,
            target=self.absolute(target),
            files=staged,
            overwrite=overwrite,
            input_ids=input_ids,
        )
        self._change(publish=publish)

    def check_target(
        self, target: str, *, overwrite: bool = False, input_ids: Sequence[int] = ()
    ) -> None:
        """Raise `AlreadyExistsError` if `target` exists.

        With `overwrite`, raise `ProtectedPathError` instead, and only if it holds one of the inputs
        or something that no job wrote.
        """
        publish = pb.Publish(
            target=self.absolute(target), overwrite=overwrite, input_ids=input_ids, dry_run=True
        )
        self._change(publish=publish)

    # The trash

    def trash(self) -> Iterator[TrashEntry]:
        """What is in the trash, oldest first."""
        request = pb.ListTrashRequest()
        while (reply := self._call("ListTrash", request)).entries:
            for each in reply.entries:
                status = FileStatus.of(each.path, each.status)
                yield TrashEntry(each.id, status, each.deleted_ms, each.expires_ms)
            request.after_id = reply.entries[-1].id

    def undelete(self, path: str, *, target: str | None = None, entry_id: int = 0) -> None:
        """Bring back what was last at `path`, even from inside a deleted folder.

        It goes to `target` if given; missing parents are made. `entry_id` picks an older version.
        """
        path = self.absolute(path)
        self._change(
            undelete=pb.Undelete(path=path, target=self.absolute(target or path), id=entry_id)
        )

    def empty_trash(self) -> None:
        self._change(empty_trash=pb.Empty())
