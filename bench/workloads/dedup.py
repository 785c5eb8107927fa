"""Drop the repeats from 3 million JSON Lines events, of which a third are repeats."""

import json
import random
from pathlib import Path
from typing import Any

from bench import digest, inputs, tables
from bench.harness import Bench
from bench.measure import CORES
from bench.systems import dask, duckdb, ours, spark
from bench.workloads.csv_totals import SCHEMA

SQL = """
    SELECT DISTINCT ON ("order") * FROM read_ndjson({0}, columns={{"order": 'BIGINT',
        customer: 'BIGINT', product: 'VARCHAR', day: 'VARCHAR', cents: 'BIGINT'}})
"""


def canonical(event: object) -> bytes:
    return json.dumps(event, sort_keys=True).encode() + b"\n"


def make_events(path: Path, count: int) -> str:
    distinct = [canonical(order._asdict()) for order in tables.orders(count - count // 3)]
    chance = random.Random(6)
    lines = distinct + chance.choices(distinct, k=count // 3)
    chance.shuffle(lines)
    with path.open("wb") as file:
        file.writelines(lines)
    return digest.of_lines(distinct)


def read_events(output: Path) -> str:
    return digest.of_lines(canonical(json.loads(line)) for line in digest.read_lines(output))


def spark_dataframe(session: Any, events: str, output: str) -> None:
    session.read.json(events, SCHEMA).dropDuplicates(["order"]).write.json(output)


def dask_dataframe(client: Any, events: str, output: str) -> None:
    import dask.dataframe as dd

    frame = dd.read_json(events, lines=True, blocksize=32 << 20)
    frame.drop_duplicates(subset=["order"], split_out=CORES).to_json(output)


def run(bench: Bench) -> None:
    events = inputs.cached(bench, "events.jsonl", make_events, bench.scaled(3_000_000))
    table = bench.table(f"De-duplicate JSON Lines, {events.size}", events.expected, read_events)
    with ours.cluster(bench) as cluster:
        table.add("mrcluster", cluster.job("dedup.py", cluster.put(events.path)))
    with spark.start(bench) as session:
        table.add("Spark DataFrame", session.job(spark_dataframe, events.path), "spark")
    with dask.start(bench) as session:
        table.add("Dask DataFrame", session.job(dask_dataframe, events.path), "dask")
    table.add("DuckDB", duckdb.job(SQL, events.path, options="FORMAT json"), "duckdb")
    table.compare("Spark DataFrame", "mrcluster", at_least=2)
    table.compare("Dask DataFrame", "mrcluster", at_least=2)
    table.compare("DuckDB", "mrcluster")
