import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import click
import platformdirs

from bench import report, workloads
from bench.harness import Bench
from bench.systems import ours

WORKLOADS = {
    name.replace("_", "-"): importlib.import_module(f"{workloads.__name__}.{name}")
    for _, name, _ in pkgutil.iter_modules(workloads.__path__)
}
LISTING = "\n".join(
    f"{name:16}{str(module.__doc__).splitlines()[0]}" for name, module in WORKLOADS.items()
)


@click.command(epilog=f"\b\nWorkloads:\n{LISTING}")
@click.argument("names", metavar="WORKLOAD...", nargs=-1, type=click.Choice([*WORKLOADS, "all"]))
@click.option(
    "--scale",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    help="Size of the input; 1 is the full size, for which the targets are set.",
)
@click.option("--peers", help="Only these peers, such as `hadoop,duckdb`, or `none`.")
@click.option(
    "--only", help="Only the rows whose names contain one of these, such as `batch,duck`."
)
@click.option("--repeat", type=click.IntRange(1), default=1, help="Report the median of N runs.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_cache_path("mrcluster-bench"),
    show_default=True,
    help="Where inputs are kept between runs, and clusters and outputs during one.",
)
@click.option("--json", "json_path", type=click.Path(path_type=Path), help="Save the results.")
def main(
    names: tuple[str, ...],
    scale: float,
    peers: str | None,
    only: str | None,
    repeat: int,
    data: Path,
    json_path: Path | None,
) -> None:
    """Run workloads on mrcluster and its peers, check every output, and compare the times.

    Exits with 1 if a run failed or gave a wrong output.
    """
    if not names:
        raise click.UsageError("Name a workload, or `all`.")
    data = data.absolute()
    data.mkdir(parents=True, exist_ok=True)
    ours.compile_sources()
    tables = []
    for name in WORKLOADS if "all" in names else names:
        with tempfile.TemporaryDirectory(dir=data, prefix="run-") as scratch:
            bench = Bench(
                data,
                Path(scratch),
                scale,
                repeat,
                peers=None if peers is None else peers.split(","),
                only=None if only is None else only.split(","),
            )
            WORKLOADS[name].run(bench)
        for table in bench.tables:
            click.echo(report.render(table))
        tables += bench.tables
        if json_path:
            report.save(json_path, tables, scale, repeat)
    sys.exit(any(row.error for table in tables for row in table.rows))


main()
