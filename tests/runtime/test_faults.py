"""Real processes are killed and frozen, and the output is that of a calm run."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from mrcluster.coordinator.client import ClusterEngine
from mrcluster.proto.job_pb2 import MAP, REDUCE, Attempt, JobStatus, WorkerStatus
from mrcluster.proto.task_pb2 import InputFile
from tests.runtime.harness import (
    BLOCK_SIZE,
    TEXT,
    OnCluster,
    Run,
    counters,
    expected_counts,
    find,
    is_gone,
    wait_for,
    word_counts,
)
from tests.support import require

pytestmark = pytest.mark.slow
# Without backups, nothing but noticing the fault can save a job.
PLAIN = {"reducers": 2, "map_speculative": False, "reduce_speculative": False}


@pytest.fixture
def calm(embedded):
    run = Run(embedded, settings=PLAIN)
    run.succeeds()
    return run.parts()


def held_in_last_map(place, **options):
    """Five of its six maps are done."""
    run = Run(place, hold=["map-5"], settings=PLAIN, **options)
    wait_for(lambda: len(run.attempts(kind=MAP, state=Attempt.SUCCEEDED)) == 5)
    run.await_arrivals("map", 6)
    return run


def held_in_reducers(place):
    run = Run(place, hold=["reduce"], settings=PLAIN)
    run.await_arrivals("reduce", 1)
    return run


def let_into_commit(run):
    """Leave a job that was held in its two reducers committing, against a frozen namenode."""
    place, cluster = run.place, run.place.cluster
    cluster.freeze("coordinator")
    run.release("reduce")
    # A reducer's scratch folder goes once its outcome is on its way.
    scratch = f"*/{run.id}/step-0/attempt*_r_*"
    wait_for(lambda: not any(find(place.scratch(node), scratch) for node in cluster.nodes))
    cluster.freeze("namenode")
    cluster.thaw("coordinator")
    wait_for(lambda: place.engine.job(run.id).activity == "committing")


@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.parametrize(
    "victim", ["coordinator", "namenode", "datanode", "worker", "node", "zygote", "task"]
)
def test_a_fault_in_any_process_in_any_phase_changes_no_byte(on_cluster, calm, victim, fault):
    cluster = on_cluster.cluster
    committing = held_in_reducers(on_cluster)
    committing.await_arrivals("reduce", 2)
    mapping, reducing = held_in_last_map(on_cluster), held_in_reducers(on_cluster)
    let_into_commit(committing)
    runs = [mapping, reducing, committing]
    [held_map] = mapping.attempts(state=Attempt.RUNNING)
    tasks = [mapping.arrivals("map")[held_map.id], *reducing.arrivals("reduce").values()]
    # Not the tasks' parents: a process that outlived its zygote belongs to init.
    nodes = {held_map.node, *(each.node for each in reducing.attempts(state=Attempt.RUNNING))}
    zygotes = [z.pid for n in nodes for z in psutil.Process(cluster.pid("worker", n)).children()]
    pids = {"task": tasks, "zygote": zygotes}.get(victim, [])

    with ThreadPoolExecutor() as pool:
        try:
            watchers = [pool.submit(run.wait) for run in runs]
            for pid in pids:
                os.kill(pid, signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
            if victim in ("coordinator", "namenode"):
                getattr(cluster, fault)(victim)
            elif not pids:
                getattr(cluster, fault)(None if victim == "node" else victim, held_map.node)
            mapping.release("map-5")
            reducing.release("reduce")
            if victim != "namenode":
                cluster.thaw("namenode")
            if victim in ("coordinator", "namenode"):
                time.sleep(1 if fault == "freeze" else 0)
                cluster.thaw(victim)
                cluster.start(victim)
            assert {watcher.result(120).state for watcher in watchers} == {JobStatus.SUCCEEDED}
        finally:
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)
            cluster.thaw()
            cluster.start()

    for run in runs:
        assert counters(run.succeeds())["lines"] == 1500
        assert run.parts() == calm
        run.leaves_nothing()


def test_a_restarted_coordinator_does_no_work_again_and_keeps_its_history(on_cluster, calm):
    earlier = Run(on_cluster, "job = Job(mapper=lambda k, v: [(print('hi'), 1)])", "a\n")
    before = earlier.succeeds()
    run = held_in_last_map(on_cluster)
    on_cluster.cluster.restart("coordinator")
    run.release("map-5")
    assert counters(run.succeeds())["TOTAL_LAUNCHED_MAPS"] == 6
    assert run.parts() == calm
    assert on_cluster.engine.job(earlier.id) == before and earlier.log() == "hi\n"


@pytest.mark.parametrize("damage", ["removed", "cut short", "flipped"])
def test_damaged_map_output_is_computed_again(place, calm, damage):
    run = held_in_last_map(place)
    root = place.cluster.home if isinstance(place, OnCluster) else place.home
    [path] = find(root, f"**/{run.id}/step-0/*_m_000002_0.out")
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content[:200] if damage == "cut short" else content)
    if damage == "removed":
        path.unlink()
    run.release("map-5")
    found = counters(run.succeeds())
    assert (found["lines"], found["TOTAL_LAUNCHED_MAPS"]) == (1500, 7)
    assert run.parts() == calm


def test_losing_map_output_with_one_slot_left(on_cluster, calm):
    run = Run(on_cluster, hold=["reduce"], settings={**PLAIN, "reducers": 6})
    run.await_arrivals("reduce", 4)
    for node in on_cluster.cluster.nodes[1:]:
        on_cluster.cluster.kill("worker", node)
    run.release("reduce")
    assert counters(run.succeeds())["TOTAL_LAUNCHED_MAPS"] > 6
    assert word_counts(run.parts()) == word_counts(calm)
    states = [worker.state for worker in on_cluster.engine.workers()]
    assert states == [WorkerStatus.LIVE] + [WorkerStatus.LOST] * 3


def test_reducers_start_over_when_a_map_comes_out_different(on_cluster):
    source = """
    import random
    class Scatter(Words):
        def map(self, key, value, context):
            context.write(random.SystemRandom().randrange(1000), 1)
    job = Job(mapper=Scatter, reducer=Total)
    """
    run = Run(on_cluster, source, hold=["reduce-0"], settings={**PLAIN, "reducers": 4})
    wait_for(lambda: len(run.attempts(kind=REDUCE, state=Attempt.SUCCEEDED)) == 3)
    [held] = run.attempts(state=Attempt.RUNNING)
    for node in {held.node, run.attempts(kind=MAP)[0].node}:
        on_cluster.cluster.kill("worker", node)
    run.release("reduce-0")
    run.succeeds()
    assert sum(count for _, count in word_counts(run.parts())) == 1500
    assert len(run.attempts(kind=REDUCE, state=Attempt.KILLED)) >= 3


def test_a_job_reads_its_input_as_it_was_at_submit(on_cluster, calm):
    run = Run(on_cluster, hold=["map"], settings=PLAIN)
    run.await_arrivals("map")
    on_cluster.put(f"{run.name}-in", "something else\n")
    run.release("map")
    run.succeeds()
    assert run.parts() == calm


def test_a_job_whose_output_no_datanode_takes_fails_and_says_so(make_mr_cluster, tmp_path):
    cluster = make_mr_cluster(nodes=1, replication=1, settings={"store.retry_s": 0.2})
    with closing(ClusterEngine(cluster.settings)) as engine:
        run = held_in_reducers(OnCluster(engine, cluster, tmp_path))
        cluster.kill("datanode")
        run.release("reduce")
        assert "could not be published. Cannot write" in run.fails()
        assert not cluster.client.exists(run.output)


def test_a_backup_overtakes_a_stuck_attempt(on_cluster):
    source = """
    class Stuck(Words):
        def setup(self, context):
            super().setup(context)
            if context.attempt_id.endswith("m_000001_0"):
                time.sleep(999)
    job = Job(mapper=Stuck, reducer=Total)
    """
    run = Run(on_cluster, source)
    assert counters(run.succeeds())["lines"] == 1500
    first, second = run.attempts(kind=MAP, index=1)
    assert (first.state, second.backup) == (Attempt.KILLED, True) and first.node != second.node
    run.leaves_nothing()


def test_a_worker_that_cannot_write_scratch_files_is_passed_over(on_cluster, calm):
    [folder] = on_cluster.scratch("node1").iterdir()
    try:
        folder.rename(folder.with_name("away"))
        folder.touch()
        run = Run(on_cluster, settings=PLAIN)
        run.succeeds()
        assert run.parts() == calm
        failed = run.attempts(state=Attempt.FAILED)
        assert {attempt.node for attempt in failed} == {"node1"}
        assert all(str(folder) in attempt.result.failure.message for attempt in failed)
    finally:
        folder.unlink()
        on_cluster.cluster.restart("worker", "node1")


def limit_file_size(pid, size):
    """As on a full disk, a write past `size` fails, here and in every later task process."""
    require(hasattr(psutil, "RLIMIT_FSIZE"), "needs Linux's prlimit")
    for process in psutil.Process(pid).children(recursive=True):
        process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


def test_tasks_that_do_not_fit_a_workers_disk_run_elsewhere_or_name_it(on_cluster):
    source = """
    class Wide(Words):
        def map(self, key, value, context):
            context.write(0, os.urandom(30_000))
    job = Job(mapper=Wide, reducer=lambda key, values: [(key, sum(map(len, values)))])
    """
    cluster, text = on_cluster.cluster, TEXT[: 4 * BLOCK_SIZE]
    workers = [cluster.pid("worker", node) for node in cluster.nodes]
    try:
        limit_file_size(workers[0], 5 << 20)
        run = Run(on_cluster, source, text)
        run.succeeds()
        assert all(a.state != Attempt.SUCCEEDED for a in run.attempts(kind=MAP, node="node1"))
        for pid in workers:
            limit_file_size(pid, 5 << 20)
        message = Run(on_cluster, source, text[:BLOCK_SIZE]).fails()
        [node] = re.findall(r"on (node\d), after 4 tries", message)
        assert str(on_cluster.scratch(node)) in message
    finally:
        cluster.restart("worker")


def test_a_job_with_100_000_input_files(on_cluster):
    file = on_cluster.put("one" + "-long" * 20, "a\n")
    source = "def nothing(k, v):\n    yield from ()\njob = Job(mapper=nothing)"
    empty = InputFile(name=file.name, block_size=1 << 26, store_id=file.store_id)
    run = Run(on_cluster, source, inputs=[file] + [empty] * 99_999)
    assert run.submission.ByteSize() > 10 << 20
    assert counters(run.succeeds())["MAP_INPUT_RECORDS"] == 1


def test_a_killed_worker_takes_its_tasks_and_files_with_it(on_cluster):
    run = held_in_last_map(on_cluster)
    [held] = run.attempts(state=Attempt.RUNNING)
    on_cluster.cluster.kill("worker", held.node)
    wait_for(lambda: is_gone(run.arrivals("map")[held.id]))
    wait_for(lambda: not any(on_cluster.scratch(held.node).iterdir()))


def test_large_map_output_is_fetched_while_the_last_map_runs(on_cluster):
    source = """
    class Wide(Words):
        def map(self, key, value, context):
            context.write(key, os.urandom(20_000))
    class Sizes(Reducer):
        def reduce(self, key, values, context):
            context.write(key, sum(map(len, values)))
    job = Job(mapper=Wide, reducer=Sizes)
    """
    run = held_in_last_map(on_cluster, source=source)

    def fetched():
        copies = find(on_cluster.cluster.home, f"**/{run.id}/step-0/partition-*/*")
        return sum(path.stat().st_size for path in copies)

    wait_for(lambda: fetched() > 4 << 20)
    assert not run.attempts(kind=REDUCE)
    run.release("map-5")
    run.succeeds()
    assert [size for _, size in word_counts(run.parts())] == [20_000] * 1500


def test_by_default_workers_of_one_machine_read_in_place_and_maps_are_local(mr_cluster, tmp_path):
    with closing(ClusterEngine(mr_cluster.settings)) as engine:
        place = OnCluster(engine, mr_cluster, tmp_path)
        run = Run(place, text=TEXT * 3, hold=["reduce"], settings=PLAIN)
        run.await_arrivals("reduce")
        assert not find(mr_cluster.home, f"**/{run.id}/step-0/partition-*")
        run.release("reduce")
        found = counters(run.succeeds())
        assert found["DATA_LOCAL_MAPS"] == found["TOTAL_LAUNCHED_MAPS"] == 17
        assert word_counts(run.parts()) == expected_counts(TEXT * 3)
