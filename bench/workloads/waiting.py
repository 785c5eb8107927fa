"""What a user waits for: `mrctl up` and `dfs ls`. And what an idle cluster costs."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.harness import Bench
from bench.measure import Timing, timed
from bench.systems import ours

SETTLE_S, IDLE_S = 12, 20


def up(output: Path) -> Timing:
    cluster = ours.Cluster(output.with_name("home"))
    try:
        timing = timed([ours.MRCTL, "up", "--nodes", "4"], cluster.env)
        roles = [process["role"] for process in cluster.processes() if process["pid"]]
    finally:
        cluster.mrctl("down")
    output.write_text(f"{roles.count('datanode')} datanodes, {roles.count('worker')} workers")
    return timing


def cpu_s(cluster: ours.Cluster) -> float:
    total = 0.0
    for server in map(psutil.Process, cluster.pids()):
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def run(bench: Bench) -> None:
    table = bench.table(
        "Start a cluster", "4 datanodes, 4 workers", Path.read_text, least_runs=bench.scaled(3)
    )
    if started := table.add("mrctl up", up):
        table.figure("seconds to start four nodes", started.seconds, at_most=5)

    def names(output: Path) -> list[str]:
        return [line.split()[-1] for line in output.read_text().splitlines() if "/" in line]

    listing = bench.table("List a folder", ["/folder/one"], names, least_runs=bench.scaled(15))
    with ours.cluster(bench) as cluster:
        cluster.dfs("mkdir", "-p", "/folder/one")
        ls = listing.add("dfs ls", lambda out: timed([ours.DFS, "ls", "/folder"], cluster.env, out))
        importing = [sys.executable, "-c", "import grpc"]
        floor = listing.add("import grpc", lambda _: timed(importing), "floors", checked=False)
        if ls and floor:
            listing.figure("seconds more than the import", ls.seconds - floor.seconds, at_most=0.15)

        if bench.selects("idle cluster"):
            time.sleep(SETTLE_S * bench.results.scale)
            before_s, started_s = cpu_s(cluster), time.monotonic()
            time.sleep(IDLE_S * bench.results.scale)
            share = (cpu_s(cluster) - before_s) / (time.monotonic() - started_s)
            table.figure("% of one core while it is idle", 100 * share)
