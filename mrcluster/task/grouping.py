"""Views of a stream of sorted groups, in which one key's values may span many parts."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from mrcluster.columns import column as col
from mrcluster.columns import keys as key_codec
from mrcluster.columns.groups import Groups
from mrcluster.task.arranging import derive

LARGEST_KEYS = 5


def calls(stream: Iterable[Groups]) -> Iterator[tuple[Groups, Iterator[Groups] | None]]:
    """Either whole groups and None, or the start of one key's values and the rest of them."""
    parts = iter(stream)
    left: list[Groups] = []

    def rest(first: Groups) -> Iterator[Groups]:
        piece = first
        while piece.continues:
            following = next(parts)
            piece = following.slice(0, 1)
            if len(following) > 1:
                left.append(following.slice(1, len(following)))
            yield replace(piece, keys=first.keys)

    while (groups := left.pop() if left else next(parts, None)) is not None:
        whole = len(groups) - groups.continues
        if whole:
            yield groups.slice(0, whole) if groups.continues else groups, None
        if groups.continues:
            first = groups.slice(whole, len(groups))
            yield first, (others := rest(first))
            deque(others, 0)


def by_group_key(
    stream: Iterable[Groups], group_key: Callable[[Any], Any], with_keys: bool
) -> Iterator[Groups]:
    """Neighbours with one group key become one group; `with_keys`, of `(key, value)` pairs."""
    held: Groups | None = None
    for groups in stream:
        keys = derive("group_key", group_key, groups.keys)
        order = key_codec.encode(keys)
        changes = pc.not_equal(order[1:], order[:-1]).to_numpy(zero_copy_only=False)
        starts = np.flatnonzero(np.append(True, changes))
        values = groups.values
        if with_keys:
            values = col.tuples([groups.pairs()[0], col.spread(values)])
        if held is not None:
            assert held.order is not None
            yield replace(held, continues=held.order[-1] == order[0])
        counts = np.add.reduceat(groups.counts, starts)
        held = Groups(keys.take(starts), counts, values, order.take(starts))
    if held is not None:
        yield held


class Tally:
    """Counts the groups and values that pass, and keeps the keys that have the most."""

    def __init__(self) -> None:
        self.groups = self.values = 0
        self.largest: list[tuple[int, str]] = []

    def watch(self, stream: Iterable[Groups]) -> Iterator[Groups]:
        carried = 0
        for groups in stream:
            counts = np.array(groups.counts)
            counts[0] += carried
            carried = int(counts[-1]) if groups.continues else 0
            self._note(groups, counts[: len(counts) - groups.continues])
            self.values += len(groups.values)
            yield groups

    def _note(self, groups: Groups, counts: np.ndarray) -> None:
        self.groups += len(counts)
        least = self.largest[-1][0] if len(self.largest) == LARGEST_KEYS else 0
        rows = np.flatnonzero(counts > least)
        rows = rows[np.argsort(-counts[rows], kind="stable")[:LARGEST_KEYS]]
        keys = map(col.shorten, col.to_objects(groups.keys.take(rows)))
        found = [*self.largest, *zip(counts[rows].tolist(), keys, strict=True)]
        self.largest = heapq.nlargest(LARGEST_KEYS, found, key=lambda entry: entry[0])
