"""Which lines of a job's own code a task's time goes to, by looking a hundred times a second."""

from __future__ import annotations

import sys
import sysconfig
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from mrcluster.job.importing import OUR_FOLDERS
from mrcluster.proto.task_pb2 import TaskResult
from mrcluster.task.faults import printable
from mrcluster.task.phases import open_phases

_ENGINE = "mrcluster itself: "
_ADAPTERS = str(Path(__file__).parents[1] / "compat")
_INTERVAL_S = 0.01
_LINES_KEPT = 50
_LIBRARIES = (sysconfig.get_path("stdlib"), "<frozen ", "<string>")
_SHUFFLE_LESS = "Emit fewer or smaller pairs, or add a combiner."
_ADVICE = {
    "read": "Parquet is the quickest input, and a few large files are quicker than many small.",
    "map": "That is feeding the mapper and collecting its pairs. A batch mapper needs less of it.",
    "combine and sort": _SHUFFLE_LESS,
    "merge": _SHUFFLE_LESS,
    "reduce": "That is grouping values and collecting output. Try a built-in reducer.",
    "write": "Write fewer or smaller records, or Parquet.",
}


@contextmanager
def profiled(result: TaskResult) -> Iterator[None]:
    """Time by the clock, so waiting counts. A library's goes to the line that called it."""
    seconds: Counter[str] = Counter()
    task_thread, done = threading.get_ident(), threading.Event()

    def watch(last_s: float) -> None:
        while not done.wait(_INTERVAL_S):
            line = _line_of(sys._current_frames()[task_thread])
            # A long call into C may allow only one look, at its end, so weigh each by the clock.
            since_s, last_s = last_s, time.perf_counter()
            seconds[line] += last_s - since_s  # type: ignore[assignment]

    # Not a timer's signal: the one that counts waiting is SIGALRM, which jobs use themselves.
    watcher = threading.Thread(target=watch, args=[time.perf_counter()])
    switch_s = sys.getswitchinterval()
    sys.setswitchinterval(_INTERVAL_S / 20)  # Or looks would favour calls that release the GIL.
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        sys.setswitchinterval(switch_s)
    result.seconds_by_line.update(dict(seconds.most_common(_LINES_KEPT)))


def advice(seconds_by_line: Mapping[str, float]) -> str:
    """What a job can change, if most of its time is not in its own lines."""
    ours = {k.removeprefix(_ENGINE): s for k, s in seconds_by_line.items() if k.startswith(_ENGINE)}
    if sum(ours.values()) <= sum(seconds_by_line.values()) / 2:
        return ""
    name = max(ours, key=ours.__getitem__)
    return f"Most is mrcluster's own, above all in `{name}`. {_ADVICE.get(name, '')}".rstrip()


def _line_of(frame: FrameType | None) -> str:
    phase = "".join(open_phases[-1:]) or "start and end"
    while frame and not frame.f_code.co_filename.startswith(OUR_FOLDERS):
        file = frame.f_code.co_filename
        if not file.startswith(_LIBRARIES) and "-packages/" not in file:
            return printable(f"{Path(file).name}:{frame.f_lineno} in {frame.f_code.co_qualname}")
        frame = frame.f_back
    if frame and frame.f_code.co_filename.startswith(_ADAPTERS):
        return f"Streaming's programs or mrjob's protocols: {phase}"
    return _ENGINE + phase
