"""Turn `-D` definitions into changes to a cluster's settings file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mrcluster.coordinator.settings import EngineSettings
from mrcluster.job.settings import JobSettings, is_parameter, normalise
from mrcluster.launch.connection import WebSettings
from mrcluster.logs import LogSettings
from pyhdfs_lite.errors import SettingsError
from pyhdfs_lite.settings import Settings, StoreSettings, define, define_names, setting, unknown_key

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
_SET_BY_OPTIONS = {
    "local.nodes": "mrctl up --nodes",
    "local.standbys": "mrctl up --standbys",
    "web.url": "mrctl init --web",
}


def changes_for(defines: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Sort definitions into the file's sections. A job's setting becomes a default for jobs."""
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
            if is_parameter(key):
                raise _refusal(key)
            changes.setdefault("jobs", {}).update(normalise({key: text}))
    if url := changes.get("store", {}).get("database"):
        from pyhdfs_lite.sql.postgres import parse_url

        parse_url(url)
    return changes


def _refusal(key: str) -> SettingsError:
    if key in _SET_BY_OPTIONS:
        return SettingsError(f"-D does not set `{key}`. Use `{_SET_BY_OPTIONS[key]}`.")
    sections = {**SERVER_SECTIONS, "jobs": JobSettings}
    known = [name for section, kind in sections.items() for name in define_names(kind, section)]
    known += _SET_BY_OPTIONS
    return unknown_key(key, [name for name in known if name.partition(".")[2] == key] or known)


def validate(settings: Settings) -> None:
    """Raise for a mistake in any section, as the process that reads it would."""
    for section, kind in {**SERVER_SECTIONS, "local": LocalSettings, "web": WebSettings}.items():
        settings.section(section, kind)
