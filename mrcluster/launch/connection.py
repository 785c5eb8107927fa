"""Which cluster a home folder uses: its addresses, and the credentials that open it.

`mrctl up`, `init` and `connect` each point the settings at a cluster. None of them loses the way
to the cluster that was there before.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mrcluster.coordinator.settings import EngineSettings
from pyhdfs_lite.credentials import FILE_NAMES, Credentials
from pyhdfs_lite.disk import write_private
from pyhdfs_lite.errors import ClusterError, SettingsError
from pyhdfs_lite.settings import Settings

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
CLIENT_FILE, PREVIOUS_FILE = "client.yaml", "previous-cluster.yaml"
OWN_CREDENTIALS, LOCAL_CREDENTIALS = "credentials", "local/credentials"
NO_CLUSTER = "No cluster is set up. Start one with `mrctl up`, or join one with `mrctl connect`."


@dataclass(frozen=True)
class WebSettings:
    url: str = ""


@dataclass(frozen=True)
class Addresses:
    namenodes: tuple[str, ...]
    coordinators: tuple[str, ...]
    web_url: str
    relay: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Addresses":
        if not settings.store.namenodes:
            raise ClusterError(NO_CLUSTER)
        return cls(
            settings.store.namenodes,
            settings.section("engine", EngineSettings).coordinators,
            settings.section("web", WebSettings).url,
            settings.store.relay,
        )

    def sections(self) -> dict[str, dict[str, Any]]:
        return {
            "store": {"namenodes": list(self.namenodes), "relay": self.relay or None},
            "engine": {"coordinators": list(self.coordinators)},
            "web": {"url": self.web_url},
        }


@dataclass(frozen=True)
class Connection:
    """All that a client needs. As a file, it is as secret as the token in it."""

    addresses: Addresses
    credentials: Credentials

    @classmethod
    def parse(cls, content: bytes, source: str) -> "Connection":
        import yaml

        try:
            document = yaml.safe_load(content)
            if document["format"] != FORMAT:
                raise SettingsError(
                    f"{source} has format {document['format']}; this version reads {FORMAT}."
                )
            authority = document["authority"].encode() or None
            addresses = Addresses(
                tuple(document["namenodes"]),
                tuple(document["coordinators"]),
                document["web_url"],
                document["relay"],
            )
            return cls(addresses, Credentials(document["token"], authority))
        except SettingsError:
            raise
        except (yaml.YAMLError, LookupError, ValueError, TypeError, AttributeError):
            # YAML's own message would quote the file, and with it perhaps the token.
            raise SettingsError(
                f"{source} is not a connection file. Use the {CLIENT_FILE} that `mrctl init` wrote."
            ) from None

    def write(self, path: Path) -> None:
        import yaml

        document = {
            "format": FORMAT,
            "namenodes": list(self.addresses.namenodes),
            "coordinators": list(self.addresses.coordinators),
            "web_url": self.addresses.web_url,
            "relay": self.addresses.relay,
            "token": self.credentials.token,
            "authority": (self.credentials.authority or b"").decode(),
        }
        write_private(path, yaml.safe_dump(document, sort_keys=False).encode())


def stored_credentials(folder: Path) -> Credentials:
    """The folder's own credentials, whatever `$MRCLUSTER_TOKEN` says."""
    loaded, file = Credentials.load(folder), folder / "token"
    return replace(loaded, token=file.read_text("latin-1").strip()) if file.exists() else loaded


def is_local(settings: Settings) -> bool:
    return settings.credentials_dir == settings.home / LOCAL_CREDENTIALS


def is_server(settings: Settings) -> bool:
    return (settings.credentials_dir / FILE_NAMES["key"]).exists()


def update(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Change some keys of some sections; None removes one. No change, no write."""
    merged = dict(changes)
    for name, values in changes.items():
        if isinstance(values, Mapping):
            section = {**(settings.document.get(name) or {}), **values}
            merged[name] = {k: v for k, v in section.items() if v is not None} or None
    if all(settings.document.get(name) == values for name, values in merged.items()):
        return settings
    return settings.save(**merged)


def check_may_leave(settings: Settings) -> None:
    if is_server(settings):
        raise SettingsError(
            f"{settings.home} holds the settings of a cluster's servers, made by `mrctl init`. "
            "To use another cluster from here, set MRCLUSTER_HOME to another folder."
        )


def leave(settings: Settings, target: Addresses | None = None) -> Path | None:
    """Get ready to use another cluster. Returns a connection file for the present one, if any."""
    check_may_leave(settings)
    known = settings.store.namenodes and (settings.credentials_dir / "token").exists()
    if is_local(settings) or not known or (target and target.namenodes == settings.store.namenodes):
        return None
    previous = settings.home / PREVIOUS_FILE
    Connection(Addresses.of(settings), stored_credentials(settings.credentials_dir)).write(previous)
    return previous


def adopt(settings: Settings, connection: Connection) -> Settings:
    connection.credentials.save(settings.home / OWN_CREDENTIALS)
    return update(settings, {"credentials": None, **connection.addresses.sections()})
