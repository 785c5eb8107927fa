"""What an operator does to the store. Reached as `Client.admin`."""

import time
from collections.abc import Iterator
from pathlib import Path

from pyhdfs_lite import disk
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.errors import ForeignDatanodeError, UnavailableError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import frames_of, retrying

_TRANSFER_S = 3600


class Admin:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._namenode = connection, connection.namenode

    def report(self) -> pb.ClusterReport:
        """The datanodes, space, block health and warnings. See `ClusterReport` in the proto."""
        report: pb.ClusterReport = self._namenode.call("Report", pb.ReportRequest())
        return report

    def wait_until_writable(self, datanodes: int = 1, timeout_s: float = 60) -> pb.ClusterReport:
        """Return as soon as the namenode is up and at least this many datanodes are live."""

        def attempt() -> pb.ClusterReport:
            request = pb.ReportRequest(wait_for_datanodes=datanodes)
            report: pb.ClusterReport = self._namenode.call("Report", request, retry_s=0)
            live = sum(node.state == "live" for node in report.datanodes)
            if report.writable and live >= datanodes:
                return report
            if report.datanodes and all(node.state == "foreign" for node in report.datanodes):
                raise ForeignDatanodeError(report.warnings[0])
            lack = f"The store cannot take writes yet: {live} of {datanodes} datanodes are live."
            raise UnavailableError(" ".join([lack, *report.warnings]))

        return retrying(attempt, timeout_s)

    def decommission(self, node: str, *, cancel: bool = False) -> None:
        """Begin copying a node's blocks to others. `report` shows when it is `decommissioned`.

        It may then be stopped. `cancel` puts a node back in service.
        """
        self._connection.change(decommission=pb.Decommission(node=node, cancel=cancel))

    def balance(self, threshold: float = 10) -> Iterator[int]:
        """Move replicas until each node's use is within `threshold` points of the mean.

        It ends sooner if nothing more can move. As it goes it yields the moves under way.
        """
        request = pb.BalanceRequest(threshold=threshold)
        while moving := self._namenode.call("Balance", request).count:
            yield moving
            time.sleep(0.2)

    def purge_unknown(self) -> int:
        """Delete the replicas that the namespace has no record of, and say how many."""
        return int(self._namenode.call("PurgeUnknown", pb.Empty()).count)

    def backup(self, path: Path) -> None:
        """Save a snapshot of the namespace (names and block lists, not data) in a local file."""
        self.report()  # Finds the leader, and waits for one that is restarting.
        with disk.replacing(path) as file:
            for chunk in self._namenode.start("Backup", pb.Empty(), timeout_s=_TRANSFER_S):
                file.write(chunk.data)

    def restore(self, path: Path | None = None, *, force: bool = False) -> pb.SnapshotInfo:
        """Replace the namespace with a backup, or with the newest snapshot on the datanodes.

        One that holds files is replaced only with `force`. The old one is first saved beside the
        namenode's database. The result's `version` is the snapshot's time, in microseconds.
        """
        self.report()
        requests = [pb.RestoreRequest(from_datanodes=path is None, force=force)]
        data = path.read_bytes() if path else b""
        requests += (pb.RestoreRequest(data=frame) for frame in frames_of(data))
        call = self._namenode.start("Restore", iter(requests), timeout_s=_TRANSFER_S)
        restored: pb.SnapshotInfo = call.result()
        return restored
