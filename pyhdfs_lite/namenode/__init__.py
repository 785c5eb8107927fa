"""The namenode. `core.Core` makes every decision; `Namenode` gives it threads and sockets."""

from pyhdfs_lite.namenode.service import Namenode

__all__ = ["Namenode"]
