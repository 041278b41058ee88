"""Forecasting as regression: one regressor for the whole panel learns each period from the window before it.

By default it learns growth: the step in a series' remainder, less its drift, in units of its usual step.
A Gaussian model falls back to its bias outside its data, so the trend and the drivers' far effects must not
rest on it. The papers' own design, on levels, is kept to reproduce them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Prediction, Task
from kernelcast.forecast.models.remainder import LEAST_ROWS, changes, driver_levels, remainder, series_means
from kernelcast.forecast.panel import Panel

_WILD = 4.0  # steps are learnt as at most so many usual ones
_DRIVER_WEIGHT = 0.4  # of all the drivers in a distance, against the window: their linear effect is gone
_GRID = 2.0**-14  # examples are rounded to this, so that a change of units cannot tip a search


class Regressor(Protocol):
    def predict(self, x: Floats) -> Floats: ...


Learner = Callable[[Floats, Floats, Task], Regressor | None]  # from examples, oldest first


@dataclass(frozen=True)
class _Scaled:
    """A panel in the regressor's units."""

    panel: Panel
    path: Floats  # (rows,)
    drivers: Floats  # (rows, driver)
    future: Floats  # (series, step, driver)
    moves: Bools  # (series,): whether there is anything to learn from it
    restore: Callable[[Floats, float], Prediction]  # from a path of (series, step) and a step's variance

    def windows(self, last: Ints, lags: int) -> Floats:
        """The path at rows `last` and before them, newest first. A series' first value pads it."""
        first = self.panel.offsets[self.panel.owners[last], None]
        return self.path[np.maximum(last[:, None] - np.arange(lags), first)]


@stored("windowed")
class Windowed:
    """next = last + f(window . reading, drivers' changes); on levels, next = f(window . reading, drivers)."""

    levels: bool
    reading: Floats  # (lag, input)
    low: Floats  # inputs are held between `low` and `high`, then multiplied by `scale`
    high: Floats
    scale: Floats
    regressor: Regressor | None  # None if there was nothing to learn from
    noise: float = 0.0  # the variance of its errors

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        scaled = (_levels if self.levels else _growth)(panel, future)
        window = scaled.windows(scaled.panel.offsets[1:] - 1, len(self.reading))
        path = np.empty(future.shape[:2])
        for step in range(future.shape[1]):
            path[:, step] = 0 if self.levels else window[:, 0]
            if self.regressor is not None:
                inputs = np.hstack([window @ self.reading, scaled.future[:, step]])
                inputs = np.clip(inputs, self.low, self.high) * self.scale
                path[:, step] += np.ravel(self.regressor.predict(inputs))
            window = np.column_stack([path[:, step], window[:, :-1]])
        return scaled.restore(path, self.noise)


def fit_windowed(panel: Panel, task: Task, learn: Learner, most: int) -> Windowed:
    """Learn from up to `most` of the panel's periods."""
    levels, rng = task.preset == "paper", np.random.default_rng(task.seed)
    if levels and any(column.sign for column in panel.columns):
        raise InputError("The preset `paper` cannot obey a driver's sign. Drop the signs or the preset.")
    panel = panel.take(np.sort(rng.permutation(len(panel))[:most]))
    scaled = (_levels if levels else _growth)(panel, np.zeros((len(panel), 0, len(panel.columns))))
    panel, reading = scaled.panel, _reading(scaled.panel, levels)
    rows = np.flatnonzero(scaled.moves[panel.owners] & (_row_numbers(panel) > 0))
    if not len(rows):
        return Windowed(levels, reading, np.zeros(0), np.zeros(0), np.zeros(0), None)
    rows = rng.permutation(rows)[:most]
    rows = rows[np.argsort(rows - panel.offsets[panel.owners[rows] + 1], kind="stable")]
    window = scaled.windows(rows - 1, len(reading))
    x, y = np.hstack([window @ reading, scaled.drivers[rows]]), scaled.path[rows]
    if levels:
        low, high, scale = np.full(x.shape[1], -np.inf), np.full(x.shape[1], np.inf), np.ones(x.shape[1])
    else:
        y = np.clip(y - window[:, 0], -_WILD, _WILD)
        low, high, scale = _input_ranges(x, reading.shape[1])
    x, y = (np.round(values / _GRID) * _GRID for values in (np.clip(x, low, high) * scale, y))
    regressor = learn(x, y, task)
    noise = 0.0 if regressor is None else float(np.mean(np.square(y - np.ravel(regressor.predict(x)))))
    return Windowed(levels, reading, low, high, scale, regressor, noise)


def _input_ranges(x: Floats, from_window: int) -> tuple[Floats, Floats, Floats]:
    """Bounds for each input, and scales that make the window's inputs count 1 together, however many they are."""
    low, high = np.quantile(x, [0.002, 0.998], axis=0)
    spread = np.clip(x, low, high).std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > _GRID)
    for block, weight in zip(np.split(scale, [from_window]), (1, _DRIVER_WEIGHT), strict=True):
        block *= weight / np.sqrt(np.count_nonzero(block) or 1)
    return low, high, scale


def _row_numbers(panel: Panel) -> Ints:
    """Each row's number in its series, from 0."""
    return np.arange(len(panel.owners)) - panel.offsets[panel.owners]


def _reading(panel: Panel, levels: bool) -> Floats:
    """The last value less the means of the last 2, 4, 8 and 16. On levels: lags, unless there are drivers."""
    room = max(2, int(np.median(panel.lengths)) // 4)
    if levels:
        return np.zeros((1, 0)) if panel.columns else np.eye(min(max(panel.season, 3), room))
    spans = np.array([span for span in (2, 4, 8, 16) if span <= room])
    lag = np.arange(spans[-1])[:, None]
    return (lag == 0) - (lag < spans) / spans


def _growth(panel: Panel, future: Floats) -> _Scaled:
    rest = remainder(panel, future)
    panel, owners = rest.panel, rest.panel.owners
    drift, usual = _drift(panel)
    moves = (usual > 1e-9 * series_means(np.abs(panel.values), panel)) & (panel.lengths >= LEAST_ROWS)
    usual *= moves
    last = panel.values[panel.offsets[1:] - 1]
    line = last[owners] + drift[owners] * (panel.positions - panel.ends[owners])
    path = (panel.values - line) / np.where(moves, usual, np.inf)[owners]

    def restore(path: Floats, noise: float) -> Prediction:
        median = last[:, None] + drift[:, None] * np.arange(1, path.shape[1] + 1) + usual[:, None] * path
        skew = np.where(rest.logged, np.minimum(noise * usual**2, 1) / 2, 0)
        return Prediction(rest.restore(median + skew[:, None]), rest.restore(median))

    return _Scaled(panel, path, *_driver_changes(panel, future, rest.multiplies), moves, restore)


def _drift(panel: Panel) -> tuple[Floats, Floats]:
    """Each series' slope, with wild steps held in, and the mean distance of its steps from that."""
    t, n = _row_numbers(panel), panel.lengths[panel.owners]
    steps = changes(panel.values, panel)
    weights = 6.0 * t * (n - t) / np.maximum(n * n - 1.0, 1)  # these give the least-squares slope
    drift = series_means(weights * steps, panel)
    for _ in range(2):
        surprise = (steps - drift[panel.owners]) * (t > 0)
        usual = series_means(np.abs(surprise), panel)
        limit = _WILD * usual[panel.owners]
        drift += series_means(weights * np.clip(surprise, -limit, limit), panel)
    return drift, usual


def _driver_changes(panel: Panel, future: Floats, logged: Bools) -> tuple[Floats, Floats]:
    """Past and future changes, standardised in each series. A driver with a declared sign is left out."""
    past, ahead = driver_levels(panel, future, logged)
    ahead = np.diff(ahead, axis=1, prepend=past[panel.offsets[1:] - 1, None])
    past = changes(past, panel)
    mean, square = series_means(past, panel), series_means(past**2, panel)
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    spread[(spread == 0) | np.array([column.sign != 0 for column in panel.columns], bool)] = np.inf
    return (past - mean[panel.owners]) / spread[panel.owners], (ahead - mean[:, None]) / spread[:, None]


def _levels(panel: Panel, future: Floats) -> _Scaled:
    """Each series and each of its drivers scaled to run from 0 to 1."""
    both = np.column_stack([panel.filled, panel.drivers])
    low = np.minimum.reduceat(both, panel.offsets[:-1])
    span = np.maximum.reduceat(both, panel.offsets[:-1]) - low
    divisor = np.where(span > 0, span, np.inf)
    both = (both - low[panel.owners]) / divisor[panel.owners]
    long = panel.lengths >= LEAST_ROWS

    def restore(path: Floats, noise: float) -> Prediction:
        values = np.where(long[:, None], low[:, :1] + span[:, :1] * path, np.nan)
        return Prediction(values, values)

    ahead = (future - low[:, None, 1:]) / divisor[:, None, 1:]
    return _Scaled(panel, both[:, 0], both[:, 1:], ahead, long & (span[:, 0] > 0), restore)
