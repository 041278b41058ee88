"""A fitted risk model, as it is saved, and the tables that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import collect
from kernelcast.core.stored import stored
from kernelcast.risk.checks import Spread, warn_of_shifts
from kernelcast.risk.columns import Column, read_fields
from kernelcast.risk.costs import Costs
from kernelcast.risk.reasons import explain
from kernelcast.risk.scorer import Scorer
from kernelcast.risk.settings import Settings
from kernelcast.risk.summary import Performance, summary_table
from kernelcast.tables.frames import find_column, matching_columns


@stored("risk-model")
class FittedRisk:
    """All that scoring needs, and the record on held-out cases."""

    settings: Settings
    columns: tuple[Column, ...]
    spreads: tuple[Spread, ...]
    carried: tuple[str, ...]  # the ids and the time, which results repeat
    costs: Costs
    scorer: Scorer
    influence: Floats  # of each column
    held_out: str
    performance: Performance
    baseline: Performance
    notes: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """The held-out measures as text, beside the baseline's."""
        return summary_table({self.settings.model: self.performance, "logistic": self.baseline})

    def influences(self) -> pd.DataFrame:
        """Each column's share in the reasons, largest first."""
        table = pd.DataFrame({"column": [column.name for column in self.columns], "share": self.influence})
        return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)

    def score(self, frame: pd.DataFrame, n_jobs: int | None) -> "Scored":
        """The probabilities of new cases."""
        names = [column.name for column in self.columns]
        absent = [name for name in names if name not in frame and not matching_columns(frame, name)]
        if absent:
            raise InputError(
                f"The cases to score lack {'a column' if len(absent) == 1 else 'columns'} that the model uses: "
                f"{listing(map(repr, absent), 30)}. Add what is missing, or fit again with {option('exclude')}."
            )
        carried = [name for name in self.carried if matching_columns(frame, name)]
        spelling = {
            find_column(frame, name, "feature"): name for name in names + carried if name not in frame
        }
        frame = frame.rename(columns=spelling)
        values = read_fields(self.columns, frame, self.settings.date_order)
        with collect() as notes:
            warn_of_shifts(self.columns, self.spreads, values)
        return Scored(
            frame,
            values,
            self.columns,
            carried,
            self.scorer.probability(values, n_jobs),
            self.costs.thresholds(frame),
            self.costs.threshold is None,
            [self.scorer],
            np.zeros(len(frame), int),
            tuple(notes),
        )


@dataclass(frozen=True, eq=False)
class Scored:
    """Cases with their probabilities. Reasons cost more, so they are found only for the rows asked for."""

    frame: pd.DataFrame
    values: Floats
    columns: Sequence[Column]
    carried: Sequence[str]
    probability: Floats
    threshold: Floats
    own_thresholds: bool
    scorers: Sequence[Scorer]
    scored_by: Ints  # each case's place in `scorers`
    notes: tuple[str, ...] = ()

    @property
    def flag(self) -> Bools:
        return self.probability >= self.threshold

    def table(self, top: int | None, among: Bools | None, n_jobs: int | None) -> pd.DataFrame:
        """Every case in order, or the `top` riskiest `among` them with their row numbers, riskiest first."""
        rows = np.arange(len(self.frame)) if top is None else self._riskiest(top, among)
        result = pd.DataFrame({"probability": self.probability[rows], "flag": self.flag[rows]}, index=rows)
        result = result.join(self._reasons(rows, n_jobs))
        if self.own_thresholds:
            result.insert(0, "threshold", self.threshold[rows])
        given = self.frame[list(self.carried)].iloc[rows]
        given = given.assign(**given.select_dtypes(float).convert_dtypes())  # 1, not 1.0
        numbers = pd.DataFrame({} if top is None else {"row": rows + 1}, index=rows)
        taken = {*result, *numbers}
        given = given.rename(columns=lambda name: f"{name} (given)" if name in taken else name)
        return pd.concat([numbers, given, result], axis=1)

    def _riskiest(self, top: int, among: Bools | None) -> Ints:
        if not isinstance(top, Integral) or top < 1:
            raise InputError(f"{option('top')} is {top!r}; it must be a whole number, 1 or more.")
        rows = np.arange(len(self.frame)) if among is None else np.flatnonzero(among)
        return rows[np.argsort(-self.probability[rows], kind="stable")[:top]]

    def _reasons(self, rows: Ints, n_jobs: int | None) -> pd.DataFrame:
        used, flag = (
            self.frame[[column.name for column in self.columns if column.kind != "number"]],
            self.flag,
        )
        parts = []
        for k, scorer in enumerate(self.scorers):
            at = rows[self.scored_by[rows] == k]
            parts.append(explain(scorer, self.columns, used.iloc[at], self.values[at], flag[at], n_jobs))
        return pd.concat(parts)
