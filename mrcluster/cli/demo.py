import shlex
import subprocess

import click

from mrcluster.launch.local import throwaway
from mrcluster.launch.process import DFS, MRCTL

FILES = {"1.txt": "Hello World Bye World\n", "2.txt": "Hello Hadoop Goodbye Hadoop\n"}
JOB = """\
from mrcluster import Job


def words(offset, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


job = Job(name="word count", mapper=words, combiner=total, reducer=total)
"""
PROGRAMS = {"dfs": DFS, "mrctl": MRCTL}
STEPS = (
    "dfs put 1.txt 2.txt input/",
    "mrctl submit wordcount.py input output",
    "dfs cat 'output/part-*'",
)


@click.command("demo")
def command() -> None:
    """Start a throw-away cluster, count the words of two files on it, and clean up.

    It touches no cluster of yours.
    """
    with throwaway() as cluster:
        _show("mrctl up")
        cluster.up()
        click.echo("Started a namenode, a coordinator and four nodes.", err=True)
        folder = cluster.home / "demo"
        folder.mkdir()
        for name, text in {**FILES, "wordcount.py": JOB}.items():
            (folder / name).write_text(text)
            _show(f"cat {name}")
            click.echo(text, err=True, nl=False)
        for step in STEPS:
            _show(step)
            program, *arguments = shlex.split(step)
            done = subprocess.run(
                [*PROGRAMS[program], *arguments], cwd=folder, env=cluster.environment()
            )
            if done.returncode:
                raise click.exceptions.Exit(1)
        _show("mrctl down")
    click.echo("The cluster and its files are gone. `mrctl up` starts one that stays.", err=True)


def _show(step: str) -> None:
    click.secho(f"\n$ {step}", bold=True, err=True)
