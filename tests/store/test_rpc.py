import socket
from contextlib import closing
from dataclasses import replace

import grpc
import pytest

from pyhdfs_lite import errors
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.proto import datanode_pb2, namenode_pb2, ping_pb2
from pyhdfs_lite.rpc import Peer, Server, ping, wire
from pyhdfs_lite.rpc.health import SERVICE
from tests.store.cluster import Store

PLAIN, SECURE = Credentials.generate(), Credentials.generate(tls=True)


class Raising:
    def __init__(self, error):
        self.error, self.calls = error, 0

    def Ping(self, request, context):
        self.calls += 1
        if self.error:
            raise self.error
        return ping_pb2.PingReply(version="fine")


def serving(credentials=PLAIN, error=None):
    return closing(Server("127.0.0.1:0", credentials, {SERVICE: Raising(error)}))


@pytest.mark.parametrize(
    "error",
    [errors.NotFoundError("/5%é"), errors.ReplicaError("n", "full"), errors.SettingsError("x")],
)
def test_an_error_keeps_its_type_across_the_wire(error):
    with serving(error=error) as server, pytest.raises(type(error)) as raised:
        ping(server.address, PLAIN)
    assert str(raised.value) == str(error)


def test_a_long_or_unforeseen_error_still_arrives():
    with serving(error=KeyError("é" * 50_000)) as server:  # noqa: SIM117
        with pytest.raises(errors.RemoteError, match="Ping failed with KeyError"):
            ping(server.address, PLAIN)


def test_a_wrong_token_is_refused_and_never_shown():
    with serving() as server, pytest.raises(errors.AuthenticationError) as raised:
        ping(server.address, Credentials("guess"))
    assert "mrctl connect" in str(raised.value)
    assert "guess" not in str(raised.value)


def test_another_protocol_version_is_refused(monkeypatch):
    with serving() as server:
        monkeypatch.setattr(wire, "PROTOCOL", "0")
        with closing(Peer(SERVICE, [server.address], PLAIN, name="it")) as peer:
            monkeypatch.undo()
            with pytest.raises(errors.VersionError, match="same version"):
                peer.call("Ping", ping_pb2.PingRequest())


def test_tls_takes_only_the_clusters_authority():
    with serving(SECURE) as server:
        assert ping(server.address, SECURE.for_client()) == "fine"
        with pytest.raises(errors.AuthenticationError, match="certificate"):
            ping(server.address, replace(Credentials.generate(tls=True), token=SECURE.token))
        with pytest.raises(errors.UnreachableError):
            ping(server.address, Credentials(SECURE.token))


def test_plain_text_stays_on_loopback():
    with pytest.raises(errors.CredentialsError, match="needs TLS"):
        Server("0.0.0.0:0", PLAIN, {})
    with pytest.raises(errors.CredentialsError, match="needs TLS"):
        Peer(SERVICE, ["0.0.0.0:1"], PLAIN, name="it")  # Making a peer dials nothing.


def test_two_servers_cannot_share_a_port():
    with serving() as server, pytest.raises(errors.ClusterError, match="port is taken"):
        Server(server.address, PLAIN, {})


def test_a_proxy_setting_is_ignored(monkeypatch):
    with socket.socket() as closed, serving() as server:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "grpc_proxy", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert ping(server.address, PLAIN) == "fine"


def test_a_call_finds_the_leader_among_several_addresses():
    with socket.socket() as closed, serving(error=errors.StandbyError("no")) as standby:
        closed.bind(("127.0.0.1", 0))
        with serving() as leader:
            addresses = [f"127.0.0.1:{closed.getsockname()[1]}", standby.address, leader.address]
            with closing(Peer(SERVICE, addresses, PLAIN, name="it", retry_s=30)) as peer:
                assert peer.call("Ping", ping_pb2.PingRequest()).version == "fine"


@pytest.mark.slow
def test_every_call_of_the_store_needs_the_token(tmp_path):
    methods = [
        f"/{service.full_name}/{method.name}"
        for module in (namenode_pb2, datanode_pb2, ping_pb2)
        for service in module.DESCRIPTOR.services_by_name.values()
        for method in service.methods
    ]
    assert len(methods) > 20
    with Store(tmp_path, 1) as store:
        for address in store.addresses.values():
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                for method in methods:
                    for token in ([], [(wire.TOKEN_KEY, "Bearer wrong")]):
                        metadata = [(wire.PROTOCOL_KEY, wire.PROTOCOL), *token]
                        call = channel.stream_stream(method)(iter([b""]), 30, metadata)
                        assert call.code() == grpc.StatusCode.UNAUTHENTICATED
        assert store.credentials.token not in store.log("namenode") + store.log("node1")
