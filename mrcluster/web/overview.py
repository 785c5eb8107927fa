"""The cluster's page, and what is wrong with the cluster, in words."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from mrcluster.client.wording import count, duration
from mrcluster.proto.job_pb2 import WorkerStatus
from mrcluster.web.rendering import Page, listing
from mrcluster.web.sources import Node, Snapshot, Sources
from pyhdfs_lite.proto.namenode_pb2 import ClusterReport

RECENT_JOBS = 5
NEARLY_FULL_BLOCKS = 4
"""A datanode is nearly full with less room than this, or than a tenth of what it holds."""
SNAPSHOT_LAG_S = 300


class Trouble(NamedTuple):
    grave: bool
    text: str
    """Commands stand in backquotes."""


def cluster(sources: Sources, query: Mapping[str, str]) -> Page:
    snapshot = sources.snapshot(RECENT_JOBS)
    values = {
        "snapshot": snapshot,
        "troubles": troubles(snapshot),
        "datanodes": [node.datanode for node in snapshot.nodes if node.stores],
        "workers": [node.worker for node in snapshot.nodes if node.works],
    }
    return Page("cluster", values, live=True)


def troubles(snapshot: Snapshot) -> list[Trouble]:
    """The worst first."""
    found = [*_of_store(snapshot), *_of_engine(snapshot)]
    return sorted(found, key=lambda trouble: not trouble.grave)


def _about(snapshot: Snapshot, test: Callable[[Node], object], text: str) -> Iterator[Trouble]:
    if names := [node.name for node in snapshot.nodes if test(node) and not node.is_retired]:
        yield Trouble(False, text.format(listing(names)))


def _of_store(snapshot: Snapshot) -> Iterator[Trouble]:
    if (report := snapshot.report) is None:
        error = snapshot.errors["namenode"]
        yield Trouble(True, f"No file can be read or written. {error} `mrctl doctor` tells more.")
        return
    if report.starting:
        yield Trouble(False, "The namenode has just started, and is hearing from the datanodes.")
        return
    mixed_up = report.behind or any(node.state == "foreign" for node in report.datanodes)
    if not (report.writable or mixed_up):
        yield Trouble(True, "Nothing can be written: too few datanodes are up and have room.")
    yield from (Trouble(mixed_up or "no good replica" in text, text) for text in report.warnings)
    yield from _about(
        snapshot,
        lambda node: node.datanode and node.datanode.state == "stale",
        "The datanode has gone silent on {}. Reads and writes go to the others. If it stays "
        "silent, its blocks will be copied again.",
    )
    yield from _about(
        snapshot,
        lambda node: _is_nearly_full(node, report),
        "The disk is nearly full on {}. Delete files and run `dfs expunge -immediate`, or add "
        "nodes and run `dfs admin balance`.",
    )
    if report.under_replicated_blocks and not any("lack replicas" in w for w in report.warnings):
        blocks = count(report.under_replicated_blocks, "block")
        yield Trouble(False, f"The store is short of replicas for {blocks}, and is making more.")
    if report.corrupt_replicas:
        replicas = count(report.corrupt_replicas, "damaged replica")
        yield Trouble(False, f"Checksums have shown {replicas}. `dfs fsck /` lists the files.")
    if report.snapshot_lag_s > SNAPSHOT_LAG_S:
        lag = duration(report.snapshot_lag_s)
        text = f"The datanodes' copy of the namespace is {lag} behind. The namenode's log says why."
        yield Trouble(False, text)


def _is_nearly_full(node: Node, report: ClusterReport) -> bool:
    if not (node.datanode and node.stores):
        return False
    free, used = node.datanode.free_bytes, node.datanode.used_bytes
    return free < max(used / 10, NEARLY_FULL_BLOCKS * report.block_size)


def _of_engine(snapshot: Snapshot) -> Iterator[Trouble]:
    if error := snapshot.errors.get("coordinator"):
        yield Trouble(True, f"No job can start or finish. {error}")
        return
    if not any(node.works for node in snapshot.nodes):
        yield Trouble(True, "No worker is up, so jobs wait. `mrctl status` shows what is down.")
    yield from _about(
        snapshot,
        lambda node: node.worker and not node.works,
        "The worker is gone from {}. Its tasks run again on other nodes. Start it; on a local "
        "cluster, `mrctl up` does.",
    )
    yield from _about(
        snapshot,
        lambda node: node.worker and node.worker.state == WorkerStatus.RESTING,
        "Several tasks in a row failed on {}, so no more go there for a while. The worker's log "
        "says why.",
    )
