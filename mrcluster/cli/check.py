"""`mrctl check`."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import click

from mrcluster.cli.following import say, site_for_a_job, site_option
from mrcluster.cli.submit import named_inputs
from mrcluster.client.inputs import find_inputs
from mrcluster.client.loading import use_requirements
from mrcluster.client.submission import Options
from mrcluster.client.wording import count
from mrcluster.columns.column import shorten
from mrcluster.job.errors import MRClusterError
from mrcluster.job.loading import load_job
from mrcluster.job.package import merged_settings
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import JobSpec, Task
from mrcluster.task import checking
from mrcluster.task.assignment import Assignment
from mrcluster.task.environment import TaskEnvironment
from mrcluster.task.in_memory import Shape, among_side_files
from pyhdfs_lite.settings import parse_defines

_SHOWN = 8


@click.command("check")
@click.argument("target", metavar="JOB.py[:NAME]")
@click.argument("paths", metavar="INPUT...", nargs=-1, required=True)
@click.option("--records", type=click.IntRange(2), default=2000, help="The size of the sample.")
@click.option("-D", "defines", metavar="KEY=VALUE", multiple=True, help="As for submit.")
@click.option("--file", "files", metavar="FILE", multiple=True, help="As for submit.")
@click.option("--archive", "archives", metavar="FILE", multiple=True, help="As for submit.")
@click.option("--requirements", metavar="FILE", help="As for submit.")
@click.option("--max-bad-records", type=click.IntRange(0), metavar="N", help="As for submit.")
@click.option("--encoding", metavar="NAME", help="As for submit.")
@click.option("--recursive", is_flag=True, default=None, help="As for submit.")
@site_option
def command(
    target: str,
    paths: Sequence[str],
    records: int,
    defines: Sequence[str],
    local: bool | None,
    **flags: Any,
) -> None:
    """Run a job on a sample, on this machine, with different splits, numbers of reducers and
    combiner passes. Exits with 1, and a small example, if the answer depends on them.
    """
    options = Options(settings=parse_defines(defines), **flags)
    with site_for_a_job(local) as site, open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        if options.requirements:
            from mrcluster.worker.requirements import read_requirements

            use_requirements(site, read_requirements(Path(options.requirements)))
        job = load_job(target)
        params = merged_settings(job, options.all_settings(), site.job_defaults)
        found = find_inputs(site, named_inputs(job, paths), job.sources, JobSettings.parse(params))
        env = TaskEnvironment(
            code_dir=Path(),
            scratch_dir=Path(),
            open_stored=lambda file: cast(BinaryIO, site.store.open_id(file.store_id, file.size)),
            create_output=lambda _: io.BytesIO(),
            map_output=Path(os.devnull),
        )
        work = Assignment(job, Task(job=JobSpec(settings=params)), env)
        sample = checking.sample(work, found, records)
        if not sample:
            raise MRClusterError("The input has no records to check the job with.")
        load = partial(load_job, os.path.abspath(target))
        with among_side_files(job, flags["files"], flags["archives"]):
            finding = checking.check(load, sample, params)
            starved = finding is None and checking.starves_a_combiner(load, sample, params)
    if finding is None:
        say(
            f"On {count(len(sample), 'record')}, the answer is the same with any split, number "
            "of reducers and number of combiner passes that was tried."
        )
        if starved:
            say(
                "But keys hardly repeat in them, so the combiner was tried on copies of a record, "
                "which hide a fault such as a mean of means. Give a larger --records N."
            )
        return
    click.echo("\n".join(_report(finding)))
    sys.exit(1)


def _report(finding: checking.Finding) -> list[str]:
    has_copies = len(set(map(id, finding.records))) < len(finding.records)
    heading = f"From these records{', repeated to make a key come again' * has_copies}:"
    lines = [f"The answer depends on {finding.trial.depends_on}.", "", heading]
    lines += _listed([f"{r.file}:{r.line}: {shorten(r.value)}" for r in finding.records])
    answers = [
        [answer] if isinstance(answer, str) else [f"{shorten(k)}\t{shorten(v)}" for k, v in answer]
        for answer in (finding.expected, finding.found)
    ]
    for shape, own, other in zip(
        (checking.BASE, finding.trial.shape), answers, reversed(answers), strict=True
    ):
        shared = set(other)
        lines += [f"With {_described(shape)}:", *_listed(sorted(own, key=shared.__contains__))]
    return [*lines, "", finding.trial.advice]


def _listed(items: list[str]) -> list[str]:
    more = [f"and {len(items) - _SHOWN:,} more"] * (len(items) > _SHOWN)
    return [f"    {item}" for item in [*items[:_SHOWN], *more] or ["no output"]]


def _described(shape: Shape) -> str:
    passes = ("no combiner", "one combiner pass", "two combiner passes")[shape.combiner_passes]
    return f"{count(shape.splits, 'split')}, {count(shape.reducers, 'reducer')} and {passes}"
