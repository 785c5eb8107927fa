"""du, df and count."""

from collections.abc import Iterator, Sequence

from pyhdfs_lite.cli import formats
from pyhdfs_lite.cli.shell import Shell, any_paths, as_json, below, command, flag, harmless, human
from pyhdfs_lite.client import FileStatus, Summary
from pyhdfs_lite.client.values import space

header = flag("-v", "header", help="Print a header line.")


def _summaries(
    shell: Shell, arguments: Sequence[str], *, of_entries: bool
) -> Iterator[tuple[FileStatus, str, Summary]]:
    for top, top_shown in shell.matches(arguments or ["."]):
        entries = [(top, top_shown)]
        if of_entries and top.is_dir:
            entries = [(s, below(top_shown, s.name)) for s in shell.client.listdir(top.path)]
        for s, shown in entries:
            with shell.attempt():
                own = Summary(0, 1, s.size, s.size * s.replication)
                yield s, shown, shell.client.summary(s.path) if s.is_dir else own


def _print_json(summaries: Iterator[tuple[FileStatus, str, Summary]]) -> None:
    formats.print_json([{"path": s.path, **summary._asdict()} for s, _, summary in summaries])


@command
@flag("-s", "total", help="Give one line for each path, not one for each of its entries.")
@human
@header
@harmless("-x")
@as_json
@any_paths
def du(
    shell: Shell, arguments: Sequence[str], total: bool, human: bool, header: bool, as_json: bool
) -> None:
    """Show the size of each entry, alone and with its replicas."""
    summaries = _summaries(shell, arguments, of_entries=not total)
    if as_json:
        return _print_json(summaries)
    rows = [
        (formats.size(summary.size, human), formats.size(summary.size_with_replicas, human), shown)
        for _, shown, summary in summaries
    ]
    if header and rows:
        rows.insert(0, ("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"))
    for line in formats.table(rows):
        shell.print(line)


@command
@flag("-q", "quotas", help="Print Hadoop's quota columns first. There are no quotas.")
@flag("-u", "only_quotas", help="Print only the quota columns.")
@human
@header
@harmless("-x")
@as_json
@any_paths
def count(shell: Shell, arguments: Sequence[str], as_json: bool, **flags: bool) -> None:
    """Count the folders, files and bytes at or below each path."""
    summaries = _summaries(shell, arguments, of_entries=False)
    if as_json:
        return _print_json(summaries)

    def line(quotas: Sequence[str], counts: Sequence[str], path: str) -> str:
        start = "{:>12} {:>15} {:>15} {:>15} ".format(*quotas)
        if flags["only_quotas"]:
            return start + path
        return start * flags["quotas"] + "{:>12} {:>12} {:>18} ".format(*counts) + path

    if flags["header"]:
        quotas = ("QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA")
        shell.print(line(quotas, ("DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"), "PATHNAME"))
    for _, shown, summary in summaries:
        counts = [formats.size(number, flags["human"]) for number in summary[:3]]
        shell.print(line(("none", "inf", "none", "inf"), counts, shown))


@command
@human
@as_json
@any_paths
def df(shell: Shell, arguments: Sequence[str], human: bool, as_json: bool) -> None:
    """Show the space of the datanodes that are up. Each replica counts."""
    if arguments and not list(shell.matches(arguments)):
        return
    used, free = space(shell.client.admin.report())
    if as_json:
        return formats.print_json({"size": used + free, "used": used, "available": free})
    sizes = [formats.size(number, human) for number in (used + free, used, free)]
    rows = [
        ("Filesystem", "Size", "Used", "Available", "Use%"),
        ("dfs:///", *sizes, f"{used / max(used + free, 1):.0%}"),
    ]
    for line in formats.table(rows, right=range(1, 5)):
        shell.print(line)
