"""What a datanode has yet to tell the namenode. It does no I/O, so simulations run it too."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Literal

from pyhdfs_lite.proto import namenode_pb2 as pb

State = Literal["stored", "corrupt", "removed", "verified"]
Listing = Iterable[tuple[bytes, State]]
_IDS_PER_HEARTBEAT = 50_000


class Reports:
    def __init__(
        self, list_replicas: Callable[[], Listing], page: int = _IDS_PER_HEARTBEAT
    ) -> None:
        self._list_replicas, self._page = list_replicas, page
        self._lock = threading.Lock()
        self._states: dict[bytes, State] = {}
        self._not_copied: list[bytes] = []
        self._session, self._sequence = b"", 0
        self._start_over = False
        self._listing: Iterator[tuple[bytes, State]] | None = None
        self._unanswered: pb.HeartbeatRequest | None = None

    def note(self, block_ids: Iterable[bytes], state: State) -> None:
        with self._lock:
            self._states.update(dict.fromkeys(block_ids, state))

    def note_not_copied(self, block_id: bytes) -> None:
        with self._lock:
            self._not_copied.append(block_id)

    def start_over(self) -> None:
        """Ask for a new session, so that every replica is listed again."""
        self._start_over = True

    def has_news(self) -> bool:
        return bool(self._session and (self._listing or self._states))

    def heartbeat(self) -> pb.HeartbeatRequest:
        """The next one to send: the same again until it is `answered`."""
        if self._start_over:
            self._start_over, self._session, self._unanswered = False, b"", None
        if self._unanswered:
            return self._unanswered
        self._sequence += 1
        news, not_copied = [], []
        if self._listing:
            news = list(islice(self._listing, self._page))
            if len(news) < self._page:
                self._listing = None
        elif self._session:
            with self._lock:
                news = [
                    (key, self._states.pop(key)) for key in list(islice(self._states, self._page))
                ]
                not_copied, self._not_copied = self._not_copied, []

        def joined(wanted: State) -> bytes:
            return b"".join([key for key, state in news if state == wanted])

        self._unanswered = pb.HeartbeatRequest(
            session=self._session,
            sequence=self._sequence,
            listing_done=not self._listing,
            stored=joined("stored"),
            corrupt=joined("corrupt"),
            removed=joined("removed"),
            verified=joined("verified"),
            not_copied=b"".join(not_copied),
        )
        return self._unanswered

    def answered(self, orders: pb.Orders) -> None:
        if orders.session != self._session:
            # Cleared before the listing is made, so that a change is in one or both, never neither.
            with self._lock:
                self._states, self._not_copied = {}, []
            self._listing = iter(self._list_replicas())
            self._session, self._sequence = orders.session, 0
        self._unanswered = None
