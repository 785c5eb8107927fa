"""Hadoop's glob patterns: `*`, `?`, `[a-c]`, `[^a]`, `{a,b}`, and `\\` to take the next as is."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, Protocol, TypeVar

from pyhdfs_lite.errors import InvalidPathError

_MAX_ALTERNATIVES = 10_000
# No set is longer than a name may be, so a run of unclosed brackets is read in linear time.
_TOKEN = re.compile(r"\\.|\[[!^]?+(?:\\.|[^/])(?:\\.|[^\]/]){0,255}+\]|.", re.DOTALL)
_RANGE = re.compile(r"(\\.|.)(?:-(\\.|.))?", re.DOTALL)


class _Entry(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def is_dir(self) -> bool: ...


E = TypeVar("E", bound=_Entry)


def find(
    pattern: str,
    start: Callable[[str], tuple[E, Iterable[str]]],
    look_up: Callable[[list[str]], Sequence[E | None]],
    listdir: Callable[[str], Iterable[E]],
) -> list[E]:
    """What matches in some tree, by path. At each level, a name that exists beats a pattern.

    `start` gives the folder that a path begins in, and the names that follow.
    """
    found = {}
    for plain in filter(None, expand_braces(pattern)):
        top, names = start(plain)
        matches = [top]
        for name in names:
            folders, matches = [each.path for each in matches if each.is_dir], []
            literals = look_up([posixpath.join(folder, name) for folder in folders])
            fits = matcher(name)
            for folder, literal in zip(folders, literals, strict=True):
                if literal:
                    matches.append(literal)
                elif has_magic(name):
                    matches += (e for e in listdir(folder) if fits(posixpath.basename(e.path)))
        found.update({each.path: each for each in matches})
    return [found[path] for path in sorted(found)]


class LocalEntry(NamedTuple):
    path: str
    is_dir: bool


def find_local(pattern: str) -> list[LocalEntry]:
    """What matches on this machine."""

    def start(plain: str) -> tuple[LocalEntry, Iterable[str]]:
        return LocalEntry("/" * plain.startswith("/"), True), filter(None, plain.split("/"))

    def look_up(paths: list[str]) -> list[LocalEntry | None]:
        return [LocalEntry(p, os.path.isdir(p)) if os.path.lexists(p) else None for p in paths]

    literal = look_up([pattern])[0]
    return [literal] if literal else find(pattern, start, look_up, list_local)


def list_local(folder: str) -> list[LocalEntry]:
    with os.scandir(folder or ".") as entries:
        return [LocalEntry(os.path.join(folder, e.name), os.path.isdir(e)) for e in entries]


def has_magic(text: str) -> bool:
    return not set("*?[{\\").isdisjoint(text)


def expand_braces(pattern: str) -> list[str]:
    """The patterns without braces that one with braces stands for. They may span slashes."""
    # For each brace that is open: its options, each a run of parts, each some alternatives.
    groups: list[list[list[list[str]]]] = [[[]]]

    def joined(runs: list[list[list[str]]]) -> list[str]:
        if sum(prod(map(len, run)) for run in runs) > _MAX_ALTERNATIVES:
            limit = f"A glob is limited to {_MAX_ALTERNATIVES:,} alternatives"
            raise InvalidPathError(pattern, limit)
        return ["".join(choice) for run in runs for choice in product(*run)]

    for token in _TOKEN.findall(pattern):
        if token == "{":
            groups.append([[]])
        elif token == "," and len(groups) > 1:
            groups[-1].append([])
        else:
            part = joined(groups.pop()) if token == "}" and len(groups) > 1 else [token]
            groups[-1][-1].append(part)
    # A brace that was never closed is text, and so are its commas.
    [parts] = groups[0]
    for group in groups[1:]:
        for number, run in enumerate(group):
            parts += [["," if number else "{"], *run]
    return sorted(set(joined([parts])))


def matcher(pattern: str) -> Callable[[str], object]:
    """A test of one name against a pattern that has no braces or slashes."""
    pieces = [""]
    for token in _TOKEN.findall(pattern):
        if token == "*":
            pieces.append("")
        else:
            pieces[-1] += _one_character(token)
    first, *rest = pieces
    # What lies between two stars takes its first place for good, so that nothing backtracks.
    starred = [f"(?>.*?{piece})" for piece in rest[:-1]] + [f".*{piece}" for piece in rest[-1:]]
    return re.compile(first + "".join(starred), re.DOTALL).fullmatch


def _one_character(token: str) -> str:
    if token == "?":
        return "."
    if len(token) == 1 or token[0] == "\\":
        return re.escape(token[-1])
    negated = token[1] in "!^"
    ends = [(a[-1], (b or a)[-1]) for a, b in _RANGE.findall(token[1 + negated : -1])]
    ranges = "".join(f"{re.escape(a)}-{re.escape(b)}" for a, b in ends if a <= b)
    among = f"[{ranges}]" if ranges else "(?!)"
    return f"(?!{among})." if negated else among
