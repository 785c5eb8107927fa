"""The envelope of a namespace snapshot: a format, a header, the body, and a CRC32C of it all."""

import struct

from pyhdfs_lite.crc import crc32c
from pyhdfs_lite.errors import InvalidRequestError, VersionError
from pyhdfs_lite.proto.namenode_pb2 import SnapshotInfo

_MAGIC, _FORMAT = b"mrsnapshot", 1
_START = struct.Struct("<10sHI")  # magic, format, length of the header


def seal(info: SnapshotInfo, body: bytes) -> bytes:
    header = info.SerializeToString()
    content = _START.pack(_MAGIC, _FORMAT, len(header)) + header + body
    return content + struct.pack("<I", crc32c(content))


def unseal(snapshot: bytes) -> tuple[SnapshotInfo, memoryview]:
    if len(snapshot) < _START.size or not snapshot.startswith(_MAGIC):
        raise InvalidRequestError("That is not a file that `dfs admin backup` wrote.")
    content = memoryview(snapshot)[:-4]
    if struct.pack("<I", crc32c(content)) != snapshot[-4:]:
        raise InvalidRequestError("The snapshot is damaged or cut short.")
    _, form, length = _START.unpack_from(content)
    if form != _FORMAT:
        raise VersionError(f"The snapshot has format {form}, and this version reads {_FORMAT}.")
    end = _START.size + length
    return SnapshotInfo.FromString(snapshot[_START.size : end]), content[end:]
