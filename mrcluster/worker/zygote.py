"""The process that task processes are forked from, so that they start with Arrow imported.

It is started afresh, never forked from its owner, and has no connection and no job. A request is
one byte with three descriptors: the new process's channel, its log, and a pipe on which the zygote
writes its pid and later its exit status. When the owner goes, the zygote ends every task process
and removes the owner's folder, so even `kill -9` leaves nothing behind.

This module imports little, so that an embedded run can start a zygote before anything else.
"""

import gc
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

ALSO_REMOVE = "also-remove"
"""In the owner's folder: symbolic links to further folders that must not outlive the owner."""

_BOOT = (
    "import gc, sys; gc.disable(); sys.path[:] = sys.argv[5:]; "
    "from mrcluster.worker.zygote import serve; serve(int(sys.argv[1]), *sys.argv[2:5])"
)
# Tasks run side by side, one to a core, and threads that a library starts would not survive a fork.
_DEFAULTS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    # Grouping jumps about in large tables, and is quicker on huge pages.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


class Zygote:
    """The owner's handle. It is not thread-safe.

    With a `node`, tasks use the store. Without, they use local files. The owner's folders are
    those whose names begin with that of `folder`.
    """

    def __init__(
        self,
        folder: Path | None,
        node: str = "",
        environment: Mapping[str, str] | None = None,
        packages: Path | None = None,
    ) -> None:
        self._folder, self._node, self._packages = folder, node, packages
        self._environment = dict(environment or {})
        self._start()

    def with_packages(self, packages: Path) -> "Zygote":
        """A sibling whose tasks find `packages` ahead of the installed ones."""
        return Zygote(None, self._node, self._environment, packages)

    def fork(self, descriptors: Sequence[int]) -> int:
        """Ask for a process, without waiting for it. Returns the zygote's own pid."""
        try:
            socket.send_fds(self._socket, [b"f"], descriptors)
        except ConnectionError:
            self.close()
            self._start()
            socket.send_fds(self._socket, [b"f"], descriptors)
        return self._process.pid

    def close(self) -> None:
        """Stop it. Task processes that still run are left to their owner."""
        self._process.kill()
        self._process.wait()
        self._socket.close()

    def disown(self) -> None:
        """For a child that the owner has forked: let go of it, and leave it running."""
        self._socket.close()

    def _start(self) -> None:
        here = os.getcwd()
        path = [each for each in map(os.path.abspath, sys.path) if each != here]
        path.append(str(Path(__file__).absolute().parents[2]))
        path += [here] if here in sys.path else []
        environment = {**_DEFAULTS, **os.environ, **self._environment, "PYTHONHASHSEED": "0"}
        self._socket, theirs = socket.socketpair()
        arguments = (theirs.fileno(), self._folder or "", self._node, self._packages or "")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *map(str, arguments), *path],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the owner to handle.
            )


def serve(descriptor: int, folder: str, node: str, packages: str) -> None:
    owner = socket.socket(fileno=os.dup(descriptor))  # `select` takes only low numbers.
    os.close(descriptor)
    if packages:
        _prefer(packages)
    with suppress(Exception):  # A task process will meet the same error, and has a log for it.
        from mrcluster.worker import task_process

        task_process.preload(node)
    gc.freeze()
    gc.enable()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    children: dict[int, int] = {}
    while True:
        ready = select.select([owner.fileno(), woken], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
            _reap(children, os.WNOHANG)
            if not children:  # Its first job is over, and it is still wanted.
                with suppress(Exception):
                    task_process.preload_formats()
        if owner.fileno() in ready:
            request, descriptors, _, _ = socket.recv_fds(owner, 1, 3)
            if not request:
                break
            channel, log, status = descriptors
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                for inherited in (owner.detach(), woken, wake, status, *children.values()):
                    os.close(inherited)
                _become_task_process(channel, log, node)
            with suppress(OSError):  # Both do this, so the group exists whichever runs first.
                os.setpgid(pid, pid)
            children[pid] = status
            _tell(status, pid)
            os.close(channel)
            os.close(log)
    for pid in children:
        kill_group(pid)
    _reap(children, 0)
    for left in Path(folder).parent.glob(f"{Path(folder).name}*") if folder else ():
        remove_folder(left)
    os._exit(0)


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
        os.killpg(pid, signal.SIGKILL)


def remove_folder(folder: Path) -> None:
    import shutil

    for link in folder.glob(f"{ALSO_REMOVE}/*"):
        with suppress(FileNotFoundError):
            shutil.rmtree(link.readlink(), ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


def _prefer(packages: str) -> None:
    """Put a job's packages first, here and in the programs that its tasks start."""
    import site

    sys.path.insert(0, packages)
    site.addsitedir(packages)
    for name, first in ("PYTHONPATH", packages), ("PATH", f"{packages}/bin"):
        os.environ[name] = os.pathsep.join(filter(None, [first, os.environ.get(name)]))


def _become_task_process(channel: int, log: int, node: str) -> None:
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        os.set_inheritable(channel, False)
        from mrcluster.worker import task_process

        task_process.serve(socket.socket(fileno=channel), node)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        sys.stderr.flush()
    finally:
        os._exit(1)


def _reap(children: dict[int, int], options: int) -> None:
    while children and (ended := os.waitpid(-1, options))[0]:
        pid, status = ended
        if pid in children:
            kill_group(pid)
            _tell(children[pid], os.waitstatus_to_exitcode(status))
            os.close(children.pop(pid))


def _tell(pipe: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(pipe, b"%d\n" % number)
