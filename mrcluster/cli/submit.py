"""`mrctl submit`, and the same command line for a job's file that is run as a script."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import click

from mrcluster.api.job import Job
from mrcluster.cli.following import (
    follow,
    json_option,
    profile_lines,
    report,
    say,
    say_where_to_watch,
    site_for_a_job,
    site_option,
)
from mrcluster.client.inputs import Inputs, LocalInputError
from mrcluster.client.loading import load
from mrcluster.client.outputs import output_place
from mrcluster.client.places import as_local, place_of
from mrcluster.client.site import Site
from mrcluster.client.submission import Options, start
from mrcluster.client.trees import LocalTree
from mrcluster.job.loading import Loaded
from mrcluster.job.settings import MAX_REDUCERS
from pyhdfs_lite.settings import parse_defines

_PATHS_HELP = """
An INPUT is a file, a folder, a glob or a URL; for a job with named sources, NAME=PATH. OUTPUT is
a new folder. With a cluster set up, plain paths are in the store, and those that start with ./,
../ or file: are on this machine.
"""
_OPTIONS: list[Callable[[Any], Any]] = [
    click.argument("paths", metavar="INPUT... OUTPUT", nargs=-1),
    click.option(
        "--reducers",
        type=click.IntRange(0, MAX_REDUCERS),
        metavar="N",
        help="How many output parts.",
    ),
    click.option(
        "-D", "defines", metavar="KEY=VALUE", multiple=True, help="A setting or a parameter."
    ),
    click.option(
        "--file", "files", metavar="FILE", multiple=True, help="Put it in each task's folder."
    ),
    click.option("--archive", "archives", metavar="FILE", multiple=True, help="Unpack it there."),
    click.option("--requirements", metavar="FILE", help="Packages to install, in pip's format."),
    click.option("--encoding", metavar="NAME", help="Of the input, if it is not UTF-8."),
    click.option(
        "--max-bad-records",
        type=click.IntRange(0),
        metavar="N",
        help="Skip up to N, and save them in _bad/.",
    ),
    click.option(
        "--recursive", is_flag=True, default=None, help="Read folders that lie beside files."
    ),
    click.option("--profile", is_flag=True, default=None, help="Show which lines took the time."),
    click.option("--overwrite", is_flag=True, help="Replace an earlier job's output, on success."),
    site_option,
    click.option("--detach", is_flag=True, help="Print the job's id, and don't wait for it."),
    json_option,
]


def _with_options(function: Any) -> Any:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


class _Submit(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """What follows `--` belongs to the job."""
        cut = args.index("--") if "--" in args else len(args)
        ctx.obj = args[cut + 1 :]
        try:
            return super().parse_args(ctx, args[:cut])
        except click.NoSuchOption as error:
            advice = "An mrjob job's own options go after `--`."
            raise click.UsageError(f"{error.format_message()}\n{advice}", ctx) from None


@click.command("submit", cls=_Submit, help=f"Run the job of a file.\n{_PATHS_HELP}")
@click.argument("target", metavar="JOB.py[:NAME]")
@_with_options
@click.pass_obj
def command(arguments: list[str], /, target: str, **given: Any) -> None:
    _submit(
        lambda site, defines: load(site, target, arguments, defines, given["requirements"]), **given
    )


def job_command(job: Job) -> click.Command:
    @click.command(help=f"Run this job.\n{_PATHS_HELP}")
    @_with_options
    def script(**given: Any) -> None:
        _submit(lambda site, defines: Loaded(job, (), defines), **given)

    command: click.Command = script
    command.context_settings["help_option_names"] = ["-h", "--help"]
    return command


def _submit(
    get_job: Callable[[Site, Mapping[str, str]], Loaded],
    paths: Sequence[str],
    defines: Sequence[str],
    local: bool | None,
    detach: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    if len(paths) < 2:
        raise click.UsageError("Give at least one input, and then the output folder.")
    given = parse_defines(defines)
    with site_for_a_job(local) as site:
        site.warm_up()
        # What the job's file prints as it loads is not this command's data.
        with redirect_stdout(sys.stderr):
            job, arguments, settings = get_job(site, given)
        if _split_source(job, paths[-1])[0]:
            raise click.UsageError(f"{paths[-1]} is an input. Add the output folder after it.")
        options = Options(settings=settings, arguments=arguments, **flags)
        try:
            run_job(site, job, named_inputs(job, paths[:-1]), paths[-1], options, detach, as_json)
        except LocalInputError as error:
            raise LocalInputError(f"{error}\n  {_local_command(site, job, paths[:-1])}") from None


def run_job(
    site: Site,
    job: Job,
    inputs: Inputs,
    output: str,
    options: Options,
    detach: bool = False,
    as_json: bool = False,
) -> None:
    """Start a job and report on it, as every command that runs one does."""
    if detach and site.embedded:
        raise click.UsageError("--detach needs a cluster to keep the job. Start one: mrctl up")
    if detach and output_place(site, output).kind == "local":
        raise click.UsageError(
            "With --detach, nothing would copy the output to this machine. "
            "Name an output in the store, and fetch it later with `dfs get`."
        )
    handle = start(site, job, inputs, output, options, say)
    if detach:
        say(f"Started on {site}. To follow it: {site.command('job', handle.id)} --wait")
        say_where_to_watch(handle)
        click.echo(report(handle) if as_json else handle.id)
    else:
        follow(handle, as_json, owned=True)
        if options.profile:
            say(profile_lines(handle.attempts()))


def _split_source(job: Job, argument: str) -> tuple[str, str]:
    name, equals, path = argument.partition("=")
    return (name, path) if equals and name in job.sources else ("", argument)


def named_inputs(job: Job, arguments: Sequence[str]) -> Inputs:
    inputs: dict[str, list[str]] = {}
    for name, path in (_split_source(job, argument) for argument in arguments):
        inputs.setdefault(name, []).append(path)
    return inputs


def _local_command(site: Site, job: Job, inputs: Sequence[str]) -> str:
    """The command as typed, with each input that is only on this machine marked as local."""
    mended = {}
    for argument in inputs:
        name, path = _split_source(job, argument)
        if (
            place_of(path, site.embedded).kind == "store"
            and LocalTree(site.block_size).glob(path)
            and not site.store.glob(path)
        ):
            mended[argument] = f"{name}{'=' if name else ''}{as_local(path)}"
    context = click.get_current_context()
    program = ["mrctl"] if context.parent else [os.path.basename(sys.executable), sys.argv[0]]
    return shlex.join([*program, *(mended.get(word, word) for word in sys.argv[1:])])
