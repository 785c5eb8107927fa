import pickle
from dataclasses import dataclass, field

import pytest

from pyhdfs_lite import errors, paths
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.settings import Settings, Size, parse_defines, parse_size


def load(home, text, **defines):
    (home / "settings.yaml").write_bytes(text.encode())
    return Settings.load(home, defines)


@pytest.mark.parametrize(
    ("text", "size"), [("4096", 4096), ("64M", 64 << 20), ("64 mb", 64 << 20), ("1.5GiB", 3 << 29)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


def test_a_define_by_hadoops_name_beats_the_file(tmp_path):
    text = "\ufeffstore:\r\n  replication: 2\r\n  block_size: 1M\r\n  namenodes: a:1, b:2\r\n"
    store = load(tmp_path, text, **parse_defines(["dfs.replication=5"])).store
    assert (store.replication, store.block_size, store.namenodes) == (5, 1 << 20, ("a:1", "b:2"))


@pytest.mark.parametrize(
    ("text", "defines", "message"),
    [
        ("store: {replicaton: 2}", {}, "nearest known one is `store.replication`"),
        ("replication: 2", {}, "nearest known one is `store.replication`"),
        ("", {"dfs.blocksise": "1"}, "nearest known one is `dfs.blocksize`"),
        ("store: {replication: 0}", {}, "from 1 to 512"),
        ("store: {replication: 2.5}", {}, "not a whole number"),
        ("store: {dead_s: .nan}", {}, "at least"),
        ("store: {relay: maybe}", {}, "true or false"),
        ("", {"dfs.blocksize": "big"}, "not a size"),
        ("", {"dfs.blocksize": "1.5"}, "not a size"),
        ("", {"store.reserved": "9" * 400}, "not a size"),
        ("", {"store.capacity": "99999P"}, "from 0 to"),
        ("store: {snapshot_s: .inf}", {}, "from 0.01 to"),
        ("store: [", {}, "not valid YAML at line 1"),
        ("store: {database: 2027-13-01}", {}, "not valid YAML"),
        ("store: {replication: 2}\nstore: {dead_s: 9}", {}, "`store` stands twice"),
        ("store: 3", {}, "key: value"),
        ("format: 9", {}, "has format 9"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, defines, message):
    with pytest.raises(errors.SettingsError, match=message):
        load(tmp_path, text, **defines)


def test_the_databases_password_is_in_no_repr_and_no_error(tmp_path):
    text = "store:\n  database: postgresql://me:s3cret@db"
    assert "s3cret" not in repr(load(tmp_path, text))
    with pytest.raises(errors.SettingsError, match="line 2") as refusal:
        load(tmp_path, text + ": x")
    assert "s3cret" not in str(refusal.value)


def test_another_package_reads_its_own_section(tmp_path):
    @dataclass(frozen=True)
    class Engine:
        memory: Size | None = None
        extra: dict[str, str] = field(default_factory=dict)

    settings = Settings(tmp_path).save(engine={"memory": "1K", "extra": {"a": True}})
    assert settings.section("engine", Engine) == Engine(1024, {"a": "true"})


def test_credentials_are_private_and_stay_out_of_reprs(tmp_path):
    made, folder = Credentials.generate(tls=True), tmp_path / "home/credentials"
    made.save(folder)
    assert Credentials.load(folder) == made
    assert made.token not in repr(made)
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])
    made.for_client().save(folder)
    assert sorted(path.name for path in folder.iterdir()) == ["ca.pem", "token"]


@pytest.mark.parametrize(
    ("given", "path"),
    [("a//b/", "/h/a/b"), ("../../x", "/x"), ("dfs:///a/./b", "/a/b"), (".", "/h")],
)
def test_paths_are_normalised(given, path):
    assert paths.normalise(given, "/h") == path


@pytest.mark.parametrize("path", ["", "/a\0", "/\udcff", "/" + "é" * 128, "/a" * 257])
def test_bad_paths_are_refused(path):
    with pytest.raises(errors.InvalidPathError):
        paths.normalise(path)


@pytest.mark.parametrize("error", [errors.NotFoundError("/a"), errors.ReplicaError("n", "why")])
def test_errors_survive_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.errno) == (type(error), str(error), error.errno)
