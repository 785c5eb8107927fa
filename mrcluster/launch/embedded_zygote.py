"""The zygote of embedded runs: started as early as possible, and kept for the next run.

Its imports take longer than all the rest of a small job. One that is kept has no job and no folder,
and ends with this process.
"""

import atexit
import os
import resource
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from mrcluster.worker.zygote import Zygote

_kept: defaultdict[int, list["EmbeddedZygote"]] = defaultdict(list)
"""By pid, as a forked child must leave its parent's alone."""
_started: WeakSet[Zygote] = WeakSet()
_reading_umask = threading.Lock()


class EmbeddedZygote:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._stem = home / "embedded" / "runs" / os.urandom(8).hex()
        self._zygote: Zygote | None = None
        self._heritage: object = None

    def new_folder(self) -> Path:
        """A name for a run's folder, which the zygote removes if this process dies."""
        return Path(f"{self._stem}{os.urandom(4).hex()}")

    def started(self) -> Zygote:
        """One that is as good as new. Call this before a run, as it may end the former one."""
        heritage = _heritage()
        if not self._zygote or heritage != self._heritage:
            self.close()
            self._zygote, self._heritage = Zygote(self._stem), heritage
            _started.add(self._zygote)
        return self._zygote

    def close(self) -> None:
        if self._zygote:
            self._zygote.close()
            self._zygote = None


@contextmanager
def borrowed(home: Path) -> Iterator[EmbeddedZygote]:
    zygote, pid = _take(), os.getpid()
    if zygote and zygote.home != home:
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
    with suppress(OSError), borrowed(home) as zygote:  # The run will meet it again, and report it.
        zygote.started()


def _heritage() -> object:
    """What a zygote takes over from this process as it starts, and the packages that it imports."""
    with _reading_umask:  # It can be read only by setting it.
        umask = os.umask(0o077)
        os.umask(umask)
    limits = [kind for name, kind in vars(resource).items() if name.startswith("RLIMIT_")]
    installed = [each for each in map(str, sys.path) if each.endswith("-packages")]
    return (
        (os.geteuid(), os.getegid(), os.getgroups(), umask),
        (os.getpriority(os.PRIO_PROCESS, 0), list(map(resource.getrlimit, limits))),
        (os.getcwd(), dict(os.environ), list(sys.path)),
        [os.stat(each).st_mtime_ns for each in installed if os.path.exists(each)],
    )


def _take() -> EmbeddedZygote | None:
    try:
        return _kept[os.getpid()].pop()
    except IndexError:
        return None


@atexit.register
def _close_kept() -> None:
    while zygote := _take():
        zygote.close()


def _disown_all() -> None:
    """A zygote ends when nobody holds its socket, and a forked child may outlive its parent."""
    for zygote in _started:
        zygote.disown()


os.register_at_fork(after_in_child=_disown_all)
