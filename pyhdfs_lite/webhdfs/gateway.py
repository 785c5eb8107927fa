"""The aiohttp application: it checks the token, picks the operation, and words errors as HDFS does.

Mount it at `/webhdfs`. Serve it with `auto_decompress=False`, or an upload sent with a
`Content-Encoding` is stored changed, and with no access log, since URLs hold the token.

Set `$AIOHTTP_NO_EXTENSIONS` before aiohttp is imported. Hadoop's client leaves letters beyond ASCII
unescaped in a URL, which aiohttp's parser in C refuses and its parser in Python takes.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web
from aiohttp.http import HttpProcessingError

from pyhdfs_lite import errors
from pyhdfs_lite.client import Client
from pyhdfs_lite.webhdfs import namespace, streams, tokens
from pyhdfs_lite.webhdfs.call import SECOND_STEP, Call, UnsupportedError

MAX_UPLOADS = 512
_THREADS = 32
_WRITES = {("PUT", "CREATE"), ("POST", "APPEND")}
_STREAMS = {("GET", "OPEN"): streams.send_file} | dict.fromkeys(_WRITES, streams.receive_file)

_FS = "org.apache.hadoop.fs"
_EXCEPTIONS: list[tuple[type[Exception], int, str]] = [
    (errors.NotFoundError, 404, "java.io.FileNotFoundException"),
    (errors.IsDirectoryError, 404, "java.io.FileNotFoundException"),
    (errors.AlreadyExistsError, 403, f"{_FS}.FileAlreadyExistsException"),
    (errors.NotDirectoryError, 403, f"{_FS}.ParentNotDirectoryException"),
    (errors.NotEmptyError, 403, f"{_FS}.PathIsNotEmptyDirectoryException"),
    (errors.FileBusyError, 403, "org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException"),
    (errors.ProtectedPathError, 403, "org.apache.hadoop.security.AccessControlException"),
    (errors.UnavailableError, 503, "org.apache.hadoop.ipc.RetriableException"),
    (UnsupportedError, 400, "java.lang.UnsupportedOperationException"),
    (ValueError, 400, "java.lang.IllegalArgumentException"),
    (Exception, 403, "java.io.IOException"),
]


def _failure(status: int, java_class: str, message: str) -> web.Response:
    name = java_class.rpartition(".")[2]
    exception = {"exception": name, "javaClassName": java_class, "message": message}
    return web.json_response({"RemoteException": exception}, status=status)


def _explain(error: errors.ClusterError, call: Call | None) -> web.Response:
    message = str(error)
    # Clients look for these very words.
    if isinstance(error, errors.NotFoundError):
        message = f"File does not exist: {error.path}"
        if call and call.op.startswith("LISTSTATUS"):
            message = f"File {error.path} does not exist."
    elif isinstance(error, errors.AlreadyExistsError):
        message = f"{error.path} already exists"
    elif isinstance(error, errors.IsDirectoryError):
        message = f"Path is not a file: {error.path}"
    status, java_class = next((s, name) for kind, s, name in _EXCEPTIONS if isinstance(error, kind))
    return _failure(status, java_class, message)


def _unknown(call: Call) -> UnsupportedError:
    known = {op: method for method, op in (*_STREAMS, *namespace.OPERATIONS)}
    if call.op in known:
        return UnsupportedError(f"{call.op} needs the method {known[call.op]}.")
    return UnsupportedError(
        f"The operation {call.op or '(none given)'} is not supported by this store. "
        f"It has {', '.join(sorted(known))}."
    )


def application(client: Client, token: str) -> web.Application:
    uploads = asyncio.Semaphore(MAX_UPLOADS)
    pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="webhdfs")

    async def guarded(
        request: web.Request, serve: Callable[[Call], Awaitable[web.StreamResponse | None]]
    ) -> web.StreamResponse | None:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        offered = [bearer, *request.query.getall("delegation", [])]
        if not any(tokens.is_valid(each, token) for each in offered):
            advice = (
                "The cluster's token is missing or wrong. Send $MRCLUSTER_TOKEN, which `mrctl env` "
                "prints, as delegation=. Hadoop's client needs $HADOOP_TOKEN from the same command."
            )
            # On 401, Hadoop's client would hide this message and try Kerberos.
            return _failure(403, "java.lang.SecurityException", advice)
        call = None
        try:
            return await serve(call := Call(request, client))
        except errors.ClusterError as error:
            return _explain(error, call)
        except (ConnectionError, TimeoutError, HttpProcessingError, web.RequestPayloadError):
            return _failure(400, "java.io.IOException", "The request broke off. Nothing changed.")

    async def dispatch(call: Call) -> web.StreamResponse:
        key = call.request.method, call.op
        if key in _WRITES:
            if uploads.locked():  # To wait would deadlock a client that feeds its uploads in turn.
                raise errors.UnavailableError(
                    f"The gateway takes {MAX_UPLOADS} uploads at once. Try again when one is done."
                )
            async with uploads:
                return await _STREAMS[key](call, pool)
        if key in _STREAMS:
            return await _STREAMS[key](call, pool)
        if key not in namespace.OPERATIONS:
            raise _unknown(call)
        reply = await streams.blocking(pool, namespace.OPERATIONS[key], call)
        return web.Response() if reply is None else web.json_response(reply)

    async def before_body(call: Call) -> web.StreamResponse | None:
        """Answer a client that asks leave to send, so that it sends its data once or not at all."""
        if (call.request.method, call.op) in _WRITES:
            await streams.blocking(pool, streams.check_write, call)
            if not call.flag(SECOND_STEP):
                return call.redirect()
        await call.request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        call.request.writer.output_size = 0  # Or aiohttp takes the real reply to have begun.
        return None

    async def handle(request: web.Request) -> web.StreamResponse:
        response = await guarded(request, dispatch)
        assert response is not None
        return response

    async def handle_expect(request: web.Request) -> web.StreamResponse | None:
        if (response := await guarded(request, before_body)) is not None:
            response.force_close()  # The body that it announced will never come.
        return response

    async def close(_: web.Application) -> None:
        pool.shutdown(wait=False, cancel_futures=True)

    app = web.Application()
    for route in ("/v1", r"/v1/{path:[\s\S]*}"):
        app.router.add_route("*", route, handle, expect_handler=handle_expect)
    app.on_cleanup.append(close)
    return app
