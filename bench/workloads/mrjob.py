"""Count the words of 20 MB with an unchanged mrjob job."""

import re
import sys
from collections import Counter
from pathlib import Path

from bench import digest, inputs
from bench.harness import Bench, NotInstalledError
from bench.measure import CORES, Timing, timed
from bench.systems import child, ours

JOB = "mrjob_wordcount.py"


def frequencies(text: Path) -> str:
    counts = Counter(re.findall(rb"[\w']+", text.read_bytes().lower()))
    return digest.of_lines(b'"%b"\t%d\n' % pair for pair in counts.items())


def run(bench: Bench) -> None:
    text = inputs.text(bench, 20_000_000)
    table = bench.table(
        f"mrjob word frequency, {text.size}", frequencies(text.path), digest.any_order
    )

    def local_runner(output: Path) -> Timing:
        if sys.version_info >= (3, 12):
            raise NotInstalledError("mrjob needs Python 3.11")
        child.require_module("mrjob")
        flags = ["-r", "local", "--no-conf", "--no-bootstrap-mrjob", "--num-cores", str(CORES)]
        command = [sys.executable, ours.JOBS / JOB, *flags, "--output-dir", output, text.path]
        env = {"LC_ALL": "C", "PYTHONUNBUFFERED": "", "TMPDIR": str(output.parent)}
        return timed(command, env)

    with ours.cluster(bench) as cluster:
        table.add("mrcluster", cluster.job(JOB, cluster.put(text.path)))
    table.add("mrcluster embedded", lambda output: ours.embedded(JOB, text.path, output))
    table.add("mrjob local", local_runner, "mrjob")
    table.compare("mrjob local", "mrcluster", at_least=5)
    table.compare("mrjob local", "mrcluster embedded", at_least=5)
