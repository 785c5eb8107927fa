from contextlib import closing

import pytest

from mrcluster import testing
from mrcluster.coordinator.client import ClusterEngine
from mrcluster.launch.embedded import EmbeddedEngine
from tests.runtime.harness import Embedded, OnCluster


@pytest.fixture(scope="package")
def embedded_engine(tmp_path_factory):
    home = tmp_path_factory.mktemp("embedded")
    with closing(EmbeddedEngine(home, slots=2)) as engine:
        yield engine, home


@pytest.fixture(scope="package")
def runtime_cluster():
    """Map output crosses between its workers over gRPC, as it does between machines."""
    settings = {"engine.direct_reads": False, "engine.slots": 1}
    with testing.Cluster(nodes=4, settings={**settings, "store.stale_s": 3}) as cluster:
        yield cluster


@pytest.fixture
def embedded(embedded_engine, tmp_path):
    return Embedded(*embedded_engine, tmp_path)


@pytest.fixture
def on_cluster(runtime_cluster, tmp_path):
    runtime_cluster.thaw()
    runtime_cluster.start()
    with closing(ClusterEngine(runtime_cluster.settings)) as engine:
        yield OnCluster(engine, runtime_cluster, tmp_path)
        runtime_cluster.thaw()
        runtime_cluster.start()
        for job in engine.jobs(limit=5):
            engine.kill(job.id)


@pytest.fixture(params=["embedded", "on_cluster"])
def place(request):
    return request.getfixturevalue(request.param)
