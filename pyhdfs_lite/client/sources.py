"""Choose among a block's replicas."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pyhdfs_lite import blocks
from pyhdfs_lite.client import replicas
from pyhdfs_lite.client.connection import Connection
from pyhdfs_lite.client.locations import Located
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.proto import namenode_pb2 as pb


def in_order(connection: Connection, located: Located) -> Iterator[tuple[pb.Datanode, bool]]:
    """The ways to read a block, best first: a datanode, and whether to open its file directly."""
    good, shunned = blocks.ranked(located.good, located.block), connection.shunned()
    good.sort(key=lambda node: (node.stale, node.name in shunned))
    if connection.settings.direct_reads and located.block.size > blocks.SMALL_BYTES:
        yield from ((datanode, True) for datanode in good)
    # Readers spread over machines at random, and within a machine keep to the ranking.
    luck = defaultdict[str, float](random.random)
    good.sort(key=lambda n: (n.stale, n.name in shunned, n.name != connection.node, luck[_host(n)]))
    # A corrupt replica may be whole where the others are not.
    yield from ((datanode, False) for datanode in good + located.corrupt)


def _host(datanode: pb.Datanode) -> str:
    return datanode.address.rpartition(":")[0]


def fetch_small(connection: Connection, some: Iterable[Located]) -> dict[bytes, bytes | None]:
    """The small ones among these blocks, in one call to each datanode. None is for a failure."""
    datanodes, wanted, found = {}, defaultdict(list), dict[bytes, bytes | None]()
    for located in some:
        if located.block.size <= blocks.SMALL_BYTES:
            found[located.block.id] = None
            if located.good:
                datanode, _ = next(in_order(connection, located))
                datanodes[datanode.id] = datanode
                wanted[datanode.id].append(located.block)
    for datanode in datanodes.values():
        try:
            found |= replicas.read_small(connection.route(datanode), datanode, wanted[datanode.id])
        except ClusterError as error:
            connection.failed(datanode, error)
    return found
