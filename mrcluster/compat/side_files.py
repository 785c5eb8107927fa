"""The files that a job ships, and the names that they have in a task's folder."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import count


class SideFiles:
    """Each is `PATH` or `PATH#NAME`."""

    def __init__(self, files: Iterable[str] = (), archives: Iterable[str] = ()) -> None:
        self.files, self.archives = list(files), list(archives)
        self.names = {name: path for path, name in map(_split, self.files + self.archives)}

    def add(self, given: str) -> str:
        """Ship a file, under another name if its own is taken, and return that name."""
        path, wanted = _split(given)
        names = (f"{number}-{wanted}" if number else wanted for number in count())
        name = next(name for name in names if self.names.setdefault(name, path) == path)
        self.files.append(f"{path}#{name}")
        return name


def _split(given: str) -> tuple[str, str]:
    path, name = given, ""
    if "#" in given and not os.path.exists(given):
        path, _, name = given.rpartition("#")
    path = os.path.abspath(os.path.expanduser(path))
    return path, name or os.path.basename(path)
