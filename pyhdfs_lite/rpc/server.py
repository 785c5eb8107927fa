"""A threaded gRPC server that checks the token and the protocol version before reading a call."""

import hmac
import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NoReturn, TypeAlias

import grpc

from pyhdfs_lite import errors
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.rpc import health, meter, wire

log = logging.getLogger(__name__)
Context: TypeAlias = grpc.ServicerContext

_OPTIONS = [
    *wire.OPTIONS,
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 2000),
    ("grpc.http2.max_ping_strikes", 0),
]


class Server:
    """Serves from construction until `close`. Port 0 picks a free one; `address` tells which.

    `services` maps a service's descriptor to an object with one `Method(request, context)` for each
    of its methods. A `ClusterError` that one raises is raised again in the caller. Each call holds
    one of `threads` until it ends, and calls beyond that are refused as unavailable. `leadership`
    tells a ping whether this server is the active one of several.
    """

    def __init__(
        self,
        listen: str,
        credentials: Credentials,
        services: Mapping[Any, Any],
        threads: int = 512,
        leadership: Callable[[], str] = str,
    ) -> None:
        host, _ = wire.split_address(listen)
        services = {
            health.SERVICE: health.Pong(leadership),
            meter.SERVICE: meter.Servicer(),
            **services,
        }
        self._server = grpc.server(
            ThreadPoolExecutor(threads, thread_name_prefix="rpc"),
            handlers=[_Gate(credentials.token, services)],
            options=_OPTIONS,
            maximum_concurrent_rpcs=threads,
        )
        try:
            self.port = self._bind(listen, credentials)
        except RuntimeError:
            raise errors.ClusterError(
                f"Cannot listen on {listen}: the port is taken, or the host is not this machine."
            ) from None
        self.address = f"{host}:{self.port}"
        self._server.start()

    def _bind(self, listen: str, credentials: Credentials) -> int:
        if credentials.key and credentials.certificate:
            pair = (credentials.key, credentials.certificate)
            return self._server.add_secure_port(listen, grpc.ssl_server_credentials([pair]))
        if credentials.authority or not wire.is_loopback(listen):
            raise errors.CredentialsError(
                f"Listening on {listen} needs TLS, and the credentials here have no server "
                "certificate. Use the servers' credentials that `mrctl init` wrote."
            )
        return self._server.add_insecure_port(listen)

    def close(self, grace_s: float = 0) -> None:
        self._server.stop(grace_s).wait()


class _Gate(grpc.GenericRpcHandler):
    def __init__(self, token: str, services: Mapping[Any, Any]) -> None:
        self._token = f"Bearer {token}".encode()
        self._handlers = {
            f"/{service.full_name}/{method.name}": _handler(method, getattr(servicer, method.name))
            for service, servicer in services.items()
            for method in service.methods
        }

    def service(self, handler_call_details: Any) -> Any:
        metadata = dict(handler_call_details.invocation_metadata)
        if not hmac.compare_digest(metadata.get(wire.TOKEN_KEY, "").encode(), self._token):
            return _refusal(errors.AuthenticationError("The token is missing or wrong."))
        if (theirs := metadata.get(wire.PROTOCOL_KEY)) != wire.PROTOCOL:
            return _refusal(
                errors.VersionError(
                    f"The caller speaks protocol {theirs} and the server speaks {wire.PROTOCOL}. "
                    "Install the same version of mrcluster on both."
                )
            )
        return self._handlers.get(handler_call_details.method)


def _refusal(error: errors.ClusterError) -> Any:
    return grpc.stream_unary_rpc_method_handler(lambda _, context: _abort(context, error))


def _handler(method: Any, behaviour: Callable[[Any, Context], Any]) -> Any:
    label = f"{method.containing_service.name}.{method.name}"

    def unary(request: Any, context: Context) -> Any:
        with meter.counting(label), _reporting(method.name, context):
            return behaviour(request, context)

    def stream(request: Any, context: Context) -> Iterator[Any]:
        with meter.counting(label), _reporting(method.name, context):
            yield from behaviour(request, context)

    return getattr(grpc, f"{wire.shape(method)}_rpc_method_handler")(
        stream if method.server_streaming else unary,
        request_deserializer=wire.codec(method.input_type)[1],
        response_serializer=wire.codec(method.output_type)[0],
    )


@contextmanager
def _reporting(method: str, context: Context) -> Iterator[None]:
    try:
        yield
    except errors.ClusterError as error:
        _abort(context, error)
    except grpc.RpcError:
        _abort(context, errors.UnavailableError("The caller went away."))
    except Exception as error:
        log.exception("%s failed", method)
        _abort(
            context, errors.RemoteError(f"{method} failed with {error!r}. See the server's log.")
        )


def _abort(context: Context, error: errors.ClusterError) -> NoReturn:
    code = grpc.StatusCode.FAILED_PRECONDITION
    if isinstance(error, errors.AuthenticationError):
        code = grpc.StatusCode.UNAUTHENTICATED
    context.set_trailing_metadata(((wire.ERROR_KEY, wire.encode_error(error)),))
    context.abort(code, type(error).__name__)
