import json
import time

import click

from mrcluster import client
from mrcluster.cli.following import json_option, say, site_option, summary
from mrcluster.client.progress import describe_progress
from mrcluster.client.wording import columns, duration
from mrcluster.proto.job_pb2 import JobStatus


@click.command("jobs")
@click.option(
    "--limit", type=click.IntRange(0, 10**9), default=20, help="How many; 0 lists them all."
)
@site_option
@json_option
def command(limit: int, local: bool | None, as_json: bool) -> None:
    """List the newest jobs, running or ended."""
    jobs = client.jobs(limit, local=local)
    if as_json:
        click.echo(json.dumps([summary(job) for job in jobs], indent=2))
    elif jobs:
        heading = ("ID", "NAME", "USER", "STATE", "STARTED", "TIME", "OUTPUT OR PROGRESS")
        click.echo(columns([heading, *map(_row, jobs)]))
    else:
        say("No jobs yet. Run one with `mrctl submit`.")


def _row(job: JobStatus) -> tuple[str, ...]:
    output = job.local_output or job.output
    last = {JobStatus.RUNNING: describe_progress(job), JobStatus.SUCCEEDED: output}
    return (
        job.id,
        job.name,
        job.user,
        JobStatus.State.Name(job.state),
        time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(job.submitted_at)),
        duration((job.ended_at or time.time()) - job.submitted_at),
        last.get(job.state, ""),
    )
