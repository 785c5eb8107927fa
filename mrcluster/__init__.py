"""A MapReduce engine. This module holds what the author of a job imports."""

from mrcluster.api import reducers
from mrcluster.api.code import Mapper, Reducer, batch
from mrcluster.api.context import Context
from mrcluster.api.job import Job
from mrcluster.api.step import Source, Step
from mrcluster.job.errors import JobFailedError, MRClusterError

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
