"""Wild periods: single values far outside what the rest of their series does."""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.forecast.panel import Panel

_WILD = 10.0  # in mean surprises; about 5.6 standard deviations of a Gaussian step


def tamed(panel: Panel) -> Floats:
    """The panel's filled values, with each wild one put back among its neighbours.

    A value is wild if the step to it and the step from it are both huge surprises, in opposite directions; the
    last value has only the first. So a new level counts from its second period, and a new seasonal peak from
    its second cycle. Positive series are judged in logarithms.
    """
    y = np.array(panel.filled, dtype=np.float64)
    _tame(y, panel.offsets, np.array(panel.seasons or (1,)), _WILD)
    return y


@jit
def _tame(y: Floats, offsets: Ints, seasons: Ints, wild: float) -> None:
    for i in range(len(offsets) - 1):
        x = y[offsets[i] : offsets[i + 1]]
        n, zeros, low, top = len(x), 0, np.inf, 0.0
        for value in x:
            zeros += value == 0
            low, top = min(low, value), max(top, abs(value))
        if n < 6 or 2 * zeros > n:
            continue
        step = np.zeros(n)
        for t in range(1, n):
            step[t] = np.log(x[t] / x[t - 1]) if low > 0 else (x[t] - x[t - 1]) / top
        surprise, total = np.zeros(n), 0.0
        for t in range(1, n):
            for k in range(len(seasons)):
                m = seasons[k] if n > seasons[k] + 1 else 1
                e = _surprise(step, t, m)
                if k == 0 or (m > 1 and abs(e) < abs(surprise[t])):
                    surprise[t] = e
            total += abs(surprise[t])
        for t in range(1, n):
            up, down = surprise[t], -surprise[t + 1] if t + 1 < n else 0.0
            if t + 1 < n and up * down <= 0:
                continue
            size = min(abs(up), abs(down)) if t + 1 < n else abs(up)
            usual = (total - abs(up) - abs(down)) / (n - 3)
            if size > wild * (1 + 10 / n) * usual + 1e-9:
                jump = (up + down) / 2 if t + 1 < n else up
                x[t] = x[t] * np.exp(-jump) if low > 0 else max(x[t] - jump * top, min(low, 0.0))
                if t + 1 < n:
                    surprise[t + 1] = 0.0


@jit
def _surprise(step: Floats, t: int, m: int) -> float:
    """How far step t lies outside the two nearest steps of its phase. One that does not exist counts as zero."""
    n = len(step)
    a = t - m if t - m > 0 else t + 2 * m
    b = t + m if t + m < n else t - 2 * m
    one, other = step[a] if a < n else 0.0, step[b] if b > 0 else 0.0
    return step[t] - min(max(step[t], min(one, other)), max(one, other))
