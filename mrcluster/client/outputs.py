"""A job's output folder: checked before any work, fetched from the store, and listed."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from mrcluster.api.job import FilePath
from mrcluster.client.places import Place, place_of
from mrcluster.client.site import Site
from mrcluster.coordinator import local_output
from mrcluster.job.errors import MRClusterError, SettingError
from mrcluster.proto.task_pb2 import InputFile
from pyhdfs_lite.errors import AlreadyExistsError, ClusterError
from pyhdfs_lite.outputs import SUCCESS


class OutputFile(NamedTuple):
    name: str
    """Relative to the output folder."""
    open: Callable[[], BinaryIO]


def output_place(site: Site, given: FilePath) -> Place:
    """With an absolute path."""
    place = place_of(given, site.embedded)
    if place.kind == "url":
        where = "on this machine" if site.embedded else "in the store or on this machine"
        raise SettingError(f"The output can't be {place}. Name a folder {where}.")
    if place.kind == "store":
        return Place("store", site.store.absolute(place.path))
    path = Path(place.path).absolute()
    return Place("local", str(path.resolve() if ".." in path.parts else path))


def check_output(site: Site, output: Place, overwrite: bool, inputs: Sequence[InputFile]) -> None:
    if output.kind == "local":
        local_output.check_output(Path(output.path), overwrite, inputs)
        return
    ids = [file.store_id for file in inputs if file.store_id]
    try:
        site.store.check_target(output.path, overwrite=overwrite, input_ids=ids)
    except AlreadyExistsError:
        is_replaceable = site.store.exists(f"{output.path}/{SUCCESS}")
        raise local_output.already_there(output, is_replaceable, " in the store") from None


def fetch(
    site: Site, stored: str, target: Path, overwrite: bool, inputs: Sequence[InputFile]
) -> None:
    """Move an output from the store to this machine, where it appears whole or not at all."""
    from pyhdfs_lite.transfer import Transfer

    staging = local_output.staging_beside(target)
    try:
        Transfer(site.store).download([(site.store.stat(stored), staging)])
        local_output.publish(staging, target, overwrite, inputs)
    except (OSError, ClusterError) as error:
        raise MRClusterError(
            f"The job succeeded, but its output could not be copied to {target}: {error}\n"
            f"It is still in the store. Fetch it with: dfs get {stored} NEW_FOLDER"
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    with suppress(ClusterError):  # The output is in place, whatever becomes of its copy.
        site.store.delete(stored, recursive=True, skip_trash=True)


def output_files(site: Site, output: Place) -> list[OutputFile]:
    """In order of name. Nothing is opened yet."""
    files = []
    if output.kind == "store":
        for status in site.store.walk(output.path):
            if not status.is_dir:
                opener = partial(site.store.open_id, status.id, status.size, status.path)
                name = os.path.relpath(status.path, output.path)
                files.append(OutputFile(name, cast(Callable[[], BinaryIO], opener)))
    else:
        os.stat(output.path)
        for path in filter(Path.is_file, Path(output.path).rglob("*")):
            name = str(path.relative_to(output.path))
            files.append(OutputFile(name, partial(_open_local, path)))
    return sorted(files, key=lambda file: file.name)


def _open_local(path: Path) -> BinaryIO:
    return path.open("rb")
