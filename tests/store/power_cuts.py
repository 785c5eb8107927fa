"""Replay a program's system calls on a model disk that keeps only what was synced.

The calls come from strace, so SQLite's are checked along with ours. Run as a program, this module
is the workload: it prints `ack NAME` after each promise, and `site PLACE` before each of our syncs.
"""

import os
import random
import re
import subprocess
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from pyhdfs_lite import blocks, disk, snapshots
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.datanode.volume import Volume
from pyhdfs_lite.namenode.core import Core
from pyhdfs_lite.proto import namenode_pb2 as pb
from pyhdfs_lite.settings import StoreSettings
from pyhdfs_lite.sql import Database

CONTENT = {
    name: (bytes([number]) * 16, random.Random(number).randbytes(size))
    for number, (name, size) in enumerate(
        {"large1": 70_000, "large2": 90_000, "small1": 9, "small2": 5000}.items()
    )
}
SETTINGS = StoreSettings(reserved=0)
_CALLS = "openat,write,pwrite64,ftruncate,fsync,fdatasync,/^(mkdir|rename|unlink)"


def open_volume(root):
    return Volume(root / "datanode", SETTINGS, lambda *_: None, lambda: None)


def open_core(root):
    disk.lock_folder(root / "namenode").close()
    db = Database(root / "namenode/namespace.db")
    return Core(db, SETTINGS, random.Random(), lambda: 10**15)


def _datanode_work(root, ack):
    volume = open_volume(root)
    volume.join("cluster")
    ack("joined")
    for name, (key, data) in CONTENT.items():
        block = pb.Block(id=key, size=len(data), crc32c=crc32c(data))
        if name == "large1":
            volume.write(block, [data])
        elif name == "large2":
            Path(blocks.staged_path(volume.folder, key)).write_bytes(data)
            volume.adopt(block)
        else:
            volume.write_small([(key, crc32c(data), data)])
        ack(name)
    for version in (1, 2):
        info = pb.SnapshotInfo(cluster_id="cluster", version=version)
        volume.store_snapshot(snapshots.seal(info, b"tables"))
        ack(f"snapshot{version}")


def _namenode_work(root, ack):
    core = open_core(root)
    steps = {
        "made": {"make_folders": pb.MakeFolders(paths=["/a/x", "/a/y"], parents=True)},
        "renamed": {"rename": pb.Rename(source="/a", target="/b")},
        "deleted": {"delete": pb.Delete(path="/b/x")},
    }
    for name, change in steps.items():
        assert core.apply([pb.ChangeRequest(**change)]) == [
            pb.ChangeReply(trashed=name == "deleted")
        ]
        ack(name)


def _work(role, root):
    def announcing(descriptor, sync=disk.sync):
        caller = next(f for f in traceback.extract_stack()[-2::-1] if f.name != "sync_folder")
        os.write(1, f"site {Path(caller.filename).name}:{caller.lineno}".encode())
        sync(descriptor)

    disk.sync = announcing
    work = {"datanode": _datanode_work, "namenode": _namenode_work}[role]
    work(Path(root), lambda name: os.write(1, f"ack {name}".encode()))


def trace(role, folder):
    """Run the workload in `folder/root`, and return its successful calls."""
    (root := folder / "root").mkdir()
    options = ["-y", "-xx", "-s1000000", "-z", f"-etrace={_CALLS}", f"-o{folder / 'trace'}"]
    program = [sys.executable, "-m", "tests.store.power_cuts", role, root]
    subprocess.run(
        ["strace", *options, *program],
        cwd=Path(__file__).parents[2],
        check=True,
        capture_output=True,
    )
    calls = []
    for call, rest in re.findall(r"^(\w+)\((.*)\) += ", (folder / "trace").read_text(), re.M):
        texts = [bytes.fromhex(t.replace("\\x", "")) for t in re.findall(r"(?:\\x\w\w)+", rest)]
        prefix = bytes(root)
        names = [
            Path(os.fsdecode(t)).relative_to(root).parts for t in texts if t.startswith(prefix)
        ]
        if rest.startswith("1<"):
            calls.append((*texts[1].decode().split(), None, None))
        elif names and not "".join(names[0]).endswith("-shm"):
            calls.append((call, names, texts[-1], rest))
    return calls


@dataclass
class Inode:
    now: dict | bytes
    synced: dict | bytes = field(init=False)

    def __post_init__(self):
        self.synced = type(self.now)()

    def image(self, keep_names, keep_data):
        if isinstance(self.now, dict):
            entries = (self.now if keep_names else self.synced).items()
            return frozenset((name, each.image(keep_names, keep_data)) for name, each in entries)
        unsynced = max(len(self.now) - len(self.synced), 0)
        return (
            self.now[: len(self.synced) + int(keep_data * unsynced)] if keep_data else self.synced
        )


def crashes(calls, without=None):
    """Each disk that a power cut could leave, with what had been promised by then.

    Unsynced names and unsynced data are each kept or lost, and data is also torn. Syncs from the
    site `without` do nothing.
    """
    root, promised, site = Inode({}), (), "sqlite"

    def at(names):
        inode = root
        for name in names:
            inode = inode.now[name]
        return inode

    for call, names, data, rest in calls:
        if call == "ack":
            promised += (names,)
        elif call == "site":
            site = names
            continue
        elif call in ("fsync", "fdatasync"):
            if site != without:
                inode = at(names[0])
                inode.synced = inode.now.copy() if isinstance(inode.now, dict) else inode.now
            site = "sqlite"
        elif call.startswith("mkdir"):
            at(names[0][:-1]).now[names[0][-1]] = Inode({})
            if len(names[0]) == 3:  # One of the 256 folders for blocks: not a step of its own.
                continue
        elif call == "openat" and "O_CREAT" in rest:
            at(names[0][:-1]).now.setdefault(names[0][-1], Inode(b""))
        elif call.startswith("rename"):
            at(names[1][:-1]).now[names[1][-1]] = at(names[0][:-1]).now.pop(names[0][-1])
        elif call.startswith("unlink"):
            del at(names[0][:-1]).now[names[0][-1]]
        elif call != "openat":
            inode = at(names[0])
            offset = len(inode.now) if call == "write" else int(rest.rpartition(" ")[2])
            after = b"" if call == "ftruncate" else data + inode.now[offset + len(data) :]
            inode.now = inode.now[:offset].ljust(offset, b"\0") + after
        for keep_names, keep_data in ((False, 0), (True, 0), (False, 1), (True, 0.5), (True, 1)):
            yield root.image(keep_names, keep_data), promised


def lay_out(image, path):
    if isinstance(image, bytes):
        path.write_bytes(image)
    else:
        path.mkdir()
        for name, each in image:
            lay_out(each, path / name)


if __name__ == "__main__":
    _work(*sys.argv[1:])
