"""One round of map, shuffle and reduce, and one kind of input."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from types import UnionType
from typing import Any

from mrcluster import formats
from mrcluster.api.code import Code, Role, inspect_code
from mrcluster.api.reducers import FOLDS, Count, Identity, Sum
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.settings import MAX_REDUCERS

Declared = type | UnionType | tuple[type, ...] | None
_KEY_FUNCTIONS = ("partitioner", "partition_key", "sort_key", "group_key")


@dataclass(frozen=True)
class Source:
    """A named input with a mapper or a format of its own. What it leaves out is the job's."""

    mapper: Any = None
    input_format: str | formats.InputFormat | None = None

    def __post_init__(self) -> None:
        if self.mapper is not None:
            inspect_code("mapper", self.mapper)
        if self.input_format is not None:
            formats.check(self.input_format, "input")


@dataclass(frozen=True)
class Step:
    """With no mapper, records pass through. With no reducer, the step is map-only."""

    mapper: Any = None
    combiner: Any = None
    reducer: Any = None
    _: KW_ONLY
    reducers: int | None = None
    """How many partitions. By default it follows from the size of the job's input."""
    partitioner: Callable[[Any, int], int] | None = None
    """`(key, reducers) -> partition`, in place of the hash."""
    partition_key: Callable[[Any], Any] | None = None
    """The part of a key that is hashed."""
    sort_key: Callable[[Any], Any] | None = None
    """Keys are ordered by this, then by themselves."""
    group_key: Callable[[Any], Any] | None = None
    """The reducer is called once for each of these, with the values in the order of their keys."""
    descending: bool = False
    total_order: bool = False
    """Partitions are ranges of keys, so the parts are one sorted sequence."""
    map_output_key: Declared = None
    map_output_value: Declared = None
    output_key: Declared = None
    output_value: Declared = None

    def __post_init__(self) -> None:
        self.code("mapper"), self.code("combiner"), self.code("reducer")
        if self.reducers is not None and (
            type(self.reducers) is not int or not 0 <= self.reducers <= MAX_REDUCERS
        ):
            raise JobDefinitionError(
                f"`reducers` is how many reducers to run, from 0 to {MAX_REDUCERS}, not "
                f"{self.reducers!r}. The code goes in `reducer`."
            )
        for name in ("combiner", "reducers", "descending", "total_order", *_KEY_FUNCTIONS):
            if self.reducer is None and getattr(self, name):
                raise JobDefinitionError(
                    f"`{name}` needs a reducer: without one, map output is written as it is. "
                    "Add reducer=..., or reducer=reducers.Identity to only sort."
                )
        for name in _KEY_FUNCTIONS:
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise JobDefinitionError(f"`{name}` must be a function of the key.")
        if sum(map(bool, (self.partitioner, self.partition_key, self.total_order))) > 1:
            raise JobDefinitionError("Give one of `partitioner`, `partition_key`, `total_order`.")
        for name in ("map_output_key", "map_output_value", "output_key", "output_value"):
            try:
                issubclass(int, getattr(self, name) or object)
            except TypeError:
                raise JobDefinitionError(
                    f"`{name}` must be a plain type such as int, list or `str | None`, "
                    f"not {getattr(self, name)!r}."
                ) from None

    def code(self, role: Role) -> Code | None:
        """What runs in a role, once built-in reducers have been made their own combiners."""
        given = self.mapper
        if role != "mapper":
            combiner, reducer = _builtin(self.combiner), _builtin(self.reducer)
            if reducer in FOLDS and combiner in (None, reducer):
                combiner, reducer = reducer, Sum if reducer is Count else reducer
            elif reducer is Count and combiner is not Identity:
                raise JobDefinitionError(
                    "reducers.Count would count what the combiner emits. Leave the combiner out."
                )
            given = reducer if role == "reducer" else None if combiner is Identity else combiner
        return None if given is None else inspect_code(role, given)


def _builtin(given: Any) -> Any:
    """`Sum()` means `Sum`."""
    return type(given) if type(given) in (*FOLDS, Identity) else given
