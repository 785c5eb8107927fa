"""Which of the user's own modules a job imports, and which installed ones."""

from __future__ import annotations

import ast
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

_ENGINE = {"mrcluster", "pyhdfs_lite", "__main__", "__job__"}


class Modules:
    """Follows imports through local source files, without running any of them."""

    def __init__(self) -> None:
        self.local: dict[str, Path] = {}
        """Source files by their path in the archive."""
        self.installed: set[str] = set()
        self._seen: set[tuple[str, bool]] = set()
        folders = [sysconfig.get_path("stdlib"), site.getusersitepackages()]
        self._libraries = [Path(folder).resolve() for folder in folders + site.getsitepackages()]

    def add_file(self, path: Path, name: str, package: str = "", required: bool = True) -> None:
        self.local[name] = path
        try:
            tree = ast.parse(path.read_bytes())
        except SyntaxError:
            return  # It is reported if and when the job imports it.
        for imported, certain in _imports(tree, package, required):
            self.add(imported, certain)

    def add(self, name: str, required: bool = True) -> None:
        top = name.partition(".")[0]
        if (name, required) in self._seen or top in _ENGINE or top in sys.stdlib_module_names:
            return
        self._seen.add((name, required))
        if parent := name.rpartition(".")[0]:
            self.add(parent, required)
        path, _ = _locate(name)
        if path is None:
            return
        if path.suffix != ".py" or self._is_installed(path):
            if required:
                self.installed.add(top)
        elif path.name == "__init__.py":
            self.add_file(path, f"{name.replace('.', '/')}/__init__.py", name, required)
        else:
            self.add_file(path, f"{name.replace('.', '/')}.py", parent, required)

    def _is_installed(self, path: Path) -> bool:
        return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or any(
            map(path.resolve().is_relative_to, self._libraries)
        )


def _locate(name: str) -> tuple[Path | None, list[str]]:
    """A module's file, and the folders that hold its submodules."""
    if name in sys.modules:
        known = getattr(sys.modules[name], "__dict__", {})
        file, folders = known.get("__file__"), known.get("__path__")
    else:
        parent, _, last = name.rpartition(".")
        spec = PathFinder.find_spec(last, _locate(parent)[1]) if parent else find_spec(name)
        file, folders = (spec.origin, spec.submodule_search_locations) if spec else (None, None)
    return Path(file) if file and Path(file).is_file() else None, list(folders or ())


def _imports(node: ast.AST, package: str, certain: bool) -> Iterator[tuple[str, bool]]:
    """Each imported name, and whether the job surely needs it."""
    match node:
        case ast.Import(names=names):
            yield from ((alias.name, certain) for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level) if package or not level:
            try:
                base = resolve_name("." * level + (module or ""), package)
            except ImportError:
                return
            yield base, certain
            yield from ((f"{base}.{alias.name}", certain) for alias in names)
        case ast.If() | ast.Try() | ast.FunctionDef(name="main"):
            certain = False
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _imports(child, package, certain)
