"""Runs `MRJob` classes. A job's `import mrjob` gets the modules of `api`, never mrjob itself.

mrjob does not import on Python 3.12 or later, and a job needs only a small part of it.
"""

from __future__ import annotations

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from mrcluster.job.errors import JobDefinitionError

_MODULES = ("job", "step", "protocol", "compat", "util", "py2")


class _StandIn(MetaPathFinder, Loader):
    """Its modules have no file, so they are neither shipped nor asked of the workers."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != "mrjob":
            return None
        if module and module not in _MODULES:
            raise JobDefinitionError(
                f"`{name}` is not available. mrcluster has its own mrjob.{', .'.join(_MODULES)}."
            )
        return ModuleSpec(name, self, is_package=not module)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "mrjob":
            vars(module)["__version__"] = "0.7.4"
            for name in _MODULES:
                importlib.import_module(f"mrjob.{name}")
            return
        name = module.__name__.partition(".")[2]
        name = name if name in ("job", "step", "protocol") else "helpers"
        source = vars(importlib.import_module(f"{__name__}.api.{name}"))
        vars(module).update({k: v for k, v in source.items() if not k.startswith("__")})


def stand_in() -> None:
    if not any(isinstance(finder, _StandIn) for finder in sys.meta_path):
        sys.meta_path.insert(0, _StandIn())
