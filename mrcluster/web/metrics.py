"""Every role's metrics, gathered when Prometheus asks, so that it has one target to scrape.

What a process does not answer for is left out, never given as zero; `mrcluster_up` tells why.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from mrcluster.proto.job_pb2 import JobStatus, WorkerStatus
from mrcluster.web.overview import troubles
from mrcluster.web.rendering import JOB_STATES
from mrcluster.web.sources import TIMEOUT_S, Snapshot, Sources
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.proto.meter_pb2 import Reading, ReadingRequest
from pyhdfs_lite.rpc import Peer, meter

Table = dict[str, tuple[str, Callable[[Any], float]]]
"""For each metric's name, its help and how to read it from a message."""

PROCESS: Table = {
    "start_time_seconds": ("When the process started.", lambda r: r.started_at),
    "cpu_seconds_total": ("CPU time of the process, without its tasks.", lambda r: r.cpu_s),
    "resident_memory_bytes": ("Memory of the process.", lambda r: r.resident_bytes),
    "open_fds": ("Open files and sockets.", lambda r: r.open_files),
    "threads": ("Threads of the process.", lambda r: r.threads),
}
CALLS: Table = {
    "total": ("Calls that have ended.", lambda c: c.count),
    "failed_total": ("Calls that ended in an error, the caller's included.", lambda c: c.failed),
    "seconds_total": ("Time spent in the calls that have ended.", lambda c: c.seconds),
}
NAMENODE: Table = {
    "writable": ("1 if the store takes writes.", lambda r: r.writable),
    "blocks": ("Blocks in the store.", lambda r: r.blocks),
    "missing_blocks": ("Blocks with no good replica.", lambda r: r.missing_blocks),
    "under_replicated_blocks": ("Blocks short of replicas.", lambda r: r.under_replicated_blocks),
    "corrupt_replicas": ("Replicas that failed a checksum.", lambda r: r.corrupt_replicas),
    "unknown_replicas": ("Replicas that the namespace lacks.", lambda r: r.unknown_replicas),
    "open_uploads": ("Writes under way.", lambda r: r.open_uploads),
    "snapshot_lag_seconds": (
        "Age of the oldest change in no snapshot.",
        lambda r: r.snapshot_lag_s,
    ),
}
DATANODE: Table = {
    "live": ("1 if the namenode hears from it.", lambda d: d.state == "live"),
    "used_bytes": ("Size of its replicas.", lambda d: d.used_bytes),
    "free_bytes": ("Room for more.", lambda d: d.free_bytes),
    "replicas": ("Replicas that it holds.", lambda d: d.replicas),
    "silent_seconds": ("Time since its last heartbeat.", lambda d: d.silent_s),
}
WORKER: Table = {
    "live": ("1 if the coordinator gives it tasks.", lambda w: w.state == WorkerStatus.LIVE),
    "slots": ("Tasks that it can run at once.", lambda w: w.info.slots),
    "running_attempts": ("Attempts that it runs now.", lambda w: w.running),
    "memory_bytes": ("Memory that it offers to tasks.", lambda w: w.info.memory_mb << 20),
}


class Process(NamedTuple):
    role: str
    node: str
    """For the namenode, the coordinator and the web process, the address."""
    reading: Reading | None


def exposition(sources: Sources, own_address: str) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Cluster(sources, own_address))
    return generate_latest(registry)


class _Cluster(Collector):
    def __init__(self, sources: Sources, own_address: str) -> None:
        self._sources, self._own_address = sources, own_address

    def collect(self) -> Iterator[Metric]:
        snapshot = self._sources.snapshot()
        # A node that was removed on purpose would keep every alert on `up` firing.
        snapshot = replace(
            snapshot, nodes=[n for n in snapshot.nodes if n.stores or not n.is_retired]
        )
        yield from _of_processes(self._processes(snapshot))
        yield _family(
            "troubles", "Troubles on the cluster's page.", (), {(): len(troubles(snapshot))}
        )
        yield from _table("namenode", NAMENODE, (), {(): snapshot.report})
        yield from _table(
            "datanode", DATANODE, ("node",), {(n.name,): n.datanode for n in snapshot.nodes}
        )
        yield from _table(
            "worker", WORKER, ("node",), {(n.name,): n.worker for n in snapshot.nodes}
        )
        if "coordinator" not in snapshot.errors:
            yield from _of_jobs(snapshot.jobs)

    def _processes(self, snapshot: Snapshot) -> list[Process]:
        def read(role: str, node: str, address: str) -> Process:
            try:
                peer = Peer(meter.SERVICE, [address], self._sources.credentials, name=role)
                with closing(peer):
                    reading = peer.call("Read", ReadingRequest(), timeout_s=TIMEOUT_S)
            except ClusterError:
                reading = None
            return Process(role, node, reading)

        places = [(role, at, at) for role, many in self._sources.heads.items() for at in many]
        for node in snapshot.nodes:
            if node.datanode:
                places.append(("datanode", node.name, node.datanode.address))
            if node.worker:
                places.append(("worker", node.name, node.worker.info.address))
        with ThreadPoolExecutor(128) as pool:
            others = list(pool.map(lambda place: read(*place), places))
        return [Process("web", self._own_address, meter.read()), *others]


def _family(
    name: str, text: str, labels: tuple[str, ...], values: dict[tuple[str, ...], float]
) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"mrcluster_{name}", text, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _table(
    prefix: str, table: Table, labels: tuple[str, ...], messages: dict[tuple[str, ...], Any]
) -> Iterator[Metric]:
    for name, (text, read) in table.items():
        values = {key: read(each) for key, each in messages.items() if each is not None}
        yield _family(f"{prefix}_{name}", text, labels, values)


def _of_processes(processes: list[Process]) -> Iterator[Metric]:
    labels = ("role", "node")
    readings: dict[tuple[str, ...], Reading | None] = {
        (p.role, p.node): p.reading for p in processes
    }
    up = {key: float(reading is not None) for key, reading in readings.items()}
    yield _family("up", "1 if the process answered.", labels, up)
    yield from _table("process", PROCESS, labels, readings)
    calls = {(*key, c.method): c for key, each in readings.items() if each for c in each.calls}
    yield from _table("calls", CALLS, (*labels, "method"), calls)


def _of_jobs(jobs: Iterable[JobStatus]) -> Iterator[Metric]:
    states, tasks = Counter[str](), Counter[tuple[str, str]]()
    for job in jobs:
        states[JOB_STATES[job.state]] += 1
        for step in job.steps if job.state == JobStatus.RUNNING else ():
            for kind, counts in (("map", step.maps), ("reduce", step.reduces)):
                tasks[kind, "running"] += counts.running
                tasks[kind, "waiting"] += counts.total - counts.done - counts.running
    yield _family(
        "coordinator_jobs",
        "Jobs that run, or are in the history.",
        ("state",),
        {(state,): states[state] for state in JOB_STATES.values()},
    )
    yield _family(
        "coordinator_tasks",
        "Unfinished tasks of running jobs.",
        ("kind", "state"),
        {(k, s): tasks[k, s] for k in ("map", "reduce") for s in ("waiting", "running")},
    )
