from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobSpec(_message.Message):
    __slots__ = ("name", "entry", "steps", "settings", "imports", "arguments")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    IMPORTS_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    entry: str
    steps: int
    settings: _containers.ScalarMap[str, str]
    imports: _containers.RepeatedScalarFieldContainer[str]
    arguments: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., entry: _Optional[str] = ..., steps: _Optional[int] = ..., settings: _Optional[_Mapping[str, str]] = ..., imports: _Optional[_Iterable[str]] = ..., arguments: _Optional[_Iterable[str]] = ...) -> None: ...

class InputFile(_message.Message):
    __slots__ = ("name", "size", "block_size", "source", "store_id", "local", "url", "content", "original")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    STORE_ID_FIELD_NUMBER: _ClassVar[int]
    LOCAL_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    name: str
    size: int
    block_size: int
    source: str
    store_id: int
    local: LocalFile
    url: str
    content: bytes
    original: LocalFile
    def __init__(self, name: _Optional[str] = ..., size: _Optional[int] = ..., block_size: _Optional[int] = ..., source: _Optional[str] = ..., store_id: _Optional[int] = ..., local: _Optional[_Union[LocalFile, _Mapping]] = ..., url: _Optional[str] = ..., content: _Optional[bytes] = ..., original: _Optional[_Union[LocalFile, _Mapping]] = ...) -> None: ...

class LocalFile(_message.Message):
    __slots__ = ("path", "inode", "modified_ns", "tail_crc32")
    PATH_FIELD_NUMBER: _ClassVar[int]
    INODE_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_NS_FIELD_NUMBER: _ClassVar[int]
    TAIL_CRC32_FIELD_NUMBER: _ClassVar[int]
    path: bytes
    inode: int
    modified_ns: int
    tail_crc32: int
    def __init__(self, path: _Optional[bytes] = ..., inode: _Optional[int] = ..., modified_ns: _Optional[int] = ..., tail_crc32: _Optional[int] = ...) -> None: ...

class Piece(_message.Message):
    __slots__ = ("file", "offset", "length")
    FILE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    file: InputFile
    offset: int
    length: int
    def __init__(self, file: _Optional[_Union[InputFile, _Mapping]] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class Split(_message.Message):
    __slots__ = ("pieces",)
    PIECES_FIELD_NUMBER: _ClassVar[int]
    pieces: _containers.RepeatedCompositeFieldContainer[Piece]
    def __init__(self, pieces: _Optional[_Iterable[_Union[Piece, _Mapping]]] = ...) -> None: ...

class Partitioning(_message.Message):
    __slots__ = ("reducers", "boundaries")
    REDUCERS_FIELD_NUMBER: _ClassVar[int]
    BOUNDARIES_FIELD_NUMBER: _ClassVar[int]
    reducers: int
    boundaries: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, reducers: _Optional[int] = ..., boundaries: _Optional[_Iterable[bytes]] = ...) -> None: ...

class StepPlan(_message.Message):
    __slots__ = ("splits", "partitioning")
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    PARTITIONING_FIELD_NUMBER: _ClassVar[int]
    splits: _containers.RepeatedCompositeFieldContainer[Split]
    partitioning: Partitioning
    def __init__(self, splits: _Optional[_Iterable[_Union[Split, _Mapping]]] = ..., partitioning: _Optional[_Union[Partitioning, _Mapping]] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("job", "attempt_id", "step", "index", "plan", "map", "reduce")
    JOB_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    REDUCE_FIELD_NUMBER: _ClassVar[int]
    job: JobSpec
    attempt_id: str
    step: int
    index: int
    plan: PlanWork
    map: MapWork
    reduce: ReduceWork
    def __init__(self, job: _Optional[_Union[JobSpec, _Mapping]] = ..., attempt_id: _Optional[str] = ..., step: _Optional[int] = ..., index: _Optional[int] = ..., plan: _Optional[_Union[PlanWork, _Mapping]] = ..., map: _Optional[_Union[MapWork, _Mapping]] = ..., reduce: _Optional[_Union[ReduceWork, _Mapping]] = ...) -> None: ...

class PlanWork(_message.Message):
    __slots__ = ("files", "job_input_bytes")
    FILES_FIELD_NUMBER: _ClassVar[int]
    JOB_INPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[InputFile]
    job_input_bytes: int
    def __init__(self, files: _Optional[_Iterable[_Union[InputFile, _Mapping]]] = ..., job_input_bytes: _Optional[int] = ...) -> None: ...

class MapWork(_message.Message):
    __slots__ = ("split", "partitioning")
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    PARTITIONING_FIELD_NUMBER: _ClassVar[int]
    split: Split
    partitioning: Partitioning
    def __init__(self, split: _Optional[_Union[Split, _Mapping]] = ..., partitioning: _Optional[_Union[Partitioning, _Mapping]] = ...) -> None: ...

class ReduceWork(_message.Message):
    __slots__ = ("partitioning",)
    PARTITIONING_FIELD_NUMBER: _ClassVar[int]
    partitioning: Partitioning
    def __init__(self, partitioning: _Optional[_Union[Partitioning, _Mapping]] = ...) -> None: ...

class Counter(_message.Message):
    __slots__ = ("group", "name", "value")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    group: str
    name: str
    value: int
    def __init__(self, group: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...

class KeyCount(_message.Message):
    __slots__ = ("key", "values")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    key: str
    values: int
    def __init__(self, key: _Optional[str] = ..., values: _Optional[int] = ...) -> None: ...

class MapOutput(_message.Message):
    __slots__ = ("partition_bytes", "digest")
    PARTITION_BYTES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    partition_bytes: _containers.RepeatedScalarFieldContainer[int]
    digest: bytes
    def __init__(self, partition_bytes: _Optional[_Iterable[int]] = ..., digest: _Optional[bytes] = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("file", "line", "position", "record", "key")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    position: int
    record: str
    key: str
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., position: _Optional[int] = ..., record: _Optional[str] = ..., key: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("kind", "message", "traceback", "location", "map_index")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ENVIRONMENT: _ClassVar[Failure.Kind]
        JOB: _ClassVar[Failure.Kind]
        MAP_OUTPUT: _ClassVar[Failure.Kind]
    ENVIRONMENT: Failure.Kind
    JOB: Failure.Kind
    MAP_OUTPUT: Failure.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    TRACEBACK_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    MAP_INDEX_FIELD_NUMBER: _ClassVar[int]
    kind: Failure.Kind
    message: str
    traceback: str
    location: Location
    map_index: int
    def __init__(self, kind: _Optional[_Union[Failure.Kind, str]] = ..., message: _Optional[str] = ..., traceback: _Optional[str] = ..., location: _Optional[_Union[Location, _Mapping]] = ..., map_index: _Optional[int] = ...) -> None: ...

class TaskResult(_message.Message):
    __slots__ = ("failure", "counters", "plan", "map_output", "outputs", "bad_records", "first_bad_record", "largest_keys", "seconds_by_phase", "seconds_by_line")
    class SecondsByPhaseEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SecondsByLineEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    MAP_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    BAD_RECORDS_FIELD_NUMBER: _ClassVar[int]
    FIRST_BAD_RECORD_FIELD_NUMBER: _ClassVar[int]
    LARGEST_KEYS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_BY_PHASE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_BY_LINE_FIELD_NUMBER: _ClassVar[int]
    failure: Failure
    counters: _containers.RepeatedCompositeFieldContainer[Counter]
    plan: StepPlan
    map_output: MapOutput
    outputs: _containers.RepeatedScalarFieldContainer[str]
    bad_records: int
    first_bad_record: Failure
    largest_keys: _containers.RepeatedCompositeFieldContainer[KeyCount]
    seconds_by_phase: _containers.ScalarMap[str, float]
    seconds_by_line: _containers.ScalarMap[str, float]
    def __init__(self, failure: _Optional[_Union[Failure, _Mapping]] = ..., counters: _Optional[_Iterable[_Union[Counter, _Mapping]]] = ..., plan: _Optional[_Union[StepPlan, _Mapping]] = ..., map_output: _Optional[_Union[MapOutput, _Mapping]] = ..., outputs: _Optional[_Iterable[str]] = ..., bad_records: _Optional[int] = ..., first_bad_record: _Optional[_Union[Failure, _Mapping]] = ..., largest_keys: _Optional[_Iterable[_Union[KeyCount, _Mapping]]] = ..., seconds_by_phase: _Optional[_Mapping[str, float]] = ..., seconds_by_line: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("fraction", "ticks", "status", "location")
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    fraction: float
    ticks: int
    status: str
    location: Location
    def __init__(self, fraction: _Optional[float] = ..., ticks: _Optional[int] = ..., status: _Optional[str] = ..., location: _Optional[_Union[Location, _Mapping]] = ...) -> None: ...
