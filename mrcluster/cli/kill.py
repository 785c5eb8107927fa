import click

from mrcluster import client
from mrcluster.cli.following import id_argument, say, site_option
from mrcluster.job.errors import MRClusterError


@click.command("kill")
@id_argument
@site_option
def command(job_id: str, local: bool | None) -> None:
    """End a running job. It leaves no output."""
    handle = client.get_job(job_id, local=local)
    handle.kill()
    if handle.state != "KILLED":
        raise MRClusterError(f"{handle.id} had already {handle.state.lower()}.")
    say(f"{handle.id} was killed.")
