"""What an attempt prints, kept within a bound."""

MAX_BYTES = 1 << 20
TAIL_BYTES = 4 << 10


class Log:
    """Keeps the beginning and the end."""

    def __init__(self) -> None:
        self.size = 0
        self._head, self._tail = bytearray(), bytearray()

    def write(self, data: bytes) -> None:
        room = MAX_BYTES // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -MAX_BYTES // 2]
        self.size += len(data)

    def last_lines(self) -> bytes:
        return bytes((self._head[-TAIL_BYTES:] + self._tail[-TAIL_BYTES:])[-TAIL_BYTES:])

    def text(self) -> bytes:
        left_out = self.size - len(self._head) - len(self._tail)
        note = f"\n[{left_out:,} bytes are left out here.]\n".encode() if left_out else b""
        return bytes(self._head + note + self._tail)
