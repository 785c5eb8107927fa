"""Importing a job's file, on the client and in tasks, without running its `main()` again."""

from __future__ import annotations

import ast
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from mrcluster.job.errors import JobDefinitionError

OUR_FOLDERS = tuple(f"{Path(__file__).parents[2] / name}/" for name in ("mrcluster", "pyhdfs_lite"))
_loading = ContextVar("loading", default=False)


@dataclass(frozen=True)
class Origin:
    path: Path
    name: str
    """The job's variable. Empty if the file only holds code that the pickled job loads."""
    modules: frozenset[str] = frozenset()
    """What importing the file brought in, which covers imports by computed name."""


def is_loading() -> bool:
    return _loading.get()


def refuse_while_loading(method: str) -> None:
    if is_loading():
        raise JobDefinitionError(
            f"The job's file calls {method}() when it is imported. "
            'Put that call under `if __name__ == "__main__":`.'
        )


@contextmanager
def loading() -> Iterator[None]:
    token = _loading.set(True)
    try:
        yield
    finally:
        _loading.reset(token)


class _FreshLoader(SourceFileLoader):
    """Skips the bytecode cache, which misses an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def add_to_path(folder: Path) -> None:
    """After the standard library, which a neighbour named `random.py` must not replace."""
    if str(folder) not in sys.path:
        libraries = (i for i, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(libraries, len(sys.path)), str(folder))


def _is_free(name: str, path: Path) -> bool:
    if name in sys.modules or not name.isidentifier():
        return getattr(sys.modules.get(name), "__file__", None) == str(path)
    return getattr(importlib.util.find_spec(name), "origin", None) == str(path)


def import_file(path: Path) -> ModuleType:
    """The module has the same name in every task, so its classes can be pickled as values."""
    add_to_path(path.parent)
    name = path.stem if _is_free(path.stem, path) else "__job__"
    loader = _FreshLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with loading():
        loader.exec_module(module)
    return module


def origin_in_main(job: object) -> Origin | None:
    """Where importing the running script would find this job, if it would."""
    main = vars(sys.modules["__main__"])
    path = Path(main.get("__file__", ""))
    if path.suffix != ".py" or not path.is_file() or main.get("__package__"):
        return None
    for statement in ast.parse(path.read_bytes()).body:
        match statement:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                if main.get(name) is job:
                    return Origin(path.resolve(), name, frozenset(sys.modules))
    return None


def users_traceback(error: BaseException) -> str:
    """The traceback without the frames of the engine and of the import machinery."""
    summary = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = summary
    while link:
        link.stack[:] = [
            f for f in link.stack if not f.filename.startswith((*OUR_FOLDERS, "<frozen "))
        ]
        link = link.__cause__ or link.__context__
    return "".join(summary.format())
