"""The datanode: replicas on one disk, and the calls that write, read, check and copy them."""

from pyhdfs_lite.datanode.node import Datanode

__all__ = ["Datanode"]
