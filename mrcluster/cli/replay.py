import click

from mrcluster import client
from mrcluster.cli.following import id_argument, say, site_option
from mrcluster.job.errors import JobFailedError, MRClusterError


@click.command("replay")
@id_argument
@click.option("--pdb", is_flag=True, help="Open the debugger where the job's code raises.")
@click.option("--job", "job_file", metavar="JOB.py[:NAME]", help="Try this code, such as a fix.")
@site_option
def command(job_id: str, pdb: bool, job_file: str | None, local: bool | None) -> None:
    """Run what a job failed on again, on this machine: the record, or else the whole task.

    It writes no output. It exits with 1 if it fails again.
    """
    try:
        client.get_job(job_id, local=local).replay(pdb=pdb, job_file=job_file)
    except JobFailedError as error:
        raise MRClusterError(f"it failed here too.\n{error}") from None
    say("It ran without an error here.")
