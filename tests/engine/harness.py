"""Runs a job's tasks one after another in this process, through the real files and formats."""

import contextlib
import io
import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from unittest import mock

from mrcluster import JobFailedError, formats
from mrcluster.formats.base import BadRecord, Part
from mrcluster.formats.local import local_input
from mrcluster.formats.results import read_pairs
from mrcluster.formats.streams import Reader
from mrcluster.job.package import package, unpack
from mrcluster.job.settings import JobSettings
from mrcluster.proto import task_pb2 as pb
from mrcluster.task import mapfile, runner
from mrcluster.task.buffer import MapBuffer
from mrcluster.task.environment import Run, TaskEnvironment
from mrcluster.task.merging import RunMerger


@dataclass
class Result:
    files: dict = field(default_factory=dict)
    counters: Counter = field(default_factory=Counter)
    plans: list = field(default_factory=list)
    pairs: list = field(default_factory=list)
    """Read back from the main output, if its format can be."""

    @property
    def text(self):
        return b"".join(v for k, v in sorted(self.files.items()) if k.startswith("part")).decode()


class Pickles(formats.OutputFormat):
    """Keeps the exact objects, so that a test can see their types."""

    def encode(self, key, value):
        import pickle

        return pickle.dumps((key, value))

    def read_back(self, part):
        import pickle

        stream = io.BytesIO(part.stream.read())
        with contextlib.suppress(EOFError):
            while True:
                yield pickle.load(stream)


@contextlib.contextmanager
def cramped(size_bytes):
    """Shrinks every buffer, so that a few records spill, span frames and merge in passes."""

    def small_buffer(step, state, partitioning, _, write_run):
        return MapBuffer(step, state, partitioning, size_bytes * 4, write_run)

    def small_merger(runs, _, *rest):
        return RunMerger(runs, 16 * 30_000, *rest)

    with (
        mock.patch("mrcluster.task.map_task.MapBuffer", small_buffer),
        mock.patch("mrcluster.task.reduce_task.RunMerger", small_merger),
        mock.patch("mrcluster.columns.frames.FRAME_BYTES", size_bytes),
        mock.patch("mrcluster.task.reducing._OBJECT_BYTES", size_bytes),
        mock.patch("mrcluster.task.reducing._COLUMN_BYTES", size_bytes),
        mock.patch("mrcluster.columns.buffers._MANY_ROWS", 2),
        mock.patch("mrcluster.columns.sorting._FEW_TIES", 2),
        mock.patch("mrcluster.task.combining._MANY_KEYS", 2),
        mock.patch("mrcluster.task.collector._FIRST_ROWS", 2),
        mock.patch("mrcluster.task.collector._MOST_ROWS", 7),
    ):
        yield


def run(job, inputs, settings=None, block_size=64 << 20, after_maps=None, **packaging):
    """`inputs` is one file's content, or contents by file name (`source=name` for a source)."""
    inputs = inputs if isinstance(inputs, dict) else {"input.txt": inputs}
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.chdir(os.getcwd()),
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch.object(runner, "gc"),
    ):
        root, files = Path(name), []
        for label, content in inputs.items():
            source, _, file = label.rpartition("=")
            (root / file).write_bytes(content.encode() if isinstance(content, str) else content)
            files.append(local_input(root / file, block_size, source, name=file))
        packed = package(job, settings, **packaging)
        unpack(packed.archive, root / "job")
        result, total = Result(), sum(file.size for file in files)
        for step in range(packed.spec.steps):
            out = root / f"out-{step}"
            task = partial(_task, root, out, result, packed.spec, step)
            plan = task("p", 0, plan=pb.PlanWork(files=files, job_input_bytes=total)).plan
            result.plans.append(plan)
            for index, split in enumerate(plan.splits):
                task("m", index, map=pb.MapWork(split=split, partitioning=plan.partitioning))
            maps = [root / f"{step}-m-{index}.out" for index in range(len(plan.splits))]
            if after_maps:
                after_maps(maps)
            for index in range(plan.partitioning.reducers):
                runs = [
                    Run(number, path, *extent)
                    for number, path in enumerate(maps)
                    for extent in mapfile.extents(path, index)
                ]
                task("r", index, runs, reduce=pb.ReduceWork(partitioning=plan.partitioning))
            files = [local_input(path, block_size) for path in sorted(out.glob("part*"))]
        written = {str(path.relative_to(out)): path for path in out.rglob("*") if path.is_file()}
        result.files = {name: path.read_bytes() for name, path in written.items()}
        openers = [(name, partial(path.open, "rb")) for name, path in written.items()]
        if type(formats.resolve(job.output_format, "output")).read_back is not (
            formats.OutputFormat.read_back
        ):
            result.pairs = list(read_pairs(job, openers, packed.spec.settings))
        return result


def _task(root, out, result, spec, step, kind, index, runs=(), **work):
    def create(name):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        return (out / name).open("xb")

    name = f"{step}-{kind}-{index}"
    env = TaskEnvironment(root / "job", root / name, None, create, root / f"{name}.out", runs)
    answer = runner.run_task(pb.Task(job=spec, step=step, index=index, **work), env)
    if answer.HasField("failure"):
        raise JobFailedError(answer.failure)
    result.counters.update({counter.name: counter.value for counter in answer.counters})
    return answer


def records(input_format, content, name="input", **options):
    """The `(key, value)`s that a mapper would get."""
    from mrcluster import Job

    inputs = content if isinstance(content, dict) else {name: content}
    return run(Job(input_format=input_format, output_format=Pickles), inputs, **options).pairs


def read(format, data, as_objects):
    """The pairs and bad records of one file, straight from its format."""
    stream = Reader(io.BytesIO(data), None, len(data))
    found = []
    for batch in format.batches(Part("input", stream, JobSettings(), as_objects=as_objects)):
        found += [batch] if isinstance(batch, BadRecord) else zip(*batch.objects(), strict=True)
    return found
