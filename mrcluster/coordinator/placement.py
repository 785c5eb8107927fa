"""Which waiting task goes to which free worker.

A decision costs the same however many tasks wait. Each node has its own line of the tasks whose
input it holds, and only workers that have gained room since they were last looked at are looked at.
"""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

from mrcluster.coordinator.fleet import Fleet, Worker

if TYPE_CHECKING:
    from mrcluster.coordinator.tasks import Task

HEAVY_BYTES = 1 << 20
"""A map with less input spends its time waiting for calls, and crowds nobody."""
Choice: TypeAlias = "tuple[Task, Worker] | None"


class Queue:
    """The tasks of one phase that wait for a slot. They wait `wait_s` for one near their input.

    None goes to a worker whose id is in `unfit`, a set that the job keeps up to date.
    """

    def __init__(self, fleet: Fleet, memory_mb: int, wait_s: float, unfit: set[str]) -> None:
        self._fleet, self._memory_mb, self._wait_s, self._unfit = fleet, memory_mb, wait_s, unfit
        self._waiting: OrderedDict[Task, None] = OrderedDict()
        self._picky: dict[Task, None] = {}
        # These lines keep a task after it has left `_waiting`, until it reaches their head.
        self._by_node: defaultdict[str, deque[Task]] = defaultdict(deque)
        self._homeless: deque[Task] = deque()
        self._candidates: OrderedDict[Worker, None] = OrderedDict()
        self._crowded: dict[Worker, None] = {}
        self._passed_over_at: float | None = None

    def __len__(self) -> int:
        return len(self._waiting) + len(self._picky)

    def __contains__(self, task: "Task") -> bool:
        return task in self._waiting or task in self._picky

    def fill(self, tasks: Iterable["Task"]) -> None:
        """Add tasks, so that the largest start first and the small ones fill the end."""
        self._candidates.update(self._fleet.free)
        for task in sorted(tasks, key=lambda task: (task.size, -task.index)):
            self.add(task)

    def add(self, task: "Task") -> None:
        """Put a task at the head."""
        if task.avoid:
            self._picky[task] = None
            return
        self._waiting[task] = None
        self._waiting.move_to_end(task, last=False)
        for node in task.nodes:
            self._by_node[node].appendleft(task)
        holders = [w for w in self._fleet.on_nodes(task.nodes) if w.id not in self._unfit]
        self._candidates.update(dict.fromkeys(holders))
        if not holders:
            self._homeless.appendleft(task)

    def remove(self, task: "Task") -> None:
        self._waiting.pop(task, None)
        self._picky.pop(task, None)

    def offer(self, worker: Worker) -> None:
        self._candidates[worker] = None
        self._candidates.move_to_end(worker, last=False)

    def choose(self, slow: Collection[Worker], urgent: bool, now: float) -> Choice:
        """An `urgent` task does not wait for a core."""
        for task in self._picky:
            if worker := self._place(task, self._fleet.free, self._shunned(task)):
                return task, worker
        if not self._waiting:
            return None
        self._candidates.update(self._crowded)
        self._crowded.clear()
        local = self._choose_local(() if self._wait_s else slow, urgent, now)
        return local or self._choose_remote(slow, now)

    def borrow(self) -> Choice:
        """Choose a worker to run one task more than it has slots."""
        task = next(chain(self._picky, self._waiting))
        pool, shunned = self._fleet.full, self._shunned(task)
        if worker := self._near(task, pool, shunned):
            return task, worker
        # A free slot elsewhere will take it when its wait is over.
        has_free = any(each.id not in self._unfit for each in self._fleet.free)
        worker = None if has_free else self._first(pool, shunned)
        return (task, worker) if worker else None

    def place_backup(self, task: "Task", slow: Collection[Worker]) -> Worker | None:
        """Choose a free worker other than those that the task has met, near its input if any is."""
        busy = (each.worker for each in task.running())
        shunned = task.avoid | self._unfit | {each.id for each in chain(busy, slow)}
        holders = (each for each in self._fleet.on_nodes(task.nodes) if each.id not in shunned)
        if self._wait_s and any(holders):
            return self._near(task, self._fleet.free, shunned)
        return self._first(self._fleet.free, shunned)

    def _choose_local(self, passed_over: Collection[Worker], urgent: bool, now: float) -> Choice:
        while self._candidates:
            worker = next(iter(self._candidates))
            fits = worker in self._fleet.free and self._fits(worker)
            if (
                fits
                and worker not in passed_over
                and (task := self._head(self._by_node.get(worker.node)))
            ):
                heavy = task.size >= HEAVY_BYTES and not urgent
                if heavy and self._fleet.is_crowded(worker, len(self), now):
                    self._crowded[worker] = None
                else:
                    self._candidates.move_to_end(worker)
                    if len(self._fleet.free) == 1:  # Nobody is idle, so waiting costs nothing.
                        self._passed_over_at = None
                    return task, worker
            del self._candidates[worker]
        return None

    def _choose_remote(self, slow: Collection[Worker], now: float) -> Choice:
        free = self._fleet.free
        willing: Iterable[Worker] = chain(
            (each for each in free if each not in slow), (each for each in free if each in slow)
        )
        task = self._head(self._homeless)
        if task is None:
            task = next(iter(self._waiting))
            if self._wait_s:
                if self._passed_over_at is None:
                    self._passed_over_at = now
                if now < self._passed_over_at + self._wait_s:
                    return None
                willing = (w for w in willing if not self._fleet.should_leave_remote_input(w))
        worker = self._first(willing, ())
        return (task, worker) if worker else None

    def _head(self, line: "deque[Task] | None") -> "Task | None":
        while line and line[0] not in self._waiting:
            line.popleft()
        return line[0] if line else None

    def _shunned(self, task: "Task") -> Collection[str]:
        return task.avoid if self._fleet.has_other_than(task.avoid | self._unfit) else ()

    def _place(
        self, task: "Task", pool: Collection[Worker], shunned: Collection[str]
    ) -> Worker | None:
        return self._near(task, pool, shunned) or self._first(pool, shunned)

    def _near(
        self, task: "Task", pool: Collection[Worker], shunned: Collection[str]
    ) -> Worker | None:
        return self._first((w for w in self._fleet.on_nodes(task.nodes) if w in pool), shunned)

    def _first(self, workers: Iterable[Worker], shunned: Collection[str]) -> Worker | None:
        return next((w for w in workers if w.id not in shunned and self._fits(w)), None)

    def _fits(self, worker: Worker) -> bool:
        return worker.id not in self._unfit and worker.has_room(self._memory_mb)
