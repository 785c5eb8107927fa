"""The process that `replay` starts. Its folder has `code` and `failed`, and gets `result`.

Nothing of a failed job's shuffle is kept. For a reducer, or a task of a later step, the tasks
that feed it run here first, one after another.
"""

import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

import click

from mrcluster.client.loading import use_requirements
from mrcluster.client.site import Site
from mrcluster.formats.local import local_input, open_local
from mrcluster.job.errors import JobFailedError
from mrcluster.proto import task_pb2 as pb
from mrcluster.proto.job_pb2 import FailedTask
from mrcluster.task.environment import Run, TaskEnvironment
from mrcluster.task.mapfile import extents
from mrcluster.task.runner import replay_task, run_task
from pyhdfs_lite import console


class Replay:
    def __init__(self, site: Site, folder: Path, failed: FailedTask) -> None:
        self._site, self._folder, self._failed = site, folder, failed
        self._serials = itertools.count()

    def run(self, debug: bool) -> pb.TaskResult:
        task, where = self._failed.task, self._failed.failure.location
        runs: list[Run] = []
        if task.step or task.HasField("reduce"):
            print("Computing the task's input again first.", file=sys.stderr)
            files = self._input_of(task.step)
            if task.HasField("plan"):
                task.plan.CopyFrom(self._plan_work(files))
            elif task.HasField("map"):
                task.map.split.CopyFrom(self._plan(task.step, files).splits[task.index])
                where.file = where.file and os.path.basename(where.file)
            else:
                runs = _runs(self._maps(task.step, self._plan(task.step, files)), task.index)
        environment = self._environment(task.step, runs)
        return replay_task(task, environment, where if where.ByteSize() else None, debug)

    def _input_of(self, step: int) -> Sequence[pb.InputFile]:
        if step == 0:
            return self._failed.inputs
        plan = self._plan(step - 1, self._input_of(step - 1))
        maps = self._maps(step - 1, plan)
        for index in range(plan.partitioning.reducers):
            work = pb.ReduceWork(partitioning=plan.partitioning)
            self._feed(step - 1, index, _runs(maps, index), reduce=work)
        block_size = self._failed.inputs[0].block_size
        written = sorted(filter(Path.is_file, self._output_of(step - 1).glob("*")))
        return [local_input(path, block_size, name=path.name) for path in written]

    def _plan_work(self, files: Sequence[pb.InputFile]) -> pb.PlanWork:
        return pb.PlanWork(files=files, job_input_bytes=sum(f.size for f in self._failed.inputs))

    def _plan(self, step: int, files: Sequence[pb.InputFile]) -> pb.StepPlan:
        return self._feed(step, 0, plan=self._plan_work(files))[0].plan

    def _maps(self, step: int, plan: pb.StepPlan) -> list[Path]:
        return [
            self._feed(step, index, map=pb.MapWork(split=split, partitioning=plan.partitioning))[1]
            for index, split in enumerate(plan.splits)
        ]

    def _feed(
        self, step: int, index: int, runs: Sequence[Run] = (), **work: Any
    ) -> tuple[pb.TaskResult, Path]:
        task = pb.Task(job=self._failed.task.job, step=step, index=index, **work)
        environment = self._environment(step, runs)
        result = run_task(task, environment)
        if result.HasField("failure"):
            raise JobFailedError(result.failure)
        return result, environment.map_output

    def _output_of(self, step: int) -> Path:
        return self._folder / f"step-{step}"

    def _environment(self, step: int, runs: Sequence[Run]) -> TaskEnvironment:
        def open_stored(file: pb.InputFile) -> BinaryIO:
            if file.HasField("original"):
                return open_local(pb.InputFile(name=file.name, size=file.size, local=file.original))
            return cast(BinaryIO, self._site.store.open_id(file.store_id, file.size, file.name))

        def create_output(name: str) -> BinaryIO:
            path = self._output_of(step) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            return path.open("wb")

        scratch = self._folder / f"task-{next(self._serials)}"
        scratch.mkdir()
        code_dir, map_output = self._folder / "code", scratch.with_suffix(".out")
        return TaskEnvironment(code_dir, scratch, open_stored, create_output, map_output, runs)


def _runs(maps: Sequence[Path], partition: int) -> list[Run]:
    return [
        Run(index, path, *extent)
        for index, path in enumerate(maps)
        for extent in extents(path, partition)
    ]


@click.command()
@click.argument("folder", type=Path)
@click.option("--pdb", is_flag=True)
def main(folder: Path, pdb: bool) -> None:
    failed = FailedTask.FromString((folder / "failed").read_bytes())
    with Site(local=True) as site:
        if failed.code.HasField("requirements"):
            use_requirements(site, failed.code.requirements)
        try:
            result = Replay(site, folder, failed).run(pdb)
        except JobFailedError as error:
            result = pb.TaskResult(failure=error.failure)
    (folder / "result").write_bytes(result.SerializeToString())


if __name__ == "__main__":
    console.run(main)
