"""Hadoop's glob patterns: `*`, `?`, `[a-c]`, `[^a]`, `{a,b}`, and `\\` to take the next as is."""

import re
from collections.abc import Callable
from fnmatch import translate
from itertools import pairwise

from pyhdfs_lite.errors import InvalidPathError

_MAX_ALTERNATIVES = 10_000
_TOKEN = re.compile(r"\\.|\[[!^]?\]?[^\]/]*\]|.", re.DOTALL)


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
