"""Wild periods: single values far outside what the rest of their series does."""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.forecast.panel import Panel

_WILD = 3.0  # in usual changes of a step, each about 1.1 of its standard deviations
_CAUTION = 2.2  # how much more it takes at an end, where a new level looks the same
_NEAR = 14  # rows to each side, or three seasons, from which the usual change is taken


def tamed(panel: Panel) -> Floats:
    """The panel's filled values, with each wild one put back among its neighbours.

    A value is wild if the step to it and the step from it are both great surprises, in opposite directions; the
    first and the last have only one step. So a new level counts from its second period, and a new seasonal peak
    from its second cycle. Steps are of square roots. Series that are mostly zero are left alone.
    """
    y = np.array(panel.filled, dtype=np.float64)
    _tame(y, panel.offsets, np.array(panel.seasons or (2,)))
    return y


@jit
def recurring(taken: Floats, offsets: Ints) -> Floats:
    """Each series' mean of what taming has `taken`, as far as it recurs: no value counts above the third largest."""
    out = np.zeros(len(offsets) - 1)
    for i in range(len(out)):
        first, second, third = 0.0, 0.0, 0.0
        for t in range(offsets[i], offsets[i + 1]):
            size = abs(taken[t])
            first, second, third = (
                max(first, size),
                max(second, min(first, size)),
                max(third, min(second, size)),
            )
        for t in range(offsets[i], offsets[i + 1]):
            out[i] += min(max(taken[t], -third), third) / (offsets[i + 1] - offsets[i])
    return out


@jit
def _tame(y: Floats, offsets: Ints, seasons: Ints) -> None:
    for i in range(len(offsets) - 1):
        x = y[offsets[i] : offsets[i + 1]]
        n, zeros, low = len(x), 0, 0.0
        r, step = np.zeros(n), np.zeros(n)
        for t in range(n):
            r[t] = np.copysign(np.sqrt(abs(x[t])), x[t])
            step[t] = r[t] - r[max(t - 1, 0)]
            zeros, low = zeros + (x[t] == 0), min(low, r[t])
        if n < 8 or 2 * zeros > n:
            continue
        m = seasons[0] if n > seasons[0] + 6 else 2
        jumps, changes = _jumps(step, m, seasons), np.zeros(n)
        for t in range(m + 1, n):
            changes[t] = changes[t - 1] + abs(step[t] - step[t - m])
        for t in range(n):
            size = abs(jumps[t + 1])
            largest = size >= max(abs(jumps[t]), abs(jumps[t + 2]), 1e-9 * abs(r[t]))
            if largest and size > _WILD * _usual(changes, t, m):
                value = max(r[t] - jumps[t + 1] * (1 if 0 < t < n - 1 else _CAUTION), low)
                if t == n - 1 and value * r[t] > 0:
                    value = r[t] + _doubt((r[t] / value) ** 2) * (value - r[t])
                x[t] = value * abs(value)


@jit
def _jumps(step: Floats, m: int, seasons: Ints) -> Floats:
    """How far each value stands out from both its neighbours, with a zero before and after them all."""
    n = len(step)
    jumps, up = np.zeros(n + 2), 0.0
    for t in range(n - 1):
        down = -_surprise(step, t + 1, m)
        for k in range(1, len(seasons)):
            other = -_surprise(step, t + 1, seasons[k]) if n > seasons[k] + 1 else down
            down = other if abs(other) < abs(down) else down
        if t == 0:
            jumps[1] = down / _CAUTION
        elif up * down > 0:
            jumps[t + 1] = np.copysign(min(abs(up + down) / 2, 1.5 * abs(up), 1.5 * abs(down)), up)
        up = -down
    jumps[n] = up / _CAUTION
    return jumps


@jit
def _doubt(ratio: float) -> float:
    """How much of a wild last value, `ratio` times the one expected, is taken back.

    Moves of up to a third mostly last. A rise to three times, or a fall to a sixth, is a windfall or a fault in
    the data. Between them the forecast hedges.
    """
    share = (abs(np.log(ratio)) - np.log(1.3)) / np.log((3 if ratio > 1 else 6) / 1.3)
    return min(max(share, 0.0), 1.0)


@jit
def _surprise(step: Floats, t: int, m: int) -> float:
    """How far step t lies outside the two nearest steps of its phase, give or take a tenth. A missing one is zero."""
    n = len(step)
    a = t - m if t - m > 0 else t + 2 * m
    b = t + m if t + m < n else t - 2 * m
    one, other = step[a] if a < n else 0.0, step[b] if b > 0 else 0.0
    low, high = min(one, other), max(one, other)
    return step[t] - min(max(step[t], low - abs(low) / 10), high + abs(high) / 10)


@jit
def _usual(changes: Floats, t: int, m: int) -> float:
    """From their running sum, the mean change near t that value t has no part in, raised if the changes are few."""
    near = max(_NEAR, 3 * m)
    start, stop = max(t - near, m), min(t + near, len(changes) - 1)
    total, count = changes[stop] - changes[start], stop - start
    for own in (t, t + 1, t + m, t + m + 1):
        if start < own <= stop:
            total, count = total - (changes[own] - changes[own - 1]), count - 1
    return total / count * (1 + 5 / count) if count > 1 else np.inf
