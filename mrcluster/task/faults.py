"""How a task ends badly, and whose fault that is."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mrcluster.api.code import Code
from mrcluster.columns.column import shorten
from mrcluster.job.errors import MRClusterError
from mrcluster.job.importing import users_traceback
from mrcluster.proto.task_pb2 import Failure, Location
from pyhdfs_lite.errors import ClusterError

USER_ERRORS = (Exception, SystemExit)
_TRACEBACK_CHARACTERS = 8000
_ENGINE = {"mrcluster", "pyhdfs_lite", "pyarrow", "numpy"}
_HINTS = {
    "'Values' has no len": "`values` is a stream. Use `values = list(values)` first.",
    "'Values' object is not subscriptable": "`values` is a stream. Use `list(values)` first.",
}


class TaskFailure(BaseException):
    """Ends the task. A spill runs inside `context.write`, so this often passes through the job's
    own frames: not being an Exception, it is neither swallowed there nor taken for a bad record.
    """

    def __init__(self, kind: Any, message: str, trace: str = "", **details: Any) -> None:
        super().__init__(message)
        trace = printable(trace[-_TRACEBACK_CHARACTERS:])
        self.failure = Failure(
            kind=kind, message=printable(message[:2000]), traceback=trace, **details
        )


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def code_failure(
    code: Code | str, error: BaseException, where: Location | None = None, record: Any = None
) -> TaskFailure:
    """For an exception out of the job's own code."""
    who = code if isinstance(code, str) else f"{code.role} {code.name}"
    trace = users_traceback(error)
    if isinstance(error, MRClusterError):
        message = f"In the {who}: {error}"
        trace = trace.rpartition(f"\n{type(error).__module__}.{type(error).__name__}: ")[0]
    elif isinstance(error, MemoryError):
        message = f"The {who} ran out of memory."
    else:
        message = f"The {who} raised {type(error).__name__}. {_hint(error, record)}".strip()
    failure = TaskFailure(
        Failure.JOB, message, trace if '  File "' in trace else "", location=where
    )
    if not failure.failure.traceback and not isinstance(error, MRClusterError):
        failure.failure.message += printable(f" {error}")
    failure.__cause__ = error
    return failure


def _hint(error: BaseException, record: Any) -> str:
    if isinstance(error, KeyError) and isinstance(record, dict) and error.args:
        return (
            f"The record's fields are {shorten(list(record))}. In CSV, a column that is named in "
            "formats.CSV(columns=...) or (types=...) is found in any letter case."
        )
    if isinstance(record, str) and "string indices must be integers" in str(error):
        return 'The record is a line of text. For rows, give Job(input_format="csv") or "jsonl".'
    if isinstance(error, ModuleNotFoundError):
        return "List its package in a file, and give --requirements FILE."
    return next((hint for sign, hint in _HINTS.items() if sign in str(error)), "")


def engine_failure(error: BaseException) -> TaskFailure:
    """For an exception from anywhere else, which may still be a format or class of the job's."""
    if isinstance(error, MRClusterError):
        failure = TaskFailure(Failure.JOB, str(error))
    elif isinstance(error, OSError | ClusterError):
        failure = TaskFailure(Failure.ENVIRONMENT, str(error))
    elif isinstance(error, MemoryError) or _passed_through_the_job(error):
        failure = code_failure("job's code", error)
    else:
        trace = "".join(traceback.format_exception(error))
        failure = TaskFailure(Failure.JOB, "The task failed within mrcluster.", trace)
    failure.__cause__ = error
    return failure


def _passed_through_the_job(error: BaseException) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames}
    return bool(packages - _ENGINE - sys.stdlib_module_names)


@contextmanager
def engine_work() -> Iterator[None]:
    try:
        yield
    except USER_ERRORS as error:
        raise engine_failure(error) from error
