"""What the regression leaves over: a level that wanders, a swing that dies away, and white noise.

    u = l + c + e;    l <- l + v;    c <- phi c + w        the swing is a cycle about the level, or
    u = l + e;        l <- l + c + v;    c <- phi c + w    the swing is the level's slope

A level alone makes the regression one of growth on growth; white noise alone makes it one of levels.
Arrays are (series, row, ...).
"""

import numpy as np

from kernelcast.core.arrays import Bools, Floats
from kernelcast.core.jit import jit
from kernelcast.core.stored import stored

_WILD = 4.0  # standard deviations, beyond which a lone surprise moves the states no further
_RATES = (0.15, 0.4, 0.9)  # at which an echo forgets earlier cycles


@stored("noise")
class Noise:
    """The variances of v, w and e, up to a factor that each series has for itself."""

    level: float
    swing: float
    white: float
    phi: float
    slope: bool = False

    def gains(self, known: Bools) -> Floats:
        """For each row, the Kalman gains of l and c, and the variance of u given the known rows before it."""
        return _gains(known, self.level, self.swing, self.white, self.phi, float(self.slope))

    def surprises(self, columns: Floats, gains: Floats) -> Floats:
        """Each column less its forecast from the known rows before, over that forecast's standard deviation."""
        return _surprises(columns, gains, self.phi, float(self.slope))

    def project(self, u: Floats, push: Floats, gains: Floats, sigma: Floats, steps: Floats) -> Floats:
        """Forecasts of u, made afresh from the rows before wherever `steps` is 0. `push` is the expected surprise."""
        return _project(u, push, gains, sigma, steps, self.phi, float(self.slope))


@jit
def _gains(known: Bools, level: float, swing: float, white: float, phi: float, slope: float) -> Floats:
    out = np.zeros((known.shape[0], known.shape[1], 3))
    seen = 1 - slope
    for i in range(known.shape[0]):
        ll, lc, cc = 1e8, 0.0, swing / (1 - phi * phi)
        for t in range(known.shape[1]):
            lu, cu = ll + seen * lc, lc + seen * cc
            f = lu + seen * cu + white
            out[i, t, 2] = f
            if known[i, t]:
                out[i, t, 0], out[i, t, 1] = lu / f, cu / f
                ll, lc, cc = ll - lu * lu / f, lc - lu * cu / f, cc - cu * cu / f
            ll, lc, cc = ll + slope * (2 * lc + cc) + level, phi * (lc + slope * cc), phi * phi * cc + swing
    return out


@jit
def _surprises(columns: Floats, gains: Floats, phi: float, slope: float) -> Floats:
    count, rows, width = columns.shape
    out = np.empty((count, rows, width))
    for i in range(count):
        level, swing = np.zeros(width), np.zeros(width)
        for t in range(rows):
            a, b, unit = gains[i, t, 0], gains[i, t, 1], 1 / np.sqrt(gains[i, t, 2])
            for j in range(width):
                e = columns[i, t, j] - level[j] - (1 - slope) * swing[j]
                c = swing[j] + b * e
                level[j] += a * e + slope * c
                swing[j] = phi * c
                out[i, t, j] = unit * e
    return out


@jit
def _project(
    u: Floats, push: Floats, gains: Floats, sigma: Floats, steps: Floats, phi: float, slope: float
) -> Floats:
    out = np.empty(u.shape)
    for i in range(len(u)):
        level = swing = far_level = far_swing = a = b = wild = 0.0
        for t in range(u.shape[1]):
            if steps[t] == 0:
                far_level, far_swing = level, swing
            out[i, t] = far_level + (1 - slope) * far_swing + push[i, t]
            e = push[i, t]
            if not np.isnan(u[i, t]):
                a, b = gains[i, t, 0], gains[i, t, 1]
                news = u[i, t] - level - (1 - slope) * swing - e
                most = _WILD * sigma[i] * np.sqrt(gains[i, t, 2])
                # A second wild value on the same side is a break, and counts in full.
                e += news if news * wild > 0 else min(max(news, -most), most)
                wild = news if abs(news) > most else 0.0
            swing, far_swing = swing + b * e, far_swing + b * push[i, t]
            level += a * e + slope * swing
            far_level += a * push[i, t] + slope * far_swing
            swing, far_swing = phi * swing, phi * far_swing
    return out


@jit
def echo(e: Floats, weights: Floats, m: int) -> Floats:
    """The part of each surprise that those of the same phase in earlier cycles foretell: how a season has moved.

    It is k times their running mean, at the rate that does best, with k cut by its own standard error.
    """
    out, mean = np.zeros(e.shape), np.zeros(e.shape[1])
    for i in range(len(e)):
        best = 0.0
        for rate in _RATES:
            cross = power = doubt = 0.0
            for t in range(m, e.shape[1]):
                mean[t] = mean[t - m] + (rate * (e[i, t - m] - mean[t - m]) if weights[i, t - m] > 0 else 0.0)
                product = weights[i, t] * mean[t] * e[i, t]
                cross, doubt = cross + product, doubt + product * product
                power += weights[i, t] * mean[t] * mean[t]
            if cross <= 0 or power <= 0:
                continue
            k = min(cross / power * (1 - doubt / cross**2), 1.0)
            if k > 0 and k * (2 * cross - k * power) > best:
                best = k * (2 * cross - k * power)
                for t in range(m, e.shape[1]):
                    out[i, t] = k * mean[t]
    return out
