"""Send blocks to datanodes, then publish the files that they make up."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.pipeline import STALL_S, Pipeline
from pyhdfs_lite.client.values import FileStatus
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.errors import ClusterError, ReplicaError, UnavailableError, UploadLostError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.proto.datanode_pb2 import SmallBlock, SmallBlocks
from pyhdfs_lite.rpc import retrying

T = TypeVar("T")

SMALL_BATCH_BYTES, SMALL_BATCH_BLOCKS = 2 << 20, 1000
MAX_BLOCKS = 1 << 20
_PLACEMENTS_PER_BATCH = 4


class Upload:
    """One lease, under which blocks are sent from any number of threads."""

    def __init__(
        self, connection: Connection, paths: Sequence[str], options: pb.WriteOptions, append: bool
    ) -> None:
        self._connection, self._options, self._path = connection, options, paths[0]
        start = pb.StartUpload(paths=paths, options=options, append=append)
        self._lease = connection.change(start_upload=start).upload
        connection.hold(self, self._lease)
        self.block_size = self._lease.block_size
        self._serials = itertools.count()
        self._replicas: list[int] = []
        self._aborted = False

    def send(self, frames: Callable[[], Iterable[bytes]], size: int) -> pb.Block:
        """Store one block. `frames` gives its bytes from the start, once for each attempt."""
        return self._persist(lambda placed: self._pipe(placed[0], frames(), size), size, 1)

    def send_small(self, contents: Sequence[bytes]) -> list[pb.Block]:
        count = min(len(contents), _PLACEMENTS_PER_BATCH)
        size = sum(map(len, contents)) // count
        return self._persist(lambda placed: self._fan_out(placed, contents), size, count)

    def finish(self, files: Sequence[pb.NewFile]) -> list[FileStatus]:
        finish = pb.FinishUpload(
            upload_id=self._lease.id,
            options=self._options,
            files=files,
            replicas=sum(self._replicas),
        )
        statuses = self._connection.change(finish_upload=finish).statuses
        self._connection.release(self, abort=False)
        return [FileStatus.of(f.path, status) for f, status in zip(files, statuses, strict=True)]

    def abort(self) -> None:
        """Give up what is not yet published. It does nothing after `finish`."""
        self._aborted = True
        self._connection.release(self, abort=True)

    def _persist(self, write: Callable[[Sequence[pb.Placement]], T], size: int, count: int) -> T:
        connection, reasons = self._connection, dict[str, str]()

        def attempt() -> T:
            while True:
                self._check_wanted()
                request = pb.PlaceRequest(
                    replication=self._lease.replication,
                    size=size,
                    near=connection.node,
                    avoid=connection.shunned(),
                    count=count,
                )
                placed = connection.namenode.call("Place", request, retry_s=0).placements
                try:
                    return write(placed)
                except ReplicaError as error:
                    again = error.node in reasons
                    reasons[error.node] = error.reason.rstrip(".")
                    if again:
                        raise UnavailableError("Too few datanodes took the data.") from None

        try:
            return retrying(attempt, connection.settings.retry_s)
        except UnavailableError as error:
            tried = "".join(f" {node}: {why}." for node, why in sorted(reasons.items()))
            raise UnavailableError(f"Cannot write {self._path}. {error}{tried}") from None

    def _check_wanted(self) -> None:
        if self._aborted:
            raise UploadLostError(self._path, "The write was aborted")

    def check_count(self, blocks: int) -> None:
        if blocks > MAX_BLOCKS:
            advice = f"One write is limited to {MAX_BLOCKS:,} blocks. Use a larger block size"
            raise UploadLostError(self._path, advice)

    def _new_id(self) -> bytes:
        self.check_count((serial := next(self._serials)) + 1)
        return self._lease.block_prefix + serial.to_bytes(3)

    def _pipe(self, placement: pb.Placement, frames: Iterable[bytes], size: int) -> pb.Block:
        block = pb.Block(id=self._new_id(), size=size)
        Pipeline(self._connection, block, self._check_wanted).send(placement.datanodes, frames)
        self._replicas.append(len(placement.datanodes))
        return block

    def _fan_out(self, placed: Sequence[pb.Placement], contents: Sequence[bytes]) -> list[pb.Block]:
        sent = [SmallBlock(id=self._new_id(), crc32c=crc32c(data), data=data) for data in contents]
        datanodes, shares = {}, defaultdict[str, list[SmallBlock]](list)
        for index, placement in enumerate(placed):
            for datanode in placement.datanodes:
                datanodes[datanode.id] = datanode
                shares[datanode.id] += sent[index :: len(placed)]
        calls = [
            self._connection.route(datanode).start(
                "WriteSmall", SmallBlocks(datanode_id=key, blocks=shares[key]), timeout_s=STALL_S
            )
            for key, datanode in datanodes.items()
        ]
        failure = None
        for datanode, call in zip(datanodes.values(), calls, strict=True):
            try:
                call.result()
                self._connection.succeeded(datanode)
            except ClusterError as error:
                failure = self._connection.failed(datanode, error)
        if failure:
            raise failure
        self._replicas.append(sum(map(len, shares.values())))
        pairs = zip(sent, contents, strict=True)
        return [pb.Block(id=each.id, size=len(data), crc32c=each.crc32c) for each, data in pairs]
