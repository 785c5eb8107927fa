import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import platformdirs

from bench import page, report, workloads
from bench.harness import ROOT, Bench
from bench.results import Results
from bench.systems import ours

WORKLOADS = {
    name.replace("_", "-"): importlib.import_module(f"{workloads.__name__}.{name}")
    for _, name, _ in pkgutil.iter_modules(workloads.__path__)
}
LISTING = "\n".join(
    f"{name:16}{str(module.__doc__).splitlines()[0]}" for name, module in WORKLOADS.items()
)


def _listed(text: str) -> list[str]:
    return text.split(",")


def _paths(text: str) -> list[str]:
    choice = click.Choice(ours.PATHS, case_sensitive=False)
    return [choice.convert(name, None, None) for name in _listed(text)]


@click.command(epilog=f"\b\nWorkloads:\n{LISTING}")
@click.argument("names", metavar="WORKLOAD...", nargs=-1, type=click.Choice([*WORKLOADS, "all"]))
@click.option(
    "--scale",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    help="Size of the input; 1 is the full size, for which the targets are set.",
)
@click.option("--peers", type=_listed, help="Only these peers, such as `hadoop,duckdb`, or `none`.")
@click.option(
    "--only",
    type=_listed,
    help="Only the rows that, with their table's title, hold all the words of one of these: "
    "`gzip,tuple keys`, or `batch,duck`.",
)
@click.option(
    "--paths",
    type=_paths,
    help=f"Run every case of a matrix on these, and no other: {','.join(ours.PATHS)}.",
)
@click.option("--repeat", type=click.IntRange(1), default=1, help="Report the median of N runs.")
@click.option(
    "--patience",
    type=click.FloatRange(1),
    help="Stop a peer that has taken N times as long as mrcluster. Its time is then a lower bound.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path, resolve_path=True),
    default=platformdirs.user_cache_path("mrcluster-bench"),
    show_default=True,
    help="Where inputs are kept between runs, and clusters and outputs during one.",
)
@click.option(
    "--json",
    "json_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save each result here at once. Rows that the file has and that are not run again stay.",
)
@click.option("--resume", is_flag=True, help="Leave out the rows that the --json file has.")
@click.option(
    "--page",
    "page_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Write all the results into this page, and the chart beside it. "
    "The default, for `all` at full size, is docs/performance.md.",
)
def main(
    names: tuple[str, ...],
    scale: float,
    data: Path,
    json_path: Path | None,
    page_path: Path | None,
    **options: Any,
) -> None:
    """Run workloads on mrcluster and its peers, check every output, and compare the times.

    Exits with 1 if a run failed or gave a wrong output.
    """
    if not names and not (json_path and json_path.exists() and page_path):
        raise click.UsageError("Name a workload or `all`, or give --page and an existing --json.")
    if "all" in names and scale == 1 and not (options["only"] or options["peers"]):
        page_path = page_path or ROOT.parent / "docs" / "performance.md"
    results = Results.load(json_path) if json_path and json_path.exists() else Results.new(scale)
    if names and results.scale != scale:
        raise click.UsageError(f"{json_path} has results at --scale {results.scale:g}.")
    data.mkdir(parents=True, exist_ok=True)
    ours.compile_sources()
    rows = []
    for name in WORKLOADS if "all" in names else names:
        with tempfile.TemporaryDirectory(dir=data, prefix="run-") as scratch:
            bench = Bench(name, results, data, Path(scratch), json_path, **options)
            WORKLOADS[name].run(bench)
        bench.save()
        for table in bench.tables:
            if table.rows:
                click.echo(report.render(table))
                rows += table.rows.values()
    if page_path:
        page.fill(page_path, results)
    sys.exit(any(row.error for row in rows))


main()
