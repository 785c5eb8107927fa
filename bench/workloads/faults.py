"""The word count while one node of four is lost, and while one runs at a tenth of its speed."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from bench import digest, inputs
from bench.harness import Bench, FailedError
from bench.measure import Timing, measured
from bench.systems import ours

JOB = "wordcount.py:functions"
Fault = Callable[[Sequence[int], threading.Event], None]


def with_children(pids: Sequence[int]) -> list[int]:
    children = [child for pid in pids for child in psutil.Process(pid).children(recursive=True)]
    return [*pids, *(child.pid for child in children)]


def send(pids: Sequence[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def lose(after_s: float, node: Sequence[int], ended: threading.Event) -> None:
    if ended.wait(after_s):
        raise FailedError("the job ended before the node was lost: use a larger --scale")
    send(with_children(node), signal.SIGKILL)


def slow(node: Sequence[int], ended: threading.Event) -> None:
    while not ended.wait(0.03):
        stopped = with_children(node)
        send(stopped, signal.SIGSTOP)
        ended.wait(0.27)
        send(stopped, signal.SIGCONT)


def suffer(fault: Fault, cluster: ours.Cluster, text: str, output: Path) -> Timing:
    """The fault strikes the node of the job's first map, so that it is one that has work."""
    processes, ended = cluster.processes(), threading.Event()
    stored = ours.new_path()

    def strike(job_id: str) -> None:
        node = cluster.node_of_first_map(job_id)
        fault([each["pid"] for each in processes if each["node"] == node], ended)

    with measured(cluster.pids()) as timing, ThreadPoolExecutor() as pool:
        job_id = cluster.mrctl("submit", "--detach", ours.JOBS / JOB, text, stored).decode().strip()
        striking = pool.submit(strike, job_id)
        try:
            cluster.mrctl("job", job_id, "--wait")
        finally:
            ended.set()
    striking.result()
    cluster.mrctl("up")
    cluster.take(stored, output)
    return timing


def run(bench: Bench) -> None:
    text = inputs.text(bench)
    table = bench.table(f"Word count with faults, {text.size}", text.expected, digest.any_order)
    with ours.cluster(bench) as cluster:
        stored = cluster.put(text.path)
        calm = table.add("calm", partial(suffer, lambda node, ended: None, cluster, stored))
        table.add("one node slowed tenfold", partial(suffer, slow, cluster, stored))
        if calm:
            halfway = partial(lose, calm.seconds / 2)
            table.add("one node lost halfway", partial(suffer, halfway, cluster, stored))
    table.compare("one node slowed tenfold", "calm", at_most=1.5)
    table.compare("one node lost halfway", "calm", at_most=1.5)
