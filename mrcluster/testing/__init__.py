"""A real cluster for tests, with switches that break it. docs/testing.md describes it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrcluster.testing.cluster import Cluster

__all__ = ["Cluster"]


def __getattr__(name: str) -> Any:
    # pytest imports this package in every run, whether or not a test asks for a cluster.
    if name == "Cluster":
        from mrcluster.testing.cluster import Cluster

        return Cluster
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
