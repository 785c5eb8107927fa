"""CRC32C, the checksum of all that the store keeps."""

# From the C extension itself: without it, the package would fall back to far slower Python.
from google_crc32c.cext import extend


def crc32c(data: bytes | bytearray | memoryview, earlier: int = 0) -> int:
    """`earlier` is the checksum of whatever comes before `data`."""
    checksum: int = extend(earlier, data)
    return checksum
