"""Forecasts as a planner sees them: with the measures put back, beside what happened before."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.forecast.foresight import Foreseen, Foresight, Text
from kernelcast.forecast.history import History, pick
from kernelcast.forecast.keys import Keys
from kernelcast.forecast.outlook import Outlook
from kernelcast.forecast.trials import Trials
from kernelcast.planning.measures import Measures, effects_at


@dataclass(frozen=True)
class Run:
    """One target."""

    history: History  # as observed
    measures: Measures | None
    sight: Foresight  # on the history net of measures
    foreseen: dict[str, Foreseen]  # likewise

    def trials(self) -> Trials:
        """The trials with a row for each series of the history, and spreads that are calibrated."""
        trials = self.sight.trained.trials
        rows = pd.Index(trials.series).get_indexer(self.history.numbers)
        arrays = (
            trials.actual,
            trials.mean,
            trials.median,
            trials.spread * self.sight.trained.errors.factors,
            trials.naive,
        )
        aligned = [pick(array, rows) for array in arrays]
        return Trials(self.history.numbers, trials.backs, *aligned)

    def past(self, length: int) -> tuple[Floats, Floats]:
        history, panel, live = self.history, self.sight.panel, self.sight.live
        back = np.arange(1 - length, 1)
        positions = history.origins[:, None] + back
        actual = history.rows.values_at(np.arange(len(positions))[:, None], positions)
        rows = panel.offsets[1:, None] - 1 + back
        estimate = np.full(actual.shape, np.nan)
        estimate[live] = np.where(rows >= panel.offsets[:-1, None], panel.filled[np.maximum(rows, 0)], np.nan)
        factor, amount = effects_at(history, self.measures, positions, estimate == 0)
        return actual, np.where(np.isnan(actual), np.nan_to_num(estimate * factor + amount), 0)


@dataclass(frozen=True)
class Block:
    """Series with one distribution of errors: a target's own series, or one level of a hierarchy."""

    keys: Keys
    origins: Ints
    outlooks: dict[str, Outlook]  # by scenario, as are the next two
    models: dict[str, Text]
    statuses: dict[str, Text]
    trials: Callable[[], Trials]
    # For the last so many periods up to the origins: the actuals, NaN where there is none, and the estimates
    # that stand in for gaps and late reports, 0 elsewhere.
    past: Callable[[int], tuple[Floats, Floats]]
    whole: bool  # whether the history is in whole units
    level: str = ""  # the id columns that a total keeps apart, or "total"; "" for the given series


def block_of(run: Run, keys: Keys) -> Block:
    history, horizon = run.history, run.sight.settings.horizon
    outlooks = {name: one.outlook for name, one in run.foreseen.items()}
    if run.measures is not None:
        for name, outlook in outlooks.items():
            closed = (
                (outlook.mean == 0) & (outlook.scale == 0) & (outlook.mean != 0).any(axis=1, keepdims=True)
            )
            outlooks[name] = outlook.moved(
                *effects_at(history, run.measures, history.positions(horizon), closed)
            )
    models = {name: one.models for name, one in run.foreseen.items()}
    statuses = {name: one.statuses for name, one in run.foreseen.items()}
    whole = not (np.floor(history.rows.values) < history.rows.values).any()
    return Block(keys, history.origins, outlooks, models, statuses, run.trials, run.past, whole)


def shifted(run: Run, shifts: Floats) -> Run:
    """The run with `shifts` of (series, step) added to every scenario, as far as its floor allows."""
    moved = {}
    for name, one in run.foreseen.items():
        room = one.outlook.floor - np.minimum(one.outlook.mean, one.outlook.median)
        moved[name] = replace(
            one, outlook=one.outlook.moved(1.0, np.maximum(shifts, room) * (one.outlook.scale > 0))
        )
    return replace(run, foreseen=moved)
