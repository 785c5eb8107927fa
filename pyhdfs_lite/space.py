"""The store's space, as `dfs df`, `dfs admin report` and WebHDFS all state it."""

from pyhdfs_lite.proto import namenode_pb2 as pb


def space(report: pb.ClusterReport) -> tuple[int, int]:
    """The bytes used and the bytes free, on the datanodes that are up."""
    nodes = [node for node in report.datanodes if node.state in ("live", "stale")]
    free = sum(node.free_bytes for node in nodes if node.service == "in service")
    return sum(node.used_bytes for node in nodes), free
