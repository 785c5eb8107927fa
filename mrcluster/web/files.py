"""The pages of a folder and of a file."""

import codecs
from collections.abc import Mapping
from itertools import islice
from typing import BinaryIO, NamedTuple, cast

from mrcluster.web.rendering import Page, number
from mrcluster.web.sources import Sources, by_number
from pyhdfs_lite import paths
from pyhdfs_lite.client import Client, FileStatus
from pyhdfs_lite.errors import ClusterError

ENTRIES_PER_PAGE = 100
BLOCKS_PER_PAGE = 32
PREVIEW_BYTES = 32 << 10
PREVIEW_LINES = 200


class Preview(NamedTuple):
    lines: list[str]
    note: str


def browse(sources: Sources, query: Mapping[str, str], path: str = "") -> Page:
    status = sources.store.stat(f"/{path}")
    names = paths.split(status.path)
    trail = [(name, "/" + "/".join(names[: at + 1])) for at, name in enumerate(names)]
    values = {"status": status, "trail": trail}
    if status.is_dir:
        return Page("folder", values | _folder(sources.store, status, query.get("from", "")))
    return Page("file", values | _file(sources, status, number(query, "block")), live=True)


def _folder(store: Client, folder: FileStatus, start: str) -> dict[str, object]:
    """One page, from the name `start` on. Its cost does not depend on the size of the folder."""
    room = ENTRIES_PER_PAGE + 1
    entries = list(islice(store.listdir(folder.path, after=start, page=room), room))
    if start and (first := store.stat_many([paths.join(folder.path, start)])[0]):
        entries[:0] = [first] if first.name == start else []
    following = entries[ENTRIES_PER_PAGE].name if len(entries) >= room else ""
    return {"entries": entries[:ENTRIES_PER_PAGE], "start": start, "following": following}


def _file(sources: Sources, file: FileStatus, first: int) -> dict[str, object]:
    blocks = sources.store.locate([file.id]).get(file.id, [])
    states = {each.name: each.state for each in sources.store.admin.report().datanodes}
    first = first if first < len(blocks) else 0
    return {
        "blocks": blocks[first : first + BLOCKS_PER_PAGE],
        "first": first,
        "per_page": BLOCKS_PER_PAGE,
        "block_count": len(blocks),
        "unreadable": sum(not block.nodes for block in blocks),
        "short": sum(len(block.nodes) < file.replication for block in blocks),
        "nodes": [(name, states[name]) for name in sorted(states, key=by_number)],
        "preview": _preview(sources.store, file),
    }


def _preview(store: Client, file: FileStatus) -> Preview:
    notes = []
    try:
        with store.open_id(file.id, file.size, file.path) as reader:
            head = b"".join(reader.pieces(0, PREVIEW_BYTES + 1))
            if not _is_utf8(head):
                # Only now, because this loads pyarrow.
                from mrcluster.formats.streams import compression_of, decompressed

                if codec := compression_of(file.name):
                    head = decompressed(cast(BinaryIO, reader), file.name).read(PREVIEW_BYTES + 1)
                    notes.append(f"Unpacked from {codec}.")
    except ClusterError as error:
        return Preview([], str(error))
    if not head:
        return Preview([], "The file is empty.")
    if b"\0" in head:
        return Preview([], "This is not UTF-8 text. Download it to see what it holds.")
    lines = head.splitlines()
    if len(head) > PREVIEW_BYTES or len(lines) > PREVIEW_LINES:
        lines = lines[: min(len(lines) - 1, PREVIEW_LINES) or 1]
        notes.append("Only the beginning is shown.")
    if not _is_utf8(head):
        notes.append("Bytes that are not UTF-8 appear as \\x and their number.")
    return Preview([line.decode(errors="backslashreplace") for line in lines], " ".join(notes))


def _is_utf8(head: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return True
