"""Byte streams under the formats: whole reads, and compression by the file's suffix."""

from __future__ import annotations

import bz2
import io
import lzma
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, cast

import pyarrow as pa
from zlib_ng import gzip_ng

from mrcluster.job.errors import InputError
from mrcluster.job.settings import COMPRESSIONS

_MEMBER_BYTES = 4 << 20
_SUFFIXES = {suffix: codec for codec, suffix in COMPRESSIONS.items()}
_SUFFIXES |= {".gzip": "gzip", ".zstd": "zstd"}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": partial(gzip_ng.compress, compresslevel=5, mtime=0),
    "bz2": bz2.compress,
    "xz": partial(lzma.compress, preset=3),
    "zstd": partial(pa.compress, codec="zstd", asbytes=True),
}


class Reader(io.RawIOBase):
    """Reads are short only at the end, and every error of `inner` goes through `translate`.

    With a `size`, the stream ends there, and to end sooner is an error.
    """

    def __init__(
        self,
        inner: Any,
        translate: Callable[[Exception], BaseException],
        size: int | None = None,
    ) -> None:
        self._inner, self._translate, self._size = inner, translate, size
        self._position = 0
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if self._size is None:
            raise io.UnsupportedOperation("this stream can't seek")
        self._position = offset + (0, self._position, self._size)[whence]
        self._inner.seek(self._position)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return self.readall()
        if self._size is not None:
            size = min(size, self._size - self._position)
        pieces = []
        try:
            while size > 0 and (piece := self._inner.read(size)):
                pieces.append(piece)
                size -= len(piece)
            if size > 0 and self._size is not None:
                raise EOFError("it is shorter than when the job was submitted")
        except Exception as error:
            raise self._translate(error) from error
        data = b"".join(pieces)
        self._position += len(data)
        self.bytes_read += len(data)
        return data

    def readall(self) -> bytes:
        return b"".join(iter(partial(self.read, 8 << 20), b""))

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def compression_of(name: str) -> str | None:
    if "://" in name:
        name = name.partition("?")[0]
    _, dot, suffix = name.rpartition(".")
    return _SUFFIXES.get(dot + suffix.lower())


def decompressed(stream: BinaryIO, name: str) -> BinaryIO:
    """Every member is read. A cut or damaged one is an error, wherever it is."""
    codec = compression_of(name)
    if codec is None:
        return stream

    def damaged(error: Exception) -> InputError:
        return InputError(f"{name} is damaged, cut short or not {codec} data ({error}).")

    buffered = io.BufferedReader(cast(io.RawIOBase, stream), 1 << 16)
    if not buffered.peek(1):
        raise damaged(EOFError("it is empty"))
    return cast(BinaryIO, Reader(_DECOMPRESSORS[codec](buffered), damaged))


class _Xz:
    """`lzma.open` takes a damaged later member for trailing garbage, and ends without a word."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._member = lzma.LZMADecompressor()

    def read(self, size: int) -> bytes:
        while True:
            data = b""
            if self._member.eof:
                data = self._member.unused_data.lstrip(b"\0")
                while not data and (more := self._stream.read(1 << 16)):
                    data = more.lstrip(b"\0")  # Members may be padded.
                if not data:
                    return b""
                self._member = lzma.LZMADecompressor()
            elif self._member.needs_input and not (data := self._stream.read(1 << 16)):
                raise EOFError("it ends in the middle")
            if plain := self._member.decompress(data, size):
                return plain


_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gzip": gzip_ng.open,
    "bz2": partial(pa.CompressedInputStream, compression="bz2"),
    "xz": _Xz,
    "zstd": partial(pa.CompressedInputStream, compression="zstd"),
}


class Compressor:
    """Writes members of a fixed size, so that the bytes don't depend on the sizes of the writes."""

    def __init__(self, write: Callable[[bytes], object], codec: str) -> None:
        self._write, self._compress = write, _COMPRESSORS[codec]
        self._pending = bytearray()

    def write(self, data: Any) -> None:
        self._pending += memoryview(data)
        while len(self._pending) > _MEMBER_BYTES:
            self._write(self._compress(bytes(self._pending[:_MEMBER_BYTES])))
            del self._pending[:_MEMBER_BYTES]

    def close(self) -> None:
        self._write(self._compress(bytes(self._pending)))
