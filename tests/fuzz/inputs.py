"""Strategies for text that is nearly right, and for damage to bytes."""

from hypothesis import settings
from hypothesis import strategies as st

fewer = settings(max_examples=settings().max_examples // 5)
"""For a test whose every example runs a job or calls a cluster."""

NUMBERS = ["0", "1", "2", "-1", "1.5", "1e9", "inf", "nan", "٣", "²", "0x10", "1_0"]
NUMBERS += [str(n) for n in (2**31, 2**32, 2**63 - 1, 2**63, 2**64, 10**17, 10**400)] + ["9" * 5000]
ODD = ["", " ", "\t", "\n", "\0", "é", "\udc80", "true", "null", "'", '"', "\\", "%", "/", ".."]


def spliced(pieces, most=8):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


values = st.sampled_from(NUMBERS + ODD) | spliced(NUMBERS + ODD, 3) | st.text(max_size=5)


@st.composite
def _damage(draw):
    kind = draw(st.sampled_from(["flip", "overwrite", "cut", "drop", "insert", "copy"]))
    # Headers, footers and indexes are at the ends.
    places = st.integers(-80, 80) | st.integers(0, 1 << 20)
    filling = draw(st.binary(min_size=1, max_size=8) | st.sampled_from([bytes(512), b"\xff" * 8]))
    return kind, draw(places), draw(places), filling


damages = st.lists(_damage(), min_size=1, max_size=3)


def damaged(data, steps):
    for kind, at, other, filling in steps:
        if not data:
            break
        at, other = at % len(data), other % len(data)
        head, size = data[:at], len(filling)
        data = {
            "flip": head + bytes([data[at] ^ 1 << other % 8]) + data[at + 1 :],
            "overwrite": (head + filling + data[at + size :])[: len(data)],
            "cut": head,
            "drop": head + data[at + size :],
            "insert": head + filling + data[at:],
            "copy": (head + data[other : other + size] + data[at + size :])[: len(data)],
        }[kind]
    return data
