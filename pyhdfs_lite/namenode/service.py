"""The namenode as a server: alone on SQLite, or one of several on PostgreSQL."""

import logging
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from pyhdfs_lite import disk
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.namenode import schema
from pyhdfs_lite.namenode.leader import Leader
from pyhdfs_lite.rpc import Server
from pyhdfs_lite.services import BLOCKS, NAMENODE
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import DamagedDatabaseError, Database

log = logging.getLogger(__name__)


class Namenode:
    """Serves from construction until `close`. `address` is where it listens."""

    def __init__(
        self, settings: StoreSettings, credentials: Credentials, *, data_dir: Path, listen: str
    ) -> None:
        self._settings, self._credentials, self._data_dir = settings, credentials, data_dir
        with ExitStack() as stack:
            stack.enter_context(disk.lock_folder(data_dir))
            server = (self._stand if settings.database else self._lead_alone)(listen, stack)
            stack.callback(server.close)
            self._resources = stack.pop_all()
        self.address, self.port = server.address, server.port
        log.info("The namenode is on %s", self.address)

    def close(self) -> None:
        self._resources.close()

    def _lead_alone(self, listen: str, stack: ExitStack) -> Server:
        connect = partial(Database, self._data_dir / "namespace.db")
        try:
            db = stack.enter_context(closing(connect()))
            leader = Leader(self._settings, self._credentials, self._data_dir, db, connect)
        except DamagedDatabaseError as error:
            raise DamagedDatabaseError(
                f"{error} Move {self._data_dir} aside, start again, and run `dfs admin restore`."
            ) from None
        stack.callback(leader.close)
        return Server(listen, self._credentials, {NAMENODE: leader, BLOCKS: leader.relay})

    def _stand(self, listen: str, stack: ExitStack) -> Server:
        from pyhdfs_lite.election import Election, Term

        settings, credentials = self._settings, self._credentials

        def take_office(term: Term) -> Leader:
            return Leader(settings, credentials, self._data_dir, term.db, term.connect, term)

        election = Election("namenode", schema.FORMAT, settings, credentials, take_office)
        services = {NAMENODE: election.servicer(), BLOCKS: election.servicer(lambda it: it.relay)}
        server = Server(listen, credentials, services, leadership=election.leadership)
        election.start()
        stack.callback(election.close)
        return server
