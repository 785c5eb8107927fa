"""What a client's readers and writers share: its peers, and what it has learned about them."""

import os
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError, ReplicaError, UnreachableError
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.proto.datanode_pb2 import SmallBlocks
from pyhdfs_lite.rpc import Peer
from pyhdfs_lite.services import BLOCKS, NAMENODE, Datanodes
from pyhdfs_lite.settings import StoreSettings

_SHUN_S = 30
_ADVICE = "If the cluster is stopped, start it with `mrctl up`; `mrctl doctor` checks the rest."


class Connection:
    def __init__(
        self, settings: StoreSettings, credentials: Credentials, node: str = "", user: str = ""
    ) -> None:
        self.settings, self.node, self.user = settings, node, user
        self.namenode, self._relay = (
            Peer(
                service,
                settings.namenodes,
                credentials,
                name="the namenode",
                advice=_ADVICE,
                retry_s=settings.retry_s,
            )
            for service in (NAMENODE, BLOCKS)
        )
        self.datanodes = Datanodes(credentials)
        self.streamed_until_s: dict[str, float] = {}
        """By id, the datanodes that seem to be on this machine but could not be handed a file."""
        self._relayed, self._reached_a_datanode = settings.relay, False
        self._shunned_until_s: dict[str, float] = {}
        self._lock = threading.Lock()
        # Weak, so that the lease of a writer that was dropped without being closed runs out.
        self._uploads: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._renewing = False
        self._closed = threading.Event()

    def change(self, retry_s: float | None = None, **change: Any) -> pb.ChangeReply:
        request = pb.ChangeRequest(request_id=os.urandom(16), user=self.user, **change)
        reply: pb.ChangeReply = self.namenode.call(
            "Change", request, timeout_s=120, retry_s=retry_s
        )
        return reply

    def route(self, datanode: pb.Datanode) -> Peer:
        return self._relay if self._relayed else self.datanodes.at(datanode.address)

    def succeeded(self, datanode: pb.Datanode) -> None:
        self._reached_a_datanode = True
        self._shunned_until_s.pop(datanode.name, None)

    def failed(self, datanode: pb.Datanode, error: Exception) -> ReplicaError:
        """Note that a call to a datanode failed, and name the one at fault."""
        if not isinstance(error, ReplicaError):
            if isinstance(error, UnreachableError) and self._relay_reaches(datanode):
                return ReplicaError(datanode.name, "it can be reached only through the namenode")
            error = ReplicaError(datanode.name, str(error))
        self._shunned_until_s[error.node] = time.monotonic() + _SHUN_S
        return error

    def _relay_reaches(self, datanode: pb.Datanode) -> bool:
        if self._reached_a_datanode or self.settings.relay:
            return False
        try:
            self._relay.call("ReadSmall", SmallBlocks(datanode_id=datanode.id), retry_s=0)
        except ClusterError:
            return False
        self._relayed = True
        return True

    def shunned(self) -> list[str]:
        now_s = time.monotonic()
        return [node for node, until_s in self._shunned_until_s.copy().items() if until_s > now_s]

    def hold(self, owner: object, upload: pb.Upload) -> None:
        """Keep an upload's lease renewed until `release`, or until `owner` is collected."""
        with self._lock:
            self._uploads[owner] = upload.id
            if not self._renewing:
                self._renewing = True
                threading.Thread(target=self._renew, args=[upload.renew_s], daemon=True).start()

    def release(self, owner: object, *, abort: bool) -> None:
        with self._lock:
            upload_id = self._uploads.pop(owner, None)
        if abort and upload_id:
            with suppress(ClusterError):  # If the namenode does not hear, the lease runs out.
                request = pb.ChangeRequest(abort_uploads=pb.Uploads(ids=[upload_id]))
                self.namenode.call("Change", request, timeout_s=3, retry_s=0)

    def _renew(self, every_s: float) -> None:
        while not self._closed.wait(every_s):
            with self._lock:
                if not (ids := list(self._uploads.values())):
                    self._renewing = False
                    return
            with suppress(ClusterError):  # A writer learns of a lost lease when it finishes.
                self.namenode.call("RenewUploads", pb.Uploads(ids=ids), retry_s=0)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            owners = list(self._uploads)
        for owner in owners:
            self.release(owner, abort=True)
        for each in (self.namenode, self._relay, self.datanodes):
            each.close()
