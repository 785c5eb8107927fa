"""Results as text, for the terminal."""

from bench.results import Figure, Ratio, Table


def render(table: Table) -> str:
    width = max(map(len, table.rows), default=0)
    lines = [table.full_title, f"  {'':{width}}   seconds  peak MiB  largest process"]
    for row in table.rows.values():
        if timing := row.median:
            peak, largest = timing.peak_bytes >> 20, timing.largest_process_bytes >> 20
            figures = f"{timing!s:>9} {peak or '-':>9} {largest or '-':>16}"
        else:
            figures = f"FAILED: {row.error}" if row.error else f"skipped: {row.skipped}"
        lines.append(f"  {row.name:{width}} {figures}")
    lines += [f"  {times(r):>7}  {name}{_verdict(r)}" for name, r in table.ratios.items()]
    lines += [f"  {f.value:9,.2f}  {f.name}{_verdict(f)}" for f in table.figures.values()]
    return "\n".join([*lines, ""])


def times(ratio: Ratio) -> str:
    return f"{'> ' * ratio.lower_bound}{ratio.value:.2f}x"


def target(figure: Figure) -> str:
    if figure.at_least is not None:
        return f"at least {figure.at_least:g}"
    return "" if figure.at_most is None else f"at most {figure.at_most:g}"


def _verdict(figure: Figure) -> str:
    if figure.met is None:
        return ""
    return f"  (target: {target(figure)}, {'met' if figure.met else 'MISSED'})"
