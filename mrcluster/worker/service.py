"""A worker of a cluster: its shuffle server, and its standing connection to the coordinator."""

import logging
import os
import random
import threading
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

from mrcluster.coordinator.client import TRANSFER_S, connect
from mrcluster.coordinator.settings import EngineSettings
from mrcluster.proto.coordinator_pb2 import JobRequest
from mrcluster.proto.job_pb2 import Code
from mrcluster.proto.worker_pb2 import Report
from mrcluster.worker import shuffle
from mrcluster.worker.open_job import Site
from mrcluster.worker.pool import Pool
from mrcluster.worker.worker import Worker, describe_worker
from mrcluster.worker.zygote import Zygote, remove_folder
from pyhdfs_lite.disk import lock_folder
from pyhdfs_lite.errors import ClusterError, UnavailableError
from pyhdfs_lite.rpc import Server
from pyhdfs_lite.settings import Settings

log = logging.getLogger(__name__)

MAX_SPARES = 4


class WorkerServer:
    """Serves from construction until `close`. Task processes read `settings` from its home."""

    def __init__(
        self,
        settings: Settings,
        data_dir: Path,
        listen: str,
        *,
        node: str,
        advertise: str | None = None,
        slots: int | None = None,
        memory_mb: int | None = None,
    ) -> None:
        engine, credentials = settings.section("engine", EngineSettings), settings.credentials()
        # gRPC wakes waiting threads ten times a second, for signals that only the main one gets.
        vars(import_module("grpc._common"))["MAXIMUM_WAIT_TIMEOUT"] = 60
        data_dir = data_dir.absolute()
        self._stopping = threading.Event()
        with ExitStack() as stack:
            stack.enter_context(lock_folder(data_dir))
            for leftover in data_dir.glob("scratch/*"):
                remove_folder(leftover)
            folder = data_dir / "scratch" / os.urandom(8).hex()
            folder.mkdir(parents=True)
            stack.callback(remove_folder, folder)
            info = describe_worker(
                node, folder, slots or engine.slots, memory_mb or engine.memory_mb
            )
            self._coordinator = stack.enter_context(closing(connect(settings)))
            services = {shuffle.SERVICE: shuffle.ShuffleServicer(info.id, info.folder)}
            server = stack.enter_context(closing(Server(listen, credentials, services)))
            self.address = info.address = advertise or server.address
            fetcher = shuffle.ShuffleFetcher(info, credentials, engine.direct_reads)
            stack.callback(fetcher.close)
            zygote = Zygote(folder, node, {"MRCLUSTER_HOME": str(settings.home.absolute())})
            stack.callback(zygote.close)
            pool = Pool(zygote, info.slots, min(info.slots, MAX_SPARES))
            site = Site(folder, data_dir / "environments", self._get_code, fetcher)
            self._worker = stack.enter_context(closing(Worker(info, site, pool)))
            self._stack = stack.pop_all()
        self._thread = threading.Thread(target=self._stay_attached, name="orders", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._coordinator.close()
        self._thread.join()
        self._stack.close()

    def _get_code(self, job_id: str) -> Code:
        request = JobRequest(job_id=job_id)
        code: Code = self._coordinator.call("GetCode", request, timeout_s=TRANSFER_S)
        return code

    def _stay_attached(self) -> None:
        pause_s, complaint = 0.0, ""
        while not self._stopping.wait(pause_s * random.uniform(0.5, 1)):
            reports: SimpleQueue[Report | None] = SimpleQueue()
            self._worker.connect(reports.put)
            try:
                call = self._coordinator.start("Attach", iter(reports.get, None), timeout_s=None)
                for order in call:
                    if order.HasField("welcome"):
                        log.info("Working for the coordinator at %s", self._coordinator.address)
                        pause_s, complaint = 0, ""
                    self._worker.obey(order)
            except ClusterError as error:
                if str(error) != complaint and not self._stopping.is_set():
                    level = (
                        logging.WARNING if isinstance(error, UnavailableError) else logging.ERROR
                    )
                    log.log(level, "%s", complaint := str(error))
            finally:
                self._worker.disconnect()
                reports.put(None)
            pause_s = min(max(2 * pause_s, 0.02), 0.5)
