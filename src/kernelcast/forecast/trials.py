"""Forecasts from earlier origins, by a model that saw nothing after the first of them.

Intervals, reconciliation and the report's track record all read this one table.
"""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.core.notes import muted
from kernelcast.core.stored import stored
from kernelcast.forecast.grid import Grid
from kernelcast.forecast.guard import guarded, pieces, stacked
from kernelcast.forecast.model import Model, Task
from kernelcast.forecast.models.naive import Naive

LEAST_ROWS = 4  # that a model is fitted on


@stored("trials")
class Trials:
    """Arrays of (series, origin, step), NaN where a series had no forecast or the period no value."""

    series: Ints  # as `Panel.series`
    backs: Ints  # how many periods each origin lies before the panel's
    actual: Floats
    mean: Floats
    median: Floats
    spread: Floats
    naive: Floats  # the seasonal naive forecast


def choose_backs(grid: Grid, horizon: int) -> Ints:
    """Few origins for a large panel and many for a small one, over no more than the last half of the history.

    They are as late as they can be, since the model that is tried sees nothing after the first.
    """
    panel, live = grid.panel, ~grid.ended
    lengths = panel.lengths[live] if live.any() else panel.lengths
    count = int(np.clip(min(600 // len(lengths), 200_000 // lengths.sum()), 4, 24))
    reach = max(horizon + max(count - 10, 0) * horizon // 3, count)
    reach = min(reach, int(np.median(lengths)) // 2, int(lengths.max()) - LEAST_ROWS)
    if (spare := int(np.median(lengths)) - 2 * panel.season) >= -panel.season // 2:
        reach = min(reach, max(spare, 3))  # a model that can see the season is tried where it still can
    if reach < 1:
        return np.empty(0, int)
    nearest = max(1, min(horizon, reach) // 4)
    return np.unique(np.linspace(reach, nearest, count).round().astype(int))[::-1].copy()


def run_trials(model: Model, grid: Grid, task: Task, backs: Ints, negative: bool) -> Trials:
    panel = grid.panel
    tables = np.full((5, len(panel), len(backs), task.horizon), np.nan)
    trials = Trials(panel.series, backs, *tables)
    if not len(backs):
        return trials
    known = np.flatnonzero(~np.isnan(panel.values))
    stops = np.minimum(panel.offsets[1:] + grid.lags - backs[0], panel.offsets[1:])
    lasts = known[np.maximum(np.searchsorted(known, stops) - 1, 0)]
    seen = (stops > panel.offsets[:-1]) & (lasts - panel.offsets[:-1] + 1 >= LEAST_ROWS)
    if not seen.any():
        return trials
    try:
        with muted():
            fitted = model.fit(panel.take(np.flatnonzero(seen), (panel.offsets[1:] - 1 - lasts)[seen]), task)
    except InputError:  # the shorter history is too short for this model
        return trials
    own = backs - grid.lags[:, None]  # periods before each series' own end
    usable = (own > 0) & (panel.lengths[:, None] - own >= LEAST_ROWS) & (seen | model.pooled)[:, None]
    which, origins = np.nonzero(usable)
    valued = ~np.isnan(panel.values[panel.offsets[which + 1] - 1 - own[which, origins]])
    which, origins = which[valued], origins[valued]
    for piece in pieces(panel.lengths[which] + task.horizon):
        rows, at = which[piece], origins[piece]
        past, future, actual = stacked(panel, rows, own[rows, at], task.horizon)
        with muted():
            made = guarded(fitted, past, future, task.n_jobs, negative)
        naive = Naive(seasonal=True).predict(past, future, None).mean
        tables[:, rows, at] = actual, made.mean, made.median, made.spread, naive
    return trials
