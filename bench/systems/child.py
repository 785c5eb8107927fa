"""A second interpreter that starts a system once, and then times functions on it.

The start is not timed. A session is a context manager that takes a scratch folder; what it yields
is each function's first argument.
"""

import importlib.util
import multiprocessing
import os
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from bench.harness import ROOT, FailedError, NotInstalledError
from bench.measure import CORES, Contender, Timing, kill_tree, measured, time_limit

Session = Callable[[Path], AbstractContextManager[Any]]
OUT_OF_MEMORY = ("MemoryError", "KilledWorker")
"""In Python's and Java's errors, and in Dask's once it has restarted a worker for it too often."""


def require_module(name: str) -> None:
    if not importlib.util.find_spec(name):
        raise NotInstalledError(f"{name} is missing: pip install '.[bench]'")


@contextmanager
def warm_pool(*modules: str) -> Iterator[ProcessPoolExecutor]:
    """A process for each core, each of which has imported the modules."""
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(CORES + 1)
    with ProcessPoolExecutor(CORES, context, _import, (modules, ready)) as pool:
        for _ in range(CORES):
            pool.submit(int)
        ready.wait()
        yield pool


def _import(modules: Sequence[str], ready: Any) -> None:
    for module in modules:
        importlib.import_module(module)
    ready.wait()


class Child:
    """Starts on first use, and again after a run that failed or was stopped."""

    def __init__(
        self,
        session: Session,
        scratch: Path,
        env: Mapping[str, str] | None = None,
        servers: Sequence[int] = (),
    ) -> None:
        self._session, self._scratch, self._servers = session, scratch, servers
        self._env = {"PYTHONPATH": str(ROOT.parent), **(env or {})}
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._pipe.send(None)
            self._process.join(30)
        self._kill()

    def job(self, work: Callable[..., object], *arguments: object) -> Contender:
        """Times `work(system, *arguments, output)`."""
        return lambda output: self.time(work, *arguments, output)

    def time(self, work: Callable[..., object], *arguments: object) -> Timing:
        """Times `work(system, *arguments)`. Paths arrive as text."""
        try:
            if not self._process:
                self._start()
            with measured([self._process.pid, *self._servers]) as timing:
                self._pipe.send((work, [str(a) if isinstance(a, Path) else a for a in arguments]))
                seconds = self._receive(time_limit.get())
        except BaseException:
            self._kill()
            raise
        timing.seconds = seconds
        return timing

    def _kill(self) -> None:
        if self._process:
            if self._process.is_alive():
                kill_tree(self._process.pid)
            self._process.join()
            self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._folder = Path(tempfile.mkdtemp(dir=self._scratch))
        arguments = theirs, self._session, self._folder, self._env
        self._process = context.Process(target=_serve, args=arguments)
        self._process.start()
        theirs.close()
        self._receive(None)

    def _receive(self, limit_s: float | None) -> float:
        if not self._pipe.poll(limit_s):
            raise subprocess.TimeoutExpired("", limit_s or 0)
        try:
            reply = self._pipe.recv()
        except EOFError:
            log = (self._folder / "log").read_text(errors="replace")
            reply = FailedError(f"the process died\n{log[-3000:]}")
        if isinstance(reply, Exception):
            raise reply
        return float(reply)


def _serve(pipe: Connection, session: Session, folder: Path, env: Mapping[str, str]) -> None:
    os.environ.update(env)
    with (folder / "log").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    try:
        with session(folder) as system:
            pipe.send(0.0)
            for work, arguments in iter(pipe.recv, None):
                started = time.perf_counter()
                work(system, *arguments)
                pipe.send(time.perf_counter() - started)
    except NotInstalledError as error:
        pipe.send(error)
    except Exception:
        text = traceback.format_exc()
        starved = any(sign in text for sign in OUT_OF_MEMORY)
        pipe.send(MemoryError() if starved else FailedError(text[-3000:]))
