"""What a path that the user gives means: a place in the store, on this machine, or at a URL."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from mrcluster.api.job import FilePath
from mrcluster.job.errors import SettingError

_URL = re.compile(r"([a-z][a-z0-9+.-]*::)*[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_FILE_URL = re.compile(r"file:(//(localhost)?(?=/))?", re.IGNORECASE)
_HDFS = re.compile(r"(?:^|(?<=,))hdfs:(?://[^/,]*)?/?", re.IGNORECASE)
_LOCAL_STARTS = ("./", "../", "~/")


@dataclass(frozen=True)
class Place:
    kind: Literal["store", "local", "url"]
    path: str

    def __str__(self) -> str:
        return without_secrets(self.path) if self.kind == "url" else self.path


def place_of(given: FilePath, embedded: bool) -> Place:
    """A plain path is local embedded, and in the store on a cluster."""
    text = os.fspath(given)
    if not text or "\0" in text:
        raise SettingError(f"{text!r} is not a path.")
    if not isinstance(given, str) or f"{text}/".startswith(_LOCAL_STARTS):
        return Place("local", os.path.expanduser(text))
    if prefix := _FILE_URL.match(text):
        from urllib.parse import unquote

        path = text[prefix.end() :]
        if not path or path.startswith("//"):
            raise SettingError(
                f"{text}: write a local path as file:///absolute/path or ./relative."
            )
        return Place("local", path if os.path.lexists(path) else unquote(path))
    text = from_hdfs(text) if _HDFS.match(text) else text
    if text.startswith("dfs:/"):
        if embedded:
            return Place("url", f"dfs:///{text.removeprefix('dfs:').lstrip('/')}")
        return Place("store", text.removeprefix("dfs:"))
    if _URL.match(text):
        return Place("url", text)
    return Place("local" if embedded else "store", text)


def from_hdfs(paths: str) -> str:
    """Each `hdfs://` path of a comma list as a path in our store, whatever its host."""
    return _HDFS.sub("dfs:/", paths)


def as_local(plain: str) -> str:
    """How to write a plain path so that it is local on a cluster too."""
    return f"file://{plain}" if plain.startswith("/") else f"./{plain}"


def without_secrets(url: str) -> str:
    """Without a password, and without a web address's query, which may be a signature."""
    url = re.sub(r"://[^/]*@", "://", url)
    return re.sub(r"(https?://[^?]*)\?.*", r"\1", url, flags=re.IGNORECASE)
