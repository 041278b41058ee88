"""The backtest of one target: its ranking, and the words, tables and charts that tell it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np
import pandas as pd

from kernelcast.core.errors import InputError
from kernelcast.planning.backtest import Tested
from kernelcast.report.canvas import COLOURS, GREY, INK, Chart, Key
from kernelcast.report.page import (
    Card,
    Column,
    Table,
    Verdict,
    figures,
)
from kernelcast.report.series_charts import against_actuals, by_step
from kernelcast.report.subjects import row_names
from kernelcast.report.words import UNDEFINED, change, percent, relative, written

_TIE = 0.0005  # the lead that rounds to nothing
_NAIVE = ("seasonal-naive", "naive")
CHANCE = 0.05  # the p-value below which a lead counts


@dataclass(frozen=True)
class Contest:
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
    def _steps(self) -> pd.DataFrame:
        return _plain(self.tested.scores("step")).set_index(["model", "step"])

    @cached_property
    def _tests(self) -> pd.DataFrame:
        return _plain(self.tested.tests())

    @cached_property
    def _keys(self) -> dict[str, Key]:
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
        loss, size = self.scores["loss"], self.scores["MAE"]
        if abs(size[model] - size[rival]) <= 1e-9 * self.tested.cells["actual"].abs().mean():  # only rounding
            return 0.0
        return float(relative(loss[rival] - loss[model], loss[rival]))

    def p_value(self, model: str, rival: str) -> float:
        """Of the Diebold-Mariano test."""
        pair = self._tests[["model", "versus"]].isin([model, rival]).all(axis=1)
        return float(self._tests.loc[pair, "DM p"].iloc[0])

    def answer(self) -> str:
        """Who won, by how much, and whether by more than chance."""
        winner, *others = self.scores.index
        miss = percent(self.scores.loc[winner, "WAPE"] / 100)
        missed = f", missing by {miss} on average" * (miss != UNDEFINED)
        if not others:
            return f"Only {winner} was tested on {self.name}{missed}."
        if not (lead := self.lead(winner, others[0])) >= _TIE:
            return f"The {winner} and {others[0]} models forecast {self.name} equally well{missed}."
        sure = "is more than chance" if self.p_value(winner, others[0]) < CHANCE else "could be chance"
        return (
            f"The {winner} model forecast {self.name} best{missed}. "
            f"Its errors were {percent(lead)} smaller than those of {others[0]}, a lead that {sure}."
        )

    def verdicts(self) -> list[Verdict]:
        """Whether the best model beat the naive forecast; nothing if only naive ones were tested."""
        if self.best == self.naive:
            return []
        if not (lead := self.lead(self.best, self.naive)) >= _TIE:
            how = f"{percent(-lead)} larger" if lead <= -_TIE else "no smaller"
            evidence = f"The errors of {self.best} were {how} than those of {self.naive}."
            return [Verdict(f"No model beat the naive forecast of {self.name}.", evidence, False)]
        p = self.p_value(self.best, self.naive)
        evidence = f"Its errors were {percent(lead)} smaller than those of {self.naive}. "
        if np.isnan(p):
            ending, evidence = "but chance cannot be ruled out", evidence + "The lead could not be tested."
        else:
            ending = "by more than chance" if p < CHANCE else "but that could be chance"
            evidence += f"Between equally good models, so large a gap arises {_odds(p)} of the time."
        return [
            Verdict(
                f"The {self.best} model beat the naive forecast of {self.name}, {ending}.",
                evidence,
                p < CHANCE,
            )
        ]

    def cards(self) -> list[Card]:
        """The winner's figures."""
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

    def scores_table(self, named: bool) -> Table:
        """The main scores, best first."""
        scores = self.scores
        return Table(
            [
                Column(self.name if named else "Model", list(scores.index)),
                figures("MASE", scores["MASE"], lambda value: written(value, ".3f")),
                figures("Miss (WAPE)", scores["WAPE"] / 100, percent),
                figures("Bias", scores["bias"] / 100, change),
                figures("MAE", scores["MAE"]),
                *(
                    figures(f"In {n:g}% range", scores[f"coverage-{n:g}"] / 100, percent)
                    for n in self.tested.levels
                ),
            ]
        )

    def tests_table(self) -> Table:
        """The winner against each other model."""
        winner, *others = self.scores.index
        odds = [self.p_value(winner, other) for other in others]
        findings = [
            UNDEFINED if np.isnan(p) else "more than chance" if p < CHANCE else "could be chance"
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
        """Each model's error by step."""
        shares = bool(self._steps["WAPE"].notna().any())
        lines = self._by_step("WAPE", 100) if shares else self._by_step("MAE", 1)
        return by_step(f"{self.name}: the average miss", lines, wide, shares)

    def coverage_chart(self, wide: bool = True) -> Chart:
        """How often the narrowest interval held, by step."""
        if not self.tested.levels:
            raise InputError("This backtest scored no intervals: give it a level, such as 80.")
        level = self.tested.levels[0]
        promised = {Key("Promised", INK, "dashed"): np.full(self.tested.settings.horizon, level / 100)}
        lines = self._by_step(f"coverage-{level:g}", 100) | promised
        return by_step(f"{self.name}: actuals inside the {level:g}% range", lines, wide)

    def largest(self, count: int) -> list[int]:
        """The series with the largest actuals."""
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
            self._keys[name]: [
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
            key: self._steps.loc[name, score].reindex(steps).to_numpy() / unit
            for name, key in self._keys.items()
        }


def _odds(p: float) -> str:
    return "under 0.1%" if p < 0.001 else percent(p)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """A table that has none of the user's columns, with ours under their plain names."""
    return table.rename(columns=lambda name: name.removeprefix("kernelcast_"))
