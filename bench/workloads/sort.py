"""Sort 10 million records of 100 bytes into one total order."""

from pathlib import Path
from typing import Any

import numpy as np

from bench import digest, inputs
from bench.harness import Bench
from bench.systems import dask, duckdb, hadoop, ours, spark

KEY_BYTES, RECORD_BYTES = 10, 100
LETTERS = np.frombuffer(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", np.uint8)
SQL = """
    SELECT * FROM read_csv({0}, columns={{key: 'VARCHAR', value: 'VARCHAR'}}, delim='\t',
                           quote='', escape='', header=false, auto_detect=false)
    ORDER BY key
"""


def make_records(path: Path, count: int) -> str:
    """Random keys, which at this length don't repeat, so that there is one right order."""
    random = np.random.default_rng(4)
    records = LETTERS[random.integers(len(LETTERS), size=(count, RECORD_BYTES), dtype=np.uint8)]
    records[:, KEY_BYTES], records[:, -1] = ord("\t"), ord("\n")
    records.tofile(path)
    order = records[:, :KEY_BYTES].copy().view(f"S{KEY_BYTES}").ravel().argsort()
    return digest.of_chunks(records[part].tobytes() for part in np.array_split(order, 100))


def spark_dataframe(session: Any, records: str, output: str) -> None:
    frame = session.read.text(records)
    frame.orderBy(frame.value.substr(1, KEY_BYTES)).write.text(output)


def dask_dataframe(frames: Any, records: str, output: str) -> None:
    frame = frames.read_csv(records, sep="\t", names=["key", "value"], dtype="string[pyarrow]")
    frame.sort_values("key").to_csv(output, sep="\t", header=False, index=False)


def run(bench: Bench) -> None:
    count = bench.scaled(10_000_000)
    records = inputs.cached(bench, "records.txt", make_records, count)
    table = bench.table(f"Total sort, {count:,} records", records.expected, digest.in_order)
    with ours.cluster(bench) as cluster:
        arguments = ["-D", "dfs.replication=1", cluster.put(records.path)]
        table.add("mrcluster", cluster.job("sort.py", *arguments))
    path = records.path
    table.add("Hadoop (Java)", hadoop.job("Sort", path), "hadoop")
    with spark.start(bench) as session:
        table.add("Spark DataFrame", session.job(spark_dataframe, path), "spark")
    with dask.start(bench) as session:
        table.add("Dask DataFrame", session.job(dask_dataframe, path), "dask")
    table.add("DuckDB", duckdb.job(SQL, path), "duckdb")
    targets = {"Hadoop (Java)": 4, "Spark DataFrame": 3, "Dask DataFrame": 2, "DuckDB": 0.5}
    for peer, target in targets.items():
        table.compare(peer, "mrcluster", at_least=target)
