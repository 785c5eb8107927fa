"""The `Engine` of a cluster, reached over gRPC."""

import time
from collections.abc import Iterator
from copy import copy
from typing import Any

from mrcluster.coordinator.settings import EngineSettings
from mrcluster.job.errors import MRClusterError
from mrcluster.proto import coordinator_pb2 as pb
from mrcluster.proto.job_pb2 import Attempt, FailedTask, JobStatus, Log, Submission, WorkerStatus
from pyhdfs_lite.errors import UnavailableError
from pyhdfs_lite.rpc import Peer
from pyhdfs_lite.settings import Settings

SERVICE = pb.DESCRIPTOR.services_by_name["Coordinator"]
TRANSFER_S = 300.0


def connect(settings: Settings, retry_s: float | None = None) -> Peer:
    engine = settings.section("engine", EngineSettings)
    if not engine.coordinators:
        raise MRClusterError(
            "No cluster is set up. Start one with `mrctl up`, or join one with `mrctl connect`."
        )
    return Peer(
        SERVICE,
        engine.coordinators,
        settings.credentials(),
        name="the coordinator",
        advice="`mrctl status` shows what is down. On a local cluster, `mrctl up` starts it.",
        retry_s=engine.retry_s if retry_s is None else retry_s,
    )


class ClusterEngine:
    """A call waits `retry_s` for a coordinator that is down (default: `engine.retry_s`)."""

    def __init__(self, settings: Settings, retry_s: float | None = None) -> None:
        self._peer = connect(settings, retry_s)

    def close(self) -> None:
        self._peer.close()

    def submit(self, submission: Submission) -> JobStatus:
        status: JobStatus = self._peer.call("Submit", submission, timeout_s=TRANSFER_S)
        return status

    def watch(self, job_id: str) -> Iterator[JobStatus]:
        status = None
        while True:
            try:
                for status in self._peer.start("Watch", _job(job_id), timeout_s=None):
                    yield status
                    if status.state != JobStatus.RUNNING:
                        return
            except UnavailableError:
                if status:
                    waiting = copy(status)
                    waiting.activity = "waiting for the coordinator"
                    yield waiting
                time.sleep(0.05)
                self.job(job_id)  # Waits until the coordinator is back, or gives up.

    def job(self, job_id: str) -> JobStatus:
        status: JobStatus = self._peer.call("GetJob", _job(job_id))
        return status

    def jobs(self, limit: int = 0) -> list[JobStatus]:
        return list(self._peer.call("ListJobs", pb.ListJobsRequest(limit=limit)).jobs)

    def attempts(self, job_id: str) -> Iterator[Attempt]:
        for page in self._stream("ListAttempts", _job(job_id)):
            yield from page.attempts

    def logs(self, job_id: str, attempt_id: str = "") -> Iterator[Log]:
        return self._stream("ReadLogs", pb.LogsRequest(job_id=job_id, attempt_id=attempt_id))

    def kill(self, job_id: str) -> JobStatus:
        status: JobStatus = self._peer.call("Kill", _job(job_id))
        return status

    def failed_task(self, job_id: str) -> FailedTask:
        task: FailedTask = self._peer.call("GetFailedTask", _job(job_id), timeout_s=TRANSFER_S)
        return task

    def workers(self) -> list[WorkerStatus]:
        return list(self._peer.call("ListWorkers", pb.ListWorkersRequest()).workers)

    def _stream(self, method: str, request: Any) -> Iterator[Any]:
        self.job(request.job_id)  # Finds the leader, or waits for one.
        yield from self._peer.start(method, request, timeout_s=None)


def _job(job_id: str) -> pb.JobRequest:
    return pb.JobRequest(job_id=job_id)
