"""The list of jobs, and the pages of one job."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from mrcluster.client.wording import count
from mrcluster.coordinator.journal import UnknownJobError
from mrcluster.proto.job_pb2 import Attempt, JobStatus, Log
from mrcluster.web import flow, timeline
from mrcluster.web.rendering import ATTEMPT_STATES, Page, listing, number, seconds_of
from mrcluster.web.sources import Sources, by_number

JOBS_PER_PAGE = 50
ATTEMPTS_PER_PAGE = 100
LOGS_PER_PAGE = 25
LOG_TAIL_BYTES = 8 << 10


class LogText(NamedTuple):
    attempt_id: str
    node: str
    text: str
    is_cut: bool

    @classmethod
    def of(cls, log: Log, most_bytes: int | None = None) -> "LogText":
        shown = log.text[-most_bytes:] if most_bytes else log.text
        text = shown.decode(errors="backslashreplace")
        return cls(log.attempt_id, log.node, text, len(shown) < len(log.text))


def _page(template: str, job: JobStatus, **values: object) -> Page:
    return Page(template, {"job": job, **values}, live=job.state == JobStatus.RUNNING)


def job_list(sources: Sources, query: Mapping[str, str]) -> Page:
    skip = number(query, "skip")
    jobs = sources.engine.jobs(skip + JOBS_PER_PAGE + 1)[skip:]
    return Page("jobs", {"jobs": jobs, "skip": skip, "per_page": JOBS_PER_PAGE}, live=True)


def job(sources: Sources, query: Mapping[str, str], job_id: str) -> Page:
    status = sources.engine.job(job_id)
    attempts = list(sources.engine.attempts(status.id))
    step = min(number(query, "step") or len(status.steps), len(status.steps))
    failed = status.failed_attempt
    logs = sources.engine.logs(status.id, failed) if failed else ()
    return _page(
        "job",
        status,
        step=step,
        flow=flow.picture(status, step - 1, attempts) if step else None,
        timeline=timeline.lay_out(attempts, status.submitted_at, status.ended_at or time.time()),
        incidents=list(_incidents(status, attempts)),
        failed_logs=[LogText.of(log, LOG_TAIL_BYTES) for log in logs],
    )


def _incidents(job: JobStatus, attempts: Sequence[Attempt]) -> Iterator[tuple[str, str]]:
    """What the job has had to ride out: a filter for the list of attempts, and a sentence."""
    if lost := [each for each in attempts if each.state == Attempt.LOST]:
        nodes = listing(sorted({each.node for each in lost}, key=by_number))
        text = f"The work of {count(len(lost), 'attempt')} was lost on {nodes}."
        if job.state == JobStatus.RUNNING:
            text += " Whatever is still needed runs again."
        elif job.state == JobStatus.SUCCEEDED:
            text += " Whatever was still needed ran again, so the output is complete."
        yield "lost", text
    failed = sum(each.state == Attempt.FAILED for each in attempts)
    if failed and job.state != JobStatus.FAILED:
        yield "failed", f"{count(failed, 'attempt')} failed. A task gets several tries."
    if backups := [each for each in attempts if each.backup]:
        won = sum(each.state == Attempt.SUCCEEDED for each in backups)
        started = count(len(backups), "backup attempt")
        yield "backup", f"Slow tasks were given {started}, of which {won} finished first."


def attempt_list(sources: Sources, query: Mapping[str, str], job_id: str) -> Page:
    status = sources.engine.job(job_id)
    attempts = list(sources.engine.attempts(status.id))
    counts = Counter(ATTEMPT_STATES[each.state] for each in attempts)
    counts["backup"] = sum(each.backup for each in attempts)
    chosen = {name: query.get(name, "") for name in ("only", "node", "order")}
    total, only = len(attempts), chosen["only"]
    if only == "backup":
        attempts = [each for each in attempts if each.backup]
    elif only:
        attempts = [each for each in attempts if ATTEMPT_STATES[each.state] == only]
    if chosen["node"]:
        attempts = [each for each in attempts if each.node == chosen["node"]]
    if chosen["order"] == "slowest":
        attempts.sort(key=seconds_of, reverse=True)
    skip = number(query, "skip")
    return _page(
        "attempts",
        status,
        attempts=attempts[skip : skip + ATTEMPTS_PER_PAGE + 1],
        total=total,
        counts=+counts,
        chosen=chosen,
        skip=skip,
        per_page=ATTEMPTS_PER_PAGE,
    )


def attempt(sources: Sources, query: Mapping[str, str], job_id: str, attempt_id: str) -> Page:
    status, task = sources.engine.job(job_id), f"{attempt_id.rpartition('_')[0]}_"
    tries = [each for each in sources.engine.attempts(status.id) if each.id.startswith(task)]
    if not (found := [each for each in tries if each.id == attempt_id]):
        raise UnknownJobError(f"{status.id} has no attempt {attempt_id}.")
    logs = list(map(LogText.of, sources.engine.logs(status.id, attempt_id)))
    return _page("attempt", status, attempt=found[0], tries=tries, logs=logs)


def log_list(sources: Sources, query: Mapping[str, str], job_id: str) -> Page:
    status, skip = sources.engine.job(job_id), number(query, "skip")
    shown = islice(sources.engine.logs(status.id), skip, skip + LOGS_PER_PAGE + 1)
    logs = [LogText.of(log, LOG_TAIL_BYTES) for log in shown]
    return _page("logs", status, logs=logs, skip=skip, per_page=LOGS_PER_PAGE)
