"""Where new replicas go, and which surplus one goes first."""

import random
from collections import Counter
from collections.abc import Sequence

from pyhdfs_lite.namenode.blockmap import Node


def has_room(node: Node, size: int) -> bool:
    return node.free_bytes - node.promised_bytes >= size


def choose(
    rng: random.Random,
    candidates: Sequence[Node],
    count: int,
    size: int,
    holders: Sequence[Node] = (),
    near: str = "",
) -> list[Node]:
    """Up to `count` nodes: the writer's own, then one on another rack, then that one's neighbour.

    Among equals it takes the emptier of two picked at random, which evens out use without sending
    every write to a new, empty node.
    """
    chosen: list[Node] = []
    left = list(candidates)
    while left and len(chosen) < count:
        racks = [node.rack for node in (*holders, *chosen)]
        if not racks:
            preferred = [node for node in left if node.about.name == near]
        elif len(set(racks)) == 1:
            preferred = [node for node in left if node.rack != racks[0]]
        else:
            preferred = [node for node in left if node.rack == racks[-1] and len(racks) == 2]
        pool = preferred or left
        node = min(rng.sample(pool, min(2, len(pool))), key=Node.use)
        node.promised_bytes += size
        left.remove(node)
        chosen.append(node)
    return chosen


def surplus(
    holders: Sequence[Node], keep: int, keeper: Node | None, first: Node | None
) -> list[Node]:
    """The holders to drop: never `keeper`, and none whose loss would leave a single rack."""
    left, dropped = list(holders), []
    while len(left) > keep:
        racks = Counter(node.rack for node in left)
        node = max(
            (node for node in left if node is not keeper),
            key=lambda n: (racks[n.rack] > 1 or len(racks) > 2 or keep == 1, n is first, n.use()),
        )
        left.remove(node)
        dropped.append(node)
    return dropped
