"""Numbers, times and other people's text, as a terminal shows them."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else "{} h {} min".format(*divmod(minutes, 60))


def size(size_bytes: int) -> str:
    power = max(size_bytes.bit_length() - 1, 0) // 10
    return f"{size_bytes / 1024**power:.1f} {' KMGTPE'[power]}iB" if power else f"{size_bytes} B"


def printable(text: str) -> str:
    """One line, in which control characters can't steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
