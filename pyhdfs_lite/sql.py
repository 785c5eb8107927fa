"""The one door to SQL, for the namespace and for the job journal.

Statements keep to what SQLite and PostgreSQL share, with `?` for parameters, and the types
BIGINT, TEXT and BYTEA. Ids are made by the caller. `postgres` has the other implementation.
"""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyhdfs_lite.errors import StorageError, VersionError


class Sql(ABC):
    """One connection, which its owner lets one thread use at a time. Messages name its `place`."""

    def __init__(self, place: str) -> None:
        self.place, self._depth = place, 0

    def create(self, name: str, version: int, statements: Iterable[str]) -> bool:
        """Set up the tables of `name` if they are new (and say so), or check their format."""
        with self.transaction():
            self.run("CREATE TABLE IF NOT EXISTS formats (name TEXT PRIMARY KEY, version BIGINT)")
            found = self.one("SELECT version FROM formats WHERE name = ?", name)
            if found and found[0] != version:
                raise VersionError(
                    f"The {name} in {self.place} has format {found[0]}, and this version of "
                    f"mrcluster reads format {version}. Run the version that wrote it."
                )
            if not found:
                for statement in statements:
                    self.run(self._definition(statement))
                self.run("INSERT INTO formats VALUES (?, ?)", name, version)
            return not found

    def one(self, statement: str, *values: Any) -> Any:
        rows = self.run(statement, *values)
        return rows[0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Commit at the end, or undo on an exception. One inside another is a savepoint."""
        nested = self._depth > 0
        if nested:
            self.run("SAVEPOINT part")
        self._depth += 1
        try:
            if not nested:
                self._begin(write)
            yield
            self.run("RELEASE part" if nested else "COMMIT")
        except BaseException:
            if self._in_transaction():  # SQLite itself undoes everything on a full disk.
                self.run("ROLLBACK TO part" if nested else "ROLLBACK")
                if nested:
                    self.run("RELEASE part")
            raise
        finally:
            self._depth -= 1

    @abstractmethod
    def run(self, statement: str, *values: Any) -> list[Any]: ...

    @abstractmethod
    def each(self, statement: str, *values: Any) -> Iterator[Any]:
        """Rows too many to hold at once. Read them to the end."""

    @abstractmethod
    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _begin(self, write: bool) -> None: ...

    @abstractmethod
    def _in_transaction(self) -> bool: ...

    @abstractmethod
    def _definition(self, statement: str) -> str:
        """A CREATE statement in this database's dialect."""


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


_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
