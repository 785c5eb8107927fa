import os
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import pyhdfs_lite
from pyhdfs_lite import blocks, disk
from pyhdfs_lite.transfer import saving
from tests.store import power_cuts
from tests.support import require

pytestmark = pytest.mark.slow


def check_datanode(root, promised):
    with closing(power_cuts.open_volume(root)) as volume:
        assert volume.cluster_id == "cluster" or "joined" not in promised
        assert volume.snapshot.version >= sum(name.startswith("snapshot") for name in promised)
        listed = dict(volume.listing())
        for name, (key, data) in power_cuts.CONTENT.items():
            assert key in listed or name not in promised
            if key in listed and name.startswith("small"):
                assert volume.read_small(key) == data
            elif key in listed:
                with blocks.ReplicaFile(volume.folder, key) as replica:
                    assert b"".join(replica.checked(0, replica.size, 1 << 20)) == data


def check_namenode(root, promised):
    core = power_cuts.open_core(root)
    with closing(core.db):
        found = {path for path in ("/a/x", "/a/y", "/b/x", "/b/y") if core.tree().find(path)}
    history = [set(), {"/a/x", "/a/y"}, {"/b/x", "/b/y"}, {"/b/y"}]
    assert found in history[len(promised) : len(promised) + 2]


CHECKS = {"datanode": check_datanode, "namenode": check_namenode}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    require(shutil.which("strace"), "needs strace")
    return {role: power_cuts.trace(role, tmp_path_factory.mktemp(role)) for role in CHECKS}


@pytest.fixture
def recover(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "sync", lambda _: None)  # Nothing cuts the power during recovery.

    def recover(role, crashes):
        for image, promised in crashes:
            power_cuts.lay_out(image, tmp_path / "disk")
            try:
                CHECKS[role](tmp_path / "disk", promised)
            finally:
                shutil.rmtree(tmp_path / "disk")

    return recover


@pytest.mark.parametrize("role", CHECKS)
def test_a_power_cut_at_any_step_loses_nothing_that_was_promised(traces, recover, role):
    crashes = dict(power_cuts.crashes(traces[role]))  # Each disk once, with its most promises.
    assert len(crashes) > 20
    recover(role, crashes.items())


def sync_sites():
    """Every call of `sync` or `sync_folder` in the servers, but the one inside `sync_folder`."""
    return [
        f"{path.name}:{number}"
        for path in sorted(Path(pyhdfs_lite.__file__).parent.rglob("*.py"))
        if path.parent.name != "transfer"  # A client's: see the test of `saving`.
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if re.match(r"\s+(disk\.)?sync(_folder)?\((?!descriptor)", line)
    ]


@pytest.mark.parametrize(
    ("role", "site"),
    [("namenode", "sqlite"), *(("datanode", s) for s in ["sqlite", *sync_sites()])],
)
def test_without_any_one_sync_something_promised_is_lost(traces, recover, role, site):
    crashes = list(power_cuts.crashes(traces[role], without=site))
    with pytest.raises((AssertionError, OSError)):
        recover(role, crashes[-5:])


def test_saving_syncs_the_new_content_before_it_replaces_a_local_file(tmp_path, monkeypatch):
    target, synced = tmp_path / "file", []
    target.write_bytes(b"old")

    def sync(descriptor):
        synced.append((os.fstat(descriptor).st_size, target.read_bytes()))

    monkeypatch.setattr("pyhdfs_lite.disk.sync", sync)
    with saving(str(target), overwrite=True) as file:
        file.write(b"newer")
    assert (synced, target.read_bytes()) == ([(5, b"old")], b"newer")
