"""Telling workers where map output lies, and which partitions to fetch while the maps still run."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from itertools import cycle

from mrcluster.coordinator.fleet import Fleet, Worker
from mrcluster.coordinator.tasks import Step
from mrcluster.proto.worker_pb2 import Order, Sources

PREFETCH_FROM_BYTES = 16 << 20


def news_for(step: Step, workers: Iterable[Worker]) -> Iterator[tuple[Worker, Order]]:
    """What each worker has not been told yet. Most have heard as much, and share the wording."""
    since = cache(partial(_since, step))
    for worker in workers:
        if step.told.get(worker) == len(step.news):
            continue
        order = Order(sources=since(step.told.get(worker, 0)))
        if worker not in step.told:
            order.sources.prefetch.extend(step.homes.get(worker, ()))
        step.told[worker] = len(step.news)
        yield worker, order


def _since(step: Step, told: int) -> Sources:
    sources = Sources(step=step.number)
    numbers: dict[Worker, int] = {}
    for attempt in step.news[told:]:
        if attempt.task.winner is attempt:
            sources.entries.add(
                map_index=attempt.task.index,
                attempt_id=attempt.record.id,
                digest=attempt.digest,
                worker=numbers.setdefault(attempt.worker, len(numbers)),
            )
    sources.workers.extend(holder.info for holder in numbers)
    return sources


def prefetchers(step: Step, fleet: Fleet, unfit: Collection[str]) -> Iterator[Worker]:
    """The workers that have news to fetch.

    Once there is enough map output for it to matter, each partition gets a home. Its reducer will
    start there if it can, and holds no slot until every map is done.
    """
    if not step.shuffles or step.maps.is_done:
        return
    waiting = step.reduces.queue
    if not step.homes and step.maps.output_bytes >= PREFETCH_FROM_BYTES:
        tasks = [task for task in step.reduces.tasks if task in waiting]
        workers = (worker for worker in fleet.working() if worker.id not in unfit)
        slots = sorted(
            ((slot, worker) for worker in workers for slot in range(worker.info.slots)),
            key=lambda pair: pair[0],
        )
        for task, (_, worker) in zip(tasks, cycle(slots), strict=False):
            task.nodes = (worker.node,)
            step.homes.setdefault(worker, []).append(task.index)
        waiting.fill(tasks)
    yield from (home for home in step.homes if step.told.get(home, 0) < len(step.news))
