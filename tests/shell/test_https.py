"""Clients reach a gateway that uses TLS, set up as docs/clients.md says."""

import os
import socket
import subprocess
from contextlib import closing

import hdfs
import pytest
import requests

from mrcluster.web.server import WebServer
from pyhdfs_lite.webhdfs.tokens import hadoop_token
from tests.shell.hadoop import java_command
from tests.store.cluster import Store

pytestmark = pytest.mark.slow


def test_python_and_java_clients_write_over_https(here, monkeypatch):
    java = java_command(here)
    monkeypatch.delenv("MRCLUSTER_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    engine = {"coordinators": [address]}  # The web role needs one named. Nothing here calls it.
    with (
        Store(here / "home", nodes=1, tls=True, replication=1) as store,
        closing(WebServer(store.settings.save(engine=engine), address)),
    ):
        url, token = f"https://{address}", store.credentials.token
        authority = store.settings.credentials_dir / "ca.pem"
        with pytest.raises(requests.exceptions.SSLError):
            hdfs.TokenClient(url, token).list("/")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority))
        hdfs.TokenClient(url, token).write("/python", b"data")

        keystore = ["-keystore", "trust.jks", "-storetype", "JKS", "-storepass", "public"]
        subprocess.run(
            ["keytool", "-importcert", "-noprompt", "-file", authority, *keystore], check=True
        )
        (here / "ssl-client.xml").write_text(
            "<configuration><property><name>ssl.client.truststore.location</name>"
            f"<value>{here}/trust.jks</value></property></configuration>"
        )
        copy = ["-fs", f"swebhdfs://{address}", "-cp", "/python", "/java"]
        subprocess.run(
            [*java, "org.apache.hadoop.fs.FsShell", *copy],
            env=os.environ | {"HADOOP_TOKEN": hadoop_token(token, url)},
            check=True,
        )
        assert store.client.read_bytes("/java") == b"data"
