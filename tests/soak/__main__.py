"""python -m tests.soak --minutes 30: a mixed load on a real cluster, under random faults."""

from pathlib import Path

import click

from tests.soak.soak import soak


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--minutes", default=30.0, help="How long the load runs.")
@click.option(
    "--seed", default=1, help="Picks the operations and the faults, but not their timing."
)
@click.option("--cores", default=1.0, help="The load pauses while it and the cluster use more.")
@click.option("--keep", type=Path, help="A folder for the samples and the cluster's logs.")
def main(minutes, seed, cores, keep):
    run = soak(minutes * 60, seed, cores, keep)
    print(run.summary())
    raise SystemExit(bool(run.problems))


main()
