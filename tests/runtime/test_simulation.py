"""The scheduler's promises, on seeded simulations."""

import math
import os
import sys
from collections import Counter

import pytest

from mrcluster.coordinator.fleet import REST_S
from mrcluster.proto.job_pb2 import MAP, REDUCE, Attempt, JobStatus, WorkerStatus
from tests.runtime.simulation import LOST_S, SimulatedJob, SimulatedWorker, World

pytestmark = pytest.mark.slow
SEEDS = int(os.environ.get("SIMULATION_SEEDS", 60))


def check_indexes(scheduler):
    fleet = scheduler.fleet
    workers = [*fleet.live.values(), *fleet.awaited.values()]
    running = {attempt for job in scheduler.jobs.values() for attempt in job.ledger.running}
    assert running == {attempt for worker in workers for attempt in worker.running}
    assert all(len(worker.running) <= worker.info.slots + 1 for worker in fleet.live.values())
    for job in scheduler.jobs.values():
        for phase in job.step.phases if not job.ending else ():
            assert phase.done == len(list(phase.winners()))
            for task in phase.tasks if phase.kind != MAP or job.step.located else ():
                assert bool(task.winner) + bool(task.running()) + (task in phase.queue) == 1


def strike(world):
    rng = world.random
    worker = rng.choice(world.living())
    match rng.randrange(7):
        case 0:
            worker.die()
            SimulatedWorker(world, worker.node, rng.randint(1, 3))
        case 1:
            worker.cut = True
            world.after(rng.uniform(0, 2 * LOST_S), lambda: heal(worker))
        case 2:
            worker.hang_up()
        case 3:
            worker.slowness = rng.choice([1, 1, 10])
        case 4 if worker.map_output:
            del worker.map_output[rng.choice(sorted(worker.map_output))]
        case 5:
            world.crash()


def heal(worker):
    if worker.cut:
        worker.cut = False
        worker.hang_up()


def check_one_winner_for_each_task(job):
    assert job.status.state == JobStatus.SUCCEEDED, job.status.failure
    attempts = job.attempts()
    assert all(attempt.state != Attempt.RUNNING for attempt in attempts)
    assert not any(file.content for attempt in attempts for file in attempt.files)
    winners = [attempt for attempt in attempts if attempt.state == Attempt.SUCCEEDED]
    tasks = Counter((each.step, each.kind, each.index) for each in winners)
    assert set(tasks.values()) == {1}
    assert len(tasks) == job.steps * (1 + job.maps + job.reducers)
    counted = [job.counters[kind] for kind in ("plan", "map", "reduce")]
    assert counted == [job.steps, job.steps * job.maps, job.steps * job.reducers]

    last = [each for each in winners if each.step == job.steps - 1]
    paths = {f"/.staging/{job.id}/{each.id}/{file.name}" for each in last for file in each.files}
    assert set(job.committed) == paths and len(paths) == (job.reducers or job.maps)
    if job.reducers:
        digests = {each.index: each.result.map_output.digest for each in last if each.kind == MAP}
        assert all(read == digests for read in job.committed.values())


@pytest.mark.parametrize("seed", range(SEEDS))
def test_one_attempt_of_each_task_is_committed_whatever_fails(seed):
    world = World(seed, nodes=1 + seed % 5, slots=1 + seed % 2)
    world.check, rng = check_indexes, world.random
    world.odds = {"repeat": 0.1, "failure": 0.03, "crash": rng.choice([0, 0.002, 0.02])}
    for _ in range(rng.randint(1, 3)):
        shape = {"steps": rng.randint(1, 2), "random_maps": rng.random() < 0.5}
        SimulatedJob(world, rng.randint(1, 10), rng.randint(0, 4), **shape)
    doomed = SimulatedJob(world, 3, 2)
    world.after(rng.uniform(0, 30), lambda: world.event(lambda s: s.kill(doomed.id, world.now)))
    for _ in range(rng.randrange(30)):
        world.after(rng.uniform(0, 60), lambda: strike(world))
    world.run_for(60)
    world.odds = {}
    world.finish()
    world.run_for(3 * LOST_S)

    for job in world.jobs.values():
        if job is doomed and job.status.state == JobStatus.KILLED:
            assert not job.committed
        else:
            check_one_winner_for_each_task(job)
    assert not any(worker.jobs or worker.running for worker in world.living())


@pytest.mark.parametrize("maps", [1, 4, 16])
def test_four_nodes_on_two_cores_run_every_map_locally_and_never_idle(maps):
    for seed in range(20):
        world = World(seed, nodes=4, machine="laptop", cores=2)
        job = SimulatedJob(world, maps, 1, task_s=8)
        world.finish()
        assert job.counters["DATA_LOCAL_MAPS"] == job.counters["TOTAL_LAUNCHED_MAPS"] == maps
        launched = [attempt for attempt in job.attempts() if attempt.kind == MAP]
        last_start = max(attempt.started_at for attempt in launched)
        for moment in (each.ended_at for each in launched if each.ended_at < last_start):
            assert sum(each.started_at <= moment < each.ended_at for each in launched) >= 2


@pytest.mark.parametrize(("task_cores", "most"), [(1, 2), (0.3, 4)])
def test_a_machine_runs_more_maps_than_it_has_cores_only_if_they_leave_some_idle(task_cores, most):
    for seed in range(5):
        world = World(seed, nodes=4, heartbeat_s=0.25, machine="laptop", cores=2)
        world.task_cores = task_cores
        job = SimulatedJob(world, 16, 1, task_s=8)
        world.run_for(1)
        for _ in range(20):
            world.run_for(1)
            assert len(world.scheduler.jobs[job.id].ledger.running) == most
        small = SimulatedJob(world, 1, 1, task_s=1)
        world.finish()
        assert small.seconds < 3
        assert job.counters["DATA_LOCAL_MAPS"] == job.counters["TOTAL_LAUNCHED_MAPS"] == 16


def test_a_frozen_node_does_not_keep_a_core_of_its_machine():
    world = World(0, nodes=4, heartbeat_s=0.25, machine="laptop", cores=2)
    world.task_cores = 1
    SimulatedJob(world, 16, 1, task_s=8)
    world.run_for(1)
    next(worker for worker in world.living() if worker.running).cut = True
    world.run_for(2)
    assert sum(bool(worker.running) for worker in world.living() if not worker.cut) >= 2


def test_a_large_cluster_does_not_try_every_worker_for_packages_that_none_can_install():
    world = World(0, nodes=50)
    for worker in world.living():
        worker.unfit, worker.slowness = True, 1000
    job = SimulatedJob(world, 4, 1)
    world.finish()
    assert job.status.failure.message.startswith("no such package")
    assert len(job.attempts()) < 10


def test_a_worker_that_joins_mid_job_gets_tasks():
    world = World(0, nodes=3, machine="laptop", cores=2)
    job = SimulatedJob(world, 40, 1)
    world.run_for(5)
    late = SimulatedWorker(world, "late", machine="laptop", cores=2)
    world.finish()
    assert sum(attempt.worker == late.id for attempt in job.attempts()) >= 5


@pytest.mark.parametrize("seed", range(10))
def test_workers_that_lack_a_package_are_tried_once_and_cost_no_failure(seed):
    world = World(seed, nodes=8)
    world.check = check_indexes
    unfit = world.random.sample(world.living(), 7 - seed % 5)
    for worker in unfit:
        worker.unfit = True
    jobs = [SimulatedJob(world, 12, 3, steps=2) for _ in range(2)]
    world.finish()
    for job in jobs:
        check_one_winner_for_each_task(job)
        assert not job.counters["NUM_FAILED_MAPS"] and not job.counters["NUM_FAILED_REDUCES"]
        tries = Counter(attempt.worker for attempt in job.attempts())
        assert max(tries[worker.id] for worker in unfit) == 1


@pytest.mark.parametrize("fit_for_s", [0, 10])
def test_a_job_fails_when_no_worker_with_its_packages_is_left(fit_for_s):
    world = World(0, nodes=6)
    last, *others = world.living()
    for worker in others:
        worker.unfit = True
    last.unfit = not fit_for_s
    job = SimulatedJob(world, 40, 1)
    if fit_for_s:
        world.after(fit_for_s, last.die)
    world.finish()
    assert job.status.failure.message.startswith("no such package")
    assert job.seconds < fit_for_s + 3
    assert bool(job.counters["TOTAL_LAUNCHED_MAPS"]) == bool(fit_for_s)


def test_jobs_share_slots_equally_and_a_small_one_starts_at_once():
    world = World(0, nodes=4, slots=2)
    first = SimulatedJob(world, 200, 0)
    world.run_for(3)
    second = SimulatedJob(world, 200, 0)
    world.run_for(10)
    assert [len(world.scheduler.jobs[job.id].ledger.running) for job in (first, second)] == [4, 4]

    world = World(0, nodes=4)
    SimulatedJob(world, 8, 0, task_s=1000)
    world.run_for(3)
    small = SimulatedJob(world, 1, 1, task_s=1)
    world.run_until(lambda: small.status)
    assert small.seconds < 3


def test_tasks_share_a_workers_memory():
    world = World(0, nodes=1, slots=16)
    job = SimulatedJob(world, 40, 0)
    world.run_for(1)
    assert len(world.scheduler.jobs[job.id].ledger.running) == 4096 // 512


@pytest.mark.parametrize(("maps", "reducers", "task_s"), [(4, 1, 1.5), (16, 1, 6), (40, 4, 0.7)])
def test_backups_hide_a_slow_node_and_a_calm_job_has_none(maps, reducers, task_s):
    def run(seed, slowness):
        world = World(seed, nodes=4, heartbeat_s=0.25)
        world.living()[seed % 4].slowness = slowness
        job = SimulatedJob(world, maps, reducers, task_s=task_s)
        world.finish()
        return job

    for seed in range(8):
        calm, slowed = run(seed, 1), run(seed, 10)
        assert not any(attempt.backup for attempt in calm.attempts())
        # What three nodes need for the work of four, and one more wave to redo a task.
        waves = math.ceil(maps / 3) + math.ceil(reducers / 3) + 1
        assert slowed.seconds < 1.1 * waves * task_s + 1


def test_a_node_that_keeps_failing_rests_and_then_gets_another_chance():
    world = World(0, nodes=4)
    bad = world.living()[0]
    bad.broken = True
    job = SimulatedJob(world, 30, 0)
    world.finish()
    assert sum(attempt.worker == bad.id for attempt in job.attempts()) == 3
    assert world.scheduler.fleet.statuses()[0].state == WorkerStatus.RESTING
    world.run_for(REST_S)
    assert world.scheduler.fleet.statuses()[0].state == WorkerStatus.LIVE


@pytest.mark.parametrize("fault", ["restart", "broken stream"])
def test_work_that_still_exists_is_not_done_again(fault):
    world = World(0, nodes=4, heartbeat_s=0.2)
    job = SimulatedJob(world, 40, 4, task_s=5)
    world.run_for(22)
    world.crash() if fault == "restart" else world.event(lambda s: drop(world))
    world.finish()
    check_one_winner_for_each_task(job)
    redone = job.counters["TOTAL_LAUNCHED_MAPS"] - 40
    assert redone == 0 if fault == "restart" else redone <= 2


def drop(world):
    link = world.living()[0].link
    link.open = False
    world.broke(link)


def test_silence_loses_a_worker_unless_the_coordinator_itself_was_paused():
    world = World(0, nodes=2)
    live, (silent, other) = world.scheduler.fleet.live, world.living()
    world.scheduler.tick(world.now + 2 * LOST_S)
    assert set(live) == {silent.id, other.id}
    silent.cut = True
    world.run_for(LOST_S - 1)
    assert silent.id in live
    world.run_for(2)
    assert set(live) == {other.id}


def test_map_output_that_every_reducer_has_read_is_not_computed_again():
    world = World(0, nodes=4)
    job = SimulatedJob(world, 8, 1, task_s=10)
    world.run_until(lambda: any(attempt.kind == REDUCE for attempt in job.attempts()))
    world.run_for(5)
    next(worker for worker in world.living() if not worker.running).die()
    world.finish()
    check_one_winner_for_each_task(job)
    assert job.counters["TOTAL_LAUNCHED_MAPS"] == 8


def test_reducers_hold_no_slot_while_maps_run_and_start_where_their_input_was_fetched():
    world = World(0, nodes=4)
    job = SimulatedJob(world, 20, 4)
    world.run_for(5)
    homes = world.scheduler.jobs[job.id].step.homes
    expected = {index: worker.id for worker, indexes in homes.items() for index in indexes}
    assert all(world.workers[worker.id].sources[job.id] for worker in homes)
    world.finish()
    maps, reducers = ([a for a in job.attempts() if a.kind == kind] for kind in (MAP, REDUCE))
    assert min(each.started_at for each in reducers) >= max(each.ended_at for each in maps)
    assert {each.index: each.worker for each in reducers} == expected


def test_the_cost_of_a_decision_grows_neither_with_the_job_nor_with_the_cluster():
    def calls_for_each_task(nodes, maps):
        world, calls = World(0, nodes, heartbeat_s=4), Counter()

        def count(frame, event, _):
            calls["coordinator" in frame.f_code.co_filename and event == "call"] += 1

        job = SimulatedJob(world, maps, 0)
        sys.setprofile(count)
        try:
            world.finish()
        finally:
            sys.setprofile(None)
        assert job.counters["DATA_LOCAL_MAPS"] >= 0.9 * maps
        return calls[True] / maps

    assert calls_for_each_task(100, 2000) < 1.2 * calls_for_each_task(10, 200)
