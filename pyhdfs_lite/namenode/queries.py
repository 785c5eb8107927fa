"""Answers to the calls that change nothing."""

from pyhdfs_lite.namenode.blockmap import Node
from pyhdfs_lite.namenode.core import BEHIND, Core
from pyhdfs_lite.namenode.tree import MAX_PAGE, Inode
from pyhdfs_lite.proto import namenode_pb2 as pb

_BLOCKS_PER_REPLY = 4000


def stat(core: Core, request: pb.Paths) -> pb.Statuses:
    found = map(core.tree().find, request.paths)
    return pb.Statuses(statuses=[inode.status() if inode else pb.Status() for inode in found])


def list_folder(core: Core, request: pb.ListRequest) -> pb.Statuses:
    tree, limit = core.tree(), min(request.limit or MAX_PAGE, MAX_PAGE)
    if not (inode := tree.get(request.path)).is_dir:
        return pb.Statuses(statuses=[inode.status()])
    entries = tree.children(inode, request.after, limit + 1)
    page = [entry.status(entry.name) for entry in entries[:limit]]
    return pb.Statuses(statuses=page, more=len(entries) > limit)


def list_trash(core: Core, request: pb.ListTrashRequest) -> pb.TrashEntries:
    reply, now_ms = pb.TrashEntries(), core.tree().now_ms
    query = """SELECT trash.id, path, deleted_ms, age_ms, inodes.*
        FROM trash JOIN inodes ON inodes.id = inode
        WHERE trash.id > ? ORDER BY trash.id LIMIT 2000"""
    for entry_id, path, deleted_ms, age_ms, *inode in core.db.run(query, request.after_id):
        reply.entries.add(
            id=entry_id,
            path=path,
            status=Inode(*inode).status(),
            deleted_ms=deleted_ms,
            expires_ms=now_ms + age_ms + core.trash_life_ms - core.ledger.age_ms,
        )
    return reply


def locate(core: Core, request: pb.LocateRequest) -> pb.Locations:
    reply, indexes = pb.Locations(starting=core.map.starting), dict[Node, int]()
    offset, room = request.offset, _BLOCKS_PER_REPLY
    query = """SELECT id, start FROM blocks WHERE inode = ? AND start >= (
        SELECT MAX(start) FROM blocks WHERE inode = ? AND start <= ?) ORDER BY start LIMIT ?"""
    for file_id in request.file_ids:
        file = reply.files.add()
        if found := core.db.one("SELECT size FROM inodes WHERE id = ?", file_id):
            file.exists, file.size = True, found[0]
        rows = core.db.run(query, file_id, file_id, offset, room) if offset < file.size else []
        for block_id, start in rows:
            block = core.map.blocks[block_id]
            file.blocks.add(
                block=block.message(),
                offset=start,
                good=[indexes.setdefault(node, len(indexes)) for node in block.holders],
                corrupt=[indexes.setdefault(node, len(indexes)) for node in block.corrupt],
            )
        offset, room = 0, room - len(rows)
        if not room:
            break
    reply.datanodes.extend(map(core.map.describe, indexes))
    return reply


def is_writable(core: Core) -> bool:
    least = core.map.least_replicas(core.map.default_replication)
    return not (core.map.starting or core.behind) and len(core.map.usable()) >= least


def report(core: Core) -> pb.ClusterReport:
    blocks, nodes = core.map, core.map.nodes.values()
    reply = pb.ClusterReport(
        cluster_id=core.ledger.cluster_id,
        starting=blocks.starting,
        behind=core.behind,
        writable=is_writable(core),
        block_size=blocks.default_block_size,
        replication=blocks.default_replication,
        blocks=len(blocks.blocks),
        unknown_replicas=sum(len(node.unknown) for node in nodes),
        open_uploads=len(blocks.leases),
    )
    for key, block in (core.repair.unsettled | blocks.changed).items():
        if key in blocks.blocks:
            staying = sum(not node.leaving for node in block.holders)
            reply.missing_blocks += not block.holders
            reply.under_replicated_blocks += bool(block.holders) and staying < block.replication
            reply.corrupt_replicas += len(block.corrupt)
    for node in sorted(nodes, key=lambda node: node.about.name):
        reply.datanodes.add(
            name=node.about.name,
            address=node.about.address,
            rack=node.rack,
            state="dead" if node.dead else "live" if blocks.is_live(node) else "stale",
            service=_service(core, node, reply),
            used_bytes=node.used_bytes,
            free_bytes=node.free_bytes,
            replicas=len(node.replicas),
            silent_s=blocks.now_s - node.heard_s,
        )
    for beat, _ in core.foreigners.values():
        about = beat.datanode
        reply.datanodes.add(
            name=about.name, address=about.address, rack=about.rack, state="foreign"
        )
    for cluster_id in sorted({beat.cluster_id for beat, _ in core.foreigners.values()}):
        reply.warnings.append(core.explain_foreigners(cluster_id))
    reply.warnings.extend(_warnings(core, reply))
    return reply


def _service(core: Core, node: Node, report: pb.ClusterReport) -> str:
    if not node.leaving:
        return "in service"
    if node.dead:  # What it held is forgotten, so any missing block may be on its disk.
        needed = bool(report.missing_blocks)
    elif not node.listed:  # What it holds is not known yet, but the others may have all they need.
        needed = bool(report.starting or report.missing_blocks or report.under_replicated_blocks)
    else:
        needed = any(
            sum(core.map.is_live(n) and not n.leaving for n in b.holders) < (b.replication or 2)
            for b in node.replicas.values()
        )
    return "decommissioning" if needed else "decommissioned"


def _warnings(core: Core, report: pb.ClusterReport) -> list[str]:
    warnings = [BEHIND] if core.behind else []
    if report.missing_blocks:
        warnings.append(
            f"{report.missing_blocks} blocks have no good replica. Start any stopped datanodes; "
            "`dfs fsck /` lists the files."
        )
    if report.unknown_replicas:
        warnings.append(
            f"{report.unknown_replicas} replicas were written after this namespace was saved, and "
            "are kept. If no newer backup exists, `dfs admin purge --force` deletes them."
        )
    usable = len(core.map.usable())
    if report.under_replicated_blocks and usable < report.replication:
        warnings.append(
            f"{report.under_replicated_blocks} blocks lack replicas, and only {usable} datanodes "
            "can take them. Start or add datanodes, or lower the replication with `dfs setrep`."
        )
    for node in report.datanodes:
        if node.service == "in service" and node.state == "dead":
            warnings.append(
                f"Datanode {node.name} is dead. Start it, or run "
                f"`dfs admin decommission {node.name}` if it is gone for good."
            )
    return warnings
