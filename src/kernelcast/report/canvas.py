"""One look for every chart, and its two forms: SVG for a page, and a Matplotlib figure.

On a page the title and the legend are HTML, so that they wrap, and the margins are fixed, so that a chart is
drawn only once.
"""

import io
import math
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import Formatter, MaxNLocator
from rich.cells import cell_len, set_cell_size

from kernelcast.report.words import written

INK, MUTED, RULE, GREY = "#1c2733", "#5d6b79", "#e3e7eb", "#9aa5b0"
BLUE, ORANGE, GREEN = "#1f5fa8", "#c8641b", "#2a8068"
COLOURS = (BLUE, ORANGE, GREEN, "#8a4f9e", "#b5384f", "#9a8412", "#2b9bb8", "#7a5840", "#d277a8", "#5f7a1f")

_WIDE, _HALF = 576, 324  # in points
_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left"], False),
    **dict.fromkeys(["text.parse_math", "text.usetex", "xtick.bottom", "ytick.left"], False),
    **dict.fromkeys(["xtick.labelcolor", "ytick.labelcolor", "axes.labelcolor"], MUTED),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "white"),
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.titley": 1.0,  # a fixed place spares Matplotlib measuring every label
    "font.size": 10,
    "grid.color": RULE,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
    "savefig.bbox": None,
    "svg.fonttype": "none",
    "text.color": INK,
    "xtick.major.pad": 6,
}
_lock = threading.Lock()  # Matplotlib's settings belong to the process


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    colour: str
    mark: Literal["solid", "dashed", "area", "dot"] = "solid"

    def plot(self, axes: Axes, x: Any, y: Any, **style: Any) -> None:
        """Draw the line or the dots that this key stands for."""
        axes.plot(x, y, **self._style() | style)

    def handle(self) -> Line2D | Patch:
        """The key as a figure's legend shows it."""
        return Patch(color=self.colour) if self.mark == "area" else Line2D([], [], **self._style())

    def _style(self) -> dict[str, Any]:
        shape = {"linestyle": "", "marker": "o"} if self.mark == "dot" else {"linestyle": self.mark}
        return {"color": self.colour, **shape}


@dataclass(frozen=True)
class Chart:
    """`draw` fills the axes and returns the legend. Sizes are in points."""

    title: str
    draw: Callable[[Axes], Sequence[Key]]
    wide: bool = False
    height: float = 216
    margins: tuple[float, float, float] = (48, 14, 28)  # left, right, bottom

    def svg(self, salt: int) -> tuple[str, Sequence[Key]]:
        """The `<svg>` element, whose ids are those of no other `salt`, and the legend."""
        width, (left, right, bottom), text = self._width, self.margins, io.StringIO()
        box = (left / width, bottom / self.height, 1 - (left + right) / width, 1 - (bottom + 8) / self.height)
        with _styled({"svg.hashsalt": str(salt)}), warnings.catch_warnings():
            # The browser draws the text, so Matplotlib's fonts need not have its letters.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure = Figure((width / 72, self.height / 72))
            keys = self.draw(figure.add_axes(box))
            figure.savefig(text, format="svg")
        body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("</metadata>")[2])
        body = re.sub(r"<style.*?</style>", "", body, count=1)
        return f'<svg viewBox="0 0 {width} {self.height:g}">{" ".join(body.split())}', keys

    def figure(self) -> Figure:
        """The chart with its title and legend, known to nothing but its caller."""
        with _styled({"font.family": [name for name in _FONTS if name in fontManager.get_font_names()]}):
            figure = _Picture((max(self._width, 400) / 72, self.height / 72 + 1), layout="constrained")
            axes = figure.add_subplot()
            keys = self.draw(axes)
            axes.set_title(textwrap.fill(self.title, 56), loc="left", pad=10)
            labels = [textwrap.fill(key.label, 28) for key in keys]
            if keys:
                handles = [key.handle() for key in keys]
                figure.legend(handles, labels, loc="outside lower center", ncols=2 + self.wide, frameon=False)
        return figure

    @property
    def _width(self) -> int:
        return _WIDE if self.wide else _HALF


def show_amounts(axis: Axis) -> None:
    """Few ticks, in thousands or millions where that is shorter."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(_Amounts())


def show_shares(axis: Axis) -> None:
    """Few ticks, in percent."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.4g}%")


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """For bars that lie on their sides and carry their own figures: a name for each, from the top down."""
    axes.set_yticks(
        range(len(names)), [set_cell_size(n, 21).rstrip() + "…" if cell_len(n) > 22 else n for n in names]
    )
    axes.set(xticks=[], ylim=(len(names) - 0.5, -0.5))
    axes.tick_params(labelcolor=INK, grid_alpha=0)
    axes.spines["bottom"].set_visible(False)


class _Amounts(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return written(x, ",.6g")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        top = max(map(abs, values), default=0)
        power = int(math.log10(top) // 3) if 1e4 <= top < 1e15 else 0
        unit = ("", "k", "m", "bn", "tn")[power]
        return [self(value / 1000**power) + unit if abs(value) > 1e-12 * top else "0" for value in values]


class _Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


@contextmanager
def _styled(more: dict[Any, Any]) -> Iterator[None]:
    with _lock, matplotlib.rc_context(_STYLE | more):
        yield
