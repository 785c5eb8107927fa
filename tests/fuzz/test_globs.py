"""Globs, beside a matcher that is built from the pattern's parts and so parses nothing."""

from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyhdfs_lite import globs, paths
from pyhdfs_lite.errors import InvalidPathError
from tests.fuzz.inputs import spliced

LETTERS = "ab-!^,*?[]{}\\\n"
NAMES = ["".join(name) for size in (1, 2) for name in product(LETTERS, repeat=size)]
NAMES += ["aab", "aba", "a,b", "abab", "{a}", "[a]"]


def one_of(letters):
    """A part is its text, and a function from a name to what may be left of it afterwards."""
    return lambda name: {name[1:]} if name and name[0] in letters else set()


def in_turn(parts):
    def rests(name):
        left = {name}
        for _, part in parts:
            left = {rest for each in left for rest in part(each)}
        return left

    return "".join(text for text, _ in parts), rests


def either(parts):
    text = "{" + ",".join(text for text, _ in parts) + "}"
    return text, lambda name: {rest for _, part in parts for rest in part(name)}


ATOMS = [(letter, one_of(letter)) for letter in "ab-!^\n"]
ATOMS += [(f"\\{letter}", one_of(letter)) for letter in LETTERS]
ATOMS += [("?", one_of(LETTERS)), ("*", lambda name: {name[n:] for n in range(len(name) + 1)})] * 4
ATOMS += [(f"[{each}]", one_of(each)) for each in ("a", "ab", "*?", "{,", "}", "[", "]a", "a-")]
ATOMS += [("[a-b]", one_of("ab")), ("[\\]a]", one_of("]a")), ("[a\\-b]", one_of("a-b"))]
ATOMS += [(f"[{no}a]", one_of(LETTERS[1:])) for no in "!^"]
patterns = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(
        lambda join, parts: join(parts),
        st.sampled_from([in_turn, either]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=6,
)


def matching(pattern, names):
    tests = [globs.matcher(plain) for plain in globs.expand_braces(pattern)]
    return {name for name in names if any(fits(name) for fits in tests)}


@given(patterns)
def test_a_pattern_matches_what_its_parts_do(pattern):
    text, rests = pattern
    assert matching(text, NAMES) == {name for name in NAMES if "" in rests(name)}


@pytest.mark.filterwarnings("error")
@given(spliced([*LETTERS, "&&", "--", "||", "~~", "[^", "z-a", "é", "\0"], 14))
def test_any_text_is_a_pattern_and_matches_itself_when_escaped(text):
    matching(text, NAMES[:20])
    escaped = "".join(f"\\{letter}" for letter in text)
    assert matching(escaped, [text, *NAMES]) == {text}


@pytest.mark.parametrize(
    "pattern",
    ["*a" * 100 + "b", "[" * 7999, "{" * 4000 + "}" * 4000, "{a}" * 2600, "{a,b}" * 1600],
    ids=lambda pattern: pattern[:6],
)
def test_no_pattern_takes_for_ever(pattern):
    with suppress(InvalidPathError):
        assert not matching(pattern, ["a" * 255])


@given(spliced(["/", ".", "..", "a", "dfs:", "\0", "\udc80", "é" * 128, " "], 10))
def test_a_path_is_refused_or_has_one_normal_form(text):
    with suppress(InvalidPathError):
        normal = paths.normalise(text, "/user/me")
        names = normal.split("/")[1:]
        assert normal == "/" or all(n not in ("", ".", "..") and "\0" not in n for n in names)
        assert all(len(name.encode()) <= 255 for name in names)
        assert [normal] == [paths.normalise(normal)]
