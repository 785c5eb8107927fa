"""The processes of a local cluster: their names, ports and folders, and the file that lists them.

Ports are chosen once and kept, so that one process can come back while the others run.
"""

import json
import random
import socket
from dataclasses import dataclass
from pathlib import Path

from mrcluster.launch import process
from mrcluster.launch.roles import ELECTED_ROLES, HEAD_ROLES, NODE_ROLES
from pyhdfs_lite.disk import write_private
from pyhdfs_lite.errors import SettingsError, VersionError

FORMAT = 1
FOLDER, FILE = "local", "cluster.json"
HEAD = "head"
# Below the ports that systems give to outgoing connections, which could take a stopped process's.
PORT_RANGE = range(20000, 32768)


@dataclass(frozen=True)
class Member:
    """One process of the cluster, running or not."""

    role: str
    node: str
    port: int
    root: Path

    @property
    def name(self) -> str:
        return self.role if self.node == HEAD else f"{self.node}-{self.role}"

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def data_dir(self) -> Path:
        return self.root / self.node / self.role

    @property
    def daemon(self) -> process.Daemon:
        return process.Daemon(
            self.root / "run" / f"{self.name}.pid", self.root / "logs" / f"{self.name}.log"
        )


def read(root: Path) -> list[Member]:
    if not (path := root / FILE).exists():
        return []
    layout = json.loads(path.read_bytes())
    if layout["format"] != FORMAT:
        raise VersionError(f"{path} has format {layout['format']}, not {FORMAT}.")
    return [Member(**entry, root=root) for entry in layout["processes"]]


def write(root: Path, members: list[Member]) -> None:
    entries = [{"role": m.role, "node": m.node, "port": m.port} for m in members]
    write_private(root / FILE, json.dumps({"format": FORMAT, "processes": entries}).encode())


def plan(root: Path, known: list[Member], nodes: int, standbys: int) -> list[Member]:
    """The members of a cluster of this size. Those that are `known` keep their ports."""
    places = [(role, HEAD) for role in HEAD_ROLES]
    places += [(role, f"head{i + 2}") for i in range(standbys) for role in ELECTED_ROLES]
    places += [(role, f"node{i}") for i in range(1, nodes + 1) for role in NODE_ROLES]
    for member in known:
        dropped = member.role == "datanode" and (member.role, member.node) not in places
        if dropped and member.data_dir.exists():
            raise SettingsError(
                f"This cluster has {count_nodes(known)} nodes. To remove {member.node}, run "
                f"`dfs admin decommission {member.node}`: until that has finished, it may hold "
                f"the only copy of some data. Then run `mrctl down`, and delete "
                f"{member.data_dir.parent}."
            )
    kept = {(m.role, m.node): m.port for m in known if m.daemon.pid or _is_free(m.port)}
    shuffled = random.SystemRandom().sample(PORT_RANGE, 20 * len(places))
    free = (port for port in shuffled if port not in kept.values() and _is_free(port))
    return [Member(*place, kept.get(place) or next(free), root) for place in places]


def count_nodes(members: list[Member]) -> int:
    return sum(member.role == "datanode" for member in members)


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
