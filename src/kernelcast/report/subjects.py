"""What a forecast's report is about: each target, or the total of its series, and the series behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.forecast.outlook import Outlook
from kernelcast.forecast.settings import several
from kernelcast.forecast.trials import Trials
from kernelcast.planning.block import Block, Run
from kernelcast.planning.hierarchy import TOTAL, total_of
from kernelcast.planning.result import Result
from kernelcast.planning.totals import lead_time_demand

FEW = 12  # series that can each have a chart

_NOUNS = {
    ("month", 12): "year",
    ("month", 3): "quarter",
    ("month", 1): "month",
    ("day", 7): "week",
    ("day", 1): "day",
    ("second", 3600): "hour",
}

Members = Sequence[tuple[Run, Block, Ints]]


@dataclass(frozen=True)
class Scope:
    """A result as its report reads it. Unless a scenario is named, every figure is of the first."""

    result: Result

    @classmethod
    def of(cls, result: Result) -> "Scope":
        """With at least one interval, and with each block's past and trials made only once."""
        blocks = [
            replace(block, past=cache(block.past), trials=cache(block.trials)) for block in result.blocks
        ]
        return cls(replace(result, blocks=blocks, levels=result.levels or [80.0]))

    @property
    def horizon(self) -> int:
        return self.result.settings.horizon

    @property
    def level(self) -> float:
        """The interval that sentences quote."""
        return min(self.result.levels, key=lambda level: abs(level - 80))

    @property
    def season(self) -> int:
        return self.result.runs[0].sight.panel.season

    @property
    def noun(self) -> str:
        """What one period is called."""
        calendar = self.result.calendar
        if calendar.unit == "business-day":
            return "business day"
        return _NOUNS.get((calendar.grid.base, calendar.grid.step), "period")

    @property
    def year(self) -> int | None:
        """The periods in a year, for data that is weekly or coarser."""
        calendar = self.result.calendar
        coarse = calendar.unit in ("year", "quarter", "month", "week")
        return max(1, round(1 / calendar.years[1])) if coarse else None

    @property
    def periods(self) -> int:
        """How many steps the answer adds up: all, or the first year's."""
        return min(self.horizon, self.year or self.horizon)

    @property
    def lag(self) -> int:
        """How far back lie the periods that the answer is compared with: a year, or whole seasons."""
        return self.year or self.season * -(-self.periods // self.season)

    @property
    def given(self) -> list[Block]:
        """The blocks that are not totals."""
        return self.result.blocks[: len(self.result.runs)]

    @property
    def count(self) -> int:
        """The number of given series."""
        return sum(len(block.keys) for block in self.given)

    @cached_property
    def heads(self) -> list["Subject"]:
        """The grand total if the user asked for totals; otherwise one subject for each target."""
        result = self.result
        everyone = [(r, b, np.arange(len(b.keys))) for r, b in zip(result.runs, self.given, strict=True)]
        if len(result.blocks) > len(self.given):
            name = result.settings.total or (result.runs[0].history.target if len(everyone) == 1 else TOTAL)
            return [self._head(str(name), result.blocks[-1], everyone)]
        return [self._head(str(own[0].history.target), own[1], [own]) for own in everyone]

    def past(self, block: Block) -> Floats:
        """The recent values as (series, period), with estimates for gaps, and NaN where there is neither."""
        rows = self.result.runs[0].history.rows
        span = int(block.origins.max() - rows.positions.min()) + 1
        actual, estimate = block.past(max(self.lag, min(span, max(3 * self.horizon, 3 * self.season, 24))))
        unknown = np.isnan(actual) & (estimate == 0) & (self.result.settings.gaps != "zero")
        return np.where(unknown, np.nan, np.nan_to_num(actual) + estimate)

    def before_and_after(self, block: Block) -> tuple[Floats, Floats]:
        """Each series' sum over the periods of comparison, and over those of the answer."""
        outlook = block.outlooks[self.result.scenarios[0]]
        ahead = outlook.point if self.periods == 1 else outlook.mean
        before = self.past(block)[:, -self.lag :]
        return before[:, : self.periods].sum(axis=1), ahead[:, : self.periods].sum(axis=1)

    def series(self, number: int, index: int) -> "Subject":
        """One given series of the target `number`."""
        run, block, which = self.result.runs[number], self.given[number], np.array([index])
        name = names_of(block, which)[0] or str(run.history.target)
        return Subject(name, self, _only(block, which), [(run, block, which)])

    def named(self, wanted: Any) -> "Subject":
        """The given series with these ids, or a target's subject."""
        for head in self.heads:
            if head.name == str(wanted):
                return head
        for number, block in enumerate(self.given):
            if len(found := np.flatnonzero(block.keys.labels() == label_of(wanted))):
                if np.isnan(block.outlooks[self.result.scenarios[0]].mean[found[0], 0]):
                    raise InputError(f"The series {wanted!r} has ended, so it has no forecast to plot.")
                return self.series(number, found[0])
        labels = np.concatenate([block.keys.labels() for block in self.given])
        raise InputError(
            f"There is no series {wanted!r}; choose one of {listing(filter(None, labels)) or self.heads[0].name}."
        )

    def largest(self, members: Members) -> "Subject":
        """The member with the largest forecast."""
        sizes = [np.nan_to_num(np.abs(self.before_and_after(b)[1][which]), nan=-1) for _, b, which in members]
        best = int(np.argmax([size.max() for size in sizes]))
        _, block, which = members[best]
        return self.series([own is block for own in self.given].index(True), which[sizes[best].argmax()])

    def _head(self, name: str, block: Block, members: Members) -> "Subject":
        """The one series of `block`, or their sum, or their largest if they cannot be added."""
        if len(block.keys) > 1:
            try:
                block = total_of([own for _, own, _ in members], (), {})
            except InputError:
                return self.largest(members)
        return Subject(name, self, block, members)


@dataclass(frozen=True)
class Subject:
    """One series or one total, and the given series that make it up."""

    name: str
    scope: Scope
    block: Block  # of this subject alone
    members: Members

    @property
    def count(self) -> int:
        """The number of series that it adds up."""
        return sum(len(which) for _, _, which in self.members)

    @property
    def title(self) -> str:
        return self.name if self.count == 1 else f"{self.name}, the sum of {self.count:,} series"

    @property
    def origin(self) -> int:
        return int(self.block.origins[0])

    @property
    def outlook(self) -> Outlook:
        """Of the first scenario."""
        return self.block.outlooks[self.scope.result.scenarios[0]]

    @property
    def alone(self) -> Result:
        """The result as if this were its only series."""
        return replace(self.scope.result, blocks=[self.block])

    def span(self, first: int, last: int) -> str:
        """The name of the periods from step `first` to step `last`; step 0 is the origin."""
        calendar = self.scope.result.calendar
        names = dict.fromkeys(calendar.names(self.origin + np.array([first, last])).tolist())
        return ("period" + "s" * (first < last) + " ") * (calendar.unit == "count") + " to ".join(names)

    def at(self, step: int) -> Floats:
        """The forecast and its two bounds at one step, from 1, with a row for each scenario."""
        outlooks, level = self.block.outlooks.values(), self.scope.level
        return np.array([[values[0, step - 1] for values in (o.point, *o.bounds(level))] for o in outlooks])

    @cached_property
    def headline(self) -> Floats:
        """The same for the sum over the periods of the answer."""
        return self._over(self.scope.periods)

    @cached_property
    def summed(self) -> Floats:
        """The same for the sum over the horizon."""
        return self.headline if self.scope.periods == self.scope.horizon else self._over(self.scope.horizon)

    def _over(self, periods: int) -> Floats:
        if periods == 1:
            return self.at(1)
        names = ["demand", f"lo-{self.scope.level:g}", f"hi-{self.scope.level:g}"]
        return lead_time_demand(self.alone, periods)[list(map(self.alone.own, names))].to_numpy()


def label_of(ids: Any) -> str:
    """One id or several, as `Keys.labels` spells them."""
    return " / ".join(map(str, several(ids)))


def names_of(block: Block, which: Ints) -> list[str]:
    """The names of some series."""
    return row_names(pd.DataFrame(block.keys.frame(which), index=which), block.keys.names)


def row_names(table: pd.DataFrame, ids: Sequence[Any]) -> list[str]:
    """`store 12 / Tropicana` for each row of a short table: a bare number gets its column's name."""
    columns = [
        [f"{name} {text}" if text.isdigit() else text for text in table[name].astype(str)] for name in ids
    ]
    return [" / ".join(column[row] for column in columns) for row in range(len(table))]


def _only(block: Block, which: Ints) -> Block:
    def trials() -> Trials:
        whole = block.trials()
        return replace(whole, **{name: part[which] for name, part in vars(whole).items() if name != "backs"})

    return replace(
        block,
        keys=block.keys.take(which),
        origins=block.origins[which],
        outlooks={name: outlook.take(which) for name, outlook in block.outlooks.items()},
        models={name: texts[which] for name, texts in block.models.items()},
        statuses={name: texts[which] for name, texts in block.statuses.items()},
        trials=trials,
        past=lambda length: (block.past(length)[0][which], block.past(length)[1][which]),
    )
