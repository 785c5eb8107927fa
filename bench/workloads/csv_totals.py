"""Sum a column of a CSV file of 10 million orders, for each of 10,000 products."""

from collections import Counter
from pathlib import Path
from typing import Any

from bench import digest, inputs, tables
from bench.harness import Bench
from bench.systems import dask, duckdb, ours, spark

SQL = "SELECT product, sum(cents) FROM read_csv({0}) GROUP BY product"
SCHEMA = "order LONG, customer LONG, product STRING, day STRING, cents LONG"


def make_orders(path: Path, count: int) -> str:
    totals: Counter[str] = Counter()
    with path.open("w") as file:
        file.write(tables.as_csv(tables.Order._fields))
        for order in tables.orders(count):
            file.write(tables.as_csv(order))
            totals[order.product] += order.cents
    return digest.of_lines(f"{product}\t{cents}\n".encode() for product, cents in totals.items())


def spark_dataframe(session: Any, orders: str, output: str) -> None:
    frame = session.read.csv(orders, SCHEMA, header=True)
    frame.groupBy("product").sum("cents").write.csv(output, sep="\t")


def dask_dataframe(client: Any, orders: str, output: str) -> None:
    import dask.dataframe as dd

    totals = dd.read_csv(orders, usecols=["product", "cents"]).groupby("product").sum()
    totals.to_csv(output, sep="\t", header=False)


def run(bench: Bench) -> None:
    orders = inputs.cached(bench, "orders.csv", make_orders, bench.scaled(10_000_000))
    table = bench.table(f"CSV totals, {orders.size}", orders.expected, digest.any_order)
    with ours.cluster(bench) as cluster:
        stored = cluster.put(orders.path)
        table.add("mrcluster rows", cluster.job("csv_totals.py:by_row", stored))
        table.add("mrcluster batch", cluster.job("csv_totals.py:by_batch", stored))
    with spark.start(bench) as session:
        table.add("Spark DataFrame", session.job(spark_dataframe, orders.path), "spark")
    with dask.start(bench) as session:
        table.add("Dask DataFrame", session.job(dask_dataframe, orders.path), "dask")
    table.add("DuckDB", duckdb.job(SQL, orders.path), "duckdb")
    for peer, target in (("Spark DataFrame", 2), ("Dask DataFrame", 2), ("DuckDB", None)):
        table.compare(peer, "mrcluster batch", at_least=target)
        table.compare(peer, "mrcluster rows")
