"""The zygote of embedded runs: started as early as possible, and kept for the next run.

Its imports take longer than all the rest of a small job. One that is kept has no job and no folder,
and ends with this process.
"""

import atexit
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrcluster.worker.zygote import Zygote

_kept: defaultdict[int, list["EmbeddedZygote"]] = defaultdict(list)
"""By pid, as a forked child must leave its parent's alone."""


class EmbeddedZygote:
    def __init__(self, home: Path) -> None:
        self.heritage = _heritage(home)
        self._stem = home / "embedded" / "runs" / os.urandom(8).hex()
        self._zygote: Zygote | None = None

    def new_folder(self) -> Path:
        """A name for a run's folder, which the zygote removes if this process dies."""
        return Path(f"{self._stem}{os.urandom(4).hex()}")

    def started(self) -> Zygote:
        self._zygote = self._zygote or Zygote(self._stem)
        return self._zygote

    def close(self) -> None:
        if self._zygote:
            self._zygote.close()


@contextmanager
def borrowed(home: Path) -> Iterator[EmbeddedZygote]:
    zygote, pid = _take(), os.getpid()
    if zygote and zygote.heritage != _heritage(home):
        zygote.close()
        zygote = None
    zygote = zygote or EmbeddedZygote(home)
    try:
        yield zygote
    finally:
        _close_kept()
        _kept[pid].append(zygote)


def head_start(home: Path) -> None:
    """Start the zygote for a run that is likely to follow. Nothing is written yet."""
    with borrowed(home) as zygote:
        zygote.started()


def _heritage(home: Path) -> object:
    """What a zygote takes over from this process as it starts."""
    return home, os.geteuid(), dict(os.environ), list(map(os.path.abspath, sys.path))


def _take() -> EmbeddedZygote | None:
    try:
        return _kept[os.getpid()].pop()
    except IndexError:
        return None


@atexit.register
def _close_kept() -> None:
    while zygote := _take():
        zygote.close()
