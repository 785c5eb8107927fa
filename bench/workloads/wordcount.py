"""Count the words of 1 GiB of English: functions, classes and a batch mapper."""

from typing import Any

from bench import digest, inputs
from bench.harness import Bench
from bench.jobs.matrix_peers import word_count
from bench.jobs.wordcount import words
from bench.systems import dask, duckdb, floors, hadoop, ours, spark

JOBS = {
    "mrcluster functions": "wordcount.py:functions",
    "mrcluster classes": "wordcount.py:classes",
    "mrcluster batch": "wordcount_batch.py",
}
SQL = """
    SELECT word, count(*) FROM (
        SELECT unnest(string_split(line, ' ')) AS word
        FROM read_csv({0}, columns={{line: 'VARCHAR'}}, delim='\t', quote='', escape='',
                      header=false, auto_detect=false)
    ) WHERE word <> '' GROUP BY word
"""


def spark_dataframe(session: Any, text: str, output: str) -> None:
    words = session.read.text(text).selectExpr("explode(split(value, ' ')) AS word")
    counts = words.where("word <> ''").groupBy("word").count()
    counts.selectExpr("concat_ws('\t', word, count)").write.text(output)


def run(bench: Bench) -> None:
    text = inputs.text(bench)
    table = bench.table(f"Word count, {text.size}", text.expected, digest.any_order)
    with ours.cluster(bench) as cluster:
        stored = cluster.put(text.path)
        for name, job in JOBS.items():
            table.add(name, cluster.job(job, stored))
    path = text.path
    table.add("Hadoop (Java)", hadoop.job("WordCount", path), "hadoop")
    with spark.start(bench) as session:
        table.add("PySpark RDD", session.job(spark.plain_job, word_count, path), "spark")
        table.add("Spark DataFrame", session.job(spark_dataframe, path), "spark")
    with dask.start(bench) as session:
        table.add("Dask bag", session.job(dask.plain_job, word_count, path), "dask")
    with floors.start(bench) as pool:
        alone = pool.job(floors.mapper_alone, words, path)
        table.add("the mapper alone", alone, "floors", checked=False)
    table.add("DuckDB", duckdb.job(SQL, path), "duckdb")
    for plain in ("mrcluster functions", "mrcluster classes"):
        for peer in ("Hadoop (Java)", "PySpark RDD", "Dask bag"):
            table.compare(peer, plain, at_least=2)
    table.compare("Spark DataFrame", "mrcluster batch", at_least=4)
    table.compare("DuckDB", "mrcluster batch", at_least=1)
