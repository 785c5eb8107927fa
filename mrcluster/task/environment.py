"""What whoever runs a task hands to it. Importing this loads neither Arrow nor numpy."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from mrcluster.proto.task_pb2 import InputFile, Progress


@dataclass(frozen=True)
class Run:
    """A sorted part of one map's output, in a local file."""

    map_index: int
    path: Path
    offset: int
    length: int


class Monitor:
    """A view of a running task. The task does nothing for it until somebody looks."""

    def __init__(self) -> None:
        self.probe: Callable[[], Progress] = Progress

    def snapshot(self) -> Progress:
        """Safe to call from another thread or from a signal handler."""
        return self.probe()


@dataclass
class TaskEnvironment:
    code_dir: Path
    """The job's unpacked archive."""
    scratch_dir: Path
    """Private to the attempt. The caller removes it."""
    open_stored: Callable[[InputFile], BinaryIO]
    """Opens a file of the store, seekable."""
    create_output: Callable[[str], AbstractContextManager[BinaryIO]]
    """Creates a file in the attempt's staging, by its name relative to the output folder."""
    map_output: Path
    runs: Sequence[Run] = ()
    """A reducer's input: by map, then in the order of the map's file."""
    monitor: Monitor = field(default_factory=Monitor)
