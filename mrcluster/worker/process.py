"""A task process as its worker sees it."""

import os
import selectors
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import suppress

from mrcluster.proto.worker_pb2 import Assignment, Update
from mrcluster.worker import channel
from mrcluster.worker.log import Log
from mrcluster.worker.zygote import Zygote, kill_group

_EXIT_WAIT_S = 2.0
_LOG_READS_AT_ONCE = 16


class TaskProcess:
    """One thread uses it at a time, except that any may call `kill`."""

    def __init__(self, zygote: Zygote) -> None:
        self.pid = 0
        """Zero until the zygote has forked it."""
        self.exit_status: int | None = None
        self.hung_up = False
        self._channel, theirs = socket.socketpair()
        (self._log, log_end), (self._status, status_end) = os.pipe(), os.pipe()
        self._received, self._unsent, self._numbers = bytearray(), memoryview(b""), b""
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._channel, selectors.EVENT_READ)
        for pipe in (self._log, self._status):
            self._selector.register(pipe, selectors.EVENT_READ)
        os.set_blocking(self._log, False)
        self._channel.setblocking(False)
        try:
            self.zygote_pid = zygote.fork([theirs.fileno(), log_end, status_end])
        finally:
            theirs.close()
            os.close(log_end)
            os.close(status_end)

    @property
    def has_ended(self) -> bool:
        """If the zygote is gone there is no exit status, and a closed channel has to do.

        A process whose pid it never told can't be given a task, and ends when it is closed.
        """
        orphaned = self._status not in self._selector.get_map()
        return self.exit_status is not None or (orphaned and (self.hung_up or not self.pid))

    def is_usable(self) -> bool:
        """Whether an idle process is still there."""
        list(self.poll(0, Log()))
        return not self.hung_up and not self.has_ended

    def assign(self, assignment: Assignment) -> None:
        self._unsent = memoryview(channel.frame(assignment))

    def poll(self, timeout_s: float, log: Log) -> Iterator[Update]:
        """Wait for anything to happen. An update comes after the output that was printed first."""
        if not self.hung_up:
            # Nothing is sent before the pid is known, as the task could not be killed until then.
            writing = selectors.EVENT_WRITE if self._unsent and self.pid else 0
            self._selector.modify(self._channel, selectors.EVENT_READ | writing)
        for key, events in self._selector.select(timeout_s):
            if key.fd == self._status:
                self._read_status()
            elif key.fileobj is self._channel:
                self._exchange(events)
        self._read_log(log)
        while (body := channel.take(self._received)) is not None:
            yield Update.FromString(body)

    def ask_for_last_words(self) -> None:
        with suppress(ProcessLookupError):
            if self.pid and self.exit_status is None:
                os.kill(self.pid, signal.SIGUSR1)

    def kill(self) -> None:
        if self.pid and self.exit_status is None:
            kill_group(self.pid)

    def close(self, log: Log | None = None) -> None:
        """End it and all that it started, and wait until they are gone."""
        self._unsent, log = memoryview(b""), log or Log()
        list(self.poll(0, log))
        self.kill()
        deadline_s = time.monotonic() + _EXIT_WAIT_S
        while self.pid and not self.has_ended and time.monotonic() < deadline_s:
            list(self.poll(deadline_s - time.monotonic(), log))
        self.exit_status = self.exit_status or 0
        self._selector.close()
        self._channel.close()
        os.close(self._log)
        os.close(self._status)

    def _read_status(self) -> None:
        if not (data := os.read(self._status, 64)):
            self._selector.unregister(self._status)
            return
        self._numbers += data
        self.pid, *rest = map(int, self._numbers.split())
        self.exit_status = rest[0] if rest else None

    def _exchange(self, events: int) -> None:
        try:
            if events & selectors.EVENT_WRITE:
                self._unsent = self._unsent[self._channel.send(self._unsent) :]
            if events & selectors.EVENT_READ:
                data = self._channel.recv(channel.READ_BYTES)
                self._received += data
                self.hung_up = not data
        except ConnectionError:
            self.hung_up = True
        if self.hung_up:
            self._selector.unregister(self._channel)

    def _read_log(self, log: Log) -> None:
        with suppress(BlockingIOError):
            for _ in range(_LOG_READS_AT_ONCE if self._log in self._selector.get_map() else 0):
                if not (data := os.read(self._log, channel.READ_BYTES)):
                    self._selector.unregister(self._log)
                    return
                log.write(data)
