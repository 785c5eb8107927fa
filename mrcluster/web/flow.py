"""The picture of one step: input, the maps on each node, the shuffle, the reducers, output.

Columns of boxes are joined by drawings that are 100 units wide and as high as the picture, in
pixels. A column's boxes are evenly spaced, so a drawing needs only their number to meet them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from mrcluster.proto.job_pb2 import MAP, REDUCE, Attempt, JobStatus, StepStatus
from mrcluster.web.sources import by_number

MAX_BOXES = 8
MAX_SQUARES = 24
MAX_COLUMNS = 120
BOX_PX, FULL_PX = 62, 110
"""The height of a box's place, and that of the step's largest amount of bytes."""
SKEWED = 2.0


@dataclass
class Box:
    label: str
    note: str = ""
    tasks: Counter[str] = field(default_factory=Counter)
    """By state."""
    bytes_in: int = 0
    bytes_out: int = 0

    @property
    def is_waiting(self) -> bool:
        return set(self.tasks) == {"waiting"}


class Column(NamedTuple):
    boxes: list[Box]
    per_square: int

    def squares(self, box: Box) -> list[str]:
        states = ("done", "running", "failed", "waiting")
        return [s for s in states for _ in range(math.ceil(box.tasks[s] / self.per_square))]


class Line(NamedTuple):
    path: str
    width: float
    moving: bool


class Skew(NamedTuple):
    heights: list[int]
    """The input of each reducer, or of the largest in each run of `per_column`."""
    per_column: int
    in_values: bool
    """Otherwise the amounts are bytes."""
    largest_reducer: int
    largest: int
    typical: int

    @property
    def is_skewed(self) -> bool:
        return self.largest > SKEWED * self.typical


class Flow(NamedTuple):
    height: int
    maps: Column
    reduces: Column
    input_px: float
    output_px: float
    reading: list[str]
    shuffling: list[Line]
    writing: list[str]
    skew: Skew | None


def picture(job: JobStatus, step_number: int, attempts: Iterable[Attempt]) -> Flow:
    step = job.steps[step_number]
    tasks = _tasks(job, (each for each in attempts if each.step == step_number))
    rest = "waiting" if job.state == JobStatus.RUNNING else "not done"
    maps = _by_node(tasks[MAP], step.maps.total, rest)
    if step.reduces.total <= MAX_BOXES:
        reduces = _one_by_one(tasks[REDUCE], step.reduces.total, rest)
    else:
        reduces = _by_node(tasks[REDUCE], step.reduces.total, rest)
    height = BOX_PX * max(len(maps), len(reduces), 2)
    scale = FULL_PX / max(step.input_bytes, step.shuffle_bytes, step.output_bytes, 1)
    read = [_visible(box.bytes_in * scale) for box in maps]
    written = [_visible(box.bytes_out * scale) for box in reduces or maps]
    input_px = max(step.input_bytes * scale, sum(read))
    return Flow(
        height,
        _column(maps),
        _column(reduces),
        input_px=input_px,
        output_px=sum(written),
        reading=_ribbons(read, input_px, height, trunk_x=0),
        shuffling=_shuffle(maps, reduces, scale, height),
        writing=_ribbons(written, sum(written), height, trunk_x=100),
        skew=_skew(tasks[REDUCE], step),
    )


Tasks = dict[int, tuple[str, Attempt]]
"""For each task that is past waiting, its state and the attempt that speaks for it."""


def _tasks(job: JobStatus, attempts: Iterable[Attempt]) -> defaultdict[int, Tasks]:
    states = {Attempt.SUCCEEDED: "done", Attempt.RUNNING: "running"}
    by_kind: defaultdict[int, Tasks] = defaultdict(dict)
    for each in attempts:
        state, tasks = states.get(each.state), by_kind[each.kind]
        if each.id == job.failed_attempt:
            state = "failed"
        elif each.state == Attempt.LOST and job.state == JobStatus.SUCCEEDED and each.output_bytes:
            state = "done"  # Its node was lost, perhaps after the reducers had read its output.
        if state and (state != "running" or each.index not in tasks):
            tasks[each.index] = state, each
    return by_kind


def _add(box: Box, state: str, attempt: Attempt) -> None:
    box.tasks[state] += 1
    box.bytes_in += attempt.input_bytes
    box.bytes_out += attempt.output_bytes


def _by_node(tasks: Tasks, total: int, rest: str) -> list[Box]:
    nodes = sorted({attempt.node for _, attempt in tasks.values()}, key=by_number)
    named = nodes if len(nodes) <= MAX_BOXES else nodes[: MAX_BOXES - 1]
    boxes, others = {node: Box(node) for node in named}, Box(f"{len(nodes) - len(named)} more")
    for state, attempt in tasks.values():
        _add(boxes.get(attempt.node, others), state, attempt)
    waiting = Box(rest, tasks=+Counter(waiting=total - len(tasks)))
    return [box for box in (*boxes.values(), others, waiting) if box.tasks]


def _one_by_one(tasks: Tasks, total: int, rest: str) -> list[Box]:
    boxes = [Box(f"reducer {index}", rest) for index in range(total)]
    for index, box in enumerate(boxes):
        if index in tasks:
            _add(box, *tasks[index])
            box.note = tasks[index][1].node
        else:
            box.tasks["waiting"] = 1
    return boxes


def _column(boxes: list[Box]) -> Column:
    most = max((box.tasks.total() for box in boxes), default=0)
    sizes = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    return Column(boxes, next(each for each in sizes if most <= each * MAX_SQUARES))


def _visible(px: float) -> float:
    return max(px, 3) if px else 0


def _middle(index: int, boxes: int, height: int) -> float:
    return (index + 0.5) * height / boxes


def _ribbons(widths: Sequence[float], trunk_px: float, height: int, trunk_x: int) -> list[str]:
    """Paths that lie side by side at the trunk, and fan out to the boxes."""
    paths, top, box_x = [], (height - trunk_px) / 2, 100 - trunk_x
    for index, width in enumerate(widths):
        if width:
            there = min(width, BOX_PX - 16)
            y = _middle(index, len(widths), height) - there / 2
            paths.append(
                f"M{trunk_x} {top:.1f}C50 {top:.1f} 50 {y:.1f} {box_x} {y:.1f}v{there:.1f}"
                f"C50 {y + there:.1f} 50 {top + width:.1f} {trunk_x} {top + width:.1f}z"
            )
            top += width
    return paths


def _shuffle(maps: list[Box], reduces: list[Box], scale: float, height: int) -> list[Line]:
    """Bytes are known for each box, not for each pair: a line takes its reducers' share."""
    lines, received = [], sum(box.bytes_in for box in reduces)
    known = received and not any(box.is_waiting for box in reduces)
    for at, source in enumerate(maps):
        for to, target in enumerate(reduces if source.bytes_out else ()):
            share = target.bytes_in / received if known else 1 / len(reduces)
            start, end = _middle(at, len(maps), height), _middle(to, len(reduces), height)
            path = f"M0 {start:.1f}C50 {start:.1f} 50 {end:.1f} 100 {end:.1f}"
            width = min(max(source.bytes_out * share * scale, 2), BOX_PX / 2)
            moving = target.tasks["done"] < target.tasks.total()
            lines.append(Line(path, round(width, 1), moving))
    return lines


def _skew(reducers: Tasks, step: StepStatus) -> Skew | None:
    """Values tell more than bytes, in which a key stands once, but are counted only at the end."""
    in_values = step.reduces.done == step.reduces.total
    known = {
        index: _values_of(attempt) if in_values else attempt.input_bytes
        for index, (_, attempt) in reducers.items()
    }
    if len(known) < 2 or not any(known.values()):
        return None
    sizes = [known.get(index, 0) for index in range(step.reduces.total)]
    per_column = math.ceil(len(sizes) / MAX_COLUMNS)
    heights = [max(sizes[at : at + per_column]) for at in range(0, len(sizes), per_column)]
    reducer = max(known, key=known.__getitem__)
    typical = int(median(size for index, size in known.items() if index != reducer))
    return Skew(heights, per_column, in_values, reducer, known[reducer], typical)


def _values_of(reducer: Attempt) -> int:
    counters = reducer.result.counters
    return next((each.value for each in counters if each.name == "REDUCE_INPUT_RECORDS"), 0)
