"""The file objects that `DFSFileSystem.open` returns."""

import io
import sys
import threading
import traceback
import warnings
from typing import TYPE_CHECKING, Any, NoReturn

from fsspec.spec import AbstractBufferedFile

from pyhdfs_lite.client.reader import FileReader
from pyhdfs_lite.client.writer import FileWriter
from pyhdfs_lite.errors import UploadLostError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Reader(AbstractBufferedFile):  # type: ignore[misc]
    """The file as it was when opened, even if it is replaced meanwhile.

    The store's reader looks ahead as far as reads are in order, so no cache is the default.
    """

    def __init__(
        self, fs: Any, reader: FileReader, details: dict[str, Any], **options: Any
    ) -> None:
        self._reader, self._details = reader, details
        self._lock = threading.Lock()  # fsspec's `background` cache fetches on a second thread.
        options.setdefault("cache_type", "none")
        super().__init__(fs, details["name"], "rb", **options | {"size": reader.size})

    def _fetch_range(self, start: int, end: int) -> bytes:
        with self._lock:
            self._reader.seek(start)
            return self._reader.read(max(end - start, 0))

    def readline(self, size: int | None = -1) -> bytes:
        with self._lock:
            self._reader.seek(self.loc)
            line = self._reader.readline(size)
        self.loc += len(line)
        return line

    def close(self) -> None:
        super().close()
        if self.closed:
            self._reader.close()


def _in_finalizer() -> bool:
    """Whether the caller is cleaning up after something that was dropped."""
    names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
    return sys.is_finalizing() or "__del__" in names


def _leave_unwritten(name: str, error: BaseException) -> NoReturn:
    error.add_note(f"{name} was being written, and has been left as it was.")
    raise error


def refuse_failed_cached_write() -> None:
    """Raise if the caller is a `simplecache::` file that a failure or a finalizer is closing.

    Such a file is written locally and uploaded on close, whatever the reason for closing it.
    """
    if (error := sys.exception()) is not None or _in_finalizer():
        from fsspec.implementations.cached import LocalTempFile

        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code is LocalTempFile.close.__code__:
                (file := frame.f_locals["self"]).discard()  # Or the cache would serve its part.
                _leave_unwritten(file.path, error or UploadLostError(file.path, "It was dropped"))


class Writer(io.BufferedIOBase):
    """Publishes the file when it is closed, unless the write ended in an exception.

    Wrappers for text and compression, `fsspec.open` and pandas all close this file on their way
    out of a failure, without saying so. So `close` looks for an exception that has begun since the
    file was opened. If there is one, it discards the file and raises that exception again: that
    changes nothing for a `with` or a `finally`, and tells a caller who meant to keep the data.

    A wrapper that is dropped, such as pyarrow's `ParquetWriter`, closes it too, perhaps long after
    the failure. That counts as never closed.
    """

    def __init__(
        self, fs: Any, writer: FileWriter, mode: str, autocommit: bool, compression: str | None
    ) -> None:
        self.fs, self.mode, self.autocommit = fs, mode, autocommit
        self.name = self.path = writer.name
        self._writer = writer
        self._sink: Any = writer
        self._exception_at_open = sys.exception()
        self._dropped = False
        self._opened_in_finalizer = _in_finalizer()
        if compression:
            from fsspec.compression import compr

            self._sink = compr[compression](_Unclosable(writer), mode="w")

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._writer.tell()

    def write(self, data: "ReadableBuffer") -> int:
        if self.closed:
            raise ValueError(f"{self.name} is closed.")
        self._sink.write(data)
        return memoryview(data).nbytes

    def close(self) -> None:
        if self.closed:
            return
        if self._dropped or (_in_finalizer() and not self._opened_in_finalizer):
            self.__del__()
        elif (error := sys.exception()) is not None and error is not self._exception_at_open:
            self.discard()
            _leave_unwritten(self.name, error)
        elif self.autocommit:
            self.commit()
        super().close()

    def commit(self) -> None:
        """Publish what has been written, whatever exception is being handled."""
        try:
            if self._dropped:
                return
            if not (self.closed or self.autocommit) and self.fs._intrans:
                # A wrapper may still hold the end of the data.
                raise UploadLostError(self.name, "It was still open when its transaction ended")
            if not self._writer.closed:
                self._sink.close()
            self._writer.close()
        finally:
            self.discard()

    def discard(self) -> None:
        """Publish nothing."""
        super().close()
        self._writer.abort()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self.discard()
        else:
            self.close()

    def _dealloc_warn(self, _: object) -> None:
        """A `TextIOWrapper` calls this before `close` when it is being garbage collected."""
        self._dropped = True

    def __del__(self) -> None:
        # The collector may run inside any lock, so this makes no call. The lease runs out instead.
        if not self.closed:
            self._dropped = True
            super().close()
            if not self._writer.closed:
                message = f"{self.name} was never closed, so what was written to it is discarded."
                warnings.warn(message, RuntimeWarning, stacklevel=1)


class _Unclosable(io.RawIOBase):
    """Some compressors close what they wrap, and some do not. Behind this, none publishes."""

    def __init__(self, writer: FileWriter) -> None:
        self._writer = writer

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        return memoryview(data).nbytes if self._writer.closed else self._writer.write(data)
