"""What jobs use of `mrjob.compat`, `mrjob.util` and `mrjob.py2`."""

import os
import re
import shlex
from collections.abc import Iterable

PY2 = False
string_types = (str,)
integer_types = (int,)
shlex_split = shlex.split


def jobconf_from_env(variable: str, default: str | None = None) -> str | None:
    """A property of the running task, by its new or its old name."""
    return os.environ.get(re.sub("[^A-Za-z0-9]", "_", variable), default)


def cmd_line(args: Iterable[object]) -> str:
    return shlex.join(map(str, args))


def bash_wrap(command: str) -> str:
    return shlex.join(["bash", "-c", command])


def to_unicode(text: bytes | str) -> str:
    """UTF-8, or else Latin-1."""
    if isinstance(text, str):
        return text
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
