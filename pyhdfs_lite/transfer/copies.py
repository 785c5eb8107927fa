"""Carry out a copy: small files in batches, and large ones side by side."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pyhdfs_lite import errors
from pyhdfs_lite.client import Client, FileStatus, NewFile
from pyhdfs_lite.client.reader import BATCHED_FILE_BYTES, FileReader
from pyhdfs_lite.transfer.local import Saved, saving
from pyhdfs_lite.transfer.plan import Planner, S, Step, nesting_error

LocalPath = str | os.PathLike[str]

_THREADS = 3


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
            for step in self._planner.walk_local(os.fspath(source), self.client.absolute(target))
        ]
        folders, files = self._planner.prepare_store(steps)
        self._write(NewFile(f.target, Path(f.source), *self._kept(f)) for f in files)
        self._keep_in_store(folders)

    def download(self, pairs: Iterable[tuple[FileStatus, LocalPath]]) -> None:
        # Not `abspath`, which takes `link/..` for another folder than the system does.
        targets = ((source, str(Path(to).absolute())) for source, to in pairs)
        steps = [step for pair in targets for step in self._planner.walk_store(*pair)]
        existing = [os.path.isdir(s.target) if os.path.lexists(s.target) else None for s in steps]
        folders, files = self._planner.admit(steps, existing)
        for step in folders:
            # A private folder is private while it fills, too.
            os.makedirs(step.target, step.mode | 0o700 if self.preserve else 0o777, exist_ok=True)
        for folder in {os.path.dirname(step.target) for step in files}:
            os.makedirs(folder, exist_ok=True)
        small, large = _by_size(files)
        save = partial(self._save, Saved())
        for step, reader in self._opened(small):
            save(step, reader)
        self._in_parallel(save, large)
        for step in reversed(folders):
            self._keep_locally(step)

    def copy(self, pairs: Iterable[tuple[FileStatus, str]]) -> None:
        steps = list[Step[FileStatus]]()
        for source, target in pairs:
            if error := nesting_error(source.path, self.client.absolute(target)):
                self.on_error(error)
            else:
                steps += self._planner.walk_store(source, self.client.absolute(target))
        folders, files = self._planner.prepare_store(steps)
        small, large = _by_size(files)

        def read_small() -> Iterator[NewFile]:
            for step, reader in self._opened(small):
                with self._one_path():
                    yield NewFile(step.target, reader.read(), *self._kept(step))

        self._write(read_small())
        self._in_parallel(self._rewrite, large)
        self._keep_in_store(folders)

    @property
    def _planner(self) -> Planner:
        return Planner(self.client, self.overwrite, self.recursive, self.on_total, self.on_error)

    # Moving data

    def _opened(
        self, steps: list[Step[FileStatus]]
    ) -> Iterator[tuple[Step[FileStatus], FileReader]]:
        return zip(steps, self.client.open_many(step.source for step in steps), strict=True)

    def _write(self, files: Iterable[NewFile]) -> None:
        self.client.write_files(
            files,
            overwrite=self.overwrite,
            block_size=self.block_size,
            replication=self.replication,
            progress=self.on_bytes,
        )

    def _rewrite(self, step: Step[FileStatus], reader: FileReader) -> None:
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
            writer.writelines(self._counted(reader))

    def _save(self, saved: Saved, step: Step[FileStatus], reader: FileReader) -> None:
        with self._one_path():
            _, mode = self._kept(step)
            with saving(step.target, overwrite=self.overwrite, mode=mode, saved=saved) as file:
                file.writelines(self._counted(reader))
            self._keep_locally(step)

    def _in_parallel(
        self,
        write: Callable[[Step[FileStatus], FileReader], None],
        steps: list[Step[FileStatus]],
    ) -> None:
        self._stopped.clear()
        with ThreadPoolExecutor(_THREADS) as pool:
            try:
                list(pool.map(lambda opened: write(*opened), self._opened(steps)))
            finally:
                self._stopped.set()
        self._stopped.clear()

    def _counted(self, reader: FileReader) -> Iterator[bytes]:
        for piece in reader.pieces():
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

    def _kept(self, step: Step[S]) -> tuple[int | None, int | None]:
        return (step.modified_ms, step.mode) if self.preserve else (None, None)

    def _keep_in_store(self, folders: list[Step[S]]) -> None:
        for step in folders if self.preserve else ():
            self.client.set_attributes(step.target, modified_ms=step.modified_ms, mode=step.mode)

    def _keep_locally(self, step: Step[S]) -> None:
        if self.preserve and (step.is_dir or os.path.isfile(step.target)):
            os.utime(step.target, ns=(step.modified_ms * 1_000_000,) * 2)
            os.chmod(step.target, step.mode)


def _by_size(files: list[Step[S]]) -> tuple[list[Step[S]], list[Step[S]]]:
    return (
        [step for step in files if step.size <= BATCHED_FILE_BYTES],
        [step for step in files if step.size > BATCHED_FILE_BYTES],
    )
