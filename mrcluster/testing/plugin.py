"""The pytest fixtures. Nothing starts, and nothing heavy is imported, until a test uses one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

from mrcluster import testing

if TYPE_CHECKING:
    from mrcluster.testing.cluster import Cluster


@pytest.fixture(scope="session")
def mr_cluster_session() -> Iterator[Cluster]:
    """The four-node cluster that all tests of a run share, as the last test left it."""
    with testing.Cluster() as cluster:
        yield cluster


@pytest.fixture
def mr_cluster(mr_cluster_session: Cluster) -> Iterator[Cluster]:
    """The shared cluster, whole and empty, with the environment pointing at it."""
    mr_cluster_session.reset()
    with mr_cluster_session.activated():
        yield mr_cluster_session


@pytest.fixture
def make_mr_cluster() -> Iterator[Callable[..., Cluster]]:
    """Start a cluster for this test alone, with the arguments of `mrcluster.testing.Cluster`.

    The environment points at the one started last.
    """
    with ExitStack() as stack:

        def make(*arguments: Any, **options: Any) -> Cluster:
            cluster = stack.enter_context(testing.Cluster(*arguments, **options))
            stack.enter_context(cluster.activated())
            return cluster

        yield make
