"""What the framework does round every model's `predict`: a fallback, a spread, and no needless negatives."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kernelcast.core.arrays import Floats, Ints
from kernelcast.forecast.model import Fitted
from kernelcast.forecast.models.naive import Naive
from kernelcast.forecast.panel import Panel


@dataclass(frozen=True)
class Guarded:
    """A `Prediction` that is finite and has every field."""

    mean: Floats
    median: Floats
    spread: Floats
    used: NDArray[np.str_]


def guarded(fitted: Fitted, panel: Panel, future: Floats, n_jobs: int | None, negative: bool) -> Guarded:
    """The model's prediction. A series that it fails on gets a naive forecast."""
    raw = fitted.predict(panel, future, n_jobs)
    mean, median = raw.mean, raw.median
    used = np.full(len(panel), "") if raw.used is None else raw.used
    failed = ~np.isfinite((mean + median).sum(axis=1))
    if failed.any():
        naive = Naive(seasonal=True).predict(panel, future, n_jobs).mean
        mean, median = np.where(failed[:, None], naive, mean), np.where(failed[:, None], naive, median)
        seasonal = (panel.season > 1) & (panel.lengths >= panel.season)
        used = np.where(failed, np.where(seasonal, "seasonal-naive", "naive"), used)
    floor = floors(panel, negative)[:, None]
    mean, median = np.maximum(mean, floor), np.maximum(median, floor)
    spread = raw.spread
    if spread is None:
        spread = plain_spread(panel, median)
    elif (lacking := failed[:, None] | ~np.isfinite(spread)).any():
        plain = plain_spread(panel, median)
        both = ~lacking & (plain > 0) & (spread > 0)
        spread = np.where(
            lacking, plain * (np.median(spread[both] / plain[both]) if both.any() else 1), spread
        )
    return Guarded(mean, median, spread, used)


def floors(panel: Panel, negative: bool) -> Floats:
    """The least value that each series may take: 0 if it has never been negative."""
    never = np.fmin.reduceat(panel.values, panel.offsets[:-1]) >= 0
    return np.where(never & (not negative), 0.0, -np.inf)


def plain_spread(panel: Panel, forecast: Floats) -> Floats:
    """The recent mean change over a season, growing with a rising level and with the root of the steps ahead."""
    m = panel.season
    rows = panel.offsets[1:, None] - np.arange(1, min(max(12, 3 * m), panel.lengths.max()) + 1)
    firsts = panel.offsets[:-1, None]
    y = panel.filled

    def mean(values: Floats, lag: int) -> Floats:
        inside = rows - lag >= firsts
        return np.where(inside, values, 0).sum(axis=1) / np.maximum(inside.sum(axis=1), 1)

    now = y[np.maximum(rows, 0)]
    step, season = (mean(np.abs(now - y[np.maximum(rows - lag, 0)]), lag) for lag in (1, m))
    level = mean(np.abs(now), 0)
    change = np.where(
        panel.lengths > 1, np.where(panel.lengths > m, 0.9 * season + 0.1 * step, step), level / 4
    )
    rise = np.maximum(np.abs(forecast).mean(axis=1) / np.where(level > 0, level, np.inf), 1)
    return (change * rise)[:, None] * np.sqrt(1 + np.arange(forecast.shape[1]) / m)


def appended(panel: Panel, counts: Ints, values: Floats, drivers: Floats) -> Panel:
    """The panel with the first `counts` of each series' `values` and `drivers`, by step, as further rows."""
    wanted = np.arange(values.shape[1]) < counts[:, None]
    at = np.repeat(panel.offsets[1:], counts)
    return replace(
        panel,
        values=np.insert(panel.values, at, values[wanted]),
        drivers=np.insert(panel.drivers, at, drivers[wanted], axis=0),
        offsets=panel.offsets + np.append(0, np.cumsum(counts)),
        ends=panel.ends + counts,
    )


def stacked(panel: Panel, which: Ints, backs: Ints, horizon: int) -> tuple[Panel, Floats, Floats]:
    """The series `which` as they stood `backs` periods before their ends, with the drivers and values that followed.

    Past a series' end the drivers are held and the values are NaN.
    """
    stops = panel.offsets[which + 1, None]
    rows = stops - backs[:, None] + np.arange(horizon)
    inside = np.minimum(rows, stops - 1)
    return (
        panel.take(which, backs),
        panel.drivers[inside],
        np.where(rows < stops, panel.values[inside], np.nan),
    )


def pieces(lengths: Ints, most: int = 2_000_000) -> list[Ints]:
    """The indexes of `lengths` in runs of about `most` rows, which bounds the memory of stacked panels."""
    runs = (np.cumsum(lengths) - lengths) // most
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(runs)) + 1) if len(lengths) else []
