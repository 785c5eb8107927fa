"""gRPC for both packages: the token, TLS, the protocol version, typed errors and retries.

Services are taken from their descriptors, so callers never touch a generated stub:

    SERVICE = some_pb2.DESCRIPTOR.services_by_name["Some"]
    server = Server("127.0.0.1:0", credentials, {SERVICE: servicer})
    peer = Peer(SERVICE, [server.address], credentials, name="the coordinator")
    reply = peer.call("Method", request)
"""

import os

# gRPC's core would print its own lines among a command's messages. It reads this when imported.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

from pyhdfs_lite.rpc.health import greet, ping
from pyhdfs_lite.rpc.peer import Call, Peer, retrying
from pyhdfs_lite.rpc.process import run_until_stopped
from pyhdfs_lite.rpc.server import Context, Server
from pyhdfs_lite.rpc.wire import (
    ACTIVE,
    FRAME_BYTES,
    PROTOCOL,
    STANDBY,
    frames_of,
    is_loopback,
    split_address,
)

__all__ = [
    "ACTIVE",
    "FRAME_BYTES",
    "PROTOCOL",
    "STANDBY",
    "Call",
    "Context",
    "Peer",
    "Server",
    "frames_of",
    "greet",
    "is_loopback",
    "ping",
    "retrying",
    "run_until_stopped",
    "split_address",
]
