"""The web process's connections to the other roles."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from mrcluster.coordinator import client as coordinator
from mrcluster.coordinator.settings import EngineSettings
from mrcluster.proto import coordinator_pb2
from mrcluster.proto.job_pb2 import JobStatus, WorkerStatus
from pyhdfs_lite.client import Client
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.proto.namenode_pb2 import ClusterReport, DatanodeReport, ReportRequest
from pyhdfs_lite.rpc import Peer
from pyhdfs_lite.services import NAMENODE
from pyhdfs_lite.settings import Settings

TIMEOUT_S = 3
RETRY_S = 0.3
"""Long enough to find the leader among several addresses. A page would rather say what is down."""


@dataclass
class Node:
    name: str
    datanode: DatanodeReport | None = None
    worker: WorkerStatus | None = None

    @property
    def stores(self) -> bool:
        return self.datanode is not None and self.datanode.state == "live"

    @property
    def works(self) -> bool:
        return self.worker is not None and self.worker.state != WorkerStatus.LOST

    @property
    def is_up(self) -> bool:
        return (self.stores or not self.datanode) and (self.works or not self.worker)

    @property
    def is_retired(self) -> bool:
        return self.datanode is not None and self.datanode.service == "decommissioned"


@dataclass(frozen=True)
class Snapshot:
    """The whole cluster at one moment. Of a leader that did not answer, there is only the error."""

    report: ClusterReport | None
    nodes: list[Node]
    jobs: list[JobStatus]
    errors: dict[str, ClusterError]
    """By role."""


def by_number(name: str) -> list[Any]:
    """A sort key that puts `node2` before `node10`."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]


class Sources:
    def __init__(self, settings: Settings) -> None:
        self.credentials = settings.credentials()
        self.heads = {
            "namenode": settings.store.namenodes,
            "coordinator": settings.section("engine", EngineSettings).coordinators,
        }
        self.store = Client(replace(settings, store=replace(settings.store, retry_s=RETRY_S)))
        self.engine = coordinator.ClusterEngine(settings, RETRY_S)
        self._coordinator = coordinator.connect(settings, RETRY_S)
        self._namenode = Peer(
            NAMENODE, self.heads["namenode"], self.credentials, name="the namenode", retry_s=RETRY_S
        )

    def close(self) -> None:
        for each in (self.store, self.engine, self._coordinator, self._namenode):
            each.close()

    def snapshot(self, jobs: int = 0) -> Snapshot:
        """With the newest `jobs` jobs, or all. A leader that hangs does not hide the other."""
        errors = {}

        def ask(role: str, method: str, request: Any) -> Any:
            peer = self._namenode if role == "namenode" else self._coordinator
            try:
                return peer.call(method, request, timeout_s=TIMEOUT_S)
            except ClusterError as error:
                errors[role] = error
                return None

        calls = (
            ("namenode", "Report", ReportRequest()),
            ("coordinator", "ListWorkers", coordinator_pb2.ListWorkersRequest()),
            ("coordinator", "ListJobs", coordinator_pb2.ListJobsRequest(limit=jobs)),
        )
        with ThreadPoolExecutor(len(calls)) as pool:
            report, workers, listed = pool.map(lambda call: ask(*call), calls)
        nodes = _pair(report.datanodes if report else [], workers.workers if workers else [])
        return Snapshot(report, nodes, list(listed.jobs) if listed else [], errors)


def _pair(datanodes: list[DatanodeReport], workers: list[WorkerStatus]) -> list[Node]:
    """A leader may still remember the process that a node ran before. The live one wins."""
    nodes: dict[str, Node] = {}
    for datanode in datanodes:
        if not (node := nodes.setdefault(datanode.name, Node(datanode.name))).stores:
            node.datanode = datanode
    for worker in workers:
        if not (node := nodes.setdefault(worker.info.node, Node(worker.info.node))).works:
            node.worker = worker
    return sorted(nodes.values(), key=lambda node: by_number(node.name))
