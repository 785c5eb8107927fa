import json
from contextlib import closing

import click

from mrcluster.client.wording import columns
from mrcluster.launch import connection
from mrcluster.launch.survey import REFUSING, RUNNING, Process, Survey
from pyhdfs_lite.rpc import STANDBY
from pyhdfs_lite.settings import Settings


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show the cluster's processes.

    Exits with 1 unless a namenode and a coordinator are serving.
    """
    settings = Settings.load()
    with closing(Survey(settings)) as survey:
        processes = survey.processes()
    for process in processes:
        if process.state == REFUSING and process.error and process.role == "namenode":
            raise process.error
    rows = [_row(process) for process in processes]
    if as_json:
        click.echo(json.dumps({"web_url": survey.addresses.web_url, "processes": rows}, indent=2))
    else:
        _print_table(rows)
        click.echo(f"\nweb: {survey.addresses.web_url}")
    states = {process.state for process in processes}
    if states != {RUNNING}:
        stopped = connection.is_local(settings) and "stopped" in states
        advice = "`mrctl up` starts what is down." if stopped else "`mrctl doctor` tells more."
        click.echo(f"Not everything is running. {advice}", err=True)
    serving = {p.role for p in processes if p.state == RUNNING and p.leadership != STANDBY}
    for role in sorted({p.role for p in processes if p.leadership} - serving):
        click.echo(f"No {role} is active. `mrctl doctor` tells why.", err=True)
    if not serving >= {"namenode", "coordinator"}:
        raise click.exceptions.Exit(1)


def _row(process: Process) -> dict[str, object]:
    return {
        "role": process.role,
        "node": process.node,
        "state": process.leadership or process.state,
        "address": process.address,
        "pid": process.pid,
        "data_dir": process.data_dir and str(process.data_dir),
    }


def _print_table(rows: list[dict[str, object]]) -> None:
    keys = [k for k in ("role", "node", "state", "address", "pid") if any(row[k] for row in rows)]
    cells = [[row[key] or "-" for key in keys] for row in rows]
    click.echo(columns([[key.upper() for key in keys], *cells]))
