"""Copy files and whole trees into, out of and within the store.

A copy is planned in full before any data moves, so its size is known and each conflict is found
once. Small files then travel in batches, and large ones side by side.
"""

import errno
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, Generic, NamedTuple, TypeVar

from pyhdfs_lite import disk, errors, paths
from pyhdfs_lite.client import Client, FileStatus, NewFile

S = TypeVar("S")
LocalPath = str | os.PathLike[str]

_BATCHED_BYTES = 1 << 20
_THREADS = 3
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/([0-9]{1,9})")


class _Step(NamedTuple, Generic[S]):
    source: S
    target: str
    is_dir: bool
    size: int
    modified_ms: int
    mode: int


def _raise(error: OSError) -> None:
    raise error


def _ignore(_: int) -> None:
    pass


@dataclass
class Transfer:
    """Each method takes pairs of a source and its exact target. Missing parents are made.

    A folder merges into one that exists. Each file appears whole or not at all. A fault of one path
    goes to `on_error`, and the rest is copied if that returns.
    """

    client: Client
    overwrite: bool = False
    preserve: bool = False
    """Keep modification times and modes."""
    recursive: bool = True
    """Without this, a folder is made but its entries are not copied."""
    block_size: int | None = None
    replication: int | None = None
    on_total: Callable[[int], object] = _ignore
    on_bytes: Callable[[int], object] = _ignore
    """Called with each amount that has been copied, on any thread."""
    on_error: Callable[[OSError], object] = _raise
    _stopped: threading.Event = field(default_factory=threading.Event, init=False)

    def upload(self, pairs: Iterable[tuple[LocalPath, str]]) -> None:
        """Copy from this machine. Symbolic links are followed, and a named pipe is read."""
        steps = [
            step
            for source, target in pairs
            for step in self._walk_local(os.fspath(source), self.client.absolute(target), ())
        ]
        folders, files = self._prepare_store(steps)
        self._write(NewFile(f.target, Path(f.source), *self._kept(f)) for f in files)
        self._keep_in_store(folders)

    def download(self, pairs: Iterable[tuple[FileStatus, LocalPath]]) -> None:
        # Not `abspath`, which takes `link/..` for another folder than the system does.
        targets = ((source, str(Path(to).absolute())) for source, to in pairs)
        steps = [step for pair in targets for step in self._walk_store(*pair)]
        existing = [os.path.isdir(s.target) if os.path.lexists(s.target) else None for s in steps]
        folders, files = self._admit(steps, existing)
        for step in folders:
            # A private folder is private while it fills, too.
            os.makedirs(step.target, step.mode | 0o700 if self.preserve else 0o777, exist_ok=True)
        for folder in {os.path.dirname(step.target) for step in files}:
            os.makedirs(folder, exist_ok=True)
        small, large = _by_size(files)
        for step, pieces in zip(small, contents(self.client, _sources(small)), strict=True):
            self._save(step, pieces)
        self._in_parallel(self._save, large)
        for step in reversed(folders):
            self._keep_locally(step)

    def copy(self, pairs: Iterable[tuple[FileStatus, str]]) -> None:
        steps = list[_Step[FileStatus]]()
        for source, target in pairs:
            if error := nesting_error(source.path, self.client.absolute(target)):
                self.on_error(error)
            else:
                steps += self._walk_store(source, self.client.absolute(target))
        folders, files = self._prepare_store(steps)
        small, large = _by_size(files)

        def read_small() -> Iterator[NewFile]:
            for step, pieces in zip(small, contents(self.client, _sources(small)), strict=True):
                with self._one_path():
                    yield NewFile(step.target, b"".join(pieces), *self._kept(step))

        self._write(read_small())
        self._in_parallel(self._rewrite, large)
        self._keep_in_store(folders)

    # Planning

    def _walk_local(
        self, source: str, target: str, above: tuple[os.stat_result, ...]
    ) -> Iterator[_Step[str]]:
        names = []
        try:
            paths.split(target)
            found = os.stat(source)
            is_dir = stat.S_ISDIR(found.st_mode)
            if not os.access(source, os.R_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), source)
            if is_dir and any(os.path.samestat(found, folder) for folder in above):
                raise OSError(errno.ELOOP, "Is a link to a directory that holds it", source)
            if above and not (is_dir or stat.S_ISREG(found.st_mode)):
                raise OSError(errno.EINVAL, "Is neither a file nor a directory", source)
            if is_dir and self.recursive:
                names = sorted(os.listdir(source))
        except OSError as error:
            self.on_error(error)
            return
        modified_ms = found.st_mtime_ns // 1_000_000
        yield _Step(source, target, is_dir, found.st_size, modified_ms, found.st_mode & 0o1777)
        for name in names:
            below = os.path.join(source, name), paths.join(target, name)
            yield from self._walk_local(*below, (*above, found))

    def _walk_store(self, top: FileStatus, target: str) -> Iterator[_Step[FileStatus]]:
        yield _Step(top, target, top.is_dir, top.size, top.modified_ms, top.mode)
        if top.is_dir and self.recursive:
            start = len(paths.join(top.path, ""))
            for s in self.client.walk(top.path):
                below = paths.join(target, s.path[start:])
                yield _Step(s, below, s.is_dir, s.size, s.modified_ms, s.mode)

    def _admit(
        self, steps: list[_Step[S]], existing: Iterable[bool | None]
    ) -> tuple[list[_Step[S]], list[_Step[S]]]:
        """The folders and the files that may be written. `existing`: is each target a folder?"""
        admitted, refused = dict[str, _Step[S]](), None
        for step, is_dir in zip(steps, existing, strict=True):
            if refused and paths.is_within(step.target, refused) and step.target != refused:
                continue
            refused = None
            if earlier := admitted.get(step.target):
                is_dir = earlier.is_dir
            if is_dir is None or (is_dir and step.is_dir):
                admitted[step.target] = step
            elif is_dir:
                self.on_error(errors.IsDirectoryError(step.target))
            elif step.is_dir:
                refused = step.target
                self.on_error(errors.NotDirectoryError(step.target))
            elif earlier:
                self.on_error(errors.PathError(step.target, "Two of the sources have this name"))
            elif self.overwrite:
                admitted[step.target] = step
            else:
                self.on_error(errors.AlreadyExistsError(step.target))
        files = [step for step in admitted.values() if not step.is_dir]
        self.on_total(sum(step.size for step in files))
        return [step for step in admitted.values() if step.is_dir], files

    def _prepare_store(self, steps: list[_Step[S]]) -> tuple[list[_Step[S]], list[_Step[S]]]:
        """Admit the steps, and make their folders."""
        # Nothing needs to be looked up below a folder that is new.
        planned = [step.target for step in steps if step.is_dir]
        new = {p for p, s in zip(planned, self.client.stat_many(planned), strict=True) if not s}
        unsure = [step.target for step in steps if step.target.rpartition("/")[0] not in new]
        found = {s.path: s.is_dir for s in self.client.stat_many(unsure) if s}
        folders, files = self._admit(steps, (found.get(step.target) for step in steps))
        missing = [step.target for step in folders if step.target in new]
        for at in range(0, len(missing), 400):
            self.client.mkdir(*missing[at : at + 400])
        return folders, files

    # Moving data

    def _write(self, files: Iterable[NewFile]) -> None:
        self.client.write_files(
            files,
            overwrite=self.overwrite,
            block_size=self.block_size,
            replication=self.replication,
            progress=self.on_bytes,
        )

    def _rewrite(self, step: _Step[FileStatus], pieces: Iterable[bytes]) -> None:
        modified_ms, mode = self._kept(step)
        with (
            self._one_path(),
            self.client.create(
                step.target,
                overwrite=self.overwrite,
                block_size=self.block_size,
                replication=self.replication,
                modified_ms=modified_ms,
                mode=mode,
            ) as writer,
        ):
            writer.writelines(self._counted(pieces))

    def _save(self, step: _Step[FileStatus], pieces: Iterable[bytes]) -> None:
        with self._one_path():
            _, mode = self._kept(step)
            with saving(step.target, overwrite=self.overwrite, mode=mode) as file:
                file.writelines(self._counted(pieces))
            self._keep_locally(step)

    def _in_parallel(
        self,
        write: Callable[[_Step[FileStatus], Iterable[bytes]], None],
        steps: list[_Step[FileStatus]],
    ) -> None:
        self._stopped.clear()
        with ThreadPoolExecutor(_THREADS) as pool:
            try:
                list(pool.map(lambda step: write(step, _pieces(self.client, step.source)), steps))
            finally:
                self._stopped.set()
        self._stopped.clear()

    def _counted(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            if self._stopped.is_set():
                raise errors.ClusterError("The copy was stopped.")
            yield piece
            self.on_bytes(len(piece))

    @contextmanager
    def _one_path(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.filename is None:  # An outage, which the other paths would meet too.
                raise
            self.on_error(error)

    # Attributes

    def _kept(self, step: _Step[S]) -> tuple[int | None, int | None]:
        return (step.modified_ms, step.mode) if self.preserve else (None, None)

    def _keep_in_store(self, folders: list[_Step[S]]) -> None:
        for step in folders if self.preserve else ():
            self.client.set_attributes(step.target, modified_ms=step.modified_ms, mode=step.mode)

    def _keep_locally(self, step: _Step[S]) -> None:
        if self.preserve and (step.is_dir or os.path.isfile(step.target)):
            os.utime(step.target, ns=(step.modified_ms * 1_000_000,) * 2)
            os.chmod(step.target, step.mode)


def nesting_error(source: str, target: str) -> errors.PathError | None:
    if source == target:
        return errors.InvalidPathError(source, "The source and the target are the same")
    if paths.is_within(target, source):
        return errors.InvalidPathError(source, f"{target} is a subdirectory of itself")
    return None


def contents(client: Client, files: Sequence[FileStatus]) -> Iterator[Iterable[bytes]]:
    """The pieces of each file, in order. A file that cannot be read raises among its own pieces."""
    for batched, group in groupby(files, key=lambda file: file.size <= _BATCHED_BYTES):
        run = list(group)
        if not batched:
            yield from (_pieces(client, file) for file in run)
            continue
        batch = client.read_files(run)
        for index in range(len(run)):
            try:
                yield [next(batch)]
            except errors.PathError as error:
                yield _failing(error)
                batch = client.read_files(run[index + 1 :])


@contextmanager
def saving(path: str, *, overwrite: bool, mode: int | None = None) -> Iterator[BinaryIO]:
    """Write a local file that appears, or replaces another, only if the block ends cleanly.

    A link is written through, a device such as `/dev/null` is written to, and a file that is
    replaced keeps its mode unless `mode` is given.
    """
    if named := _DESCRIPTOR.fullmatch(path):
        # After `>> log` this is a link to the log, which must be neither replaced nor emptied.
        descriptor = {"stdout": 1, "stderr": 2}.get(named[1]) or int(named[2])
        with open(descriptor, "wb", closefd=False) as stream:
            yield stream
        return
    old = None
    with suppress(FileNotFoundError):
        old = os.stat(path)
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:
            yield device
        return
    real = os.path.realpath(path) if old else path
    partial = os.path.join(os.path.dirname(real), f".{os.urandom(8).hex()}.partial")
    if old and mode is None:
        mode = stat.S_IMODE(old.st_mode)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(partial, flags, 0o666 if mode is None else 0o600), "wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            yield file
            if old:  # Or a power cut could leave neither version.
                file.flush()
                disk.sync(file.fileno())
        if not overwrite and os.path.lexists(path):
            raise errors.AlreadyExistsError(path)
        os.replace(partial, real)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.errno and error.filename in (None, partial):
            raise OSError(error.errno, error.strerror, path) from None
        raise


def _pieces(client: Client, file: FileStatus) -> Iterator[bytes]:
    return client.open_id(file.id, file.size, file.path).pieces()


def _failing(error: Exception) -> Iterator[bytes]:
    yield from ()
    raise error


def _by_size(files: list[_Step[S]]) -> tuple[list[_Step[S]], list[_Step[S]]]:
    return (
        [step for step in files if step.size <= _BATCHED_BYTES],
        [step for step in files if step.size > _BATCHED_BYTES],
    )


def _sources(steps: list[_Step[S]]) -> list[S]:
    return [step.source for step in steps]
