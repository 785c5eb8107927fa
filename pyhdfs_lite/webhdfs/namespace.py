"""The operations that move no data. Each blocks, and returns its JSON reply or None for none."""

import hashlib
import posixpath
from collections.abc import Callable
from itertools import islice
from typing import Any

from pyhdfs_lite import errors, paths
from pyhdfs_lite.client import BlockLocation, FileStatus
from pyhdfs_lite.client.values import space
from pyhdfs_lite.webhdfs.call import Call, UnsupportedError, invalid

Reply = dict[str, Any] | None

_PAGE = 1000


def _describe(status: FileStatus, suffix: str = "") -> dict[str, Any]:
    return {
        "pathSuffix": suffix,
        "type": "DIRECTORY" if status.is_dir else "FILE",
        "length": status.size,
        "blockSize": status.block_size,
        "replication": status.replication,
        "modificationTime": status.modified_ms,
        "accessTime": 0 if status.is_dir else status.modified_ms,
        "owner": status.owner,
        "group": status.group,
        "permission": f"{status.mode:o}",
        "fileId": status.id,
    }


def _listing(call: Call, statuses: list[FileStatus]) -> dict[str, Any]:
    described = [_describe(s, "" if s.path == call.path else s.name) for s in statuses]
    return {"FileStatuses": {"FileStatus": described}}


def get_file_status(call: Call) -> Reply:
    return {"FileStatus": _describe(call.client.stat(call.path))}


def list_status(call: Call) -> Reply:
    return _listing(call, list(call.client.listdir(call.path)))


def list_status_batch(call: Call) -> Reply:
    after = call.parameters.get("startafter", "")
    page = list(islice(call.client.listdir(call.path, after=after, page=_PAGE + 1), _PAGE + 1))
    # Clients ask only whether more remain, and counting them would cost a walk of the directory.
    listing = {
        "partialListing": _listing(call, page[:_PAGE]),
        "remainingEntries": len(page[_PAGE:]),
    }
    return {"DirectoryListing": listing}


def get_content_summary(call: Call) -> Reply:
    summary = call.client.summary(call.path)
    counts = {"directoryCount": summary.directories, "fileCount": summary.files}
    return {
        "ContentSummary": {**counts, "length": summary.size, **_quota(summary.size_with_replicas)}
    }


def get_quota_usage(call: Call) -> Reply:
    summary = call.client.summary(call.path)
    names = summary.directories + summary.files
    return {"QuotaUsage": {"fileAndDirectoryCount": names, **_quota(summary.size_with_replicas)}}


def _quota(consumed_bytes: int) -> dict[str, Any]:
    return {"quota": -1, "spaceQuota": -1, "spaceConsumed": consumed_bytes, "typeQuota": {}}


def _blocks(call: Call) -> tuple[FileStatus, list[BlockLocation]]:
    status = call.client.stat(call.path)
    if status.is_dir:
        raise errors.IsDirectoryError(status.path)
    if (blocks := call.client.locate([status.id]).get(status.id)) is None:
        raise errors.NotFoundError(status.path)
    return status, blocks


def get_file_checksum(call: Call) -> Reply:
    """The one kind that Hadoop's client can parse, here with one CRC for each block."""
    status, blocks = _blocks(call)

    def md5(data: bytes) -> bytes:
        return hashlib.md5(data, usedforsecurity=False).digest()

    digest = md5(b"".join(md5(block.crc32c.to_bytes(4)) for block in blocks))
    value = status.block_size.to_bytes(4) + (1).to_bytes(8) + digest
    algorithm = f"MD5-of-1MD5-of-{status.block_size}CRC32C"
    return {"FileChecksum": {"algorithm": algorithm, "bytes": value.hex(), "length": len(value)}}


def get_file_block_locations(call: Call) -> Reply:
    status, blocks = _blocks(call)
    start, length = call.number("offset") or 0, call.number("length")
    stop = status.size if length is None else start + length
    locations = [
        {
            "offset": block.offset,
            "length": block.size,
            "corrupt": bool(block.corrupt_nodes) and not block.nodes,
            "hosts": block.nodes,
            "names": block.nodes,
            "topologyPaths": [
                f"/{rack.strip('/') or 'default-rack'}/{node}"
                for rack, node in zip(block.racks, block.nodes, strict=True)
            ],
            "cachedHosts": [],
            "storageTypes": ["DISK"] * len(block.nodes),
        }
        for block in blocks
        if block.offset < stop and start < block.offset + block.size
    ]
    return {"BlockLocations": {"BlockLocation": locations}}


def get_status(call: Call) -> Reply:
    used, free = space(call.client.admin.report())
    return {"FsStatus": {"capacity": used + free, "used": used, "remaining": free}}


def get_server_defaults(call: Call) -> Reply:
    report = call.client.admin.report()
    defaults = {
        "blockSize": report.block_size,
        "replication": report.replication,
        "bytesPerChecksum": report.block_size,
        "checksumType": 2,
        "writePacketSize": 1 << 16,
        "fileBufferSize": 1 << 16,
        "encryptDataTransfer": False,
        # Otherwise Hadoop's shell would keep a trash of its own, which nothing ever empties.
        "trashInterval": 0,
    }
    return {"FsServerDefaults": defaults}


def get_home_directory(call: Call) -> Reply:
    user = call.text("doas") or call.text("user.name") or call.client.user
    return {"Path": paths.normalise(f"/user/{user}")}


def check_access(call: Call) -> Reply:
    call.client.stat(call.path)
    return None


def mkdirs(call: Call) -> Reply:
    mode = call.mode()
    is_new = mode not in (None, 0o755) and not call.client.exists(call.path)
    call.client.mkdir(call.path)
    if is_new:
        call.client.set_attributes(call.path, mode=mode)
    return {"boolean": True}


def rename(call: Call) -> Reply:
    """Without options it is HDFS's old rename, which answers `false` to what it refuses."""
    if not (target := call.text("destination")).startswith("/"):
        raise invalid("destination", f"{target!r} is not an absolute path")
    if options := set(filter(None, call.text("renameoptions").upper().split(","))):
        if not options <= {"NONE", "OVERWRITE"}:
            raise UnsupportedError("The only rename options are NONE and OVERWRITE.")
        call.client.rename(call.path, target, overwrite="OVERWRITE" in options)
        return None
    source, existing = call.client.stat_many([call.path, target])
    if existing and existing.is_dir:
        target = paths.join(existing.path, posixpath.basename(call.path))
    try:
        if not source or source.path != paths.normalise(target):
            call.client.rename(call.path, target)
    except errors.PathError:
        return {"boolean": False}
    return {"boolean": True}


def delete(call: Call) -> Reply:
    try:
        call.client.delete(
            call.path, recursive=call.flag("recursive"), skip_trash=call.flag("skiptrash")
        )
    except errors.NotFoundError:
        return {"boolean": False}
    return {"boolean": True}


def set_replication(call: Call) -> Reply:
    replication = call.number("replication", least=1) or call.client.admin.report().replication
    [status] = call.client.stat_many([call.path])
    if not status or status.is_dir:
        return {"boolean": False}
    call.client.set_attributes(call.path, replication=replication)
    return {"boolean": True}


def set_permission(call: Call) -> Reply:
    mode = call.mode()
    call.client.set_attributes(call.path, mode=0o755 if mode is None else mode)
    return None


def set_owner(call: Call) -> Reply:
    owner, group = call.text("owner") or None, call.text("group") or None
    if not (owner or group):
        raise invalid("owner", "give an owner, a group or both")
    call.client.set_attributes(call.path, owner=owner, group=group)
    return None


def set_times(call: Call) -> Reply:
    modified_ms, accessed_ms = (
        None if (value := call.number(name, least=-1)) == -1 else value
        for name in ("modificationtime", "accesstime")
    )
    if modified_ms is None and accessed_ms is not None:
        raise UnsupportedError("The store keeps no access times.")
    call.client.set_attributes(call.path, modified_ms=modified_ms)
    return None


OPERATIONS: dict[tuple[str, str], Callable[[Call], Reply]] = {
    ("GET", "GETFILESTATUS"): get_file_status,
    ("GET", "GETFILELINKSTATUS"): get_file_status,
    ("GET", "LISTSTATUS"): list_status,
    ("GET", "LISTSTATUS_BATCH"): list_status_batch,
    ("GET", "GETCONTENTSUMMARY"): get_content_summary,
    ("GET", "GETQUOTAUSAGE"): get_quota_usage,
    ("GET", "GETFILECHECKSUM"): get_file_checksum,
    ("GET", "GETFILEBLOCKLOCATIONS"): get_file_block_locations,
    ("GET", "GETSTATUS"): get_status,
    ("GET", "GETSERVERDEFAULTS"): get_server_defaults,
    ("GET", "GETHOMEDIRECTORY"): get_home_directory,
    ("GET", "CHECKACCESS"): check_access,
    ("PUT", "MKDIRS"): mkdirs,
    ("PUT", "RENAME"): rename,
    ("PUT", "SETREPLICATION"): set_replication,
    ("PUT", "SETPERMISSION"): set_permission,
    ("PUT", "SETOWNER"): set_owner,
    ("PUT", "SETTIMES"): set_times,
    ("DELETE", "DELETE"): delete,
}
