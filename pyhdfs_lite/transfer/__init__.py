"""Copy files and whole trees into, out of and within the store."""

from pyhdfs_lite.transfer.copies import Transfer
from pyhdfs_lite.transfer.local import saving
from pyhdfs_lite.transfer.plan import nesting_error

__all__ = ["Transfer", "nesting_error", "saving"]
