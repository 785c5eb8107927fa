"""Dask, with one worker process for each core. Its start and its imports are not timed."""

import glob
import operator
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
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
MODULES = (__name__, "dask.bag", "dask.dataframe", "dask.multiprocessing")


def start(bench: Bench, small: bool = False) -> child.Child:
    """Its functions get the module `dask.dataframe`.

    A small job is quickest on a plain process pool. A large one is quickest on the distributed
    scheduler, which leaves partial results where they are.
    """
    return child.Child(_pool if small else _distributed, bench.scratch)


@contextmanager
def _pool(scratch: Path) -> Iterator[Any]:
    child.require_module("dask")
    import dask

    with (
        child.warm_pool(*MODULES) as pool,
        dask.config.set(scheduler="processes", pool=pool, chunksize=1),
    ):
        _import_modules()
        yield import_module("dask.dataframe")


@contextmanager
def _distributed(scratch: Path) -> Iterator[Any]:
    child.require_module("distributed")
    from distributed import Client

    with Client(
        n_workers=CORES,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(scratch / "dask"),
    ) as client:
        _import_modules()
        client.run(_import_modules)
        yield import_module("dask.dataframe")


def _import_modules() -> None:
    for module in MODULES:
        import_module(module)


def plain_job(_: Any, job: Callable[["Bags", str], Any], path: str, output: str) -> None:
    job(Bags(), path).to_textfiles(output, last_endline=True)


class Bags:
    """The operations of `jobs/matrix_peers.py`.

    They reduce each partition to a subclass of dict. `frequencies` and `foldby` make plain dicts,
    which the distributed scheduler serializes item by item, several times more slowly.
    """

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
        return _reduce(keys, Counter, operator.add)

    def total(self, pairs: Any, parts: int = 1) -> Any:
        return _reduce(pairs, _totals, operator.add).repartition(npartitions=parts)

    def fold(self, pairs: Any, function: Callable[..., Any]) -> Any:
        return _reduce(pairs, lambda part: _fold_into(defaultdict(), part, function), function)

    def group(self, pairs: Any) -> Any:
        return _reduce(pairs, _groups, operator.iadd)


def _reduce(items: Any, each_partition: Callable[..., Any], combine: Callable[..., Any]) -> Any:
    def merge(parts: Iterable[Any]) -> Any:
        first, *rest = parts
        return _fold_into(first, chain.from_iterable(map(dict.items, rest)), combine)

    return items.reduction(each_partition, merge, out_type=type(items)).map_partitions(dict.items)


def _fold_into(so_far: Any, pairs: Iterable[Any], function: Callable[..., Any]) -> Any:
    for key, value in pairs:
        so_far[key] = function(so_far[key], value) if key in so_far else value
    return so_far


def _totals(pairs: Iterable[Any]) -> Any:
    totals: defaultdict[Any, int] = defaultdict(int)
    for key, number in pairs:
        totals[key] += number
    return totals


def _groups(pairs: Iterable[Any]) -> Any:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
