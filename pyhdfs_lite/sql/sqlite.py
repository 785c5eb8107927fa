"""The tables in an SQLite file."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyhdfs_lite.errors import StorageError
from pyhdfs_lite.sql.base import Sql

_KEPT_LOG_BYTES = 32 << 20  # Without a limit, the log stays as large as it ever was.
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Database(Sql):
    """An SQLite file, or with no path a database in memory.

    With `durable`, a committed transaction survives a power cut. Without, it survives a crash of
    the process, and the file stays sound. With `shrinks`, deleting rows frees disk space.
    """

    def __init__(self, path: Path | None, *, durable: bool = True, shrinks: bool = False) -> None:
        super().__init__(str(path))
        self.path = path
        if path and not path.exists():  # Closing any descriptor of it would drop SQLite's locks.
            os.close(os.open(path, os.O_CREAT, 0o600))
        with self._explaining():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
        if shrinks:
            self.run("PRAGMA page_size = 16384")
            self.run("PRAGMA auto_vacuum = FULL")
        self.run("PRAGMA journal_mode = WAL")
        self.run(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
        self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.run("PRAGMA fullfsync = ON")

    def run(self, statement: str, *values: Any) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError:
            with self._explaining():
                raise

    def each(self, statement: str, *values: Any) -> Iterator[Any]:
        with self._explaining():
            yield from self._connection.execute(statement, values)

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explaining():
            self._connection.executemany(statement, rows)

    def _begin(self, write: bool) -> None:
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")

    def _in_transaction(self) -> bool:
        return self._connection.in_transaction

    def _definition(self, statement: str) -> str:
        # Only under this name does SQLite keep rows by their key, with no second index.
        keyed = statement.replace("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY")
        return keyed.replace(" USING HASH", "")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            damaged = getattr(error, "sqlite_errorname", "").startswith(_DAMAGE)
            kind = DamagedDatabaseError if damaged else StorageError
            raise kind(f"Cannot use the database {self.path}: {error}.") from error


class DamagedDatabaseError(StorageError):
    """The database's file is not what was written."""
