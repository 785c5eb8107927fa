"""The errors that are shown to people as they are, without a stack trace of ours."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyhdfs_lite.errors import ClusterError

if TYPE_CHECKING:
    from mrcluster.proto.task_pb2 import Failure


class MRClusterError(ClusterError):
    """Its message says what failed, where, and what to do next."""

    exit_code = 1


class JobDefinitionError(MRClusterError):
    """The job can't be loaded, or its parts don't fit together."""


class InstallError(JobDefinitionError):
    """The job's packages can't be installed here. Another machine may have better luck."""


class InputError(MRClusterError):
    """An input is missing or can't be read."""


class SettingError(MRClusterError):
    """A setting is unknown, or its value is not allowed."""

    exit_code = 2


class JobFailedError(MRClusterError):
    """The job ran and failed. `failure` has the traceback, the record and the message."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure

    def __str__(self) -> str:
        return describe(self.failure)


def describe(failure: Failure) -> str:
    """The job's own traceback, then the record or key, then what to do."""
    where = failure.location
    lines = [failure.traceback.rstrip()]
    if where.file:
        place = f"{where.file}:{where.line}" if where.line else where.file
        if where.position and not where.line:
            place += f" at position {where.position}"
        lines.append(f"{place}: {where.record}" if where.record else place)
    if where.key:
        lines.append(f"key: {where.key}")
    lines.append(failure.message)
    return "\n".join(filter(None, lines))
