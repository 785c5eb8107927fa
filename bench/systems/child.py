"""Runs a function of a workload in a new interpreter, after its system has started.

The start is not timed. `session` is a context manager that takes a scratch folder; what it yields
is the function's first argument.
"""

import importlib.util
import json
import pkgutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.harness import ROOT, NotInstalledError
from bench.measure import Timing, timed


def require_module(name: str) -> None:
    if not importlib.util.find_spec(name):
        raise NotInstalledError(f"{name} is missing: pip install '.[bench]'")


def run(
    session: Callable[[Path], Any],
    work: Callable[..., object],
    *arguments: str | Path,
    scratch: Path,
    env: Mapping[str, str] | None = None,
    servers: Sequence[int] = (),
) -> Timing:
    names = [f"{function.__module__}:{function.__name__}" for function in (session, work)]
    env = {"PYTHONPATH": str(ROOT.parent), **(env or {})}
    timing = timed(
        [sys.executable, "-m", __name__, *names, scratch, *arguments], env, None, servers
    )
    timing.seconds = json.loads((scratch / "seconds").read_text())
    return timing


def _main(session: str, work: str, scratch: str, *arguments: str) -> None:
    function = pkgutil.resolve_name(work)
    with pkgutil.resolve_name(session)(Path(scratch)) as system:
        started = time.perf_counter()
        function(system, *arguments)
        Path(scratch, "seconds").write_text(json.dumps(time.perf_counter() - started))


if __name__ == "__main__":
    _main(*sys.argv[1:])
