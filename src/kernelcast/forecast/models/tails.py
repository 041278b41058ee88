"""Summaries of the latest rows of each series. `values` has one entry for each row of the panel."""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.forecast.panel import Panel


def cycles(panel: Panel, values: Floats, season: int, count: int, horizon: int) -> Floats:
    """(cycle, series, step): the values of each step's phase in the latest `count` cycles, the latest first.

    A series with fewer cycles repeats its earliest; one with none is read as having no season.
    """
    n = panel.lengths[:, None]
    lag = np.where(n >= season, season, 1)
    back = np.minimum(np.arange(1, count + 1)[:, None, None], n // lag)
    return values[panel.offsets[1:, None] + np.arange(horizon) % lag - lag * back]


@jit
def changes(values: Floats, offsets: Ints, season: int) -> Floats:
    """Each row's absolute change over a season, or over a period where a series is too short for that."""
    out = np.zeros(len(values))
    for i in range(len(offsets) - 1):
        first, stop = offsets[i], offsets[i + 1]
        lag = season if stop - first > season + 1 else 1
        for t in range(first + lag, stop):
            out[t] = abs(values[t] - values[t - lag])
    return out


@jit
def recent(values: Floats, offsets: Ints, half_life: float) -> Floats:
    """(series, 1): a discounted mean. It skips the rows that a smoother needs to find its level and slope."""
    out, discount = np.zeros((len(offsets) - 1, 1)), 0.5 ** (1 / half_life)
    for i in range(len(out)):
        first, stop = offsets[i], offsets[i + 1]
        total, mass = 0.0, 1e-300
        for t in range(first + (2 if stop - first > 4 else 1), stop):
            total, mass = discount * total + values[t], discount * mass + 1
        out[i, 0] = total / mass
    return out


@jit
def spans(values: Floats, offsets: Ints, lags: Ints) -> Floats:
    """(series, span): the means from one of `lags` to the next. Before its start a series holds its first value."""
    out = np.zeros((len(offsets) - 1, len(lags) - 1))
    for i in range(len(out)):
        stop, n = offsets[i + 1], offsets[i + 1] - offsets[i]
        for k in range(len(lags) - 1):
            near, far, total = min(lags[k], n - 1), min(lags[k + 1], n), 0.0
            for t in range(stop - far, stop - near):
                total += values[t]
            out[i, k] = total / (far - near)
    return out
