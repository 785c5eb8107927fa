import io
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from pyhdfs_lite import cli, console

ODD_NAMES = [
    "09:30 a+b[1].txt",
    "5%é.txt",
    "%41 %2F",
    "a&op=DELETE#x?y;z",
    "CREATE.sql",
    "{a,b}*",
    "[red]日本語😀",
    " edge ",
    "back\\slash",
    "line\nbreak",
]


class Result(NamedTuple):
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()


def dfs(*arguments, stdin=b"", code=0):
    """Run `dfs` in this process. `code` is the exit code to insist on, if it is not None."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    source = io.TextIOWrapper(io.BytesIO(stdin))
    with mock.patch.multiple(sys, stdin=source, stdout=out, stderr=err):
        try:
            console.run(cli.dfs, list(map(str, arguments)))
        except SystemExit as end:
            result = Result(end.code, out.buffer.getvalue(), err.buffer.getvalue().decode())
    assert code in (None, result.code), result
    return result


def make_tree(top, files):
    """`files` maps relative paths to their content, or to None for a directory."""
    for name, content in files.items():
        path = Path(top, name)
        (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
        if content is not None:
            path.write_bytes(content)


def local_tree(top):
    found = Path(top).rglob("*")
    return {str(p.relative_to(top)): None if p.is_dir() else p.read_bytes() for p in found}


def store_tree(client, top):
    return {
        status.path.removeprefix(f"{top}/"): None
        if status.is_dir
        else client.read_bytes(status.path)
        for status in client.walk(top)
    }
