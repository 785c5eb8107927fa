"""Both ends of the shuffle service (`shuffle.proto`)."""

import os
import random
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from mrcluster.proto import shuffle_pb2 as pb
from mrcluster.proto.job_pb2 import WorkerInfo
from mrcluster.proto.worker_pb2 import Assignment
from mrcluster.task.mapfile import CorruptRunError, extents
from mrcluster.worker.gather import FetchError, Partition, Source, map_output_path
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError, InvalidRequestError, UnavailableError, UnreachableError
from pyhdfs_lite.rpc import FRAME_BYTES, Call, Context, Peer

SERVICE = pb.DESCRIPTOR.services_by_name["Shuffle"]
PARALLEL_FETCHES = 4
STALLED_S = 60.0
_OUTPUTS_PER_PARCEL = 1000


class ShuffleServicer:
    def __init__(self, worker_id: str, folder: str) -> None:
        self._worker_id, self._folder = worker_id, folder

    def Fetch(self, request: pb.FetchRequest, context: Context) -> Iterator[pb.Parcel]:
        if request.worker_id != self._worker_id:
            raise UnreachableError("The worker that ran the map has been replaced.")
        if not all(name.isidentifier() for name in (request.job_id, *request.attempt_ids)):
            raise InvalidRequestError("That is not the id of a job or of an attempt.")
        outputs: list[pb.Parcel.Output] = []
        pieces, room = list[bytes](), FRAME_BYTES
        for attempt_id in request.attempt_ids:
            path = map_output_path(self._folder, request.job_id, request.step, attempt_id)
            try:
                runs, file = extents(path, request.partition), path.open("rb", buffering=0)
            except (CorruptRunError, OSError) as error:
                outputs.append(pb.Parcel.Output(attempt_id=attempt_id, error=str(error)))
                break
            lengths = [run.length for run in runs]
            outputs.append(pb.Parcel.Output(attempt_id=attempt_id, run_lengths=lengths))
            with file:
                for offset, length in runs:
                    end = offset + length
                    while piece := os.pread(file.fileno(), min(room, end - offset), offset):
                        pieces.append(piece)
                        offset, room = offset + len(piece), room - len(piece)
                        if not room:
                            yield pb.Parcel(outputs=outputs, data=b"".join(pieces))
                            outputs, pieces, room = [], [], FRAME_BYTES
                    if offset < end:
                        raise ClusterError(f"{path} was cut short.")
            if len(outputs) >= _OUTPUTS_PER_PARCEL:
                yield pb.Parcel(outputs=outputs, data=b"".join(pieces))
                outputs, pieces, room = [], [], FRAME_BYTES
        yield pb.Parcel(outputs=outputs, data=b"".join(pieces))


class ShuffleFetcher:
    def __init__(self, me: WorkerInfo, credentials: Credentials, direct_reads: bool) -> None:
        self._me, self._credentials, self._direct_reads = me, credentials, direct_reads
        self._peers: dict[str, tuple[str, Peer]] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            while self._peers:
                self._peers.popitem()[1][1].close()

    def is_near(self, worker: WorkerInfo) -> bool:
        shares_disk = self._direct_reads and worker.machine == self._me.machine
        return worker.id == self._me.id or (shares_disk and os.path.isdir(worker.folder))

    def fetch(self, partition: Partition, batches: Sequence[Sequence[Source]]) -> None:
        calls: list[Call] = []
        stop = threading.Event()
        # In random order, so that not every reducer turns to the same worker first.
        batches = random.sample(batches, len(batches))
        with ThreadPoolExecutor(PARALLEL_FETCHES, "fetch") as pool:
            left = {pool.submit(self._fetch, partition, batch, calls, stop) for batch in batches}
            received, stalled_s = partition.received_bytes, 0.0
            try:
                while left and not partition.abandoned:
                    done, left = wait(left, 0.5, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    stalled_s = (
                        0 if done or partition.received_bytes > received else stalled_s + 0.5
                    )
                    received = partition.received_bytes
                    if stalled_s >= STALLED_S:
                        _cancel(calls)
            finally:
                stop.set()
                _cancel(calls)

    def _fetch(
        self,
        partition: Partition,
        sources: Sequence[Source],
        calls: list[Call],
        stop: threading.Event,
    ) -> None:
        waiting, worker = deque(sources), sources[0].worker
        while waiting and not stop.is_set():
            request = pb.FetchRequest(
                worker_id=worker.id,
                job_id=partition.job_id,
                step=partition.step,
                partition=partition.index,
                attempt_ids=[source.attempt_id for source in waiting],
            )
            try:
                call = self._peer(worker).start("Fetch", request, timeout_s=None)
                calls.append(call)
                if stop.is_set():
                    call.cancel()
                _receive(call, partition, waiting)
            except ClusterError as error:
                unreachable = isinstance(error, UnreachableError)
                if isinstance(error, UnavailableError) and not unreachable:
                    time.sleep(random.uniform(0.05, 0.2))  # It is serving too many others.
                elif waiting:
                    raise FetchError(waiting[0], error, unreachable) from None

    def _peer(self, worker: WorkerInfo) -> Peer:
        with self._lock:
            worker_id, peer = self._peers.get(worker.address, ("", None))
            if peer and worker_id == worker.id:
                return peer
            if peer:  # Its channel may be backing off from the worker that was there before.
                peer.close()
            name = f"the worker on {worker.node}"
            peer = Peer(SERVICE, [worker.address], self._credentials, name=name)
            self._peers[worker.address] = (worker.id, peer)
            return peer


def _receive(call: Call, partition: Partition, waiting: deque[Source]) -> None:
    """Write a reply to one file, taking each source off `waiting` when its runs are all there."""
    path = partition.folder / os.urandom(8).hex()
    announced: deque[pb.Parcel.Output] = deque()
    written = complete = 0
    with path.open("wb") as file:
        for parcel in call:
            announced += parcel.outputs
            size = file.write(parcel.data)
            file.flush()
            written += size
            partition.received_bytes += size
            while announced and complete + sum(announced[0].run_lengths) <= written:
                output, source = announced.popleft(), waiting[0]
                if output.error:
                    raise FetchError(source, output.error)
                runs = []
                for length in output.run_lengths:
                    run = Assignment.Run(path=str(path), offset=complete, length=length)
                    run.map_index = source.map_index
                    runs.append(run)
                    complete += length
                partition.copies[source.map_index, source.digest] = runs
                waiting.popleft()
    if waiting:
        raise FetchError(waiting[0], "the reply ended early")


def _cancel(calls: Sequence[Call]) -> None:
    for call in list(calls):
        call.cancel()
