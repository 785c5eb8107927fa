import random
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyhdfs_lite import blocks
from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.datanode.volume import Volume
from pyhdfs_lite.proto.namenode_pb2 import Block
from pyhdfs_lite.settings import StoreSettings

KEY, CHUNK = bytes(16), blocks.CHUNK_BYTES
NEAR_EDGES = st.builds(lambda n, d: max(n * CHUNK + d, 0), st.integers(0, 3), st.integers(-2, 2))


def write(folder, data, frame_bytes=50_000):
    sums, path = blocks.Checksums(), Path(blocks.replica_path(folder, KEY))
    for at in range(0, len(data), frame_bytes):
        sums.update(data[at : at + frame_bytes])
    assert sums.crc32c == crc32c(data)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data + sums.trailer(KEY))
    return path


def read(folder, offset, length, piece_bytes=100_000):
    with blocks.ReplicaFile(folder, KEY) as replica:
        return b"".join(replica.checked(offset, length, piece_bytes))


@given(NEAR_EDGES, NEAR_EDGES, NEAR_EDGES, st.integers(1000, 200_000))
def test_any_range_reads_back(tmp_path, a, b, c, step):
    start, end, size = sorted([a, b, c])
    data = random.Random(size).randbytes(size)
    write(tmp_path, data, step)
    assert read(tmp_path, start, end - start, step) == data[start:end]


def test_a_flipped_bit_anywhere_in_the_file_is_noticed(tmp_path):
    size = 2 * CHUNK + 5
    path = write(tmp_path, bytes(size))
    whole = path.read_bytes()
    for at in [0, CHUNK - 1, CHUNK, *range(size - 1, len(whole))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(blocks.CorruptReplicaError):
            read(tmp_path, 0, size)


@given(st.binary(), st.binary(max_size=3000))
def test_checksums_combine(first, second):
    assert blocks.combine(crc32c(first), crc32c(second), len(second)) == crc32c(first + second)


def test_the_checksum_is_the_standard_crc32c():
    assert crc32c(b"123456789") == crc32c(memoryview(b"6789"), crc32c(b"12345")) == 0xE3069283


def test_a_staged_block_may_take_the_last_room_but_not_the_reserve(tmp_path, monkeypatch):
    data, staged = bytes(1000), Path(blocks.staged_path(tmp_path, KEY))
    block, usage = Block(id=KEY, size=len(data), crc32c=crc32c(data)), SimpleNamespace(free=4999)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    settings = StoreSettings(reserved=5000)
    with closing(Volume(tmp_path, settings, lambda *_: None, lambda: None)) as volume:
        staged.write_bytes(data)
        with pytest.raises(OSError, match="No space"):
            volume.adopt(block)
        assert not staged.exists()
        usage.free = 5000
        staged.write_bytes(data)
        volume.adopt(block)
    assert read(tmp_path, 0, len(data)) == data
