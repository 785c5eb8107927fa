import json
import time
from collections.abc import Iterator, Sequence
from typing import Any

import click

from mrcluster import client
from mrcluster.cli import following
from mrcluster.client.handle import JobHandle
from mrcluster.client.progress import describe_progress
from mrcluster.client.wording import columns, count, duration, printable, size
from mrcluster.job.errors import describe
from mrcluster.proto.job_pb2 import Attempt, JobStatus, TaskKind

SHOWN_ATTEMPTS = 20


@click.command("job")
@following.id_argument
@click.option("--wait", is_flag=True, help="Follow it to its end. Ctrl-C leaves it running.")
@click.option("--all", "every", is_flag=True, help="List every attempt, however many there are.")
@following.site_option
@following.json_option
def command(job_id: str, wait: bool, every: bool, local: bool | None, as_json: bool) -> None:
    """Show a job's tasks and counters, its largest keys, and where its time went.

    ID is a job's id, or the number at its end.
    """
    handle = client.get_job(job_id, local=local)
    status = handle.last_status
    if wait:
        following.follow(handle, as_json, owned=False)
    elif as_json:
        details = {
            "attempts": list(map(_as_json, handle.attempts())),
            "largest_keys": [{"key": k.key, "values": k.values} for k in status.largest_keys],
            "seconds_by_phase": dict(status.seconds_by_phase),
        }
        click.echo(json.dumps(following.summary(status) | details, indent=2))
    else:
        click.echo("\n\n".join(filter(None, _sections(handle, every))))


def _sections(handle: JobHandle, every: bool) -> Iterator[str]:
    status = handle.last_status
    state = f"{handle.state} after {duration(_seconds(status.submitted_at, status.ended_at))}"
    progress = describe_progress(status) if status.state == JobStatus.RUNNING else ""
    facts = [
        ("name", status.name),
        ("user", status.user),
        ("output", status.local_output or status.output),
    ]
    if status.local_output:
        facts.append(("by way of", f"{status.output} in the store"))
    yield f"{status.id}  {state}  {progress}".rstrip() + "\n" + columns(facts, "  ")
    if status.state == JobStatus.FAILED:
        yield f"{describe(status.failure)}\n{handle.failure_advice()}"
    steps = [
        (
            number,
            f"{step.maps.done}/{step.maps.total}",
            f"{step.reduces.done}/{step.reduces.total}",
            *map(size, (step.input_bytes, step.shuffle_bytes, step.output_bytes)),
        )
        for number, step in enumerate(status.steps, 1)
    ]
    yield _table("Steps", ("STEP", "MAPS", "REDUCES", "READ", "SHUFFLED", "WRITTEN"), steps)
    attempts = handle.attempts()
    yield _attempts(attempts, every)
    phases = sorted(status.seconds_by_phase.items(), key=lambda phase: -phase[1])
    total_s = sum(status.seconds_by_phase.values()) or 1
    times = [(name, duration(seconds), f"{seconds / total_s:.0%}") for name, seconds in phases]
    yield _table("Time, summed over tasks", ("PHASE", "TIME", "SHARE"), times)
    yield following.profile_lines(attempts)
    keys = [(f"{each.values:,}", each.key) for each in status.largest_keys]
    title = "Largest keys, by the values that reached a reducer"
    if any(each.name == "COMBINE_INPUT_RECORDS" and each.value for each in status.counters):
        title += " (after combining, so one value may stand for many records)"
    yield _table(title, ("VALUES", "KEY"), keys)
    yield following.counter_lines(status)


def _table(title: str, heading: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return f"{title}\n{columns([heading, *rows], '  ')}" if rows else ""


def _seconds(started_at: float, ended_at: float) -> float:
    return (ended_at or time.time()) - started_at


def _attempts(attempts: Sequence[Attempt], every: bool) -> str:
    def dullness(each: Attempt) -> tuple[bool, bool, float]:
        failed, succeeded = each.state == Attempt.FAILED, each.state == Attempt.SUCCEEDED
        return not failed, succeeded, -_seconds(each.started_at, each.ended_at)

    shown, title = attempts, "Attempts"
    if len(attempts) > SHOWN_ATTEMPTS and not every:
        shown = sorted(sorted(attempts, key=dullness)[:SHOWN_ATTEMPTS], key=lambda a: a.serial)
        title = f"The troubled and the slowest of {count(len(attempts), 'attempt')} (see --all)"
    rows = [
        (
            each.id,
            Attempt.State.Name(each.state),
            each.node,
            duration(_seconds(each.started_at, each.ended_at)),
            size(each.input_bytes),
            size(each.output_bytes),
            _notes(each),
        )
        for each in shown
    ]
    return _table(title, ("ATTEMPT", "STATE", "NODE", "TIME", "IN", "OUT", "NOTES"), rows)


def _notes(attempt: Attempt) -> str:
    notes = [
        "local" if attempt.local else "",
        "backup" if attempt.backup else "",
        f"{attempt.progress.fraction:.0%}" if attempt.state == Attempt.RUNNING else "",
        attempt.progress.status,
        attempt.result.failure.message.partition("\n")[0],
    ]
    return printable("; ".join(filter(None, notes)))[:100]


def _as_json(attempt: Attempt) -> dict[str, Any]:
    plain = ("id", "step", "index", "node", "local", "backup", "input_bytes", "output_bytes")
    failed = attempt.result.HasField("failure")
    return {name: getattr(attempt, name) for name in plain} | {
        "kind": TaskKind.Name(attempt.kind),
        "state": Attempt.State.Name(attempt.state),
        "started_at": attempt.started_at,
        "ended_at": attempt.ended_at or None,
        "status": attempt.progress.status,
        "error": describe(attempt.result.failure) if failed else None,
    }
