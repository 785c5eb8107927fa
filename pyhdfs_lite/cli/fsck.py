"""fsck: how many good replicas each block has, as the namenode knows it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pyhdfs_lite.cli import formats
from pyhdfs_lite.cli.shell import Shell, any_paths, as_json, command, flag, harmless
from pyhdfs_lite.client import BlockLocation, Client, FileStatus

_ADVICE = {
    "UNDER-REPLICATED": "Missing replicas are copied by themselves if enough datanodes are up: "
    "see `dfs admin report`.",
    "CORRUPT": "Start any stopped datanodes: see `dfs admin report`. If none has the blocks, "
    "remove the files named above.",
}


def with_blocks(
    client: Client, statuses: Iterable[FileStatus]
) -> Iterator[tuple[FileStatus, list[BlockLocation]]]:
    files = (status for status in statuses if not status.is_dir)
    while batch := list(islice(files, 2000)):
        located = client.locate(file.id for file in batch)
        yield from ((file, located[file.id]) for file in batch if file.id in located)


def _count(file: FileStatus, blocks: list[BlockLocation]) -> Counter[str]:
    return Counter(
        {
            "Files": 1,
            "Bytes": file.size,
            "Blocks": len(blocks),
            "Under-replicated blocks": sum(0 < len(b.nodes) < file.replication for b in blocks),
            "Missing blocks": sum(not b.nodes for b in blocks),
            "Corrupt replicas": sum(len(b.corrupt_nodes) for b in blocks),
        }
    )


def _state(counts: Counter[str]) -> str:
    if counts["Missing blocks"]:
        return "CORRUPT"
    return "UNDER-REPLICATED" if counts["Under-replicated blocks"] else "HEALTHY"


def _record(file: FileStatus, blocks: list[BlockLocation]) -> dict[str, Any]:
    fields = ("id", "offset", "size", "nodes", "racks", "stale_nodes", "corrupt_nodes")
    return {
        "path": file.path,
        "size": file.size,
        "replication": file.replication,
        "blocks": [{name: getattr(block, name) for name in fields} for block in blocks],
    }


def _describe(block: BlockLocation, locations: bool, racks: bool) -> str:
    line = f"{block.id} len={block.size} replicas={len(block.nodes)}"
    if locations or racks:
        pairs = zip(block.racks, block.nodes, strict=True)
        nodes = [f"{rack}/{node}" if racks and rack else node for rack, node in pairs]
        nodes += (f"{node} (silent)" for node in block.stale_nodes)
        nodes += (f"{node} (corrupt)" for node in block.corrupt_nodes)
        line += f" [{', '.join(nodes)}]"
    return line


@command
@flag("-files", "files", help="List every file, not only those with a fault.")
@flag("-blocks", "blocks", help="List each file's blocks.")
@flag("-locations", "locations", help="List the nodes that hold each block.")
@flag("-racks", "racks", help="List those nodes with their racks.")
@harmless("-list-corruptfileblocks")
@as_json
@any_paths
def fsck(shell: Shell, arguments: Sequence[str], as_json: bool, **show: bool) -> None:
    """Check that every block at or below PATH has its full count of good replicas.

    It exits with 1 if one has not. PATH is / unless given.
    """
    arguments = arguments or ["/"]
    tops = [status for status, _ in shell.matches(arguments)]
    if not tops:
        return
    totals, records = Counter[str](), []
    statuses = (status for top in tops for status in shell.client.walk(top.path))
    for file, blocks in with_blocks(shell.client, statuses):
        totals.update(counts := _count(file, blocks))
        if as_json:
            records.append(_record(file, blocks))
        elif _state(counts) != "HEALTHY" or any(show.values()):
            shell.print(f"{file.path}: {_summary(file, counts)}")
            if show["blocks"] or show["locations"] or show["racks"]:
                for index, block in enumerate(blocks):
                    shell.print(f"  {index}. {_describe(block, show['locations'], show['racks'])}")
    state = _state(totals)
    shell.failed |= state != "HEALTHY"
    if as_json:
        return formats.print_json({"healthy": state == "HEALTHY", "files": records})
    names = _count(tops[0], [])
    for line in formats.table([(f"{name}:", totals[name]) for name in names]):
        shell.print(line)
    shell.print(f"The filesystem under path '{' '.join(arguments)}' is {state}")
    if state in _ADVICE:
        shell.say(_ADVICE[state])


def _summary(file: FileStatus, counts: Counter[str]) -> str:
    blocks = counts["Blocks"]
    if missing := counts["Missing blocks"]:
        return f"MISSING {missing} of {blocks} blocks"
    if short := counts["Under-replicated blocks"]:
        return f"{short} of {blocks} blocks have fewer than {file.replication} replicas"
    return f"{file.size} bytes, replication={file.replication}, {blocks} block(s): OK"
