"""Line charts for the docs."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from benchmarks.harness import Setup

Lines = Mapping[str, tuple[ArrayLike, ArrayLike]]


def draw(
    setup: Setup, name: str, charts: Mapping[str, Lines], x: str, y: str, **axes_settings: object
) -> None:
    """Titled charts side by side, under one legend, as docs/figures/NAME.svg.

    A quick run draws in out/, and so does a chart of actual values, as the data is not ours to ship.
    """
    figure = Figure(figsize=(max(7, 2.9 * len(charts)), 3.4), layout="constrained")
    row = figure.subplots(1, len(charts), squeeze=False)[0]
    for axes, (title, lines) in zip(row, charts.items(), strict=True):
        for label, line in lines.items():
            axes.plot(*line, label=label, **({"color": "black", "linewidth": 2} if label == "actual" else {}))
        axes.set(title=title, xlabel=x, **axes_settings)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(y)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    folder = (
        Path("out" if setup.quick or any("actual" in lines for lines in charts.values()) else "docs")
        / "figures"
    )
    folder.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})
