"""A MapReduce engine. This module holds what the author of a job imports."""

import pkgutil
from typing import TYPE_CHECKING

from mrcluster.job.errors import JobFailedError, MRClusterError

if TYPE_CHECKING:
    from mrcluster.api import reducers
    from mrcluster.api.code import Mapper, Reducer, batch
    from mrcluster.api.context import Context
    from mrcluster.api.job import Job
    from mrcluster.api.step import Source, Step

__all__ = [
    "Context",
    "Job",
    "JobFailedError",
    "MRClusterError",
    "Mapper",
    "Reducer",
    "Source",
    "Step",
    "batch",
    "reducers",
]

# These load on first use, since every server and command imports this package too.
_HOMES = {
    "Context": "context:Context",
    "Job": "job:Job",
    "Mapper": "code:Mapper",
    "Reducer": "code:Reducer",
    "Source": "step:Source",
    "Step": "step:Step",
    "batch": "code:batch",
    "reducers": "reducers:",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # A type checker would take any name for one of ours.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"{__name__}.api.{_HOMES[name]}")
