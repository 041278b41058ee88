"""Exponential smoothing, averaged over a grid of parameters, and the Theta and damped-trend models built on it.

    e = y - (l + phi b);    l <- l + phi b + alpha e;    b <- phi b + beta e

The first level and slope are not fitted but integrated out: alpha and beta start at the Kalman gains, which do
not depend on the data, and settle at their own values. So every error is a true one-step error, and the grid's
points can be weighed by likelihood with no optimiser and no penalty.
"""

from collections.abc import Iterable
from dataclasses import dataclass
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
_MEMORY = 500  # the latest rows, which alone are read


@dataclass(frozen=True)
class Grid:
    """Parameter sets side by side, along each array's last axis."""

    gains: Floats  # (row, 3, set): alpha, beta, and one over the error's standard deviation
    log_scales: Floats  # (row, set): the running sum of the logarithms of those deviations
    phi: Floats

    @classmethod
    def of(cls, sets: Iterable[tuple[float, float, float, float]]) -> "Grid":
        """From (alpha, beta, phi, the first slope's variance over the errors')."""
        alpha, beta, phi, bb = np.array(list(sets), float).T.copy()
        # The states' covariance once the first value has fixed the level.
        ll, lb = (1 - alpha) ** 2, np.zeros_like(bb)
        gains = np.ones((_SETTLED, 3, len(phi)))
        for t in range(1, _SETTLED):
            ll, lb, bb = ll + 2 * phi * lb + phi**2 * bb, phi * (lb + phi * bb), phi**2 * bb
            f = ll + 1
            a, b = (ll + alpha) / f, (lb + beta) / f
            ll, lb, bb = ll + alpha**2 - a * a * f, lb + alpha * beta - a * b * f, bb + beta**2 - b * b * f
            gains[t] = a, b, f**-0.5
        return cls(gains, -np.log(gains[:, 2]).cumsum(axis=0), phi)


_ALPHAS = (0.04, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0, 1.2)
# (beta / alpha, phi, the first slope's variance), from no trend to a quick and heavily damped one.
_TRENDS = ((0, 0, 0), (0, 1, 0.3), (0.03, 0.98, 1), (0.1, 0.95, 0.5), (0.3, 0.9, 1), (0.6, 0.7, 1))
_LINE = (1, 0, 1, 1e12)  # a slope so free that only a series which is all but straight gives it weight
LEVELS = Grid.of((alpha, 0, 0, 0) for alpha in (0.03, 0.1, 0.2, 0.33, 0.5, 0.67, 0.85, 1))
TRENDS = Grid.of([*((a, a * beta, phi, slope) for (beta, phi, slope), a in product(_TRENDS, _ALPHAS)), _LINE])


@dataclass(frozen=True)
class Smoothed:
    """What smoothing makes of a panel's values."""

    path: Floats  # (series, step): the forecast
    errors: Floats  # (rows,): one step ahead; zero for a series' first row and for rows too old to be read
    alpha: Floats  # (series,): the mean over the grid


def smooth(y: Floats, offsets: Ints, horizon: int, grid: Grid, relative: bool = True) -> Smoothed:
    """Smooth each series of y. With `relative`, errors are expected to grow with the series' size."""
    count = len(offsets) - 1
    path, errors, alpha = np.zeros((count, horizon)), np.zeros(len(y)), np.zeros(count)
    _smooth(y, offsets, grid.gains, grid.log_scales, grid.phi, relative, path, errors, alpha)
    return Smoothed(path, errors, alpha)


def damped(y: Floats, offsets: Ints, horizon: int, relative: bool = True) -> Smoothed:
    """A damped trend through series that have no season."""
    return smooth(y, offsets, horizon, TRENDS, relative)


def theta(y: Floats, offsets: Ints, horizon: int, relative: bool = True) -> Smoothed:
    """Simple smoothing plus half the least-squares slope b, for series that have no season.

    y[T + h] = l + b/2 (h - 1 + (1 - (1 - alpha)^T) / alpha), as Hyndman and Billah (2003) write the Theta method.
    """
    flat = smooth(y, offsets, horizon, LEVELS, relative)
    lag = (1 - (1 - flat.alpha) ** np.diff(offsets)) / flat.alpha
    drift = slopes(y, offsets)[:, None] / 2 * (np.arange(horizon) + lag[:, None])
    return Smoothed(flat.path + drift, flat.errors, flat.alpha)


@jit
def slopes(y: Floats, offsets: Ints) -> Floats:
    """Each series' least-squares slope."""
    out = np.zeros(len(offsets) - 1)
    for i in range(len(out)):
        x = y[offsets[i] : offsets[i + 1]]
        n, total = len(x), 0.0
        for t in range(n):
            total += (t - (n - 1) / 2) * (x[t] - x[0])
        out[i] = 12 * total / (n * (n * n - 1.0)) if n > 1 else 0.0
    return out


@jit
def _smooth(
    y: Floats,
    offsets: Ints,
    gains: Floats,
    log_scales: Floats,
    phi: Floats,
    relative: bool,
    path: Floats,
    errors: Floats,
    alpha: Floats,
) -> None:
    """Run every set of the grid through each series, and average them by their Laplace likelihoods."""
    sets, settled = len(phi), len(gains) - 1
    level, slope, loss, e = np.zeros(sets), np.zeros(sets), np.zeros(sets), np.zeros((_MEMORY, sets))
    for i in range(len(path)):
        first = max(offsets[i], offsets[i + 1] - _MEMORY)
        n, size, floor = offsets[i + 1] - first, abs(y[first]), 1e-300
        for t in range(n):
            floor += 0.2 * abs(y[first + t]) / n
        for g in range(sets):
            level[g], slope[g], loss[g] = y[first], 0.0, 1e-12
        for t in range(1, n):
            value, k = y[first + t], min(t, settled)
            size += 0.3 * (abs(value) - size)
            unit = 1 / (size + floor) if relative else 1.0
            for g in range(sets):
                b = phi[g] * slope[g]
                error = value - level[g] - b
                level[g] += b + gains[k, 0, g] * error
                slope[g] = b + gains[k, 1, g] * error
                loss[g] += unit * gains[k, 2, g] * abs(error)
                e[t, g] = error

        weight = _posterior(loss, n - 1, log_scales[min(n - 1, settled)])
        for g in range(sets):
            alpha[i] += weight[g] * gains[settled, 0, g]
        for t in range(1, n):
            total = 0.0
            for g in range(sets):
                total += weight[g] * e[t, g]
            errors[first + t] = total
        for h in range(path.shape[1]):
            total = 0.0
            for g in range(sets):
                slope[g] *= phi[g]
                level[g] += slope[g]
                total += weight[g] * level[g]
            path[i, h] = total


@jit
def _posterior(loss: Floats, count: int, log_scales: Floats) -> Floats:
    """Overwrite each set's summed absolute errors with its weight, in proportion to loss^-count / scales."""
    best, total = -np.inf, 0.0
    for g in range(len(loss)):
        loss[g] = -count * np.log(loss[g]) - log_scales[g]
        best = max(best, loss[g])
    for g in range(len(loss)):
        loss[g] = np.exp(loss[g] - best) if loss[g] > best - 40 else 0.0
        total += loss[g]
    for g in range(len(loss)):
        loss[g] /= total
    return loss


@stored("smoothing")
class Smoothing:
    """Theta or a damped trend, through the series without its wild periods and its seasons."""

    theta: bool

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        horizon = future.shape[1]
        adjusted = adjust(panel, horizon, tamed(panel))
        method = theta if self.theta else damped
        values = adjusted.restore(method(adjusted.values, panel.offsets, horizon).path)
        return Prediction(values, values)


THETA = Model(lambda panel, task: Smoothing(theta=True))
DAMPED = Model(lambda panel, task: Smoothing(theta=False))
