"""What a workload is written with: tables of timed, checked runs, and the ratios between them."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.measure import Contender, Timing

CORES = os.cpu_count() or 1
ROOT = Path(__file__).parent


class NotInstalledError(Exception):
    """A peer, or the source of an input, is not on this machine. Says how to get it."""


@dataclass
class Row:
    name: str
    runs: list[Timing] = field(default_factory=list)
    skipped: str = ""
    error: str = ""

    @property
    def median(self) -> Timing | None:
        if self.error or not self.runs:
            return None
        return sorted(self.runs, key=lambda run: run.seconds)[len(self.runs) // 2]


@dataclass
class Ratio:
    """The time of row `over` divided by that of row `under`."""

    over: str
    under: str
    value: float
    at_least: float | None
    at_most: float | None


@dataclass
class Figure:
    """A result that is no time. Its name follows the number, as in `12 bytes for each file`."""

    name: str
    value: float
    at_least: float | None
    at_most: float | None


@dataclass
class Bench:
    data: Path
    scratch: Path
    scale: float
    repeat: int
    peers: Sequence[str] | None = None
    only: Sequence[str] | None = None
    tables: list["Table"] = field(default_factory=list)

    def scaled(self, full_size: int) -> int:
        return max(1, round(full_size * self.scale))

    def wants(self, peer: str) -> bool:
        return self.peers is None or peer in self.peers

    def table(self, title: str, expected: object, read: Callable[[Path], object]) -> "Table":
        """Start a comparison. A run is right if `read(its output)` equals `expected`."""
        self.tables.append(Table(self, title, expected, read))
        return self.tables[-1]


@dataclass
class Table:
    bench: Bench
    title: str
    expected: object
    read: Callable[[Path], object]
    rows: list[Row] = field(default_factory=list)
    ratios: list[Ratio] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def add(self, name: str, run: Contender, peer: str = "") -> Timing | None:
        """Time a run and check its output. The row of a `peer` is subject to `--peers`."""
        only = self.bench.only
        if peer and not self.bench.wants(peer):
            return None
        if only is not None and not any(part.lower() in name.lower() for part in only):
            return None
        row = Row(name)
        self.rows.append(row)
        print(f"{self.title}: {name} ...", end="", file=sys.stderr, flush=True)
        try:
            row.runs = [self._run_and_check(run) for _ in range(self.bench.repeat)]
        except NotInstalledError as error:
            row.skipped = str(error)
        except subprocess.CalledProcessError as error:
            row.error = (
                f"exit code {error.returncode}\n{error.stderr[-3000:].decode(errors='replace')}"
            )
        except WrongOutputError as error:
            row.error = str(error)
        outcome = f"{row.median.seconds:.2f} s" if row.median else row.skipped or "FAILED"
        print("", outcome, file=sys.stderr)
        return row.median

    def compare(
        self, over: str, under: str, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        """Report one row's time over another's, with its target, if both ran."""
        seconds = {row.name: row.median.seconds for row in self.rows if row.median}
        if over in seconds and under in seconds:
            value = seconds[over] / seconds[under]
            self.ratios.append(Ratio(over, under, value, at_least, at_most))

    def figure(
        self, name: str, value: float, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        self.figures.append(Figure(name, value, at_least, at_most))

    def _run_and_check(self, run: Contender) -> Timing:
        folder = Path(tempfile.mkdtemp(dir=self.bench.scratch))
        try:
            # What earlier runs left in the page cache must not be written out on this one's time.
            os.sync()
            timing = run(folder / "output")
            found = self.read(folder / "output")
        finally:
            shutil.rmtree(folder)
        if found != self.expected:
            raise WrongOutputError(f"wrong output: {found}, where {self.expected} was expected")
        return timing


class WrongOutputError(Exception):
    pass
