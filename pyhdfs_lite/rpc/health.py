"""Is a server there, does it take our credentials, and which release is it?"""

from contextlib import closing

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.proto import ping_pb2
from pyhdfs_lite.rpc.peer import Peer

SERVICE = ping_pb2.DESCRIPTOR.services_by_name["Ping"]


class Pong:
    _version = ""

    def Ping(self, request: ping_pb2.PingRequest, context: object) -> ping_pb2.PingReply:
        from importlib.metadata import version

        self._version = self._version or version("mrcluster")
        return ping_pb2.PingReply(version=self._version)


def ping(
    address: str, credentials: Credentials, *, name: str = "the server", timeout_s: float = 5
) -> str:
    """Return a server's release. It tries once."""
    with closing(Peer(SERVICE, [address], credentials, name=name)) as peer:
        return str(peer.call("Ping", ping_pb2.PingRequest(), timeout_s=timeout_s).version)
