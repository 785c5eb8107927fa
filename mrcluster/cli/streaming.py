"""`mrctl streaming`: Hadoop Streaming's command line."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import click

from mrcluster.cli.following import json_option, say, site_for_a_job, site_option
from mrcluster.cli.submit import run_job
from mrcluster.client.places import from_hdfs, place_of
from mrcluster.client.site import Site
from mrcluster.client.submission import Options
from mrcluster.job.errors import SettingError
from pyhdfs_lite.settings import parse_defines

F = TypeVar("F", bound=Callable[..., Any])
_LISTS = ("-file", "-input")
"""Hadoop lets these take several values, as a shell's glob gives them."""
_NO_EFFECT = ("-jt", "-libjars", "-mapdebug", "-reducedebug")
_REFUSED = ("-inputreader", "-additionalconfspec", "-dfs", "-tokenCacheFile")


class _Streaming(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Put Hadoop's looser forms into click's, and drop a pasted `hadoop jar X.jar`."""
        if args and not args[0].startswith("-"):
            args = args[next((i + 1 for i, w in enumerate(args[:3]) if w.endswith(".jar")), 0) :]
        flags = {name: each for each in self.get_params(ctx) for name in each.opts}
        words, last = iter(args), ""
        plain: list[str] = []
        for word in words:
            if word.startswith("--") and word[1:] in flags:
                word = word[1:]
            if word in flags:
                plain += [word, *islice(words, 0 if getattr(flags[word], "is_flag", 0) else 1)]
                last = word
            elif word in _REFUSED:
                raise SettingError(f"{word} is not supported. docs/streaming.md lists what is.")
            elif word.startswith("-D"):
                plain += ["-D", word[2:]]
                last = "-D"
            elif word.startswith("-"):
                raise click.NoSuchOption(word, possibilities=list(flags), ctx=ctx)
            else:
                plain += [last, word] if last in _LISTS else [word]
        return super().parse_args(ctx, plain)


def _many(*names: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(*names, metavar=metavar, multiple=True, help=help)


@click.command("streaming", cls=_Streaming)
@click.option("-input", "inputs", metavar="PATH", multiple=True, required=True)
@click.option("-output", metavar="PATH", required=True)
@click.option("-mapper", metavar="COMMAND")
@click.option("-combiner", metavar="COMMAND")
@click.option("-reducer", metavar="COMMAND", help="Or NONE, or aggregate. Left out, it only sorts.")
@click.option("-numReduceTasks", "reducers", type=click.IntRange(0), metavar="N")
@_many("-file", "-cacheFile", "file", metavar="FILE", help="Put it in each task's folder.")
@_many("-files", metavar="FILE,...", help="The same. FILE#NAME renames one.")
@_many("-archives", "-cacheArchive", "archives", metavar="FILE,...", help="Unpack them there.")
@_many("-cmdenv", metavar="NAME=VALUE", help="An environment variable.")
@_many("-D", "-jobconf", "defines", metavar="KEY=VALUE", help="A property.")
@_many("-conf", metavar="FILE", help="Properties, in Hadoop's XML.")
@click.option("-partitioner", metavar="CLASS", help="KeyFieldBasedPartitioner.")
@click.option("-inputformat", metavar="CLASS", help="Text-, KeyValueText- or NLineInputFormat.")
@click.option("-outputformat", metavar="CLASS", hidden=True)
@click.option("-io", default="text", hidden=True)
@click.option("-fs", default="", hidden=True)
@click.option(*_NO_EFFECT, "unused", multiple=True, hidden=True)
@click.option("-verbose", "-debug", is_flag=True, hidden=True, expose_value=False)
@click.option("-lazyOutput", "lazy_output", is_flag=True, help="Make no empty parts.")
@click.option("-background", "--detach", "detach", is_flag=True, help="Print the id; don't wait.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier job's output, on success.")
@click.option("--recursive", is_flag=True, default=None, help="Read folders beside files.")
@site_option
@json_option
@click.help_option("-help", "-info", hidden=True)
def command(inputs: Sequence[str], output: str, local: bool | None, **given: Any) -> None:
    """Run a Hadoop Streaming job. An hdfs:// path is in the store.

    A file of yours that a command names is shipped with the job.
    """
    if given["io"].lower() != "text":
        raise SettingError(f"-io {given['io']} is not supported. Only `text` is.")
    if given["unused"]:
        say(f"{', '.join(_NO_EFFECT)} have no effect here.")
    if local is None and given["fs"].startswith(("local", "file:")):
        local = True
    with site_for_a_job(local) as site, tempfile.TemporaryDirectory() as folder:
        site.warm_up()
        from mrcluster.compat.streaming import Streaming

        def fetched(names: Iterable[str]) -> list[str]:
            return [_local(site, name, Path(folder)) for name in names]

        properties = _read_xml(given["conf"]) | parse_defines(given["defines"])
        job = Streaming(
            properties=properties,
            variables=_variables(given["cmdenv"]),
            files=fetched([*given["file"], *_listed(given["files"])]),
            archives=fetched(_listed(given["archives"])),
            **{name: given[name] for name in ("mapper", "combiner", "reducer", "partitioner")},
            **{name: given[name] for name in ("inputformat", "outputformat", "lazy_output")},
        ).job()
        options = Options(**{name: given[name] for name in ("reducers", "overwrite", "recursive")})
        paths = [_ours(site, path) for path in inputs]
        run_job(site, job, paths, _ours(site, output), options, given["detach"], given["as_json"])


def _ours(site: Site, path: str) -> str:
    if from_hdfs(path) != path and not site.has_cluster:
        raise SettingError(
            f"{path} is in the store, and no cluster is set up. Start one with `mrctl up` and "
            "copy the data in with `dfs put`, or give a path on this machine."
        )
    return from_hdfs(path)


def _listed(values: Iterable[str]) -> list[str]:
    return [name for value in values for name in value.split(",") if name]


def _variables(given: Sequence[str]) -> dict[str, str]:
    for each in given:
        if "=" not in each[1:]:
            raise SettingError(f"-cmdenv takes NAME=VALUE, not {each!r}.")
    return dict(each.split("=", 1) for each in given)


def _local(site: Site, name: str, folder: Path) -> str:
    """A side file is on this machine, unless its URL says that it is in the store."""
    url, mark, alias = _ours(site, name).partition("#")
    if url.startswith("file:"):
        return place_of(url, True).path + mark + alias
    if not url.startswith("dfs:"):
        return name
    path = place_of(url, False).path
    top = site.store.stat(path)
    copy = Path(tempfile.mkdtemp(dir=folder), Path(top.path).name)
    for status in site.store.walk(path) if top.is_dir else [top]:
        if not status.is_dir:
            target = copy / Path(status.path).relative_to(top.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            with site.store.open(status.path) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
    return f"{copy}{mark}{alias}"


def _read_xml(files: Sequence[str]) -> dict[str, str]:
    properties = {}
    for file in files:
        try:
            root = ElementTree.parse(file).getroot()
        except (OSError, ElementTree.ParseError) as error:
            raise SettingError(f"-conf {file} can't be read: {error}") from None
        for each in root.iter("property"):
            properties[each.findtext("name", "").strip()] = each.findtext("value", "")
    return properties
