from pyhdfs_lite.proto import namenode_pb2 as _namenode_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Frame(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class WriteHeader(_message.Message):
    __slots__ = ("block", "pipeline", "source", "staged")
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    STAGED_FIELD_NUMBER: _ClassVar[int]
    block: _namenode_pb2.Block
    pipeline: _containers.RepeatedCompositeFieldContainer[_namenode_pb2.Datanode]
    source: _namenode_pb2.Datanode
    staged: bool
    def __init__(self, block: _Optional[_Union[_namenode_pb2.Block, _Mapping]] = ..., pipeline: _Optional[_Iterable[_Union[_namenode_pb2.Datanode, _Mapping]]] = ..., source: _Optional[_Union[_namenode_pb2.Datanode, _Mapping]] = ..., staged: _Optional[bool] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ("datanode_id", "block", "offset", "length")
    DATANODE_ID_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    datanode_id: str
    block: _namenode_pb2.Block
    offset: int
    length: int
    def __init__(self, datanode_id: _Optional[str] = ..., block: _Optional[_Union[_namenode_pb2.Block, _Mapping]] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class SmallBlocks(_message.Message):
    __slots__ = ("datanode_id", "blocks")
    DATANODE_ID_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    datanode_id: str
    blocks: _containers.RepeatedCompositeFieldContainer[SmallBlock]
    def __init__(self, datanode_id: _Optional[str] = ..., blocks: _Optional[_Iterable[_Union[SmallBlock, _Mapping]]] = ...) -> None: ...

class SmallBlock(_message.Message):
    __slots__ = ("id", "crc32c", "data")
    ID_FIELD_NUMBER: _ClassVar[int]
    CRC32C_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    crc32c: int
    data: bytes
    def __init__(self, id: _Optional[bytes] = ..., crc32c: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...
