"""The course of a soak: load and faults, a check of everything, a crash, and an emptied cluster."""

import json
import shutil
import threading
import traceback

import psutil

from mrcluster.testing import Cluster
from pyhdfs_lite.paths import STAGING
from tests.soak.faults import Faults
from tests.soak.files import Files
from tests.soak.gauges import Gauges
from tests.soak.jobs import Jobs
from tests.soak.pages import Pages
from tests.soak.run import Run


def settings(duration_s):
    """Whatever is kept for a time is kept briefly, so that its plateau falls within the run."""
    brief_s = min(30, duration_s / 3)
    return {
        "store.stale_s": 3,
        "store.dead_s": 8,
        "store.lease_s": 10,
        "store.abandon_s": max(brief_s, 10),
        "store.trash_minutes": 0.5,
        "store.scan_hours": brief_s / 3600,
        "engine.lost_s": 6,
        "engine.history_jobs": 20,
        "log.size": "64K",
    }


def soak(duration_s, seed, cores, keep=None):
    with Cluster(block_size="256K", settings=settings(duration_s)) as cluster, cluster.activated():
        run = Run(cluster, duration_s, seed)
        gauges, faults = Gauges(run, cores), Faults(run, "faults")
        loads = [Files(run, "a"), Files(run, "b"), Jobs(run, "c"), Jobs(run, "d"), Pages(run, "e")]
        try:
            _together(run, [gauges.pace, gauges.work, *(each.work for each in (faults, *loads))])
            if not run.problems:
                _guarded(run, lambda: _finish(run, gauges, faults, loads))
        finally:
            if keep:
                shutil.copytree(cluster.home / "local/logs", keep, dirs_exist_ok=True)
                (keep / "samples.json").write_text(json.dumps(gauges.samples))
    return run


def _together(run, works):
    threads = [threading.Thread(target=_guarded, args=(run, w), daemon=True) for w in works]
    for thread in threads:
        thread.start()
    run.over.wait(run.duration_s)
    run.over.set()
    for thread in threads:
        thread.join()


def _guarded(run, work):
    try:
        work()
    except Exception:
        run.problem(traceback.format_exc())
        run.over.set()


def _finish(run, gauges, faults, loads):
    run.say("checking everything")
    for each in (faults, *loads):
        each.verify()
    run.expect_soon(lambda: _left_by_jobs(run.cluster) or _surplus(run.cluster))
    run.say("killing everything, and checking again")
    faults.kill_everything()
    for each in (faults, *loads):
        each.verify()
    run.say("removing every file")
    run.cluster.reset()
    run.expect_soon(lambda: _left_by_files(run.cluster))
    gauges.judge()


def _left_by_jobs(cluster):
    left = [each.path for each in cluster.client.listdir(STAGING)]
    for node in cluster.nodes:
        left += cluster.data_dir("worker", node).glob("scratch/*/job_*")
    # A task that outlives its job, or its worker, still stands in its folder.
    for process in psutil.process_iter(["cwd"]):
        if (process.info["cwd"] or "").startswith(str(cluster.home)) and "job_" in process.info[
            "cwd"
        ]:
            left.append(process)
    return left and f"jobs have left {left}"


def _surplus(cluster):
    """Asked before the last crash, since a restart would sweep these up."""
    report = cluster.client.admin.report()
    replicas = sum(node.replicas for node in report.datanodes if node.state == "live")
    return replicas != 3 * report.blocks and f"{report.blocks} blocks have {replicas} replicas"


def _left_by_files(cluster):
    cluster.client.empty_trash()
    report = cluster.client.admin.report()
    live = [node for node in report.datanodes if node.state == "live"]
    left = {
        "blocks": report.blocks,
        "uploads": report.open_uploads,
        "unknown replicas": report.unknown_replicas,
        "bytes": sum(node.used_bytes for node in live),
        "files": [
            file
            for node in cluster.nodes
            for pattern in ("blocks/*/*", "incoming/*", "corrupt/*")
            for file in cluster.data_dir("datanode", node).glob(pattern)
        ],
    }
    return any(left.values()) and f"an empty store holds {left}"
