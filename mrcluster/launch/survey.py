"""Find out which of a cluster's processes there are, and how each is doing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from mrcluster.launch import connection, layout, roles
from mrcluster.proto import coordinator_pb2
from mrcluster.proto.job_pb2 import WorkerStatus
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError, UnavailableError
from pyhdfs_lite.proto import namenode_pb2
from pyhdfs_lite.rpc import STANDBY, Peer, greet
from pyhdfs_lite.services import NAMENODE
from pyhdfs_lite.settings import Settings

TIMEOUT_S = 5
RUNNING, STOPPED, UNRESPONSIVE, REFUSING = "running", "stopped", "unresponsive", "refusing"
FOREIGN = "foreign"
_DATANODE_STATES = {"live": RUNNING, "stale": UNRESPONSIVE, "dead": STOPPED}
_COORDINATOR = coordinator_pb2.DESCRIPTOR.services_by_name["Coordinator"]


@dataclass(frozen=True)
class Process:
    role: str
    node: str
    address: str
    state: str = RUNNING
    pid: int | None = None
    data_dir: Path | None = None
    log_file: Path | None = None
    version: str | None = None
    error: ClusterError | None = None
    """Why it gave no version when it was asked."""
    leadership: str = ""
    """`active` or `standby`, where a role has an election."""


class Survey:
    def __init__(self, settings: Settings, credentials: Credentials | None = None) -> None:
        self.settings, self.addresses = settings, connection.Addresses.of(settings)
        self._credentials = credentials or settings.credentials()
        self._namenode, self._coordinator = (
            Peer(service, addresses, self._credentials, name=name)
            for service, addresses, name in (
                (NAMENODE, self.addresses.namenodes, "the namenode"),
                (_COORDINATOR, self.addresses.coordinators, "the coordinator"),
            )
        )

    def close(self) -> None:
        self._namenode.close()
        self._coordinator.close()

    def ping(self, role: str, address: str) -> str:
        return roles.ping(role, address, self._credentials, TIMEOUT_S)

    def report(self) -> namenode_pb2.ClusterReport:
        report: namenode_pb2.ClusterReport = self._namenode.call(
            "Report", namenode_pb2.ReportRequest(), timeout_s=TIMEOUT_S, retry_s=0
        )
        return report

    def workers(self) -> list[WorkerStatus]:
        request = coordinator_pb2.ListWorkersRequest()
        reply = self._coordinator.call("ListWorkers", request, timeout_s=TIMEOUT_S, retry_s=0)
        return list(reply.workers)

    def hindrance(self, standby: Process) -> str:
        """Why a standby could not take over, if anything. It says so when it declines a call."""
        service, method, request = {
            "namenode": (NAMENODE, "Report", namenode_pb2.ReportRequest()),
            "coordinator": (_COORDINATOR, "ListWorkers", coordinator_pb2.ListWorkersRequest()),
        }[standby.role]
        name = f"the {standby.role}"
        try:
            with closing(Peer(service, [standby.address], self._credentials, name=name)) as peer:
                peer.call(method, request, timeout_s=TIMEOUT_S)
        except UnavailableError as error:
            return "".join(str(error).partition("Cannot ")[1:])
        return ""

    def processes(self) -> list[Process]:
        """Local processes are asked one by one. Elsewhere, leaders answer for their nodes."""
        if connection.is_local(self.settings):
            return self._with_report(self.ask(self._local()))
        heads = self.ask(self._heads())
        return heads + self._nodes({head.role for head in heads if head.state == RUNNING})

    def ask(self, processes: list[Process]) -> list[Process]:
        """Call each that should be running, all at once, and note what comes back."""

        def one(process: Process) -> Process:
            if process.state != RUNNING:
                return process
            try:
                if process.role in roles.ELECTED_ROLES:
                    name = f"the {process.role}"
                    said = greet(process.address, self._credentials, name=name, timeout_s=TIMEOUT_S)
                    return replace(process, version=said.version, leadership=said.leadership)
                return replace(process, version=self.ping(process.role, process.address))
            except ClusterError as error:
                state = UNRESPONSIVE if isinstance(error, UnavailableError) else REFUSING
                return replace(process, state=state, error=error)

        with ThreadPoolExecutor(128) as pool:
            return list(pool.map(one, processes))

    def _local(self) -> list[Process]:
        found = []
        for member in layout.read(self.settings.home / layout.FOLDER):
            pid = member.daemon.pid
            place = (member.role, member.node, member.address, RUNNING if pid else STOPPED)
            found.append(Process(*place, pid, member.data_dir, member.daemon.log_file))
        return found

    def _with_report(self, processes: list[Process]) -> list[Process]:
        """Mark the datanodes of another namespace, and leave out what has stopped for good."""
        datanodes: list[namenode_pb2.DatanodeReport] = []
        namenodes = [p for p in processes if p.role == "namenode" and p.leadership != STANDBY]
        if any(each.state == RUNNING for each in namenodes):
            with suppress(UnavailableError):
                datanodes += self.report().datanodes
        foreign, retired = {d.address for d in datanodes if d.state == FOREIGN}, _retired(datanodes)
        return [
            replace(p, state=FOREIGN) if p.pid and p.address in foreign else p
            for p in processes
            if p.pid or p.node not in retired
        ]

    def _heads(self) -> list[Process]:
        listed = {
            "namenode": self.addresses.namenodes,
            "coordinator": self.addresses.coordinators,
            "web": (urlsplit(self.addresses.web_url).netloc,),
        }
        return [
            Process(role, address.rpartition(":")[0], address)
            for role, addresses in listed.items()
            for address in addresses
            if address
        ]

    def _nodes(self, leaders: set[str]) -> list[Process]:
        found: dict[tuple[str, str], Process] = {}
        datanodes: list[namenode_pb2.DatanodeReport] = []
        with suppress(UnavailableError):
            datanodes += self.report().datanodes if "namenode" in leaders else ()
        retired = _retired(datanodes)

        def add(process: Process) -> None:
            if process.state != RUNNING and process.node in retired:
                return
            # A leader may still remember the process that this one replaced.
            if process.state == RUNNING or (process.node, process.role) not in found:
                found[process.node, process.role] = process

        for each in datanodes:
            state = _DATANODE_STATES.get(each.state, each.state)
            add(Process("datanode", each.name, each.address, state))
        with suppress(UnavailableError):
            for worker in self.workers() if "coordinator" in leaders else ():
                state = STOPPED if worker.state == WorkerStatus.LOST else RUNNING
                add(Process("worker", worker.info.node, worker.info.address, state))
        return [found[key] for key in sorted(found, key=lambda key: (len(key[0]), key))]


def _retired(datanodes: list[namenode_pb2.DatanodeReport]) -> set[str]:
    in_service = {each.name for each in datanodes if each.service != "decommissioned"}
    return {each.name for each in datanodes} - in_service
