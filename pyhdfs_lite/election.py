"""Which of several servers leads, as PostgreSQL decides it.

- The first cluster to use a database owns it. A server of any other stands for nothing.
- The leader is whoever holds an advisory lock, on the very connection that it reads and writes
  through. So it cannot lose the lock and keep the tables.
- A new leader raises the epoch before it reads anything. Each write checks the epoch, and datanodes
  refuse an older one.
- The leader shows that it lives by advancing a sequence, on a second connection, so that a long
  statement is not mistaken for silence. A standby that sees the sequence stand still for a whole
  lease has PostgreSQL end the leader's session. Timeouts on the session would miss a leader that
  froze in the middle of a statement.
- A leader that could not advance the sequence for a whole lease answers no more calls, drops all
  that it has in memory, and is a standby again.
"""

import logging
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, Generic, TypeVar

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import ClusterError, SettingsError, StandbyError, StorageError, VersionError
from pyhdfs_lite.rpc import ACTIVE, STANDBY, wire
from pyhdfs_lite.rpc.process import Closable
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql.postgres import Postgres, parse_url

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Closable)

FORMAT = 1
_SCHEMA = "mrcluster_{role}"
_BEATS_PER_LEASE, _LOOKS_PER_LEASE = 5, 10
# One message, and so one transaction that a client cannot leave half done.
_SET_UP = """SELECT pg_advisory_xact_lock({key}, 0);
    CREATE SCHEMA IF NOT EXISTS {schema};
    CREATE SEQUENCE IF NOT EXISTS beats;
    CREATE TABLE IF NOT EXISTS leader AS
        SELECT 0::BIGINT AS epoch, 0 AS pid, ''::TEXT AS version, ''::TEXT AS token_digest,
            ''::TEXT AS owner"""
_HOLDER = """SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
    AND classid = 0 AND objid = {key}
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
# Never behind the clock, so that a database restored from a backup repeats no epoch.
_TAKE_OFFICE = """UPDATE leader SET pid = pg_backend_pid(), version = ?, token_digest = ?,
    epoch = GREATEST(epoch + 1, ?, (EXTRACT(EPOCH FROM now()) * 1000)::BIGINT)
    RETURNING epoch, pid"""


def check_database(settings: StoreSettings, credentials: Credentials) -> None:
    """Raise unless this cluster can connect to its database, and no other cluster owns it."""
    with closing(Postgres(settings.database, _SCHEMA.format(role="namenode"))) as db:
        if db.one("SELECT to_regclass('leader') IS NOT NULL")[0]:
            _check_owner(db, settings.database_owner or credentials.digest)


def _check_owner(db: Postgres, owner: str) -> None:
    if (found := db.one("SELECT owner FROM leader")[0]) not in ("", owner):
        raise SettingsError(
            f"The database on {db.place} belongs to a cluster with another token. Give each "
            "cluster a database of its own. If it is this cluster's, and the settings were made "
            f"anew, add `-D store.database_owner={found}` to `mrctl up` or `mrctl init`."
        )


class Term:
    """One spell as the leader. `db` is fenced by `epoch`, and `connect` opens one for reading."""

    def __init__(
        self, db: Postgres, connect: Callable[[], Postgres], beat: str, lease_s: float
    ) -> None:
        self.db, self.epoch, self.connect = db, db.epoch, connect
        self.over, self.why, self.newest_epoch = threading.Event(), "", db.epoch
        self._lease_s, self._until_s = lease_s, time.monotonic() + lease_s
        threading.Thread(target=self._keep_beating, args=[beat], daemon=True).start()
        threading.Thread(target=self._watch_the_lease, daemon=True).start()

    @property
    def holds(self) -> bool:
        return not self.why and time.monotonic() < self._until_s

    def end(self, why: str) -> None:
        self.why = self.why or why
        self.db.cut()
        self.over.set()

    def check_epoch(self, seen: int) -> None:
        """Step down if a caller has had a later leader."""
        if seen > self.epoch:
            self.newest_epoch = seen
            self.end("A datanode has heard from a later leader.")
            raise StandbyError(self.why)

    def _keep_beating(self, beat: str) -> None:
        try:
            with closing(self.connect()) as pulse:
                pulse.run("SET synchronous_commit = off")
                while not self.why:
                    sent_s = time.monotonic()
                    if not pulse.run(beat):
                        raise StandbyError(f"Lost the lock on {pulse.place}.")
                    self._until_s = sent_s + self._lease_s
                    time.sleep(self._lease_s / _BEATS_PER_LEASE)
        except ClusterError as error:
            self.end(str(error))

    def _watch_the_lease(self) -> None:
        while self.holds:
            time.sleep(max(self._until_s - time.monotonic(), 0))
        self.end(f"No answer from {self.db.place} for {self._lease_s:g} s.")


class Election(Generic[S]):
    """Stands for `role` from `start` until `close`.

    For each term that it wins, `take_office` builds what serves the calls, which is closed when the
    term ends. `table_format` is that of the role's own tables.
    """

    def __init__(
        self,
        role: str,
        table_format: int,
        settings: StoreSettings,
        credentials: Credentials,
        take_office: Callable[[Term], S],
    ) -> None:
        parse_url(settings.database)
        self._role, self._take_office = role, take_office
        self._url, self._lease_s = settings.database, settings.failover_s
        self._schema = _SCHEMA.format(role=role)
        self._key = zlib.crc32(self._schema.encode()) >> 1
        self._holder = _HOLDER.format(key=self._key)
        self._version = f"protocol {wire.PROTOCOL} and format {table_format}.{FORMAT}"
        self._token_digest = credentials.digest
        self._owner = settings.database_owner or credentials.digest
        self._office: tuple[Term, S] | None = None
        self._news, self._newest_epoch = "It is starting.", 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="election", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if office := self._office:
            office[0].over.set()
        # One that is not in office has nothing to finish, and may be waiting for PostgreSQL.
        self._thread.join(None if office else 1)

    def leadership(self) -> str:
        office = self._office
        return ACTIVE if office and office[0].holds else STANDBY

    def leader(self) -> S:
        office = self._office
        if not (office and office[0].holds):
            raise StandbyError(f"Found no active {self._role}, only a standby. {self._news}")
        return office[1]

    def servicer(self, part: Callable[[S], object] = lambda leader: leader) -> object:
        """What passes each call on to the present term's servicer."""
        return _Forwarder(lambda: part(self.leader()))

    def _connect(self) -> Postgres:
        return Postgres(self._url, self._schema)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with closing(self._connect()) as db:
                    db.run(_SET_UP.format(key=self._key, schema=self._schema))
                    db.run("UPDATE leader SET owner = ? WHERE owner = ''", self._owner)
                    _check_owner(db, self._owner)
                    if self._win(db):
                        self._lead(db)
            except (StandbyError, StorageError) as error:
                self._note(str(error), logging.WARNING)
            self._stopping.wait(self._lease_s / _LOOKS_PER_LEASE)

    def _win(self, db: Postgres) -> bool:
        seen, since_s = None, 0.0
        look = f"""SELECT holder.pid, last_value, leader.pid, version, token_digest
            FROM ({self._holder}) holder, beats, leader"""
        while not db.one("SELECT pg_try_advisory_lock(?)", self._key)[0]:
            found = db.one(look)
            if found != seen:
                if found and seen and found[0] == seen[0] == found[2]:  # In office, and alive.
                    self._check_peer(db, *found[3:])
                seen, since_s = found, time.monotonic()
                self._note(f"Another {self._role} has the lock on {db.place}.")
            elif found and time.monotonic() - since_s >= self._lease_s:
                self._note(f"The active {self._role} is silent.", logging.WARNING)
                db.run(
                    f"SELECT pg_terminate_backend(pid) FROM ({self._holder}) h WHERE pid = ?",
                    found[0],
                )
            if self._stopping.wait(self._lease_s / _LOOKS_PER_LEASE):
                return False
        return True

    def _check_peer(self, db: Postgres, version: str, token_digest: str) -> None:
        if version != self._version:
            raise VersionError(
                f"The active {self._role} has {version}, and this one has {self._version}. "
                "Install the same version of mrcluster on both, or stop every server to upgrade."
            )
        if token_digest != self._token_digest:
            raise SettingsError(
                f"A {self._role} with another token is using this database on {db.place}. "
                "Give every server the same folder from `mrctl init`, and restart them all."
            )

    def _lead(self, db: Postgres) -> None:
        least = self._newest_epoch + 1
        db.epoch, pid = db.one(_TAKE_OFFICE, self._version, self._token_digest, least)
        self._note(f"Taking over, in epoch {db.epoch}.")
        beat = f"SELECT nextval('beats') FROM ({self._holder}) holder WHERE pid = {pid}"
        term = Term(db, self._connect, beat, self._lease_s)
        with ExitStack() as stack:
            stack.callback(term.end, "It is stopping.")
            self._office = term, stack.enter_context(closing(self._take_office(term)))
            log.info("This %s is active", self._role)
            if not self._stopping.is_set():
                term.over.wait()
            self._office, self._newest_epoch = None, term.newest_epoch
            if term.why:
                self._note(f"Stepped down. {term.why}", logging.WARNING)

    def _note(self, news: str, level: int = logging.INFO) -> None:
        if news != self._news:
            self._news = news
            log.log(level, "%s", news)


class _Forwarder:
    def __init__(self, target: Callable[[], object]) -> None:
        self._target = target

    def __getattr__(self, method: str) -> Callable[[Any, Any], Any]:
        return lambda request, context: getattr(self._target(), method)(request, context)
