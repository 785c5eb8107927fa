"""The `engine` section of the settings file."""

from dataclasses import dataclass

from pyhdfs_lite.settings import Size, setting


@dataclass(frozen=True)
class EngineSettings:
    # Read by clients and workers.
    coordinators: tuple[str, ...] = ()
    retry_s: float = setting(120.0)
    # Read by the coordinator.
    lost_s: float = setting(10.0, least=0.5)
    history_jobs: int = setting(1000, least=1)
    history_size: Size = setting(Size(1 << 30))
    # Read by workers. None takes all the cores, or most of the memory.
    slots: int | None = setting(None, "yarn.nodemanager.resource.cpu-vcores", least=1)
    memory_mb: int | None = setting(None, "yarn.nodemanager.resource.memory-mb", least=1)
    direct_reads: bool = True
