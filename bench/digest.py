"""Short stand-ins for large outputs, to compare them with the expected ones."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import xxhash


def data_files(output: Path) -> list[Path]:
    """A file, or the files below a folder in order of name, without markers and checksums."""
    if output.is_file():
        return [output]
    return sorted(p for p in output.rglob("*") if p.is_file() and p.name[0] not in "._")


def read_lines(output: Path) -> Iterator[bytes]:
    for path in data_files(output):
        with path.open("rb") as file:
            yield from file


def of_lines(lines: Iterable[bytes]) -> str:
    """The same for the same lines in any order."""
    count = total = 0
    hashes = map(xxhash.xxh3_64_intdigest, lines)
    while some := list(islice(hashes, 1 << 16)):
        count, total = count + len(some), total + sum(some)
    return f"{count} lines, {total:x}"


def of_chunks(chunks: Iterable[bytes]) -> str:
    """The same for the same bytes, however they are cut."""
    size, state = 0, xxhash.xxh3_64()
    for chunk in chunks:
        size += len(chunk)
        state.update(chunk)
    return f"{size} bytes, {state.hexdigest()}"


def any_order(output: Path) -> str:
    return of_lines(read_lines(output))


def in_order(output: Path) -> str:
    def chunks() -> Iterator[bytes]:
        for path in data_files(output):
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    yield chunk

    return of_chunks(chunks())
