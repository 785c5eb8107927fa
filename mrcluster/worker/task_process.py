"""The inside of a task process: it runs the tasks of one job, one at a time."""

import faulthandler
import os
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import FrameType

from mrcluster.proto.task_pb2 import InputFile
from mrcluster.proto.worker_pb2 import Assignment, Outcome, Update
from mrcluster.task.environment import Monitor, Run, TaskEnvironment
from mrcluster.task.runner import run_task
from mrcluster.worker import channel
from mrcluster.worker.files import Files, LocalFiles, StoreFiles

PROGRESS_EVERY_S = 0.2
_ENGINE_MODULES = ("mrcluster.api.reducers", "mrcluster.formats.text")
_FORMAT_MODULES = ("csv", "jsonl", "parquet")
_STORE_MODULES = ("client", "reader", "upload", "writer")


def preload(node: str) -> None:
    """Import what every task will need. This runs before the fork, so it must start nothing."""
    # Arrow would import the first two at its first conversion.
    for name in ("numpy.ma", "dateutil.relativedelta", *_ENGINE_MODULES):
        with suppress(ModuleNotFoundError):
            import_module(name)
    if node:
        preload_formats()
        for name in ("yaml", *(f"pyhdfs_lite.client.{name}" for name in _STORE_MODULES)):
            import_module(name)


def preload_formats() -> None:
    """For a zygote that is likely to serve many jobs."""
    for name in _FORMAT_MODULES:
        import_module(f"mrcluster.formats.{name}")


def serve(worker: socket.socket, node: str) -> None:
    """Run tasks until the worker hangs up."""
    # By line, so that a task that is killed has said all it had to say.
    sys.stdout, sys.stderr = (
        open(descriptor, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        for descriptor in (1, 2)
    )
    sys.argv[1:] = []
    faulthandler.enable()
    with suppress(OSError):  # If Linux runs out of memory, it should end a task and not a server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    files = StoreFiles(node) if node else LocalFiles()
    reporter, received, pid = _Reporter(worker), bytearray(), os.getpid()
    while data := worker.recv(channel.READ_BYTES):
        received += data
        if (body := channel.take(received)) is not None:
            outcome = _run(Assignment.FromString(body), files, reporter.begin())
            for stream in (sys.stdout, sys.stderr):
                with suppress(ValueError):  # The job closed it.
                    stream.flush()
            if os.getpid() != pid:  # The job forked, and its child has come back here.
                return
            reporter.end(outcome)


def _run(assignment: Assignment, files: Files, monitor: Monitor) -> Outcome:
    written: list[InputFile] = []
    pieces = assignment.task.map.split.pieces
    whole_files = [piece.file for piece in pieces if piece.length == piece.file.size]
    environment = TaskEnvironment(
        code_dir=Path(assignment.code_dir),
        scratch_dir=Path(assignment.scratch_dir),
        open_stored=files.opener(whole_files),
        create_output=partial(files.create, assignment, written),
        map_output=Path(assignment.map_output),
        runs=[Run(r.map_index, Path(r.path), r.offset, r.length) for r in assignment.runs],
        monitor=monitor,
    )
    result = run_task(assignment.task, environment)
    if result.HasField("failure"):
        found = (name in sys.modules or find_spec(name) for name in assignment.task.job.imports)
        return Outcome(result=result, unfit=not all(found))
    outputs = set(result.outputs)
    return Outcome(result=result, files=[file for file in written if file.name in outputs])


class _Reporter:
    """Tells the worker how far the task is: regularly, and on SIGUSR1 before it is ended."""

    def __init__(self, worker: socket.socket) -> None:
        self._worker, self._monitor = worker, Monitor()
        self._running, self._sending = threading.Event(), threading.Lock()
        threading.Thread(target=self._report_regularly, name="progress", daemon=True).start()

    def begin(self) -> Monitor:
        signal.signal(signal.SIGUSR1, self._last_words)
        self._monitor = Monitor()
        self._running.set()
        return self._monitor

    def end(self, outcome: Outcome) -> None:
        self._running.clear()
        self._send(Update(outcome=outcome))

    def _report_regularly(self) -> None:
        while self._running.wait():
            time.sleep(PROGRESS_EVERY_S)
            self._report()

    def _report(self) -> None:
        with self._sending:
            if self._running.is_set():
                self._write(Update(progress=self._monitor.snapshot()))

    def _last_words(self, _: int, frame: FrameType | None) -> None:
        """A signal gets through where a thread does not, as in a regular expression gone wild."""
        if self._running.is_set():
            stack = "".join(traceback.format_stack(frame))
            os.write(2, f"The task is being ended. It was here:\n{stack}".encode(errors="replace"))
            self._report()
            os.killpg(0, signal.SIGKILL)

    def _send(self, update: Update) -> None:
        with self._sending:
            self._write(update)

    def _write(self, update: Update) -> None:
        try:
            self._worker.sendall(channel.frame(update))
        except OSError:  # The worker is gone, and the zygote with it.
            os.killpg(0, signal.SIGKILL)
