"""The store as an fsspec file system, registered as `dfs://`."""

from pyhdfs_lite.filesystem.filesystem import DFSFileSystem

__all__ = ["DFSFileSystem"]
