"""Count the words of two lines, from the command line: what a job costs before any work."""

from bench import digest
from bench.harness import Bench
from bench.systems import hadoop, ours

FILES = {"1.txt": "Hello World Bye World\n", "2.txt": "Hello Hadoop Goodbye Hadoop\n"}
ANSWER = b"Bye\t1\nGoodbye\t1\nHadoop\t2\nHello\t2\nWorld\t2\n"
JOB = "wordcount.py:functions"


def run(bench: Bench) -> None:
    folder = bench.scratch / "input"
    folder.mkdir()
    for name, line in FILES.items():
        (folder / name).write_text(line)
    table = bench.table("A two-line job", digest.of_chunks([ANSWER]), digest.in_order)
    table.add("mrcluster embedded", lambda output: ours.embedded(JOB, folder, output))
    with ours.cluster(bench) as cluster:
        stored = cluster.put(folder)
        table.add("mrcluster cluster", cluster.job(JOB, stored))
    table.add("Hadoop (Java)", hadoop.job("WordCount", folder, reducers=1), "hadoop")
    table.compare("Hadoop (Java)", "mrcluster embedded", at_least=4)
    table.compare("Hadoop (Java)", "mrcluster cluster", at_least=4)
