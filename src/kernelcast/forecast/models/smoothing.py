"""Exponential smoothing, averaged over a grid of parameters, and the Theta and damped-trend models built on it.

    e = y - (l + phi b + s);    l <- l + phi b + alpha e;    b <- phi b + beta e;    s <- s + gamma e

The first level and slope are not fitted but integrated out: alpha and beta start at the Kalman gains, which do
not depend on the data, and settle at their own values. So every error is a true one-step error, and the grid's
points can be weighed by likelihood with no optimiser and no penalty.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Model, Prediction
from kernelcast.forecast.models.outliers import tamed
from kernelcast.forecast.models.seasonal import adjust
from kernelcast.forecast.panel import Panel

_SETTLED = 128  # rows after which the gains are held
_MEMORY = 500  # rows read, or eight seasons if that is more
_ALPHAS = (0.03, 0.1, 0.2, 0.33, 0.5, 0.67, 0.85, 1.0)


@dataclass(frozen=True)
class Grid:
    """Parameter sets side by side, along each array's last axis."""

    gains: Floats  # (row, 3, set): alpha, beta, and one over the error's standard deviation
    log_scales: Floats  # (row, set): the running sum of the logarithms of those deviations
    phi: Floats
    gamma: Floats

    @classmethod
    def of(cls, sets: Iterable[tuple[float, float, float, float, float]]) -> "Grid":
        """From (alpha, beta, phi, gamma, the first slope's variance over the errors')."""
        alpha, beta, phi, gamma, bb = np.array(list(sets)).T.copy()
        # The states' covariance once the first value has fixed the level.
        ll, lb = (1 - alpha) ** 2, np.zeros_like(bb)
        gains = np.ones((_SETTLED, 3, len(phi)))
        for t in range(1, _SETTLED):
            ll, lb, bb = ll + 2 * phi * lb + phi**2 * bb, phi * (lb + phi * bb), phi**2 * bb
            f = ll + 1
            a, b = (ll + alpha) / f, (lb + beta) / f
            ll, lb, bb = ll + alpha**2 - a * a * f, lb + alpha * beta - a * b * f, bb + beta**2 - b * b * f
            gains[t] = a, b, f**-0.5
        return cls(gains, -np.log(gains[:, 2]).cumsum(axis=0), phi, gamma)


@cache
def level_grid() -> Grid:
    """No trend."""
    return Grid.of((alpha, 0, 0, 0, 0) for alpha in _ALPHAS)


@cache
def trend_grid(gammas: tuple[float, ...] = (0.0,)) -> Grid:
    """Trends from quick and heavily damped to fixed."""
    trends = [
        (0.3, 0.8, 0.3),
        (0.1, 0.9, 0.1),
        (0.03, 0.97, 0.1),
        (0.0, 0.98, 0.1),
        (0.3, 0.95, 1),
        (0.0, 1.0, 1e6),
    ]
    return Grid.of(
        (alpha, alpha * beta, phi, gamma * (1 - 0.7 * alpha), slope)
        for gamma, (beta, phi, slope), alpha in product(gammas, trends, _ALPHAS)
    )


@dataclass(frozen=True)
class Smoothed:
    path: Floats  # (series, step): the forecast
    errors: Floats  # (rows,): one step ahead; zero for a series' first row and for rows too old to be read
    alpha: Floats  # (series,): the mean over the grid


def smooth(
    y: Floats, offsets: Ints, horizon: int, grid: Grid, season: int = 1, relative: bool = True
) -> Smoothed:
    """Smooth each series of y. With `relative`, errors are expected to grow with the series' size."""
    out = Smoothed(np.zeros((len(offsets) - 1, horizon)), np.zeros(len(y)), np.zeros(len(offsets) - 1))
    most = max(_MEMORY, 8 * season)
    _smooth(
        y,
        offsets,
        most,
        grid.gains,
        grid.log_scales,
        grid.phi,
        grid.gamma,
        season,
        relative,
        *vars(out).values(),
    )
    return out


def damped(y: Floats, offsets: Ints, horizon: int) -> Smoothed:
    """A damped trend through series that have no season."""
    return smooth(y, offsets, horizon, trend_grid())


def theta(y: Floats, offsets: Ints, horizon: int) -> Smoothed:
    """Simple smoothing plus half the least-squares slope b, for series that have no season.

    y[T + h] = l + b/2 (h - 1 + (1 - (1 - alpha)^T) / alpha), as Hyndman and Billah (2003) write the Theta method.
    """
    flat = smooth(y, offsets, horizon, level_grid())
    lag = (1 - (1 - flat.alpha) ** np.diff(offsets)) / flat.alpha
    drift = slopes(y, offsets)[:, None] / 2 * (np.arange(horizon) + lag[:, None])
    return Smoothed(flat.path + drift, flat.errors, flat.alpha)


@jit
def slopes(y: Floats, offsets: Ints) -> Floats:
    """Each series' least-squares slope."""
    out = np.zeros(len(offsets) - 1)
    for i in range(len(out)):
        first, n = offsets[i], offsets[i + 1] - offsets[i]
        total = 0.0
        for t in range(n):
            total += (t - (n - 1) / 2) * (y[first + t] - y[first])
        out[i] = 12 * total / (n * (n * n - 1.0)) if n > 1 else 0.0
    return out


@jit
def _smooth(
    y: Floats,
    offsets: Ints,
    most: int,
    gains: Floats,
    log_scales: Floats,
    phi: Floats,
    gamma: Floats,
    m: int,
    relative: bool,
    path: Floats,
    errors: Floats,
    alpha: Floats,
) -> None:
    sets, settled = len(phi), len(gains) - 1
    level, slope, loss = np.empty(sets), np.empty(sets), np.empty(sets)
    season, e = np.empty((m, sets)), np.empty((most, sets))
    for i in range(len(path)):
        stop = offsets[i + 1]
        first = max(offsets[i], stop - most)
        n, size, floor = stop - first, abs(y[first]), 1e-300
        for t in range(first, stop):
            floor += 0.2 * abs(y[t]) / n
        for g in range(sets):
            level[g], slope[g], loss[g] = y[first], 0.0, 1e-12
        season[:] = 0.0
        for t in range(1, n):
            value, k, p = y[first + t], min(t, settled), t % m
            size += 0.3 * (abs(value) - size)
            unit = 1 / (size + floor) if relative else 1.0
            for g in range(sets):
                b = phi[g] * slope[g]
                error = value - level[g] - b - season[p, g]
                level[g] += b + gains[k, 0, g] * error
                slope[g] = b + gains[k, 1, g] * error
                season[p, g] += gamma[g] * error
                loss[g] += unit * gains[k, 2, g] * abs(error)
                e[t, g] = error

        weight, k = loss, min(n - 1, settled)
        for g in range(sets):
            weight[g] = -(n - 1) * np.log(loss[g]) - log_scales[k, g]
        best, total = weight.max(), 0.0
        for g in range(sets):
            weight[g] = np.exp(max(weight[g] - best, -100.0))
            total += weight[g]
        for g in range(sets):
            weight[g] /= total
            alpha[i] += weight[g] * gains[settled, 0, g]
        for t in range(1, n):
            total = 0.0
            for g in range(sets):
                total += weight[g] * e[t, g]
            errors[first + t] = total
        for h in range(path.shape[1]):
            total, p = 0.0, (n + h) % m
            for g in range(sets):
                slope[g] *= phi[g]
                level[g] += slope[g]
                total += weight[g] * (level[g] + season[p, g])
            path[i, h] = total


@stored("smoothing")
class Smoothing:
    """Theta or a damped trend, through the series without its wild periods and its seasons."""

    theta: bool

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        horizon = future.shape[1]
        adjusted = adjust(panel, horizon, tamed(panel))
        values = adjusted.restore(
            (theta if self.theta else damped)(adjusted.values, panel.offsets, horizon).path
        )
        return Prediction(values, values)


THETA = Model(lambda panel, task: Smoothing(theta=True))
DAMPED = Model(lambda panel, task: Smoothing(theta=False))
