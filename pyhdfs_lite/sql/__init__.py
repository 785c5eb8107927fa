"""The one door to SQL, for the namespace and for the job journal.

Statements keep to what SQLite and PostgreSQL share, with `?` for parameters, and the types
BIGINT, TEXT and BYTEA. Ids are made by the caller. `postgres` is imported only where it is
used, since its driver is optional.
"""

from pyhdfs_lite.sql.base import Sql
from pyhdfs_lite.sql.sqlite import DamagedDatabaseError, Database

__all__ = ["DamagedDatabaseError", "Database", "Sql"]
