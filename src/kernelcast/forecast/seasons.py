"""Which seasons a panel has: the user's, its calendar's, or for a plain counter those that its values show."""

from collections.abc import Sequence

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.forecast.panel import Panel
from kernelcast.forecast.settings import several

_SAMPLE = 300  # series
_ROWS = 2_000  # of each, the latest
_LONGEST = 400


def choose_seasons(panel: Panel, named: int | Sequence[int] | None) -> tuple[int, ...]:
    if named is not None:
        return tuple(sorted({int(season) for season in several(named) if season > 1}))
    return _inferred(panel) if panel.unit == "count" else panel.seasons


def _inferred(panel: Panel) -> tuple[int, ...]:
    """The lag at which changes repeat most clearly, and a multiple of it at which they repeat clearly better."""
    r, pairs = _autocorrelation(panel)
    lags = np.arange(2, len(r) - 1)
    peak = (r[lags] >= r[lags - 1]) & (r[lags] >= r[lags + 1])
    dip = np.minimum.accumulate(r[1:])[lags - 2]
    clear = (r[lags] > 0.12) & (r[lags] - dip > 0.15) & (r[lags] * np.sqrt(pairs[lags]) > 3.3)
    lags = lags[peak & clear & (pairs[lags] >= pairs[0] / 2.5)]
    if not len(lags):
        return ()
    best = int(lags[np.argmax(r[lags] * np.sqrt(pairs[lags]))])
    season = int(min(lag for lag in lags if best % lag == 0 and r[lag] >= 0.7 * r[best]))
    noise = 3 / np.sqrt(pairs[best])
    return (season, best) if r[best] > r[season] + max(0.1, noise) else (season,)


def _autocorrelation(panel: Panel) -> tuple[Floats, Floats]:
    """Of the standardised changes, pooled over series, with the number of pairs behind each lag."""
    sample = panel.take(np.unique(np.linspace(0, len(panel) - 1, _SAMPLE).astype(int)), most=_ROWS)
    changes = np.full((len(sample), max(2, sample.lengths.max())), np.nan)
    changes[sample.owners, np.arange(len(sample.values)) - sample.offsets[sample.owners]] = sample.values
    changes = np.diff(changes)
    known = ~np.isnan(changes)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    size = np.nansum(np.abs(changes), axis=1, keepdims=True) / counts
    changes = np.nan_to_num(changes - np.nansum(changes, axis=1, keepdims=True) / counts)
    deviation = np.sqrt(np.square(changes).sum(axis=1, keepdims=True) / counts)
    varies = deviation > 1e-9 * size
    changes = np.divide(changes, deviation, out=np.zeros_like(changes), where=varies)

    def products(x: Floats) -> Floats:
        power = np.square(np.abs(np.fft.rfft(x, 2 * x.shape[1]))).sum(axis=0)
        return np.fft.irfft(power)[: min(x.shape[1], _LONGEST)]

    pairs = np.maximum(products((known & varies).astype(float)), 1)
    return products(changes) / pairs, pairs
