"""Built-in reducers. They work on whole columns, and each is its own combiner."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import compress
from numbers import Real
from operator import add, ne
from typing import Any

from mrcluster.api.code import Reducer

__all__ = ["Count", "Identity", "Max", "Min", "Sum"]


class Fold(Reducer):
    """Emits one value for each key. The engine's column kernels give what `fold` gives."""

    @staticmethod
    def fold(values: Iterable[Any]) -> Any:
        raise NotImplementedError

    def reduce(self, key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        yield key, self.fold(values)


class Sum(Fold):
    """The sum of each key's numbers. Integers never overflow."""

    @staticmethod
    def fold(values: Iterable[Any]) -> Any:
        # Not sum(), which rounds floats differently from one Python version to the next.
        return reduce(add, values, 0)


def _extreme(pick: Callable[[list[Any]], Any], values: Iterable[Any]) -> Any:
    """With a NaN among them, what min() and max() give depends on where the input was split."""
    held = list(values)
    found = pick(held)
    return next(compress(held, map(ne, held, held)), found) if isinstance(found, Real) else found


class Min(Fold):
    """The least of each key's values, or NaN if one is."""

    @staticmethod
    def fold(values: Iterable[Any]) -> Any:
        return _extreme(min, values)


class Max(Fold):
    """The greatest of each key's values, or NaN if one is."""

    @staticmethod
    def fold(values: Iterable[Any]) -> Any:
        return _extreme(max, values)


class Count(Fold):
    """How many values each key has."""

    @staticmethod
    def fold(values: Iterable[Any]) -> Any:
        return sum(1 for _ in values)


class Identity(Reducer):
    """Every pair as it is, in the order of the keys."""

    def reduce(self, key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        for value in values:
            yield key, value


FOLDS = (Sum, Min, Max, Count)
