"""A job's third-party packages: read from a requirements file, and installed once per worker."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from mrcluster.job.errors import InstallError, JobDefinitionError
from mrcluster.proto.job_pb2 import Requirements
from mrcluster.worker.zygote import kill_group
from pyhdfs_lite.disk import make_private_folder

FORMAT = 1
UNUSED_DAYS = 30
_OPTION = re.compile(r"(-r|--requirement|-f|--find-links)[= ]*(\S.*)")
_LOCAL = re.compile(r"(?:[\w.\[\],-]+ *@ *)?(?:file://)?(.+?\.whl)( *[;\[].*| +--.*)?")


def read_requirements(file: Path) -> Requirements:
    """Gather a requirements file, the files that it includes, and the local wheels it names.

    A wheel stands for a file that names it.
    """
    if file.suffix == ".whl":
        return Requirements(text=f"./{file.name}\n", wheels={file.name: file.read_bytes()})
    requirements = Requirements()
    requirements.text = "".join(f"{line}\n" for line in _gather(file, requirements, ()))
    return requirements


def _gather(file: Path, into: Requirements, including: tuple[Path, ...]) -> list[str]:
    if file.resolve() in including:
        raise JobDefinitionError(f"The requirements file {file} includes itself.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise JobDefinitionError(f"Cannot read the requirements file {file}: {error}") from None
    lines = []
    for raw in text.replace("\\\n", "").splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        option, wheel = _OPTION.fullmatch(line), _LOCAL.fullmatch(line)
        if re.search(r"\b(?!file)\w+://", line):
            lines.append(line)
        elif option and option[1] in ("-r", "--requirement"):
            lines += _gather(_find(option[2], file), into, (*including, file.resolve()))
        elif option:
            for path in _find(option[2], file).glob("*.whl"):
                into.wheels[path.name] = path.read_bytes()
        elif wheel:
            path = _find(wheel[1], file)
            into.wheels[path.name] = path.read_bytes()
            lines.append(f"./{path.name}{wheel[2] or ''}")
        elif (
            line.startswith((".", "/", "-e", "--editable", "-c", "--constraint")) or "file:" in line
        ):
            raise JobDefinitionError(
                f"{file}: `{line}` names something that the workers do not have. Name packages or "
                "wheels; `pip wheel FOLDER` makes a wheel of your own code."
            )
        elif line:
            lines.append(line)
    return lines


def _find(name: str, file: Path) -> Path:
    """A path is relative to the requirements file, or as in pip, to the current folder."""
    written = Path(unquote(name.removeprefix("file://"))).expanduser()
    for path in (file.parent / written, written):
        if path.exists():
            return path
    raise JobDefinitionError(f"{file} names {name}, which does not exist.")


def install(
    requirements: Requirements, cache: Path, cancelled: Callable[[], bool] = lambda: False
) -> Path:
    """The folder to put first on `sys.path`. Processes may share the cache."""
    digest = hashlib.sha256(f"{FORMAT} {sys.version} {sysconfig.get_platform()}".encode())
    digest.update(requirements.SerializeToString(deterministic=True))
    target = cache / digest.hexdigest()[:32]
    make_private_folder(cache)
    with open(f"{target}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            _evict(cache)
            work = target.with_suffix(".partial")
            shutil.rmtree(work, ignore_errors=True)
            try:
                _run_pip(requirements, work, cancelled)
                (work / "packages").rename(target)
            finally:
                shutil.rmtree(work, ignore_errors=True)
        os.utime(target)
    return target


def _run_pip(requirements: Requirements, work: Path, cancelled: Callable[[], bool]) -> None:
    (work / "packages").mkdir(parents=True)
    (work / "requirements.txt").write_text(requirements.text, encoding="utf-8")
    for name, content in requirements.wheels.items():
        (work / Path(name).name).write_bytes(content)
    options = "--quiet --no-input --disable-pip-version-check --retries 2 --target packages"
    command = [sys.executable, "-m", "pip", "install", *options.split(), "-f", "."]
    # Shipped wheels come first: with no network, pip would wait long for an index it doesn't need.
    for index in (["--no-index"], []) if requirements.wheels else ([],):
        with subprocess.Popen(
            [*command, *index, "-r", "requirements.txt"],
            cwd=work,
            env={**os.environ, "TMPDIR": str(work)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as pip:
            output = _output_of(pip, cancelled)
        if pip.returncode == 0:
            return
    said = "\n".join(output.decode(errors="replace").strip().splitlines()[-15:])
    raise InstallError(f"pip could not install the job's requirements:\n{said}")


def _output_of(pip: "subprocess.Popen[bytes]", cancelled: Callable[[], bool]) -> bytes:
    try:
        while not cancelled():
            with suppress(subprocess.TimeoutExpired):
                return pip.communicate(timeout=0.1)[0]
        raise JobDefinitionError("The job ended while its requirements were being installed.")
    finally:
        if pip.returncode is None:
            kill_group(pip.pid)


def _evict(cache: Path) -> None:
    for folder in cache.iterdir():
        with suppress(FileNotFoundError):
            if folder.is_dir() and time.time() - folder.stat().st_mtime > UNUSED_DAYS * 86400:
                # Renamed first, so that a half-removed environment is never taken for a whole one.
                old = folder.rename(cache / f"{os.urandom(8).hex()}.old")
                shutil.rmtree(old, ignore_errors=True)
