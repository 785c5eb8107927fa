"""The four ways into the store, behind the same five calls. Each raises the client's errors."""

import re

import requests

import pyhdfs_lite
from pyhdfs_lite import errors
from tests.soak.run import PATIENCE_S


class Native:
    def __init__(self, cluster):
        self._client = cluster.client

    def put(self, path, data, overwrite):
        self._client.write_bytes(path, data, overwrite=overwrite)

    def append(self, path, data):
        with self._client.append(path) as file:
            file.write(data)

    def rename(self, source, target):
        self._client.rename(source, target)

    def remove(self, path):
        self._client.delete(path, skip_trash=True)

    def read(self, path):
        return self._client.read_bytes(path)


class Fsspec:
    def __init__(self, cluster):
        self._fs = pyhdfs_lite.connect(home=cluster.home)
        self.rename, self.remove, self.read = self._fs.mv, self._fs.rm, self._fs.cat_file

    def put(self, path, data, overwrite):
        with self._fs.open(path, "wb" if overwrite else "xb") as file:
            file.write(data)

    def append(self, path, data):
        with self._fs.open(path, "ab") as file:
            file.write(data)


class Command:
    def __init__(self, cluster):
        self._cluster = cluster

    def put(self, path, data, overwrite):
        self._dfs("put", *["-f"] * overwrite, "-", path, input=data)

    def append(self, path, data):
        self._dfs("appendToFile", "-", path, input=data)

    def rename(self, source, target):
        self._dfs("mv", source, target)

    def remove(self, path):
        self._dfs("rm", path)

    def read(self, path):
        return self._dfs("cat", path)

    def _dfs(self, *arguments, **options):
        return output_of(self._cluster.dfs, *arguments, **options)


def output_of(command, *arguments, **options):
    done = command(*arguments, check=False, text=False, **options)
    if done.returncode:
        raise _error(done.stderr.decode())
    return done.stdout


class WebHdfs:
    def __init__(self, cluster):
        self._web = Web(cluster)

    def put(self, path, data, overwrite):
        self._call("PUT", path, data, op="CREATE", overwrite=str(overwrite).lower())

    def append(self, path, data):
        self._call("POST", path, data, op="APPEND")

    def rename(self, source, target):
        assert self._call("PUT", source, op="RENAME", destination=target).json()["boolean"]

    def remove(self, path):
        assert self._call("DELETE", path, op="DELETE").json()["boolean"]

    def read(self, path):
        return self._call("GET", path, op="OPEN").content

    def _call(self, method, path, data=None, **parameters):
        reply = self._web.request(method, f"/webhdfs/v1{path}", params=parameters, data=data)
        if not reply.ok:
            raise _error(reply.text)
        return reply


class Web:
    def __init__(self, cluster):
        self._url, self._session = cluster.web_url, requests.Session()
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {cluster.token}"

    def request(self, method, path, **options):
        try:
            reply = self._session.request(method, self._url + path, timeout=PATIENCE_S, **options)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            raise ConnectionError(error) from None
        if reply.status_code == 503:
            raise ConnectionError(reply.text)
        return reply


_ERRORS = {
    "Traceback": AssertionError,
    "No such file|FileNotFound": FileNotFoundError,
    "File exists|FileAlreadyExists": FileExistsError,
    "Another client is appending": errors.FileBusyError,
    "Cannot reach|Cannot write|still hearing|Nothing was published": ConnectionError,
}


def _error(text):
    kinds = (kind for words, kind in _ERRORS.items() if re.search(words, text))
    return next(kinds, AssertionError)(text)
