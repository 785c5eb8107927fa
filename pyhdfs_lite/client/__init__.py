"""The store's client. `Client` is the way in."""

from pyhdfs_lite.client.client import Client
from pyhdfs_lite.client.values import BlockLocation, FileStatus, NewFile, Summary, TrashEntry

__all__ = ["BlockLocation", "Client", "FileStatus", "NewFile", "Summary", "TrashEntry"]
