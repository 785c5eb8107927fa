"""A job that no file can recreate (made in a notebook or a function) travels as a pickle."""

from __future__ import annotations

import dis
import io
import pickle
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from mrcluster.api.job import Job
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.modules import Modules


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules that the pickle refers to, and whether it holds bytecode."""

    def __init__(self, file: io.BytesIO, modules: Modules) -> None:
        super().__init__(file, protocol=pickle.HIGHEST_PROTOCOL)
        self.modules = modules
        self.holds_bytecode = False
        self.classes: list[type] = []
        """Those that travel whole, because no import would find them."""

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if isinstance(obj, ModuleType):
            self.modules.add(obj.__name__)
        elif isinstance(obj, CodeType):
            self.holds_bytecode = True
            for instruction in dis.get_instructions(obj):
                if instruction.opname == "IMPORT_NAME" and instruction.argval:
                    self.modules.add(instruction.argval, required=False)
        elif isinstance(obj, type | FunctionType) and reduced is NotImplemented:
            self.modules.add(obj.__module__)
        elif isinstance(obj, type) and obj.__module__ != "builtins":
            self.classes.append(obj)
        return reduced


def dump_job(job: Job, modules: Modules) -> tuple[bytes, str]:
    """The pickle, and the Python version that it needs, if it needs one."""
    file = io.BytesIO()
    pickler = _Pickler(file, modules)
    try:
        # The list has filled by the time that the pickler comes to it.
        pickler.dump((job, pickler.classes))
    except (pickle.PicklingError, TypeError) as error:
        raise JobDefinitionError(
            f"The job can't be sent to its tasks: {error}. Open files, locks and connections "
            "in a class's setup(), not in variables that its functions use."
        ) from None
    return file.getvalue(), "{}.{}".format(*sys.version_info) if pickler.holds_bytecode else ""
