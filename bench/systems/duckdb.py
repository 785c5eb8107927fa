"""DuckDB, in memory and on every core. Its import is not timed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.measure import Contender, Timing
from bench.systems import child

TAB_SEPARATED = "FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '', ESCAPE ''"


@contextmanager
def session(scratch: Path) -> Iterator[Any]:
    child.require_module("duckdb")
    import duckdb

    settings: dict[str, Any] = {
        "temp_directory": str(scratch / "duckdb"),
        "autoinstall_known_extensions": False,
    }
    with duckdb.connect(config=settings) as connection:
        yield connection


def _copy(connection: Any, query: str, options: str, output: str, *inputs: str) -> None:
    connection.sql(f"COPY ({query.format(*map(literal, inputs))}) TO {literal(output)} ({options})")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def job(query: str, *inputs: Path, options: str = TAB_SEPARATED) -> Contender:
    """Times a query, in which `{0}`, `{1}` stand for the inputs, and the writing of its result."""

    def run(output: Path) -> Timing:
        with child.Child(session, output.parent) as database:
            return database.time(_copy, query, options, output, *inputs)

    return run
