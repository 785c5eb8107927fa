"""Dask, with one worker process for each core. Its start is not timed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from bench.harness import CORES
from bench.measure import Contender, Timing
from bench.systems import child


@contextmanager
def session(scratch: Path) -> Iterator[Any]:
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


def job(work: Callable[..., object], *inputs: Path) -> Contender:
    """Times `work(client, *inputs, output)`."""

    def run(output: Path) -> Timing:
        child.require_module("distributed")
        return child.run(session, work, *inputs, output, scratch=output.parent)

    return run
