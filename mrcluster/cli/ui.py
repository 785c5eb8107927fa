import webbrowser
from urllib.parse import quote

import click

from mrcluster.launch.connection import Addresses
from mrcluster.web.health import sign_in_link
from pyhdfs_lite.errors import SettingsError, UnreachableError
from pyhdfs_lite.settings import Settings


@click.command("ui")
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open nothing.")
def command(job_id: str | None, only_print: bool) -> None:
    """Open the cluster's web page, or a job's, signed in.

    ID is a job's id, or the number at its end. Where there is no browser, the link is printed.
    It signs in whoever opens it first, within five minutes.
    """
    settings = Settings.load()
    if not (web_url := Addresses.of(settings).web_url.rstrip("/")):
        raise SettingsError(f"{settings.path} names no web server. Set `url` in its `web` section.")
    page = f"/jobs/{quote(job_id, safe='')}" if job_id else "/"
    try:
        link = sign_in_link(web_url, settings.credentials(), page)
    except UnreachableError as error:
        raise UnreachableError(f"{error} `mrctl status` shows what is down.") from None
    if not only_print and webbrowser.open(link):
        click.echo(f"Opened {web_url}{page}. For another browser: mrctl ui --print", err=True)
    else:
        click.echo("This link signs you in. It works once, within five minutes.", err=True)
        click.echo(link)
