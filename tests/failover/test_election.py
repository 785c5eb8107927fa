"""Namenodes in this process, on a real PostgreSQL."""

import queue
import threading
from contextlib import ExitStack, closing

import pytest

from pyhdfs_lite import errors
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.datanode import Datanode
from pyhdfs_lite.election import Election, check_database
from pyhdfs_lite.namenode import Namenode
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.rpc import ACTIVE, Peer, wire
from pyhdfs_lite.services import NAMENODE
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql.postgres import Postgres, parse_url
from tests.launch.support import eventually

pytestmark = pytest.mark.slow
CREDENTIALS = Credentials.generate()


class Office:
    def __init__(self, term):
        self.term = term

    def close(self):
        pass


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def stand(url):
    with ExitStack() as stack:

        def start(table_format=1, credentials=CREDENTIALS, **options):
            settings = StoreSettings(database=url, **options)
            election = Election("namenode", table_format, settings, credentials, Office)
            election.start()
            return stack.enter_context(closing(election))

        yield start


def term_of(election):
    eventually(lambda: election.leadership() == ACTIVE)
    return election.leader().term


def test_a_write_of_an_older_epoch_is_refused(stand):
    term = term_of(stand())
    term.db.run("CREATE TABLE notes (text TEXT)")
    with closing(term.connect()) as successor:
        successor.run("UPDATE leader SET epoch = epoch + 1")
        with pytest.raises(errors.StandbyError, match="taken over"), term.db.transaction():
            term.db.run("INSERT INTO notes VALUES ('stale')")
        assert not successor.run("SELECT * FROM notes")


def test_a_long_statement_does_not_cost_the_lead(stand):
    term = term_of(stand(failover_s=3))
    standby = stand(failover_s=3)
    term.db.run("SELECT pg_sleep(4.5)")
    assert term.holds
    with pytest.raises(errors.StandbyError, match="Another namenode has the lock"):
        standby.leader()


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"table_format": 2}, "Install the same version"),
        ({"credentials": Credentials("another")}, "a database of its own"),
        ({"credentials": Credentials("new"), "database_owner": CREDENTIALS.digest}, "same folder"),
    ],
)
def test_a_standby_that_could_not_take_over_is_refused(stand, monkeypatch, odd, message):
    failures = queue.SimpleQueue()
    monkeypatch.setattr(threading, "excepthook", lambda failure: failures.put(failure.exc_value))
    term = term_of(stand())
    stand(**odd)
    assert message in str(failures.get(timeout=60))
    assert term.holds


def test_a_stopped_clusters_database_is_not_taken_over(stand, url, monkeypatch):
    failures, other = queue.SimpleQueue(), Credentials("another")
    monkeypatch.setattr(threading, "excepthook", lambda failure: failures.put(failure.exc_value))
    check_database(StoreSettings(database=url), other)
    term_of(owner := stand())
    owner.close()
    stand(credentials=other)
    assert f"store.database_owner={CREDENTIALS.digest}" in str(failures.get(timeout=60))
    with pytest.raises(errors.SettingsError, match="a database of its own"):
        check_database(StoreSettings(database=url), other)
    assert term_of(stand(credentials=other, database_owner=CREDENTIALS.digest)).holds


def test_a_datanode_keeps_its_epoch_and_takes_no_orders_from_an_older_one(url, tmp_path):
    settings, place = StoreSettings(database=url), {"listen": "127.0.0.1:0"}
    with ExitStack() as stack:
        namenode = Namenode(settings, CREDENTIALS, data_dir=tmp_path / "namenode", **place)
        stack.callback(namenode.close)
        peer = Peer(NAMENODE, [namenode.address], CREDENTIALS, name="it", retry_s=60)
        stack.callback(peer.close)
        db = stack.enter_context(closing(Postgres(url, "mrcluster_namenode")))

        def join():
            theirs = StoreSettings(namenodes=(namenode.address,))
            return Datanode(theirs, CREDENTIALS, data_dir=tmp_path / "node", name="node", **place)

        with closing(join()):
            eventually(
                lambda: any(n.free_bytes for n in peer.call("Report", pb.ReportRequest()).datanodes)
            )
        (epoch,) = db.one("SELECT epoch FROM leader")
        identity, later = tmp_path / "node" / "identity.json", epoch * 2
        identity.write_text(identity.read_text().replace(f'"epoch": {epoch}', f'"epoch": {later}'))
        with closing(join()):  # The namenode steps down, and has to win the lock anew.
            eventually(lambda: str(later + 1) in identity.read_text())
        assert db.one("SELECT epoch FROM leader") == (later + 1,)


def test_a_namenode_of_another_protocol_is_refused_by_name(stand, monkeypatch):
    failures = queue.SimpleQueue()
    monkeypatch.setattr(threading, "excepthook", lambda failure: failures.put(failure.exc_value))
    term_of(stand())
    monkeypatch.setattr(wire, "PROTOCOL", "99")
    stand()
    assert "this one has protocol 99" in str(failures.get(timeout=60))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://user:se@cret@localhost/db",
        "postgresql://user:se/cret@localhost/db",
        "postgresql://user:se%cret@localhost/db",
        "postgresql://localhost?password=se@cret",
        "postgresql://user:secret/db",
        "mysql://user:secret@localhost/db",
        "password=secret",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(errors.SettingsError, match="must look like") as refusal:
        parse_url(url)
    assert "cret" not in str(refusal.value) + repr(StoreSettings(database=url))
    assert refusal.value.__context__ is None
