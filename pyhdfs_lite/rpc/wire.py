"""What both ends of a call agree on."""

import ipaddress
import json
from collections.abc import Iterator
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from pyhdfs_lite.errors import ClusterError, RemoteError, SettingsError

PROTOCOL = "1"
PROTOCOL_KEY, TOKEN_KEY, ERROR_KEY = "mrcluster-protocol", "authorization", "mrcluster-error-bin"
ACTIVE, STANDBY = "active", "standby"
FRAME_BYTES = 1 << 20
MAX_MESSAGE_BYTES = 128 << 20
_MAX_ERROR_TEXT_BYTES = 3000  # gRPC drops a status whose metadata passes 8 KiB.

# glibc keeps freed memory for reuse up to twice the largest block that it has seen freed. Unless it
# sees a large one, each frame is built on fresh pages, and a stream takes half as long again.
bytes(12 * FRAME_BYTES)

# Together these notice a frozen peer or a cut link within ten seconds.
OPTIONS: list[tuple[str, Any]] = [
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]


def codec(message: Any) -> tuple[Any, Any]:
    """A message type's serializer and parser. One named `Frame` travels as bare `bytes`."""
    if message.name == "Frame":
        return None, None
    kind = GetMessageClass(message)
    return kind.SerializeToString, kind.FromString


def shape(method: Any) -> str:
    """gRPC's name for a method's kind, such as `unary_stream`."""
    sides = (method.client_streaming, method.server_streaming)
    return "_".join("stream" if streaming else "unary" for streaming in sides)


def frames_of(data: bytes) -> Iterator[bytes]:
    return (data[at : at + FRAME_BYTES] for at in range(0, len(data), FRAME_BYTES))


def encode_error(error: ClusterError) -> bytes:
    def trim(text: str) -> str:
        return text.encode(errors="replace")[:_MAX_ERROR_TEXT_BYTES].decode(errors="ignore")

    args = [trim(arg) if isinstance(arg, str) else arg for arg in error.args]
    return json.dumps([type(error).__name__, args], ensure_ascii=False, default=str).encode()


def decode_error(encoded: bytes) -> ClusterError:
    name, args = json.loads(encoded)
    if kind := ClusterError.by_name.get(name):
        return kind(*args)
    return RemoteError(": ".join(map(str, args)))


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536) or "/" in host:
        raise SettingsError(f"{address!r} is not an address. Write it as HOST:PORT.")
    return host, int(port)


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
