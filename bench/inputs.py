"""Seeded inputs, made once and kept, each with the digest of the right answer.

An answer follows from what was drawn, or is worked out in plain Python. It never comes from one
of the systems that are timed.
"""

import gzip
import shutil
import string
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import click
import numpy as np

from bench import digest
from bench.harness import Bench

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
SCRIPTS = [
    {ord(letter): first + place for place, letter in enumerate(string.ascii_lowercase)}
    for first in (0x00E0, 0x03B1, 0x0430, 0x30A2)  # Accented Latin, Greek, Cyrillic, katakana.
]


@dataclass(frozen=True)
class Input:
    path: Path
    expected: str

    @property
    def size(self) -> str:
        return size_name(sum(path.stat().st_size for path in digest.data_files(self.path)))


def size_name(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >= 1 << shift:
            return f"{round(size / (1 << shift), 1):g} {unit}"
    return f"{size} bytes"


def cached(bench: Bench, name: str, make: Callable[[Path, int], str], size: int) -> Input:
    """`make(path, size)` writes a file or a folder, and returns the digest of the answer."""
    folder = bench.data / f"{name}-{size}"
    path, answer = folder / name, folder / "expected"
    if not answer.exists():
        print(f"Making {path} ...", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        answer.write_text(make(path, size))
    return Input(path, answer.read_text())


def text(bench: Bench, full_size: int = 1 << 30) -> Input:
    """Lines of the GNU Collaborative International Dictionary of English, and their word count."""
    return cached(bench, "text.txt", _make_text, bench.scaled(full_size))


def foreign_text(bench: Bench, size: int) -> Input:
    """The same lines, respelt in four scripts of two or three bytes a letter."""
    return cached(bench, "foreign.txt", partial(_make_text, scripts=SCRIPTS), size)


def random_bytes(bench: Bench, size: int) -> Input:
    return cached(bench, "random.bin", _make_random_bytes, size)


def small_files(bench: Bench, full_count: int) -> Input:
    """A folder of files of 4 KiB."""
    return cached(bench, "small", _make_small_files, bench.scaled(full_count))


def _make_text(path: Path, size: int, scripts: Sequence[dict[int, int]] = ()) -> str:
    if not DICTIONARY.exists():
        raise click.ClickException(f"The text comes from {DICTIONARY}: apt install dict-gcide")
    # With only printable ASCII, every system's idea of a word is the same.
    lines = [
        line + b"\n"
        for line in gzip.decompress(DICTIONARY.read_bytes()).splitlines()
        if line.isascii() and line.decode().isprintable()
    ]
    lines = lines[:: max(1, (1 << 25) // size)]  # A small text needs few to draw from.
    if scripts:
        lines = [line.decode().translate(to).encode() for line, to in zip(lines, cycle(scripts))]
    lengths = np.array([len(line) for line in lines])
    random, times_drawn = np.random.default_rng(1), np.zeros(len(lines), np.int64)
    with path.open("wb") as file:
        while (room := size - file.tell()) > 0:
            drawn = random.integers(len(lines), size=1 << 20)
            drawn = drawn[: np.searchsorted(lengths[drawn].cumsum(), room) + 1]
            file.write(b"".join([lines[index] for index in drawn.tolist()]))
            times_drawn += np.bincount(drawn, minlength=len(lines))
    counts: Counter[bytes] = Counter()
    for line, times in zip(lines, times_drawn.tolist(), strict=True):
        for word in line.split() if times else ():
            counts[word] += times
    return digest.of_lines(b"%b\t%d\n" % pair for pair in counts.items())


def _make_random_bytes(path: Path, size: int) -> str:
    random = np.random.default_rng(2)
    with path.open("wb") as file:
        while room := size - file.tell():
            file.write(random.bytes(min(room, 1 << 24)))
    return digest.in_order(path)


def _make_small_files(path: Path, count: int) -> str:
    random = np.random.default_rng(3)
    path.mkdir()
    for number in range(count):
        (path / f"{number:06}.bin").write_bytes(random.bytes(4096))
    return digest.in_order(path)
