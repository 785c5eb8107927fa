"""Write and read 1 GiB, 1 MiB and small files, with three replicas, by every way in."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import digest, inputs
from bench.harness import Bench, Comparison
from bench.measure import Contender, Timing
from bench.systems import clients, floors, ours, seaweedfs
from bench.systems.child import Child

OVER_GRPC = ("-D", "dfs.client.read.shortcircuit=false")


class File(NamedTuple):
    path: Path
    put: Comparison
    cat: Comparison


def write(cluster: ours.Cluster, put: Callable[[str], Timing], output: Path) -> Timing:
    timing = put(path := ours.new_path())
    cluster.take(path, output)
    return timing


def dfs_put(client: ours.Cluster, local: Path, *options: str) -> Contender:
    return partial(write, client, lambda to: client.timed([ours.DFS, *options, "put", local, to]))


def dfs_cat(client: ours.Cluster, path: str, *options: str) -> Contender:
    return partial(read_twice, partial(client.timed, [ours.DFS, *options, "cat", path]))


def read_twice(read: Contender, output: Path) -> Timing:
    """Read into a file, to be checked; then time a read that doesn't wait for a disk."""
    read(output)
    os.sync()
    return read(Path(os.devnull))


def webhdfs(
    cluster: ours.Cluster, operation: str, upload: Path | None, path: str, into: Path | None = None
) -> Timing:
    env = cluster.exports()
    query = f"op={operation}&delegation={env['MRCLUSTER_TOKEN']}"
    url = f"{env['MRCLUSTER_WEB_URL']}/webhdfs/v1{path}?{query}"
    return cluster.timed([*seaweedfs.CURL, "-L", *(["-T", upload] if upload else []), url], into)


def seaweed_put(seaweed: seaweedfs.Seaweed, local: Path, output: Path) -> Timing:
    path = ours.new_path()
    timing = seaweed.put(local, path)
    if local.is_dir():
        seaweed.get_folder(path, local, output)
    else:
        seaweed.cat(path, output)
    return timing


def seaweed_cat(seaweed: seaweedfs.Seaweed, local: Path, output: Path) -> Timing:
    seaweed.put(local, path := ours.new_path())
    return read_twice(partial(seaweed.cat, path), output)


def add_ours(cluster: ours.Cluster, python: Child, file: File) -> None:
    local, stored, relayed = file.path, cluster.put(file.path), cluster.relayed()
    file.put.add("dfs", dfs_put(cluster, local))
    file.put.add("dfs, over gRPC", dfs_put(cluster, local, *OVER_GRPC))
    file.put.add("dfs, through the relay", dfs_put(relayed, local))
    file.put.add(
        "fsspec", partial(write, cluster, partial(python.time, clients.fsspec_write, local))
    )
    file.put.add("WebHDFS", partial(write, cluster, partial(webhdfs, cluster, "CREATE", local)))
    file.cat.add("dfs", dfs_cat(cluster, stored))
    file.cat.add("dfs, over gRPC", dfs_cat(cluster, stored, *OVER_GRPC))
    file.cat.add("dfs, through the relay", dfs_cat(relayed, stored))
    file.cat.add("fsspec", partial(read_twice, python.job(clients.fsspec_read, stored)))
    file.cat.add("WebHDFS", partial(read_twice, partial(webhdfs, cluster, "OPEN", None, stored)))


def add_floors(bench: Bench, file: File) -> None:
    file.put.add("three dd", partial(floors.three_copies, file.path), "floors")
    with Child(partial(floors.hop_session, file.path), bench.scratch) as hop:
        file.cat.add("one gRPC hop", partial(read_twice, hop.job(floors.one_hop)), "floors")


def run(bench: Bench) -> None:
    def table(title: str, source: inputs.Input, least_runs: int = 1) -> Comparison:
        return bench.table(title, source.expected, digest.in_order, least_runs=least_runs)

    def file(size: int, least_runs: int) -> File:
        source = inputs.random_bytes(bench, size)
        tables = (table(f"{verb}, {source.size}", source, least_runs) for verb in ("put", "cat"))
        return File(source.path, *tables)

    files = large, _ = file(bench.scaled(1 << 30), 1), file(1 << 20, bench.scaled(3))
    many, few = inputs.small_files(bench, 5000), inputs.small_files(bench, 500)
    put_many = table(f"put, {bench.scaled(5000):,} files of 4 KiB", many)
    calls = table(f"Write, stat and read {bench.scaled(500)} files of 4 KiB, one by one", few)

    def small_calls(child: Child, work: Callable[..., None], root: str, output: Path) -> Timing:
        return child.time(work, few.path, root + ours.new_path(), output)

    with (
        ours.cluster(bench) as cluster,
        Child(clients.file_system, bench.scratch, cluster.env, cluster.pids()) as python,
        Child(clients.http, bench.scratch, cluster.exports(), cluster.pids()) as http,
    ):
        put_many.add("dfs", dfs_put(cluster, many.path))
        calls.add("fsspec", partial(small_calls, python, clients.fsspec_calls, ""))
        calls.add("WebHDFS", partial(small_calls, http, clients.webhdfs_calls, ""))
        for each in files:
            add_ours(cluster, python, each)

    with ours.cluster(bench, tls=True) as cluster:
        for each in files:
            each.put.add("dfs, with TLS", dfs_put(cluster, each.path, *OVER_GRPC))
            each.cat.add("dfs, with TLS", dfs_cat(cluster, cluster.put(each.path), *OVER_GRPC))

    with seaweedfs.cluster(bench) as seaweed, Child(clients.http, bench.scratch) as http:
        for each in files:
            each.put.add("SeaweedFS", partial(seaweed_put, seaweed, each.path), "seaweedfs")
            each.cat.add("SeaweedFS", partial(seaweed_cat, seaweed, each.path), "seaweedfs")
        put_many.add("SeaweedFS", partial(seaweed_put, seaweed, many.path), "seaweedfs")
        calls.add(
            "SeaweedFS",
            lambda out: small_calls(http, clients.seaweed_calls, seaweed.url, out),
            "seaweedfs",
        )
    add_floors(bench, large)

    for each_table in (*(t for each in files for t in (each.put, each.cat)), calls):
        for row in list(each_table.table.rows.values()):
            if not row.peer:
                each_table.compare("SeaweedFS", row.name)
    large.put.compare("SeaweedFS", "dfs", at_least=2)
    large.cat.compare("SeaweedFS", "dfs", at_least=2)
    large.cat.compare("SeaweedFS", "dfs, over gRPC", at_least=1)
    put_many.compare("SeaweedFS", "dfs", at_least=2)
