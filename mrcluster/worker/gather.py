"""Bringing a reducer's input together on its worker.

Map output on this machine is read where it lies. The rest is copied, partly ahead of the reducer's
launch, while other maps still run.
"""

import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from mrcluster.proto.job_pb2 import WorkerInfo
from mrcluster.proto.worker_pb2 import Assignment, Sources
from mrcluster.task.mapfile import CorruptRunError, extents


class Source(NamedTuple):
    map_index: int
    attempt_id: str
    digest: bytes
    worker: WorkerInfo


class FetchError(Exception):
    def __init__(self, source: Source, reason: object, unreachable: bool = False) -> None:
        super().__init__(
            f"The output of map {source.map_index} on {source.worker.node} cannot be read: {reason}"
        )
        self.map_index, self.unreachable = source.map_index, unreachable


@dataclass(eq=False)
class Partition:
    """What has been copied of one partition."""

    job_id: str
    step: int
    index: int
    folder: Path
    copies: dict[tuple[int, bytes], list[Assignment.Run]] = field(default_factory=dict)
    """By map and digest: a map that ran again to the same bytes is not copied again."""
    received_bytes: int = 0
    abandoned: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def discard(self) -> None:
        self.abandoned = True
        shutil.rmtree(self.folder, ignore_errors=True)


class Fetcher(Protocol):
    def is_near(self, worker: WorkerInfo) -> bool:
        """Whether the worker's files can be opened from here."""

    def fetch(self, partition: Partition, batches: Sequence[Sequence[Source]]) -> None:
        """Add to `partition.copies`. Each batch is from one worker. Raises `FetchError`."""


def step_folder(worker_folder: str | Path, job_id: str, step: int) -> Path:
    return Path(worker_folder, job_id, f"step-{step}")


@lru_cache(maxsize=4096)  # Every reducer asks for every map's.
def map_output_path(worker_folder: str | Path, job_id: str, step: int, attempt_id: str) -> Path:
    return step_folder(worker_folder, job_id, step) / f"{attempt_id}.out"


class Gatherer:
    """For one step of one job. With no `fetcher`, all map output is this worker's own."""

    def __init__(self, folder: str, job_id: str, step: int, fetcher: Fetcher | None) -> None:
        self._job_id, self._step, self._fetcher = job_id, step, fetcher
        self._folder = step_folder(folder, job_id, step)
        self._lock = threading.Lock()
        self._sources: dict[int, Source] = {}
        self._ahead: dict[int, Partition] = {}
        self._news: list[Source] = []
        self._prefetching = False

    def learn(self, sources: Sources) -> None:
        workers = list(sources.workers)
        news = [
            Source(entry.map_index, entry.attempt_id, entry.digest, workers[entry.worker])
            for entry in sources.entries
        ]
        with self._lock:
            self._sources.update((source.map_index, source) for source in news)
            for index in sources.prefetch:
                self._ahead.setdefault(index, self._partition(index))
            if self._ahead and news:
                self._news += news
                if not self._prefetching:
                    self._prefetching = True
                    threading.Thread(target=self._prefetch, daemon=True).start()

    def claim(self, index: int) -> tuple[Partition, Callable[[], list[Assignment.Run]]]:
        """Hand a partition to a reducer, with the function that completes it from today's maps."""
        with self._lock:
            partition = self._ahead.pop(index, None) or self._partition(index)
            sources = dict(self._sources)
        return partition, lambda: list(self._complete(partition, sources))

    def keep(self, partition: Partition) -> None:
        """Take back a partition that could not be completed, for the reducer's next attempt."""
        with self._lock:
            kept = self._ahead.setdefault(partition.index, partition)
        if kept is not partition:
            partition.discard()

    def close(self) -> None:
        with self._lock:
            while self._ahead:
                self._ahead.popitem()[1].abandoned = True

    def _partition(self, index: int) -> Partition:
        folder = self._folder / f"partition-{index}-{os.urandom(4).hex()}"
        return Partition(self._job_id, self._step, index, folder)

    def _prefetch(self) -> None:
        while True:
            with self._lock:
                news, self._news, partitions = self._news, [], list(self._ahead.values())
                if not news:
                    self._prefetching = False
                    return
            with suppress(FetchError, OSError):  # The reducer will try again, and report it.
                for partition in partitions:
                    if self._ahead.get(partition.index) is partition:
                        self._copy(partition, news)

    def _copy(self, partition: Partition, sources: Sequence[Source]) -> None:
        if not self._fetcher:
            return
        with partition.lock:
            missing = defaultdict(list)
            for source in sources:
                if (source.map_index, source.digest) not in partition.copies:
                    missing[source.worker.id].append(source)
            far = [
                batch for batch in missing.values() if not self._fetcher.is_near(batch[0].worker)
            ]
            if far and not partition.abandoned:
                partition.folder.mkdir(exist_ok=True)
                self._fetcher.fetch(partition, far)

    def _complete(
        self, partition: Partition, sources: Mapping[int, Source]
    ) -> Iterator[Assignment.Run]:
        ordered = [sources[index] for index in sorted(sources)]
        self._copy(partition, ordered)
        for source in ordered:
            if (runs := partition.copies.get((source.map_index, source.digest))) is not None:
                yield from runs
                continue
            path = map_output_path(
                source.worker.folder, self._job_id, self._step, source.attempt_id
            )
            try:
                found = extents(path, partition.index)
            except (CorruptRunError, OSError) as error:
                raise FetchError(source, error, unreachable=not path.parent.exists()) from None
            for offset, length in found:
                yield Assignment.Run(
                    map_index=source.map_index, path=str(path), offset=offset, length=length
                )
