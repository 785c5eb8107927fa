"""The real scheduler and journal, among simulated workers, links, a store and a clock."""

import heapq
import itertools
import random
from collections import Counter

from mrcluster.coordinator import effects
from mrcluster.coordinator.journal import Journal, Row
from mrcluster.coordinator.scheduler import TICK_S, Scheduler, job_of
from mrcluster.proto.job_pb2 import Attempt, Submission, WorkerInfo
from mrcluster.proto.task_pb2 import Failure, InputFile, JobSpec
from mrcluster.proto.worker_pb2 import Heartbeat, Hello, Outcome, Report
from pyhdfs_lite.sql import Database

LOST_S = 10
MAP_BYTES = 64 << 20


class Link:
    """A stream: in order, and until it breaks. Nothing passes while its worker is cut off."""

    def __init__(self, world, worker):
        self.world, self.worker, self.open = world, worker, True
        self._due = {"up": 0, "down": 0}

    def send(self, way, deliver, repeatable=True):
        world = self.world
        for _ in range(2 if repeatable and world.chance("repeat") else 1):
            self._due[way] = max(self._due[way], world.now + world.random.uniform(0.001, 0.02))
            world.at(self._due[way], lambda: self.open and not self.worker.cut and deliver())


class SimulatedWorker:
    def __init__(self, world, node, slots=1, machine=None, cores=None):
        self.world, self.node, self.id = world, node, f"{node}-{next(world.serial)}"
        self.info = WorkerInfo(
            id=self.id,
            node=node,
            address=self.id,
            slots=slots,
            memory_mb=4096,
            machine=machine or node,
            cores=cores or slots,
        )
        self.alive, self.cut, self.slowness, self.broken = True, False, 1, False
        self.unfit = False
        self.link, self.jobs, self.running, self.outcomes = None, {}, {}, {}
        self.sources, self.map_output = {}, {}
        world.workers[self.id] = self
        self._beat()

    def report(self, **what):
        link, report = self.link, Report(**what)
        if link and self.alive:
            link.send("up", lambda: self.world.receive(link, report), "hello" not in what)

    def hang_up(self):
        if link := self.link:
            link.open, self.link = False, None
            self.world.after(self.world.random.uniform(0, 0.5), lambda: self.world.broke(link))

    def die(self):
        self.alive = False
        self.hang_up()

    def _beat(self):
        world = self.world
        if not self.alive:
            return
        if not self.cut and not (self.link and self.link.open) and world.scheduler:
            self.link = Link(world, self)
            outcomes = self.outcomes.values()
            hello = Hello(info=self.info, jobs=self.jobs, running=self.running, outcomes=outcomes)
            self.report(hello=hello)
        beat = Heartbeat()
        for attempt_id, (started, duration) in self.running.items():
            progress = beat.attempts.add(attempt_id=attempt_id, cores=world.task_cores).progress
            progress.fraction = (world.now - started) / duration
            progress.ticks = int(world.now * 100)
        self.report(heartbeat=beat)
        world.after(world.heartbeat_s, self._beat)

    def obey(self, order):
        kind, job_id = order.WhichOneof("what"), order.job_id
        if kind == "launch":
            self._open(job_id, order.launch.task.step)
            self._launch(order.launch)
        elif kind == "sources":
            self._open(job_id, order.sources.step)
            assert all(worker.address for worker in order.sources.workers)
            for entry in order.sources.entries:
                holder = order.sources.workers[entry.worker].id
                self.sources[job_id][entry.map_index] = (holder, entry.attempt_id)
        elif kind == "step":
            self._open(job_id, order.step)
        elif kind == "kill" and order.kill in self.running:
            self._end(failed(order.kill, message="killed"))
        elif kind == "close":
            for attempt_id in [each for each in self.running if job_of(each) == job_id]:
                self._end(failed(attempt_id, message="killed"))
            self._forget(job_id)
            self.jobs.pop(job_id, None)
            self.report(closed=job_id)

    def _open(self, job_id, step):
        if step > self.jobs.get(job_id, -1):
            self._forget(job_id)
            self.jobs[job_id], self.sources[job_id] = step, {}

    def _forget(self, job_id):
        self.outcomes = {k: v for k, v in self.outcomes.items() if job_of(k) != job_id}
        self.map_output = {k: v for k, v in self.map_output.items() if job_of(k) != job_id}

    def _launch(self, launch):
        world, attempt_id = self.world, launch.task.attempt_id
        if attempt_id in self.running or attempt_id in self.outcomes:
            return
        assert world.launched.setdefault(attempt_id, self.id) == self.id, "an id was used twice"
        job = world.jobs[job_of(attempt_id)]
        duration = 0.01 if launch.task.HasField("plan") or self.broken or self.unfit else job.task_s
        duration *= world.random.uniform(0.9, 1.1) * self.slowness
        self.running[attempt_id] = (world.now, duration)
        sources = dict(self.sources[job.id]) if launch.task.HasField("reduce") else {}
        read = {}
        # A reducer has its input early on, and then no longer needs the workers that hold it.
        world.after(duration / 4, lambda: self._fetch(attempt_id, sources, read))
        world.after(duration, lambda: self._finish(job, launch, read))

    def _fetch(self, attempt_id, sources, read):
        if not self.alive or attempt_id not in self.running:
            return
        for index, (holder_id, map_attempt) in sources.items():
            holder = self.world.workers[holder_id]
            unreachable = holder is not self and (not holder.alive or holder.cut or self.cut)
            if unreachable or map_attempt not in holder.map_output:
                outcome = failed(attempt_id, kind=Failure.MAP_OUTPUT, map_index=index)
                outcome.source_unreachable = unreachable
                self._end(outcome)
                return
            read[index] = holder.map_output[map_attempt]

    def _finish(self, job, launch, read):
        world, task = self.world, launch.task
        if not self.alive or task.attempt_id not in self.running:
            return
        if self.unfit:
            outcome = failed(task.attempt_id, kind=Failure.JOB, message="no such package")
            outcome.unfit = True
            self._end(outcome)
            return
        if self.broken or world.chance("failure"):
            self._end(failed(task.attempt_id, message="the disk is on fire"))
            return
        outcome = Outcome(attempt_id=task.attempt_id, input_bytes=MAP_BYTES)
        result = outcome.result
        result.counters.add(group="test", name=task.WhichOneof("work"), value=1)
        if task.HasField("plan"):
            result.plan.partitioning.reducers = job.reducers
            for _ in range(job.maps):
                result.plan.splits.add().pieces.add(length=MAP_BYTES)
        elif task.HasField("map") and job.reducers:
            digest = b"%d" % (world.random.randrange(3) if job.random_maps else task.index)
            self.map_output[task.attempt_id] = result.map_output.digest = digest
            result.map_output.partition_bytes.append(MAP_BYTES)
        else:
            assert len(read) == (job.maps if job.reducers else 0)
            name = f"part-{task.index:05}"
            outcome.files.add(name=name, size=1, content=b"x")
            world.staged.setdefault(job.id, {})[f"{launch.staging}/{name}"] = read
        self._end(outcome)

    def _end(self, outcome):
        del self.running[outcome.attempt_id]
        self.outcomes[outcome.attempt_id] = outcome
        self.report(outcome=outcome)


def failed(attempt_id, **failure):
    outcome = Outcome(attempt_id=attempt_id)
    outcome.result.failure.CopyFrom(Failure(**failure))
    return outcome


class SimulatedJob:
    def __init__(self, world, maps, reducers, *, steps=1, task_s=2.0, random_maps=False):
        self.maps, self.reducers, self.steps = maps, reducers, steps
        self.task_s, self.random_maps = task_s, random_maps
        self.status = self.committed = None
        nodes, copies = world.store_nodes, min(3, len(world.store_nodes))
        self.holders = [tuple(world.random.sample(nodes, copies)) for _ in range(maps)]
        settings = {f"mapreduce.{kind}.maxattempts": "99" for kind in ("map", "reduce")}
        submission = Submission(
            request_id=str(next(world.serial)),
            spec=JobSpec(steps=steps, settings=settings),
            inputs=[InputFile(size=maps * MAP_BYTES)],
            output="/out",
        )
        saved = world.journal.admit(submission, "", "/.staging/{}".format, world.now)
        self.id, self._world = saved.id, world
        world.jobs[self.id] = self
        world.event(lambda scheduler: scheduler.add(saved, world.now))

    @property
    def seconds(self):
        return self.status.ended_at - self.status.submitted_at

    @property
    def counters(self):
        return Counter({counter.name: counter.value for counter in self.status.counters})

    def attempts(self):
        bodies = self._world.journal.records(self.id, effects.Record.ATTEMPT)
        return [Attempt.FromString(body) for body in bodies]


class World:
    """`odds` gives the chance of a `repeat`ed message, a task's `failure` and a `crash`."""

    def __init__(self, seed, nodes, heartbeat_s=1.0, **worker_options):
        self.random, self.serial, self.now, self._agenda = (
            random.Random(seed),
            itertools.count(),
            0.0,
            [],
        )
        self.odds, self.heartbeat_s, self.task_cores = {}, heartbeat_s, 0
        self.journal = Journal(Database(None), 100, 1 << 40)
        self.workers, self.jobs, self.launched, self.staged, self._links = {}, {}, {}, {}, {}
        self.store_nodes = [f"node{number}" for number in range(nodes)]
        self.scheduler, self.check = Scheduler(LOST_S, self.now), lambda scheduler: None
        for node in self.store_nodes:
            SimulatedWorker(self, node, **worker_options)
        self._tick()
        self.run_for(0.1)

    def chance(self, of):
        return of in self.odds and self.random.random() < self.odds[of]

    def at(self, when, action):
        heapq.heappush(self._agenda, (when, next(self.serial), action))

    def after(self, delay_s, action):
        self.at(self.now + delay_s, action)

    def run_until(self, condition, limit_s=2000):
        deadline = self.now + limit_s
        while not condition():
            assert self.now < deadline, "no progress"
            self.now, _, action = heapq.heappop(self._agenda)
            action()

    def run_for(self, seconds):
        end = self.now + seconds
        self.run_until(lambda: self.now >= end)

    def finish(self):
        self.run_until(lambda: all(job.status for job in self.jobs.values()))

    def living(self):
        return [worker for worker in self.workers.values() if worker.alive]

    def crash(self):
        """The coordinator dies, and another starts from the journal a little later."""
        if self.scheduler:
            self.scheduler, self._links = None, {}
            for worker in self.living():
                worker.hang_up()
            self.after(self.random.uniform(0, 3), self._restart)

    def receive(self, link, report):
        if report.HasField("hello") and self.scheduler:
            self._links[link.worker.id] = link
        if self._links.get(link.worker.id) is link:
            self.event(lambda scheduler: scheduler.report(link.worker.id, report, self.now))

    def broke(self, link):
        if self._links.get(link.worker.id) is link:
            del self._links[link.worker.id]
            self.event(lambda scheduler: scheduler.disconnected(link.worker.id, self.now))

    def event(self, apply):
        if not self.scheduler:
            return
        apply(self.scheduler)
        batch = self.scheduler.take_effects(self.now)
        self.check(self.scheduler)
        rows = [
            Row(each.job_id, each.kind.value, each.number, each.message.SerializeToString())
            for each in batch
            if isinstance(each, effects.Save)
        ]
        finished = [each.status for each in batch if isinstance(each, effects.Finish)]
        if batch and self.chance("crash"):
            return self.crash()
        if rows or finished:
            self.journal.write(rows, finished)
        for status in finished:
            self.jobs[status.id].status = status
        for effect in batch:
            if self.chance("crash"):
                return self.crash()
            self._carry_out(effect)

    def _carry_out(self, effect):
        scheduler = self.scheduler

        def answer(apply):
            self.after(0.005, lambda: self.scheduler is scheduler and self.event(apply))

        match effect:
            case effects.Send(worker_id, order) if link := self._links.get(worker_id):
                link.send("down", lambda: link.worker.obey(order))
            case effects.Disconnect(worker_id) if link := self._links.pop(worker_id, None):
                link.open = False
            case effects.Locate(job_id, step):
                holders = self.jobs[job_id].holders
                answer(lambda s: s.located(job_id, step, holders, self.store_nodes))
            case effects.Commit(job_id, files=files):
                assert all(each.file.content == b"x" for each in files)
                job, paths = self.jobs[job_id], [file.path for file in files]
                job.committed = job.committed or {p: self.staged[job_id][p] for p in paths}
                assert list(job.committed) == paths, "a second commit differs from the first"
                answer(lambda s: s.committed(job_id, "", self.now))
            case effects.Discard(job_id):
                self.staged.pop(job_id, None)
                answer(lambda s: s.discarded(job_id))
            case effects.Sweep():
                self._sweep()

    def _sweep(self):
        self.staged = {k: v for k, v in self.staged.items() if k in self.scheduler.jobs}

    def _restart(self):
        def load(scheduler):
            for job in self.journal.unfinished():
                scheduler.add(self.journal.load(job), self.now)
            self._sweep()

        self.scheduler = Scheduler(LOST_S, self.now)
        self.event(load)

    def _tick(self):
        self.event(lambda scheduler: scheduler.tick(self.now))
        self.after(TICK_S, self._tick)
