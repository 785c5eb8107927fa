"""Large writes, large reads and small calls through fsspec and WebHDFS."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bench import digest, inputs
from bench.harness import Bench
from bench.measure import Timing
from bench.systems import child, ours, seaweedfs
from bench.systems.seaweedfs import CURL
from bench.workloads.store import dfs_put, read_twice, seaweed_cat, seaweed_put

CHUNK_BYTES = 4 << 20


@contextmanager
def file_system(scratch: Path) -> Iterator[Any]:
    import fsspec

    yield fsspec.filesystem("dfs")


@contextmanager
def http(scratch: Path) -> Iterator[Any]:
    import requests

    with requests.Session() as session:
        session.trust_env = False
        session.hooks["response"].append(lambda reply, **_: reply.raise_for_status())
        yield session


def fsspec_write(store: Any, local: str, path: str) -> None:
    with open(local, "rb") as source, store.open(path, "wb") as target:
        shutil.copyfileobj(source, target, CHUNK_BYTES)


def fsspec_read(store: Any, path: str, local: str) -> None:
    with store.open(path) as source, open(local, "wb") as target:
        shutil.copyfileobj(source, target, CHUNK_BYTES)


def fsspec_calls(store: Any, folder: str, path: str, output: str) -> None:
    with open(output, "wb") as result:
        for file in digest.data_files(Path(folder)):
            store.pipe_file(f"{path}-{file.name}", file.read_bytes())
            size = store.info(f"{path}-{file.name}")["size"]
            result.write(store.cat_file(f"{path}-{file.name}")[:size])


def webhdfs_calls(session: Any, folder: str, path: str, output: str) -> None:
    root, token = os.environ["MRCLUSTER_WEB_URL"], os.environ["MRCLUSTER_TOKEN"]
    with open(output, "wb") as result:
        for file in digest.data_files(Path(folder)):
            url = f"{root}/webhdfs/v1{path}-{file.name}?delegation={token}&op="
            session.put(f"{url}CREATE", file.read_bytes())
            size = session.get(f"{url}GETFILESTATUS").json()["FileStatus"]["length"]
            result.write(session.get(f"{url}OPEN").content[:size])


def seaweed_calls(session: Any, folder: str, url: str, output: str) -> None:
    with open(output, "wb") as result:
        for file in digest.data_files(Path(folder)):
            session.put(f"{url}-{file.name}", file.read_bytes())
            size = int(session.head(f"{url}-{file.name}").headers["Content-Length"])
            result.write(session.get(f"{url}-{file.name}").content[:size])


def run(bench: Bench) -> None:
    large, small = inputs.random_bytes(bench, bench.scaled(1 << 30)), inputs.small_files(bench, 500)
    writes = bench.table(f"Write {large.size}", large.expected, digest.in_order)
    reads = bench.table(f"Read {large.size}", large.expected, digest.in_order)
    title = f"Write, stat and read {bench.scaled(500)} files of 4 KiB, one call at a time"
    calls = bench.table(title, small.expected, digest.in_order)

    with ours.cluster(bench) as cluster:
        env, stored = cluster.env | cluster.exports(), cluster.put(large.path)
        in_python = partial(child.run, scratch=bench.scratch, env=env, servers=cluster.pids())

        def curl(operation: str, path: str, *options: str | Path) -> list[str | Path]:
            query = f"op={operation}&delegation={env['MRCLUSTER_TOKEN']}"
            return [*CURL, "-L", *options, f"{env['MRCLUSTER_WEB_URL']}/webhdfs/v1{path}?{query}"]

        def write(put: Callable[[str], Timing], output: Path) -> Timing:
            timing = put(path := ours.new_path())
            cluster.take(path, output)
            return timing

        writes.add("dfs", partial(dfs_put, cluster, large.path))
        writes.add(
            "fsspec", partial(write, partial(in_python, file_system, fsspec_write, large.path))
        )
        writes.add(
            "WebHDFS",
            partial(write, lambda to: cluster.timed(curl("CREATE", to, "-T", large.path))),
        )
        reads.add("dfs", partial(read_twice, partial(cluster.timed, [ours.DFS, "cat", stored])))
        reads.add(
            "fsspec", partial(read_twice, partial(in_python, file_system, fsspec_read, stored))
        )
        reads.add("WebHDFS", partial(read_twice, partial(cluster.timed, curl("OPEN", stored))))
        calls.add(
            "fsspec",
            lambda out: in_python(file_system, fsspec_calls, small.path, ours.new_path(), out),
        )
        calls.add(
            "WebHDFS", lambda out: in_python(http, webhdfs_calls, small.path, ours.new_path(), out)
        )

    with seaweedfs.cluster(bench) as seaweed:

        def small_calls(output: Path) -> Timing:
            arguments = small.path, seaweed.url + ours.new_path(), output
            return child.run(
                http, seaweed_calls, *arguments, scratch=bench.scratch, servers=seaweed.pids
            )

        writes.add("SeaweedFS", partial(seaweed_put, seaweed, large.path), "seaweedfs")
        reads.add("SeaweedFS", partial(seaweed_cat, seaweed, large.path), "seaweedfs")
        calls.add("SeaweedFS", small_calls, "seaweedfs")

    for table in (writes, reads, calls):
        for name in ("dfs", "fsspec", "WebHDFS"):
            table.compare("SeaweedFS", name)
