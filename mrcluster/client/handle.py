"""A job that has been submitted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from mrcluster.api.job import Job
from mrcluster.client.outputs import OutputFile, output_files
from mrcluster.client.places import Place
from mrcluster.client.site import Site
from mrcluster.job.errors import JobFailedError, MRClusterError
from mrcluster.proto.job_pb2 import Attempt, JobStatus, Log

if TYPE_CHECKING:
    import pyarrow as pa


class JobKilledError(MRClusterError):
    pass


class OwnJob(NamedTuple):
    """What only the process that submitted a job knows about it."""

    job: Job
    settings: Mapping[str, str]
    output: Place
    fetch: Callable[[], None] | None
    """Brings the result to `output`, if the job itself writes somewhere else."""


class JobHandle:
    """Another thread may kill the job during a wait. An embedded job ends with its process."""

    def __init__(self, site: Site, status: JobStatus, own: OwnJob | None = None) -> None:
        self.id = status.id
        self.site = site
        self.last_status = status
        self.place = (
            own.output if own else Place("local" if site.embedded else "store", status.output)
        )
        self._own = own
        self._fetch = own.fetch if own else None
        self._after_end = []
        if own and site.embedded:
            site.hold()
            self._after_end.append(site.release)

    def __repr__(self) -> str:
        return f"<{self.id} {JobStatus.State.Name(self.last_status.state)}, output {self.output}>"

    @property
    def output(self) -> str:
        return self.place.path

    @property
    def awaits_copy(self) -> bool:
        """Whether the output is still to be copied from the store to this machine."""
        return self._fetch is not None

    @property
    def state(self) -> str:
        """RUNNING, SUCCEEDED, FAILED or KILLED."""
        return str(JobStatus.State.Name(self.status().state))

    @property
    def counters(self) -> dict[str, dict[str, int]]:
        return counters_of(self.status())

    def status(self) -> JobStatus:
        if self.last_status.state == JobStatus.RUNNING:
            with self.site:
                self._note(self.site.engine.job(self.id))
        return self.last_status

    def wait(self, on_status: Callable[[JobStatus], object] = lambda _: None) -> JobHandle:
        """Return once the output is in place. Raise if the job failed or was killed."""
        with self.site:
            if self.last_status.state == JobStatus.RUNNING:
                for status in self.site.engine.watch(self.id):
                    on_status(status)
                    self.last_status = status
            self._note(self.last_status)
            if self.last_status.state == JobStatus.KILLED:
                raise JobKilledError(f"{self.id} was killed, and wrote no output.")
            if self.last_status.state == JobStatus.FAILED:
                error = JobFailedError(self.last_status.failure)
                error.add_note(self.failure_advice())
                raise error
            if self._fetch:
                self._fetch()
                self._fetch = None
        return self

    def kill(self) -> JobStatus:
        """Return the final status, which is SUCCEEDED if it was too late."""
        with self.site:
            self._note(self.site.engine.kill(self.id))
        return self.last_status

    def attempts(self) -> list[Attempt]:
        with self.site:
            return list(self.site.engine.attempts(self.id))

    def logs(self, attempt_id: str = "") -> Iterator[Log]:
        with self.site:
            yield from self.site.engine.logs(self.id, attempt_id)

    def replay(self, *, pdb: bool = False, job_file: str | None = None) -> None:
        """Run the failing record or task in a new process here. Raise if it fails again."""
        from mrcluster.client.replay import replay

        with self.site:
            replay(self.site, self.id, pdb, job_file)

    def failure_advice(self) -> str:
        status, command = self.last_status, self.site.command
        if not status.failed_attempt:
            return f"For its tasks: {command('job', self.id)}"
        replay = command("replay", self.id)
        again = (
            f"debug it here: {replay} --pdb"
            if status.failure.traceback
            else f"run it again here: {replay}"
        )
        return f"To {again}\nFor what its tasks printed: {command('logs', self.id)}"

    def pairs(self, name: str | None = None) -> Iterator[tuple[Any, Any]]:
        """Wait for the job, and read its output, or a named output, as keys and values."""
        from mrcluster.formats.results import read_pairs

        with self.site:
            yield from read_pairs(*self._result(), name)

    def table(self, name: str | None = None) -> pa.Table:
        """Wait for the job, and read its output, or a named output, as one Arrow table."""
        from mrcluster.formats.results import read_table

        with self.site:
            return read_table(*self._result(), name)

    def _result(self) -> tuple[Job, list[OutputFile], Mapping[str, str]]:
        if self._own is None:
            raise MRClusterError(
                "Only the handle that run() or submit() returned knows the output's format. "
                f"Read the files in {self.output} instead."
            )
        self.wait()
        return self._own.job, output_files(self.site, self.place), self._own.settings

    def _note(self, status: JobStatus) -> None:
        self.last_status = status
        while status.state != JobStatus.RUNNING and self._after_end:
            self._after_end.pop()()


def counters_of(status: JobStatus) -> dict[str, dict[str, int]]:
    groups: dict[str, dict[str, int]] = {}
    for counter in status.counters:
        groups.setdefault(counter.group, {})[counter.name] = counter.value
    return groups
