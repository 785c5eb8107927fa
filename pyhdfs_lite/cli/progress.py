"""A progress bar on stderr, for a person who is watching a copy that takes a while."""

import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

_DELAY_S = 0.3


class Bar:
    """Shows only on a terminal, and only after a moment: a short copy does not pay to load it."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._total: int | None = None
        self._done = 0
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def __enter__(self) -> "Bar":
        if sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._ended.set()
        if self._thread.ident:
            self._thread.join()

    def expect(self, size_bytes: int) -> None:
        self._total = size_bytes or None

    def advance(self, size_bytes: int) -> None:
        with self._lock:
            self._done += size_bytes

    def counting(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            yield piece
            self.advance(len(piece))

    def _draw(self) -> None:
        if self._ended.wait(_DELAY_S):
            return
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            self._title,
            progress.BarColumn(),
            progress.DownloadColumn(binary_units=True),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task("", total=self._total)
            while True:
                bar.update(task, total=self._total, completed=self._done, refresh=True)
                if self._ended.wait(0.2):
                    return
