"""Finding the job in a file that the user names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from mrcluster.api.job import Job
from mrcluster.job import importing
from mrcluster.job.errors import JobDefinitionError, MRClusterError, SettingError


def load_job(target: str, arguments: Sequence[str] = ()) -> Job:
    """Import `JOB.py` or `JOB.py:NAME`. `arguments` is what followed `--` on the command line."""
    file, _, name = target.rpartition(":")
    if Path(target).exists() or not (file and name.isidentifier()):
        file, name = target, ""
    if not Path(file).is_file():
        raise JobDefinitionError(
            f"The job file {file} does not exist on this machine. "
            "The order is: mrctl submit JOB.py INPUT... OUTPUT"
        )
    path = Path(file).resolve()
    before = set(sys.modules)
    module = _import(path, file)
    job, name = _choose(module, file, name)
    if arguments:
        raise SettingError(f"{file} takes no arguments after `--`. Pass them as -D key=value.")
    job.origin = importing.Origin(path, name, frozenset(sys.modules.keys() - before))
    return job


def _import(path: Path, shown: str) -> ModuleType:
    try:
        return importing.import_file(path)
    except MRClusterError as error:
        raise JobDefinitionError(f"{shown}: {error}") from None
    except (Exception, SystemExit) as error:
        advice = "Fix that and run it again."
        if isinstance(error, ModuleNotFoundError):
            advice = f"Install `{error.name}` here too: the job is read on this machine first."
        raise JobDefinitionError(
            f"{importing.users_traceback(error)}Can't load the job file {shown}. {advice}"
        ) from None


def _choose(module: ModuleType, shown: str, name: str) -> tuple[Job, str]:
    jobs = {key: value for key, value in vars(module).items() if isinstance(value, Job)}
    if not jobs:
        raise JobDefinitionError(
            f"{shown} defines no job. Add `job = Job(mapper=..., reducer=...)` at its top level."
        )
    if not name and len(set(jobs.values())) == 1:
        name = next(iter(jobs))
    if name not in jobs:
        problem = f"has no job named {name}" if name else "defines several jobs"
        choices = ", ".join(f"{shown}:{each}" for each in jobs)
        raise JobDefinitionError(f"{shown} {problem}. Name one of: {choices}")
    return jobs[name], name
