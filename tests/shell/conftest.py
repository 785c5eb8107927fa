import uuid

import pytest

from tests.shell.hadoop import Hadoop


@pytest.fixture(scope="module")
def cluster(mr_cluster_session):
    """The shared cluster. Tests that use it break nothing, so once a module is enough to reset."""
    mr_cluster_session.reset()
    with mr_cluster_session.activated():
        yield mr_cluster_session


@pytest.fixture
def client(cluster):
    return cluster.client


@pytest.fixture
def root(client):
    path = f"/{uuid.uuid4().hex}"
    client.mkdir(path)
    return path


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def hadoop(cluster, tmp_path_factory):
    with Hadoop(tmp_path_factory.mktemp("hadoop")) as running:
        yield running
