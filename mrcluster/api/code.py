"""The three ways to write a mapper or a reducer: a function, a class, or a batch function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

from mrcluster.api.context import Context
from mrcluster.job.errors import JobDefinitionError

F = TypeVar("F", bound=Callable[..., Any])
Role = Literal["mapper", "combiner", "reducer"]
_BUILT_IN: dict[Any, str] = {sum: "Sum", min: "Min", max: "Max", len: "Count"}


class _Stage:
    repeatable: ClassVar[bool] = True
    """Whether a batch that failed may be run again in halves, to find the record to blame."""

    def setup(self, context: Context) -> Any:
        """Called before the first record. It may write or yield pairs."""

    def cleanup(self, context: Context) -> Any:
        """Called after the last record. It may write or yield pairs."""

    def close(self) -> None:
        """Called last, even after a failure: the place to release files and processes."""


class Mapper(_Stage):
    """Define `map(self, key, value, context)`. Each task makes its own instance."""


class Reducer(_Stage):
    """Define `reduce(self, key, values, context)`. Each task makes its own instance."""

    whole_groups: ClassVar[bool] = True
    """If false, a `@batch` method may get one key's values over several consecutive calls."""


class StreamReducer(Reducer):
    """For adapters to other programs: `run(self, stream, context)` is called once, with all groups.

    As a combiner it gets them unsorted, and may emit other keys and types than it was given.
    """


def batch(function: F) -> F:
    """Mark a function or method that takes Arrow arrays and returns `(keys, values)` in bulk."""
    function.takes_batches = True  # type: ignore[attr-defined]
    return function


def takes_batches(function: Any) -> bool:
    return getattr(getattr(function, "func", function), "takes_batches", False)


@dataclass(frozen=True)
class Code:
    """A mapper, combiner or reducer whose shape has been checked."""

    role: Role
    given: Any
    method: str | None
    takes_batches: bool
    takes_context: bool
    is_generator: bool

    @property
    def name(self) -> str:
        return _name(self.given)

    @property
    def takes_stream(self) -> bool:
        return self.method == "run"

    @property
    def may_keep_state(self) -> bool:
        """Whether what it emits for one key could depend on the other keys of its task."""
        if self.method is None or self.takes_stream:
            return self.takes_stream
        kind = self.given if isinstance(self.given, type) else type(self.given)
        return any(
            getattr(kind, hook, None) not in (None, getattr(_Stage, hook))
            for hook in ("__init__", "setup", "cleanup")
        )


def _name(given: Any) -> str:
    return str(getattr(given, "__name__", type(given).__name__))


def inspect_code(role: Role, given: Any) -> Code:
    method = "map" if role == "mapper" else "reduce"
    arguments = "key, value" if role == "mapper" else "key, values"
    if role != "mapper" and inspect.isbuiltin(given) and given in _BUILT_IN:
        raise JobDefinitionError(
            f"Python's {_name(given)}() can't be a {role}. Use reducers.{_BUILT_IN[given]}."
        )
    is_class = isinstance(given, type)
    is_object = is_class or isinstance(given, _Stage)
    if issubclass(given if is_class else type(given), StreamReducer):
        method = "run"
    function = getattr(given, method, None) if is_object else given
    if not callable(function):
        raise JobDefinitionError(
            f"The {role} {_name(given)} has no {method}() method. "
            f"Define `def {method}(self, {arguments}, context)`."
            if is_object
            else f"The {role} must be a function or a class, not {given!r}."
        )
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise JobDefinitionError(f"The {role} {_name(given)} is async. Define it with `def`.")

    takes_self = is_class and inspect.isfunction(inspect.getattr_static(given, method))
    count = 3 if takes_self else 2
    try:
        signature = inspect.signature(function)
        takes_context = list(signature.parameters)[count : count + 1] == ["context"]
        takes_context = takes_context or not _accepts(signature, count)
        signature.bind(*range(count + takes_context))
    except (TypeError, ValueError):
        arguments = f"self, {arguments}" if is_object else arguments
        raise JobDefinitionError(
            f"The {role} {_name(given)} must take ({arguments}) or ({arguments}, context)."
        ) from None
    return Code(
        role=role,
        given=given,
        method=method if is_object else None,
        takes_batches=takes_batches(function),
        takes_context=takes_context,
        is_generator=inspect.isgeneratorfunction(function),
    )


def _accepts(signature: inspect.Signature, count: int) -> bool:
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True
