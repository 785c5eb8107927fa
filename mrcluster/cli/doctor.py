import click

from mrcluster.launch.doctor import Level, examine

COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.PROBLEM: "red"}


@click.command("doctor")
def command() -> None:
    """Check settings, credentials, reachability, versions, disk space and blocks.

    Says how to fix what it finds. Exits with 1 on a problem, and 0 if there are only warnings.
    """
    levels = set()
    for finding in examine():
        levels.add(finding.level)
        label = click.style(f"{finding.level.value:9}", fg=COLOURS[finding.level])
        click.echo(label + finding.text)
        if finding.fix:
            click.echo(" " * 9 + finding.fix)
    if Level.PROBLEM in levels:
        raise click.exceptions.Exit(1)
