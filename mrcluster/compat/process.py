"""A command at work: input goes in and output comes out in bulk, on one thread."""

from __future__ import annotations

import fcntl
import os
import re
import selectors
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from mrcluster.api.code import Role
from mrcluster.api.context import Context
from mrcluster.compat import environment, programs
from mrcluster.compat.conf import StepConf
from mrcluster.job.errors import MRClusterError

_PIPE_BYTES = 1 << 20
_LONGEST_LINE_BYTES = 256 << 20
_TAIL_BYTES, _TAIL_LINES = 1300, 20
_SHELL_WORDS = frozenset({"|", "||", "&&", ";", "<", ">", ">>"})
_NO_MATCH = (
    " If that is no failure, as when grep finds no match, give "
    "-D stream.non.zero.exit.is.failure=false."
)
# Scripts write a few KiB at a time. Waking for each write would cost more than the script does.
_SMALL_READ_BYTES, _GATHER_S = 32 << 10, 0.001


class CommandError(MRClusterError):
    """A command failed, or could not be started."""


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    good_statuses: Sequence[int] = (0,)

    def __str__(self) -> str:
        return shlex.join(self.words)


class Process:
    """`feed` and `finish` yield what the command has written so far, in whole lines."""

    def __init__(self, command: Command, conf: StepConf, role: Role, context: Context) -> None:
        self._command, self._conf, self._context = command, conf, context
        self.reading = "no input"
        """For the message if the command fails."""
        # Container images set this for their logs. In a script it costs a system call a line.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        env |= environment.variables(conf, role, context)
        words = programs.resolve(command.words, env["PATH"])
        pipe = subprocess.PIPE
        try:
            self._child = child = subprocess.Popen(words, 0, None, pipe, pipe, pipe, env=env)
        except OSError as error:
            raise CommandError(
                f"The worker {socket.gethostname()} can't start `{command}`: {error.strerror}."
            ) from None
        assert child.stdin and child.stdout and child.stderr
        self._stdin, self._stdout, self._stderr = child.stdin, child.stdout, child.stderr
        os.set_blocking(self._stdin.fileno(), False)
        if sys.platform == "linux":
            with suppress(PermissionError):  # The user's allowance for pipes is spent.
                fcntl.fcntl(self._stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                fcntl.fcntl(self._stdin, fcntl.F_SETPIPE_SZ, _PIPE_BYTES // 4)
        self._selector = selectors.PollSelector()
        self._selector.register(self._stdout, selectors.EVENT_READ)
        self._selector.register(self._stderr, selectors.EVENT_READ)
        self._unsent = memoryview(b"")
        self._output = bytearray()
        self._reports = _Reports(conf.reporter_prefix, context)

    def feed(self, data: memoryview) -> Iterator[bytes]:
        """A command may stop reading, as `head` does. Its exit status says if that is a fault."""
        if data and not self._stdin.closed:
            self._unsent = data
            self._selector.register(self._stdin, selectors.EVENT_WRITE)
            while self._unsent:
                yield from self._step()
        if self._child.poll():
            yield from self.finish()

    def finish(self) -> Iterator[bytes]:
        self._stdin.close()
        while self._selector.get_map():
            yield from self._step()
        status = self._child.wait()
        if status < 0 or (self._conf.checks_exit and status not in self._command.good_statuses):
            raise CommandError(self._explain(status))
        if rest := bytes(self._output):
            self._output.clear()
            yield rest if rest.endswith(b"\n") else rest + b"\n"

    def close(self) -> None:
        with self._child, self._selector:
            self._child.kill()

    def _step(self) -> Iterator[bytes]:
        moved = 0
        for key, _ in self._selector.select():
            self._context.progress()
            if key.fileobj is self._stdin:
                self._send()
                moved += _SMALL_READ_BYTES
                continue
            data = os.read(key.fd, _PIPE_BYTES)
            moved += len(data) or _SMALL_READ_BYTES
            if not data:
                self._selector.unregister(key.fileobj)
            if key.fileobj is self._stderr:
                self._reports.add(data)
            else:
                yield from self._received(data)
        if moved < _SMALL_READ_BYTES:
            time.sleep(_GATHER_S)

    def _send(self) -> None:
        try:
            self._unsent = self._unsent[self._stdin.write(self._unsent) or 0 :]
        except BrokenPipeError:
            self._unsent = memoryview(b"")
            self._selector.unregister(self._stdin)
            self._stdin.close()
        else:
            if not self._unsent:
                self._selector.unregister(self._stdin)

    def _received(self, data: bytes) -> Iterator[bytes]:
        self._output += data
        if len(self._output) >= _PIPE_BYTES and b"\n" in data:
            end = self._output.rindex(b"\n") + 1
            whole = bytes(memoryview(self._output)[:end])
            del self._output[:end]
            yield whole
        elif len(self._output) > _LONGEST_LINE_BYTES:
            raise CommandError(
                f"`{self._command}` wrote a line of more than {_LONGEST_LINE_BYTES >> 20} MiB. "
                "End each record with a line feed."
            )

    def _explain(self, status: int) -> str:
        ended = f"exited with status {status}"
        if status < 0:
            ended = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        text = f"`{self._command}` {ended}, having been given {self.reading}."
        if not _SHELL_WORDS.isdisjoint(self._command.words):
            text += " No shell runs the command: for pipes and redirection, use sh -c '...'."
        tail = self._reports.tail.decode(errors="replace").splitlines()[-_TAIL_LINES:]
        if not tail:
            return f"{text} It wrote nothing to stderr.{_NO_MATCH * (status == 1)}"
        return "\n".join([f"{text} The end of its stderr:", *(f"    {line}" for line in tail)])


class _Reports:
    """Takes counters and status from a command's stderr. The rest goes to the task's log."""

    def __init__(self, prefix: bytes, context: Context) -> None:
        self._context = context
        self._pattern = re.compile(
            rb"^%b(?:counter:([^,\n]*),([^,\n]*),[ \t]*([-+]?\d{1,19})[ \t]*|status:(.*?))\r?\n"
            % re.escape(prefix),
            re.MULTILINE,
        )
        self._unended = b""
        self.tail = b""

    def add(self, data: bytes) -> None:
        """No data means the end."""
        text = self._unended + (data or b"\n" * bool(self._unended))
        end = text.rfind(b"\n") + 1 if len(text) < _PIPE_BYTES * 2 else len(text)
        text, self._unended = text[:end], text[end:]
        reports = self._pattern.findall(text)
        for (group, name, amount, _), times in Counter(reports).items():
            if amount:
                names = (part.decode(errors="replace") for part in (group, name))
                self._context.counter(*names).increment(int(amount) * times)
        if statuses := [status for *_, amount, status in reports if not amount]:
            self._context.set_status(statuses[-1].decode(errors="replace").strip())
        if logged := self._pattern.sub(b"", text):
            self.tail = (self.tail + logged)[-_TAIL_BYTES:]
            print(logged.decode(errors="backslashreplace"), end="", file=sys.stderr, flush=True)
