"""Dask, with one worker process for each core. Its start and its imports are not timed."""

import glob
import operator
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.jobs.matrix_peers import read_lines
from bench.measure import CORES
from bench.systems import child

BLOCK_BYTES = 32 << 20


def start(bench: Bench) -> child.Child:
    return child.Child(_bag_session, bench.scratch)


def start_frames(bench: Bench) -> child.Child:
    """Its functions get the module `dask.dataframe`."""
    return child.Child(_frame_session, bench.scratch)


@contextmanager
def _bag_session(scratch: Path) -> Iterator["Bags"]:
    """On a process pool, the default for bags.

    The distributed scheduler serializes each item of a dict on its own, which takes several times
    as long as counting the words in it did.
    """
    child.require_module("dask")
    import dask

    modules = [__name__, "dask.bag", "dask.dataframe", "dask.multiprocessing"]
    with (
        child.warm_pool(*modules) as pool,
        dask.config.set(scheduler="processes", pool=pool, chunksize=1),
    ):
        for module in modules:
            import_module(module)
        yield Bags()


@contextmanager
def _frame_session(scratch: Path) -> Iterator[Any]:
    child.require_module("distributed")
    from distributed import Client

    with Client(
        n_workers=CORES,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(scratch / "dask"),
    ) as client:
        client.run(lambda: import_module("dask.dataframe").__name__)
        yield import_module("dask.dataframe")


def plain_job(bags: "Bags", job: Callable[["Bags", str], Any], path: str, output: str) -> None:
    job(bags, path).to_textfiles(output, last_endline=True)


class Bags:
    """The operations of `jobs/matrix_peers.py`, with `foldby`, as Dask's manual advises."""

    def lines(self, path: str) -> Any:
        from dask.bag import from_sequence, read_text

        if os.path.isdir(path):
            # `read_text` spends longer on a small file than reading it takes.
            files = from_sequence(glob.glob(f"{path}/*"), npartitions=8 * CORES)
            return self.flat_map(files, read_lines)
        return read_text(path, blocksize=min(BLOCK_BYTES, os.path.getsize(path) // CORES))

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


def _append(values: list[Any], pair: Any) -> list[Any]:
    values.append(pair[1])
    return values
