"""What SQLite and PostgreSQL connections share: transactions, and the formats of tables."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyhdfs_lite.errors import VersionError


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
