"""The archive that carries a job to its tasks: a zip of

    code/       the job's file and the local modules that it imports, or `job.pickle` and those
    files/      side files, as they appear in a task's working folder
    archives/   side archives, unpacked into files/ on arrival

`JobSpec.entry` is `source:FILE:NAME`, or `pickle:PYTHON_VERSION:` (empty if any will do).
"""

from __future__ import annotations

import io
import pickle
import shutil
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from mrcluster.api.job import Job
from mrcluster.job import importing
from mrcluster.job.errors import JobDefinitionError
from mrcluster.job.modules import Modules
from mrcluster.job.settings import NAMES, JobSettings, normalise
from mrcluster.proto.task_pb2 import JobSpec

MAX_JOB_BYTES = 120 << 20
"""A job travels in one message, with room left for what a plan or a failed task adds to it."""
_MAX_NAME_CHARACTERS = 255  # It is in every listing of the history.
_FORMAT = b"mrcluster job archive 1"


@dataclass(frozen=True)
class Package:
    spec: JobSpec
    archive: bytes


def package(
    job: Job,
    settings: Mapping[str, Any] | None = None,
    files: Sequence[str] = (),
    archives: Sequence[str] = (),
    defaults: Mapping[str, Any] | None = None,
) -> Package:
    merged = merged_settings(job, settings or {}, defaults or {})
    modules = Modules()
    pickled = None
    if origin := job.origin:
        modules.add_file(origin.path, origin.path.name)
        for name in sorted(origin.modules):
            if _is_below(name, origin.path.parent):
                modules.add(name, required=False)
    if origin and origin.name:
        entry = f"source:{origin.path.name}:{origin.name}"
    else:
        from mrcluster.job.pickling import dump_job

        pickled, python = dump_job(job, modules)
        entry = f"pickle:{python}:"
    members = {f"code/{name}": path for name, path in modules.local.items()}
    archive = _zip(members | _side_members(job, files, archives), pickled)
    name = JobSettings.parse(merged).name or job.name or (origin.path.stem if origin else "job")
    spec = JobSpec(
        name=name[:_MAX_NAME_CHARACTERS],
        entry=entry,
        steps=len(job.steps),
        settings=merged,
        imports=sorted(modules.installed),
    )
    return Package(spec, archive)


def merged_settings(
    job: Job, settings: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, str]:
    """`settings` win over the job's own, which win over `defaults`."""
    merged = normalise(defaults)
    if job.steps[0].reducers is not None and len(job.steps) == 1:
        merged.pop(NAMES["reducers"], None)
    return merged | normalise(job.settings) | normalise(settings)


def pack_side_files(job: Job, files: Sequence[str], archives: Sequence[str]) -> bytes:
    """An archive without code, for a job that runs in this process."""
    return _zip(_side_members(job, files, archives), None)


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_JOB_BYTES:
        raise JobDefinitionError(
            f"A job's code, side files, wheels and list of inputs may take {MAX_JOB_BYTES >> 20} "
            f"MiB together, and this one's take {size_bytes / 2**20:,.1f} MiB or more. Make a "
            "large file an input, or put it in the store and open it from the job as dfs:///PATH."
        )


def _zip(members: Mapping[str, Path], pickled: bytes | None) -> bytes:
    check_size(sum(path.stat().st_size for path in members.values()))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        archive.comment = _FORMAT
        if pickled:
            archive.writestr("code/job.pickle", pickled)
        for name, path in sorted(members.items()):
            archive.write(path, name)
    return buffer.getvalue()


def _side_members(job: Job, files: Sequence[str], archives: Sequence[str]) -> dict[str, Path]:
    """The job's own are relative to its file, and the others to the current folder."""
    members: dict[str, Path] = {}
    base = job.origin.path.parent if job.origin else Path()
    for folder, own, extra in (("files", job.files, files), ("archives", job.archives, archives)):
        for given, start in [*((each, base) for each in own), *((each, Path()) for each in extra)]:
            for name, path in _side_files(folder, given, start):
                if not members.setdefault(name, path).samefile(path):
                    raise JobDefinitionError(
                        f"{members[name]} and {path} would have the same name in the task's "
                        f"folder. Rename one as '{given}#other_name'."
                    )
    return members


def _is_below(module: str, folder: Path) -> bool:
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return isinstance(file, str) and Path(file).is_relative_to(folder)


def _side_files(folder: str, given: str, base: Path) -> Iterator[tuple[str, Path]]:
    """`PATH` or `PATH#NAME` as members of the archive."""
    text, alias = given, ""
    if "#" in given and not (base / given).exists():
        text, _, alias = given.rpartition("#")
    path = base / Path(text).expanduser()
    if not path.exists():
        raise JobDefinitionError(f"The side file {path} does not exist on this machine.")
    alias = alias or path.absolute().name
    if "/" in alias or alias in ("", ".", ".."):
        raise JobDefinitionError(f"{given}: the name after # must be a plain file name.")
    if folder == "archives":
        known = [suffix for _, suffixes, _ in shutil.get_unpack_formats() for suffix in suffixes]
        if not path.name.endswith(tuple(known)):
            raise JobDefinitionError(f"The archive {path} must end in one of {' '.join(known)}.")
        yield f"archives/{alias}/{path.name}", path
    elif path.is_dir():
        for inner in filter(Path.is_file, path.rglob("*")):
            yield f"files/{alias}/{inner.relative_to(path)}", inner
    else:
        yield f"files/{alias}", path


def unpack(archive: bytes, folder: Path) -> None:
    """Make a task's `code_dir`."""
    with zipfile.ZipFile(io.BytesIO(archive)) as members:
        if members.comment != _FORMAT:
            raise JobDefinitionError("The job was packed by another version of mrcluster.")
        for member in members.infolist():
            # Executable, because a side file may be a script that lost its run bit.
            Path(members.extract(member, folder)).chmod(0o700)
    (folder / "files").mkdir(parents=True, exist_ok=True)
    for packed in folder.glob("archives/*/*"):
        options: dict[str, Any] = {} if packed.suffix == ".zip" else {"filter": "data"}
        try:
            shutil.unpack_archive(packed, folder / "files" / packed.parent.name, **options)
        except Exception as error:
            raise JobDefinitionError(f"Can't unpack the archive {packed.name}: {error}") from None
        packed.unlink()


def open_job(spec: JobSpec, code_dir: Path) -> Job:
    """The job of an unpacked archive. This runs the job's top-level code."""
    importing.add_to_path(code_dir / "code")
    importing.add_to_path(code_dir / "files")
    kind, _, rest = spec.entry.partition(":")
    detail, _, name = rest.rpartition(":")
    if kind == "source":
        return cast(Job, getattr(importing.import_file(code_dir / "code" / detail), name))
    here = "{}.{}".format(*sys.version_info)
    if detail not in ("", here):
        raise JobDefinitionError(
            f"The job was defined in a running Python {detail}, and the worker has Python {here}. "
            f"Use Python {here}, or put the job in a file and run it with `mrctl submit`."
        )
    with importing.loading():
        job, classes = pickle.loads((code_dir / "code/job.pickle").read_bytes())
    _make_importable(classes)
    return cast(Job, job)


def _make_importable(classes: list[type]) -> None:
    """Values are pickled with their class's name, which has to lead to it in every task."""
    home = sys.modules["__job_classes__"] = ModuleType("__job_classes__")
    for number, kind in enumerate(classes):
        name = f"{kind.__name__}_{number}" if hasattr(home, kind.__name__) else kind.__name__
        kind.__module__, kind.__qualname__ = home.__name__, name
        setattr(home, name, kind)
