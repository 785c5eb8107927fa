"""Writes, reads and small calls from Python, through fsspec and over HTTP, for a `Child`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench import digest

CHUNK_BYTES = 4 << 20


@contextmanager
def file_system(scratch: Path) -> Iterator[Any]:
    import fsspec

    yield fsspec.filesystem("dfs")


@contextmanager
def http(scratch: Path) -> Iterator[Any]:
    import requests

    with requests.Session() as session:
        session.trust_env = False
        session.hooks["response"].append(lambda reply, **_: reply.raise_for_status())
        yield session


def fsspec_write(store: Any, local: str, path: str) -> None:
    with open(local, "rb") as source, store.open(path, "wb") as target:
        shutil.copyfileobj(source, target, CHUNK_BYTES)


def fsspec_read(store: Any, path: str, local: str) -> None:
    with store.open(path) as source, open(local, "wb") as target:
        shutil.copyfileobj(source, target, CHUNK_BYTES)


def fsspec_calls(store: Any, folder: str, path: str, output: str) -> None:
    with open(output, "wb") as result:
        for file in digest.data_files(Path(folder)):
            store.pipe_file(f"{path}-{file.name}", file.read_bytes())
            size = store.info(f"{path}-{file.name}")["size"]
            result.write(store.cat_file(f"{path}-{file.name}")[:size])


def webhdfs_calls(session: Any, folder: str, path: str, output: str) -> None:
    root, token = os.environ["MRCLUSTER_WEB_URL"], os.environ["MRCLUSTER_TOKEN"]
    with open(output, "wb") as result:
        for file in digest.data_files(Path(folder)):
            url = f"{root}/webhdfs/v1{path}-{file.name}?delegation={token}&op="
            session.put(f"{url}CREATE", file.read_bytes())
            size = session.get(f"{url}GETFILESTATUS").json()["FileStatus"]["length"]
            result.write(session.get(f"{url}OPEN").content[:size])


def seaweed_calls(session: Any, folder: str, url: str, output: str) -> None:
    with open(output, "wb") as result:
        for file in digest.data_files(Path(folder)):
            session.put(f"{url}-{file.name}", file.read_bytes())
            size = int(session.head(f"{url}-{file.name}").headers["Content-Length"])
            result.write(session.get(f"{url}-{file.name}").content[:size])
