from mrcluster.proto import task_pb2 as _task_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TaskKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PLAN: _ClassVar[TaskKind]
    MAP: _ClassVar[TaskKind]
    REDUCE: _ClassVar[TaskKind]
PLAN: TaskKind
MAP: TaskKind
REDUCE: TaskKind

class Requirements(_message.Message):
    __slots__ = ("text", "wheels")
    class WheelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WHEELS_FIELD_NUMBER: _ClassVar[int]
    text: str
    wheels: _containers.ScalarMap[str, bytes]
    def __init__(self, text: _Optional[str] = ..., wheels: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class Code(_message.Message):
    __slots__ = ("archive", "requirements")
    ARCHIVE_FIELD_NUMBER: _ClassVar[int]
    REQUIREMENTS_FIELD_NUMBER: _ClassVar[int]
    archive: bytes
    requirements: Requirements
    def __init__(self, archive: _Optional[bytes] = ..., requirements: _Optional[_Union[Requirements, _Mapping]] = ...) -> None: ...

class Submission(_message.Message):
    __slots__ = ("request_id", "spec", "code", "inputs", "output", "overwrite", "user", "temporary", "local_output")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    TEMPORARY_FIELD_NUMBER: _ClassVar[int]
    LOCAL_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    spec: _task_pb2.JobSpec
    code: Code
    inputs: _containers.RepeatedCompositeFieldContainer[_task_pb2.InputFile]
    output: str
    overwrite: bool
    user: str
    temporary: _containers.RepeatedScalarFieldContainer[str]
    local_output: str
    def __init__(self, request_id: _Optional[str] = ..., spec: _Optional[_Union[_task_pb2.JobSpec, _Mapping]] = ..., code: _Optional[_Union[Code, _Mapping]] = ..., inputs: _Optional[_Iterable[_Union[_task_pb2.InputFile, _Mapping]]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., user: _Optional[str] = ..., temporary: _Optional[_Iterable[str]] = ..., local_output: _Optional[str] = ...) -> None: ...

class TaskCounts(_message.Message):
    __slots__ = ("total", "running", "done", "fraction")
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    FRACTION_FIELD_NUMBER: _ClassVar[int]
    total: int
    running: int
    done: int
    fraction: float
    def __init__(self, total: _Optional[int] = ..., running: _Optional[int] = ..., done: _Optional[int] = ..., fraction: _Optional[float] = ...) -> None: ...

class StepStatus(_message.Message):
    __slots__ = ("maps", "reduces", "input_bytes", "shuffle_bytes", "output_bytes")
    MAPS_FIELD_NUMBER: _ClassVar[int]
    REDUCES_FIELD_NUMBER: _ClassVar[int]
    INPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHUFFLE_BYTES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    maps: TaskCounts
    reduces: TaskCounts
    input_bytes: int
    shuffle_bytes: int
    output_bytes: int
    def __init__(self, maps: _Optional[_Union[TaskCounts, _Mapping]] = ..., reduces: _Optional[_Union[TaskCounts, _Mapping]] = ..., input_bytes: _Optional[int] = ..., shuffle_bytes: _Optional[int] = ..., output_bytes: _Optional[int] = ...) -> None: ...

class JobStatus(_message.Message):
    __slots__ = ("id", "name", "user", "state", "activity", "submitted_at", "ended_at", "output", "step_count", "steps", "counters", "failure", "failed_attempt", "largest_keys", "seconds_by_phase", "bad_records", "local_output")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        RUNNING: _ClassVar[JobStatus.State]
        SUCCEEDED: _ClassVar[JobStatus.State]
        FAILED: _ClassVar[JobStatus.State]
        KILLED: _ClassVar[JobStatus.State]
    RUNNING: JobStatus.State
    SUCCEEDED: JobStatus.State
    FAILED: JobStatus.State
    KILLED: JobStatus.State
    class SecondsByPhaseEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    SUBMITTED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    STEP_COUNT_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    FAILED_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    LARGEST_KEYS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_BY_PHASE_FIELD_NUMBER: _ClassVar[int]
    BAD_RECORDS_FIELD_NUMBER: _ClassVar[int]
    LOCAL_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    user: str
    state: JobStatus.State
    activity: str
    submitted_at: float
    ended_at: float
    output: str
    step_count: int
    steps: _containers.RepeatedCompositeFieldContainer[StepStatus]
    counters: _containers.RepeatedCompositeFieldContainer[_task_pb2.Counter]
    failure: _task_pb2.Failure
    failed_attempt: str
    largest_keys: _containers.RepeatedCompositeFieldContainer[_task_pb2.KeyCount]
    seconds_by_phase: _containers.ScalarMap[str, float]
    bad_records: int
    local_output: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., user: _Optional[str] = ..., state: _Optional[_Union[JobStatus.State, str]] = ..., activity: _Optional[str] = ..., submitted_at: _Optional[float] = ..., ended_at: _Optional[float] = ..., output: _Optional[str] = ..., step_count: _Optional[int] = ..., steps: _Optional[_Iterable[_Union[StepStatus, _Mapping]]] = ..., counters: _Optional[_Iterable[_Union[_task_pb2.Counter, _Mapping]]] = ..., failure: _Optional[_Union[_task_pb2.Failure, _Mapping]] = ..., failed_attempt: _Optional[str] = ..., largest_keys: _Optional[_Iterable[_Union[_task_pb2.KeyCount, _Mapping]]] = ..., seconds_by_phase: _Optional[_Mapping[str, float]] = ..., bad_records: _Optional[int] = ..., local_output: _Optional[str] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("id", "step", "kind", "index", "state", "worker", "node", "local", "backup", "started_at", "ended_at", "progress", "input_bytes", "output_bytes", "result", "files", "serial")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        RUNNING: _ClassVar[Attempt.State]
        SUCCEEDED: _ClassVar[Attempt.State]
        FAILED: _ClassVar[Attempt.State]
        KILLED: _ClassVar[Attempt.State]
        LOST: _ClassVar[Attempt.State]
    RUNNING: Attempt.State
    SUCCEEDED: Attempt.State
    FAILED: Attempt.State
    KILLED: Attempt.State
    LOST: Attempt.State
    ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    LOCAL_FIELD_NUMBER: _ClassVar[int]
    BACKUP_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    INPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    id: str
    step: int
    kind: TaskKind
    index: int
    state: Attempt.State
    worker: str
    node: str
    local: bool
    backup: bool
    started_at: float
    ended_at: float
    progress: _task_pb2.Progress
    input_bytes: int
    output_bytes: int
    result: _task_pb2.TaskResult
    files: _containers.RepeatedCompositeFieldContainer[_task_pb2.InputFile]
    serial: int
    def __init__(self, id: _Optional[str] = ..., step: _Optional[int] = ..., kind: _Optional[_Union[TaskKind, str]] = ..., index: _Optional[int] = ..., state: _Optional[_Union[Attempt.State, str]] = ..., worker: _Optional[str] = ..., node: _Optional[str] = ..., local: _Optional[bool] = ..., backup: _Optional[bool] = ..., started_at: _Optional[float] = ..., ended_at: _Optional[float] = ..., progress: _Optional[_Union[_task_pb2.Progress, _Mapping]] = ..., input_bytes: _Optional[int] = ..., output_bytes: _Optional[int] = ..., result: _Optional[_Union[_task_pb2.TaskResult, _Mapping]] = ..., files: _Optional[_Iterable[_Union[_task_pb2.InputFile, _Mapping]]] = ..., serial: _Optional[int] = ...) -> None: ...

class Log(_message.Message):
    __slots__ = ("attempt_id", "node", "text")
    ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    attempt_id: str
    node: str
    text: bytes
    def __init__(self, attempt_id: _Optional[str] = ..., node: _Optional[str] = ..., text: _Optional[bytes] = ...) -> None: ...

class FailedTask(_message.Message):
    __slots__ = ("task", "failure", "code", "inputs")
    TASK_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    task: _task_pb2.Task
    failure: _task_pb2.Failure
    code: Code
    inputs: _containers.RepeatedCompositeFieldContainer[_task_pb2.InputFile]
    def __init__(self, task: _Optional[_Union[_task_pb2.Task, _Mapping]] = ..., failure: _Optional[_Union[_task_pb2.Failure, _Mapping]] = ..., code: _Optional[_Union[Code, _Mapping]] = ..., inputs: _Optional[_Iterable[_Union[_task_pb2.InputFile, _Mapping]]] = ...) -> None: ...

class WorkerInfo(_message.Message):
    __slots__ = ("id", "node", "address", "slots", "memory_mb", "machine", "cores", "folder")
    ID_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_MB_FIELD_NUMBER: _ClassVar[int]
    MACHINE_FIELD_NUMBER: _ClassVar[int]
    CORES_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    id: str
    node: str
    address: str
    slots: int
    memory_mb: int
    machine: str
    cores: int
    folder: str
    def __init__(self, id: _Optional[str] = ..., node: _Optional[str] = ..., address: _Optional[str] = ..., slots: _Optional[int] = ..., memory_mb: _Optional[int] = ..., machine: _Optional[str] = ..., cores: _Optional[int] = ..., folder: _Optional[str] = ...) -> None: ...

class WorkerStatus(_message.Message):
    __slots__ = ("info", "state", "running", "heard_at")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        LIVE: _ClassVar[WorkerStatus.State]
        RESTING: _ClassVar[WorkerStatus.State]
        LOST: _ClassVar[WorkerStatus.State]
    LIVE: WorkerStatus.State
    RESTING: WorkerStatus.State
    LOST: WorkerStatus.State
    INFO_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    HEARD_AT_FIELD_NUMBER: _ClassVar[int]
    info: WorkerInfo
    state: WorkerStatus.State
    running: int
    heard_at: float
    def __init__(self, info: _Optional[_Union[WorkerInfo, _Mapping]] = ..., state: _Optional[_Union[WorkerStatus.State, str]] = ..., running: _Optional[int] = ..., heard_at: _Optional[float] = ...) -> None: ...
