"""`dfs admin`: reports, and looking after datanodes and the namespace."""

import time
from pathlib import Path

import click

from pyhdfs_lite import errors
from pyhdfs_lite.cli import Commands, formats
from pyhdfs_lite.cli.shell import Shell, as_json, command, flag
from pyhdfs_lite.client.values import space
from pyhdfs_lite.proto import namenode_pb2 as pb

COMMANDS = {
    "report": "Show space, block health and each datanode.",
    "decommission": "Copy a datanode's blocks to others, so that it can be stopped.",
    "balance": "Move replicas from fuller datanodes to emptier ones.",
    "backup": "Save the namespace in a local file.",
    "restore": "Restore the namespace from the datanodes, or from a backup.",
    "purge": "Delete replicas that belong to no file of this namespace.",
}

admin = Commands(
    "admin",
    {name: (f"{__name__}:{name}", text) for name, text in COMMANDS.items()},
    help="Report on the store, and look after it. `dfs admin -report` works too.",
)


def _fields(message: pb.ClusterReport | pb.DatanodeReport) -> dict[str, object]:
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}


@command
@as_json
def report(shell: Shell, as_json: bool) -> None:
    """Show space, block health and each datanode."""
    found = shell.client.admin.report()
    if as_json:
        lists = {"datanodes": list(map(_fields, found.datanodes)), "warnings": list(found.warnings)}
        return formats.print_json(_fields(found) | lists)
    used, free = space(found)
    sizes = {"Configured Capacity": used + free, "DFS Used": used, "DFS Remaining": free}
    for name, size in sizes.items():
        shell.print(f"{name}: {size} ({formats.size(size)})")
    for name, value in {
        "Takes writes": "yes" if found.writable else "no",
        "Blocks": found.blocks,
        "Under replicated blocks": found.under_replicated_blocks,
        "Missing blocks": found.missing_blocks,
        "Corrupt replicas": found.corrupt_replicas,
        "Unknown replicas": found.unknown_replicas,
        "Open uploads": found.open_uploads,
        "Snapshot lag": f"{found.snapshot_lag_s:.0f} s",
    }.items():
        shell.print(f"{name}: {value}")
    for state in ("live", "stale", "dead", "foreign"):
        nodes = [node for node in found.datanodes if node.state == state]
        if nodes or state == "live":
            shell.print("")
            shell.print(f"{state.title()} datanodes ({len(nodes)}):")
            header = ("NAME", "ADDRESS", "RACK", "SERVICE", "USED", "FREE", "REPLICAS", "SILENT")
            for line in formats.table([header, *map(_row, nodes)], right=range(4, 8)):
                shell.print(line)
    for warning in found.warnings:
        shell.say(f"Warning: {warning}")


def _row(node: pb.DatanodeReport) -> tuple[object, ...]:
    sizes = formats.size(node.used_bytes), formats.size(node.free_bytes)
    place = node.name, node.address, node.rack or "-"
    return *place, node.service, *sizes, node.replicas, f"{node.silent_s:.0f} s"


@command
@flag("--cancel", help="Put the node back in service.")
@flag("--no-wait", help="Return at once. `dfs admin report` shows when it is done.")
@click.argument("node")
def decommission(shell: Shell, node: str, cancel: bool, no_wait: bool) -> None:
    """Copy NODE's blocks to other datanodes, and return when it can be stopped.

    A node that is dead is no longer waited for, or warned about.
    """
    shell.client.admin.decommission(node, cancel=cancel)
    if cancel or no_wait:
        return shell.say(f"{node} is {'in service' if cancel else 'being decommissioned'}.")
    said = set[str]()
    while True:
        found = shell.client.admin.report()
        about = next((each for each in found.datanodes if each.name == node), None)
        if not about:
            raise errors.ClusterError(f"{node} has changed its name. See `dfs admin report`.")
        if about.service == "in service":
            raise errors.ClusterError(f"{node} was put back in service. Do not stop it.")
        if about.service == "decommissioned":
            return shell.say(f"{node} can be stopped.")
        if about.state == "dead":
            raise errors.ClusterError(
                f"{node} is dead, and may hold the only replicas of {found.missing_blocks} missing "
                "blocks. Keep its disk, and start it if you can. `dfs fsck /` lists the files."
            )
        for message in (
            f"Copying the blocks of {node}. Ctrl-C leaves that running.",
            *found.warnings,
        ):
            if message not in said:
                shell.say(message)
                said.add(message)
        time.sleep(0.2)


@command
@click.option(
    "--threshold",
    "-threshold",
    type=click.FloatRange(0, 100, min_open=True),
    default=10,
    show_default=True,
    help="How many percentage points a node's use may lie from the mean.",
)
def balance(shell: Shell, threshold: float) -> None:
    """Move replicas from fuller datanodes to emptier ones, until they are even enough."""
    for round_, _ in enumerate(shell.client.admin.balance(threshold)):
        if round_ == 0:
            shell.say("Moving replicas. Ctrl-C is safe.")
    nodes = [
        node
        for node in shell.client.admin.report().datanodes
        if node.state == "live" and node.service == "in service"
    ]
    least, most = (
        min(map(_percent_full, nodes), default=0),
        max(map(_percent_full, nodes), default=0),
    )
    mean = _percent_full(*nodes)
    shell.say(f"Nothing more to move. The datanodes are {least:.3g}% to {most:.3g}% full.")
    if max(most - mean, mean - least) > threshold:
        shell.say(
            f"That is more than {threshold:g} points from the mean (--threshold), but no replica "
            "can move now to bring them closer."
        )
        return
    shell.say(f"All are within {threshold:g} points of the mean (--threshold).")
    if least < mean / 2 and threshold > mean / 5:
        shell.say(f"To fill the emptiest all the same, give --threshold {mean / 10:.1g}")


def _percent_full(*nodes: pb.DatanodeReport) -> float:
    used_bytes = sum(node.used_bytes for node in nodes)
    return 100 * used_bytes / max(used_bytes + sum(node.free_bytes for node in nodes), 1)


@command
@flag("-f", "--force", help="Replace FILE if it exists.")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(shell: Shell, file: Path, force: bool) -> None:
    """Save the namespace in a local FILE, while the store runs.

    It holds names and block lists, not the data.
    """
    shell.advice[errors.AlreadyExistsError] = "Add -f to replace it."
    if file.exists() and not force:
        raise errors.AlreadyExistsError(str(file))
    if not file.parent.is_dir():
        raise errors.NotFoundError(str(file.parent))
    shell.client.admin.backup(file)
    shell.say(f"Saved the namespace in {file}.")


@command
@flag("--force", help="Replace a namespace that is not empty.")
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False
)
def restore(shell: Shell, file: Path | None, force: bool) -> None:
    """Restore the namespace from the newest snapshot on the datanodes, or from a backup FILE."""
    snapshot = shell.client.admin.restore(file, force=force)
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(snapshot.version // 1_000_000))
    shell.say(f"Restored the namespace as of its change at {when}. `dfs fsck /` checks the files.")


@command
@flag("--force", help="Delete them. Without this, they are only counted.")
def purge(shell: Shell, force: bool) -> None:
    """Delete the replicas that the namespace has no record of, beyond recovery.

    They are what remains of files that a restored or wiped namespace has lost.
    """
    if force:
        shell.say(f"Deleting {shell.client.admin.purge_unknown()} unknown replicas.")
    elif count := shell.client.admin.report().unknown_replicas:
        raise errors.ClusterError(
            f"{count} replicas belong to no known file. `dfs admin restore` may bring their files "
            "back. To delete them beyond recovery, add --force."
        )
    else:
        shell.say("There are no unknown replicas.")
