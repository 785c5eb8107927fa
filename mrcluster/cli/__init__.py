"""The ways into `mrctl`. They import nothing until an embedded run's zygote is on its way."""

import os
import sys
from typing import TYPE_CHECKING, NoReturn

from pyhdfs_lite.home import SETTINGS_FILE, default_home

if TYPE_CHECKING:
    from mrcluster.api.job import Job


def main() -> NoReturn:
    if sys.argv[1:2] in (["submit"], ["streaming"]):
        _head_start()
    from mrcluster.cli.commands import mrctl
    from pyhdfs_lite import console

    console.main(mrctl)


def job_main(job: "Job") -> NoReturn:
    """The command line of a job file that is run as a script."""
    _head_start()
    from mrcluster.cli.submit import job_command
    from pyhdfs_lite import console

    console.run(job_command(job))


def _head_start() -> None:
    """If the job looks set to run embedded, let its zygote import while this process does."""
    home = default_home()
    if os.name != "nt" and ("--local" in sys.argv or not os.path.exists(home / SETTINGS_FILE)):
        from mrcluster.launch.embedded_zygote import head_start

        head_start(home)
