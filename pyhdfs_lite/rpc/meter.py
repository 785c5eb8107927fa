"""What this process has used and served, for whoever gathers the cluster's metrics."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyhdfs_lite.proto import meter_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["Meter"]

_lock = threading.Lock()
_calls: dict[str, tuple[int, int, float]] = {}


@contextmanager
def counting(method: str) -> Iterator[None]:
    """Count a call. `method` must come from a fixed set, never from the caller."""
    began_s, failed = time.perf_counter(), False
    try:
        yield
    except Exception:
        failed = True
        raise
    finally:
        took_s = time.perf_counter() - began_s
        with _lock:
            count, failures, seconds = _calls.get(method, (0, 0, 0.0))
            _calls[method] = count + 1, failures + failed, seconds + took_s


def read() -> pb.Reading:
    import psutil

    process = psutil.Process()
    reading = pb.Reading(
        started_at=process.create_time(),
        cpu_s=time.process_time(),
        resident_bytes=process.memory_info().rss,
        open_files=process.num_fds(),
        threads=process.num_threads(),
    )
    with _lock:
        for method, (count, failed, seconds) in sorted(_calls.items()):
            reading.calls.add(method=method, count=count, failed=failed, seconds=seconds)
    return reading


class Servicer:
    def Read(self, request: pb.ReadingRequest, context: object) -> pb.Reading:
        return read()
