import gc
import gzip
import pickle
import random
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pyhdfs_lite
from pyhdfs_lite.client import sources, spool
from pyhdfs_lite.errors import StorageError, UnavailableError, UploadLostError
from pyhdfs_lite.rpc import FRAME_BYTES
from tests.shell.helpers import ODD_NAMES, local_tree, make_tree, store_tree

pytestmark = pytest.mark.slow


@pytest.fixture
def fs(cluster):
    return pyhdfs_lite.connect()


def test_reads_seek_across_blocks(cluster, root):
    rng = random.Random(0)
    data = rng.randbytes(500_000)
    fs = pyhdfs_lite.connect(block_size="100K", replication=2)
    with fs.open(f"{root}/f", "wb") as file:
        file.write(data)
    assert fs.info(f"{root}/f").items() >= {"block_size": 102_400, "replication": 2}.items()
    spans = [(rng.randrange(510_000), rng.randrange(250_000)) for _ in range(20)]
    with fs.open(f"{root}/f") as file:
        for start, length in spans:
            file.seek(start)
            assert file.read(length) == data[start : start + length]
        file.seek(0)
        assert list(file) == [line + b"\n" for line in data.split(b"\n")[:-1]] + [
            data.rpartition(b"\n")[2]
        ]
    ranges = [(s, s + n) for s, n in spans] + [(-5, None), (None, -5), (9, 3), (0, 0)]
    starts, ends = map(list, zip(*ranges, strict=True))
    assert fs.cat_ranges([f"{root}/f"] * len(ranges), starts, ends) == [
        data[s:e] for s, e in ranges
    ]
    assert isinstance(fs.cat_ranges([f"{root}/missing"], 0, 1)[0], FileNotFoundError)


def test_ranges_of_many_small_files_are_fetched_some_at_a_time(fs, root, monkeypatch):
    files = {f"{root}/{number}": b"%03d." % number for number in range(25)}
    fs.pipe(files)
    held, fetch = [], sources.fetch_small
    monkeypatch.setattr("pyhdfs_lite.filesystem.filesystem._RANGES_AT_ONCE", 10)
    monkeypatch.setattr(sources, "fetch_small", lambda *c: held.append(fetch(*c)) or held[-1])
    *found, folder = fs.cat_ranges([*files, root], 0, 3)
    assert found == [data[:3] for data in files.values()]
    assert isinstance(folder, IsADirectoryError)
    assert list(map(len, held)) == [10, 10, 5]


def test_an_open_file_stays_as_it_was(fs, root):
    fs.pipe(f"{root}/f", b"old")
    with fs.open(f"{root}/f") as file:
        fs.pipe(f"{root}/f", b"new and longer")
        assert file.read() == b"old"


def test_fetches_on_two_threads_each_get_their_own_range(fs, root):
    data = random.Random(0).randbytes(1 << 20)
    fs.pipe(f"{root}/f", data)
    starts = range(0, len(data), 70_000)
    with fs.open(f"{root}/f") as file, ThreadPoolExecutor(2) as pool:
        fetched = pool.map(lambda start: file.cache.fetcher(start, start + 70_000), starts)
        assert b"".join(fetched) == data


def test_append_creates_and_adds(fs, root):
    for line in ("a\n", "é\n"):
        with fs.open(f"{root}/log", "a", encoding="utf-8") as file:
            file.write(line)
    assert fs.cat(f"{root}/log") == "a\né\n".encode()


OPENERS = {
    "binary": lambda fs, path: fs.open(path, "wb"),
    "append": lambda fs, path: fs.open(path, "ab"),
    "text": lambda fs, path: fs.open(path, "w"),
    "gzip": lambda fs, path: fs.open(path, "wb", compression="gzip"),
    "gzip text": lambda fs, path: fs.open(path, "w", compression="gzip"),
    "url": lambda _, path: fsspec.open(f"dfs://{path}", "wb"),
    "url text": lambda _, path: fsspec.open(f"dfs://{path}", "w"),
    "url gzip text": lambda _, path: fsspec.open(f"dfs://{path}", "w", compression="gzip"),
}


def write(file, how):
    file.write("new" if "text" in how else b"new")


@pytest.mark.parametrize("how", OPENERS)
def test_a_write_is_published_on_close_and_only_without_an_exception(fs, root, how):
    path = f"{root}/f"
    fs.pipe(path, b"old")
    with pytest.raises(KeyboardInterrupt), OPENERS[how](fs, path) as file:
        write(file, how)
        raise KeyboardInterrupt
    del file
    gc.collect()
    assert fs.cat(path) == b"old"
    with OPENERS[how](fs, path) as file:
        write(file, how)
        assert fs.cat(path) == b"old"
    content = gzip.decompress(fs.cat(path)) if "gzip" in how else fs.cat(path)
    assert content == (b"oldnew" if how == "append" else b"new")


@pytest.mark.parametrize("how", [how for how in OPENERS if how != "append"])
def test_a_file_that_is_never_closed_is_discarded_with_a_warning(fs, root, how):
    file = OPENERS[how](fs, f"{root}/f").__enter__()
    write(file, how)
    with pytest.warns(RuntimeWarning, match="never closed"):
        del file
        gc.collect()
    assert fs.ls(root) == []


@pytest.mark.parametrize("mode", ["wb", "w"])
def test_a_failed_write_through_a_cache_is_neither_published_nor_served(fs, root, tmp_path, mode):
    path, new = f"{root}/f", "new" if mode == "w" else b"new"
    cached = fsspec.filesystem("simplecache", fs=fs, cache_storage=str(tmp_path))
    fs.pipe(path, b"old")
    for opener in (cached.open, lambda path, mode: fsspec.open(f"simplecache::dfs://{path}", mode)):
        with pytest.raises(LookupError, match="left as it was"), opener(path, mode) as file:
            file.write(new)
            raise LookupError
        assert fs.cat(path) == cached.cat(path) == b"old"
    with cached.open(path, mode) as file:
        file.write(new)
    assert fs.cat(path) == b"new"


def test_a_dropped_wrapper_publishes_nothing_through_a_cache(fs, root, tmp_path, monkeypatch):
    path, table, ignored = f"{root}/f", pa.table({"a": [1]}), []
    monkeypatch.setattr("sys.unraisablehook", lambda event: ignored.append(str(event.exc_value)))
    cached = fsspec.filesystem("simplecache", fs=fs, cache_storage=str(tmp_path))
    fs.pipe(path, b"old")
    pq.ParquetWriter(path, table.schema, filesystem=cached).write_table(table)
    gc.collect()
    assert fs.cat(path) == cached.cat(path) == b"old"
    assert any("It was dropped" in each for each in ignored)


def test_a_handler_may_upload_a_local_file(fs, root, tmp_path):
    (tmp_path / "log").write_bytes(b"it failed")
    try:
        raise LookupError
    except LookupError:
        fs.put(str(tmp_path / "log"), f"{root}/log")
    assert fs.cat(f"{root}/log") == b"it failed"


def test_closing_in_a_handler_never_drops_data_silently(fs, root):
    dropped, kept = fs.open(f"{root}/dropped", "wb"), fs.open(f"{root}/kept", "wb")
    try:
        raise LookupError
    except LookupError:
        with pytest.raises(LookupError, match="left as it was"):
            dropped.close()
        kept.commit()
        with fs.open(f"{root}/report", "w") as report:
            report.write("it failed")
    assert fs.ls(root, detail=False) == [f"{root}/kept", f"{root}/report"]


def test_pandas_publishes_nothing_when_it_fails(fs, root):
    import pandas

    class Unprintable:
        def __str__(self):
            raise ArithmeticError

    frame = pandas.DataFrame({"a": [1, 2, Unprintable()]})
    with pytest.raises(ArithmeticError):
        frame.to_csv(f"dfs://{root}/f.csv", chunksize=1)
    assert fs.ls(root) == []


def test_a_parquet_writer_that_fails_or_is_dropped_publishes_nothing(fs, root):
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    table, path = pyarrow.table({"a": [1]}), f"{root}/f"
    fs.pipe(path, b"old")
    with pytest.raises(ArithmeticError), ParquetWriter(path, table.schema, fs) as writer:
        writer.write_table(table)
        raise ArithmeticError
    writer = ParquetWriter(path, table.schema, fs)
    writer.write_table(table)
    with pytest.warns(RuntimeWarning, match="never closed"):
        del writer
        gc.collect()
    assert fs.cat(path) == b"old"


def test_writers_past_their_memory_use_temporary_files(fs, client, root, monkeypatch):
    gc.collect()  # Writers that other tests dropped give their memory back to the real allowance.
    monkeypatch.setattr(spool, "_allowance", allowance := deque([None] * 3))
    data = random.Random(0).randbytes(2_500_000)
    sizes = [20_000, 300_000, 1 << 20, 64 << 20]
    writers = [client.create(f"{root}/{size}", block_size=size) for size in sizes]
    for at in range(0, len(data), 100_000):
        for writer in writers:
            writer.write(data[at : at + 100_000])
    assert sum(len(writer._frames._held) for writer in writers) <= 3
    assert max(len(writer._tail) for writer in writers) < spool.SHARE_BYTES
    for writer in writers:
        writer.close()
    assert store_tree(client, root) == {str(size): data for size in sizes}
    assert len(allowance) == 3


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_close_does_not_succeed_after_a_failed_write(fs, root, monkeypatch, tmp_path, compression):
    monkeypatch.setattr(spool, "_allowance", deque(maxlen=0))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    file = fs.open(f"{root}/f", "wb", compression=compression)
    with pytest.raises(StorageError, match="TMPDIR"):
        file.write(random.Random(0).randbytes(2 * FRAME_BYTES))
    with pytest.raises(StorageError):
        file.close()
    assert fs.ls(root) == []


def test_a_transaction_publishes_neither_an_open_file_nor_a_failed_one(fs, root):
    with pytest.raises(UploadLostError, match="still open"), fs.transaction:
        file = fs.open(f"{root}/open", "w")
        file.write("still in the text wrapper")
    with pytest.raises(LookupError), fs.transaction, ThreadPoolExecutor(1) as pool:
        file = fs.open(f"{root}/failed", "wb")
        try:
            raise LookupError
        finally:
            pool.submit(file.close).result()
    assert fs.ls(root) == []


def test_a_transaction_holds_its_files_back(fs, root, tmp_path):
    (tmp_path / "local").write_bytes(b"c")
    for fails in (True, False):
        with suppress(LookupError), fs.transaction:
            with fs.open(f"{root}/a", "wb") as file:
                file.write(b"a")
            fs.pipe(f"{root}/b", b"b")
            fs.put(str(tmp_path / "local"), f"{root}/c")
            assert fs.ls(root) == []
            if fails:
                raise LookupError
        assert len(fs.ls(root)) == (0 if fails else 3)


def test_mv_renames_without_copying(fs, client, root):
    fs.pipe({f"{root}/d/a": b"a", f"{root}/d/b": b"b", f"{root}/old": b"old"})
    before = fs.info(f"{root}/d/a")["id"]
    fs.mv(f"{root}/d", f"{root}/new/e", recursive=True)
    fs.mv(f"{root}/new/e/*", f"{root}/g")
    fs.mv(f"{root}/g/a", f"{root}/old")
    fs.mv(f"{root}/g/b", f"{root}/new")
    assert fs.info(f"{root}/old")["id"] == before
    assert store_tree(client, root) == {
        "g": None,
        "new": None,
        "new/e": None,
        "new/b": b"b",
        "old": b"a",
    }
    with pytest.raises(FileNotFoundError):
        fs.mv(f"{root}/missing", f"{root}/x/y")
    assert not fs.exists(f"{root}/x")


def test_what_is_removed_can_be_brought_back_whole(fs, client, root):
    fs.pipe({f"{root}/d/a": b"a", f"{root}/d/e/b": b"b"})
    with pytest.raises(OSError, match="not empty"):
        fs.rm(f"{root}/d")
    fs.rm(f"{root}/d", recursive=True)
    assert fs.ls(root) == []
    client.undelete(f"{root}/d")
    assert fs.cat(f"{root}/d", recursive=True) == {f"{root}/d/a": b"a", f"{root}/d/e/b": b"b"}
    assert fs.du(root) == 2


def test_odd_names_round_trip_and_beat_globs(fs, client, root, here):
    files = {name: name.encode() for name in [*ODD_NAMES, "09:30 a+b1.txt"]}
    make_tree("in", files)
    for name in files:
        fs.put(f"in/{name}", f"{root}/d[1]/{name}")
        assert fs.cat(f"{root}/d[1]/{name}") == files[name]
        fs.get(f"{root}/d[1]/{name}", f"out/{name}")
    assert local_tree("out") == store_tree(client, f"{root}/d[1]") == files
    assert fs.glob(f"{root}/d[1]/5*") == [f"{root}/d[1]/5%é.txt"]
    fs.copy(f"{root}/d[1]", f"{root}/copy", recursive=True)
    assert store_tree(client, f"{root}/copy") == files
    fs.rm(f"{root}/copy/09:30 a+b[1].txt")
    assert fs.exists(f"{root}/copy/09:30 a+b1.txt")


def test_paths_and_pickles(cluster, fs, monkeypatch, tmp_path):
    fs.pipe("relative", b"x")
    path = f"{cluster.client.home}/relative"
    assert fs.cat(f"dfs://{path}") == fs.cat(f"dfs:{path}") == b"x"
    assert fsspec.open(f"simplecache::dfs://{path}").open().read() == b"x"
    assert fsspec.open(f"blockcache::dfs://{path}").open().read() == b"x"
    pickled = pickle.dumps(pyhdfs_lite.connect(cluster.home).open(path))
    assert cluster.token.encode() not in pickled
    monkeypatch.setenv("MRCLUSTER_HOME", str(tmp_path))
    assert pickle.loads(pickled).read() == b"x"
    with pytest.raises(Exception, match="mrctl up"):
        pyhdfs_lite.connect().ls("/")


def test_an_outage_is_never_taken_for_absence(make_mr_cluster):
    own = make_mr_cluster(nodes=1, replication=1, settings={"store.retry_s": 0})
    fs = pyhdfs_lite.connect()
    fs.pipe("/d/f", b"x")
    own.kill("namenode")
    for call in (fs.exists, fs.isdir, fs.isfile, fs.info, fs.ls, fs.find, fs.glob, fs.cat, fs.du):
        for path in ("/d/f", "/d/*"):
            with pytest.raises(UnavailableError):
                call(path)
    with pytest.raises(UnavailableError):
        list(fs.walk("/d"))
    with pytest.raises(UnavailableError):
        fs.cat(["/d/f"], on_error="omit")
    with pytest.raises(UnavailableError):
        fs.get_mapper("/d").get("f")
