"""Where jobs' files are, as far as the coordinator needs to know."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from mrcluster.coordinator.effects import Commit
from mrcluster.proto.job_pb2 import Submission
from mrcluster.proto.task_pb2 import Split


class Locations(NamedTuple):
    nodes: list[tuple[str, ...]]
    """For each split, the nodes that hold it."""
    store_nodes: list[str]
    """Every node that has a datanode."""


class Storage(Protocol):
    """A call that raises `UnavailableError` is made again later."""

    def staging(self, job_id: str, submission: Submission) -> str:
        """The hidden folder that the job's attempts will write into."""

    def locate(self, splits: Sequence[Split]) -> Locations: ...

    def commit(self, commit: Commit) -> None: ...

    def discard(self, folder: str) -> None:
        """Remove a folder, if it is there."""

    def stagings(self) -> dict[str, str]:
        """Folders to remove unless a job needs them: staging by job id, input by request id."""
