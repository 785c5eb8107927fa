"""Running one task from start to end."""

from __future__ import annotations

import gc
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from pathlib import Path

import pyarrow as pa

from mrcluster.api.job import Job
from mrcluster.job.errors import JobDefinitionError, MRClusterError
from mrcluster.job.package import open_job
from mrcluster.proto.task_pb2 import Location, Progress, Task, TaskResult
from mrcluster.task import counters, no_pandas, planning
from mrcluster.task.assignment import Assignment
from mrcluster.task.environment import TaskEnvironment
from mrcluster.task.faults import USER_ERRORS, TaskFailure, code_failure, engine_work
from mrcluster.task.map_task import MapTask
from mrcluster.task.phases import phase
from mrcluster.task.profiling import profiled
from mrcluster.task.reduce_task import run_reduce

_jobs: dict[Path, Job] = {}


def run_task(task: Task, env: TaskEnvironment) -> TaskResult:
    """A failure of the job or of its surroundings is in the result, not raised."""
    return replay_task(task, env, None, False)


def replay_task(
    task: Task, env: TaskEnvironment, location: Location | None, debug: bool
) -> TaskResult:
    """With a `location` in a file, map only that record. With `debug`, open pdb on a failure."""
    try:
        with engine_work(), _in_working_folder(env):
            work = Assignment(_load(task, env.code_dir), task, env)
            result = TaskResult()
            with profiled(result) if work.settings.profile else nullcontext():
                if task.HasField("plan"):
                    with phase(result, "plan"):
                        result.plan.CopyFrom(planning.plan(work))
                elif task.HasField("map"):
                    MapTask(work, result, location if location and location.file else None).run()
                else:
                    run_reduce(work, result)
            result.counters.extend(counters.report(work.state))
            return result
    except TaskFailure as ended:
        if debug:
            import pdb

            pdb.post_mortem((ended.__cause__ or ended).__traceback__)
        failure = ended.failure
        for base, name in product((env.code_dir.resolve(), env.code_dir), ("code", "files")):
            failure.traceback = failure.traceback.replace(f"{base}/{name}/", "")
        return TaskResult(failure=failure)
    finally:
        env.monitor.probe = Progress
        pa.default_memory_pool().release_unused()


@contextmanager
def _in_working_folder(env: TaskEnvironment) -> Iterator[None]:
    folder = env.scratch_dir / "work"
    folder.mkdir(parents=True, exist_ok=True)
    for side_file in (env.code_dir / "files").iterdir():
        (folder / side_file.name).symlink_to(side_file.absolute())
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(env.code_dir)


def _load(task: Task, code_dir: Path) -> Job:
    if code_dir not in _jobs:
        # Tasks run side by side, and threads would make float sums differ from run to run.
        pa.set_cpu_count(1)
        try:
            _jobs[code_dir] = open_job(task.job, code_dir)
            for name in task.job.imports:
                if not importlib.util.find_spec(name):
                    raise ModuleNotFoundError(name=name)
        except ModuleNotFoundError as error:
            _jobs.pop(code_dir, None)
            raise JobDefinitionError(
                f"The job imports `{error.name}`, which this worker does not have. List its "
                "package in a file and give --requirements FILE, or install it on every worker."
            ) from error
        except MRClusterError:
            raise
        except USER_ERRORS as error:
            failure = code_failure("job's top-level code", error)
            if isinstance(error, FileNotFoundError):
                failure.failure.message += " Tasks see only files that are shipped with --file."
            raise failure from error
        if "pandas" not in task.job.imports:
            no_pandas.spare_the_import()
        # The collector's lists would start a collection every few hundred pairs.
        gc.freeze()
        gc.set_threshold(100_000)
    return _jobs[code_dir]
