"""Totals, counts and a join over 256 MiB of events, beside DataFrames and DuckDB."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import digest, events, inputs
from bench.harness import Bench
from bench.systems import dask, duckdb, ours, spark

SCHEMA = (
    "time STRING, request STRING, user LONG, country STRING, url STRING, status LONG, bytes LONG, "
    "ms LONG, referrer STRING"
)
TOTALS = "SELECT url, sum(bytes) FROM {0} GROUP BY url"
PAIRS = "SELECT user, country, count(*) FROM {0} GROUP BY ALL"
JOIN = "SELECT request, name, bytes FROM {0} JOIN {1} USING (user)"
USERS = "(SELECT DISTINCT user, 'user-' || hex(user) AS name FROM events ORDER BY name)"
TAB_SEPARATED: dict[str, Any] = {"sep": "\t", "header": False}


def spark_totals(session: Any, log: str, output: str) -> None:
    frame = session.read.csv(log, SCHEMA, header=True)
    frame.groupBy("url").sum("bytes").write.csv(output, **TAB_SEPARATED)


def spark_pairs(session: Any, log: str, output: str) -> None:
    frame = session.read.json(log, "user LONG, country STRING")
    frame.groupBy("user", "country").count().write.csv(output, **TAB_SEPARATED)


def spark_join(session: Any, log: str, users: str, output: str) -> None:
    names = session.read.csv(users, "user LONG, name STRING", header=True)
    joined = session.read.csv(log, SCHEMA, header=True).join(names, "user")
    joined.select("request", "name", "bytes").write.csv(output, **TAB_SEPARATED)


def dask_totals(frames: Any, log: str, output: str) -> None:
    frame = frames.read_csv(log, usecols=["url", "bytes"], blocksize=dask.BLOCK_BYTES)
    frame.groupby("url").sum().to_csv(output, **TAB_SEPARATED)


def dask_pairs(frames: Any, log: str, output: str) -> None:
    frame = frames.read_json(log, lines=True, blocksize=dask.BLOCK_BYTES, convert_dates=False)
    frame.groupby(["user", "country"]).size().to_frame().to_csv(output, **TAB_SEPARATED)


def dask_join(frames: Any, log: str, users: str, output: str) -> None:
    columns = ["request", "user", "bytes"]
    frame = frames.read_csv(log, usecols=columns, blocksize=dask.BLOCK_BYTES)
    joined = frame.merge(frames.read_csv(users), on="user")
    joined[["request", "name", "bytes"]].to_csv(output, index=False, **TAB_SEPARATED)


def run(bench: Bench) -> None:
    size = bench.scaled(256 << 20)
    csv, jsonl = events.log(bench, "csv", size), events.log(bench, "jsonl", size)
    users = bench.scratch / "users.csv"
    events.copy(events.log(bench, "parquet", size), USERS, users, "FORMAT csv")
    cases: list[tuple[str, str, str, list[Path], Any, Any]] = [
        ("CSV totals, batch mapper", "totals", TOTALS, [csv], spark_totals, dask_totals),
        ("JSON Lines counts, batch mapper", "pairs", PAIRS, [jsonl], spark_pairs, dask_pairs),
        ("CSV join, plain Python", "join", JOIN, [csv, users], spark_join, dask_join),
    ]
    grid = f"Beside DataFrames, {inputs.size_name(size)}"
    with (
        ours.cluster(bench) as cluster,
        spark.start(bench) as on_spark,
        dask.start(bench) as on_dask,
    ):
        stored = {path: cluster.put(path) for path in (csv, jsonl, users)}
        for title, job, query, paths, by_spark, by_dask in cases:
            answer = partial(events.answer, bench, query.format("events", USERS), size)
            table = bench.table(title, answer, digest.any_order, grid)
            sources = [f"users={stored[users]}", f"events={stored[csv]}"]
            arguments = sources if users in paths else [stored[paths[0]]]
            table.add("mrcluster", cluster.job(f"frames.py:{job}", *arguments))
            table.add("Spark", on_spark.job(by_spark, *paths), "spark")
            table.add("Dask", on_dask.job(by_dask, *paths), "dask")
            table.add("DuckDB", duckdb.job(query, *paths), "duckdb")
            for peer in ("Spark", "Dask", "DuckDB"):
                table.compare(peer, "mrcluster")
