"""What the job commands share: their common options, and following a job to its end."""

import json
import re
import signal
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click

from mrcluster.client.handle import JobHandle, counters_of
from mrcluster.client.progress import ProgressLine
from mrcluster.client.site import Site
from mrcluster.client.wording import columns, count, duration, printable
from mrcluster.job.errors import JobFailedError, MRClusterError, describe
from mrcluster.proto.job_pb2 import Attempt, JobStatus
from pyhdfs_lite.errors import UnavailableError

PROFILED_LINES = 15
_HADOOP_GROUP = re.compile(r"org\.apache\.hadoop\.[\w.]*\.(\w+)Counter")

site_option = click.option(
    "--local/--cluster",
    default=None,
    help="On this machine alone, or on the cluster. The default is the cluster, if one is set up.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
id_argument = click.argument("job_id", metavar="ID")


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def site_for_a_job(local: bool | None) -> Iterator[Site]:
    try:
        with Site(local) as site:
            yield site
    except UnavailableError as error:
        if site.embedded:
            raise
        raise MRClusterError(f"{error}\nOr give --local, to run on this machine's files.") from None


def say_where_to_watch(handle: JobHandle) -> None:
    if not handle.site.embedded:
        from mrcluster.launch.connection import WebSettings

        if url := handle.site.settings.section("web", WebSettings).url:
            number = int(handle.id.rpartition("_")[2])
            say(f"Watch it at {url}/jobs/{handle.id} (`mrctl ui {number}` opens it, signed in).")


def follow(handle: JobHandle, as_json: bool, owned: bool) -> None:
    """Show progress, then the outcome. An interrupt kills a job that is `owned`."""
    problem = None
    try:
        with _killing_on_interrupt(handle) if owned else nullcontext():
            _wait(handle)
    except MRClusterError as error:
        problem = str(error)
        raise
    finally:
        if as_json:
            click.echo(report(handle, problem))
    status = handle.last_status
    if not as_json:
        say(counter_lines(status))
    if status.bad_records:
        say(f"Skipped {count(status.bad_records, 'bad record')}: see {handle.output}/_bad")
    if _wrote_nothing(status):
        say(
            "The job read records and wrote none. Emit them with `yield`: what tasks print is "
            f"in `{handle.site.command('logs', handle.id)}`."
        )
    where = "in the store at" if handle.place.kind == "store" else "on this machine, in"
    took = duration(status.ended_at - status.submitted_at)
    say(f"{handle.id} succeeded in {took}. The output is {where} {handle.output}")
    if status.local_output and not owned:
        say(f"If the command that started the job still ran, it moved it to {status.local_output}")


def _wrote_nothing(status: JobStatus) -> bool:
    has_read = any(each.name == "MAP_INPUT_RECORDS" and each.value for each in status.counters)
    return has_read and not status.steps[-1].output_bytes


def _wait(handle: JobHandle) -> None:
    say(f"{handle.id} ({printable(handle.last_status.name)}) runs on {handle.site}.")
    say_where_to_watch(handle)
    try:
        with ProgressLine() as line:
            handle.wait(line.show)
    except JobFailedError as error:
        raise MRClusterError(f"the job failed.\n{error}\n\n{handle.failure_advice()}") from None
    except UnavailableError as error:
        raise MRClusterError(
            f"{error}\nThe job carries on when the cluster is back, and writes to "
            f"{handle.last_status.output} in the store. "
            f"To follow it: {handle.site.command('job', handle.id)} --wait"
        ) from None


@contextmanager
def _killing_on_interrupt(handle: JobHandle) -> Iterator[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say(f"Ending {handle.id}. To leave without waiting for that, press Ctrl-C again.")
        status = handle.kill()
        if status.state == JobStatus.SUCCEEDED:
            say(f"It had already succeeded, with its output at {status.output}")
        else:
            say("It was killed, and wrote no output.")
        raise


def counter_lines(status: JobStatus) -> str:
    """The engine's own have short headings, and are left out where they are zero."""
    blocks = []
    for group, counters in counters_of(status).items():
        ours = _HADOOP_GROUP.fullmatch(group)
        if rows := [(name, f"{value:,}") for name, value in counters.items() if value or not ours]:
            heading = f"{ours[1]} counters" if ours else printable(group)
            blocks.append(f"{heading}\n{columns(rows, '  ')}")
    return "\n".join(blocks)


def profile_lines(attempts: Iterable[Attempt]) -> str:
    """Empty unless the job was profiled."""
    seconds: Counter[str] = Counter()
    for attempt in attempts:
        if attempt.state == Attempt.SUCCEEDED:
            seconds.update(dict(attempt.result.seconds_by_line))
    if not seconds:
        return ""
    from mrcluster.task.profiling import advice

    rows = [
        (duration(spent), f"{spent / seconds.total():.0%}", printable(line))
        for line, spent in seconds.most_common(PROFILED_LINES)
    ]
    heading = "Time by line, with waiting, summed over tasks"
    return f"{heading}\n{columns(rows, '  ')}\n{advice(seconds)}".rstrip()


def summary(status: JobStatus) -> dict[str, Any]:
    return {
        "id": status.id,
        "state": JobStatus.State.Name(status.state),
        "name": status.name,
        "user": status.user,
        "output": status.local_output or status.output,
        "submitted_at": status.submitted_at,
        "ended_at": status.ended_at or None,
        "error": describe(status.failure) if status.state == JobStatus.FAILED else None,
        "counters": counters_of(status),
    }


def report(handle: JobHandle, problem: str | None = None) -> str:
    """SUCCEEDED means that the output is where it was asked for."""
    facts = summary(handle.last_status)
    if handle.last_status.state == JobStatus.SUCCEEDED and handle.awaits_copy:
        facts["state"], problem = "FAILED", problem or "The output was not copied to this machine."
        facts["output"] = handle.last_status.output
    return json.dumps(facts | {"error": facts["error"] or problem}, indent=2)
