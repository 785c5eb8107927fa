"""Join 5 million orders to 250,000 customers, both in CSV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import digest, inputs, tables
from bench.harness import Bench
from bench.systems import dask, duckdb, ours, spark
from bench.workloads.csv_totals import SCHEMA

SQL = 'SELECT "order", name, cents FROM read_csv({0}) JOIN read_csv({1}) USING (customer)'


def make_tables(folder: Path, count: int) -> str:
    names = [f"customer-{number * 7919:x}" for number in range(tables.customer_count(count))]
    folder.mkdir()
    rows = [("customer", "name"), *enumerate(names)]
    (folder / "customers.csv").write_text("".join(map(tables.as_csv, rows)))

    def write_and_join() -> Iterator[bytes]:
        with (folder / "orders.csv").open("w") as file:
            file.write(tables.as_csv(tables.Order._fields))
            for order in tables.orders(count):
                file.write(tables.as_csv(order))
                yield f"{order.order}\t{names[order.customer]}\t{order.cents}\n".encode()

    return digest.of_lines(write_and_join())


def spark_dataframe(session: Any, customers: str, orders: str, output: str) -> None:
    names = session.read.csv(customers, "customer LONG, name STRING", header=True)
    joined = session.read.csv(orders, SCHEMA, header=True).join(names, "customer")
    joined.select("order", "name", "cents").write.csv(output, sep="\t")


def dask_dataframe(client: Any, customers: str, orders: str, output: str) -> None:
    import dask.dataframe as dd

    frame = dd.read_csv(orders, usecols=["order", "customer", "cents"])
    joined = frame.merge(dd.read_csv(customers), on="customer")
    joined[["order", "name", "cents"]].to_csv(output, sep="\t", header=False, index=False)


def run(bench: Bench) -> None:
    sales = inputs.cached(bench, "sales", make_tables, bench.scaled(5_000_000))
    paths = sales.path / "customers.csv", sales.path / "orders.csv"
    table = bench.table(f"Join, {sales.size}", sales.expected, digest.any_order)
    with ours.cluster(bench) as cluster:
        sources = [f"{path.stem}={cluster.put(path)}" for path in paths]
        table.add("mrcluster", cluster.job("join.py", *sources))
    with spark.start(bench) as session:
        table.add("Spark DataFrame", session.job(spark_dataframe, *paths), "spark")
    with dask.start(bench) as session:
        table.add("Dask DataFrame", session.job(dask_dataframe, *paths), "dask")
    table.add("DuckDB", duckdb.job(SQL, *paths), "duckdb")
    table.compare("Spark DataFrame", "mrcluster", at_least=2)
    table.compare("Dask DataFrame", "mrcluster", at_least=2)
    table.compare("DuckDB", "mrcluster")
