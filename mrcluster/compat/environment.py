"""The environment variables by which Hadoop tells a script about its job and its task."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from mrcluster.api.code import Role
from mrcluster.api.context import Context
from mrcluster.compat.conf import NEW_NAMES, StepConf
from mrcluster.job.settings import NAMES, JobSettings

_LONGEST_VALUE = 100_000
"""Linux starts no program that has a variable of over 128 KiB."""
_SYNONYMS: list[tuple[str, ...]] = [
    *(tuple(each.metadata["names"]) for each in fields(JobSettings)),
    *NEW_NAMES.items(),
    ("mapreduce.job.id", "mapred.job.id"),
    ("mapreduce.job.local.dir", "job.local.dir"),
    ("mapreduce.task.id", "mapred.tip.id"),
    ("mapreduce.task.attempt.id", "mapred.task.id"),
    ("mapreduce.task.ismap", "mapred.task.is.map"),
    ("mapreduce.task.partition", "mapred.task.partition"),
    ("mapreduce.map.input.file", "map.input.file"),
    ("mapreduce.map.input.start", "map.input.start"),
    ("mapreduce.map.input.length", "map.input.length"),
]


def variables(conf: StepConf, role: Role, context: Context) -> dict[str, str]:
    """What to add to the task's own environment."""
    temporary = Path("tmp" if not Path("tmp").is_symlink() else ".tmp").absolute()
    temporary.mkdir(exist_ok=True)
    properties = {**context.params, **conf.properties, **_of_task(role, context)}
    for names in _SYNONYMS:
        if known := [properties[name] for name in names if name in properties]:
            properties |= dict.fromkeys(names, known[0])
    # Last on the path, it gives `python` and `python3` a meaning on a worker that has neither.
    path = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    return {**_as_variables(properties), "PATH": path, "TMPDIR": str(temporary), **conf.variables}


def _of_task(role: Role, context: Context) -> dict[str, str]:
    task_id = context.attempt_id.replace("attempt", "task", 1).rpartition("_")[0]
    properties: dict[str, object] = {
        "mapreduce.job.id": "_".join(["job", *task_id.split("_")[1:3]]),
        "mapreduce.job.local.dir": os.getcwd(),
        "mapreduce.task.id": task_id,
        "mapreduce.task.attempt.id": context.attempt_id,
        "mapreduce.task.ismap": "false" if role == "reducer" else "true",
        "mapreduce.task.partition": context.task_index,
        NAMES["reducers"]: context.reducers,
    }
    if role != "reducer":
        start, length = context.input_range
        properties["mapreduce.map.input.file"] = context.input_file
        properties["mapreduce.map.input.start"] = start
        properties["mapreduce.map.input.length"] = length
    return {name: str(value) for name, value in properties.items()}


def _as_variables(properties: Mapping[str, str]) -> dict[str, str]:
    return {
        re.sub("[^A-Za-z0-9]", "_", name): value
        for name, value in properties.items()
        if len(os.fsencode(value)) <= _LONGEST_VALUE and "\0" not in value
    }
