"""What the stored cluster holds. `make.py` puts it there, and `test_stored.py` expects it."""

from pathlib import Path

ARCHIVE = Path(__file__).with_name("version-1.tar.xz")
USER = "tester"
SETTINGS = {"dfs.blocksize": "80K", "store.trash_minutes": "10080", "engine.history_jobs": "50"}
NODES = ("node1", "node2")
BACKUP = "namespace.backup"


def _lines(word, count):
    return "".join(f"{word} {number % 10}\n" for number in range(count)).encode()


FIRST_PART, SECOND_PART = _lines("first", 12_000), _lines("second", 10)
FILES = {
    "/data/blocks": _lines("block", 30_000),
    "/data/small": _lines("small", 20),
    "/data/empty": b"",
    "/data/appended": FIRST_PART + SECOND_PART,
    "/data/replaced": b"new\n",
    "/data/naïve [1]/文件": bytes(range(256)),
}
ATTRIBUTES = {"replication": 1, "modified_ms": 10**12, "mode": 0o640, "owner": "o", "group": "g"}
"""Of `/data/replaced`."""
TRASH = {"/data/replaced": b"old\n", "/removed/file": _lines("removed", 9_000)}

JOB = """\
import time

from mrcluster import Job, reducers


def words(offset, line, context):
    context.counter("own", "lines").increment()
    if offset == 0:
        print("first line:", line)
    if context.params.get("mode") == "fail":
        raise ValueError("on purpose")
    if context.params.get("mode") == "sleep":
        time.sleep(3600)
    yield line.split()[0], 1


job = Job(words, reducer=reducers.Sum)
"""
