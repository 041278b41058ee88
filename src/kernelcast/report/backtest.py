"""The report of a backtest: who won, by how much, and whether by more than chance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kernelcast.core.errors import InputError, listing
from kernelcast.planning.backtest import Tested
from kernelcast.report.canvas import COLOURS, GREY, INK, Chart, Key
from kernelcast.report.page import (
    Bullets,
    Card,
    Charts,
    Column,
    Page,
    Part,
    Section,
    Table,
    Verdict,
    figures,
    notes_section,
)
from kernelcast.report.rerun import File, arguments_of, call, rerun_section, series_table
from kernelcast.report.series_charts import against_actuals, by_step
from kernelcast.report.subjects import FEW, label_of, row_names
from kernelcast.report.words import UNDEFINED, counted, joined, percent, relative, written

_NAIVE = ("seasonal-naive", "naive")
_CHANCE = 0.05  # the p-value below which a lead counts


@dataclass(frozen=True)
class _Contest:
    """The backtest of one target."""

    tested: Tested

    @property
    def name(self) -> str:
        return str(self.tested.histories[0].target)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By model, best first. `loss` is the MASE, which weighs series alike, or the MAE where it is undefined."""
        table = _plain(self.tested.scores()).set_index("model")
        table["loss"] = table["MASE" if table["MASE"].notna().all() else "MAE"]
        return table.sort_values("loss", kind="stable")

    @cached_property
    def steps(self) -> pd.DataFrame:
        return _plain(self.tested.scores("step")).set_index(["model", "step"])

    @cached_property
    def tests(self) -> pd.DataFrame:
        return _plain(self.tested.tests())

    @cached_property
    def keys(self) -> dict[str, Key]:
        colours = cycle(COLOURS)
        return {name: Key(name, GREY if name == self.naive else next(colours)) for name in self.scores.index}

    @property
    def naive(self) -> str:
        """The better of the naive forecasts."""
        return next(name for name in self.scores.index if name in _NAIVE)

    @property
    def best(self) -> str:
        """The best model that is not naive, if there is one."""
        return next((name for name in self.scores.index if name not in _NAIVE), self.naive)

    def lead(self, model: str, rival: str) -> float:
        """The share by which the model's errors were the smaller."""
        loss = self.scores["loss"]
        return float(relative(loss[rival] - loss[model], loss[rival]))

    def p_value(self, model: str, rival: str) -> float:
        pair = self.tests[["model", "versus"]].isin([model, rival]).all(axis=1)
        return float(self.tests.loc[pair, "DM p"].iloc[0])

    def answer(self) -> str:
        winner, *others = self.scores.index
        miss = percent(self.scores.loc[winner, "WAPE"] / 100)
        missed = f", missing by {miss} on average" * (miss != UNDEFINED)
        if not others:
            return f"Only {winner} was tested on {self.name}{missed}."
        if not (lead := self.lead(winner, others[0])) >= 0.0005:
            return f"{winner} and {others[0]} forecast {self.name} equally well{missed}."
        return f"{winner} forecast {self.name} best{missed}. Its errors were {percent(lead)} smaller than those of {others[0]}."

    def verdicts(self) -> list[Verdict]:
        if self.best == self.naive:
            return []
        if not (lead := self.lead(self.best, self.naive)) >= 0.0005:
            how = f"{percent(-lead)} larger" if lead <= -0.0005 else "no smaller"
            evidence = f"The errors of {self.best} were {how} than those of {self.naive}."
            return [Verdict(f"No model beat the naive forecast of {self.name}.", evidence, False)]
        p = self.p_value(self.best, self.naive)
        evidence = f"Its errors were {percent(lead)} smaller than those of {self.naive}. "
        if np.isnan(p):
            ending, evidence = "but chance cannot be ruled out", evidence + "The lead could not be tested."
        else:
            ending = "by more than chance" if p < _CHANCE else "but that could be chance"
            evidence += f"Between equally good models, so large a gap arises {_odds(p)} of the time."
        return [
            Verdict(f"{self.best} beat the naive forecast of {self.name}, {ending}.", evidence, p < _CHANCE)
        ]

    def cards(self) -> list[Card]:
        scores, winner = self.scores, self.scores.index[0]
        cards = [
            Card("Best model", winner, f"of {len(scores)} tested"),
            Card("Its average miss", percent(scores.loc[winner, "WAPE"] / 100), "as a share of the actuals"),
            Card("Naive forecast's miss", percent(scores.loc[self.naive, "WAPE"] / 100), self.naive),
        ]
        held = [(level, scores.loc[winner, f"coverage-{level:g}"] / 100) for level in self.tested.levels[:1]]
        return cards + [
            Card(f"Its {level:g}% range held", percent(share), "of the actuals") for level, share in held
        ]

    def scores_table(self) -> Table:
        scores = self.scores
        return Table(
            [
                Column(f"Model of {self.name}", list(scores.index)),
                figures("MASE", scores["MASE"], lambda value: written(value, ".3f")),
                figures("Miss (WAPE)", scores["WAPE"] / 100, percent),
                figures("Bias", scores["bias"] / 100, lambda share: percent(share, signed=True)),
                figures("MAE", scores["MAE"]),
                *(
                    figures(f"In {n:g}% range", scores[f"coverage-{n:g}"] / 100, percent)
                    for n in self.tested.levels
                ),
            ]
        )

    def tests_table(self) -> Table:
        winner, *others = self.scores.index
        odds = [self.p_value(winner, other) for other in others]
        findings = [
            UNDEFINED if np.isnan(p) else "more than chance" if p < _CHANCE else "could be chance"
            for p in odds
        ]
        return Table(
            [
                Column(f"{self.name}: {winner} against", others),
                figures("Errors smaller by", (self.lead(winner, other) for other in others), percent),
                figures("p-value", odds, lambda p: "<0.001" if p < 0.001 else written(p, ".3f")),
                Column("Finding", findings),
            ]
        )

    def steps_chart(self, wide: bool = True) -> Chart:
        shares = bool(self.steps["WAPE"].notna().any())
        lines = self._by_step("WAPE", 100) if shares else self._by_step("MAE", 1)
        return by_step(f"{self.name}: the average miss", lines, wide, shares)

    def coverage_chart(self, wide: bool = True) -> Chart:
        if not self.tested.levels:
            raise InputError("This backtest scored no intervals: give it a level, such as 80.")
        level = self.tested.levels[0]
        promised = {Key("Promised", INK, "dashed"): np.full(self.tested.settings.horizon, level / 100)}
        lines = self._by_step(f"coverage-{level:g}", 100) | promised
        return by_step(f"{self.name}: actuals inside the {level:g}% range", lines, wide)

    def largest(self, count: int) -> list[int]:
        cells = self.tested.cells
        return cells["actual"].abs().groupby(cells["series"]).sum().nlargest(count).index.tolist()

    def forecasts_chart(self, series: int, wide: bool = True) -> Chart:
        """The best model and the naive one, on one series."""
        history, cells = self.tested.histories[0], self.tested.cells
        cells = cells[cells["series"] == series]
        first, last = cells["position"].min(), cells["position"].max()
        positions = np.arange(
            max(first - max((last - first) // 3, 6), history.rows.positions.min()), last + 1
        )
        forecasts = {
            self.keys[name]: [
                (run["position"].to_numpy(), run["forecast"].to_numpy()) for _, run in own.groupby("origin")
            ]
            for name in (self.best, self.naive)
            if len(own := cells[cells["model"] == name])
        }
        ids = row_names(pd.DataFrame(history.keys.frame(np.array([series])), index=[0]), history.keys.names)
        title = ", ".join(filter(None, [self.name, *ids])) + ": forecasts against what happened"
        actual = positions, history.rows.values_at(np.array([series]), positions)
        return against_actuals(title, history.calendar, actual, forecasts, wide)

    def _by_step(self, score: str, unit: float) -> dict[Key, np.ndarray]:
        steps = np.arange(1, self.tested.settings.horizon + 1)
        return {
            key: self.steps.loc[name, score].reindex(steps).to_numpy() / unit
            for name, key in self.keys.items()
        }


def backtest_report(tested: Tested, notes: Sequence[str], models: Sequence[Any], measured: bool) -> str:
    """The report as the text of an HTML file. `models` are as the user gave them."""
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
        f"A p-value under {_CHANCE:g} counts as more than chance."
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
        _rerun_section(tested, models, measured),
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


def _find(contest: _Contest, series: Any) -> int:
    if series is None:
        return contest.largest(1)[0]
    scored = np.unique(contest.tested.cells["series"])
    labels = contest.tested.histories[0].keys.labels()[scored]
    if label_of(series) not in labels:
        raise InputError(
            f"The backtest scored no series {series!r}; it has {listing(labels) or 'one, with no id'}."
        )
    return int(scored[labels == label_of(series)][0])


def _contests(tested: Tested) -> list[_Contest]:
    return [
        _Contest(replace(tested, histories=[tested.histories[number]], cells=cells.assign(target=0)))
        for number, cells in tested.cells.groupby("target")
    ]


def _page(tested: Tested, contests: list[_Contest], sections: list[Section]) -> Page:
    first, alone = contests[0], len(contests) == 1
    opening: list[Part] = [] if alone else [Bullets([contest.answer() for contest in contests])]
    opening += [verdict for contest in contests for verdict in contest.verdicts()]
    if tested.cells["drivers"].eq("actual").any():
        opening.append("The models were given the drivers' real future values, which flatters them.")
    opening += [contest.scores_table() for contest in contests]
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


def _rerun_section(tested: Tested, models: Sequence[Any], measured: bool) -> Section:
    windows, settings = tested.windows, arguments_of(tested.settings)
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


def _odds(p: float) -> str:
    return "under 0.1%" if p < 0.001 else percent(p)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """A table that has none of the user's columns, with ours under their plain names."""
    return table.rename(columns=lambda name: name.removeprefix("kernelcast_"))
