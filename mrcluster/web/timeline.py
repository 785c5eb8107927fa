"""Lay a job's attempts out as bars: a row for each node, a lane for each attempt that overlaps."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mrcluster.proto.job_pb2 import MAP, Attempt
from mrcluster.web.rendering import ATTEMPT_STATES, KINDS
from mrcluster.web.sources import by_number

MAX_SINGLE_BARS = 600
"""Past this many attempts, short ones of one look that follow each other share a bar."""
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600)
_MOST_TICKS = 7


@dataclass(slots=True)
class Bar:
    first: Attempt
    look: str
    lane: int
    start_s: float
    end_s: float
    attempts: int = 1


class Row(NamedTuple):
    node: str
    lanes: int
    bars: list[Bar]


class Timeline(NamedTuple):
    span_s: float
    ticks: list[tuple[float, str]]
    rows: list[Row]
    looks: set[str]

    @property
    def has_shared_bars(self) -> bool:
        return any(bar.attempts > 1 for row in self.rows for bar in row.bars)


def look_of(attempt: Attempt) -> str:
    """The CSS classes of its bar."""
    kind = "remote" if attempt.kind == MAP and not attempt.local else KINDS[attempt.kind]
    if attempt.state != Attempt.SUCCEEDED:
        state = ATTEMPT_STATES[attempt.state]
        kind = f"{kind} running" if attempt.state == Attempt.RUNNING else state
    return f"{kind} backup" if attempt.backup else kind


def lay_out(attempts: Sequence[Attempt], began_at: float, now: float) -> Timeline:
    """`now` is the end of the job, if it has ended."""
    now = max([now, *(max(each.started_at, each.ended_at) for each in attempts)])
    span_s = max(now - began_at, 0.001)
    by_node: defaultdict[str, list[Bar]] = defaultdict(list)
    for each in attempts:
        start_s = max(each.started_at - began_at, 0)
        end_s = max((each.ended_at or now) - began_at, start_s)
        by_node[each.node].append(Bar(each, look_of(each), 0, start_s, end_s))
    rows = [_row(node, by_node[node]) for node in sorted(by_node, key=by_number)]
    if len(attempts) > MAX_SINGLE_BARS:
        grain_s = span_s * sum(row.lanes for row in rows) / MAX_SINGLE_BARS
        rows = [row._replace(bars=_merge(row.bars, grain_s)) for row in rows]
    for row in rows:  # Trouble is drawn last, so that nothing covers it.
        row.bars.sort(key=lambda bar: bar.first.state != Attempt.SUCCEEDED)
    looks = {name for row in rows for bar in row.bars for name in bar.look.split()}
    return Timeline(span_s, _ticks(span_s), rows, looks)


def _row(node: str, bars: list[Bar]) -> Row:
    bars.sort(key=lambda bar: bar.start_s)
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for bar in bars:
        while busy and busy[0][0] <= bar.start_s:
            heapq.heappush(free, heapq.heappop(busy)[1])
        bar.lane = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (bar.end_s, bar.lane))
    return Row(node, len(busy) + len(free), bars)


def _merge(bars: list[Bar], grain_s: float) -> list[Bar]:
    merged: list[Bar] = []
    latest: dict[tuple[int, str], Bar] = {}
    for bar in bars:
        former = latest.get((bar.lane, bar.look))
        if former and bar.end_s - former.start_s <= grain_s:
            former.end_s, former.attempts = bar.end_s, former.attempts + 1
        else:
            latest[bar.lane, bar.look] = bar
            merged.append(bar)
    return merged


def _ticks(span_s: float) -> list[tuple[float, str]]:
    days_s = 86400 * (1 + span_s // (86400 * _MOST_TICKS))
    step_s = next((each for each in _TICKS_S if span_s / each < _MOST_TICKS), days_s)
    unit_s, unit = (3600, "h") if step_s >= 3600 else (60, "min") if step_s >= 60 else (1, "s")
    times = (step_s * at for at in range(int(0.94 * span_s / step_s) + 1))
    return [(at_s, f"{at_s / unit_s:g} {unit}") for at_s in times]
