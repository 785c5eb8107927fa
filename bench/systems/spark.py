"""Spark in local mode, on every core. Its start and a first small query are not timed."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from bench.harness import CORES
from bench.measure import Contender, Timing
from bench.systems import child, hadoop


@contextmanager
def session(scratch: Path) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, Any] = {
        "spark.master": f"local[{CORES}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{psutil.virtual_memory().total // 3 >> 20}m",
        "spark.local.dir": str(scratch / "spark"),
        "spark.sql.shuffle.partitions": 4 * CORES,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        spark.range(1000).selectExpr("id % 7 as key").groupBy("key").count().collect()
        yield spark


def job(work: Callable[..., object], *inputs: Path) -> Contender:
    """Times `work(spark, *inputs, output)`."""

    def run(output: Path) -> Timing:
        hadoop.jars()
        return child.run(session, work, *inputs, output, scratch=output.parent)

    return run
