"""Sizes, times, tables and JSON, as the commands print them."""

import stat
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pyhdfs_lite.client import FileStatus


def size(size_bytes: int, human: bool = True) -> str:
    """Hadoop's form: `512`, `2 K`, `1.5 M`."""
    if not human or size_bytes < 1024:
        return str(size_bytes)
    for power, prefix in enumerate("KMGTPE", 1):
        unit = 1024**power
        tenths = (size_bytes * 10 + unit // 2) // unit
        if tenths < 10240:
            number = size_bytes // unit if size_bytes % unit == 0 else tenths / 10
            return f"{number} {prefix}"
    return str(size_bytes)


def minute(time_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_ms // 1000))


def permissions(status: FileStatus) -> str:
    return stat.filemode(status.mode | (stat.S_IFDIR if status.is_dir else stat.S_IFREG))


def table(rows: Sequence[Sequence[object]], right: Collection[int] = ()) -> Iterator[str]:
    """Lines of columns two spaces apart. `right` are the columns that align to the right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            str(cell).rjust(width) if at in right else str(cell).ljust(width * (at < len(row) - 1))
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield "  ".join(cells)


def record(status: FileStatus) -> dict[str, Any]:
    """A path's status, for JSON."""
    return {
        "path": status.path,
        "type": "directory" if status.is_dir else "file",
        "size": status.size,
        "replication": status.replication,
        "block_size": status.block_size,
        "modified_ms": status.modified_ms,
        "mode": f"{status.mode:o}",
        "owner": status.owner,
        "group": status.group,
    }


def print_json(value: object) -> None:
    import json

    sys.stdout.write(json.dumps(value, indent=2 if sys.stdout.isatty() else None) + "\n")
