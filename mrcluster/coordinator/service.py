"""The coordinator as a gRPC server."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from weakref import WeakSet

import grpc

from mrcluster.coordinator.client import SERVICE
from mrcluster.coordinator.coordinator import Coordinator
from mrcluster.coordinator.driver import Driver
from mrcluster.coordinator.journal import FORMAT, Journal
from mrcluster.coordinator.settings import EngineSettings
from mrcluster.coordinator.store_storage import StoreStorage
from mrcluster.proto import coordinator_pb2 as pb
from mrcluster.proto.job_pb2 import Code, FailedTask, JobStatus, Log, Submission
from mrcluster.proto.worker_pb2 import Order, Report
from pyhdfs_lite.client.client import Client
from pyhdfs_lite.disk import lock_folder
from pyhdfs_lite.errors import StandbyError
from pyhdfs_lite.rpc import Context, Server
from pyhdfs_lite.settings import Settings
from pyhdfs_lite.sql import Database, Sql

MAX_CALLS = 4096
"""Each worker and each watching client holds one."""
_ATTEMPTS_PER_PAGE = 1000


class CoordinatorServer:
    """Serves from construction until `close`. It carries on with the jobs in its journal."""

    def __init__(self, settings: Settings, data_dir: Path, listen: str) -> None:
        with ExitStack() as stack:
            stack.enter_context(lock_folder(data_dir))
            if settings.store.database:
                from pyhdfs_lite.election import Election

                election = Election(
                    "coordinator",
                    FORMAT,
                    settings.store,
                    settings.credentials(),
                    lambda term: _Leader(settings, term.db),
                )
                services, leadership = {SERVICE: election.servicer()}, election.leadership
                server = Server(listen, settings.credentials(), services, MAX_CALLS, leadership)
                election.start()
                stop = election.close
            else:
                leader = _Leader(settings, Database(data_dir / "journal.db"))
                stack.callback(leader.close)
                stop = leader.stop
                server = Server(listen, settings.credentials(), {SERVICE: leader}, MAX_CALLS)
            # The scheduler stops first, or it would take every worker for lost.
            stack.callback(server.close)
            stack.callback(stop)
            self.address, self._stack = server.address, stack.pop_all()

    def close(self) -> None:
        self._stack.close()


class _Stream:
    """A worker's connection."""

    def __init__(self) -> None:
        self.orders: SimpleQueue[Order | None] = SimpleQueue()

    def send(self, order: Order) -> None:
        self.orders.put(order)

    def close(self) -> None:
        self.orders.put(None)

    def read(self, reports: Iterator[Report], driver: Driver) -> None:
        worker_id = ""
        with suppress(grpc.RpcError):
            for report in reports:
                worker_id = worker_id or report.hello.info.id
                driver.report(worker_id, self, report)
        driver.disconnected(worker_id, self)
        self.close()


class _Leader:
    """The active coordinator. It closes `database` with itself."""

    def __init__(self, settings: Settings, database: Sql) -> None:
        engine = settings.section("engine", EngineSettings)
        self._streams: WeakSet[_Stream] = WeakSet()
        self._lock = threading.Lock()
        with ExitStack() as stack:
            self._journal = Journal(database, engine.history_jobs, engine.history_size)
            stack.callback(self._journal.close)
            storage = StoreStorage(stack.enter_context(Client(settings, settings.credentials())))
            self._coordinator = Coordinator(self._journal, storage, engine.lost_s)
            stack.callback(self._coordinator.close)
            self._stack = stack.pop_all()

    def stop(self) -> None:
        self._coordinator.close()

    def close(self) -> None:
        with self._lock:
            self._stack.close()
            for stream in self._streams:  # Their workers go and find the next leader.
                stream.close()

    def Submit(self, request: Submission, context: Context) -> JobStatus:
        return self._coordinator.submit(request)

    def Watch(self, request: pb.JobRequest, context: Context) -> Iterator[JobStatus]:
        return self._coordinator.watch(request.job_id)

    def GetJob(self, request: pb.JobRequest, context: Context) -> JobStatus:
        return self._coordinator.job(request.job_id)

    def ListJobs(self, request: pb.ListJobsRequest, context: Context) -> pb.JobList:
        return pb.JobList(jobs=self._coordinator.jobs(request.limit))

    def ListAttempts(self, request: pb.JobRequest, context: Context) -> Iterator[pb.AttemptList]:
        attempts = self._coordinator.attempts(request.job_id)
        while page := list(islice(attempts, _ATTEMPTS_PER_PAGE)):
            yield pb.AttemptList(attempts=page)

    def ReadLogs(self, request: pb.LogsRequest, context: Context) -> Iterator[Log]:
        return self._coordinator.logs(request.job_id, request.attempt_id)

    def Kill(self, request: pb.JobRequest, context: Context) -> JobStatus:
        return self._coordinator.kill(request.job_id)

    def GetFailedTask(self, request: pb.JobRequest, context: Context) -> FailedTask:
        return self._coordinator.failed_task(request.job_id)

    def ListWorkers(self, request: pb.ListWorkersRequest, context: Context) -> pb.WorkerList:
        return pb.WorkerList(workers=self._coordinator.workers())

    def GetCode(self, request: pb.JobRequest, context: Context) -> Code:
        return self._coordinator.code(request.job_id)

    def Attach(self, reports: Iterator[Report], context: Context) -> Iterator[Order]:
        stream, driver = _Stream(), self._coordinator.driver
        with self._lock:
            if driver.error:
                raise StandbyError("The coordinator is stopping.")
            # A deposed leader would tell the worker to drop the jobs that its successor began.
            self._journal.confirm()
            self._streams.add(stream)
        threading.Thread(target=stream.read, args=(reports, driver), daemon=True).start()
        return iter(stream.orders.get, None)
