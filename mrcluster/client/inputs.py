"""From the paths that the user gives to the files that a job reads, in order."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from mrcluster.api.job import FilePath
from mrcluster.client.places import Place, as_local, place_of
from mrcluster.client.site import Site
from mrcluster.client.trees import Entry, LocalTree, StoreTree, Tree, UrlTree
from mrcluster.job.errors import InputError, SettingError
from mrcluster.job.settings import JobSettings
from mrcluster.proto.task_pb2 import InputFile
from pyhdfs_lite import globs

Paths = FilePath | Iterable[FilePath]
Inputs = Paths | Mapping[str, Paths]
"""For a job with named sources, a mapping from each name to its paths."""


class LocalInputError(InputError):
    """A plain path is not in the store, and is on this machine."""


def find_inputs(
    site: Site,
    inputs: Inputs,
    sources: Collection[str],
    settings: JobSettings,
    notify: Callable[[str], object] = lambda _: None,
) -> list[InputFile]:
    """Sources come in the order in which the job declares them, and paths in the order given."""
    files: list[InputFile] = []
    for source, paths in _by_source(inputs, sources).items():
        found = _Finder(site, settings.recursive, notify).find(paths)
        for file in found:
            file.source, file.block_size = source, settings.block_size or file.block_size
        files += found
    return files


def _by_source(inputs: Inputs, sources: Collection[str]) -> dict[str, list[FilePath]]:
    named = dict(inputs) if isinstance(inputs, Mapping) else {"": inputs}
    if not sources and set(named) != {""}:
        raise SettingError("This job has no named sources. Give it a path, or a list of paths.")
    if sources and set(named) != set(sources):
        faults = [f"{name} is missing" for name in sources if name not in named]
        faults += [
            f"{name} is unknown" if name else "a path has none of the names"
            for name in named
            if name not in sources
        ]
        raise SettingError(
            f"This job's inputs are named, and {', '.join(faults)}. "
            f"Give {' '.join(f'{name}=PATH' for name in sources)}, "
            "or from Python a dict with those keys."
        )
    return {
        name: [paths] if isinstance(paths := named[name], str | os.PathLike) else list(paths)
        for name in sources or [""]
    }


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", ".")) and name not in (".", "..")


def _is_wanted(path: str, pattern: str) -> bool:
    """A hidden name counts only where the pattern spells out its `_` or `.`."""
    asked = [part for part in pattern.split("/") if _is_hidden(part)]
    return all(
        any(name == part or fnmatchcase(name, part) for part in asked)
        for name in filter(_is_hidden, path.split("/"))
    )


class _Finder:
    def __init__(self, site: Site, recursive: bool, notify: Callable[[str], object]) -> None:
        self._site, self._recursive, self._notify = site, recursive, notify
        self._local = LocalTree(site.block_size)

    def find(self, paths: list[FilePath]) -> list[InputFile]:
        if not paths:
            raise InputError("The job was given no input. Name a file, a folder or a glob.")
        matches = [match for path in paths for match in self._matches(path)]
        # A shell turns `out/*` into every name, with `_SUCCESS` and `_bad` among them.
        in_plain_sight = {os.path.dirname(e.path) for _, e in matches if not _is_hidden(e.name)}
        files: dict[Hashable, InputFile] = {}
        repeats = 0
        for tree, top in matches:
            if _is_hidden(top.name) and os.path.dirname(top.path) in in_plain_sight:
                self._notify(f"Skipping {top.path}: names that start with _ or . are hidden.")
                continue
            for entry in self._files_at(tree, top, ()):
                key = type(tree), tree.identity(entry)
                if key in files:
                    repeats += 1
                else:
                    files[key] = tree.input_file(entry)
        if repeats:
            self._notify(f"The inputs overlap in {repeats:,} places. Each file is read once.")
        if not files:
            shown = ", ".join(str(place_of(path, self._site.embedded)) for path in paths[:5])
            raise InputError(
                f"There are no input files in {shown}. Names that start with _ or . don't count. "
                "Put the data there, or name another input."
            )
        return list(files.values())

    def _matches(self, given: FilePath) -> Sequence[tuple[Tree, Entry]]:
        place = place_of(given, self._site.embedded)
        tree: Tree
        if place.kind == "url":
            tree = UrlTree(place.path, self._site.block_size)
            pattern = tree.path
        elif place.kind == "store":
            tree, pattern = StoreTree(self._site.store), place.path
        else:
            tree, pattern = self._local, place.path
        if found := [(tree, each) for each in tree.glob(pattern) if _is_wanted(each.path, pattern)]:
            return found
        if isinstance(given, str) and "," in given and "{" not in given and place.kind != "url":
            # Hadoop's way to list several.
            return [match for part in given.split(",") if part for match in self._matches(part)]
        raise self._missing(place)

    def _missing(self, place: Place) -> InputError:
        problem = "matches no files" if globs.has_magic(str(place)) else "does not exist"
        if place.kind == "url":
            return InputError(f"The input {place} {problem}. Check the address.")
        if place.kind == "local":
            return InputError(f"The input {place} {problem} on this machine. Check the path.")
        path = self._site.store.absolute(place.path)
        missing = f"The input {path} {problem} in the store"
        if self._local.glob(place.path):
            return LocalInputError(
                f"{missing}, where plain paths are. To read it from this machine, "
                f"write {as_local(place.path)}"
            )
        return InputError(f"{missing}. Look for it with `dfs ls`, or copy it in with `dfs put`.")

    def _files_at(self, tree: Tree, entry: Entry, above: tuple[Hashable, ...]) -> Iterator[Entry]:
        if not entry.is_dir:
            yield entry
            return
        if (identity := tree.identity(entry)) in above:
            raise InputError(f"{entry.path} links to a folder that holds it. Remove the link.")
        visible = [each for each in tree.children(entry.path) if not _is_hidden(each.name)]
        visible.sort(key=lambda each: each.name)
        folders = [each for each in visible if each.is_dir]
        if 0 < len(folders) < len(visible) and not self._recursive:
            raise InputError(
                f"{entry.path} holds both files and folders, such as {folders[0].name}, which is "
                "often a copy nested by mistake. Add --recursive to read them all, or name the "
                "files that you want."
            )
        for each in visible:
            yield from self._files_at(tree, each, (*above, identity))
