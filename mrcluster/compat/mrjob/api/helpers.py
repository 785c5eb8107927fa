"""What jobs use of `mrjob.compat`, `mrjob.util` and `mrjob.py2`."""

import logging
import os
import re
import shlex
from collections.abc import Iterable
from typing import TextIO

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


def log_to_stream(
    name: str | None = None,
    stream: TextIO | None = None,
    format: str | None = None,
    level: int | None = None,
    debug: bool = False,
) -> None:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter(format))
    logger = logging.getLogger(name)
    logger.addHandler(handler)
    logger.setLevel((logging.DEBUG if debug else logging.INFO) if level is None else level)


def log_to_null(name: str | None = None) -> None:
    logging.getLogger(name).addHandler(logging.NullHandler())


def to_unicode(text: bytes | str) -> str:
    """UTF-8, or else Latin-1."""
    if isinstance(text, str):
        return text
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
