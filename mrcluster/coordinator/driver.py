"""The thread that feeds events to the scheduler and carries out its effects."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Protocol, TypeAlias, TypeVar

from mrcluster.coordinator import effects
from mrcluster.coordinator.journal import Journal, Row
from mrcluster.coordinator.scheduler import TICK_S, Scheduler
from mrcluster.coordinator.storage import Locations, Storage
from mrcluster.proto.job_pb2 import Attempt
from mrcluster.proto.worker_pb2 import Order, Report
from pyhdfs_lite.errors import ClusterError, StandbyError, UnavailableError

log = logging.getLogger(__name__)
T = TypeVar("T")
Event: TypeAlias = Callable[[float], None]

_BATCH_EVENTS = 1000
_RETRY_S = 1.0
_SWEEP_EVERY_S = 3600


class Link(Protocol):
    """One connection to a worker. Neither method blocks."""

    def send(self, order: Order) -> None: ...

    def close(self) -> None: ...


class Driver:
    """Other threads `post` events, and read `scheduler` while they hold `lock`."""

    def __init__(self, journal: Journal, storage: Storage, lost_s: float) -> None:
        self.scheduler = Scheduler(lost_s, time.time())
        self.lock = threading.Condition()
        """Notified when a job ends, and when the thread stops."""
        self.unfinished: set[str] = set()
        """The jobs that the scheduler has, or whose end is not in the journal yet."""
        self.error: BaseException | None = None
        """Why the thread has stopped."""
        self._journal, self._storage, self._idle_tick_s = journal, storage, lost_s / 4
        self._events: SimpleQueue[Event | None] = SimpleQueue()
        self._links: dict[str, Link] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="scheduler", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._events.put(None)
        self._thread.join()

    def post(self, event: Event) -> None:
        self._events.put(event)

    def add(self, saved: effects.SavedJob) -> None:
        log.info("%s: running", saved.id)
        with self.lock:
            self.unfinished.add(saved.id)
            self.scheduler.add(saved, time.time())
        self.post(lambda _: None)

    def report(self, worker_id: str, link: Link, report: Report) -> None:
        self.post(partial(self._report, worker_id, link, report))

    def disconnected(self, worker_id: str, link: Link) -> None:
        self.post(partial(self._disconnected, worker_id, link))

    def _report(self, worker_id: str, link: Link, report: Report, now: float) -> None:
        if report.HasField("hello"):
            log.info("The worker on %s is here", report.hello.info.node)
            if former := self._links.get(worker_id):
                former.close()
            self._links[worker_id] = link
        if self._links.get(worker_id) is link:
            self.scheduler.report(worker_id, report, now)

    def _disconnected(self, worker_id: str, link: Link, now: float) -> None:
        if self._links.get(worker_id) is link:
            log.warning("Lost the connection to the worker %s", worker_id)
            del self._links[worker_id]
            self.scheduler.disconnected(worker_id, now)

    def _run(self) -> None:
        error: BaseException = UnavailableError("The coordinator is stopping.")
        try:
            ticked_s, swept_s = time.monotonic(), -math.inf
            while not self._closing.is_set():
                if ticked_s > swept_s + _SWEEP_EVERY_S:
                    swept_s = ticked_s
                    self._background(self._sweep)
                pause_s = min(TICK_S, self._idle_tick_s) if self.unfinished else self._idle_tick_s
                events = self._take_events(ticked_s + pause_s - time.monotonic())
                if time.monotonic() >= ticked_s + pause_s:
                    ticked_s = time.monotonic()
                    events.append(self.scheduler.tick)
                self._process(events)
        except StandbyError as failure:  # The journal is another coordinator's now.
            error = failure
        except BaseException as failure:
            error = failure
            raise
        finally:
            with self.lock:
                self.error = error
                self.lock.notify_all()

    def _take_events(self, timeout_s: float) -> list[Event]:
        try:
            events = [self._events.get(timeout=max(timeout_s, 0))]
        except Empty:
            return []
        while len(events) < _BATCH_EVENTS and not self._events.empty():
            events.append(self._events.get())
        return [event for event in events if event]

    def _process(self, events: Sequence[Event]) -> None:
        saves: dict[tuple[str, str, int], effects.Save] = {}
        finished, actions = [], []
        with self.lock:
            for event in events:
                now = time.time()
                event(now)
                for effect in self.scheduler.take_effects(now):
                    if isinstance(effect, effects.Save):
                        saves[effect.job_id, effect.kind.value, effect.number] = effect
                    elif isinstance(effect, effects.Finish):
                        finished.append(effect.status)
                    elif action := self._prepare(effect):
                        actions.append(action)
            rows = [Row(*key, save.message.SerializeToString()) for key, save in saves.items()]
        if rows or finished:
            self._journal.write(rows, finished)
        with self.lock:
            for status in finished:
                log.info("%s: %s", status.id, status.State.Name(status.state).lower())
                self.unfinished.remove(status.id)
                self.lock.notify_all()
        for action in actions:
            action()
        for save in saves.values():
            if isinstance(save.message, Attempt):
                _log_attempt(save.message)

    def _prepare(self, effect: effects.Effect) -> Callable[[], None] | None:
        """An order belongs to the connection that the worker had when it was given."""
        match effect:
            case effects.Send(worker_id, order) if worker_id in self._links:
                return partial(self._links[worker_id].send, order)
            case effects.Disconnect(worker_id) if worker_id in self._links:
                log.warning("The worker %s stopped answering", worker_id)
                return self._links.pop(worker_id).close
            case effects.Locate():
                return partial(self._background, self._locate, effect)
            case effects.Commit():
                return partial(self._background, self._commit, effect)
            case effects.Discard():
                return partial(self._background, self._discard, effect)
            case effects.Sweep():
                return partial(self._background, self._sweep)
        return None

    def _background(self, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            with suppress(StandbyError):  # The next leader does it again.
                work(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def _persist(self, action: Callable[[], T]) -> T:
        while True:
            try:
                return action()
            except UnavailableError as error:
                if self._closing.wait(_RETRY_S):
                    raise
                log.warning("Waiting for the store: %s", error)

    def _locate(self, locate: effects.Locate) -> None:
        try:
            found = self._storage.locate(locate.splits)
        except Exception as error:  # The maps will say what is wrong, if it lasts.
            log.warning("%s: cannot locate its input: %s", locate.job_id, error)
            found = Locations([()] * len(locate.splits), [])
        self.post(lambda _: self.scheduler.located(locate.job_id, locate.step, *found))

    def _commit(self, commit: effects.Commit) -> None:
        failure = ""
        try:
            self._persist(lambda: self._storage.commit(commit))
        except Exception as error:  # Whatever it is, the job must hear of it, or it never ends.
            failure = f"The job ran, but its output could not be published. {error}"
        if not self._closing.is_set():
            self.post(partial(self.scheduler.committed, commit.job_id, failure))

    def _discard(self, discard: effects.Discard) -> None:
        for folder in discard.folders:
            try:
                self._persist(partial(self._storage.discard, folder))
            except Exception as error:
                log.warning("%s: cannot remove %s: %s", discard.job_id, folder, error)
        self.post(lambda _: self.scheduler.discarded(discard.job_id))

    def _sweep(self) -> None:
        try:
            stagings = self._persist(self._storage.stagings)
        except ClusterError as error:
            log.warning("Cannot look for abandoned staging: %s", error)
            return
        for owner, folder in stagings.items():
            if (self._journal.find_request(owner) or owner) not in self.unfinished:
                self._discard(effects.Discard(owner, [folder]))


def _log_attempt(attempt: Attempt) -> None:
    """A job's own error, or what a task printed, may quote its data: that stays out of the log."""
    state, failure = Attempt.State.Name(attempt.state).lower(), attempt.result.failure
    reason = "" if failure.kind == failure.JOB else failure.message.partition("\n")[0]
    level = logging.DEBUG if attempt.state == Attempt.RUNNING else logging.INFO
    log.log(level, "%s", f"{attempt.id}: {state} on {attempt.node}. {reason}".rstrip())
