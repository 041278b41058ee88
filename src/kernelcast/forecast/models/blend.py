"""Theta and damped trends on three scales, blended by how well each has followed the series.

Forecasts are of `root(y)`, the signed square root, which evens out the errors of a growing series and has no
trouble with zeros. On logarithms, seasons and trends multiply; on levels they add; roots lie between.
"""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.forecast.models.seasonal import Adjusted, adjust
from kernelcast.forecast.models.smoothing import Smoothed, damped, theta
from kernelcast.forecast.models.tails import changes, recent
from kernelcast.forecast.panel import Panel

_SHARES = np.array([0.35, 0.05, 0.1, 0.3, 0.2])  # Theta on logs and roots; damped on logs, roots and levels
_REACH = 4.0  # how far logarithms may run from roots, in seasonal changes a root of a step
TINY = 1e-12


def root(y: Floats) -> Floats:
    """The square root of y's size, with y's sign."""
    return np.copysign(np.sqrt(np.abs(y)), y)


def square(r: Floats) -> Floats:
    """The inverse of `root`."""
    return r * np.abs(r)


@dataclass(frozen=True)
class Blend:
    """All on the scale of roots. What holds one number a series has the shape (series, 1)."""

    members: Floats  # (series, member, step)
    weights: Floats  # (series, member)
    miss: Floats  # the members' mean one-step error
    change: Floats  # the series' mean change over a season
    adjusted: Adjusted
    theta: Smoothed  # the two members that were made from `adjusted`
    damped: Smoothed

    @property
    def path(self) -> Floats:
        """(series, step): the members' weighted mean."""
        return np.einsum("im,imh->ih", self.weights, self.members)


def blend(panel: Panel, y: Floats, horizon: int) -> Blend:
    """Of the panel's series with the values y, which are about 1 in size.

    A member's weight is its share over the cube of its recent error. Roots stand in for the logarithms of a
    series that is not positive.
    """
    offsets, r = panel.offsets, root(y)
    positive = np.minimum.reduceat(y, offsets[:-1]) > 0
    logged = np.repeat(positive, panel.lengths)
    scales = np.where(logged, np.log(np.where(logged, y, 1)), r), r, y
    logs, roots, levels = (adjust(panel, horizon, values, additive=True) for values in scales)
    log_theta, root_theta = (theta(a.values, offsets, horizon, relative=False) for a in (logs, roots))
    log_damped, root_damped = (damped(a.values, offsets, horizon, relative=False) for a in (logs, roots))
    level_damped = damped(levels.values, offsets, horizon)

    change = recent(changes(r, offsets, panel.season), offsets, max(8.0, 3.0 * panel.season))
    middle, reach = roots.restore(root_damped.path), _REACH * change * np.sqrt(np.arange(1, horizon + 1))
    root_per_log = np.where(logged, r / 2, 1)

    def from_logs(fit: Smoothed) -> tuple[Floats, Floats]:
        path = logs.restore(fit.path)
        held = np.clip(np.exp(np.minimum(path, 100) / 2), middle - reach, middle + reach)
        return np.where(positive[:, None], held, path), fit.errors * root_per_log

    members = [
        from_logs(log_theta),
        (roots.restore(root_theta.path), root_theta.errors),
        from_logs(log_damped),
        (middle, root_damped.errors),
        (root(levels.restore(level_damped.path)), r - root(y - level_damped.errors)),
    ]
    misses = np.hstack([recent(np.abs(errors), offsets, 20.0) for _, errors in members]) + TINY
    weights = _SHARES / misses**3
    weights /= weights.sum(axis=1, keepdims=True)
    miss = (weights * misses).sum(axis=1, keepdims=True)
    paths = np.stack([path for path, _ in members], axis=1)
    return Blend(paths, weights, miss, change, roots, root_theta, root_damped)
