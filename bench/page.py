"""Write results into docs/performance.md: its tables, and the chart beside it.

The page marks each place with `<!-- results: NAME... -->` and `<!-- end -->`. The names are
workloads, or one of `machine`, `chart`, `peer-wins` and `short`. A place whose workloads have no
results keeps what it holds.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from bench.report import target, times
from bench.results import Figure, Ratio, Results, Row, Table

PLACE = re.compile(r"(<!-- results: ([\w -]+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def seconds(row: Row | None) -> str:
    if row is None:
        return ""
    if row.error:
        return row.error if row.error == "out of memory" else "failed"
    return str(row.median or "not run")


def number(figure: Figure) -> str:
    return f"{figure.value:,.0f}" if abs(figure.value) >= 30 else f"{figure.value:.2f}"


def marked(text: str, figure: Figure) -> str:
    return f"**{text}**" if figure.met is False else text


def single(table: Table) -> str:
    """A line for each system. Ratios stand beside the peers, or beside ours if we have more."""
    ratios = list(table.ratios.values())
    by_peer = len({r.name for r in ratios}) >= len({r.under for r in ratios})

    def cell(row: Row) -> str:
        return "; ".join(
            f"{r.under if by_peer else r.name}: {marked(times(r), r)}"
            + (f" ({target(r)})" if target(r) else "")
            for r in ratios
            if row.name == (r.name if by_peer else r.under)
        )

    width = 3 if ratios else 2
    lines = [[row.name, seconds(row), cell(row)][:width] for row in table.rows.values()]
    text = markdown([table.title, "Seconds", "Ratio (target)"][:width], lines)
    figures = [
        f"- {marked(number(f), f)} {f.name}" + (f" (target: {target(f)})" if target(f) else "")
        for f in table.figures.values()
    ]
    return "\n".join([text, *figures, ""]) if figures else text


def grid(tables: Sequence[Table]) -> str:
    """A line for each table and a column for each system, then ours against the fastest peer."""
    rows = {name: row for table in tables for name, row in table.rows.items()}
    names = sorted(rows, key=lambda name: (bool(rows[name].peer), rows[name].peer == "floors"))
    everywhere = [n for n in names if not rows[n].peer and all(n in t.rows for t in tables)]

    def line(table: Table) -> list[str]:
        closest = [table.closest(name) for name in everywhere]
        times_taken = [seconds(table.rows.get(name)) for name in names]
        return [table.title, *times_taken, *(marked(times(r), r) if r else "" for r in closest)]

    head = [f"{tables[0].grid}, in seconds", *names, *(f"Ratio, {n}" for n in everywhere)]
    return markdown(head, map(line, tables))


def listing(chosen: Iterable[tuple[Table, Ratio]]) -> str:
    """The cases of one grid share a line, as there may be dozens."""
    lines: dict[str, list[str]] = {}
    for table, ratio in chosen:
        if table.grid:
            key, text = f"{table.grid}, {ratio.under}", f"{table.title} {times(ratio)}"
        else:
            key, text = table.title, f"{ratio.name} / {ratio.under} {times(ratio)}"
        lines.setdefault(key, []).append(text)
    rows = [(key, "; ".join(texts)) for key, texts in lines.items()]
    return markdown(["Work", "Ratios"], rows) if rows else "There is none.\n"


def machine(results: Results) -> str:
    dates = sorted({row.date for table in results.tables.values() for row in table.rows.values()})
    facts = {
        "Machine": "{system}, {cores} cores ({processor}), {memory}".format(**results.machine),
        "Python": results.machine["python"],
        "Packages": ", ".join(f"{name} {version}" for name, version in results.versions.items()),
        "Measured": " to ".join(sorted({*dates[:1], *dates[-1:]})),
        "Size of the inputs": "full" if results.scale == 1 else f"{results.scale:g} of full",
    }
    return markdown(["", ""], facts.items())


def fill(page: Path, results: Results) -> None:
    tables = [table for table in results.tables.values() if table.rows]
    ratios = [(table, ratio) for table in tables for ratio in table.decisive()]
    picture = page.with_suffix(".svg")

    def content(names: list[str]) -> str:
        match names:
            case ["machine"]:
                return machine(results)
            case ["chart"]:
                from bench import chart  # Importing matplotlib takes a second.

                chart.draw(ratios, picture)
                return f"![Each ratio beside its target, as in the tables below]({picture.name})\n"
            case ["peer-wins"]:
                return listing((t, r) for t, r in ratios if r.value < 1 and t.rows[r.name].peer)
            case ["short"]:
                return listing((t, r) for t, r in ratios if 1 <= r.value < (r.at_least or 0))
        chosen = [table for name in names for table in tables if table.workload == name]
        return "\n".join(
            grid(list(group)) if title else "\n".join(map(single, group))
            for title, group in groupby(chosen, lambda table: table.grid)
        )

    def replace(place: re.Match[str]) -> str:
        text = content(place[2].split())
        return f"{place[1]}\n{text}\n{place[4]}" if text else place[0]

    page.write_text(PLACE.sub(replace, page.read_text()))
