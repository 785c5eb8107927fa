"""Messages between a worker and a task process: each is its length, then its bytes."""

import struct

from google.protobuf.message import Message

_LENGTH = struct.Struct("<I")
READ_BYTES = 256 << 10


def frame(message: Message) -> bytes:
    body = message.SerializeToString()
    return _LENGTH.pack(len(body)) + body


def take(buffer: bytearray) -> bytes | None:
    """Remove the first message from what has been received, if all of it is there."""
    if len(buffer) >= _LENGTH.size:
        end = _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
        if len(buffer) >= end:
            body = bytes(buffer[_LENGTH.size : end])
            del buffer[:end]
            return body
    return None
