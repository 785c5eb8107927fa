"""Count the words of two lines: what a job costs before any work."""

from contextlib import ExitStack
from functools import partial

from bench import digest
from bench.harness import Bench
from bench.jobs.matrix_peers import word_count
from bench.systems import hadoop, ours, spark

FILES = {"1.txt": "Hello World Bye World\n", "2.txt": "Hello Hadoop Goodbye Hadoop\n"}
ANSWER = b"Bye\t1\nGoodbye\t1\nHadoop\t2\nHello\t2\nWorld\t2\n"
JOB = "wordcount.py:functions"


def run(bench: Bench) -> None:
    folder = bench.scratch / "input"
    folder.mkdir()
    for name, line in FILES.items():
        (folder / name).write_text(line)
    answer = digest.of_lines(ANSWER.splitlines(keepends=True))
    table = bench.table(
        "A two-line job, as a command", answer, digest.any_order, least_runs=bench.scaled(5)
    )
    table.add("mrcluster embedded", lambda output: ours.embedded(JOB, folder, output))
    with ours.cluster(bench) as cluster:
        stored = cluster.put(folder)
        table.add("mrcluster cluster", cluster.job(JOB, stored))
    table.add("Hadoop (Java)", hadoop.job("WordCount", folder, reducers=1), "hadoop")
    table.compare("Hadoop (Java)", "mrcluster embedded", at_least=4)
    table.compare("Hadoop (Java)", "mrcluster cluster", at_least=4)

    table = bench.table(
        "A two-line job, from Python", answer, digest.any_order, least_runs=bench.scaled(9)
    )
    with ExitStack() as stack:
        runner = ours.Runner(bench, "cluster", stack)
        table.add("mrcluster cluster", partial(runner.time, "wordcount:functions", folder))
    with spark.start(bench) as session:
        table.add("PySpark RDD", session.job(spark.plain_job, word_count, folder), "spark")
    table.compare("PySpark RDD", "mrcluster cluster", at_least=4)
