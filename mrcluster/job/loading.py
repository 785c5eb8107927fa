"""Finding the job in a file that the user names."""

from __future__ import annotations

import ast
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from mrcluster.api.job import Job
from mrcluster.compat.mrjob import stand_in
from mrcluster.job import importing
from mrcluster.job.errors import JobDefinitionError, MRClusterError, SettingError


class Loaded(NamedTuple):
    job: Job
    arguments: Sequence[str]
    """Loading the file with these, and no defines, gives the same job."""
    defines: Mapping[str, str]
    """Those that are left for the engine."""


def load_job(target: str, arguments: Sequence[str] = ()) -> Job:
    return load_with(target, arguments, {}).job


def load_with(target: str, arguments: Sequence[str], defines: Mapping[str, str]) -> Loaded:
    """Import `JOB.py` or `JOB.py:NAME`. `arguments` is what followed `--` on the command line.

    Of the `-D` before it, an mrjob job takes those that say how its lines are cut and ordered.
    """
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
    stand_in()
    with _explained(file, path):
        module = importing.import_file(path)
    found, name = _choose(module, file, name)
    if isinstance(found, Job):
        if arguments:
            raise SettingError(f"{file} takes no arguments after `--`. Pass them as -D key=value.")
        if key := next((key for key in defines if key.startswith("stream.")), None):
            raise SettingError(f"{key} is for Streaming and mrjob jobs, and {file} is neither.")
        job = found
    else:
        from mrcluster.compat.conf import split_properties
        from mrcluster.compat.mrjob.building import build

        own, defines = split_properties(defines)
        arguments = [*(f"--jobconf={key}={value}" for key, value in own.items()), *arguments]
        with _explained(file, path, may_exit=True):
            job = build(found, name, path, list(arguments))
        name = ""  # The file holds no such job, so it travels as a pickle.
    job.origin = importing.Origin(path, name, frozenset(sys.modules.keys() - before))
    return Loaded(job, arguments, defines)


@contextmanager
def _explained(shown: str, path: Path, may_exit: bool = False) -> Iterator[None]:
    """`may_exit` is for a job's own `--help`."""
    try:
        yield
    except MRClusterError as error:
        kind = SettingError if may_exit and isinstance(error, SettingError) else JobDefinitionError
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        raise kind(f"{shown}:{lines[-1]}: {error}" if lines else f"{shown}: {error}") from None
    except (Exception, SystemExit) as error:
        if may_exit and isinstance(error, SystemExit):
            raise
        advice = "Fix that and run it again."
        if isinstance(error, ModuleNotFoundError):
            advice = (
                f"List the package of `{error.name}` in a file and give --requirements FILE, or "
                "install it here too: the job is read on this machine first."
            )
        raise JobDefinitionError(
            f"{importing.users_traceback(error)}Can't load the job file {shown}. {advice}"
        ) from None


def _choose(module: ModuleType, shown: str, name: str) -> tuple[Any, str]:
    jobs: dict[str, Any] = {k: value for k, value in vars(module).items() if isinstance(value, Job)}
    jobs = jobs or _mrjob_classes(module, name)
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


def _mrjob_classes(module: ModuleType, name: str) -> dict[str, Any]:
    """Unless one is named: those that the file runs, or else those that it defines."""
    base = getattr(sys.modules.get("mrjob.job"), "MRJob", None)
    found = {
        key: value
        for key, value in vars(module).items()
        if base and isinstance(value, type) and issubclass(value, base) and value is not base
    }
    if name or len(found) < 2:
        return found
    tree = ast.parse(Path(str(module.__file__)).read_bytes())
    calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    run = {k: v for k, v in found.items() if {f"{k}.run", f"{k}().run"} & calls}
    return run or {k: v for k, v in found.items() if v.__module__ == module.__name__} or found
