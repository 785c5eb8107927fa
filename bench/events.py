"""A web server's log, of about 170 bytes an event, in five formats, and answers about it in SQL.

DuckDB works out the answers, from the Parquet copy.
"""

import gzip
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from bench import digest, inputs
from bench.harness import Bench
from bench.systems.duckdb import TAB_SEPARATED, literal

EVENT_BYTES = 170
GZIP_FILES, SMALL_FILES = 16, 5000
BATCH_EVENTS = 250_000
SECTIONS = ["books", "garden-and-outdoor", "electronics", "toys-and-games", "kitchen", "clothing"]


def log(bench: Bench, form: str, size: int) -> Path:
    """The events that take `size` bytes as `text`; or those as gzip, files, csv, jsonl, parquet."""
    count = max(1, size // EVENT_BYTES)

    def make(path: Path, count: int) -> str:
        if form == "parquet":
            _write_parquet(path, count)
        elif form in ("gzip", "files"):
            files = GZIP_FILES if form == "gzip" else min(SMALL_FILES, size // 200 + 1)
            _cut(log(bench, "text", size), path, files, ".log.gz" if form == "gzip" else ".log")
        else:
            options = {"text": TAB_SEPARATED, "csv": "FORMAT csv", "jsonl": "FORMAT json"}[form]
            copy(log(bench, "parquet", size), "FROM events", path, options)
        return ""

    return inputs.cached(bench, f"events.{form}".replace(".gzip", "-gzipped"), make, count).path


def answer(bench: Bench, query: str, size: int) -> str:
    """The digest of a query's rows, as lines of tab-separated text."""
    events = log(bench, "parquet", size)
    kept = events.with_name(f"answer-{xxhash.xxh3_64_hexdigest(query.encode())}")
    if not kept.exists():
        copy(events, query, rows := bench.scratch / "answer", TAB_SEPARATED)
        kept.write_text(digest.any_order(rows))
        rows.unlink()
    return kept.read_text()


def copy(events: Path, query: str, to: Path, options: str) -> None:
    import duckdb

    with duckdb.connect() as connection:
        connection.sql("SET enable_progress_bar = false")
        connection.read_parquet(str(events)).create_view("events")
        connection.sql(f"COPY ({query}) TO {literal(str(to))} ({options})")


def _cut(text: Path, folder: Path, files: int, suffix: str) -> None:
    folder.mkdir()
    size = text.stat().st_size
    with text.open("rb") as source:
        for number in range(files):
            part = source.read(max(0, size * (number + 1) // files - source.tell() - 1))
            part += source.readline()
            (folder / f"{number:04}{suffix}").write_bytes(
                gzip.compress(part, compresslevel=1) if suffix.endswith(".gz") else part
            )


def _write_parquet(path: Path, count: int) -> None:
    batches = _draw(count)
    first = next(batches)
    with pq.ParquetWriter(path, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)


def _draw(count: int) -> Iterator[pa.Table]:
    """There is a user for every 20 events, and a page for every 50. Some are far more active."""
    random = np.random.default_rng(7)

    def skewed(choices: int, size: int) -> np.ndarray:
        return (choices * random.random(size) ** 2).astype(np.int64)

    urls = pa.array(
        f"https://shop.example.com/catalogue/{SECTIONS[page % 6]}/shelf-{page % 997}"
        f"/item-{page * 2654435761 % (1 << 32):08x}/reviews/newest-first"
        for page in range(count // 50 + 1)
    )
    countries = pa.array(a + b for a in "ABCDEFGHIJ" for b in "KLMNOPQRSTUVWXYZ")
    referrers = pa.array(["direct", *(f"site-{number}.example.org" for number in range(1000))])
    for start in range(0, count, BATCH_EVENTS):
        size = min(BATCH_EVENTS, count - start)
        month_ms = np.arange(start, start + size) * (30 * 86_400_000) // count
        times = pa.array(np.datetime64("2026-03-01", "ms") + month_ms).cast(pa.string())
        requests = np.frombuffer(random.bytes(8 * size).hex().encode(), "S16").copy()
        retried = np.flatnonzero(random.random(size) < 0.02)
        requests[retried] = requests[retried - 1]
        referred = random.random(size) < 0.1
        yield pa.table(
            {
                "time": pc.replace_substring(times, " ", "T"),
                "request": pa.array(requests).cast(pa.string()),
                "user": 1_000_000 + 7 * skewed(count // 20 + 1, size),
                "country": countries.take(skewed(len(countries), size)),
                "url": urls.take(skewed(len(urls), size)),
                "status": random.choice([200, 304, 404, 500], size, p=[0.8, 0.12, 0.06, 0.02]),
                "bytes": random.lognormal(9, 1, size).astype(np.int64),
                "ms": random.lognormal(4, 1, size).astype(np.int64),
                "referrer": referrers.take(referred * (1 + skewed(1000, size))),
            }
        )
