"""Damage replicas on purpose, to test what reads them."""

from contextlib import closing
from pathlib import Path

from pyhdfs_lite.blocks import replica_path
from pyhdfs_lite.sql import Database


def damage(data_dir: Path, block_id: str, offset: int = 0) -> None:
    """Flip one byte of a datanode's replica. `block_id` is the `id` of a `BlockLocation`."""
    key = bytes.fromhex(block_id)
    if (path := Path(replica_path(data_dir, key))).exists():
        with path.open("r+b") as file:
            file.seek(offset)
            [byte] = file.read(1)
            file.seek(offset)
            file.write(bytes([byte ^ 0xFF]))
        return
    with closing(Database(data_dir / "small.db")) as db, db.transaction():
        if not (row := db.one("SELECT data FROM replicas WHERE id = ?", key)):
            raise FileNotFoundError(f"{data_dir} holds no replica of block {block_id}.")
        data = bytearray(row[0])
        data[offset] ^= 0xFF
        db.run("UPDATE replicas SET data = ? WHERE id = ?", bytes(data), key)
