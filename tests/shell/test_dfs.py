"""What `dfs` does beyond, or differently from, Hadoop's shell."""

import bz2
import gzip
import json
import lzma
import os
import pty
import random
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pyhdfs_lite import cli
from pyhdfs_lite.cli import formats
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.transfer import Transfer
from tests.shell.helpers import ODD_NAMES, dfs, local_tree, make_tree, store_tree
from tests.store.cluster import eventually

slow = pytest.mark.slow
DFS = [sys.executable, "-m", "pyhdfs_lite"]
REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _importable_from_any_folder(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY))


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(name):
    assert "Usage:" in dfs(f"-{name}", "--help").out
    assert f"`{name}" in (REPOSITORY / "docs" / "dfs.md").read_text()


def test_wrong_usage_exits_with_2():
    assert "Did you mean" in dfs("-mkdri", "/x", code=2).err
    assert "Write it as /in" in dfs("ls", "s3a://bucket/in", code=2).err
    assert "`dfs rm -r`" in dfs("dfs", "-rmr", "/x", code=2).err
    assert "not a size" in dfs("put", "--block-size", "big", "a", "/b", code=2).err
    assert "-skipTrash" in dfs("-help", "rm").out


def test_without_a_cluster_it_says_how_to_get_one(monkeypatch, tmp_path):
    monkeypatch.setenv("MRCLUSTER_HOME", str(tmp_path))
    assert "mrctl up" in dfs("ls", "/", code=1).err


@pytest.mark.parametrize(
    ("size", "text"),
    [(1023, "1023"), (1024, "1 K"), (1025, "1.0 K"), (1280, "1.3 K"), ((1 << 20) - 1, "1.0 M")],
)
def test_human_sizes(size, text):
    assert formats.size(size) == text


@slow
def test_a_tree_round_trips_with_odd_names_times_and_modes(client, root, here):
    rng = random.Random(0)
    files = {f"many/{number}": rng.randbytes(number) for number in range(1200)}
    files |= {name: name.encode() for name in ODD_NAMES}
    files |= {"many": None, "void": None, "a": rng.randbytes(3 << 20), "b": rng.randbytes(2 << 20)}
    make_tree("in", files)
    for name in ("in/a", "in/many", "in/many/7"):
        os.chmod(name, 0o750)
        os.utime(name, (1e9, 1e9))
    dfs("-D", "dfs.blocksize=1M", "-put", "-p", "in", f"{root}/made/by/slash/")
    dfs("cp", "-p", "--replication", 2, f"{root}/made/by/slash/in", f"{root}/copy")
    dfs("get", "-p", f"{root}/copy", "out")
    assert local_tree("out") == files
    for name in ("out/a", "out/many", "out/many/7"):
        assert (os.stat(name).st_mode & 0o777, os.stat(name).st_mtime) == (0o750, 1e9)
    assert dfs("stat", "%o", f"{root}/made/by/slash/in/a").out == f"{1 << 20}\n"
    assert dfs("stat", "%r", f"{root}/copy/a").out == "2\n"
    assert dfs("checksum", f"{root}/made/by/slash/in/a").out.endswith(
        f"\t{crc32c(files['a']):08x}\n"
    )
    for name in ODD_NAMES:
        assert dfs("cat", f"{root}/copy/{name}").out == name


@slow
def test_a_name_that_exists_beats_a_glob(client, root, here):
    make_tree(".", {"a[1]": b"literal", "a1": b"glob"})
    dfs("put", "a[1]", root)
    assert store_tree(client, root) == {"a[1]": b"literal"}
    dfs("put", "a1", root)
    dfs("rm", f"{root}/a[1]")
    assert store_tree(client, root) == {"a1": b"glob"}


@slow
def test_relative_paths_work_before_the_home_exists(client, here, monkeypatch):
    make_tree(".", {"f": b"x"})
    for user, command in [
        ("ann", ["put", "f"]),
        ("bob", ["put", "f", "f"]),
        ("cy", ["touch", "f"]),
    ]:
        monkeypatch.setenv("HADOOP_USER_NAME", user)
        assert "dfs put f" in dfs("cat", "f", code=1).err
        dfs(*command)
        assert dfs("ls", "-C").out == "f\n"
        assert client.stat(f"/user/{user}/f").owner == user


@slow
def test_put_reports_each_bad_source_and_copies_the_rest(client, root, here):
    make_tree(".", {"in/good": b"good", "elsewhere": b"linked", "x/same": b"1", "y/same": b"2"})
    os.symlink("../elsewhere", "in/link")
    os.symlink("nothing", "in/broken")
    os.symlink(".", "in/loop")
    os.mkfifo("in/pipe")
    result = dfs("put", "-f", "in", "x/same", "y/same", root, code=1)
    assert [line.split("'")[0].rpartition("/")[2] for line in result.err.splitlines()] == [
        *("broken", "loop", "pipe", "same")
    ]
    assert store_tree(client, root) == {
        "in": None,
        "in/good": b"good",
        "in/link": b"linked",
        "same": b"1",
    }


@slow
def test_an_append_is_all_or_nothing(client, root, here):
    make_tree(".", {"good": b"+", "folder": None})
    client.write_bytes(f"{root}/f", b"old")
    dfs("appendToFile", "good", "missing", f"{root}/f", code=1)
    dfs("appendToFile", "good", "folder", f"{root}/f", code=1)
    assert client.read_bytes(f"{root}/f") == b"old"


@slow
def test_get_keeps_the_old_file_when_a_block_is_lost(cluster, client, root, here):
    for name, size in [("a-small", 10), ("b-good", 10), ("c-large", 3 << 20)]:
        dfs(
            "put",
            "--replication",
            1,
            "--block-size",
            "2M",
            "-",
            f"{root}/{name}",
            stdin=b"x" * size,
        )
    cluster.damage_block(f"{root}/a-small")
    cluster.damage_block(f"{root}/c-large", index=1)
    make_tree(".", {"a-small": b"old", "c-large": b"old"})
    result = dfs("-D", "store.retry_s=0", "get", "-f", f"{root}/*", ".", code=1)
    assert result.err.count("No good replica") == 2
    assert local_tree(".") == {"a-small": b"old", "b-good": b"x" * 10, "c-large": b"old"}
    eventually(lambda: dfs("fsck", root, code=None).out.count("MISSING 1 of") == 2)
    assert dfs("fsck", root, code=1).out.endswith(f"'{root}' is CORRUPT\n")


@slow
def test_get_writes_through_a_link_and_keeps_the_mode(client, root, here):
    client.write_bytes(f"{root}/f", b"new")
    make_tree(".", {"private": b"old"})
    os.chmod("private", 0o600)
    os.symlink("private", "link")
    dfs("get", "-f", f"{root}/f", "link")
    assert os.path.islink("link") and Path("private").read_bytes() == b"new"
    assert os.stat("private").st_mode & 0o777 == 0o600


@slow
@pytest.mark.parametrize("size", [1, 2 << 20])
def test_get_never_replaces_a_file_that_it_has_just_written(client, root, here, size):
    """The link makes two names one file, as a disk that ignores case does."""
    contents = {"A": b"A" * size, "a": b"a" * size}
    for name, content in contents.items():
        client.write_bytes(f"{root}/{name}", content)
    make_tree(".", {"A": b"old"})
    os.symlink("A", "a")
    error = dfs("get", "-f", f"{root}/*", ".", code=1).err
    [refused] = re.findall(r"/(\w)\W+Two of the sources have this name", error)
    assert Path("A").read_bytes() == contents[refused.swapcase()]


@slow
def test_get_touches_no_local_file_but_its_target(client, root, here):
    client.write_bytes(f"{root}/f", b"new")
    make_tree(".", {"f": b"mine", "log": b"old ", "far/away": None})
    os.symlink("far/away", "link")
    assert "empty" in dfs("get", "-f", root, "", code=1).err
    dfs("get", "-f", f"{root}/f", "link/../f")
    assert (Path("f").read_bytes(), Path("far/f").read_bytes()) == (b"mine", b"new")
    with open("log", "ab") as log:
        dfs("getmerge", root, f"/dev/fd/{log.fileno()}")
    assert Path("log").read_bytes() == b"old new"


@slow
def test_a_private_tree_is_private_while_it_arrives(client, root, here):
    client.write_bytes(f"{root}/f", b"secret")
    client.set_attributes(root, mode=0o700)
    client.set_attributes(f"{root}/f", mode=0o600)
    modes = []

    def look(_):
        modes.extend(path.stat().st_mode & 0o777 for path in sorted(here.rglob("*")))

    Transfer(client, preserve=True, on_bytes=look).download([(client.stat(root), "out")])
    assert modes == [0o700, 0o600]


@slow
def test_a_dead_node_that_may_hold_the_only_replica_is_not_let_go(make_mr_cluster):
    own = make_mr_cluster(nodes=1, replication=1, settings={"store.dead_s": 3})
    own.client.write_bytes("/f", b"only copy")
    [node] = own.nodes
    own.kill("datanode", node)
    assert "Keep its disk" in dfs("admin", "decommission", node, code=1).err


@slow
def test_the_trash_brings_back_what_was_removed_or_replaced(client, root):
    dfs("mkdir", f"{root}/d")
    for version in (b"1", b"2", b"3"):
        dfs("put", "-f", "-", f"{root}/d/f", stdin=version)
    assert "trash" in dfs("rm", "-r", f"{root}/d").err
    entries = json.loads(dfs("trash", "--json", root).out)
    assert [entry["path"] for entry in entries] == [f"{root}/d/f", f"{root}/d/f", f"{root}/d"]
    assert dfs("trash", f"{root}/d/f").out.endswith(f"{root}/d/\n")
    dfs("undelete", f"{root}/d/f")
    assert "--to" in dfs("undelete", f"{root}/d/f", code=1).err
    dfs("undelete", "--id", entries[0]["id"], "--to", f"{root}/first", f"{root}/d/f")
    assert store_tree(client, root) == {"d": None, "d/f": b"3", "first": b"1"}
    dfs("expunge")
    assert dfs("trash", root).out
    dfs("expunge", "-immediate")
    assert dfs("trash").out == ""
    dfs("rm", "-r", "/", code=1)


@slow
def test_undelete_takes_globs_and_says_how_to_merge_a_directory(client, root):
    names = ["a.txt", "b.txt", "c.csv"]
    for name in names:
        client.write_bytes(f"{root}/d/{name}", name.encode())
    dfs("dfs", "-rm", f"hdfs://namenode:9000{root}/d/*")
    dfs("undelete", f"{root}/d/*.txt")
    assert list(store_tree(client, f"{root}/d")) == names[:2]
    dfs("undelete", f"{root}/d/*.log", code=1)
    dfs("rm", "-r", f"{root}/d")
    dfs("undelete", f"{root}/d/a.txt")
    for advised in re.findall("`dfs (.*?)`", dfs("undelete", f"{root}/d", code=1).err):
        dfs(*shlex.split(advised))
    assert store_tree(client, f"{root}/d") == {name: name.encode() for name in names[:2]}


@slow
def test_text_decompresses_or_says_why_not(client, root):
    import pyarrow

    packed = {"bz2": bz2.compress(b"a"), "xz": lzma.compress(b"b")}
    packed["zst"] = pyarrow.compress(b"c", "zstd", asbytes=True)
    for suffix, content in packed.items():
        client.write_bytes(f"{root}/good.{suffix}", content)
        client.write_bytes(f"{root}/cut.{suffix}", content[:-4])
    client.write_bytes(f"{root}/cut.gz", gzip.compress(b"d")[:-4])
    client.write_bytes(f"{root}/cut.seq", b"SEQ\x06...")
    assert dfs("text", f"{root}/good.*").out == "abc"
    assert dfs("text", f"{root}/cut.*", code=1).err.count(f"text: `{root}/cut.") == 5


@slow
def test_json_reports(cluster, root):
    dfs("put", "--block-size", 4, "-", f"{root}/f", stdin=b"123456")

    def report(*arguments):
        return json.loads(dfs(*arguments, "--json").out)

    checked = report("fsck", root)
    [file] = checked["files"]
    assert checked["healthy"] and file["path"] == f"{root}/f"
    assert [(block["size"], len(block["nodes"])) for block in file["blocks"]] == [(4, 3), (2, 3)]
    assert report("ls", root) == report("stat", f"{root}/f")
    assert report("ls", root)[0].items() >= {"path": f"{root}/f", "type": "file", "size": 6}.items()
    totals = {"path": root, "directories": 1, "files": 1, "size": 6, "size_with_replicas": 18}
    assert report("du", "-s", root) == report("count", root) == [totals]
    assert report("df")["available"] > 0
    assert [node["name"] for node in report("admin", "report")["datanodes"]] == cluster.nodes


@slow
def test_ls_loads_nothing_heavy(cluster):
    imports = cluster.dfs("ls", "/", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "grpc" in loaded
    assert not loaded & {"pyarrow", "numpy", "rich", "fsspec", "aiohttp", "cryptography"}


@slow
def test_a_closed_pipe_ends_quietly(client, root):
    client.write_bytes(f"{root}/f", b"x" * (5 << 20))
    for command in ("cat", "ls"):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*DFS, command, f"{root}/f"], **pipes) as process:
            process.stdout.close()
            assert process.stderr.read() == b""


@slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_put_shows_progress_and_leaves_no_file(client, root, stop):
    screen, terminal = pty.openpty()
    uploads_of_other_tests = client.admin.report().open_uploads
    with subprocess.Popen(
        [*DFS, "put", "--block-size", "1M", "-", f"{root}/f"],
        stdin=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        process.stdin.write(b"x" * (3 << 20))
        process.stdin.flush()
        shown = b""
        while b"3.0/" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(stop)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
        assert process.wait() == 128 + stop
    os.close(screen)
    assert b"Traceback" not in shown
    assert store_tree(client, root) == {}
    assert client.admin.report().open_uploads <= uploads_of_other_tests


@slow
def test_tail_follows_appends(client, root):
    client.write_bytes(f"{root}/log", b"one\n")
    with subprocess.Popen(
        [*DFS, "tail", "-f", "-s", "10", f"{root}/log"], stdout=subprocess.PIPE
    ) as tail:
        try:
            assert tail.stdout.readline() == b"one\n"
            dfs("appendToFile", "-", f"{root}/log", stdin=b"two\n")
            assert tail.stdout.readline() == b"two\n"
        finally:
            tail.terminate()


@slow
def test_bash_completes_commands_and_paths(client, root, tmp_path):
    client.write_bytes(f"{root}/data/file", b"")
    client.write_bytes(f"{root}/other", b"")
    (tmp_path / "dfs").write_text(f"#!{sys.executable}\nfrom pyhdfs_lite.cli import main\nmain()\n")
    (tmp_path / "dfs").chmod(0o755)

    def complete(*words):
        script = 'eval "$(dfs completion bash)"; COMP_WORDS=(dfs "$@"); COMP_CWORD=$#; '
        script += '_dfs_completion dfs; echo "${COMPREPLY[@]}"'
        path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        done = subprocess.check_output(["bash", "-c", script, "-", *words], env=os.environ | path)
        return done.decode().split()

    assert complete("undel") == ["undelete"]
    assert complete("-cat", f"{root}/") == [f"{root}/data/", f"{root}/other"]
    assert complete("get", f"{root}/d") == [f"{root}/data/", f"{root}/data/file"]


@slow
def test_balance_says_which_threshold_fills_an_empty_node(make_mr_cluster, here):
    settings = {"store.heartbeat_s": 0.1, "store.capacity": "100M"}
    own = make_mr_cluster(nodes=2, replication=1, block_size="128K", settings=settings)
    own.stop("datanode", "node2")
    dfs("put", "-", "/f", stdin=bytes(512 << 10))
    own.start("datanode", "node2")
    eventually(lambda: own.client.admin.report().datanodes[0].used_bytes >= 512 << 10)
    told = dfs("admin", "balance").err
    assert "within 10 points" in told and "Moving" not in told
    assert "Moving" in dfs("admin", "balance", *told.split()[-2:]).err


@slow
def test_an_operators_day(make_mr_cluster, here):
    own = make_mr_cluster(nodes=3, replication=2, settings={"store.heartbeat_s": 0.1})

    def holders():
        [file] = json.loads(dfs("fsck", "/f", "--json", code=None).out)["files"]
        return file["blocks"][0]["nodes"]

    dfs("put", "-", "/f", stdin=b"data")
    assert "Live datanodes (3)" in dfs("dfsadmin", "-report").out
    leaving = holders()[0]
    assert "can be stopped" in dfs("admin", "decommission", leaving).err
    assert len(set(holders()) - {leaving}) == 2
    dfs("admin", "decommission", "--cancel", leaving)
    assert "node9" in dfs("admin", "decommission", "node9", code=None).err
    assert "% full" in dfs("admin", "balance").err

    assert "4 replicas need" in dfs("setrep", "-w", 4, "/f", code=1).err
    assert dfs("fsck", code=1).out.endswith("is UNDER-REPLICATED\n")
    dfs("setrep", "-w", 3, "/f")
    assert holders() == own.nodes

    dfs("admin", "backup", "saved")
    dfs("admin", "backup", "saved", code=1)
    dfs("put", "-", "/later", stdin=b"later")
    assert "--force" in dfs("admin", "restore", "saved", code=1).err
    dfs("admin", "restore", "--force", "saved")
    assert dfs("cat", "/*").out == "data"
    eventually(lambda: "2 replicas belong" in dfs("admin", "purge", code=None).err)
    dfs("admin", "purge", "--force")
    eventually(lambda: dfs("admin", "purge", code=None).code == 0)

    own.kill("namenode")
    assert "mrctl up" in dfs("-D", "store.retry_s=0", "test", "-e", "/f", code=3).err


@slow
def test_a_wrong_token_is_named(cluster, monkeypatch):
    monkeypatch.setenv("MRCLUSTER_TOKEN", "wrong")
    assert "token was refused" in dfs("ls", "/", code=1).err
