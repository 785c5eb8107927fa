"""The manual's pages, taken apart into blocks, tables and command lines."""

import re
from pathlib import Path
from typing import NamedTuple

import click

from mrcluster.cli.commands import mrctl
from pyhdfs_lite.cli import dfs

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "bench/*.md")
    for path in sorted(ROOT.glob(pattern))
]
PROGRAMS = {"mrctl": mrctl, "dfs": dfs}
FENCED = re.compile(
    r"(?:^<!-- (run by|not run): ([^\n]+) -->\n)?^ *(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\3", re.M | re.S
)


class Block(NamedTuple):
    mark: str
    """`run by`, `not run`, or empty for a block that `test_blocks` runs."""
    note: str
    language: str
    code: str


def text(page):
    return (ROOT / page).read_text()


def blocks(page):
    return [Block(*found[:2], *found[3:]) for found in FENCED.findall(text(page))]


def prose(page):
    return FENCED.sub("", text(page))


def spans(markdown):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", markdown)]


def sections(page):
    """Each heading with its text, up to the next heading of any level."""
    parts = re.split(r"^#+ (.*)\n", prose(page), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def rows(markdown):
    """The rows of all tables, each as a dict by its table's header."""
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.M):
        header, _, *body = (
            [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in table.splitlines()
        )
        yield from (dict(zip(header, cells, strict=True)) for cells in body)


def commands(group, prefix=()):
    """Every command below a group, loaded, by the words that lead to it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        _, command, _ = group.resolve_command(context, [name])
        yield (*prefix, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*prefix, name))


def options(command):
    """Each of a command's options, by every spelling."""
    return {
        spelling: option
        for option in command.params
        if isinstance(option, click.Option)
        for spelling in (*option.opts, *option.secondary_opts)
    }


def flags(line):
    return re.findall(r"(?<![^\s\[|])--?[A-Za-z][\w-]*", line)


def command_lines(code):
    """The words of each `mrctl` and `dfs` command in some shell code, up to a `--`."""
    code = re.sub(r"'[^'\n]*'|\\\n|(?<!\S)#.*", " ", code)
    for line in re.findall(r"(?<![\w.:-])((?:mrctl|dfs) .*?)(?= \| | -- |[;)&<>\n]|$)", code):
        yield line.split()
