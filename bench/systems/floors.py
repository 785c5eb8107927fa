"""What no system can beat: the user's mapper alone, the disk, and one gRPC hop."""

import multiprocessing
import subprocess
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.measure import CORES, Timing, measured
from bench.systems.child import Child, warm_pool

MESSAGE_BYTES = 256 << 10


def three_copies(local: Path, output: Path) -> Timing:
    """Three synced copies at once, with no checksums and no network."""
    targets = [output, output.with_name("second"), output.with_name("third")]
    with measured() as timing:
        copies = [
            subprocess.Popen(
                ["dd", f"if={local}", f"of={target}", "bs=1048576", "conv=fsync", "status=none"]
            )
            for target in targets
        ]
        for copy in copies:
            if copy.wait():
                raise subprocess.CalledProcessError(copy.returncode, "dd", stderr=b"")
    return timing


def start(bench: Bench) -> Child:
    return Child(_session, bench.scratch)


@contextmanager
def _session(scratch: Path) -> Iterator[ProcessPoolExecutor]:
    with warm_pool("bench.jobs.matrix") as pool:
        yield pool


def mapper_alone(pool: ProcessPoolExecutor, mapper: Any, text: str, output: str) -> None:
    """Call it on every line, on every core, and drop what it yields."""
    size = Path(text).stat().st_size
    ends = [size * (part + 1) // CORES for part in range(CORES)]
    list(pool.map(partial(_map_lines, mapper, text), [0, *ends], ends))


def _map_lines(mapper: Any, text: str, start: int, end: int) -> None:
    with open(text, "rb") as file:
        file.seek(start)
        if start:
            file.readline()
        while (room := end - file.tell()) > 0:
            lines = (file.read(min(room, 1 << 16)) + file.readline()).decode().split("\n")[:-1]
            deque(chain.from_iterable(map(mapper, repeat(0), lines)), maxlen=0)


@contextmanager
def hop_session(source: Path, scratch: Path) -> Iterator[Any]:
    """A call that streams a file from another process, as raw messages with no checksums."""
    import grpc

    context = multiprocessing.get_context("spawn")
    ports = context.SimpleQueue()
    context.Process(target=_serve_file, args=(source, ports), daemon=True).start()
    address, options = f"127.0.0.1:{ports.get()}", [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(address, options) as channel:
        yield channel.unary_stream("/floor/Read")


def one_hop(read: Any, output: str) -> None:
    with open(output, "wb") as file:
        file.writelines(read(b""))


def _serve_file(source: Path, ports: Any) -> None:
    import grpc

    def read(request: bytes, context: object) -> Iterator[bytes]:
        with source.open("rb") as file:
            yield from iter(partial(file.read, MESSAGE_BYTES), b"")

    methods = {"Read": grpc.unary_stream_rpc_method_handler(read)}
    handler = grpc.method_handlers_generic_handler("floor", methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    ports.put(port)
    server.wait_for_termination()
