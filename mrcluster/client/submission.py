"""Starting a job: everything that can be refused is refused before any data moves."""

import getpass
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mrcluster.api.job import FilePath, Job
from mrcluster.client import outputs
from mrcluster.client.handle import JobHandle, OwnJob
from mrcluster.client.inputs import Inputs, find_inputs
from mrcluster.client.site import Site
from mrcluster.client.wording import count, size
from mrcluster.job.errors import SettingError
from mrcluster.job.package import check_size, package
from mrcluster.job.settings import NAMES, JobSettings, normalise
from mrcluster.proto.job_pb2 import Code, JobStatus, Submission
from mrcluster.proto.task_pb2 import InputFile
from pyhdfs_lite.errors import ClusterError
from pyhdfs_lite.paths import STAGING


@dataclass(frozen=True)
class Options:
    """The flags of `mrctl submit`. None leaves a choice to the job and the settings file."""

    reducers: int | None = None
    encoding: str | None = None
    max_bad_records: int | None = None
    recursive: bool | None = None
    profile: bool | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """As `-D` gives them: settings, and the job's own parameters."""
    files: Sequence[FilePath] = ()
    archives: Sequence[FilePath] = ()
    requirements: FilePath | None = None
    overwrite: bool = False
    arguments: Sequence[str] = ()
    """What the job's file was loaded with, for a replay that loads another in its place."""

    def all_settings(self) -> dict[str, str]:
        flags = {name: getattr(self, name, None) for name in NAMES}
        chosen = {f"jobs.{name}": value for name, value in flags.items() if value is not None}
        return normalise(self.settings) | normalise(chosen)


def start(
    site: Site,
    job: Job,
    inputs: Inputs,
    output: FilePath,
    options: Options,
    notify: Callable[[str], object] = lambda _: None,
) -> JobHandle:
    target = outputs.output_place(site, output)
    for text in (target.path, *options.arguments, *map("=".join, options.all_settings().items())):
        try:
            text.encode()
        except UnicodeEncodeError:
            raise SettingError(f"{text!a} is not valid UTF-8. Write it in UTF-8.") from None
    for key in sorted(options.settings.keys() & NAMES.keys() - {"name"}):
        notify(f"{key} is passed to the job as a parameter. The setting is jobs.{key}.")
    side_files, archives = _texts(options.files), _texts(options.archives)
    packed = package(job, options.all_settings(), side_files, archives, site.job_defaults)
    packed.spec.arguments.extend(options.arguments)
    settings = JobSettings.parse(packed.spec.settings)
    code = Code(archive=packed.archive)
    if options.requirements:
        from mrcluster.worker.requirements import read_requirements

        code.requirements.CopyFrom(read_requirements(Path(options.requirements)))

    if not options.overwrite:
        # First, since an earlier output inside the input folder would confuse the search.
        outputs.check_output(site, target, False, ())
    files = find_inputs(site, inputs, job.sources, settings, notify)
    if options.overwrite:
        outputs.check_output(site, target, True, files)

    submission = Submission(
        request_id=os.urandom(12).hex(),
        spec=packed.spec,
        code=code,
        inputs=files,
        output=target.path,
        overwrite=options.overwrite,
    )
    fetch = None
    if site.embedded:
        with suppress(KeyError, OSError):  # A container may run under an id that has no name.
            submission.user = getpass.getuser()
    else:
        submission.user = site.store.user
        if target.kind == "local":
            submission.output = f"{site.store.home}/_output-{submission.request_id}"
            submission.local_output, submission.overwrite = target.path, False
            fetch = partial(
                outputs.fetch, site, submission.output, Path(target.path), options.overwrite, files
            )
    check_size(submission.ByteSize())
    own = OwnJob(job, dict(packed.spec.settings), target, fetch)
    return JobHandle(site, _send(site, submission, notify), own)


def _texts(paths: Sequence[FilePath] | FilePath) -> list[str]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in listed]


def _send(site: Site, submission: Submission, notify: Callable[[str], object]) -> JobStatus:
    to_copy = [] if site.embedded else [f for f in submission.inputs if f.HasField("local")]
    folder = f"{STAGING}/input-{submission.request_id}"
    try:
        if to_copy:
            site.engine.jobs(1)  # If the coordinator is down, say so before a long copy.
            submission.temporary.append(folder)
            _copy_in(site, to_copy, folder, notify)
        try:
            return site.engine.submit(submission)
        except KeyboardInterrupt:
            # It may have arrived. Sending it again gives the same job, and so its id.
            site.engine.kill(site.engine.submit(submission).id)
            raise
    except BaseException:
        if submission.temporary:
            with suppress(ClusterError):
                site.store.delete(folder, recursive=True, skip_trash=True)
        raise


def _copy_in(
    site: Site, files: Sequence[InputFile], folder: str, notify: Callable[[str], object]
) -> None:
    """Point each file at a copy in the store. It keeps its name, for messages and for the job."""
    from pyhdfs_lite.client import NewFile

    total = size(sum(file.size for file in files))
    notify(f"Copying {count(len(files), 'local file')} ({total}) into the store.")
    copies = site.store.write_files(
        NewFile(f"{folder}/{number}", Path(os.fsdecode(file.local.path)))
        for number, file in enumerate(files)
    )
    for file, copy in zip(files, copies, strict=True):
        file.original.CopyFrom(file.local)
        file.store_id, file.size = copy.id, copy.size
