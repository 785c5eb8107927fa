"""What the client takes and returns."""

import os
from typing import NamedTuple

from pyhdfs_lite.proto import namenode_pb2 as pb


class FileStatus(NamedTuple):
    path: str
    id: int
    """Follows a file through renames and into the trash. A file that replaces it has another."""
    is_dir: bool
    size: int
    block_size: int
    replication: int
    modified_ms: int
    mode: int
    """Like `owner` and `group`, it is recorded and shown but never enforced."""
    owner: str
    group: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @classmethod
    def of(cls, path: str, s: pb.Status) -> "FileStatus":
        layout = (s.size, s.block_size, s.replication)
        return cls(path, s.id, s.is_dir, *layout, s.modified_ms, s.mode, s.owner, s.group)


class BlockLocation(NamedTuple):
    id: str
    offset: int
    size: int
    crc32c: int
    nodes: tuple[str, ...]
    """The nodes that are up and hold a good replica."""
    racks: tuple[str, ...]
    """The rack of each of `nodes`."""
    stale_nodes: tuple[str, ...]
    """Nodes that hold one but have missed heartbeats."""
    corrupt_nodes: tuple[str, ...]


class Summary(NamedTuple):
    directories: int
    """Counts the folder itself."""
    files: int
    size: int
    size_with_replicas: int


class TrashEntry(NamedTuple):
    id: int
    status: FileStatus
    """Its `path` is where it was."""
    deleted_ms: int
    expires_ms: int


class NewFile(NamedTuple):
    path: str
    source: bytes | os.PathLike[str]
    """The content, or the local file to read it from."""
    modified_ms: int | None = None
    mode: int | None = None


def space(report: pb.ClusterReport) -> tuple[int, int]:
    """The bytes used and the bytes free, on the datanodes that are up."""
    nodes = [node for node in report.datanodes if node.state in ("live", "stale")]
    free = sum(node.free_bytes for node in nodes if node.service == "in service")
    return sum(node.used_bytes for node in nodes), free
