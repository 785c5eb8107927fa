"""Plan a copy in full before any data moves, so its size is known and each conflict found once."""

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pyhdfs_lite import errors, paths
from pyhdfs_lite.client import Client, FileStatus

S = TypeVar("S")
SAME_NAME = "Two of the sources have this name"


class Step(NamedTuple, Generic[S]):
    source: S
    target: str
    is_dir: bool
    size: int
    modified_ms: int
    mode: int


@dataclass
class Planner:
    """The fields are those of `Transfer`."""

    client: Client
    overwrite: bool
    recursive: bool
    on_total: Callable[[int], object]
    on_error: Callable[[OSError], object]

    def walk_local(
        self, source: str, target: str, above: tuple[os.stat_result, ...] = ()
    ) -> Iterator[Step[str]]:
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
        yield Step(source, target, is_dir, found.st_size, modified_ms, found.st_mode & 0o1777)
        for name in names:
            below = os.path.join(source, name), paths.join(target, name)
            yield from self.walk_local(*below, (*above, found))

    def walk_store(self, top: FileStatus, target: str) -> Iterator[Step[FileStatus]]:
        yield Step(top, target, top.is_dir, top.size, top.modified_ms, top.mode)
        if top.is_dir and self.recursive:
            start = len(paths.join(top.path, ""))
            for s in self.client.walk(top.path):
                below = paths.join(target, s.path[start:])
                yield Step(s, below, s.is_dir, s.size, s.modified_ms, s.mode)

    def admit(
        self, steps: list[Step[S]], existing: Iterable[bool | None]
    ) -> tuple[list[Step[S]], list[Step[S]]]:
        """The folders and the files that may be written. `existing`: is each target a folder?"""
        admitted, refused = dict[str, Step[S]](), None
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
                self.on_error(errors.PathError(step.target, SAME_NAME))
            elif self.overwrite:
                admitted[step.target] = step
            else:
                self.on_error(errors.AlreadyExistsError(step.target))
        files = [step for step in admitted.values() if not step.is_dir]
        self.on_total(sum(step.size for step in files))
        return [step for step in admitted.values() if step.is_dir], files

    def prepare_store(self, steps: list[Step[S]]) -> tuple[list[Step[S]], list[Step[S]]]:
        """Admit the steps, and make their folders."""
        # Nothing needs to be looked up below a folder that is new.
        planned = [step.target for step in steps if step.is_dir]
        new = {p for p, s in zip(planned, self.client.stat_many(planned), strict=True) if not s}
        unsure = [step.target for step in steps if step.target.rpartition("/")[0] not in new]
        found = {s.path: s.is_dir for s in self.client.stat_many(unsure) if s}
        folders, files = self.admit(steps, (found.get(step.target) for step in steps))
        missing = [step.target for step in folders if step.target in new]
        for at in range(0, len(missing), 400):
            self.client.mkdir(*missing[at : at + 400])
        return folders, files


def nesting_error(source: str, target: str) -> errors.PathError | None:
    if source == target:
        return errors.InvalidPathError(source, "The source and the target are the same")
    if paths.is_within(target, source):
        return errors.InvalidPathError(source, f"{target} is a subdirectory of itself")
    return None
