"""Results as text and as JSON."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import psutil

from bench.harness import CORES, Figure, Ratio, Table

FORMAT = 1
PACKAGES = {"mrcluster", "pyarrow", "grpcio", "pyspark", "dask", "duckdb", "mrjob", "madoop"}


def render(table: Table) -> str:
    width = max([len(row.name) for row in table.rows], default=0)
    lines = [table.title, f"  {'':{width}}   seconds  peak MiB  largest process"]
    for row in table.rows:
        if timing := row.median:
            peak, largest = timing.peak_bytes >> 20, timing.largest_process_bytes >> 20
            figures = f"{timing.seconds:9.2f} {peak or '-':>9} {largest or '-':>16}"
        else:
            figures = f"FAILED: {row.error}" if row.error else f"skipped: {row.skipped}"
        lines.append(f"  {row.name:{width}} {figures}")
    lines += [f"  {r.value:6.2f}x  {r.over} / {r.under}{_verdict(r)}" for r in table.ratios]
    lines += [f"  {f.value:9,.2f}  {f.name}{_verdict(f)}" for f in table.figures]
    return "\n".join([*lines, ""])


def _verdict(result: Ratio | Figure) -> str:
    if result.at_least is not None:
        target, met = f"at least {result.at_least:g}", result.value >= result.at_least
    elif result.at_most is not None:
        target, met = f"at most {result.at_most:g}", result.value <= result.at_most
    else:
        return ""
    return f"  (target: {target}, {'met' if met else 'MISSED'})"


def save(path: Path, tables: Sequence[Table], scale: float, repeat: int) -> None:
    document = {
        "format": FORMAT,
        "scale": scale,
        "repeat": repeat,
        "machine": {
            "system": f"{platform.system()} {platform.machine()}",
            "cores": CORES,
            "memory_bytes": psutil.virtual_memory().total,
            "python": platform.python_version(),
        },
        "versions": {d.name: d.version for d in metadata.distributions() if d.name in PACKAGES},
        "tables": [
            {
                "title": table.title,
                "rows": [
                    {**asdict(row), "median": row.median and asdict(row.median)}
                    for row in table.rows
                ],
                "ratios": [asdict(ratio) for ratio in table.ratios],
                "figures": [asdict(figure) for figure in table.figures],
            }
            for table in tables
        ],
    }
    path.write_text(json.dumps(document, indent=2) + "\n")
