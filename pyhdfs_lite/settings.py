"""The settings file, `$MRCLUSTER_HOME/settings.yaml`, and `-D` definitions laid over it.

The file is a mapping of sections. A section is a frozen dataclass whose annotations say how each
value is parsed. This package owns `store`; the engine reads the others with `Settings.section`.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NewType, TypeVar, get_args, get_origin, get_type_hints

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.disk import write_private
from pyhdfs_lite.errors import InvalidRequestError, SettingsError
from pyhdfs_lite.home import SETTINGS_FILE, default_home

T = TypeVar("T")
Size = NewType("Size", int)
"""A number of bytes, written `4096`, `64M`, `64MB` or `1.5GiB`. Units are powers of 1024."""

FORMAT = 1
SECTIONS = ("store", "engine", "jobs", "local", "web", "log")
MIN_BLOCK_BYTES, MAX_BLOCK_BYTES = 1, 1 << 30
MAX_REPLICATION = 512
_MAX_NUMBER, _MAX_SIZE = 10**9, 1 << 60  # Beyond these, timers and the wire's integers overflow.


def setting(default: T, *hadoop_names: str, least: float = 0, most: float | None = None) -> T:
    """Declare a section's field, with Hadoop's names for it and, for a number, its range."""
    return field(default=default, metadata={"names": hadoop_names, "range": (least, most)})


@dataclass(frozen=True)
class StoreSettings:
    # Read by clients and datanodes.
    namenodes: tuple[str, ...] = ()
    relay: bool = False
    direct_reads: bool = setting(True, "dfs.client.read.shortcircuit")
    retry_s: float = setting(30.0)
    # None leaves the choice to the namenode, whose own default is 64M and 3.
    block_size: Size | None = setting(
        None, "dfs.blocksize", "dfs.block.size", least=MIN_BLOCK_BYTES, most=MAX_BLOCK_BYTES
    )
    replication: int | None = setting(None, "dfs.replication", least=1, most=MAX_REPLICATION)
    # Read by namenodes and coordinators. Without a URL, which may hold a password, they use SQLite.
    database: str = field(default="", repr=False)
    database_owner: str = ""  # How the database knows this cluster, if not by its present token.
    failover_s: float = setting(5.0, least=1)
    # Read by the namenode.
    heartbeat_s: float = setting(1.0, "dfs.heartbeat.interval", least=0.01)
    stale_s: float = setting(5.0, least=0.05)
    dead_s: float = setting(30.0, least=0.1)
    startup_s: float = setting(10.0)
    lease_s: float = setting(30.0, least=0.1)
    abandon_s: float = setting(300.0, least=0.1)
    trash_minutes: float = setting(3 * 24 * 60.0, "fs.trash.interval")
    snapshot_s: float = setting(1.0, least=0.01)
    repair_streams: int = setting(2, "dfs.namenode.replication.max-streams", least=1)
    # Read by datanodes.
    reserved: Size = setting(Size(256 << 20), "dfs.datanode.du.reserved")
    capacity: Size | None = setting(None)
    repair_rate: Size = setting(Size(100 << 20), "dfs.datanode.balance.bandwidthPerSec", least=1)
    scan_rate: Size = setting(Size(16 << 20), "dfs.block.scanner.volume.bytes.per.second", least=1)
    scan_hours: float = setting(7 * 24.0, "dfs.datanode.scan.period.hours", least=1e-6)


@dataclass(frozen=True)
class Settings:
    home: Path
    store: StoreSettings = StoreSettings()
    document: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The whole file, as YAML gave it."""

    @classmethod
    def load(cls, home: Path | None = None, defines: Mapping[str, str] | None = None) -> "Settings":
        """Read the file, if there is one. Every key of `defines` must be a store setting."""
        home = home or default_home()
        settings = cls(home, document=_read(home / SETTINGS_FILE))
        store = define(settings.section("store", StoreSettings), "store", defines or {})
        return replace(settings, store=store)

    @property
    def path(self) -> Path:
        return self.home / SETTINGS_FILE

    @property
    def credentials_dir(self) -> Path:
        return self.home / os.path.expanduser(
            str(self.document.get("credentials") or "credentials")
        )

    def credentials(self) -> Credentials:
        return Credentials.load(self.credentials_dir)

    def section(self, name: str, kind: type[T]) -> T:
        """Parse a section into a dataclass whose fields all have defaults."""
        values, where = self.document.get(name) or {}, f" in {self.path}"
        if not isinstance(values, dict):
            raise SettingsError(f"`{name}`{where} must hold `key: value` lines.")
        known = _annotations(kind)
        for key in values.keys() - known.keys():
            raise unknown_key(f"{name}.{key}", [f"{name}.{each}" for each in known], where)
        return kind(
            **{k: _parse_field(kind, k, v, f"{name}.{k}{where}") for k, v in values.items()}
        )

    def save(self, **sections: Any) -> "Settings":
        """Write the file with these top-level keys replaced (None removes one), and reload it."""
        import yaml

        merged = {"format": FORMAT, **self.document, **sections}
        document = {key: value for key, value in merged.items() if value is not None}
        write_private(self.path, yaml.safe_dump(document, sort_keys=False).encode())
        return self.load(self.home)


def parse_defines(arguments: Iterable[str]) -> dict[str, str]:
    """Turn the values of `-D key=value` options into a mapping."""
    defines = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not (key.strip() and equals):
            raise SettingsError(f"-D takes key=value, not {argument!r}.")
        defines[key.strip()] = value
    return defines


def define_names(kind: Any, section: str) -> dict[str, str]:
    """Map each name that `-D` takes for a section (`section.key`, or Hadoop's) to its field."""
    return {
        name: each.name
        for each in fields(kind)
        for name in (f"{section}.{each.name}", *each.metadata.get("names", ()))
    }


def define(values: T, section: str, defines: Mapping[str, str]) -> T:
    """Lay `-D` definitions over a section, refusing any that is not one of its keys."""
    names, changes = define_names(values, section), {}
    for key, text in defines.items():
        if key not in names:
            raise unknown_key(key, names)
        changes[names[key]] = _parse_field(type(values), names[key], text, key)
    return replace(values, **changes)  # type: ignore[type-var]


def unknown_key(key: str, known: Iterable[str], where: str = "") -> SettingsError:
    from difflib import get_close_matches

    nearest = get_close_matches(key, list(known), n=1, cutoff=0)[0]
    return SettingsError(f"Unknown setting `{key}`{where}. The nearest known one is `{nearest}`.")


def parse_size(value: object) -> Size:
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) *(?:([kmgtp])i?)?b?", str(value).strip().lower())
    if not match or ("." in match[1] and not match[2]):
        raise SettingsError(f"{value!r} is not a size. Write it like 4096, 512K, 64M or 1G.")
    return Size(int(float(match[1]) * 1024 ** " kmgtp".index(match[2] or " ")))


def _read(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    document = _parse_yaml(content, path) or {}
    if not isinstance(document, dict):
        raise SettingsError(f"{path} must hold sections, such as `store:`.")
    known = ("format", "credentials", *SECTIONS)
    for key in document.keys() - known:
        store_keys = (f"store.{each.name}" for each in fields(StoreSettings))
        raise unknown_key(str(key), [*known, *store_keys], f" in {path}")
    if document.get("format", FORMAT) != FORMAT:
        raise SettingsError(f"{path} has format {document['format']}; this version reads {FORMAT}.")
    return document


@lru_cache(8)  # Every job and task reads the file.
def _parse_yaml(content: bytes, path: Path) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            """Left alone, a second `store:` would silently take the place of the first."""
            keys = [key.value for key, _ in node.value]
            if twice := [key for key in keys if keys.count(key) > 1]:
                raise SettingsError(f"`{twice[0]}` stands twice in {path}. Merge the two.")
            return super().construct_mapping(node, deep)

    try:
        return yaml.load(content, Loader)
    except SettingsError:
        raise
    except (yaml.YAMLError, ValueError, LookupError) as error:
        # YAML's own message quotes the line, which may hold the database's password.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise SettingsError(f"Cannot read {path}: it is not valid YAML{where}.") from None


_annotations: Callable[[Any], dict[str, Any]] = lru_cache(get_type_hints)


def _parse_field(kind: Any, name: str, value: object, label: str) -> Any:
    annotation = _annotations(kind)[name]
    try:
        parsed = _parse(annotation, value)
    except ValueError as error:
        raise SettingsError(f"Bad value for {label}: {error}") from None
    least, stated = kind.__dataclass_fields__[name].metadata.get("range", (0, None))
    most = stated or (_MAX_SIZE if Size in (annotation, *get_args(annotation)) else _MAX_NUMBER)
    if isinstance(parsed, int | float) and not least <= parsed <= most:
        bounds = f"from {least} to {most}" if stated or parsed > most else f"at least {least}"
        raise SettingsError(f"Bad value for {label}: it must be {bounds}, not {value}.")
    return parsed


def _parse(kind: Any, value: object) -> Any:
    if NoneType in get_args(kind) or get_origin(kind) is UnionType:
        return None if value is None else _parse(get_args(kind)[0], value)
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list) else str(value or "").replace(",", " ").split()
        return tuple(_parse(get_args(kind)[0], item) for item in items)
    if get_origin(kind) is dict:
        if not isinstance(value, dict):
            raise ValueError("it must hold `key: value` lines.")
        return {str(key): _parse(get_args(kind)[1], item) for key, item in value.items()}
    if value is None or isinstance(value, list | dict):
        raise ValueError("it must be one value.")
    if kind is Size:
        return parse_size(value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise ValueError(f"{value!r} is not {wanted}.") from None


def in_range(what: str, value: int, most: int) -> int:
    if not 1 <= value <= most:
        raise InvalidRequestError(f"The {what} must be from 1 to {most}, not {value}.")
    return value
