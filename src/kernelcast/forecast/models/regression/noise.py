"""What the regression leaves over: a level that wanders, a swing that dies away, and white noise.

    u = l + c + e;    l <- l + v;    c <- phi c + w        the swing is a cycle about the level, or
    u = l + e;        l <- l + c + v;    c <- phi c + w    the swing is the level's slope

A level alone makes the regression one of growth on growth; white noise alone makes it one of levels.
Arrays are (series, row, ...).
"""

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.stored import stored

_WILD = 4.0  # standard deviations, beyond which a lone surprise moves the states no further
_UNKNOWN = 1e7  # the variance of a level that has yet to be seen
_BREAK = 3.5  # the least step that is a break, in mean changes over its width
_RATES = (0.15, 0.4, 0.9)  # at which an echo forgets earlier cycles


@stored("regression-noise")
class Noise:
    """The variances of v, w and e, up to a factor that each series has for itself."""

    level: float
    white: float = 0.0
    swing: float = 0.0
    phi: float = 0.0
    slope: bool = False

    @property
    def settled(self) -> bool:
        """Whether the level hardly moves."""
        return not self.slope and self.level < 0.2

    @property
    def step(self) -> float:
        """The standard deviation of a one-step error, after a long history."""
        known = np.ones((1, 50), bool)
        return float(np.sqrt(self.gains(known, ~known)[0, -1, 2]))

    @property
    def calm(self) -> float:
        """The share of a one-step error's variance that leaves no trace."""
        return self.white / self.step**2

    def gains(self, known: Bools, breaks: Bools) -> Floats:
        """For each row, the Kalman gains of l and c, and the variance of u given the known rows before it."""
        return _gains(known, breaks, self.level, self.swing, self.white, self.phi, float(self.slope))

    def surprises(self, columns: Floats, gains: Floats) -> Floats:
        """Each column less its forecast from the known rows before, over that forecast's standard deviation."""
        return _surprises(columns, gains, self.phi, float(self.slope))

    def project(self, u: Floats, push: Floats, gains: Floats, sigma: Floats, steps: Ints) -> Floats:
        """Forecasts of u, made afresh from the rows before wherever `steps` is 0. `push` is the expected surprise."""
        return _project(u, push, gains, sigma, steps, self.phi, float(self.slope))


@jit
def _gains(
    known: Bools, breaks: Bools, level: float, swing: float, white: float, phi: float, slope: float
) -> Floats:
    out = np.zeros((known.shape[0], known.shape[1], 3))
    seen = 1 - slope
    for i in range(known.shape[0]):
        ll, lc, cc = _UNKNOWN, 0.0, swing / (1 - phi * phi)
        for t in range(known.shape[1]):
            ll += _UNKNOWN * breaks[i, t]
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
    u: Floats, push: Floats, gains: Floats, sigma: Floats, steps: Ints, phi: float, slope: float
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
                most = _WILD * sigma[i] * np.sqrt(gains[i, t, 2]) if gains[i, t, 2] < _UNKNOWN / 2 else np.inf
                # A second wild value on the same side is a break, and counts in full.
                e += news if news * wild > 0 else min(max(news, -most), most)
                wild = news if abs(news) > most else 0.0
            swing, far_swing = swing + b * e, far_swing + b * push[i, t]
            level += a * e + slope * swing
            far_level += a * push[i, t] + slope * far_swing
            swing, far_swing = phi * swing, phi * far_swing
    return out


@jit
def echo(e: Floats, weights: Floats, m: int, caution: float) -> Floats:
    """The part of each surprise that those of the same phase in earlier cycles foretell: how a season has moved.

    It is k times their running mean, at the rate that does best, times 1 - caution / t^2 for k's t-statistic.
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
            k = min(cross / power * (1 - caution * doubt / cross**2), 1.0)
            if k > 0 and k * (2 * cross - k * power) > best:
                best = k * (2 * cross - k * power)
                for t in range(m, e.shape[1]):
                    out[i, t] = k * mean[t]
    return out


@jit
def find_breaks(u: Floats, width: int) -> Bools:
    """Rows at which the level moves for good: `width` known values lie far to one side of the `width` before."""
    out = np.zeros(u.shape, np.bool_)
    rows, v = np.empty(u.shape[1], np.int64), np.empty(u.shape[1])
    for i in range(len(u)):
        n, total = 0, 0.0
        for t in range(u.shape[1]):
            if not np.isnan(u[i, t]):
                rows[n], v[n] = t, u[i, t]
                total += abs(v[n] - v[n - width]) if n >= width else 0.0
                n += 1
        for k in range(width, n - width + 1):
            step = v[k] - v[k - 1]
            far = _BREAK * (1 + 5 / n) * max(total - width * abs(step), 0.0) / max(n - 2 * width, 1) + 1e-6
            if abs(step) > far:
                gap = abs(step)
                for before in range(k - width, k):
                    for after in range(k, k + width):
                        gap = min(gap, (v[after] - v[before]) * np.sign(step))
                out[i, rows[k]] = gap > 0.6 * far
    return out
