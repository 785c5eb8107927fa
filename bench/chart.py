"""The ratios that have a target, as dots on a logarithmic scale, for a light or a dark page."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.results import Ratio, Table

# Each has a contrast of 3:1 or more on both white and near-black.
INK, MET, SHORT = "#737d89", "#2f81f7", "#d9700a"
STYLE = {
    "font.size": 10,
    "svg.hashsalt": "mrcluster",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
LINE_INCHES = 0.235
TICKS = [1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32, 64]
Line = tuple[str, Ratio]


def panels(ratios: Sequence[tuple[Table, Ratio]]) -> dict[str, list[Line]]:
    """The tables of a grid make a panel, of their runs on the cluster. The rest come first."""
    found: dict[str, list[Line]] = {"Beside each peer": []}
    for table, ratio in ratios:
        if ratio.at_least is None:
            continue
        if not table.grid:
            ours = ratio.under.removeprefix("mrcluster").removeprefix("dfs").strip(", ")
            label = f"{table.title}{f' ({ours})' if ours else ''}: {ratio.name}"
            found["Beside each peer"].append((label, ratio))
        elif ratio.under == "cluster":
            title = f"{table.grid}, beside the faster of PySpark and Dask"
            found.setdefault(title, []).append((f"{table.title}: {ratio.name}", ratio))
    return {title: lines for title, lines in found.items() if lines}


def draw(ratios: Sequence[tuple[Table, Ratio]], path: Path) -> None:
    shown = panels(ratios) or {"No ratio has been measured": []}
    values = [0.5, 4, *(ratio.value for lines in shown.values() for _, ratio in lines)]
    heights = [len(lines) + 1 for lines in shown.values()]
    with matplotlib.rc_context(STYLE):
        inches = LINE_INCHES * sum(heights) + 0.6 * len(shown) + 0.6
        figure = Figure((9, inches), layout="constrained")
        column = figure.subplots(len(shown), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, lines) in zip(column, shown.items(), strict=True):
            _panel(axes, title, lines)
            axes.set_xlim(min(values) / 1.8, max(values) * 1.8)
        column[-1].set_xlabel("The peer's time over mrcluster's: above 1, mrcluster is faster")
        keys = [
            Line2D([], [], ls="", marker="o", color=MET, label="target met"),
            Line2D([], [], ls="", marker="D", color=SHORT, label="short of it"),
            Line2D([], [], ls="", marker="|", ms=11, mew=2, color=INK, label="target"),
        ]
        figure.legend(handles=keys, loc="outside upper right", ncols=3, frameon=False)
        figure.savefig(path, transparent=True, metadata={"Date": None})


def _panel(axes: Axes, title: str, lines: Sequence[Line]) -> None:
    for place, (_, ratio) in enumerate(lines):
        colour, marker, side = (MET, "o", 1) if ratio.met else (SHORT, "D", -1)
        axes.plot([ratio.at_least, ratio.value], [place, place], color=colour, lw=1.5)
        axes.plot(ratio.at_least, place, marker="|", ms=11, mew=2, color=INK)
        axes.plot(ratio.value, place, marker=marker, color=colour)
        axes.annotate(
            f"{'> ' * ratio.lower_bound}{ratio.value:.2f}",
            (ratio.value, place),
            xytext=(7 * side, 0),
            textcoords="offset points",
            ha="left" if ratio.met else "right",
            va="center_baseline",
            fontsize=9,
        )
    axes.set_title(title, loc="right", fontsize=11, fontweight="bold")
    axes.set_xscale("log", base=2)
    axes.set_xticks(TICKS, [f"{tick:g}" if tick >= 1 else f"1/{1 / tick:g}" for tick in TICKS])
    axes.set_yticks(range(len(lines)), [label for label, _ in lines])
    axes.set_ylim(len(lines), -1)
    axes.tick_params(length=0)
    axes.grid(color=INK, alpha=0.15)
    axes.axvline(1, color=INK, lw=0.8, alpha=0.7)
    axes.spines[:].set_visible(False)
