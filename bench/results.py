"""What a run found, as it is kept in the results file."""

import platform
import re
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

import msgspec
import psutil

from bench.measure import CORES, Timing

FORMAT = 1
PACKAGES = {"pyarrow", "grpcio", "pyspark", "dask", "duckdb", "mrjob", "madoop"}


@dataclass
class Row:
    name: str
    peer: str = ""
    """Its name for `--peers`, unless the row is ours."""
    runs: list[Timing] = field(default_factory=list)
    skipped: str = ""
    error: str = ""
    date: str = ""

    @property
    def median(self) -> Timing | None:
        if self.error or not self.runs:
            return None
        return sorted(self.runs, key=lambda run: run.seconds)[len(self.runs) // 2]


@dataclass
class Figure:
    """A result that is no time. Its name follows the number, as in `12 bytes for each file`."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most


@dataclass
class Ratio(Figure):
    """The time of the row `name` over that of the row `under`."""

    under: str = ""
    lower_bound: bool = False


@dataclass
class Table:
    """One piece of work, done by several systems. The tables of one `grid` are shown as one."""

    workload: str
    title: str
    grid: str = ""
    rows: dict[str, Row] = field(default_factory=dict)
    ratios: dict[str, Ratio] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)

    @property
    def full_title(self) -> str:
        return f"{self.grid}: {self.title}" if self.grid else self.title

    def closest(self, ours: str) -> Ratio | None:
        """The ratio of the fastest peer to one of our rows."""
        ratios = [ratio for ratio in self.ratios.values() if ratio.under == ours]
        return min(ratios, key=lambda ratio: ratio.value, default=None)

    def decisive(self) -> list[Ratio]:
        """All the ratios; in a grid, only those to the fastest peer."""
        if not self.grid:
            return list(self.ratios.values())
        return [ratio for name in self.rows if (ratio := self.closest(name))]


@dataclass
class Results:
    format: int
    scale: float
    machine: dict[str, str]
    versions: dict[str, str]
    tables: dict[str, Table]

    @classmethod
    def new(cls, scale: float) -> "Results":
        machine = {
            "processor": _processor(),
            "system": f"{platform.system()} {platform.machine()}",
            "cores": str(CORES),
            "memory": f"{psutil.virtual_memory().total / (1 << 30):.0f} GiB",
            "python": platform.python_version(),
        }
        versions = {d.name: d.version for d in metadata.distributions() if d.name in PACKAGES}
        return cls(FORMAT, scale, machine, dict(sorted(versions.items())), {})

    @classmethod
    def load(cls, path: Path) -> "Results":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def save(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}")
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")
        draft.replace(path)


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    return named[1] if named else platform.processor()
