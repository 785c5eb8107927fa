"""Loading a job's file on this machine, which may lack the packages that the job brings."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from mrcluster.api.job import FilePath
from mrcluster.client.site import Site
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.loading import Loaded, load_with
from mrcluster.proto.job_pb2 import Requirements


def load(
    site: Site,
    target: str,
    arguments: Sequence[str],
    defines: Mapping[str, str],
    requirements: FilePath | None,
) -> Loaded:
    """Install the requirements here only if the job can't be imported without them."""
    try:
        return load_with(target, arguments, defines)
    except JobDefinitionError as error:
        if not (requirements and isinstance(error.__context__, ModuleNotFoundError)):
            raise
    from mrcluster.worker.requirements import read_requirements

    use_requirements(site, read_requirements(Path(requirements)))
    return load_with(target, arguments, defines)


def use_requirements(site: Site, requirements: Requirements) -> None:
    from mrcluster.worker.requirements import install

    sys.path.insert(0, str(install(requirements, site.settings.home / "environments")))
