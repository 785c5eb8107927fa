"""The parts of a running job: a step has phases, a phase has tasks, a task has attempts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mrcluster.coordinator.fleet import Worker
from mrcluster.coordinator.placement import Queue
from mrcluster.proto import job_pb2, task_pb2
from mrcluster.proto.job_pb2 import MAP, PLAN, TaskCounts, TaskKind
from mrcluster.proto.task_pb2 import InputFile, StepPlan


@dataclass(eq=False, slots=True)
class Attempt:
    record: job_pb2.Attempt
    task: "Task"
    worker: Worker
    advanced_at: float
    """When its progress last changed."""
    news: int = 0
    """For a map, its place in `Step.news`. For a reducer, how much of that it was told."""
    log_tail: bytes = b""

    @property
    def is_running(self) -> bool:
        return self.record.state == job_pb2.Attempt.RUNNING

    @property
    def digest(self) -> bytes:
        return self.record.result.map_output.digest


@dataclass(eq=False, slots=True)
class Task:
    phase: "Phase"
    index: int
    size: int = 0
    nodes: tuple[str, ...] = ()
    """Where its input is."""
    attempts: list[Attempt] = field(default_factory=list)
    winner: Attempt | None = None
    last_winner: Attempt | None = None
    """Stays when the winner's map output is lost: reducers may have read it."""
    failures: int = 0
    avoid: frozenset[str] = frozenset()
    """The ids of workers to use only if there is no other."""

    def running(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.is_running]


@dataclass(eq=False)
class Phase:
    step: "Step"
    kind: TaskKind
    first_number: int
    memory_mb: int
    max_attempts: int
    backups: bool
    queue: Queue
    tasks: list[Task] = field(default_factory=list)
    running: dict[Attempt, None] = field(default_factory=dict)
    done: int = 0
    # Sums over the winners.
    seconds: float = 0
    input_bytes: int = 0
    output_bytes: int = 0

    @property
    def is_done(self) -> bool:
        return self.done == len(self.tasks)

    def count(self, winner: Attempt, sign: int) -> None:
        record = winner.record
        self.done += sign
        self.seconds += sign * (record.ended_at - record.started_at)
        self.input_bytes += sign * record.input_bytes
        self.output_bytes += sign * record.output_bytes

    def winners(self) -> Iterator[Attempt]:
        return (task.winner for task in self.tasks if task.winner)

    def counts(self) -> TaskCounts:
        best: dict[Task, float] = {}
        for attempt in self.running:
            fraction = min(attempt.record.progress.fraction, 1)
            best[attempt.task] = max(best.get(attempt.task, 0), fraction)
        total = len(self.tasks)
        fraction = (self.done + sum(best.values())) / total if total else 0
        return TaskCounts(total=total, running=len(best), done=self.done, fraction=fraction)


@dataclass(eq=False)
class Step:
    number: int
    inputs: list[InputFile]
    planning: Phase = field(init=False)
    maps: Phase = field(init=False)
    reduces: Phase = field(init=False)
    plan: StepPlan | None = None
    located: bool = False
    news: list[Attempt] = field(default_factory=list)
    """Every map attempt that became a winner, in order."""
    told: dict[Worker, int] = field(default_factory=dict)
    """How much of the news each worker has."""
    homes: dict[Worker, list[int]] = field(default_factory=dict)
    """The partitions that each worker fetches ahead."""

    def __post_init__(self) -> None:
        self.input_bytes = sum(file.size for file in self.inputs)

    @property
    def phases(self) -> tuple[Phase, Phase, Phase]:
        """Indexed by `TaskKind`."""
        return self.planning, self.maps, self.reduces

    @property
    def shuffles(self) -> bool:
        return bool(self.reduces.tasks)

    @property
    def is_done(self) -> bool:
        return self.plan is not None and (self.reduces if self.shuffles else self.maps).is_done

    def adopt(self, plan: StepPlan) -> None:
        self.plan = plan
        for index, split in enumerate(plan.splits):
            self.maps.tasks.append(Task(self.maps, index, sum(p.length for p in split.pieces)))
        self.reduces.tasks.extend(Task(self.reduces, i) for i in range(plan.partitioning.reducers))

    def describe(self, record: job_pb2.Attempt, job_input_bytes: int) -> task_pb2.Task:
        """The work of one of its attempts."""
        task = task_pb2.Task(attempt_id=record.id, step=record.step, index=record.index)
        if record.kind == PLAN or not self.plan:
            task.plan.files.extend(self.inputs)
            task.plan.job_input_bytes = job_input_bytes
        elif record.kind == MAP:
            task.map.split.CopyFrom(self.plan.splits[record.index])
            task.map.partitioning.CopyFrom(self.plan.partitioning)
        else:
            task.reduce.partitioning.CopyFrom(self.plan.partitioning)
        return task

    def map_output_on(self, worker: Worker) -> list[Attempt]:
        held = (each for each in self.news if each.worker is worker and each.task.winner is each)
        return list(dict.fromkeys(held))
