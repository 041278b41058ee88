"""Scores of forecasts against what happened, and tests of whether two models differ."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.forecast.panel import Panel

Bands = dict[float, tuple[Floats, Floats]]


def scores(groups: Ints, actual: Floats, forecast: Floats, scale: Floats, bands: Bands) -> pd.DataFrame:
    """A row of scores for each group, from 0 up. Percentages are in percent; a zero denominator gives NaN.

    MASE and the interval score divide by `scale`, and leave out the rows where it is 0.
    """
    count = np.bincount(groups)

    def total(values: Floats | Bools) -> Floats:
        return np.bincount(groups, values, len(count)).astype(float)

    def scaled_mean(values: Floats) -> Floats:
        return _ratio(total(np.nan_to_num(_ratio(values, scale))), total(scale > 0))

    error = forecast - actual
    size, relative = np.abs(error), _ratio(error, actual)
    table = {
        "points": count,
        "MAE": total(size) / count,
        "RMSE": np.sqrt(total(error**2) / count),
        "MAPE": 100 * total(np.abs(relative)) / count,
        "sMAPE": 200 * total(np.nan_to_num(_ratio(size, np.abs(actual) + np.abs(forecast)))) / count,
        "MSPE": 100 * np.sqrt(total(relative**2)) / count,
        "MASE": scaled_mean(size),
        "WAPE": 100 * _ratio(total(size), total(np.abs(actual))),
        "bias": 100 * _ratio(total(error), total(np.abs(actual))),
    }
    slack = 1e-9 * np.abs(actual)  # an exact forecast is covered, whatever the rounding
    for level, (low, high) in bands.items():
        outside = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
        table[f"coverage-{level:g}"] = 100 * total(outside <= slack) / count
        table[f"interval-score-{level:g}"] = scaled_mean(high - low + 2 / (1 - level / 100) * outside)
    return pd.DataFrame(table)


def naive_scale(panel: Panel) -> Floats:
    """Each series' mean absolute change over a season (over one period, if it is too short for that)."""
    rows = np.arange(len(panel.values))
    earlier = rows - np.where(panel.lengths > panel.season, panel.season, 1)[panel.owners]
    changes = np.abs(panel.values - panel.values[np.maximum(earlier, 0)])
    use = (earlier >= panel.offsets[panel.owners]) & ~np.isnan(changes)
    counts = np.bincount(panel.owners[use], minlength=len(panel))
    return np.bincount(panel.owners[use], changes[use], len(panel)) / np.maximum(counts, 1)


def paired_t(differences: Floats) -> tuple[float, float]:
    """The statistic and two-sided p-value for a mean difference of 0, among independent pairs."""
    n = len(differences)
    return _test(differences.mean(), differences.var(ddof=1) / n, n - 1) if n > 1 else (np.nan, np.nan)


def diebold_mariano(differences: Floats, horizon: int) -> tuple[float, float]:
    """The same for differences in time order, correlated up to `horizon` - 1 apart.

    The variance has Bartlett's weights, and the small-sample correction of Harvey, Leybourne and Newbold.
    """
    n = len(differences)
    if n < 3:
        return np.nan, np.nan
    h = min(horizon, n // 2)
    correction = (n + 1 - 2 * h + h * (h - 1) / n) / n
    d = differences - differences.mean()
    variance = (d @ d + sum(2 * (1 - k / h) * (d[k:] @ d[:-k]) for k in range(1, h))) / n
    return _test(differences.mean(), variance / n / correction, n - 1)


def _test(mean: float, variance: float, freedom: int) -> tuple[float, float]:
    if not variance > 0:
        return np.nan, np.nan
    statistic = mean / np.sqrt(variance)
    return float(statistic), float(2 * stdtr(freedom, -abs(statistic)))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom != 0)
