"""A cluster's token and certificates, each in a private file of one folder.

A cluster that has a certificate authority uses TLS on every connection. One that has only a token
is confined to loopback: its servers do not listen elsewhere, and its clients do not dial elsewhere.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pyhdfs_lite.disk import write_private
from pyhdfs_lite.errors import CredentialsError

SERVER_NAME = "mrcluster"
"""The name in every server's certificate, so that addresses are free to change."""

FILE_NAMES = {"authority": "ca.pem", "certificate": "server.pem", "key": "server.key"}


@dataclass(frozen=True)
class Credentials:
    token: str = field(repr=False)
    authority: bytes | None = field(default=None, repr=False)
    certificate: bytes | None = field(default=None, repr=False)
    key: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise CredentialsError("The cluster's token must be one line of ASCII, and not empty.")

    @classmethod
    def generate(cls, *, tls: bool = False, hosts: Sequence[str] = ()) -> "Credentials":
        """Make new credentials. `hosts` are the names by which browsers will reach the cluster."""
        token = os.urandom(24).hex()
        if not tls:
            return cls(token)
        from pyhdfs_lite.certificates import issue

        return cls(token, *issue(SERVER_NAME, ["localhost", "127.0.0.1", "::1", *hosts]))

    @classmethod
    def load(cls, folder: Path) -> "Credentials":
        """Read the folder. `$MRCLUSTER_TOKEN` takes the place of its token."""
        paths = {part: folder / name for part, name in FILE_NAMES.items()}
        try:
            token = os.environ.get("MRCLUSTER_TOKEN") or (folder / "token").read_text("latin-1")
            found = {part: path.read_bytes() for part, path in paths.items() if path.exists()}
        except OSError as error:
            raise CredentialsError(
                f"Cannot read the cluster's credentials ({error.filename}: {error.strerror}). "
                "Start a cluster with `mrctl up`, or join one with `mrctl connect`."
            ) from None
        return cls(token.strip(), **found)

    def save(self, folder: Path) -> None:
        for part, name in FILE_NAMES.items():
            if content := getattr(self, part):
                write_private(folder / name, content)
            else:
                (folder / name).unlink(missing_ok=True)
        # Last, so that whoever finds the token finds the rest.
        write_private(folder / "token", f"{self.token}\n".encode())

    @property
    def digest(self) -> str:
        """Tells one token from another, and is no secret."""
        import hashlib

        return hashlib.sha256(self.token.encode()).hexdigest()[:16]

    def for_client(self) -> "Credentials":
        """Leave out what would let the holder pose as a server."""
        return replace(self, certificate=None, key=None)
