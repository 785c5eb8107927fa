"""What a workload is written with: timed, checked runs, and the ratios between them."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from bench.measure import Contender, Timing, time_limit
from bench.results import Figure, Ratio, Results, Row, Table

ROOT = Path(__file__).parent
LEAST_PATIENCE_S = 10


class NotInstalledError(Exception):
    """A peer, or the source of an input, is not on this machine. Says how to get it."""


class FailedError(Exception):
    """A run raised an exception, or did not do its work."""


@dataclass
class Bench:
    """One workload's run. The options are those of the command line."""

    workload: str
    results: Results
    data: Path
    scratch: Path
    json_path: Path | None = None
    repeat: int = 1
    peers: Sequence[str] | None = None
    only: Sequence[str] | None = None
    paths: Sequence[str] | None = None
    patience: float | None = None
    resume: bool = False
    tables: list[Table] = field(default_factory=list)

    def scaled(self, full_size: int) -> int:
        return max(1, round(full_size * self.results.scale))

    def selects(self, description: str) -> bool:
        return self.only is None or any(
            all(word in description.lower() for word in choice.lower().split())
            for choice in self.only
        )

    def table(
        self,
        title: str,
        expected: object,
        read: Callable[[Path], object],
        grid: str = "",
        least_runs: int = 1,
    ) -> "Comparison":
        """Start a comparison. A run is right if `read(its output)` equals `expected`.

        An answer that takes long to work out may be given as a function.
        """
        table = Table(self.workload, title, grid)
        table = self.results.tables.setdefault(table.full_title, table)
        self.tables.append(table)
        return Comparison(self, table, expected, read, max(self.repeat, least_runs))

    def save(self) -> None:
        if self.json_path:
            self.results.save(self.json_path)


@dataclass
class Comparison:
    bench: Bench
    table: Table
    expected: object
    read: Callable[[Path], object]
    runs: int

    def add(self, name: str, run: Contender, peer: str = "", checked: bool = True) -> Timing | None:
        """Time a run and check its output. The row of a `peer` is subject to `--peers`.

        Only a floor that has no output goes unchecked.
        """
        bench, description = self.bench, f"{self.table.full_title}: {name}"
        earlier = self.timing(name)
        unwanted = peer and bench.peers is not None and peer not in bench.peers
        if unwanted or not bench.selects(description) or (earlier and bench.resume):
            return earlier
        row = self.table.rows[name] = Row(name, peer, date=str(date.today()))
        print(f"{description} ...", end="", file=sys.stderr, flush=True)
        limit = time_limit.set(self._patience_s() if peer else None)
        try:
            while len(row.runs) < self.runs and not any(run.stopped for run in row.runs):
                row.runs.append(self._run(run, checked))
        except NotInstalledError as error:
            row.skipped = str(error)
        except MemoryError:
            row.error = "out of memory"
        except subprocess.CalledProcessError as error:
            stderr = error.stderr[-3000:].decode(errors="replace")
            row.error = f"exit code {error.returncode}\n{stderr}"
        except FailedError as error:
            row.error = str(error)
        finally:
            time_limit.reset(limit)
        print("", f"{row.median} s" if row.median else row.skipped or "FAILED", file=sys.stderr)
        bench.save()
        return row.median

    def timing(self, name: str) -> Timing | None:
        return self.table.rows[name].median if name in self.table.rows else None

    def compare(
        self, over: str, under: str, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        """Report one row's time over another's, with its target, if both ran."""
        key, top, bottom = f"{over} / {under}", self.timing(over), self.timing(under)
        if top and bottom:
            value = top.seconds / bottom.seconds
            self.table.ratios[key] = Ratio(over, value, at_least, at_most, under, top.stopped)
        else:
            self.table.ratios.pop(key, None)

    def figure(
        self, name: str, value: float, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        self.table.figures[name] = Figure(name, value, at_least, at_most)

    def _patience_s(self) -> float | None:
        ours = [r.median.seconds for r in self.table.rows.values() if r.median and not r.peer]
        if not (ours and self.bench.patience):
            return None
        return max(LEAST_PATIENCE_S, self.bench.patience * max(ours))

    def _run(self, run: Contender, checked: bool) -> Timing:
        if callable(self.expected):
            self.expected = self.expected()
        folder = Path(tempfile.mkdtemp(dir=self.bench.scratch))
        try:
            # What earlier runs left in the page cache must not be written out on this one's time.
            os.sync()
            timing = run(folder / "output")
            found = self.read(folder / "output") if checked else self.expected
        except subprocess.TimeoutExpired as stop:
            return Timing(stop.timeout, stopped=True)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        if found != self.expected:
            raise FailedError(f"wrong output: {found}, where {self.expected} was expected")
        return timing
