"""A running job's progress on stderr: one live line on a terminal, and a few lines in a log."""

import shutil
import sys
import time

from mrcluster.client.wording import printable
from mrcluster.proto.job_pb2 import JobStatus, TaskCounts

_LOG_EVERY_S = 5
_BAR_CELLS = 12


def describe_progress(status: JobStatus, bars: bool = False) -> str:
    def phase(name: str, tasks: TaskCounts) -> str:
        cells = int(tasks.fraction * _BAR_CELLS)
        bar = f"[{'#' * cells:.<{_BAR_CELLS}}] " if bars else ""
        return f"{name} {bar}{int(tasks.fraction * 100)}% ({tasks.done}/{tasks.total})"

    parts = []
    if status.steps:
        if status.step_count > 1:
            parts.append(f"step {len(status.steps)}/{status.step_count}")
        step = status.steps[-1]
        parts.append(phase("map", step.maps))
        if step.reduces.total:
            parts.append(phase("reduce", step.reduces))
    return "  ".join(filter(None, [*parts, printable(status.activity)]))


class ProgressLine:
    def __init__(self, enabled: bool = True) -> None:
        self._enabled, self._live = enabled, enabled and sys.stderr.isatty()
        self._shown, self._activity = "", ""
        self._logged_at_s = time.monotonic()

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def show(self, status: JobStatus) -> None:
        if status.state != JobStatus.RUNNING:
            self._erase()
        elif self._live:
            self._shown = describe_progress(status, bars=True)
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{self._shown[:width]}\x1b[K", end="", file=sys.stderr, flush=True)
        elif self._enabled and (line := describe_progress(status)) != self._shown:
            # A job that waits sends no more news, so this may be the only chance to say why.
            waits = status.activity != self._activity and status.activity.startswith("waiting")
            self._activity = status.activity
            if waits or time.monotonic() - self._logged_at_s >= _LOG_EVERY_S:
                self._shown, self._logged_at_s = line, time.monotonic()
                print(line, file=sys.stderr, flush=True)

    def _erase(self) -> None:
        if self._live and self._shown:
            self._shown = ""
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
