"""Dask, with one worker process for each core. Its start and a first small job are not timed."""

import glob
import gzip
import operator
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.measure import CORES
from bench.systems import child

BLOCK_BYTES = 32 << 20


def start(bench: Bench) -> child.Child:
    return child.Child(session, bench.scratch)


@contextmanager
def session(scratch: Path) -> Iterator[Any]:
    child.require_module("distributed")
    from distributed import Client

    with Client(
        n_workers=CORES,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(scratch / "dask"),
    ) as client:
        _load_collections()
        client.run(_load_collections)
        yield client


def _load_collections() -> None:
    import_module("dask.bag")
    import_module("dask.dataframe")
    import_module(__name__)


def plain_job(client: Any, job: Callable[["Bags", str], Any], path: str, output: str) -> None:
    job(Bags(), path).to_textfiles(output, last_endline=True)


class Bags:
    """The operations of `jobs/matrix_peers.py`, with `foldby`, as Dask's manual advises."""

    def lines(self, path: str) -> Any:
        from dask.bag import from_sequence, read_text

        if os.path.isdir(path):
            # `read_text` spends longer on a small file than reading it takes.
            files = from_sequence(glob.glob(f"{path}/*"), npartitions=8 * CORES)
            return self.flat_map(files, _read_lines)
        return read_text(path, blocksize=min(BLOCK_BYTES, os.path.getsize(path) // CORES + 1))

    def parquet(self, path: str, columns: list[str]) -> Any:
        from dask.dataframe import read_parquet

        return read_parquet(path, columns=columns, split_row_groups=True).to_bag()

    def flat_map(self, items: Any, function: Callable[..., Any]) -> Any:
        """`map(...).flatten()` holds every list of a partition at once, and takes twice as long."""
        return items.map_partitions(lambda part: chain.from_iterable(map(function, part)))

    def map_partitions(self, items: Any, function: Callable[..., Any]) -> Any:
        return items.map_partitions(function)

    def count(self, keys: Any) -> Any:
        return keys.frequencies()

    def total(self, pairs: Any, parts: int = 1) -> Any:
        totals = pairs.foldby(0, lambda so_far, pair: so_far + pair[1], 0, operator.add)
        return totals.repartition(npartitions=parts)

    def fold(self, pairs: Any, function: Callable[..., Any]) -> Any:
        def step(so_far: Any, pair: Any) -> Any:
            return pair[0], function(so_far[1], pair[1])

        return pairs.foldby(0, step).pluck(1)

    def group(self, pairs: Any) -> Any:
        return pairs.foldby(0, _append, list, operator.iadd)


def _read_lines(path: str) -> Iterator[str]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        yield from file


def _append(values: list[Any], pair: Any) -> list[Any]:
    values.append(pair[1])
    return values
