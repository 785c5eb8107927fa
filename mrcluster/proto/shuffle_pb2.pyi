from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FetchRequest(_message.Message):
    __slots__ = ("worker_id", "job_id", "step", "partition", "attempt_ids")
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_IDS_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    job_id: str
    step: int
    partition: int
    attempt_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, worker_id: _Optional[str] = ..., job_id: _Optional[str] = ..., step: _Optional[int] = ..., partition: _Optional[int] = ..., attempt_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Parcel(_message.Message):
    __slots__ = ("outputs", "data")
    class Output(_message.Message):
        __slots__ = ("attempt_id", "run_lengths", "error")
        ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
        RUN_LENGTHS_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        attempt_id: str
        run_lengths: _containers.RepeatedScalarFieldContainer[int]
        error: str
        def __init__(self, attempt_id: _Optional[str] = ..., run_lengths: _Optional[_Iterable[int]] = ..., error: _Optional[str] = ...) -> None: ...
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    outputs: _containers.RepeatedCompositeFieldContainer[Parcel.Output]
    data: bytes
    def __init__(self, outputs: _Optional[_Iterable[_Union[Parcel.Output, _Mapping]]] = ..., data: _Optional[bytes] = ...) -> None: ...
