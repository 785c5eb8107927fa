from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Count(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class Path(_message.Message):
    __slots__ = ("path",)
    PATH_FIELD_NUMBER: _ClassVar[int]
    path: str
    def __init__(self, path: _Optional[str] = ...) -> None: ...

class Paths(_message.Message):
    __slots__ = ("paths",)
    PATHS_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, paths: _Optional[_Iterable[str]] = ...) -> None: ...

class Status(_message.Message):
    __slots__ = ("id", "name", "is_dir", "size", "block_size", "replication", "modified_ms", "mode", "owner", "group")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    IS_DIR_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_MS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: str
    is_dir: bool
    size: int
    block_size: int
    replication: int
    modified_ms: int
    mode: int
    owner: str
    group: str
    def __init__(self, id: _Optional[int] = ..., name: _Optional[str] = ..., is_dir: _Optional[bool] = ..., size: _Optional[int] = ..., block_size: _Optional[int] = ..., replication: _Optional[int] = ..., modified_ms: _Optional[int] = ..., mode: _Optional[int] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ...) -> None: ...

class Statuses(_message.Message):
    __slots__ = ("statuses", "more")
    STATUSES_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    statuses: _containers.RepeatedCompositeFieldContainer[Status]
    more: bool
    def __init__(self, statuses: _Optional[_Iterable[_Union[Status, _Mapping]]] = ..., more: _Optional[bool] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("path", "after", "limit")
    PATH_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    path: str
    after: str
    limit: int
    def __init__(self, path: _Optional[str] = ..., after: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("directories", "files", "size", "size_with_replicas")
    DIRECTORIES_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SIZE_WITH_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    directories: int
    files: int
    size: int
    size_with_replicas: int
    def __init__(self, directories: _Optional[int] = ..., files: _Optional[int] = ..., size: _Optional[int] = ..., size_with_replicas: _Optional[int] = ...) -> None: ...

class LocateRequest(_message.Message):
    __slots__ = ("file_ids", "offset")
    FILE_IDS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    file_ids: _containers.RepeatedScalarFieldContainer[int]
    offset: int
    def __init__(self, file_ids: _Optional[_Iterable[int]] = ..., offset: _Optional[int] = ...) -> None: ...

class Locations(_message.Message):
    __slots__ = ("files", "datanodes", "starting")
    FILES_FIELD_NUMBER: _ClassVar[int]
    DATANODES_FIELD_NUMBER: _ClassVar[int]
    STARTING_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[FileBlocks]
    datanodes: _containers.RepeatedCompositeFieldContainer[Datanode]
    starting: bool
    def __init__(self, files: _Optional[_Iterable[_Union[FileBlocks, _Mapping]]] = ..., datanodes: _Optional[_Iterable[_Union[Datanode, _Mapping]]] = ..., starting: _Optional[bool] = ...) -> None: ...

class FileBlocks(_message.Message):
    __slots__ = ("exists", "size", "blocks")
    EXISTS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    exists: bool
    size: int
    blocks: _containers.RepeatedCompositeFieldContainer[LocatedBlock]
    def __init__(self, exists: _Optional[bool] = ..., size: _Optional[int] = ..., blocks: _Optional[_Iterable[_Union[LocatedBlock, _Mapping]]] = ...) -> None: ...

class LocatedBlock(_message.Message):
    __slots__ = ("block", "offset", "good", "corrupt")
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    GOOD_FIELD_NUMBER: _ClassVar[int]
    CORRUPT_FIELD_NUMBER: _ClassVar[int]
    block: Block
    offset: int
    good: _containers.RepeatedScalarFieldContainer[int]
    corrupt: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, block: _Optional[_Union[Block, _Mapping]] = ..., offset: _Optional[int] = ..., good: _Optional[_Iterable[int]] = ..., corrupt: _Optional[_Iterable[int]] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("id", "size", "crc32c")
    ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    CRC32C_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    size: int
    crc32c: int
    def __init__(self, id: _Optional[bytes] = ..., size: _Optional[int] = ..., crc32c: _Optional[int] = ...) -> None: ...

class Datanode(_message.Message):
    __slots__ = ("id", "name", "address", "rack", "data_dir", "stale")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    DATA_DIR_FIELD_NUMBER: _ClassVar[int]
    STALE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    address: str
    rack: str
    data_dir: str
    stale: bool
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., address: _Optional[str] = ..., rack: _Optional[str] = ..., data_dir: _Optional[str] = ..., stale: _Optional[bool] = ...) -> None: ...

class ListTrashRequest(_message.Message):
    __slots__ = ("after_id",)
    AFTER_ID_FIELD_NUMBER: _ClassVar[int]
    after_id: int
    def __init__(self, after_id: _Optional[int] = ...) -> None: ...

class TrashEntries(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[TrashEntry]
    def __init__(self, entries: _Optional[_Iterable[_Union[TrashEntry, _Mapping]]] = ...) -> None: ...

class TrashEntry(_message.Message):
    __slots__ = ("path", "status", "deleted_ms", "expires_ms", "id")
    PATH_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    DELETED_MS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_MS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    path: str
    status: Status
    deleted_ms: int
    expires_ms: int
    id: int
    def __init__(self, path: _Optional[str] = ..., status: _Optional[_Union[Status, _Mapping]] = ..., deleted_ms: _Optional[int] = ..., expires_ms: _Optional[int] = ..., id: _Optional[int] = ...) -> None: ...

class ChangeRequest(_message.Message):
    __slots__ = ("request_id", "user", "make_folders", "rename", "delete", "undelete", "empty_trash", "set_attributes", "start_upload", "finish_upload", "abort_uploads", "publish", "decommission")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    MAKE_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    RENAME_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    UNDELETE_FIELD_NUMBER: _ClassVar[int]
    EMPTY_TRASH_FIELD_NUMBER: _ClassVar[int]
    SET_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    START_UPLOAD_FIELD_NUMBER: _ClassVar[int]
    FINISH_UPLOAD_FIELD_NUMBER: _ClassVar[int]
    ABORT_UPLOADS_FIELD_NUMBER: _ClassVar[int]
    PUBLISH_FIELD_NUMBER: _ClassVar[int]
    DECOMMISSION_FIELD_NUMBER: _ClassVar[int]
    request_id: bytes
    user: str
    make_folders: MakeFolders
    rename: Rename
    delete: Delete
    undelete: Undelete
    empty_trash: Empty
    set_attributes: SetAttributes
    start_upload: StartUpload
    finish_upload: FinishUpload
    abort_uploads: Uploads
    publish: Publish
    decommission: Decommission
    def __init__(self, request_id: _Optional[bytes] = ..., user: _Optional[str] = ..., make_folders: _Optional[_Union[MakeFolders, _Mapping]] = ..., rename: _Optional[_Union[Rename, _Mapping]] = ..., delete: _Optional[_Union[Delete, _Mapping]] = ..., undelete: _Optional[_Union[Undelete, _Mapping]] = ..., empty_trash: _Optional[_Union[Empty, _Mapping]] = ..., set_attributes: _Optional[_Union[SetAttributes, _Mapping]] = ..., start_upload: _Optional[_Union[StartUpload, _Mapping]] = ..., finish_upload: _Optional[_Union[FinishUpload, _Mapping]] = ..., abort_uploads: _Optional[_Union[Uploads, _Mapping]] = ..., publish: _Optional[_Union[Publish, _Mapping]] = ..., decommission: _Optional[_Union[Decommission, _Mapping]] = ...) -> None: ...

class ChangeReply(_message.Message):
    __slots__ = ("statuses", "upload", "trashed")
    STATUSES_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    TRASHED_FIELD_NUMBER: _ClassVar[int]
    statuses: _containers.RepeatedCompositeFieldContainer[Status]
    upload: Upload
    trashed: bool
    def __init__(self, statuses: _Optional[_Iterable[_Union[Status, _Mapping]]] = ..., upload: _Optional[_Union[Upload, _Mapping]] = ..., trashed: _Optional[bool] = ...) -> None: ...

class MakeFolders(_message.Message):
    __slots__ = ("paths", "parents", "exist_ok")
    PATHS_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedScalarFieldContainer[str]
    parents: bool
    exist_ok: bool
    def __init__(self, paths: _Optional[_Iterable[str]] = ..., parents: _Optional[bool] = ..., exist_ok: _Optional[bool] = ...) -> None: ...

class Rename(_message.Message):
    __slots__ = ("source", "target", "overwrite")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    overwrite: bool
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., overwrite: _Optional[bool] = ...) -> None: ...

class Delete(_message.Message):
    __slots__ = ("path", "recursive", "skip_trash")
    PATH_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    SKIP_TRASH_FIELD_NUMBER: _ClassVar[int]
    path: str
    recursive: bool
    skip_trash: bool
    def __init__(self, path: _Optional[str] = ..., recursive: _Optional[bool] = ..., skip_trash: _Optional[bool] = ...) -> None: ...

class Undelete(_message.Message):
    __slots__ = ("path", "target", "id")
    PATH_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    path: str
    target: str
    id: int
    def __init__(self, path: _Optional[str] = ..., target: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...

class SetAttributes(_message.Message):
    __slots__ = ("path", "replication", "modified_ms", "mode", "owner", "group")
    PATH_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_MS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    path: str
    replication: int
    modified_ms: int
    mode: int
    owner: str
    group: str
    def __init__(self, path: _Optional[str] = ..., replication: _Optional[int] = ..., modified_ms: _Optional[int] = ..., mode: _Optional[int] = ..., owner: _Optional[str] = ..., group: _Optional[str] = ...) -> None: ...

class WriteOptions(_message.Message):
    __slots__ = ("overwrite", "parents", "block_size", "replication")
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    overwrite: bool
    parents: bool
    block_size: int
    replication: int
    def __init__(self, overwrite: _Optional[bool] = ..., parents: _Optional[bool] = ..., block_size: _Optional[int] = ..., replication: _Optional[int] = ...) -> None: ...

class StartUpload(_message.Message):
    __slots__ = ("paths", "options", "append")
    PATHS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    APPEND_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedScalarFieldContainer[str]
    options: WriteOptions
    append: bool
    def __init__(self, paths: _Optional[_Iterable[str]] = ..., options: _Optional[_Union[WriteOptions, _Mapping]] = ..., append: _Optional[bool] = ...) -> None: ...

class Upload(_message.Message):
    __slots__ = ("id", "block_prefix", "block_size", "replication", "renew_s")
    ID_FIELD_NUMBER: _ClassVar[int]
    BLOCK_PREFIX_FIELD_NUMBER: _ClassVar[int]
    BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    RENEW_S_FIELD_NUMBER: _ClassVar[int]
    id: int
    block_prefix: bytes
    block_size: int
    replication: int
    renew_s: float
    def __init__(self, id: _Optional[int] = ..., block_prefix: _Optional[bytes] = ..., block_size: _Optional[int] = ..., replication: _Optional[int] = ..., renew_s: _Optional[float] = ...) -> None: ...

class Uploads(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ids: _Optional[_Iterable[int]] = ...) -> None: ...

class FinishUpload(_message.Message):
    __slots__ = ("upload_id", "options", "files", "replicas")
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    upload_id: int
    options: WriteOptions
    files: _containers.RepeatedCompositeFieldContainer[NewFile]
    replicas: int
    def __init__(self, upload_id: _Optional[int] = ..., options: _Optional[_Union[WriteOptions, _Mapping]] = ..., files: _Optional[_Iterable[_Union[NewFile, _Mapping]]] = ..., replicas: _Optional[int] = ...) -> None: ...

class NewFile(_message.Message):
    __slots__ = ("path", "blocks", "modified_ms", "mode")
    PATH_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_MS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    path: str
    blocks: _containers.RepeatedCompositeFieldContainer[Block]
    modified_ms: int
    mode: int
    def __init__(self, path: _Optional[str] = ..., blocks: _Optional[_Iterable[_Union[Block, _Mapping]]] = ..., modified_ms: _Optional[int] = ..., mode: _Optional[int] = ...) -> None: ...

class Publish(_message.Message):
    __slots__ = ("commit_id", "target", "files", "overwrite", "input_ids", "dry_run")
    COMMIT_ID_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    INPUT_IDS_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    commit_id: str
    target: str
    files: _containers.RepeatedCompositeFieldContainer[StagedFile]
    overwrite: bool
    input_ids: _containers.RepeatedScalarFieldContainer[int]
    dry_run: bool
    def __init__(self, commit_id: _Optional[str] = ..., target: _Optional[str] = ..., files: _Optional[_Iterable[_Union[StagedFile, _Mapping]]] = ..., overwrite: _Optional[bool] = ..., input_ids: _Optional[_Iterable[int]] = ..., dry_run: _Optional[bool] = ...) -> None: ...

class StagedFile(_message.Message):
    __slots__ = ("path", "name")
    PATH_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    path: str
    name: str
    def __init__(self, path: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Decommission(_message.Message):
    __slots__ = ("node", "cancel")
    NODE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    node: str
    cancel: bool
    def __init__(self, node: _Optional[str] = ..., cancel: _Optional[bool] = ...) -> None: ...

class PlaceRequest(_message.Message):
    __slots__ = ("replication", "size", "near", "avoid", "count")
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    NEAR_FIELD_NUMBER: _ClassVar[int]
    AVOID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    replication: int
    size: int
    near: str
    avoid: _containers.RepeatedScalarFieldContainer[str]
    count: int
    def __init__(self, replication: _Optional[int] = ..., size: _Optional[int] = ..., near: _Optional[str] = ..., avoid: _Optional[_Iterable[str]] = ..., count: _Optional[int] = ...) -> None: ...

class Placements(_message.Message):
    __slots__ = ("placements",)
    PLACEMENTS_FIELD_NUMBER: _ClassVar[int]
    placements: _containers.RepeatedCompositeFieldContainer[Placement]
    def __init__(self, placements: _Optional[_Iterable[_Union[Placement, _Mapping]]] = ...) -> None: ...

class Placement(_message.Message):
    __slots__ = ("datanodes",)
    DATANODES_FIELD_NUMBER: _ClassVar[int]
    datanodes: _containers.RepeatedCompositeFieldContainer[Datanode]
    def __init__(self, datanodes: _Optional[_Iterable[_Union[Datanode, _Mapping]]] = ...) -> None: ...

class SuspectRequest(_message.Message):
    __slots__ = ("block_id", "datanode_id")
    BLOCK_ID_FIELD_NUMBER: _ClassVar[int]
    DATANODE_ID_FIELD_NUMBER: _ClassVar[int]
    block_id: bytes
    datanode_id: str
    def __init__(self, block_id: _Optional[bytes] = ..., datanode_id: _Optional[str] = ...) -> None: ...

class HeartbeatRequest(_message.Message):
    __slots__ = ("datanode", "cluster_id", "session", "sequence", "listing_done", "stored", "corrupt", "removed", "verified", "not_copied", "used_bytes", "free_bytes", "snapshot", "epoch")
    DATANODE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    LISTING_DONE_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    CORRUPT_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    VERIFIED_FIELD_NUMBER: _ClassVar[int]
    NOT_COPIED_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    datanode: Datanode
    cluster_id: str
    session: bytes
    sequence: int
    listing_done: bool
    stored: bytes
    corrupt: bytes
    removed: bytes
    verified: bytes
    not_copied: bytes
    used_bytes: int
    free_bytes: int
    snapshot: SnapshotInfo
    epoch: int
    def __init__(self, datanode: _Optional[_Union[Datanode, _Mapping]] = ..., cluster_id: _Optional[str] = ..., session: _Optional[bytes] = ..., sequence: _Optional[int] = ..., listing_done: _Optional[bool] = ..., stored: _Optional[bytes] = ..., corrupt: _Optional[bytes] = ..., removed: _Optional[bytes] = ..., verified: _Optional[bytes] = ..., not_copied: _Optional[bytes] = ..., used_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., snapshot: _Optional[_Union[SnapshotInfo, _Mapping]] = ..., epoch: _Optional[int] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("cluster_id", "session", "heartbeat_s", "delete", "verify", "copy", "epoch")
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_S_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    cluster_id: str
    session: bytes
    heartbeat_s: float
    delete: _containers.RepeatedScalarFieldContainer[bytes]
    verify: _containers.RepeatedScalarFieldContainer[bytes]
    copy: _containers.RepeatedCompositeFieldContainer[CopyOrder]
    epoch: int
    def __init__(self, cluster_id: _Optional[str] = ..., session: _Optional[bytes] = ..., heartbeat_s: _Optional[float] = ..., delete: _Optional[_Iterable[bytes]] = ..., verify: _Optional[_Iterable[bytes]] = ..., copy: _Optional[_Iterable[_Union[CopyOrder, _Mapping]]] = ..., epoch: _Optional[int] = ...) -> None: ...

class CopyOrder(_message.Message):
    __slots__ = ("block", "sources")
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    block: Block
    sources: _containers.RepeatedCompositeFieldContainer[Datanode]
    def __init__(self, block: _Optional[_Union[Block, _Mapping]] = ..., sources: _Optional[_Iterable[_Union[Datanode, _Mapping]]] = ...) -> None: ...

class ReportRequest(_message.Message):
    __slots__ = ("wait_for_datanodes",)
    WAIT_FOR_DATANODES_FIELD_NUMBER: _ClassVar[int]
    wait_for_datanodes: int
    def __init__(self, wait_for_datanodes: _Optional[int] = ...) -> None: ...

class ClusterReport(_message.Message):
    __slots__ = ("cluster_id", "starting", "writable", "block_size", "replication", "behind", "datanodes", "blocks", "missing_blocks", "under_replicated_blocks", "corrupt_replicas", "unknown_replicas", "open_uploads", "snapshot_lag_s", "warnings")
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    STARTING_FIELD_NUMBER: _ClassVar[int]
    WRITABLE_FIELD_NUMBER: _ClassVar[int]
    BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    REPLICATION_FIELD_NUMBER: _ClassVar[int]
    BEHIND_FIELD_NUMBER: _ClassVar[int]
    DATANODES_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    MISSING_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    UNDER_REPLICATED_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    CORRUPT_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    OPEN_UPLOADS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_LAG_S_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    cluster_id: str
    starting: bool
    writable: bool
    block_size: int
    replication: int
    behind: bool
    datanodes: _containers.RepeatedCompositeFieldContainer[DatanodeReport]
    blocks: int
    missing_blocks: int
    under_replicated_blocks: int
    corrupt_replicas: int
    unknown_replicas: int
    open_uploads: int
    snapshot_lag_s: float
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cluster_id: _Optional[str] = ..., starting: _Optional[bool] = ..., writable: _Optional[bool] = ..., block_size: _Optional[int] = ..., replication: _Optional[int] = ..., behind: _Optional[bool] = ..., datanodes: _Optional[_Iterable[_Union[DatanodeReport, _Mapping]]] = ..., blocks: _Optional[int] = ..., missing_blocks: _Optional[int] = ..., under_replicated_blocks: _Optional[int] = ..., corrupt_replicas: _Optional[int] = ..., unknown_replicas: _Optional[int] = ..., open_uploads: _Optional[int] = ..., snapshot_lag_s: _Optional[float] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class DatanodeReport(_message.Message):
    __slots__ = ("name", "address", "rack", "state", "service", "used_bytes", "free_bytes", "replicas", "silent_s")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    RACK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    SILENT_S_FIELD_NUMBER: _ClassVar[int]
    name: str
    address: str
    rack: str
    state: str
    service: str
    used_bytes: int
    free_bytes: int
    replicas: int
    silent_s: float
    def __init__(self, name: _Optional[str] = ..., address: _Optional[str] = ..., rack: _Optional[str] = ..., state: _Optional[str] = ..., service: _Optional[str] = ..., used_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., replicas: _Optional[int] = ..., silent_s: _Optional[float] = ...) -> None: ...

class BalanceRequest(_message.Message):
    __slots__ = ("threshold",)
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    threshold: float
    def __init__(self, threshold: _Optional[float] = ...) -> None: ...

class SnapshotInfo(_message.Message):
    __slots__ = ("cluster_id", "version", "era")
    CLUSTER_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ERA_FIELD_NUMBER: _ClassVar[int]
    cluster_id: str
    version: int
    era: bytes
    def __init__(self, cluster_id: _Optional[str] = ..., version: _Optional[int] = ..., era: _Optional[bytes] = ...) -> None: ...

class RestoreRequest(_message.Message):
    __slots__ = ("from_datanodes", "force", "data")
    FROM_DATANODES_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    from_datanodes: bool
    force: bool
    data: bytes
    def __init__(self, from_datanodes: _Optional[bool] = ..., force: _Optional[bool] = ..., data: _Optional[bytes] = ...) -> None: ...
