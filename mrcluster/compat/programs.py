"""Finding a command's program on a worker, and mending scripts that were saved on Windows."""

from __future__ import annotations

import codecs
import os
import shutil
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from mrcluster.job.errors import JobDefinitionError

_INTERPRETERS = {".py": [sys.executable], ".awk": ["awk", "-f"], ".sh": ["sh"], ".bash": ["bash"]}
_HEAD_BYTES = 4096


def resolve(words: Sequence[str], path: str) -> list[str]:
    """What to execute. The program is looked for in the task's folder, then on `path`."""
    for word in words:
        _mend(word)
    name, *arguments = words
    program = os.path.abspath(name) if os.path.isfile(name) else shutil.which(name, path=path)
    if program is None:
        raise JobDefinitionError(
            f"There is no program `{name}` on the worker {socket.gethostname()}. "
            "Ship it with the job, or install it on every worker."
        )
    head = _head(program)
    if head.startswith(b"#!"):
        line = os.fsdecode(head[2:].partition(b"\n")[0]).strip()
        _check_interpreter(name, line.split(), path)
        if line:
            return [*line.split(None, 1), program, *arguments]
    elif b"\0" in head:
        if not (os.path.isabs(name) or os.access(program, os.X_OK)):
            os.chmod(program, 0o700)  # Unpacking a zip loses the run bit.
        return [program, *arguments]
    return [*_INTERPRETERS.get(Path(name).suffix, ["sh"]), program, *arguments]


def _head(file: str) -> bytes:
    if not os.access(file, os.R_OK):
        return b"\0"  # Only a binary can run without being readable.
    with open(file, "rb") as opened:
        return opened.read(_HEAD_BYTES)


def _check_interpreter(script: str, words: list[str], path: str) -> None:
    needed = words[:1]
    if needed and os.path.basename(needed[0]) == "env":
        needed += [word for word in words[1:] if not word.startswith("-") and "=" not in word][:1]
    for name in needed:
        if not shutil.which(name, path=path):
            raise JobDefinitionError(
                f"The first line of {script} names the interpreter `{name}`, which the worker "
                f"{socket.gethostname()} does not have. Install it there, or change that line."
            )


def _mend(name: str) -> None:
    """Side files are links to files that tasks share. A mended script takes its link's place."""
    if "/" in name.removeprefix("./") or not (os.path.islink(name) and os.path.isfile(name)):
        return
    head, script = _head(name), Path(name)
    clean = head.removeprefix(codecs.BOM_UTF8)
    is_script = clean.startswith(b"#!") or script.suffix in _INTERPRETERS
    if is_script and (head != clean or clean.partition(b"\n")[0].endswith(b"\r")):
        content = script.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        script.unlink()
        script.write_bytes(content)
        script.chmod(0o700)
