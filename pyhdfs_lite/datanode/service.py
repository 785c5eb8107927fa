"""The calls that a datanode answers."""

import logging
import queue
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from pyhdfs_lite import blocks
from pyhdfs_lite.datanode.chores import Chores
from pyhdfs_lite.datanode.volume import Volume
from pyhdfs_lite.errors import ClusterError, InvalidRequestError, ReplicaError, UnreachableError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.proto.datanode_pb2 import ReadRequest, SmallBlocks, WriteHeader
from pyhdfs_lite.rpc import FRAME_BYTES, Context, Peer, frames_of
from pyhdfs_lite.services import Datanodes

log = logging.getLogger(__name__)

_QUEUED_FRAMES = 4
# The time that the last datanode of a pipeline may stall. Those before it allow a little more, so
# that the one at fault is the one named.
_STALL_S, _STALL_STEP_S = 40, 5


class Service:
    def __init__(self, volume: Volume, name: str, datanodes: Datanodes, chores: Chores) -> None:
        self._chores = chores
        self._volume, self._name, self._datanodes = volume, name, datanodes

    def Write(self, frames: Iterator[bytes], context: Context) -> pb.Empty:
        header = WriteHeader.FromString(next(frames, b""))
        if not header.pipeline:
            raise InvalidRequestError("A write must name its datanodes.")
        if header.staged and len(header.pipeline) > 1:
            raise InvalidRequestError("A staged block is for one datanode.")
        block, (me, *others) = header.block, header.pipeline
        # A datanode on this machine copies the finished file, for half the CPU of a stream.
        near = [node for node in others if self._volume.shares_machine_with(node)]
        far = [node for node in others if node not in near]
        with self._as(me.id, block.id), ExitStack() as calls:

            def call(header: WriteHeader) -> _Onward:
                peer = self._datanodes.at(header.pipeline[0].address)
                return calls.enter_context(closing(_Onward(peer, header)))

            onward = [call(WriteHeader(block=block, pipeline=far))] if far else []
            if header.staged:
                self._volume.adopt(block)
            elif header.HasField("source"):
                self._volume.write(block, self._chores.fetch(header.source, block))
            else:
                self._volume.write(block, _receive(frames, block, onward))
            onward += [call(WriteHeader(block=block, pipeline=[node], source=me)) for node in near]
            for each in onward:
                each.finish()
        blocks.uncache_spares([me, *near], block)
        return pb.Empty()

    def Read(self, request: ReadRequest, context: Context) -> Iterator[bytes]:
        with self._as(request.datanode_id, request.block.id):
            try:
                with blocks.ReplicaFile(self._volume.folder, request.block.id) as replica:
                    yield replica.table
                    end = min(request.offset + request.length, replica.size)
                    for at in range(request.offset, end, FRAME_BYTES):
                        yield replica.raw(at, min(FRAME_BYTES, end - at))
            except (blocks.CorruptReplicaError, FileNotFoundError):
                self._volume.verify(request.block.id)
                yield b"lost"  # No checksum matches this, so the reader moves on without waiting.

    def WriteSmall(self, request: SmallBlocks, context: Context) -> pb.Empty:
        replicas = [(block.id, block.crc32c, block.data) for block in request.blocks]
        with self._as(request.datanode_id, *(key for key, _, _ in replicas)):
            self._volume.write_small(replicas)
        return pb.Empty()

    def ReadSmall(self, request: SmallBlocks, context: Context) -> SmallBlocks:
        with self._as(request.datanode_id):
            for block in request.blocks:
                block.data = self._volume.read_small(block.id) or b""
        return request

    def Store(self, frames: Iterator[bytes], context: Context) -> pb.Empty:
        with self._as(self._volume.id):
            self._volume.store_snapshot(b"".join(frames))
        return pb.Empty()

    def Fetch(self, request: pb.Empty, context: Context) -> Iterator[bytes]:
        with self._as(self._volume.id):
            return frames_of(self._volume.read_snapshot())

    @contextmanager
    def _as(self, datanode_id: str, *block_ids: bytes) -> Iterator[None]:
        """Check that a call is meant for this datanode, and own up to its disk's failures."""
        if datanode_id != self._volume.id:
            raise UnreachableError("Another datanode has taken its address.")
        if any(len(block_id) != 16 for block_id in block_ids):
            raise InvalidRequestError("A block's id is 16 bytes.")
        try:
            yield
        except ReplicaError:
            raise
        except OSError as error:
            log.warning("A call failed: %s", error)
            raise ReplicaError(self._name, error.strerror or str(error)) from None


def _receive(frames: Iterator[bytes], block: pb.Block, onward: "list[_Onward]") -> Iterator[bytes]:
    """Yield a block's data, passing it on, and then take its checksum from the trailer."""
    for frame in frames:
        for each in onward:
            each.send(frame)
        if not frame:
            break
        yield frame
    # A stream that was cut off can look like one that ended. Only the trailer tells.
    trailer = next(frames, b"")
    if (ending := pb.Block.FromString(trailer)).id != block.id:
        raise blocks.CorruptReplicaError("the data was cut short on its way")
    block.crc32c = ending.crc32c
    for each in onward:
        each.send(trailer)


class _Onward:
    """The call to the next datanode of a pipeline."""

    def __init__(self, peer: Peer, header: WriteHeader) -> None:
        self._name = header.pipeline[0].name
        self._stall_s = _STALL_S + _STALL_STEP_S * min(len(header.pipeline) - 1, 3)
        self._frames = queue.Queue[bytes | None](_QUEUED_FRAMES)
        self._frames.put(header.SerializeToString())
        self._call = peer.start("Write", iter(self._frames.get, None), timeout_s=None)

    def send(self, frame: bytes) -> None:
        for _ in range(self._stall_s * 10):
            if self._call.done():
                return self.finish()
            with suppress(queue.Full):
                return self._frames.put(frame, timeout=0.1)
        raise ReplicaError(self._name, f"it took no data for {self._stall_s} s")

    def finish(self) -> None:
        if not self._call.wait(self._stall_s):
            raise ReplicaError(self._name, f"it did not sync the data in {self._stall_s} s")
        try:
            self._call.result()
        except ReplicaError:
            raise
        except ClusterError as error:
            raise ReplicaError(self._name, str(error)) from None

    def close(self) -> None:
        self._call.cancel()
        with suppress(queue.Full):  # gRPC's thread may be waiting for a frame.
            self._frames.put_nowait(None)
