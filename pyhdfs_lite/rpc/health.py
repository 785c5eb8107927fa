"""Is a server there, does it take our credentials, and which release is it?"""

from collections.abc import Callable
from contextlib import closing

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.proto import ping_pb2
from pyhdfs_lite.rpc.peer import PING, Peer

SERVICE = PING


class Pong:
    def __init__(self, leadership: Callable[[], str]) -> None:
        self._version, self._leadership = "", leadership

    def Ping(self, request: ping_pb2.PingRequest, context: object) -> ping_pb2.PingReply:
        from importlib.metadata import version

        self._version = self._version or version("mrcluster")
        return ping_pb2.PingReply(version=self._version, leadership=self._leadership())


def ping(
    address: str, credentials: Credentials, *, name: str = "the server", timeout_s: float = 5
) -> str:
    """Return a server's release. It tries once."""
    return greet(address, credentials, name=name, timeout_s=timeout_s).version


def greet(
    address: str, credentials: Credentials, *, name: str, timeout_s: float
) -> ping_pb2.PingReply:
    with closing(Peer(SERVICE, [address], credentials, name=name)) as peer:
        reply: ping_pb2.PingReply = peer.call("Ping", ping_pb2.PingRequest(), timeout_s=timeout_s)
        return reply
