"""Background processes that outlive the command that started them.

A process counts as running while it holds the lock on its pid file. The system drops that lock
when the process dies, however it dies, so a pid that was reused after a reboot is never signalled.
Nor is one that was written on another machine, or in a container, that shares the folder.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

STOP_GRACE_S = 10
# The two commands, as this interpreter runs them, wherever PATH leads.
MRCTL = (sys.executable, "-P", "-m", "mrcluster")
DFS = (sys.executable, "-P", "-m", "pyhdfs_lite")


def claim(pid_file: Path) -> None:
    """Make this process the one that `pid_file` names, until it exits."""
    descriptor = os.open(pid_file, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        os.lockf(descriptor, os.F_TLOCK, 0)
    except (BlockingIOError, PermissionError):
        raise OSError(f"another process already runs with {pid_file}") from None
    os.pwrite(descriptor, b"%10d\n" % os.getpid(), 0)


def wait_until(condition: Callable[[], object], timeout_s: float, pause_s: float = 0.02) -> bool:
    """For what sends no event, such as the exit of a process that is not our child."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause_s)
    return True


@dataclass(frozen=True)
class Daemon:
    pid_file: Path
    log_file: Path

    @property
    def pid(self) -> int | None:
        """The process id, if it is running."""
        try:
            file = self.pid_file.open("r+b")
        except FileNotFoundError:
            return None
        with file:
            try:
                os.lockf(file.fileno(), os.F_TEST, 0)
            except (BlockingIOError, PermissionError):
                return int(file.read() or 0) or None
        return None

    def start(
        self, command: Sequence[str], environment: Mapping[str, str], stdin: int | None = None
    ) -> "subprocess.Popen[bytes]":
        """Run `command`, which has to name the pid file and `claim` it."""
        self.pid_file.write_bytes(b"")
        with self.log_file.open("ab") as log:
            child = subprocess.Popen(
                command,
                env=environment,
                cwd="/",
                stdin=subprocess.DEVNULL if stdin is None else stdin,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        # A long-lived parent, such as a test run, would otherwise collect zombies.
        threading.Thread(target=child.wait, daemon=True).start()
        return child

    def send(self, number: signal.Signals) -> None:
        if pid := self.pid:
            import psutil

            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                found = psutil.Process(pid)
                if any(word.endswith(self.pid_file.name) for word in found.cmdline()):
                    found.send_signal(number)

    def last_words(self, lines: int = 8) -> str:
        return "\n".join(self.log_file.read_text(errors="replace").splitlines()[-lines:])


def stop(daemons: Iterable[Daemon], grace_s: float = STOP_GRACE_S) -> None:
    """Ask them all to stop, and kill those that have not done so in time."""
    daemons = list(daemons)

    def gone() -> bool:
        return not any(daemon.pid for daemon in daemons)

    if grace_s:
        for daemon in daemons:
            daemon.send(signal.SIGTERM)
            daemon.send(signal.SIGCONT)
        if wait_until(gone, grace_s):
            return
    for daemon in daemons:
        daemon.send(signal.SIGKILL)
    if not wait_until(gone, 60):
        raise OSError(
            f"cannot end the processes {[d.pid for d in daemons if d.pid]}. If they run on another "
            "machine that shares this folder, stop them there."
        )
