"""One client for each cluster, shared by all the file systems of a process.

Libraries make a file system for every URL that they open, and never close it.
"""

import os
from pathlib import Path

from pyhdfs_lite import paths
from pyhdfs_lite.client import Client
from pyhdfs_lite.settings import Settings

_latest: dict[tuple[int, Path], tuple[object, Client]] = {}


def shared(home: Path | None) -> Client:
    """The client for the settings and credentials as they are now."""
    settings = Settings.load(home)
    if not settings.store.namenodes:
        return Client(settings)  # It says how to set a cluster up.
    credentials = settings.credentials()
    # A forked child must not use its parent's connections, nor close them by dropping them.
    key, identity = (os.getpid(), settings.home), (settings.store, credentials, paths.home_folder())
    known = _latest.get(key)
    if not known or known[0] != identity:
        known = _latest[key] = identity, Client(settings, credentials)
    return known[1]
