import click

from mrcluster import client
from mrcluster.cli.following import id_argument, say, site_option


@click.command("logs")
@id_argument
@click.argument("attempt_id", metavar="[ATTEMPT]", default="")
@site_option
def command(job_id: str, attempt_id: str, local: bool | None) -> None:
    """Print what a job's tasks wrote to stdout and stderr: all of them, or one attempt."""
    handle = client.get_job(job_id, local=local)
    found = False
    for log in handle.logs(attempt_id):
        found = True
        if not attempt_id:
            click.echo(f"==> {log.attempt_id} on {log.node} <==")
        click.echo(log.text, nl=not log.text.endswith(b"\n"))
    if handle.site.embedded and handle.state == "RUNNING":
        say("An embedded job's running tasks have no log here until they end.")
    elif not found:
        say(f"{attempt_id or handle.id} has printed nothing.")
