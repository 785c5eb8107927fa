"""Groups on disk. A frame is a header, then one Arrow IPC stream that holds one batch.

    header   "MRF", version u8, length u64 and XXH3 u64 of the stream; little-endian
    columns  `keys`; `order`, unless it follows from the keys; and either `values`, a list for each
             key, or `counts` with the pickled constant in the schema's metadata

Arrow alone would take a cut or damaged stream for a whole one, hence the length and checksum.
"""

from __future__ import annotations

import pickle
import struct
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from mrcluster.columns.column import Constant
from mrcluster.columns.groups import Groups

FRAME_BYTES = 512 << 10
HEADER = struct.Struct("<4sQQ")
_FORMAT = b"MRF\x01"


class DamagedFrameError(Exception):
    pass


def encode(groups: Groups) -> Iterator[bytes]:
    """Each frame's header, then its stream."""
    for part in groups.chunks(FRAME_BYTES):
        columns, metadata = {"keys": part.keys}, {b"continues": bytes([part.continues])}
        if part.order is not None:
            columns["order"] = part.order
        if isinstance(part.values, Constant):
            columns["counts"] = pa.array(np.ascontiguousarray(part.counts))
            metadata[b"constant"] = pickle.dumps(part.values.value, 5)
        else:
            columns["values"] = pa.ListArray.from_arrays(part.offsets.astype(np.int32), part.values)
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns), metadata=metadata)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        stream = sink.getvalue()
        yield HEADER.pack(_FORMAT, len(stream), xxh3_64_intdigest(stream))
        yield stream


def frame_length(header: bytes) -> int:
    """Of the whole frame that starts with this header."""
    if len(header) != HEADER.size or not header.startswith(_FORMAT):
        raise DamagedFrameError("a frame's header is damaged")
    return HEADER.size + int(HEADER.unpack(header)[1])


def decode(read: Callable[[int], bytes], size_bytes: int) -> Iterator[Groups]:
    """The frames in the next `size_bytes` that `read` gives."""
    while size_bytes:
        header = read(HEADER.size)
        length = frame_length(header)
        size_bytes -= length
        stream = read(length - HEADER.size) if size_bytes >= 0 else b""
        if not stream or xxh3_64_intdigest(stream) != HEADER.unpack(header)[2]:
            raise DamagedFrameError("a frame is cut short or fails its checksum")
        yield _groups(pa.ipc.open_stream(stream).read_next_batch())


def _groups(batch: pa.RecordBatch) -> Groups:
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    metadata = batch.schema.metadata
    if "counts" in columns:
        counts = columns["counts"].to_numpy()
        values = Constant(pickle.loads(metadata[b"constant"]), int(counts.sum()))
    else:
        counts = np.diff(columns["values"].offsets.to_numpy()).astype(np.int64)
        values = columns["values"].flatten()
    continues = metadata[b"continues"] == b"\1"
    return Groups(columns["keys"], counts, values, columns.get("order"), continues)
