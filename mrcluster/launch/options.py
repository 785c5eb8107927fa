"""Turn `-D` definitions into changes to a cluster's settings file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mrcluster.coordinator.settings import EngineSettings
from mrcluster.job.settings import normalise
from mrcluster.launch.connection import WebSettings
from mrcluster.logs import LogSettings
from pyhdfs_lite.settings import Settings, StoreSettings, define, define_names, setting

MAX_LOCAL_NODES, MAX_STANDBYS = 64, 4


@dataclass(frozen=True)
class LocalSettings:
    nodes: int = setting(4, least=1, most=MAX_LOCAL_NODES)
    standbys: int = setting(0, most=MAX_STANDBYS)


SERVER_SECTIONS: dict[str, type] = {
    "store": StoreSettings,
    "engine": EngineSettings,
    "log": LogSettings,
}


def changes_for(defines: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Sort definitions into the file's sections. What is no server's key is a default for jobs."""
    changes: dict[str, dict[str, Any]] = {}
    for key, text in defines.items():
        for section, kind in SERVER_SECTIONS.items():
            names = define_names(kind, section)
            if key in names or key.startswith(f"{section}."):
                value = getattr(define(kind(), section, {key: text}), names[key])
                saved = list(value) if isinstance(value, tuple) else value
                changes.setdefault(section, {})[names[key]] = saved
                break
        else:
            changes.setdefault("jobs", {}).update(normalise({key: text}))
    if url := changes.get("store", {}).get("database"):
        from pyhdfs_lite.sql.postgres import parse_url

        parse_url(url)
    return changes


def validate(settings: Settings) -> None:
    """Raise for a mistake in any section, as the process that reads it would."""
    for section, kind in {**SERVER_SECTIONS, "local": LocalSettings, "web": WebSettings}.items():
        settings.section(section, kind)
