"""Seasonal adjustment that follows a season as it changes, and keeps only what stands out from the noise."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.forecast.panel import Panel

_DISCOUNTS = np.array([1.0, 0.9, 0.8, 0.7, 0.55, 0.3])  # the weight of a cycle against the next one
_STEADY = np.array([0.95])


@dataclass(frozen=True)
class Adjusted:
    """A panel's values without their seasons, and the seasons to put back."""

    values: Floats  # (rows,)
    past: Floats  # (rows,): the seasonal factor or term of each row
    ahead: Floats  # (series, step): the same for the periods to come
    ratio: Bools  # (series,): whether the season multiplies, or adds
    strength: Floats  # (series,): the seasons' share of the variance about the trend

    def restore(self, forecast: Floats) -> Floats:
        """A forecast of the adjusted values, (series, step), with the seasons put back."""
        return np.where(self.ratio[:, None], forecast * self.ahead, forecast + self.ahead)


def rows_to_see(season: int) -> int:
    """The length from which a series shows a season: a cycle and a half."""
    return season + max(season // 2, 4)


def adjust(panel: Panel, horizon: int, values: Floats | None = None, additive: bool = False) -> Adjusted:
    """Take each of the panel's seasons in turn out of `values`, by default the panel's own.

    Seasons multiply where a series is positive, unless `additive`. One that has not been seen one and a half
    times is left in, or twice if the series is mostly zero.
    """
    y = np.array(panel.filled if values is None else values, dtype=np.float64)
    ratio = (np.minimum.reduceat(y, panel.offsets[:-1]) > 0) & (not additive)
    past = np.repeat(ratio.astype(float), panel.lengths)
    ahead = np.repeat(ratio.astype(float)[:, None], horizon, axis=1)
    strength = np.zeros(len(panel))
    # A short season is let change only once the long ones are out, or it would follow them.
    passes = [(m, _STEADY) for m in panel.seasons[:-1]] + [(m, _DISCOUNTS) for m in reversed(panel.seasons)]
    for season, discounts in passes:
        _remove(y, panel.offsets, ratio, season, rows_to_see(season), discounts, past, ahead, strength)
    return Adjusted(y, past, ahead, ratio, strength)


@jit
def _remove(
    y: Floats,
    offsets: Ints,
    ratio: Bools,
    m: int,
    least: int,
    discounts: Floats,
    past: Floats,
    ahead: Floats,
    strength: Floats,
) -> None:
    """Move the season of length m from y into `past` and `ahead`."""
    for i in range(len(ratio)):
        first, n = offsets[i], offsets[i + 1] - offsets[i]
        zeros = 0
        for t in range(n):
            zeros += y[first + t] == 0
        if n < (max(least, 2 * m) if 2 * zeros > n else least):
            continue
        d = _detrended(y[first : first + n], m, ratio[i])
        index, share = _indices(d, m, _discount(d, m, discounts))
        strength[i] += (1 - strength[i]) * share
        for t in range(n):
            if ratio[i]:
                factor = max(1 + index[t], 0.2 * (1 + d[t]))
                y[first + t] /= factor
                past[first + t] *= factor
            else:
                y[first + t] -= index[t]
                past[first + t] += index[t]
        for h in range(ahead.shape[1]):
            t = n - m + h % m
            if ratio[i]:
                ahead[i, h] *= max(1 + index[t], 0.2 * (1 + d[t]))
            else:
                ahead[i, h] += index[t]


@jit
def _detrended(y: Floats, m: int, ratio: bool) -> Floats:
    """y - trend, or y / trend - 1. The trend is the centred mean of one cycle, carried on to both ends."""
    n, half = len(y), m // 2
    d = np.empty(n)
    total = 0.0
    for t in range(2 * half):
        total += y[t]
    for t in range(half, n - half):
        total += y[t + half]
        d[t] = (total if m % 2 else total - (y[t - half] + y[t + half]) / 2) / m
        total -= y[t - half]
    low, high = half, n - half - 1
    span = min(m, high - low)
    if ratio:
        back, on = (d[low] / d[low + span]) ** (1 / span), (d[high] / d[high - span]) ** (1 / span)
    else:
        back, on = (d[low] - d[low + span]) / span, (d[high] - d[high - span]) / span
    for k in range(half):
        d[low - k - 1] = d[low - k] * back if ratio else d[low - k] + back
        d[high + k + 1] = d[high + k] * on if ratio else d[high + k] + on
    for t in range(n):
        d[t] = y[t] / d[t] - 1 if ratio else y[t] - d[t]
    return d


@jit
def _discount(d: Floats, m: int, discounts: Floats) -> float:
    """The discounts, averaged by how well each foretold the latest cycles from those before them."""
    n = len(d)
    if n <= 2 * m or len(discounts) == 1:
        return discounts[0]
    loss, mean, mass = np.zeros(len(discounts)), np.empty(n), 0.0
    for k in range(len(discounts)):
        count, mass = 1.0, 0.0
        for t in range(m):
            mean[t] = d[t]
        for start in range(m, n, m):
            count = discounts[k] * count + 1
            stop = min(start + m, n)
            errors = 0.0
            for t in range(start, stop):
                error = d[t] - mean[t - m]
                mean[t] = mean[t - m] + error / count
                errors += abs(error)
            fade = 0.8 ** ((stop - start) / m)
            loss[k] = fade * loss[k] + errors
            mass = fade * mass + stop - start
    least = loss.min()
    total, chosen = 0.0, 0.0
    for k in range(len(discounts)):
        weight = 1.0 if loss[k] == least else (least / loss[k]) ** (mass / 3)
        total += weight
        chosen += weight * discounts[k]
    return chosen / total


@jit
def _indices(d: Floats, m: int, discount: float) -> tuple[Floats, float]:
    """Each row's seasonal index, and the share of d's variance that the indices explain.

    An index is the mean of its phase over all cycles, at weight discount^(cycles away). It is split into bands,
    from jagged to smooth, and each band keeps the share 1 - noise / power of itself (James and Stein).
    """
    n = len(d)
    index, mass = d.copy(), np.ones(n)
    later, later_mass = np.zeros(n), np.zeros(n)
    for t in range(m, n):
        index[t] += discount * index[t - m]
        mass[t] += discount * mass[t - m]
    for t in range(n - m - 1, -1, -1):
        later[t] = discount * (later[t + m] + d[t + m])
        later_mass[t] = discount * (later_mass[t + m] + 1)
    change: Floats = np.empty(n - m)
    for t in range(n):
        index[t] = (index[t] + later[t]) / (mass[t] + later_mass[t])
    for t in range(n - m):
        change[t] = d[t + m] - d[t]
    cycles = (mass[n - 1] + mass[n - m]) / 2
    cycles = min(n / m, cycles * (1 + discount) / (1 + discount ** (n / m)))

    kept, width, explained, variance = np.zeros(n), 3, 0.0, 0.0
    while True:
        last = 3 * width > m
        smooth = _running_mean(index, m if last else width, m)
        smooth_change = _running_mean(change, m if last else width, 0)
        power, noise = 0.0, 0.0
        for t in range(n - m, n):
            power += (index[t] - smooth[t]) ** 2 / m
        for t in range(n - m):
            noise += (change[t] - smooth_change[t]) ** 2 / (2 * (n - m))
        keep = max(0.0, 1 - noise / (cycles * power)) if power > 0 else 0.0
        explained += keep * power
        variance += keep * power + noise
        for t in range(n):
            kept[t] += keep * (index[t] - smooth[t])
        if last:
            return kept, explained / variance if variance > 0 else 0.0
        index, change, width = smooth, smooth_change, 3 * width


@jit
def _running_mean(x: Floats, width: int, m: int) -> Floats:
    """The centred mean of `width` values. Past its ends x repeats with period m, or is zero if m is."""
    n, half = len(x), width // 2
    padded, out = np.zeros(n + width), np.empty(n)
    for t in range(n):
        padded[half + t] = x[t]
    if m:
        for t in range(half):
            padded[t] = x[m - half + t]
        for t in range(width - half):
            padded[half + n + t] = x[n - m + t]
    total = 0.0
    for t in range(width):
        total += padded[t]
    for t in range(n):
        out[t] = total / width
        total += padded[t + width] - padded[t]
    return out
