"""Whatever happens to a file of ours, it gives what was written or our error for damage."""

import bz2
import gzip
import lzma
import random
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrcluster import Job, JobFailedError, reducers
from mrcluster.proto.task_pb2 import Failure
from mrcluster.task.mapfile import CorruptRunError
from pyhdfs_lite import blocks, snapshots
from pyhdfs_lite.errors import InvalidRequestError
from pyhdfs_lite.proto.namenode_pb2 import SnapshotInfo
from tests.engine.harness import Pickles, records, run
from tests.fuzz.inputs import damaged, damages, fewer
from tests.store import test_blocks as replica


@given(st.sampled_from([1, blocks.CHUNK_BYTES, 150_000]), damages, st.floats(0, 1), st.floats(0, 1))
def test_a_replica(tmp_path, size, steps, a, b):
    data = random.Random(size).randbytes(size)
    path = replica.write(tmp_path, data)
    path.write_bytes(damaged(path.read_bytes(), steps))
    start, end = sorted([int(a * size), int(b * size)])
    for offset, length in ((0, size), (start, end - start)):
        with suppress(blocks.CorruptReplicaError):
            assert replica.read(tmp_path, offset, length) == data[offset : offset + length]


@given(st.binary(max_size=200), damages)
def test_a_snapshot(body, steps):
    info = SnapshotInfo(cluster_id="c", version=7, era=b"era")
    whole = snapshots.seal(info, body)
    assert snapshots.unseal(whole) == (info, body)
    if (found := damaged(whole, steps)) != whole:
        with pytest.raises(InvalidRequestError):
            snapshots.unseal(found)


def numbered(_, line):
    for number in range(30):
        yield f"{line}{number}", number if line == "a" else [number]


@fewer
@given(damages, st.integers(0, 1))
def test_map_output(steps, victim):
    def damage(paths):
        Path(paths[victim]).write_bytes(damaged(paths[victim].read_bytes(), steps))

    job = Job(numbered, reducer=reducers.Identity, reducers=2, output_format=Pickles)
    try:
        found = run(job, {"one": "a", "two": "b"}, block_size=1, after_maps=damage).pairs
    except CorruptRunError:
        return
    except JobFailedError as error:
        assert (error.failure.kind, error.failure.map_index) == (Failure.MAP_OUTPUT, victim)
    else:
        assert sorted(found) == sorted([*numbered(0, "a"), *numbered(0, "b")])


COMPRESSORS = {"gz": lambda data: gzip.compress(data, mtime=0), "bz2": bz2.compress}
COMPRESSORS |= {"xz": lzma.compress, "zst": lambda data: pa.compress(data, "zstd", asbytes=True)}


@fewer
@given(st.sampled_from(sorted(COMPRESSORS)), damages)
def test_compressed_input(suffix, steps):
    lines = [b"line %d" % n for n in range(200)]
    content = damaged(COMPRESSORS[suffix](b"\n".join(lines)), steps)
    try:
        found = [line for _, line in records("bytes", content, f"in.{suffix}")]
    except JobFailedError as error:
        assert error.failure.kind == Failure.JOB and not error.failure.traceback
        assert f"in.{suffix}" in str(error)
    else:
        assert found == lines or suffix == "zst"  # Its checksum is optional, and Arrow writes none.
