"""Serve the web application, on a thread of its own, over TLS if the cluster has it."""

import asyncio
import logging
import ssl
import threading

from aiohttp import web
from aiohttp.http import HttpProcessingError

from mrcluster.web.app import application
from mrcluster.web.sources import Sources
from pyhdfs_lite.client.client import Client
from pyhdfs_lite.credentials import FILE_NAMES
from pyhdfs_lite.errors import SettingsError
from pyhdfs_lite.rpc import is_loopback, split_address
from pyhdfs_lite.settings import Settings

SHUTDOWN_S = 2


class WebServer:
    """Serves from construction until `close`."""

    def __init__(self, settings: Settings, listen: str) -> None:
        credentials = settings.credentials()
        tls = _tls(settings, listen)
        self._client, self._sources = Client(settings, credentials), Sources(settings)
        logging.getLogger("aiohttp.server").addFilter(_keep_requests_out)
        self._loop = asyncio.new_event_loop()
        # URLs carry the token, so there is no access log.
        self._runner = web.AppRunner(
            application(self._sources, self._client, listen),
            access_log=None,
            auto_decompress=False,
            read_bufsize=1 << 20,
            max_line_size=1 << 16,
            shutdown_timeout=SHUTDOWN_S,
        )
        self._loop.run_until_complete(self._runner.setup())
        host, port = split_address(listen)
        site = web.TCPSite(self._runner, host.strip("[]"), port, ssl_context=tls)
        try:
            self._loop.run_until_complete(site.start())
        except OSError:
            raise SettingsError(
                f"Cannot listen on {listen}: the port is taken, or the host is not this machine."
            ) from None
        self._thread = threading.Thread(target=self._loop.run_forever, name="web")
        self._thread.start()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._client.close()
        self._sources.close()


def _tls(settings: Settings, listen: str) -> ssl.SSLContext | None:
    credentials, folder = settings.credentials(), settings.credentials_dir
    if credentials.key:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(folder / FILE_NAMES["certificate"], folder / FILE_NAMES["key"])
        return context
    if credentials.authority or not is_loopback(listen):
        raise SettingsError(
            f"Listening on {listen} needs TLS, and the credentials here have no server "
            "certificate. Use the servers' credentials that `mrctl init` wrote."
        )
    return None


def _keep_requests_out(record: logging.LogRecord) -> bool:
    """aiohttp quotes a request that it cannot parse, and with it the token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
