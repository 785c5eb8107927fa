"""OPEN, CREATE and APPEND, in constant memory.

A thread is used only while the store is at work, never while a client is awaited, so slow clients
cannot use the threads up.
"""

import asyncio
import logging
import posixpath
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from aiohttp import web

from pyhdfs_lite import errors
from pyhdfs_lite.webhdfs.call import SECOND_STEP, Call, invalid

if TYPE_CHECKING:
    from pyhdfs_lite.client.writer import FileWriter

T = TypeVar("T")
log = logging.getLogger(__name__)

_STEP_BYTES = 2 << 20
IDLE_S = 3600


def blocking(pool: Executor, function: Callable[..., T], *arguments: object) -> Awaitable[T]:
    return asyncio.get_running_loop().run_in_executor(pool, function, *arguments)


def _take(pieces: Iterator[bytes]) -> list[bytes]:
    taken, size = [], 0
    while size < _STEP_BYTES and (piece := next(pieces, b"")):
        taken.append(piece)
        size += len(piece)
    return taken


async def send_file(call: Call, pool: Executor) -> web.StreamResponse:
    """It answers at once, as HttpFS does: fsspec would take an error after a redirect for data."""
    offset, length = call.number("offset") or 0, call.number("length")

    def begin() -> tuple[int, Iterator[bytes], list[bytes]]:
        reader = call.client.open(call.path)
        if offset > reader.size:
            raise invalid("offset", f"{offset} is past the end of the file, at {reader.size}")
        size = reader.size - offset if length is None else min(length, reader.size - offset)
        pieces = reader.pieces(offset, size)
        return size, pieces, [] if call.flag("noredirect") else _take(pieces)

    size, pieces, taken = await blocking(pool, begin)
    if call.flag("noredirect"):
        return call.redirect()
    headers = {"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff"}
    if size <= _STEP_BYTES:
        return web.Response(body=b"".join(taken), headers=headers)
    response = web.StreamResponse(headers=headers)
    response.content_length = size
    await response.prepare(call.request)

    async def send(some: list[bytes]) -> None:
        async with asyncio.timeout(IDLE_S):
            for piece in some:
                await response.write(piece)

    try:
        while taken:
            _, taken = await asyncio.gather(send(taken), blocking(pool, _take, pieces))
    except (OSError, errors.ClusterError) as error:
        if isinstance(error, errors.ClusterError):
            log.warning("A download was cut short: %s", error)
        # The status has gone out. Only a body that stops short still tells the client.
        if call.request.transport:
            call.request.transport.abort()
    return response


def check_write(call: Call) -> None:
    """Fail in the first step, before any data is sent, where the second would."""
    status, parent = call.client.stat_many([call.path, posixpath.dirname(call.path)])
    if call.op == "APPEND":
        if not status:
            raise errors.NotFoundError(call.path)
        if status.is_dir:
            raise errors.IsDirectoryError(call.path)
    elif status and (status.is_dir or not call.flag("overwrite")):
        raise errors.AlreadyExistsError(call.path)
    elif parent and not parent.is_dir:
        raise errors.NotDirectoryError(parent.path)


def _begin_write(call: Call) -> "FileWriter":
    if call.op == "APPEND":
        return call.client.append(call.path)
    if "APPEND" in call.text("createflag").upper():
        raise invalid("createflag", "to append, use the operation APPEND")
    return call.client.create(
        call.path,
        overwrite=call.flag("overwrite"),
        parents=not call.text("createparent") or call.flag("createparent"),
        block_size=call.number("blocksize", least=1),
        replication=call.number("replication", least=1),
        mode=call.mode(),
    )


async def receive_file(call: Call, pool: Executor) -> web.StreamResponse:
    """A first step that brings data is served at once, since not every client can send it twice."""
    body = call.request.content

    async def receive() -> list[bytes]:
        received, size = [], 0
        while size < _STEP_BYTES:
            async with asyncio.timeout(IDLE_S):
                if not (piece := await body.readany()):
                    break
            received.append(piece)
            size += len(piece)
        return received

    received = await receive()
    if not received and not call.flag(SECOND_STEP):
        await blocking(pool, check_write, call)
        return call.redirect()
    writer = await blocking(pool, _begin_write, call)
    try:
        while received:
            await blocking(pool, writer.write, b"".join(received))
            received.clear()
            received = await receive()
        await blocking(pool, writer.close)
    except BaseException:
        await blocking(pool, writer.abort)
        raise
    if call.op == "APPEND":
        return web.Response()
    scheme = "swebhdfs" if call.request.secure else "webhdfs"
    location = f"{scheme}://{call.request.host}{quote(call.path)}"
    return web.Response(status=201, headers={"Location": location})
