"""Create a million small files in a real cluster, then kill its namenode and start it again."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from bench.harness import Bench, FailedError
from bench.measure import Timing, measured
from bench.systems import ours
from pyhdfs_lite.client import Client, NewFile
from pyhdfs_lite.settings import Settings

FOLDER_FILES, CALL_FILES = 1000, 100_000
PATIENCE_S = 300


def path_of(number: int) -> str:
    return f"/many/{number // FOLDER_FILES:04}/file-{number:07}.txt"


def content_of(number: int) -> bytes:
    return b"%031d\n" % number


def namenode_of(cluster: ours.Cluster) -> psutil.Process:
    return psutil.Process(next(p["pid"] for p in cluster.processes() if p["role"] == "namenode"))


def count_sound_blocks(client: Client) -> int:
    """Wait until the namenode knows of all three replicas of every block."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        report = client.admin.report()
        if report.writable and sum(n.replicas for n in report.datanodes) >= 3 * report.blocks:
            return report.blocks - report.missing_blocks - report.under_replicated_blocks
        time.sleep(0.1)
    raise FailedError(f"replicas were still missing after {PATIENCE_S} s")


def count_files(client: Client, files: int) -> int:
    for number in range(0, files, max(1, files // 100)):
        if client.read_bytes(path_of(number)) != content_of(number):
            raise FailedError(f"{path_of(number)} has the wrong content")
    return int(client.summary("/many").files)


def create(cluster: ours.Cluster, client: Client, files: int, output: Path) -> Timing:
    with measured([namenode_of(cluster).pid]) as timing:
        for first in range(0, files, CALL_FILES):
            numbers = range(first, min(files, first + CALL_FILES))
            client.write_files(NewFile(path_of(n), content_of(n)) for n in numbers)
    output.write_text(f"{count_files(client, files)} files, {count_sound_blocks(client)} blocks")
    return timing


def restart(cluster: ours.Cluster, client: Client, files: int, output: Path) -> Timing:
    namenode = namenode_of(cluster)
    namenode.kill()
    with suppress(psutil.NoSuchProcess):
        while namenode.status() != psutil.STATUS_ZOMBIE or namenode.num_threads() > 1:
            time.sleep(0.01)
    with measured() as timing:
        cluster.mrctl("up")
        blocks = count_sound_blocks(client)
    output.write_text(f"{count_files(client, files)} files, {blocks} blocks")
    return timing


def run(bench: Bench) -> None:
    files = bench.scaled(1_000_000)
    # Each row builds on the one before.
    table = replace(bench, repeat=1, only=None, resume=False).table(
        f"A real namenode with {files:,} files, each a block of 32 bytes on three datanodes",
        f"{files} files, {files} blocks",
        Path.read_text,
    )
    with (
        ours.cluster(bench) as cluster,
        Client(Settings.load(Path(cluster.env["MRCLUSTER_HOME"]))) as client,
    ):
        namenode = namenode_of(cluster)
        empty_bytes, idle_s = namenode.memory_info().rss, sum(namenode.cpu_times()[:2])
        created = table.add("create, in batches", partial(create, cluster, client, files))
        if not created:
            return
        cpu_s = sum(namenode.cpu_times()[:2]) - idle_s
        grown_bytes = namenode.memory_info().rss - empty_bytes
        table.figure("files created a second", files / created.seconds, at_least=5000)
        table.figure("microseconds of the namenode's CPU for each", 1e6 * cpu_s / files)
        table.figure("bytes of the namenode's memory for each", grown_bytes / files)
        name = "restart after a kill, until every replica is known"
        if restarted := table.add(name, partial(restart, cluster, client, files)):
            cpu_s = sum(namenode_of(cluster).cpu_times()[:2])
            table.figure("seconds to restart", restarted.seconds, at_most=15)
            table.figure("seconds of the new namenode's CPU, checks included", cpu_s)
