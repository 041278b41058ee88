"""The report of a backtest: who won, by how much, and whether by more than chance."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kernelcast.core.errors import InputError, listing
from kernelcast.forecast.settings import Settings
from kernelcast.planning.backtest import Tested
from kernelcast.report.canvas import Chart
from kernelcast.report.contest import CHANCE, Contest
from kernelcast.report.page import (
    Bullets,
    Charts,
    Page,
    Part,
    Section,
    notes_section,
)
from kernelcast.report.rerun import File, arguments_of, call, rerun_section, series_table
from kernelcast.report.subjects import FEW, label_of
from kernelcast.report.words import counted, joined


def backtest_report(
    tested: Tested, notes: Sequence[str], settings: Settings, models: Sequence[Any], measured: bool
) -> str:
    """The report as the text of an HTML file. `settings` and `models` are as the user gave them."""
    contests = _contests(tested)[:FEW]
    alone = len(contests) == 1
    several = len(tested.histories[0].keys) > 1
    wide = alone and not several
    shown = [c.forecasts_chart(series, wide) for c in contests for series in c.largest(4 if alone else 1)]
    paired = bool(tested.levels)
    steps = (
        [c.steps_chart(not paired) for c in contests],
        [c.coverage_chart(False) for c in contests if paired],
    )
    tests: list[Part] = [c.tests_table() for c in contests if len(c.scores) > 1]
    how = (
        "The Diebold-Mariano test, which allows for errors in neighbouring periods being alike. "
        f"A p-value under {CHANCE:g} counts as more than chance."
    )
    which = "the largest series" if several else "each origin"
    sections = [
        Section(
            "Forecasts against actuals", [f"The best model and the naive one, for {which}.", Charts(shown)]
        ),
        Section("Is the lead more than chance?", tests and [how, *tests]),
        Section(
            "By step ahead",
            [Charts([chart for pair in zip(*filter(None, steps), strict=True) for chart in pair])],
        ),
        notes_section(notes),
        _rerun_section(tested, settings, models, measured),
    ]
    return _page(tested, contests, sections).html()


def backtest_summary(tested: Tested, notes: Sequence[str]) -> str:
    """The report's opening, for a notebook."""
    return _page(tested, _contests(tested)[:FEW], [notes_section(notes)]).fragment()


def backtest_plot(tested: Tested, kind: str, series: Any, target: Any) -> Figure:
    """One of the report's charts; by default for the first target and its largest series."""
    contests = {contest.name: contest for contest in _contests(tested)}
    if (contest := contests.get(next(iter(contests)) if target is None else str(target))) is None:
        raise InputError(f"There is no target {target!r}; choose one of {listing(contests)}.")
    charts: dict[str, Callable[[], Chart]] = {
        "forecasts": lambda: contest.forecasts_chart(_find(contest, series)),
        "steps": contest.steps_chart,
        "coverage": contest.coverage_chart,
    }
    if kind not in charts:
        raise InputError(f"There is no plot {kind!r}; choose one of {listing(charts)}.")
    return charts[kind]().figure()


def _find(contest: Contest, series: Any) -> int:
    if series is None:
        return contest.largest(1)[0]
    scored = np.unique(contest.tested.cells["series"])
    labels = contest.tested.histories[0].keys.labels()[scored]
    if label_of(series) not in labels:
        raise InputError(
            f"The backtest scored no series {series!r}; it has {listing(labels) or 'one, with no id'}."
        )
    return int(scored[labels == label_of(series)][0])


def _contests(tested: Tested) -> list[Contest]:
    return [
        Contest(replace(tested, histories=[tested.histories[number]], cells=cells.assign(target=0)))
        for number, cells in tested.cells.groupby("target")
    ]


def _page(tested: Tested, contests: list[Contest], sections: list[Section]) -> Page:
    first, alone = contests[0], len(contests) == 1
    opening: list[Part] = [] if alone else [Bullets([contest.answer() for contest in contests])]
    opening += [verdict for contest in contests for verdict in contest.verdicts()]
    if tested.cells["drivers"].eq("actual").any():
        opening.append("The models were given the drivers' real future values, which flatters them.")
    opening += [contest.scores_table(not alone) for contest in contests]
    opening.append(
        "Models are ranked by MASE, the miss relative to each series' usual change. "
        "A positive bias means that the forecasts ran high."
    )
    count = len(tested.histories[0].keys)
    facts = [
        counted(tested.windows.count or 1, "origin"),
        f"{counted(tested.settings.horizon, 'period')} ahead",
    ]
    return Page(
        "Backtest",
        joined([str(history.target) for history in tested.histories], 4),
        " · ".join([*facts, *[f"{count:,} series"] * (count > 1), "tuned afresh at each origin"]),
        first.answer() if alone else f"The backtests of {len(tested.histories)} targets, each on its own.",
        first.cards() if alone else [],
        opening,
        sections,
    )


def _rerun_section(tested: Tested, given: Settings, models: Sequence[Any], measured: bool) -> Section:
    windows, settings = tested.windows, arguments_of(given)
    if "drivers" not in settings and any(history.inputs for history in tested.histories):
        settings["drivers"] = [kind.name for kind in tested.histories[0].inputs]
    shape = {
        "models": list(models) or None,
        "windows": windows.count,
        "step": windows.step,
        "window_length": windows.length,
        "projected": windows.projected or None,
        "level": [int(n) if n % 1 == 0 else n for n in tested.levels],
        "measures": File("measures.csv") if measured else None,
    }
    python = [
        call("model = kc.Forecaster", **settings),
        call("result = kc.backtest", "model", series_table("data.csv", tested.settings), **shape),
        'result.report("report.html")',
    ]
    return rerun_section("backtest", settings | shape, python)
