"""cat, text, head, tail and checksum."""

import contextlib
import fcntl
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import click

from pyhdfs_lite import errors
from pyhdfs_lite.cli import formats
from pyhdfs_lite.cli.shell import PATH, Shell, as_json, command, flag, harmless, some_paths
from pyhdfs_lite.client import FileStatus

_PIECE_BYTES = 1 << 20
_END_BYTES = 1024


def _stdout() -> IO[bytes]:
    if sys.platform == "linux":
        # A pipe holds 64 KiB unless asked, which costs a switch of process for each 64 KiB.
        with contextlib.suppress(OSError):
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, _PIECE_BYTES)
    return sys.stdout.buffer


def _print_all(shell: Shell, files: Iterable[Iterable[bytes]]) -> None:
    out = _stdout()
    for pieces in files:
        with shell.attempt():
            out.writelines(pieces)


@command
@harmless("-ignoreCrc")
@some_paths
def cat(shell: Shell, arguments: Sequence[str]) -> None:
    """Print files, one after another."""
    shell.advice[errors.IsDirectoryError] = "Add /* to it, in quotes, to print the files inside."
    _print_all(shell, (each.pieces() for each in shell.client.open_many(shell.files(arguments))))


def _decompressing(file: Any, name: str) -> Any:
    start, suffix = file.peek(4), name.rpartition(".")[2]
    if start.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open(file)
    if suffix == "bz2":
        import bz2

        return bz2.open(file)
    if suffix in ("zst", "lz4", "br"):
        import pyarrow

        codec = {"zst": "zstd", "lz4": "lz4", "br": "brotli"}[suffix]
        return pyarrow.CompressedInputStream(file, codec)
    if suffix == "xz":
        import lzma

        return lzma.open(file)
    if suffix in ("snappy", "deflate") or start.startswith((b"SEQ\x06", b"Obj\x01")):
        raise errors.PathError(name, "Its format cannot be decoded. `dfs cat` prints its bytes")
    return file


def _decoded(shell: Shell, status: FileStatus) -> Iterator[bytes]:
    from lzma import LZMAError

    file = _decompressing(shell.client.open_id(status.id, status.size, status.path), status.path)
    try:
        while piece := file.read(_PIECE_BYTES):
            yield piece
    except errors.ClusterError:
        raise
    except (OSError, EOFError, LZMAError, zlib.error) as error:
        raise errors.PathError(status.path, f"It cannot be decompressed ({error})") from None


@command
@harmless("-ignoreCrc")
@some_paths
def text(shell: Shell, arguments: Sequence[str]) -> None:
    """Print files, decompressing gzip, .bz2, .xz, .zst, .lz4 and .br."""
    _print_all(shell, (_decoded(shell, status) for status in shell.files(arguments)))


def _print_range(shell: Shell, file: FileStatus, offset: int, length: int | None = None) -> None:
    reader = shell.client.open_id(file.id, file.size, file.path)
    _print_all(shell, [reader.pieces(offset, length)])
    sys.stdout.buffer.flush()


@command
@click.argument("path", type=PATH)
def head(shell: Shell, path: str) -> None:
    """Print the first kilobyte of a file."""
    for file in shell.files([path]):
        _print_range(shell, file, 0, _END_BYTES)


@command
@flag("-f", "follow", help="Go on to print what is appended.")
@click.option(
    "-s",
    "pause_ms",
    type=click.IntRange(1),
    default=1000,
    metavar="MS",
    help="How often -f looks, in milliseconds.",
)
@click.argument("path", type=PATH)
def tail(shell: Shell, path: str, follow: bool, pause_ms: int) -> None:
    """Print the last kilobyte of a file."""
    files = shell.files([path])
    if follow and len(files) > 1:
        raise click.UsageError(f"-f follows one file, and {path} matches {len(files)}.")
    for file in files:
        _print_range(shell, file, max(file.size - _END_BYTES, 0))
        while follow and not shell.failed:
            time.sleep(pause_ms / 1000)
            before, file = file, shell.client.stat(file.path)
            _print_range(shell, file, before.size if file.id == before.id else 0)


@command
@flag("-v", "verbose", help="Print the block size too.")
@as_json
@some_paths
def checksum(shell: Shell, arguments: Sequence[str], verbose: bool, as_json: bool) -> None:
    """Print the CRC32C of each file's content. It does not depend on the block size."""
    records = []
    for status, shown in shell.matches(arguments):
        with shell.attempt():
            value = f"{shell.client.checksum(status.path):08x}"
            records.append({"path": status.path, "crc32c": value})
            if not as_json:
                extra = [f"BlockSize={status.block_size}"] * verbose
                print(shell.clean(shown), "COMPOSITE-CRC32C", value, *extra, sep="\t")
    if as_json:
        formats.print_json(records)
