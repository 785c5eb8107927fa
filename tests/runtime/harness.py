"""Running jobs straight on an engine, embedded or on a cluster, and holding their tasks."""

import glob
import itertools
import os
import textwrap
import time
import uuid
from collections import Counter
from pathlib import Path

import psutil

from mrcluster.formats.local import local_input
from mrcluster.job.errors import describe
from mrcluster.job.loading import load_job
from mrcluster.job.package import package
from mrcluster.proto.job_pb2 import Attempt, Code, JobStatus, Submission
from mrcluster.proto.task_pb2 import InputFile

BLOCK_SIZE = 4096
TEXT = "".join(f"w{n % 97} w{n % 13} line{n % 400}\n" for n in range(1500))
"""Six blocks."""

# Every job can call `arrive(name, context)`. It notes the attempt, and waits while the test holds
# `name`.
PRELUDE = """
import os, sys, time
from pathlib import Path
from mrcluster import Job, Mapper, Reducer, Step, reducers

def arrive(name, context):
    gate = Path(context.params["gate"])
    (gate / f"{name} {context.attempt_id} {os.getpid()}").touch()
    while (gate / name).exists() or (gate / f"{name}-{context.task_index}").exists():
        time.sleep(0.02)

class Words(Mapper):
    def setup(self, context):
        arrive("map", context)
    def map(self, key, value, context):
        context.counter("test", "lines").increment()
        for word in value.split():
            context.write(word, 1)

class Total(Reducer):
    def setup(self, context):
        arrive("reduce", context)
    def reduce(self, key, values, context):
        context.write(key, sum(values))
"""
WORD_COUNT = "job = Job(mapper=Words, reducer=Total)"
_numbers = itertools.count()


def wait_for(condition, timeout_s=90):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return value


def find(folder, pattern):
    """Unlike `Path.glob`, this doesn't fail when a worker removes a folder meanwhile."""
    return [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def counters(status):
    return Counter({counter.name: counter.value for counter in status.counters})


def word_counts(parts):
    lines = b"".join(parts.values()).decode().splitlines()
    return sorted((word, int(count)) for word, count in map(str.split, lines))


def expected_counts(text=TEXT):
    return sorted(Counter(text.split()).items())


class Run:
    """One job. `hold` names the gates that are shut from its start."""

    def __init__(self, place, source=WORD_COUNT, text=TEXT, *, hold=(), settings=None, **options):
        self.place, self.engine = place, place.engine
        self.name = f"job{next(_numbers)}"
        self.gate = place.folder / self.name
        self.gate.mkdir()
        self.hold(*hold)
        file = place.folder / f"{self.name}.py"
        file.write_text(PRELUDE + textwrap.dedent(source))
        settings = {f"jobs.{key}": value for key, value in (settings or {}).items()}
        packed = package(load_job(str(file)), {"gate": str(self.gate), **settings})
        self.output = options.pop("output", None) or place.path(f"{self.name}-out")
        self.submission = Submission(
            request_id=uuid.uuid4().hex,
            spec=packed.spec,
            code=Code(archive=packed.archive, requirements=options.pop("requirements", None)),
            inputs=options.pop("inputs", None) or [place.put(f"{self.name}-in", text)],
            output=self.output,
            **options,
        )
        self.id = self.engine.submit(self.submission).id

    def hold(self, *names):
        for name in names:
            (self.gate / name).touch()

    def release(self, *names):
        for name in names:
            (self.gate / name).unlink()

    def arrivals(self, name):
        """The pid of each attempt that has reached a gate."""
        found = (path.name.split() for path in self.gate.glob(f"{name} *"))
        return {attempt_id: int(pid) for _, attempt_id, pid in found}

    def await_arrivals(self, name, count=1):
        return wait_for(lambda: len(found := self.arrivals(name)) >= count and found)

    def attempts(self, **wanted):
        found = self.engine.attempts(self.id)
        return [a for a in found if all(getattr(a, k) == v for k, v in wanted.items())]

    def wait(self):
        *_, status = self.engine.watch(self.id)
        return status

    def succeeds(self):
        status = self.wait()
        assert status.state == JobStatus.SUCCEEDED, describe(status.failure)
        tasks = Counter((a.step, a.kind, a.index) for a in self.attempts(state=Attempt.SUCCEEDED))
        assert set(tasks.values()) == {1}
        assert len(tasks) == sum(1 + s.maps.total + s.reduces.total for s in status.steps)
        return status

    def fails(self):
        status = self.wait()
        assert status.state == JobStatus.FAILED
        return describe(status.failure)

    def parts(self):
        files = self.place.read(self.output)
        assert files.pop("_SUCCESS") == b""
        return files

    def log(self):
        return b"".join(log.text for log in self.engine.logs(self.id)).decode()

    def leaves_nothing(self):
        pids = {*self.arrivals("map").values(), *self.arrivals("reduce").values()}
        wait_for(lambda: all(map(is_gone, pids)) and not self.place.leftovers(self.id))


class Embedded:
    def __init__(self, engine, home, folder):
        self.engine, self.home, self.folder = engine, home, folder

    def path(self, name):
        return str(self.folder / name)

    def put(self, name, text):
        Path(self.path(name)).write_text(text)
        return local_input(Path(self.path(name)), BLOCK_SIZE)

    def exists(self, path):
        return os.path.exists(path)

    def read(self, folder):
        files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    def leftovers(self, job_id):
        return [*find(self.home, f"embedded/runs/*/{job_id}"), *self.folder.glob(".mrcluster-*")]


class OnCluster:
    def __init__(self, engine, cluster, folder):
        self.engine, self.cluster, self.folder = engine, cluster, folder
        self.client = cluster.client

    def path(self, name):
        return f"/{self.folder.name}/{name}"

    def put(self, name, text):
        with self.client.create(self.path(name), block_size=BLOCK_SIZE, overwrite=True) as writer:
            writer.write(text.encode())
        file = writer.status
        return InputFile(name=file.path, size=file.size, block_size=BLOCK_SIZE, store_id=file.id)

    def exists(self, path):
        return self.client.exists(path)

    def read(self, folder):
        files = (file.path for file in self.client.walk(folder) if not file.is_dir)
        return {path[len(folder) + 1 :]: self.client.read_bytes(path) for path in files}

    def scratch(self, node):
        return self.cluster.data_dir("worker", node) / "scratch"

    def leftovers(self, job_id):
        local = [path for n in self.cluster.nodes for path in find(self.scratch(n), f"*/{job_id}")]
        return local + [path for path in [f"/.staging/{job_id}"] if self.exists(path)]
