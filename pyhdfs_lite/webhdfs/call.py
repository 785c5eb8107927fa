"""One WebHDFS request: its path, its parameters, and the redirect back to this server."""

import re
from urllib.parse import quote, unquote, urlencode

from aiohttp import web

from pyhdfs_lite import paths
from pyhdfs_lite.client import Client
from pyhdfs_lite.errors import InvalidPathError, InvalidRequestError

SECOND_STEP = "data"
"""The parameter that a redirect adds. It is HttpFS's name, so some clients send it at once."""


class UnsupportedError(InvalidRequestError):
    """HDFS can do this, and the store cannot."""


class Call:
    def __init__(self, request: web.Request, client: Client) -> None:
        self.request, self.client = request, client
        # Names are not case-sensitive. Clients add to a redirect's parameters, so the last counts.
        self.parameters = {name.lower(): value for name, value in request.query.items()}
        self.op = self.parameters.get("op", "").upper()
        self._prefix, _, encoded = request.rel_url.raw_path.partition("/v1")
        try:
            self.path = paths.normalise("/" + unquote(encoded, errors="strict"))
        except UnicodeDecodeError:
            raise InvalidPathError(encoded, "The name is not valid UTF-8") from None

    def text(self, name: str) -> str:
        """A parameter, or "" if it is not given. Hadoop's client sends that as `null`."""
        value = self.parameters.get(name, "")
        return "" if value == "null" else value

    def flag(self, name: str) -> bool:
        if (value := self.text(name).lower()) not in ("", "true", "false"):
            raise invalid(name, f"{value!r} is neither true nor false")
        return value == "true"

    def number(self, name: str, *, least: int = 0) -> int | None:
        if not (value := self.text(name)):
            return None
        if not re.fullmatch(r"-?[0-9]{1,18}", value) or int(value) < least:
            raise invalid(name, f"{value!r} is not a whole number of at least {least}")
        return int(value)

    def mode(self) -> int | None:
        if not (value := self.text("permission")):
            return None
        if not re.fullmatch(r"0*1?[0-7]{1,3}", value):
            raise invalid("permission", f"{value!r} is not an octal mode from 0 to 1777")
        return int(value, 8)

    def redirect(self) -> web.Response:
        """Send the client to the second step, at the address by which it came here."""
        dropped = ("op", "noredirect", SECOND_STEP)
        kept = {name: value for name, value in self.parameters.items() if name not in dropped}
        origin = f"{self.request.scheme}://{self.request.host}"
        path, query = quote(self.path), urlencode({**kept, SECOND_STEP: "true"})
        # fsspec makes its APPEND URL by replacing that word wherever it stands in this one.
        path, query = (each.replace("CREATE", "%43REATE") for each in (path, query))
        location = f"{origin}{self._prefix}/v1{path}?op={self.op}&{query}"
        if self.flag("noredirect"):
            return web.json_response({"Location": location})
        return web.Response(status=307, headers={"Location": location})


def invalid(name: str, reason: str) -> InvalidRequestError:
    return InvalidRequestError(f'Invalid value for webhdfs parameter "{name}": {reason}')
