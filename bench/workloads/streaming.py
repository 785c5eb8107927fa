"""Count the words of 100 MiB with two Python scripts, as a Hadoop Streaming job."""

import os
import sys
from pathlib import Path
from unittest import mock

from bench import digest, inputs
from bench.harness import Bench
from bench.measure import CORES, Timing, timed
from bench.systems import child, ours

MAPPER, REDUCER = (ours.JOBS / "streaming" / name for name in ("map.py", "reduce.py"))
FLAGS = ["-mapper", MAPPER, "-reducer", REDUCER, "-numReduceTasks", str(CORES)]
BIN = Path(sys.executable).parent
PATH = f"{BIN}{os.pathsep}{os.environ['PATH']}"
"""So that every system runs the scripts with the same Python, with buffered output."""


def run(bench: Bench) -> None:
    text = inputs.text(bench, 100 << 20)
    table = bench.table(f"Streaming word count, {text.size}", text.expected, digest.any_order)

    def pipe(output: Path) -> Timing:
        script = f'"$1" < "$3" | LC_ALL=C sort -S 1G --parallel={CORES} | "$2"'
        return timed(["sh", "-c", script, "sh", MAPPER, REDUCER, text.path], into=output)

    def madoop(output: Path) -> Timing:
        child.require_module("madoop")
        return timed([BIN / "madoop", "-input", text.path, "-output", output, *FLAGS])

    with mock.patch.dict(os.environ, PATH=PATH, PYTHONUNBUFFERED=""):
        with ours.cluster(bench) as cluster:
            stored = cluster.put(text.path)

            def streaming(output: Path) -> Timing:
                result = ours.new_path()
                paths = ["-input", stored, "-output", result]
                timing = cluster.timed([ours.MRCTL, "streaming", *paths, *FLAGS])
                cluster.take(result, output)
                return timing

            table.add("mrcluster", streaming)
        table.add("mapper | sort | reducer", pipe, "pipe")
        table.add("madoop", madoop, "madoop")
    table.compare("madoop", "mrcluster", at_least=2)
    table.compare("mapper | sort | reducer", "mrcluster", at_least=1)
