"""Where jobs run: on the configured cluster, or embedded on this machine."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from mrcluster.coordinator.settings import EngineSettings
from mrcluster.job.errors import MRClusterError, SettingError
from mrcluster.job.settings import NAMES, normalise
from pyhdfs_lite.settings import Settings

if TYPE_CHECKING:
    from mrcluster.coordinator.engine import Engine
    from pyhdfs_lite.client import Client

DEFAULT_BLOCK_BYTES = 64 << 20


class Site:
    """Connects on use, and lets go when the last `with` block on it ends. It can be used again.

    `local` is True for embedded, False for the cluster, and None for the cluster if one is set up.
    """

    def __init__(self, local: bool | None = None, settings: Settings | None = None) -> None:
        self.settings = settings or Settings.load()
        self._coordinators = self.settings.section("engine", EngineSettings).coordinators
        self.has_cluster = bool(self._coordinators or self.settings.store.namenodes)
        self.embedded = not self.has_cluster if local is None else local
        if not self.embedded and not self._coordinators:
            raise MRClusterError(
                "No cluster is set up to run jobs. Start one with `mrctl up`, join one with "
                "`mrctl connect`, or run on this machine with --local."
            )
        self._lock = threading.RLock()
        self._users = 0
        self._open = ExitStack()
        self._engine: Engine | None = None
        self._store: Client | None = None

    def __enter__(self) -> Site:
        self.hold()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __str__(self) -> str:
        return "this machine" if self.embedded else f"the cluster at {self._coordinators[0]}"

    def hold(self) -> None:
        with self._lock:
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._engine = self._store = None
                self._open.close()

    @property
    def engine(self) -> Engine:
        with self._lock:
            if self._engine is None:
                if self.embedded:
                    from mrcluster.launch.embedded import EmbeddedEngine

                    self._engine = EmbeddedEngine(self.settings.home)
                else:
                    from mrcluster.coordinator.client import ClusterEngine

                    self._engine = ClusterEngine(self.settings)
                self._open.callback(self._engine.close)
            return self._engine

    @property
    def store(self) -> Client:
        with self._lock:
            if self._store is None:
                from pyhdfs_lite.client import Client

                self._store = self._open.enter_context(Client(self.settings))
            return self._store

    def warm_up(self) -> None:
        """Let an embedded task process load its libraries while this one prepares the job."""
        if self.embedded:
            from mrcluster.launch.embedded import EmbeddedEngine

            assert isinstance(self.engine, EmbeddedEngine)
            self.engine.warm_up()

    @property
    def block_size(self) -> int:
        """Where files that are not in the store are cut into splits."""
        return self.settings.store.block_size or DEFAULT_BLOCK_BYTES

    @property
    def job_defaults(self) -> Mapping[str, Any]:
        """The `jobs` section of the settings file, which takes `reducers` or Hadoop's name."""
        section = self.settings.document.get("jobs") or {}
        if not isinstance(section, dict) or any(
            isinstance(value, dict | list | None) for value in section.values()
        ):
            raise SettingError(f"`jobs` in {self.settings.path} must hold `key: value` lines.")
        try:
            return normalise({_qualified(str(key)): value for key, value in section.items()})
        except SettingError as error:
            raise SettingError(f"{self.settings.path}: {error}") from None

    def command(self, name: str, job_id: str) -> str:
        """The `mrctl` command that finds a job of this site."""
        return f"mrctl {name} {job_id}{' --local' if self.embedded and self.has_cluster else ''}"


def _qualified(key: str) -> str:
    """A key that is, or nearly is, a setting's short name can't be a parameter of the user's."""
    from difflib import get_close_matches

    return f"jobs.{key}" if get_close_matches(key, NAMES, cutoff=0.8) else key
