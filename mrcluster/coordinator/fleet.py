"""The workers as the scheduler sees them, and which of them can take a task."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from mrcluster.proto.job_pb2 import WorkerInfo, WorkerStatus

if TYPE_CHECKING:
    from mrcluster.coordinator.tasks import Attempt, Task

FAILURES_BEFORE_REST = 3
REST_S = 60.0
LOST_WORKERS_SHOWN = 100
BUSY_S = 0.75
"""How long a machine's cores count as busy after its first launch, or a heartbeat that says so."""
SPARE_CORES = 0.5
"""With this much of a core unused, a machine has room for another task."""


@dataclass(eq=False)
class Worker:
    info: WorkerInfo
    heard_at: float
    running: dict["Attempt", None] = field(default_factory=dict)
    used_mb: int = 0
    failed_in_a_row: set["Task"] = field(default_factory=set)
    rests_until: float = 0
    cores_used: float = 0

    def __post_init__(self) -> None:
        self.id, self.node = self.info.id, self.info.node

    def has_room(self, memory_mb: int) -> bool:
        """A task that asks for more than the worker has may still run there alone."""
        return not self.running or self.used_mb + memory_mb <= self.info.memory_mb

    def status(self, state: WorkerStatus.State) -> WorkerStatus:
        running = len(self.running)
        return WorkerStatus(info=self.info, state=state, running=running, heard_at=self.heard_at)


class Fleet:
    def __init__(self) -> None:
        self.live: dict[str, Worker] = {}
        self.awaited: dict[str, Worker] = {}
        """Those that the journal names, from a restart until they are back or lost."""
        self.free: OrderedDict[Worker, None] = OrderedDict()
        """Those with a free slot. One that has just freed it comes first: its process is warm."""
        self.full: OrderedDict[Worker, None] = OrderedDict()
        """Those with no free slot, which can lend one more to a job that has none."""
        self.freed: list[Worker] = []
        """Those that gained room since the scheduler last emptied this list."""
        self.store_nodes: frozenset[str] = frozenset()
        self._by_node: defaultdict[str, dict[Worker, None]] = defaultdict(dict)
        self._by_machine: defaultdict[str, dict[Worker, None]] = defaultdict(dict)
        self._running_by_machine: Counter[str] = Counter()
        self._busy_until: dict[str, float] = {}
        self._resting: dict[Worker, None] = {}
        self._lost: OrderedDict[str, WorkerStatus] = OrderedDict()

    def expect(self, worker_id: str, node: str, now: float) -> Worker:
        if worker_id not in self.awaited:
            self.awaited[worker_id] = Worker(WorkerInfo(id=worker_id, node=node), now)
        return self.awaited[worker_id]

    def join(self, info: WorkerInfo, now: float) -> Worker:
        worker = self.live.get(info.id)
        if worker is None:
            worker = self.awaited.pop(info.id, None) or Worker(info, now)
            worker.info = info
            self.live[worker.id] = worker
            self._by_node[worker.node][worker] = None
            self._by_machine[info.machine][worker] = None
            self._running_by_machine[info.machine] += len(worker.running)
            self._lost.pop(worker.node, None)
            self._offer(worker)
        worker.heard_at = now
        return worker

    def remove(self, worker: Worker) -> None:
        """Forget a worker whose attempts have all been released."""
        self.awaited.pop(worker.id, None)
        if self.live.pop(worker.id, None):
            del self._by_node[worker.node][worker], self._by_machine[worker.info.machine][worker]
            self._resting.pop(worker, None)
            self._refile(worker)
            if not self._by_node[worker.node]:
                del self._by_node[worker.node]
                self._busy_until.pop(worker.info.machine, None)
                self._lost[worker.node] = worker.status(WorkerStatus.LOST)
            if len(self._lost) > LOST_WORKERS_SHOWN:
                self._lost.popitem(last=False)

    def occupy(self, attempt: "Attempt") -> None:
        worker = attempt.worker
        worker.running[attempt] = None
        worker.used_mb += attempt.task.phase.memory_mb
        if worker.id in self.live:
            if not self._running_by_machine[worker.info.machine]:
                self._busy_until[worker.info.machine] = attempt.record.started_at + BUSY_S
            self._running_by_machine[worker.info.machine] += 1
            self._refile(worker)

    def release(self, attempt: "Attempt") -> None:
        worker = attempt.worker
        del worker.running[attempt]
        worker.used_mb -= attempt.task.phase.memory_mb
        if worker.id in self.live:
            self._running_by_machine[worker.info.machine] -= 1
            self._offer(worker)

    def blame(self, worker: Worker, task: "Task", now: float) -> None:
        """Note a failure that may be the worker's fault."""
        worker.failed_in_a_row.add(task)
        if len(worker.failed_in_a_row) >= FAILURES_BEFORE_REST and worker.id in self.live:
            worker.failed_in_a_row.clear()
            worker.rests_until = now + REST_S
            self._resting[worker] = None
            self._refile(worker)

    def wake(self, now: float) -> None:
        """End the rests that are over. If most workers fail, the fault is not theirs."""
        if not self._resting:
            return
        too_many = 2 * len(self._resting) > len(self.live)
        for worker in [each for each in self._resting if too_many or now >= each.rests_until]:
            del self._resting[worker]
            self._offer(worker)

    def on_nodes(self, nodes: Iterable[str]) -> Iterator[Worker]:
        for node in nodes:
            yield from (each for each in self._by_node.get(node, ()) if each not in self._resting)

    def has_other_than(self, worker_ids: Collection[str]) -> bool:
        return any(each.id not in worker_ids for each in self.working())

    def has_any_besides(self, worker_ids: Collection[str]) -> bool:
        """Those that rest or are awaited count too."""
        return any(each not in worker_ids for each in chain(self.live, self.awaited))

    def working(self) -> Iterator[Worker]:
        return (each for each in self.live.values() if each not in self._resting)

    def note_use(self, worker: Worker, cores: float, now: float) -> None:
        """Take in how many cores a worker's tasks use. Those of a silent worker use none."""
        worker.cores_used, machine = cores, worker.info.machine
        heard = (each for each in self._by_machine[machine] if now < each.heard_at + BUSY_S)
        if cores and sum(each.cores_used for each in heard) > worker.info.cores - SPARE_CORES:
            self._busy_until[machine] = now + BUSY_S

    def is_crowded(self, worker: Worker, waiting: int, now: float) -> bool:
        """Whether one more map here would only fight others for a core, its cache and memory.

        Nodes that share a machine may have more slots than it has cores. Those are used when tasks
        leave cores idle, and for the last maps, so that all cores finish together.
        """
        info = worker.info
        return (
            waiting >= info.cores >= info.slots
            and self.should_leave_remote_input(worker)
            and now < self._busy_until.get(info.machine, 0)
        )

    def should_leave_remote_input(self, worker: Worker) -> bool:
        """Whether a map gains nothing by moving to this worker from the datanode that holds it.

        That is so when nodes share a machine whose cores are all busy. A worker with no datanode
        was added for its slots, and has nothing better to wait for.
        """
        busy = self._running_by_machine[worker.info.machine] >= worker.info.cores
        return busy and worker.node in self.store_nodes

    def statuses(self) -> list[WorkerStatus]:
        live = [
            each.status(WorkerStatus.RESTING if each in self._resting else WorkerStatus.LIVE)
            for each in self.live.values()
        ]
        return sorted([*live, *self._lost.values()], key=lambda status: status.info.node)

    def _offer(self, worker: Worker) -> None:
        self._refile(worker)
        if worker in self.free:
            self.free.move_to_end(worker, last=False)
            self.freed.append(worker)

    def _refile(self, worker: Worker) -> None:
        self.free.pop(worker, None)
        self.full.pop(worker, None)
        if worker.id in self.live and worker not in self._resting:
            if len(worker.running) < worker.info.slots:
                self.free[worker] = None
            elif len(worker.running) == worker.info.slots:
                self.full[worker] = None
