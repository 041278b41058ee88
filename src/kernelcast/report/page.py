"""What a report is made of, and its HTML. Every text is escaped by the template, and nowhere else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from typing import Any, Literal

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from kernelcast.report.canvas import Chart
from kernelcast.report.words import Format, format_for

MOST_ROWS = 40  # of a table

_templates = Environment(
    loader=PackageLoader("kernelcast.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Column:
    """A table's column. A sketch's cell is the two paths of a tiny chart: the past and the forecast."""

    head: str
    cells: Sequence[Any]
    kind: Literal["text", "label", "figure", "range", "sketch"] = "text"  # a label never wraps


@dataclass(frozen=True)
class Table:
    """`rows` is the length of the whole table, if the columns hold only its start."""

    columns: Sequence[Column]
    rows: int = 0
    footnotes: str = ""


@dataclass(frozen=True)
class Charts:
    """Charts side by side, as far as they fit."""

    charts: Sequence[Chart]


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Something to type."""

    title: str
    text: str


@dataclass(frozen=True)
class Card:
    """A headline figure."""

    label: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    """A finding that the reader must not miss, and whether it is good news."""

    finding: str
    evidence: str
    good: bool


Part = str | Table | Charts | Bullets | Code | Verdict


@dataclass(frozen=True)
class Section:
    """A section with no parts is left out."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    """A report: the answer first, and then the sections that back it."""

    kind: str
    title: str
    subtitle: str
    answer: str
    cards: Sequence[Card]
    opening: Sequence[Part]
    sections: Sequence[Section]

    def html(self) -> str:
        """A whole file, which needs no script and no network."""
        return self._render("document.html")

    def fragment(self) -> str:
        """For a notebook: an element whose style reaches nothing outside it."""
        return self._render("page.html")

    def _render(self, template: str) -> str:
        salts = count()
        return _templates.get_template(template).render(
            page=self, version=version("kernelcast"), drawn=lambda chart: chart.svg(next(salts))
        )


def figures(head: str, values: Iterable[float], form: Format | None = None) -> Column:
    """A column of numbers, by default in the format that suits them."""
    numbers = np.fromiter(values, float)
    return Column(head, list(map(form or format_for(numbers), numbers)), "figure")


def ranges(head: str, lows: Iterable[float], highs: Iterable[float], form: Format) -> Column:
    """A column of `low to high`."""
    ends = [(form(low), form(high)) for low, high in zip(lows, highs, strict=True)]
    return Column(
        head, [low if low == high else f"{low}\N{NO-BREAK SPACE}to {high}" for low, high in ends], "range"
    )


def notes_section(notes: Sequence[str]) -> Section:
    """What the run said about the data and the choices that it made."""
    return Section("Notes on the data", [Bullets(notes)] if notes else [])
