"""Running jobs and looking after them from Python. docs/jobs.md describes these calls."""

from collections.abc import Sequence
from typing import Any

from mrcluster.api.job import FilePath, Job
from mrcluster.client.handle import JobHandle
from mrcluster.client.inputs import Inputs
from mrcluster.client.progress import ProgressLine
from mrcluster.client.site import Site
from mrcluster.client.submission import Options, start
from mrcluster.proto.job_pb2 import JobStatus

__all__ = ["JobHandle", "get_job", "jobs", "run", "submit"]


def submit(
    job: Job, inputs: Inputs, output: FilePath, *, local: bool | None = None, **options: Any
) -> JobHandle:
    """Start a job and return at once. `options` are the fields of `Options`."""
    with Site(local) as site:
        site.warm_up()
        return start(site, job, inputs, output, Options(**options))


def run(
    job: Job,
    inputs: Inputs,
    output: FilePath,
    *,
    local: bool | None = None,
    progress: bool = False,
    **options: Any,
) -> JobHandle:
    """Run a job to its end. An interrupt kills it."""
    with Site(local) as site:
        site.warm_up()
        handle = start(site, job, inputs, output, Options(**options))
        try:
            with ProgressLine(enabled=progress) as line:
                return handle.wait(line.show)
        except KeyboardInterrupt:
            handle.kill()
            raise


def get_job(job_id: str | int, *, local: bool | None = None) -> JobHandle:
    """A job that is running or in the history, by its id or the id's last number."""
    with Site(local) as site:
        return JobHandle(site, site.engine.job(str(job_id)))


def jobs(limit: int = 0, *, local: bool | None = None) -> Sequence[JobStatus]:
    """Newest first."""
    with Site(local) as site:
        return site.engine.jobs(limit)
