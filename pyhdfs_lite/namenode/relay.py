"""Pass block calls on to datanodes, for clients that can reach only the namenode."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain

from pyhdfs_lite.errors import InvalidRequestError, ReplicaError, UnavailableError
from pyhdfs_lite.proto.datanode_pb2 import ReadRequest, SmallBlocks, WriteHeader
from pyhdfs_lite.proto.namenode_pb2 import Datanode, Empty
from pyhdfs_lite.rpc import Context, Peer
from pyhdfs_lite.services import Datanodes

# Well below the server's threads, so that data never crowds out heartbeats.
_MAX_CALLS = 128


class Relay:
    """It dials only registered datanodes, at the addresses that they gave."""

    def __init__(self, datanodes: Datanodes, find: Callable[[str], Datanode | None]) -> None:
        self._datanodes, self._find = datanodes, find
        self._slots = threading.Semaphore(_MAX_CALLS)

    def Write(self, frames: Iterator[bytes], context: Context) -> Empty:
        first = next(frames, b"")
        if not (pipeline := WriteHeader.FromString(first).pipeline):
            raise InvalidRequestError("A write must name its datanodes.")
        with self._peer(pipeline[0].id) as peer:
            call = peer.start("Write", chain([first], frames), timeout_s=None)
            if not context.add_callback(call.cancel):
                call.cancel()
            call.result()
        return Empty()

    def Read(self, request: ReadRequest, context: Context) -> Iterator[bytes]:
        with self._peer(request.datanode_id) as peer:
            yield from peer.start("Read", request, timeout_s=60)

    def WriteSmall(self, request: SmallBlocks, context: Context) -> object:
        with self._peer(request.datanode_id) as peer:
            return peer.call("WriteSmall", request, timeout_s=60)

    def ReadSmall(self, request: SmallBlocks, context: Context) -> object:
        with self._peer(request.datanode_id) as peer:
            return peer.call("ReadSmall", request)

    @contextmanager
    def _peer(self, datanode_id: str) -> Iterator[Peer]:
        if not (datanode := self._find(datanode_id)) or not datanode.address:
            raise UnavailableError("The namenode has not heard from that datanode.")
        if not self._slots.acquire(blocking=False):
            raise UnavailableError("The namenode's relay is busy.")
        try:
            yield self._datanodes.at(datanode.address)
        except UnavailableError as error:
            raise ReplicaError(datanode.name, str(error)) from None
        finally:
            self._slots.release()
