"""Hadoop's glob patterns: `*`, `?`, `[a-c]`, `[^a]`, `{a,b}`, and `\\` to take the next as is."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

from pyhdfs_lite.errors import InvalidPathError

_MAX_ALTERNATIVES = 10_000
_TOKEN = re.compile(r"\\.|\[[!^]?\]?[^\]/]*\]|.", re.DOTALL)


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
    done, pending = [], [pattern]
    while pending:
        text = pending.pop()
        if cuts := _innermost_group(text):
            options = [text[a + 1 : b] for a, b in pairwise(cuts)]
            pending += [text[: cuts[0]] + option + text[cuts[-1] + 1 :] for option in options]
        else:
            done.append(text)
        if len(done) + len(pending) > _MAX_ALTERNATIVES:
            raise InvalidPathError(
                pattern, f"A glob is limited to {_MAX_ALTERNATIVES} alternatives"
            )
    return sorted(set(done))


def _innermost_group(text: str) -> list[int]:
    cuts: list[int] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            cuts = [token.start()]
        elif cuts and token[0] in (",", "}"):
            cuts.append(token.start())
            if token[0] == "}":
                return cuts
    return []


def matcher(pattern: str) -> Callable[[str], object]:
    """A test of one name against a pattern that has no braces or slashes."""

    def token(text: str) -> str:
        if len(text) == 2 and text[0] == "\\":
            return f"[{text[1]}]" if text[1] in "*?[" else text[1]
        return "[!" + text[2:] if text.startswith("[^") else text

    return re.compile(translate("".join(map(token, _TOKEN.findall(pattern))))).match
