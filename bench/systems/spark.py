"""Spark in local mode, on every core. Its start and its first small jobs are not timed."""

import glob
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import add
from pathlib import Path
from typing import Any

import psutil

from bench.harness import Bench
from bench.jobs.matrix_peers import read_lines
from bench.measure import CORES
from bench.systems import hadoop
from bench.systems.child import Child


def start(bench: Bench) -> Child:
    return Child(session, bench.scratch)


@contextmanager
def session(scratch: Path) -> Iterator[Any]:
    hadoop.jars()
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    memory_mb = psutil.virtual_memory().total >> 20
    settings: dict[str, Any] = {
        "spark.master": f"local[{CORES}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{memory_mb // 3}m",
        "spark.driver.extraJavaOptions": f"-XX:+UseParallelGC -Djava.io.tmpdir={scratch}",
        "spark.python.worker.memory": f"{memory_mb // 4 // CORES}m",
        "spark.local.dir": str(scratch / "spark"),
        "spark.sql.shuffle.partitions": 4 * CORES,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        spark.range(1000).selectExpr("id % 7 as key").groupBy("key").count().collect()
        spark.sparkContext.range(1000).map(str).saveAsTextFile(str(scratch / "numbers"))
        plain_job(spark, _count_lines, str(scratch / "numbers"), str(scratch / "counts"))
        yield spark


def _count_lines(on: "RDDs", path: str) -> Any:
    return on.count(on.lines(path))


def plain_job(spark: Any, job: Callable[["RDDs", str], Any], path: str, output: str) -> None:
    job(RDDs(spark), path).saveAsTextFile(output)


class RDDs:
    """The operations of `jobs/matrix_peers.py`. Each shuffle has a partition for each core."""

    def __init__(self, spark: Any) -> None:
        self._spark = spark

    def lines(self, path: str) -> Any:
        context = self._spark.sparkContext
        if files := glob.glob(f"{path}/*.log"):
            # `textFile` spends longer on a small file than reading it takes.
            return context.parallelize(files, CORES).flatMap(read_lines)
        lines = context.textFile(path)
        # Each task has a cost of its own, and one machine needs no spare ones to balance its load.
        return lines.coalesce(2 * CORES) if lines.getNumPartitions() > 2 * CORES else lines

    def parquet(self, path: str, columns: list[str]) -> Any:
        return self._spark.read.parquet(path).select(*columns).rdd

    def flat_map(self, items: Any, function: Callable[..., Any]) -> Any:
        return items.flatMap(function)

    def map_partitions(self, items: Any, function: Callable[..., Any]) -> Any:
        return items.mapPartitions(function)

    def count(self, keys: Any) -> Any:
        return self.total(keys.map(lambda key: (key, 1)))

    def total(self, pairs: Any, parts: int = CORES) -> Any:
        return pairs.reduceByKey(add, parts)

    def fold(self, pairs: Any, function: Callable[..., Any]) -> Any:
        return pairs.reduceByKey(function, CORES)

    def group(self, pairs: Any) -> Any:
        return pairs.groupByKey(CORES)
