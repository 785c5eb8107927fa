"""The life of a server process."""

import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from pyhdfs_lite.errors import SettingsError, VersionError

log = logging.getLogger(__name__)
_ALLOCATIONS_PER_COLLECTION = 2000  # Python's own default.
_COLLECT_EVERY_S, _COLLECTING_SHARE = 30, 0.001


class Closable(Protocol):
    def close(self) -> None: ...


S = TypeVar("S", bound=Closable)


def run_until_stopped(
    start: Callable[[], S], on_started: Callable[[S], None] | None = None
) -> None:
    """Start a service, wait for SIGTERM or SIGINT, and close it. Call this on the main thread.

    An exception that ends any other thread ends the process, since a restart is better than a
    server that answers calls while one of its duties has stopped.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    os.umask(0o077)
    threading.excepthook = _crash
    # The signal may land on one of gRPC's threads, where only a wake-up descriptor reports it.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    stops = (signal.SIGTERM, signal.SIGINT)
    for stop in stops:
        signal.signal(stop, lambda *_: None)
    service = start()
    # The command that started this put off the search for cycles.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        if on_started:
            on_started(service)
        reader.settimeout(_COLLECT_EVERY_S)
        while True:
            try:
                if reader.recv(1)[0] in stops:
                    break
            except TimeoutError:
                reader.settimeout(_collect_cycles())
    finally:
        service.close()
        signal.set_wakeup_fd(-1)


def _collect_cycles() -> float:
    """Free old garbage, and say when to do so again.

    Python goes by the number of objects, so a quiet server would keep ended jobs and failed calls,
    with the large messages that they hold, for hours.
    """
    began_s = time.thread_time()
    gc.collect()
    return max(_COLLECT_EVERY_S, (time.thread_time() - began_s) / _COLLECTING_SHARE)


def _crash(failure: threading.ExceptHookArgs) -> None:
    if isinstance(failure.exc_value, SettingsError | VersionError):
        log.critical("%s", failure.exc_value)
    else:
        log.critical("Stopping, because a thread failed", exc_info=failure.exc_value)
    os._exit(1)
