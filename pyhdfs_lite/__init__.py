"""A replicated block store. `connect` is the way in from Python."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyhdfs_lite.filesystem import DFSFileSystem

__all__ = ["connect"]


def connect(
    home: str | os.PathLike[str] | None = None,
    *,
    replication: int | None = None,
    block_size: int | str | None = None,
) -> "DFSFileSystem":
    """The store as an fsspec file system, which is also what `dfs:///path` URLs use.

    `home` is the folder of the cluster's settings, in place of `$MRCLUSTER_HOME`. `replication` and
    `block_size` apply to the files that it writes.
    """
    from pyhdfs_lite.filesystem import DFSFileSystem

    home = os.path.abspath(os.path.expanduser(home)) if home else None
    return DFSFileSystem(home=home, replication=replication, block_size=block_size)
