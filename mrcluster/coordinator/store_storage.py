"""Jobs' files in the block store."""

import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from heapq import nlargest

from mrcluster.coordinator.effects import Commit
from mrcluster.coordinator.storage import Locations
from mrcluster.job.settings import JobSettings
from mrcluster.proto.job_pb2 import Submission
from mrcluster.proto.task_pb2 import Split
from pyhdfs_lite.client.client import Client
from pyhdfs_lite.client.values import BlockLocation, NewFile
from pyhdfs_lite.errors import ClusterError, NotFoundError
from pyhdfs_lite.paths import STAGING

COPYING_IN_S = 24 * 3600
"""How long a client may take from copying local input in to submitting its job."""
_PIECES, _WRITES = 32, 4


class StoreStorage:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._nodes: list[str] = []

    def staging(self, job_id: str, submission: Submission) -> str:
        return f"{STAGING}/{job_id}"

    def locate(self, splits: Sequence[Split]) -> Locations:
        # Where a split's many small files are says little, and takes long to ask.
        splits = [Split(pieces=nlargest(_PIECES, s.pieces, lambda p: p.length)) for s in splits]
        ids = (p.file.store_id for split in splits for p in split.pieces if p.file.store_id)
        blocks = self._client.locate(ids)
        if len(splits) > 1 or not self._nodes:  # They settle which of several maps may move.
            self._nodes = [each.name for each in self._client.admin.report().datanodes]
        return Locations([holders(split, blocks) for split in splits], self._nodes)

    def commit(self, commit: Commit) -> None:
        """The files that attempts carried get as many chances to be stored as a task would."""
        for _ in range(_WRITES):
            try:
                self._store_carried(commit)
            except ClusterError as error:
                failure = error
                # This raises if the namenode is down, and succeeds if it has done so before.
                with suppress(NotFoundError):
                    return self._publish(commit)
            else:
                return self._publish(commit)
        raise ClusterError(str(failure))

    def _store_carried(self, commit: Commit) -> None:
        settings = JobSettings.parse(commit.submission.spec.settings)
        self._client.write_files(
            [NewFile(f.path, f.file.content) for f in commit.files if f.file.HasField("content")],
            overwrite=True,
            block_size=settings.block_size,
            replication=settings.replication,
        )

    def _publish(self, commit: Commit) -> None:
        submission = commit.submission
        self._client.publish(
            submission.request_id,
            submission.output,
            {staged.file.name: staged.path for staged in commit.files},
            overwrite=submission.overwrite,
            input_ids=[file.store_id for file in submission.inputs if file.store_id],
        )

    def discard(self, folder: str) -> None:
        with suppress(NotFoundError):
            self._client.delete(folder, recursive=True)

    def stagings(self) -> dict[str, str]:
        with suppress(NotFoundError):
            found = self._client.listdir(STAGING)
            old_ms = (time.time() - COPYING_IN_S) * 1000
            return {
                each.name.removeprefix("input-"): each.path
                for each in found
                if each.name.startswith("job_")
                or (each.name.startswith("input-") and each.modified_ms < old_ms)
            }
        return {}


def holders(split: Split, blocks: Mapping[int, Sequence[BlockLocation]]) -> tuple[str, ...]:
    """The nodes that hold all of a split, or if there is none, the three that hold most of it."""
    held: Counter[str] = Counter()
    for piece in split.pieces:
        layout, end = blocks.get(piece.file.store_id, ()), piece.offset + piece.length
        first = bisect_right(layout, piece.offset, key=lambda block: block.offset + block.size)
        for block in layout[first : bisect_right(layout, end - 1, key=lambda block: block.offset)]:
            overlap = min(end, block.offset + block.size) - max(piece.offset, block.offset)
            held.update(dict.fromkeys(block.nodes, overlap))
    size = sum(piece.length for piece in split.pieces)
    whole = tuple(node for node, amount in held.items() if amount == size)
    return whole or tuple(node for node, _ in held.most_common(3))
