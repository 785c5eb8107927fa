"""The class that an mrjob job derives from."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar, NoReturn

from mrcluster.api.context import Context
from mrcluster.compat.mrjob.api.protocol import JSONProtocol, RawValueProtocol
from mrcluster.compat.mrjob.api.step import ALL_FUNCTIONS, MRStep, SparkStep
from mrcluster.job.errors import JobDefinitionError, SettingError

_FLAGS = (("-q", "--quiet"), ("-v", "--verbose"), ("--no-conf",))
_LISTS = {
    "jobconf": ("-D", "--jobconf"),
    "cmdenv": ("--cmdenv",),
    "upload_files": ("--files",),
    "upload_archives": ("--archives",),
    "upload_dirs": ("--dirs",),
}


@dataclass(frozen=True)
class TaskLink:
    """What an instance that runs in a task knows of it."""

    context: Context
    role: str
    step: int
    file_names: Mapping[str, str]
    """For each value of a file option, the file's name in the task's folder."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingError(f"In the job's options after `--`: {message}\n{self.format_usage()}")


class MRJob:
    INPUT_PROTOCOL: ClassVar[Any] = RawValueProtocol
    INTERNAL_PROTOCOL: ClassVar[Any] = JSONProtocol
    OUTPUT_PROTOCOL: ClassVar[Any] = JSONProtocol
    HADOOP_INPUT_FORMAT: ClassVar[str | None] = None
    HADOOP_OUTPUT_FORMAT: ClassVar[str | None] = None
    PARTITIONER: ClassVar[str | None] = None
    SORT_VALUES: ClassVar[bool | None] = None
    JOBCONF: ClassVar[Mapping[str, Any]] = {}
    FILES: ClassVar[Sequence[str]] = []
    DIRS: ClassVar[Sequence[str]] = []
    ARCHIVES: ClassVar[Sequence[str]] = []
    LIBJARS: ClassVar[Sequence[str]] = []

    _task_link: TaskLink | None = None
    _default_args: Sequence[str] = ()

    def __init__(self, args: Sequence[str] | None = None) -> None:
        self._file_options: list[str] = []
        self.arg_parser = _Parser(prog="mrctl submit JOB.py INPUT... OUTPUT --")
        self.configure_args()
        self.load_args(list(self._default_args if args is None else args))

    @classmethod
    def _create(cls, args: Sequence[str], link: TaskLink | None = None) -> MRJob:
        """As mrjob does, this calls `__init__` with no arguments."""
        job = cls.__new__(cls)
        job._task_link, job._default_args = link, args
        job.__init__()  # type: ignore[misc]
        return job

    @classmethod
    def run(cls) -> None:
        """Nothing: the file is being imported by `mrctl submit`, which runs the job."""

    def make_runner(self) -> NoReturn:
        raise JobDefinitionError(
            "make_runner() is not supported. Run each job with `mrctl submit`, and keep the code "
            'that starts jobs under `if __name__ == "__main__":`.'
        )

    def configure_args(self) -> None:
        add = self.arg_parser.add_argument
        add("-r", "--runner", default="hadoop", help=argparse.SUPPRESS)
        for flags in _FLAGS:
            add(*flags, action="store_true", help=argparse.SUPPRESS)
        for dest, names in _LISTS.items():
            add(*names, dest=dest, action="append", default=[], metavar="X")
        link = self._task_link
        running = {
            f"run_{role}": bool(link and link.role == role)
            for role in ("mapper", "combiner", "reducer")
        }
        self.arg_parser.set_defaults(args=[], step_num=link.step if link else 0, **running)

    def load_args(self, args: Sequence[str]) -> None:
        self.options = self.arg_parser.parse_args(args)

    def add_passthru_arg(self, *args: Any, **kwargs: Any) -> None:
        self.arg_parser.add_argument(*args, **kwargs)

    def pass_arg_through(self, name: str) -> None:
        """Nothing: tasks get every option."""

    def add_file_arg(self, *args: Any, **kwargs: Any) -> None:
        if link := self._task_link:
            kwargs["type"] = lambda path: link.file_names.get(path, path)
        self._file_options.append(self.arg_parser.add_argument(*args, **kwargs).dest)

    def steps(self) -> list[Any]:
        if hasattr(self, "spark"):
            return [SparkStep()]
        given = {name: getattr(self, name) for name in ALL_FUNCTIONS if hasattr(self, name)}
        for name in given:
            if name.endswith(("_cmd", "_pre_filter")):
                given[name] = given[name]()
        return [MRStep(**given)] if given else []

    def is_task(self) -> bool:
        return self._task_link is not None

    def increment_counter(self, group: Any, counter: Any, amount: int = 1) -> None:
        if link := self._task_link:
            names = str(group).replace(",", ";"), str(counter).replace(",", ";")
            link.context.counter(*names).increment(amount)
            link.context.progress()

    def set_status(self, msg: Any) -> None:
        if link := self._task_link:
            link.context.set_status(msg)

    @property
    def stderr(self) -> BinaryIO:
        return sys.stderr.buffer

    def input_protocol(self) -> Any:
        return self.INPUT_PROTOCOL()

    def internal_protocol(self) -> Any:
        return self.INTERNAL_PROTOCOL()

    def output_protocol(self) -> Any:
        return self.OUTPUT_PROTOCOL()

    def pick_protocols(self, step_num: int, step_type: str) -> tuple[Callable[..., Any], ...]:
        """Of the mappers and reducers that are Python, the first reads input and the last writes
        output. A combiner reads and writes what its mapper writes.
        """
        stages = [
            (number, role)
            for number, step in enumerate(self.steps())
            for role in ("mapper", "reducer")
            if is_python(step, number, role)
        ]
        stage = step_num, "mapper" if step_type == "combiner" else step_type
        if stage not in stages:
            return RawValueProtocol().read, RawValueProtocol().write
        writer = self.output_protocol() if stage == stages[-1] else self.internal_protocol()
        if step_type == "combiner":
            return writer.read, writer.write
        reader = self.input_protocol() if stage == stages[0] else self.internal_protocol()
        return reader.read, writer.write

    def hadoop_input_format(self) -> str | None:
        return self.HADOOP_INPUT_FORMAT

    def hadoop_output_format(self) -> str | None:
        return self.HADOOP_OUTPUT_FORMAT

    def partitioner(self) -> str | None:
        return self.PARTITIONER

    def sort_values(self) -> bool | None:
        return self.SORT_VALUES

    def jobconf(self) -> dict[str, Any]:
        return dict(self.JOBCONF)

    def files(self) -> list[str]:
        return self._beside_script("FILES")

    def dirs(self) -> list[str]:
        return self._beside_script("DIRS")

    def archives(self) -> list[str]:
        return self._beside_script("ARCHIVES")

    def libjars(self) -> list[str]:
        return self._beside_script("LIBJARS")

    @classmethod
    def mr_job_script(cls) -> str:
        return str(sys.modules[cls.__module__].__file__)

    def _beside_script(self, attribute: str) -> list[str]:
        if isinstance(paths := getattr(self, attribute), str):
            raise JobDefinitionError(f"{attribute} must be a list of paths, not one string.")
        folder = os.path.dirname(self.mr_job_script())
        return [os.path.join(folder, os.path.expanduser(os.path.expandvars(p))) for p in paths]


def is_python(step: MRStep, number: int, role: str) -> bool:
    """The first step, and one with a combiner, has a mapper even if it names none."""
    implied = role == "mapper" and (number == 0 or step.has("combiner"))
    return (implied or step.has(role)) and not step[f"{role}_cmd"]
