"""A job gives the same bytes whichever container dies or freezes, in whichever phase."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from mrcluster.coordinator.client import ClusterEngine
from mrcluster.proto.job_pb2 import MAP, REDUCE, Attempt, JobStatus
from pyhdfs_lite.paths import STAGING
from tests.containers.compose import NODES
from tests.launch.support import eventually, sample_text

pytestmark = [pytest.mark.slow, pytest.mark.docker]

JOB = Path(__file__).with_name("gated_job.py")
REDUCERS = 2


def submit(cluster, output):
    options = ["--reducers", REDUCERS, "--json"]
    return json.loads(cluster.shell.mrctl("submit", JOB, "/gated", output, *options).stdout)


def result(client, job, output):
    files = {entry.name: client.read_bytes(entry.path) for entry in client.listdir(output)}
    counters = {name: n for group in job["counters"].values() for name, n in group.items()}
    return files, counters["MAP_INPUT_RECORDS"], counters["REDUCE_OUTPUT_RECORDS"]


@pytest.fixture(scope="module")
def calm(_running):
    _running.wait_until_whole()
    with _running.client() as client:
        with client.create("/gated", block_size=64 << 10) as file:
            file.write(sample_text(500_000).encode())
        found = result(client, submit(_running, "/calm"), "/calm")
    assert len(found[0]) == REDUCERS + 1
    return found


@contextmanager
def shut(cluster, phase):
    """Yields a function that opens the gate on the nodes that can be reached."""
    closed = set(NODES)

    def each(nodes, command):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda node: cluster.execute(node, "sh", "-c", command), nodes))

    def open_gate(but=None):
        each(closed - {but}, f"rm -f /dev/shm/{phase}-*")
        closed.intersection_update({but})

    each(NODES, f"touch /dev/shm/{phase}-shut")
    try:
        yield open_gate
    finally:
        open_gate()


def waiting(cluster, phase):
    listings = {node: cluster.execute(node, "ls", "/dev/shm") for node in NODES}
    return [node for node, listing in listings.items() if f"{phase}-reached" in listing]


@pytest.mark.parametrize("fault", ["killed", "paused"])
@pytest.mark.parametrize("victim", ["node", "coordinator", "namenode"])
@pytest.mark.parametrize("phase", ["map", "reduce", "commit"])
def test_the_output_is_that_of_a_calm_run(cluster, calm, phase, victim, fault):
    output, gate = f"/out-{os.urandom(4).hex()}", "map" if phase == "map" else "reduce"
    with (
        cluster.client() as client,
        closing(ClusterEngine(cluster.settings)) as engine,
        ThreadPoolExecutor() as pool,
    ):
        with shut(cluster, gate) as open_gate, ExitStack() as stall:
            submitted = pool.submit(submit, cluster, output)
            eventually(lambda: submitted.done() or waiting(cluster, gate))
            assert not submitted.done(), submitted.result()
            job_id = engine.jobs(limit=1)[0].id
            service = waiting(cluster, gate)[0] if victim == "node" else victim
            if phase == "commit":
                stall_in_commit(cluster, client, engine, job_id, open_gate, stall)
            assert not submitted.done()

            if phase == "commit" and victim == "namenode":
                # It is frozen already, with the commit's call waiting at its door.
                if fault == "killed":
                    stall.pop_all()
                    stall.enter_context(cluster.killed(service))
                stall.close()
            else:
                with getattr(cluster, fault)(service):
                    stall.close()
                    open_gate(but=service)
                    if victim == "node":
                        submitted.result()
                    else:
                        assert cluster.states()[victim, "127.0.0.1"] == "unresponsive"
        job = submitted.result()
        assert result(client, job, output) == calm
        winners = [
            (attempt.kind, attempt.index)
            for attempt in engine.attempts(job_id)
            if attempt.state == Attempt.SUCCEEDED and attempt.kind in (MAP, REDUCE)
        ]
        assert len(winners) == len(set(winners))
        assert engine.job(job_id).state == JobStatus.SUCCEEDED
        eventually(lambda: not staged(client, job_id))


def staged(client, job_id):
    everything = client.walk(STAGING) if client.exists(STAGING) else []
    return [entry for entry in everything if job_id in entry.path]


def stall_in_commit(cluster, client, engine, job_id, open_gate, stall):
    """Let the reducers finish unheard, and freeze the namenode before the coordinator hears."""

    def started():
        return {a.index for a in engine.attempts(job_id) if a.kind == REDUCE}

    def parts():
        return {each.name for each in staged(client, job_id) if each.name.startswith("part-")}

    eventually(lambda: len(started()) == REDUCERS)
    with cluster.paused("coordinator"):
        open_gate()
        eventually(lambda: len(parts()) == REDUCERS)
        stall.enter_context(cluster.paused("namenode"))
    eventually(lambda: engine.job(job_id).activity == "committing")
