from mrcluster.proto import job_pb2 as _job_pb2
from mrcluster.proto import task_pb2 as _task_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Report(_message.Message):
    __slots__ = ("hello", "heartbeat", "outcome", "closed")
    HELLO_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    hello: Hello
    heartbeat: Heartbeat
    outcome: Outcome
    closed: str
    def __init__(self, hello: _Optional[_Union[Hello, _Mapping]] = ..., heartbeat: _Optional[_Union[Heartbeat, _Mapping]] = ..., outcome: _Optional[_Union[Outcome, _Mapping]] = ..., closed: _Optional[str] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("info", "jobs", "running", "outcomes")
    INFO_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    info: _job_pb2.WorkerInfo
    jobs: _containers.RepeatedScalarFieldContainer[str]
    running: _containers.RepeatedScalarFieldContainer[str]
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    def __init__(self, info: _Optional[_Union[_job_pb2.WorkerInfo, _Mapping]] = ..., jobs: _Optional[_Iterable[str]] = ..., running: _Optional[_Iterable[str]] = ..., outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ...) -> None: ...

class Heartbeat(_message.Message):
    __slots__ = ("attempts",)
    class Entry(_message.Message):
        __slots__ = ("attempt_id", "progress", "input_bytes", "log_tail", "cores")
        ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
        PROGRESS_FIELD_NUMBER: _ClassVar[int]
        INPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
        LOG_TAIL_FIELD_NUMBER: _ClassVar[int]
        CORES_FIELD_NUMBER: _ClassVar[int]
        attempt_id: str
        progress: _task_pb2.Progress
        input_bytes: int
        log_tail: bytes
        cores: float
        def __init__(self, attempt_id: _Optional[str] = ..., progress: _Optional[_Union[_task_pb2.Progress, _Mapping]] = ..., input_bytes: _Optional[int] = ..., log_tail: _Optional[bytes] = ..., cores: _Optional[float] = ...) -> None: ...
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    attempts: _containers.RepeatedCompositeFieldContainer[Heartbeat.Entry]
    def __init__(self, attempts: _Optional[_Iterable[_Union[Heartbeat.Entry, _Mapping]]] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("attempt_id", "result", "files", "input_bytes", "log", "source_unreachable", "unfit")
    ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    INPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    SOURCE_UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    UNFIT_FIELD_NUMBER: _ClassVar[int]
    attempt_id: str
    result: _task_pb2.TaskResult
    files: _containers.RepeatedCompositeFieldContainer[_task_pb2.InputFile]
    input_bytes: int
    log: bytes
    source_unreachable: bool
    unfit: bool
    def __init__(self, attempt_id: _Optional[str] = ..., result: _Optional[_Union[_task_pb2.TaskResult, _Mapping]] = ..., files: _Optional[_Iterable[_Union[_task_pb2.InputFile, _Mapping]]] = ..., input_bytes: _Optional[int] = ..., log: _Optional[bytes] = ..., source_unreachable: _Optional[bool] = ..., unfit: _Optional[bool] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("job_id", "welcome", "launch", "kill", "sources", "close", "step")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    WELCOME_FIELD_NUMBER: _ClassVar[int]
    LAUNCH_FIELD_NUMBER: _ClassVar[int]
    KILL_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    welcome: float
    launch: Launch
    kill: str
    sources: Sources
    close: bool
    step: int
    def __init__(self, job_id: _Optional[str] = ..., welcome: _Optional[float] = ..., launch: _Optional[_Union[Launch, _Mapping]] = ..., kill: _Optional[str] = ..., sources: _Optional[_Union[Sources, _Mapping]] = ..., close: _Optional[bool] = ..., step: _Optional[int] = ...) -> None: ...

class Launch(_message.Message):
    __slots__ = ("task", "memory_mb", "timeout_s", "staging", "carry_bytes")
    TASK_FIELD_NUMBER: _ClassVar[int]
    MEMORY_MB_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    STAGING_FIELD_NUMBER: _ClassVar[int]
    CARRY_BYTES_FIELD_NUMBER: _ClassVar[int]
    task: _task_pb2.Task
    memory_mb: int
    timeout_s: float
    staging: str
    carry_bytes: int
    def __init__(self, task: _Optional[_Union[_task_pb2.Task, _Mapping]] = ..., memory_mb: _Optional[int] = ..., timeout_s: _Optional[float] = ..., staging: _Optional[str] = ..., carry_bytes: _Optional[int] = ...) -> None: ...

class Sources(_message.Message):
    __slots__ = ("step", "workers", "entries", "prefetch")
    class Entry(_message.Message):
        __slots__ = ("map_index", "attempt_id", "digest", "worker")
        MAP_INDEX_FIELD_NUMBER: _ClassVar[int]
        ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
        DIGEST_FIELD_NUMBER: _ClassVar[int]
        WORKER_FIELD_NUMBER: _ClassVar[int]
        map_index: int
        attempt_id: str
        digest: bytes
        worker: int
        def __init__(self, map_index: _Optional[int] = ..., attempt_id: _Optional[str] = ..., digest: _Optional[bytes] = ..., worker: _Optional[int] = ...) -> None: ...
    STEP_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    PREFETCH_FIELD_NUMBER: _ClassVar[int]
    step: int
    workers: _containers.RepeatedCompositeFieldContainer[_job_pb2.WorkerInfo]
    entries: _containers.RepeatedCompositeFieldContainer[Sources.Entry]
    prefetch: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, step: _Optional[int] = ..., workers: _Optional[_Iterable[_Union[_job_pb2.WorkerInfo, _Mapping]]] = ..., entries: _Optional[_Iterable[_Union[Sources.Entry, _Mapping]]] = ..., prefetch: _Optional[_Iterable[int]] = ...) -> None: ...

class Assignment(_message.Message):
    __slots__ = ("task", "code_dir", "scratch_dir", "map_output", "staging", "runs", "carry_bytes")
    class Run(_message.Message):
        __slots__ = ("map_index", "path", "offset", "length")
        MAP_INDEX_FIELD_NUMBER: _ClassVar[int]
        PATH_FIELD_NUMBER: _ClassVar[int]
        OFFSET_FIELD_NUMBER: _ClassVar[int]
        LENGTH_FIELD_NUMBER: _ClassVar[int]
        map_index: int
        path: str
        offset: int
        length: int
        def __init__(self, map_index: _Optional[int] = ..., path: _Optional[str] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...
    TASK_FIELD_NUMBER: _ClassVar[int]
    CODE_DIR_FIELD_NUMBER: _ClassVar[int]
    SCRATCH_DIR_FIELD_NUMBER: _ClassVar[int]
    MAP_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    STAGING_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    CARRY_BYTES_FIELD_NUMBER: _ClassVar[int]
    task: _task_pb2.Task
    code_dir: str
    scratch_dir: str
    map_output: str
    staging: str
    runs: _containers.RepeatedCompositeFieldContainer[Assignment.Run]
    carry_bytes: int
    def __init__(self, task: _Optional[_Union[_task_pb2.Task, _Mapping]] = ..., code_dir: _Optional[str] = ..., scratch_dir: _Optional[str] = ..., map_output: _Optional[str] = ..., staging: _Optional[str] = ..., runs: _Optional[_Iterable[_Union[Assignment.Run, _Mapping]]] = ..., carry_bytes: _Optional[int] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("progress", "outcome")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    progress: _task_pb2.Progress
    outcome: Outcome
    def __init__(self, progress: _Optional[_Union[_task_pb2.Progress, _Mapping]] = ..., outcome: _Optional[_Union[Outcome, _Mapping]] = ...) -> None: ...
