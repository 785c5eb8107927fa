"""The tables on a PostgreSQL server. The URL may hold a password, so no message quotes it."""

import itertools
import os
import re
import socket
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from pyhdfs_lite.errors import InvalidRequestError, SettingsError, StandbyError, StorageError
from pyhdfs_lite.sql.base import Sql

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.types.numeric import IntLoader
except ImportError:
    raise SettingsError(
        "PostgreSQL needs its driver. In a checkout of mrcluster, run: pip install '.[postgres]'"
    ) from None

_ROWS_PER_FETCH = 10_000
# The user's URL overrides these. With them, a cut link ends a connection in about ten seconds.
_DEFAULTS = {
    "application_name": "mrcluster",
    "target_session_attrs": "read-write",
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "keepalives_count": "5",
}
# Every statement here is meant to walk an index. Left to its statistics, which lag far behind a
# table that is filling, the planner scans the whole of it for each file.
_SESSION = """SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET statement_timeout = 0; SET lock_timeout = 0;
    SET idle_in_transaction_session_timeout = '10min';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""


def parse_url(url: str) -> dict[str, Any]:
    # After a stray @ or /, libpq takes part of the password for a host, and names it in its errors.
    if re.fullmatch(r"postgres(ql)?://([^@/?]*@)?[^@]*", url):
        with suppress(psycopg.Error, UnicodeError):
            parts = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
                return {**_DEFAULTS, **parts, "client_encoding": "UTF8"}
    raise SettingsError(
        "The database's URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME. In the "
        "password, write @ as %40, / as %2F, ? as %3F, % as %25 and a space as %20."
    )


class Postgres(Sql):
    """One connection, to the tables of one schema.

    Once it is lost, every call raises `StandbyError`: a commit under way may or may not have
    happened, and only a new leader, which reads everything afresh, can tell.
    """

    def __init__(self, url: str, schema: str) -> None:
        parts = parse_url(url)
        server = ":".join(parts[key] for key in ("host", "port") if key in parts)
        super().__init__(f"PostgreSQL at {server or 'its default address'}")
        self.epoch = 0
        """If set, a transaction may write only while the table `leader` has this epoch."""
        self._lock, self._cursors = threading.Lock(), itertools.count()
        try:
            self._connection = psycopg.connect(
                autocommit=True, cursor_factory=psycopg.RawCursor, **parts
            )
        except psycopg.Error as error:
            why = _reason(error)
            fix = " Set $PGPASSWORD, or put it in ~/.pgpass." if "no password" in why else ""
            raise StandbyError(f"Cannot connect to {self.place}: {why}.{fix}") from None
        self._socket = socket.socket(fileno=os.dup(self._connection.fileno()))
        self._connection.adapters.register_loader("numeric", IntLoader)  # What SUM returns.
        self._cursor = self._connection.cursor()
        try:
            if self.one("SHOW server_encoding")[0] not in ("UTF8", "SQL_ASCII"):
                raise SettingsError(
                    f"The database on {self.place} cannot hold every file name. "
                    "Make one with `createdb --encoding=UTF8 --template=template0`."
                )
            self.run(f"SET search_path = {schema}; {_SESSION}")
        except BaseException:
            self.close()
            raise

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._using() as cursor:
            cursor.execute(_numbered(statement), values or None)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def each(self, statement: str, *values: Any) -> Iterator[Any]:
        name = f"rows_{next(self._cursors)}"
        with self.transaction(write=False):
            self.run(f"DECLARE {name} NO SCROLL CURSOR FOR {statement}", *values)
            while rows := self.run(f"FETCH {_ROWS_PER_FETCH} FROM {name}"):
                yield from rows
            self.run(f"CLOSE {name}")

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._using() as cursor:
            cursor.executemany(_numbered(statement), rows)

    def cut(self) -> None:
        """Break the connection from any thread, failing a statement that waits for its answer."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if not self._lock.acquire(blocking=False):
            self.cut()
            self._lock.acquire()
        self._connection.close()
        self._socket.close()
        self._lock.release()

    def _begin(self, write: bool) -> None:
        self.run("BEGIN" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # The row stays locked until the commit, so a successor reads only after it.
        fence = "SELECT 1 FROM leader WHERE epoch = ? FOR SHARE"
        if write and self.epoch and not self.run(fence, self.epoch):
            self.close()
            raise StandbyError("Another server has taken over.")

    def _in_transaction(self) -> bool:
        with self._lock:
            return self._connection.info.transaction_status.name in ("INTRANS", "INERROR")

    def _definition(self, statement: str) -> str:
        return statement.replace(" TEXT", ' TEXT COLLATE "C"')  # Names sort by their bytes.

    @contextmanager
    def _using(self) -> Iterator[psycopg.Cursor[Any]]:
        with self._lock:
            try:
                yield self._cursor
            except psycopg.Error as error:
                why = _reason(error)
                if self._connection.closed:
                    raise StandbyError(f"Lost the connection to {self.place}: {why}.") from None
                if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
                    raise InvalidRequestError(f"PostgreSQL cannot store that: {why}.") from None
                if isinstance(error, psycopg.IntegrityError):
                    raise
                raise StorageError(f"Cannot use {self.place}: {why}.") from None


@lru_cache(256)
def _numbered(statement: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)


def _reason(error: psycopg.Error) -> str:
    return str(error).partition("\n")[0].rpartition("failed: ")[2].rstrip(".")
