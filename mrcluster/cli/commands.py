"""The commands of `mrctl`. Each is a module of this package, imported only when it runs."""

import click

from pyhdfs_lite import console

COMMANDS = {
    "submit": "Run a job, on the cluster or on this machine.",
    "streaming": "Run a Hadoop Streaming job, with its own flags.",
    "check": "Try a job on a sample and look for mistakes.",
    "jobs": "List jobs.",
    "job": "Show a job's tasks, attempts and counters.",
    "logs": "Print what a job's tasks logged.",
    "kill": "End a job.",
    "replay": "Run a job's failing record again, on this machine.",
    "demo": "Count words on a throw-away cluster.",
    "up": "Start a cluster on this machine, in the background.",
    "down": "Stop the local cluster and keep its data.",
    "status": "Show the cluster's processes.",
    "ui": "Open the cluster's web page, signed in.",
    "env": "Print the `export` lines that other tools need.",
    "doctor": "Check what usually goes wrong, and say how to fix it.",
    "connect": "Use a cluster that runs in Docker or on other machines.",
    "init": "Write the settings and credentials of a new cluster.",
    "serve": "Run one part of a cluster in the foreground.",
}
_GUESSES = {"run": "submit", "start": "up", "stop": "down", "list": "jobs", "cancel": "kill"}

mrctl = click.version_option(package_name="mrcluster", message="%(package)s %(version)s")(
    console.LazyGroup(
        "mrctl",
        {name: (f"{__package__}.{name}:command", text) for name, text in COMMANDS.items()},
        hints=_GUESSES,
        help="Run MapReduce jobs, and the clusters that they run on. Files are managed by `dfs`.",
    )
)
