"""Paths in the store: absolute, `/`-separated, and compared exactly."""

import getpass
import os

from pyhdfs_lite.errors import InvalidPathError

STAGING = "/.staging"
"""A folder that no listing of `/` shows. What is removed from it skips the trash."""

MAX_NAME_BYTES, MAX_PATH_BYTES, MAX_DEPTH = 255, 8000, 256


def normalise(path: str, home: str = "/") -> str:
    """Make a path absolute, resolving `.`, `..`, repeated slashes and a `dfs:` prefix."""
    if not path:
        raise InvalidPathError("''", "The path is empty")
    if path.startswith("dfs:/"):
        path = path.removeprefix("dfs:")
    names: list[str] = []
    for name in (path if path.startswith("/") else f"{home}/{path}").split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    absolute = "/" + "/".join(names)
    split(absolute)
    return absolute


def split(path: str) -> list[str]:
    """The names along a normalised path. Any other path is refused."""
    names = path.split("/")[1:] if path != "/" else []
    try:
        size = len(path.encode())
    except UnicodeEncodeError:
        raise InvalidPathError(ascii(path), "The name is not valid UTF-8") from None
    if not path.startswith("/") or "\0" in path or not {"", ".", ".."}.isdisjoint(names):
        raise InvalidPathError(repr(path), "Not a valid absolute path")
    if size > MAX_PATH_BYTES or len(names) > MAX_DEPTH:
        limits = f"{MAX_PATH_BYTES} bytes and {MAX_DEPTH} levels"
        raise InvalidPathError(path[:100] + "...", f"A path is limited to {limits}")
    if size > MAX_NAME_BYTES and any(len(name.encode()) > MAX_NAME_BYTES for name in names):
        raise InvalidPathError(path, f"A name is limited to {MAX_NAME_BYTES} bytes")
    return names


def join(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(join(folder, ""))


def parent_and_name(path: str) -> tuple[str, str]:
    parent, _, name = path.rpartition("/")
    return parent or "/", name


def login_name() -> str:
    try:
        return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return str(os.getuid())


def home_folder(user: str | None = None) -> str:
    """Where relative paths start."""
    return f"/user/{user or login_name()}"
