"""Which lines of a job's own code a task's time goes to, by looking a hundred times a second."""

from __future__ import annotations

import signal
import sysconfig
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from mrcluster.job.importing import OUR_FOLDERS
from mrcluster.proto.task_pb2 import TaskResult
from mrcluster.task.faults import printable

ENGINE = "mrcluster itself"
_INTERVAL_S = 0.01
_LINES_KEPT = 50
_LIBRARIES = (sysconfig.get_path("stdlib"), "<frozen ", "<string>")


@contextmanager
def profiled(result: TaskResult) -> Iterator[None]:
    """Processor time. A library's goes to the line that called it."""
    seconds: Counter[str] = Counter()
    last_s = time.process_time()

    def look(_: int, frame: FrameType | None) -> None:
        # Signals that come during one long call into C arrive as one, so weigh each by the clock.
        nonlocal last_s
        since_s, last_s = last_s, time.process_time()
        seconds[_line_of(frame)] += last_s - since_s  # type: ignore[assignment]

    before = signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, _INTERVAL_S, _INTERVAL_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    result.seconds_by_line.update(dict(seconds.most_common(_LINES_KEPT)))


def _line_of(frame: FrameType | None) -> str:
    while frame and not frame.f_code.co_filename.startswith(OUR_FOLDERS):
        file = frame.f_code.co_filename
        if not file.startswith(_LIBRARIES) and "-packages/" not in file:
            return printable(f"{Path(file).name}:{frame.f_lineno} in {frame.f_code.co_qualname}")
        frame = frame.f_back
    return ENGINE
