"""Running a failed task again on this machine, in a process that is set up as a task's is."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from mrcluster.client.site import Site
from mrcluster.job.errors import JobFailedError, MRClusterError
from mrcluster.job.package import package, unpack
from mrcluster.proto.task_pb2 import TaskResult


def replay(site: Site, job_id: str, debug: bool, job_file: str | None) -> None:
    """With a `job_file`, its code takes the place of the code that was submitted."""
    failed = site.engine.failed_task(job_id)
    with tempfile.TemporaryDirectory(prefix="mrctl-replay-") as name:
        folder = Path(name)
        unpack(failed.code.archive, folder / "code")
        if job_file:
            from mrcluster.client.loading import use_requirements
            from mrcluster.job.loading import load_job

            if failed.code.HasField("requirements"):
                use_requirements(site, failed.code.requirements)
            changed = package(load_job(job_file, failed.task.job.arguments))
            unpack(changed.archive, folder / "code")
            failed.task.job.entry = changed.spec.entry
        (folder / "failed").write_bytes(failed.SerializeToString())
        command = [sys.executable, "-P", "-m", "mrcluster.client.replay_process", name]
        home = str(site.settings.home)
        env = {**os.environ, "PYTHONHASHSEED": "0", "MRCLUSTER_HOME": home}
        with subprocess.Popen([*command, *["--pdb"] * debug], env=env) as process:
            while process.returncode is None:
                try:
                    process.wait()
                except KeyboardInterrupt:
                    if not debug:  # In the debugger, Ctrl-C only clears the line.
                        process.kill()
                        raise
        if not (folder / "result").exists():
            code = process.returncode
            ending = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise MRClusterError(f"The task's process ended before the task did ({ending}).")
        result = TaskResult.FromString((folder / "result").read_bytes())
    if result.HasField("failure"):
        raise JobFailedError(result.failure)
