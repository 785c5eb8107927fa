"""`dfs put` and `cat` of 1 GiB, and `put` of 5,000 small files, with three replicas."""

import os
import subprocess
from functools import partial
from pathlib import Path

from bench import digest, inputs
from bench.harness import Bench
from bench.measure import Contender, Timing, measured
from bench.systems import ours, seaweedfs


def dfs_put(cluster: ours.Cluster, local: Path, output: Path) -> Timing:
    path = ours.new_path()
    timing = cluster.timed([ours.DFS, "put", local, path])
    cluster.take(path, output)
    return timing


def seaweed_put(seaweed: seaweedfs.Seaweed, local: Path, output: Path) -> Timing:
    path = ours.new_path()
    timing = seaweed.put(local, path)
    if local.is_dir():
        seaweed.get_folder(path, local, output)
    else:
        seaweed.cat(path, output)
    return timing


def three_copies(local: Path, output: Path) -> Timing:
    """What the disk allows: three synced copies at once, with no checksums and no network."""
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


def read_twice(read: Contender, output: Path) -> Timing:
    """Read into a file, to be checked; then time a read that doesn't wait for a disk."""
    read(output)
    os.sync()
    return read(Path(os.devnull))


def seaweed_cat(seaweed: seaweedfs.Seaweed, local: Path, output: Path) -> Timing:
    seaweed.put(local, path := ours.new_path())
    return read_twice(partial(seaweed.cat, path), output)


def run(bench: Bench) -> None:
    large, small = (
        inputs.random_bytes(bench, bench.scaled(1 << 30)),
        inputs.small_files(bench, 5000),
    )
    put = bench.table(f"put, {large.size}", large.expected, digest.in_order)
    cat = bench.table(f"cat, {large.size}", large.expected, digest.in_order)
    title = f"put, {bench.scaled(5000):,} files of 4 KiB"
    put_small = bench.table(title, small.expected, digest.in_order)

    with ours.cluster(bench) as cluster:
        put.add("dfs", partial(dfs_put, cluster, large.path))
        stored = cluster.put(large.path)
        for name, direct in (("dfs, direct reads", "true"), ("dfs, over gRPC", "false")):
            command = [str(ours.DFS), "-D", f"dfs.client.read.shortcircuit={direct}", "cat", stored]
            cat.add(name, partial(read_twice, partial(cluster.timed, command)))
        put_small.add("dfs", partial(dfs_put, cluster, small.path))

    with seaweedfs.cluster(bench) as seaweed:
        put.add("SeaweedFS", partial(seaweed_put, seaweed, large.path), "seaweedfs")
        cat.add("SeaweedFS", partial(seaweed_cat, seaweed, large.path), "seaweedfs")
        put_small.add("SeaweedFS", partial(seaweed_put, seaweed, small.path), "seaweedfs")
    put.add("three dd", partial(three_copies, large.path), "dd")

    put.compare("SeaweedFS", "dfs", at_least=2)
    put.compare("three dd", "dfs")
    cat.compare("SeaweedFS", "dfs, direct reads", at_least=2)
    cat.compare("SeaweedFS", "dfs, over gRPC", at_least=1)
    put_small.compare("SeaweedFS", "dfs", at_least=2)
