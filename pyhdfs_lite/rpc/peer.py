"""The calling end of a service."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

import grpc

from pyhdfs_lite import errors
from pyhdfs_lite.credentials import SERVER_NAME, Credentials
from pyhdfs_lite.proto.ping_pb2 import DESCRIPTOR, PingRequest
from pyhdfs_lite.rpc import wire

T = TypeVar("T")
PING = DESCRIPTOR.services_by_name["Ping"]

_OPTIONS = [
    *wire.OPTIONS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 5000),  # Despite its name, the time allowed to connect.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.service_config_disable_resolution", 1),
]
_FIRST_CONTACT_S = 2
_REFUSED = "connection refused"
_NO_ANSWER = {
    grpc.StatusCode.UNAVAILABLE: "no connection",
    grpc.StatusCode.DEADLINE_EXCEEDED: "no answer in time",
    grpc.StatusCode.CANCELLED: "the call was cut off",
}


def retrying(
    action: Callable[[], T], patience_s: float, hopeless: Callable[[float], bool] = lambda _: False
) -> T:
    """Repeat `action` while it raises `UnavailableError`, for `patience_s` after it first does."""
    since_s, pause_s = None, 0.01
    while True:
        try:
            return action()
        except errors.UnavailableError:
            since_s = since_s or time.monotonic()
            if (waited_s := time.monotonic() - since_s) >= patience_s or hopeless(waited_s):
                raise
        time.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(pause_s * 2, 0.5)


class Peer:
    """One service, at one address or at whichever of several is the leader. Thread-safe.

    Failures are `ClusterError`s. `name` and `advice` word them: "Cannot reach NAME at ADDRESS
    (why). ADVICE". Nothing is connected until the first call.
    """

    def __init__(
        self,
        service: Any,
        addresses: Sequence[str],
        credentials: Credentials,
        *,
        name: str,
        advice: str = "",
        retry_s: float = 0,
    ) -> None:
        for address in addresses:
            if not wire.is_loopback(address) and not credentials.authority:
                raise errors.CredentialsError(
                    f"Reaching {name} at {address} needs TLS, and the credentials here have no "
                    "certificate authority. Set them up with `mrctl connect`."
                )
        self.address = addresses[0]
        self._is_local = len(addresses) == 1 and wire.is_loopback(self.address)
        self._service, self._addresses, self._credentials = service, list(addresses), credentials
        self._name, self._advice, self._retry_s = name, advice, retry_s
        self._metadata = (
            (wire.TOKEN_KEY, f"Bearer {credentials.token}"),
            (wire.PROTOCOL_KEY, wire.PROTOCOL),
        )
        self._lock = threading.Lock()
        self._channels: dict[str, grpc.Channel] = {}
        self._methods: dict[tuple[str, str], Any] = {}
        self._closed, self._only_refused, self._asked = False, True, len(addresses) == 1

    def call(
        self, method: str, request: Any, *, timeout_s: float = 30, retry_s: float | None = None
    ) -> Any:
        """Make a unary call, again while the service is unavailable: it must be safe to repeat."""

        def attempt() -> Any:
            failures: list[errors.UnavailableError] = []
            for _ in self._addresses:
                address = self._choose()
                try:
                    with self._translating(address):
                        send = self._method(address, method)
                        return send(request, timeout=timeout_s, metadata=self._metadata)
                except (errors.UnreachableError, errors.StandbyError) as error:
                    failures.append(error)
            # A standby can say why nobody leads.
            raise max(failures, key=lambda error: isinstance(error, errors.StandbyError))

        def seems_stopped(waited_s: float) -> bool:
            # A closed port of this machine that has never answered is not worth a long wait.
            return self._is_local and self._only_refused and waited_s > _FIRST_CONTACT_S

        if retry_s is None:
            return retrying(attempt, self._retry_s, seems_stopped)
        return retrying(attempt, retry_s)

    def start(self, method: str, request: Any, *, timeout_s: float | None) -> "Call":
        """Begin a call of any shape, once. A streamed `request` is an iterator."""
        address = self._choose()
        send = self._method(address, method)
        begin = getattr(send, "future", send)
        with self._translating(address, answered=False):
            call = begin(request, timeout=timeout_s, metadata=self._metadata)
        return Call(call, lambda: self._translating(address))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._methods.clear()
            while self._channels:
                self._channels.popitem()[1].close()

    def _choose(self) -> str:
        """The address to call. The first time, ask them all: a dead one is slow to say nothing."""
        if not self._asked:
            answers: SimpleQueue[tuple[str, Any]] = SimpleQueue()
            calls = []
            for address in self._addresses:
                send = self._method(address, "Ping", PING).future
                with self._translating(address, answered=False):
                    call = send(PingRequest(), timeout=_FIRST_CONTACT_S, metadata=self._metadata)
                call.add_done_callback(partial(lambda *answer: answers.put(answer), address))
                calls.append(call)
            for _ in calls:
                address, call = answers.get()
                if call.code() == grpc.StatusCode.OK:
                    self.address = address
                    if call.result().leadership != wire.STANDBY:
                        break
            for call in calls:
                call.cancel()
            self._asked = True
        return self.address

    def _method(self, address: str, name: str, service: Any = None) -> Any:
        service = service or self._service
        with self._lock:
            if self._closed:
                raise errors.InvalidRequestError(f"The connection to {self._name} is closed.")
            if (address, name) not in self._methods:
                if address not in self._channels:
                    self._channels[address] = self._connect(address)
                method = service.methods_by_name[name]
                self._methods[address, name] = getattr(self._channels[address], wire.shape(method))(
                    f"/{service.full_name}/{name}",
                    request_serializer=wire.codec(method.input_type)[0],
                    response_deserializer=wire.codec(method.output_type)[1],
                )
            return self._methods[address, name]

    def _connect(self, address: str) -> grpc.Channel:
        target = f"dns:///{address}"
        if not self._credentials.authority:
            return grpc.insecure_channel(target, _OPTIONS)
        trust = grpc.ssl_channel_credentials(self._credentials.authority)
        options = [*_OPTIONS, ("grpc.ssl_target_name_override", SERVER_NAME)]
        return grpc.secure_channel(target, trust, options)

    @contextmanager
    def _translating(self, address: str, answered: bool = True) -> Iterator[None]:
        try:
            yield
            self._only_refused &= not answered
        except (grpc.RpcError, grpc.FutureCancelledError) as failure:
            error = self._explain(failure, address)
            self._only_refused &= _REFUSED in str(error)
            if isinstance(error, errors.UnreachableError | errors.StandbyError):
                following = self._addresses.index(address) + 1
                self.address = self._addresses[following % len(self._addresses)]
            raise error from None
        except ValueError:
            if not self._closed:  # gRPC's answer to a call on a channel that was just closed
                raise
            raise errors.InvalidRequestError(f"The connection to {self._name} is closed.") from None

    def _credentials_advice(self) -> str:
        if self._credentials.key:
            return "Give every server the same folder from `mrctl init`, and restart them all."
        return "Copy the cluster's credentials here with `mrctl connect`."

    def _explain(self, failure: Any, address: str) -> errors.ClusterError:
        who = f"{self._name} at {address}"
        if isinstance(failure, grpc.FutureCancelledError):
            return errors.UnreachableError(f"The call to {who} was cancelled.")
        code, details = failure.code(), failure.details() or ""
        if code == grpc.StatusCode.UNAUTHENTICATED:
            fix = self._credentials_advice()
            if os.environ.get("MRCLUSTER_TOKEN"):
                fix = "It came from $MRCLUSTER_TOKEN: unset that, or set it from `mrctl env`."
            return errors.AuthenticationError(f"The token was refused by {who}. {fix}")
        if encoded := dict(failure.trailing_metadata() or ()).get(wire.ERROR_KEY):
            return wire.decode_error(encoded)
        if "CERTIFICATE_VERIFY_FAILED" in details:
            return errors.AuthenticationError(
                f"The certificate of {who} is not this cluster's, or has expired. "
                f"{self._credentials_advice()}"
            )
        if code in _NO_ANSWER:
            why = _REFUSED if "refused" in details else _NO_ANSWER[code]
            return errors.UnreachableError(f"Cannot reach {who} ({why}). {self._advice}".strip())
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED and "Concurrent" in details:
            return errors.UnavailableError(f"Too many calls at once to {who}. Try again.")
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return errors.UnreachableError(f"Some other service answers in place of {who}.")
        return errors.RemoteError(f"The call to {who} failed: {details}")


class Call:
    """A call in flight. Iterate over a streamed reply, or wait for the `result` of a single one."""

    def __init__(self, call: Any, translating: Callable[[], Any]) -> None:
        self._call, self._translating = call, translating

    def __iter__(self) -> Iterator[Any]:
        try:
            with self._translating():
                yield from self._call
        finally:
            self._call.cancel()

    def result(self) -> Any:
        with self._translating():
            return self._call.result()

    def wait(self, timeout_s: float) -> bool:
        """Wait for the call to end, well or badly, and say whether it has."""
        try:
            self._call.exception(timeout_s)
        except grpc.FutureTimeoutError:
            return False
        except grpc.FutureCancelledError:
            pass
        return True

    def done(self) -> bool:
        return bool(self._call.done())

    def cancel(self) -> None:
        self._call.cancel()
