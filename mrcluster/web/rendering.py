"""From a page's values to HTML. Templates escape every value, and none marks any as safe."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from mrcluster.client.wording import count, duration, printable, size
from mrcluster.proto.job_pb2 import Attempt, JobStatus, TaskKind, WorkerStatus
from pyhdfs_lite.errors import InvalidRequestError

if TYPE_CHECKING:
    import jinja2

KINDS = {number: name.lower() for name, number in TaskKind.items()}
ATTEMPT_STATES = {number: name.lower() for name, number in Attempt.State.items()}
JOB_STATES = {number: name.lower() for name, number in JobStatus.State.items()}
WORKER_STATES = {number: name.lower() for name, number in WorkerStatus.State.items()}
_AGES = (("day", 86400), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True)
class Page:
    template: str
    values: Mapping[str, Any] = field(default_factory=dict)
    live: bool = False
    """The browser keeps fetching it while it is in view."""

    def render(self) -> str:
        template = _environment().get_template(f"{self.template}.html")
        return template.render(self.values, live=self.live)


def number(query: Mapping[str, str], name: str, default: int = 0) -> int:
    text = query.get(name, str(default))
    if not (text.isdecimal() and len(text) < 10):
        raise InvalidRequestError(f"In the address, `{name}` must be a whole number.")
    return int(text)


def listing(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c`."""
    *others, last = names = list(names)
    if len(names) > most:
        others, last = names[: most - 1], f"{len(names) - most + 1} more"
    return f"{', '.join(others)} and {last}" if others else last


def seconds_of(run: Attempt | JobStatus) -> float:
    began_at = run.started_at if isinstance(run, Attempt) else run.submitted_at
    return max((run.ended_at or time.time()) - began_at, 0)


def brief_duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else duration(seconds)


def attempt_name(attempt: Attempt) -> str:
    """As people say it: `map 3`."""
    kind = KINDS[attempt.kind]
    return kind if kind == "plan" else f"{kind} {attempt.index}"


def _moment(at: float) -> str:
    # A file's time is whatever its writer said.
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(min(max(at, 0), 253402300799)))


def _age(at: float) -> str:
    seconds = time.time() - at
    if not -60 < seconds < 30 * 86400:
        return _moment(at)[:10]
    whole = (count(int(seconds // each), unit) for unit, each in _AGES if seconds >= each)
    return next((f"{text} ago" for text in whole), "just now")


def _percent(part: float, whole: float = 1) -> str:
    share = part / whole if whole else 0
    return f"{100 * min(max(share, 0), 1) if math.isfinite(share) else 0:.2f}%"


@cache
def _environment() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        age=_age,
        attempt_name=attempt_name,
        commas="{:,}".format,
        counted=count,
        duration=brief_duration,
        listing=listing,
        moment=_moment,
        percent=_percent,
        printable=printable,
        quote=quote,
        seconds=seconds_of,
        size=size,
        split_at_commands=re.compile("`((?:mrctl|dfs) [^`]*)`").split,
    )
    environment.globals.update(
        KINDS=KINDS,
        ATTEMPT_STATES=ATTEMPT_STATES,
        JOB_STATES=JOB_STATES,
        WORKER_STATES=WORKER_STATES,
    )
    return environment
