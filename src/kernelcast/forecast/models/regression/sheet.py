"""A few series side by side, history and future in one rectangle, and the scale that they are modelled on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.forecast.panel import Panel

_STRAY = 0.05  # the largest share of values at or below zero that a series in logarithms may set aside
_SPARSE = 0.2  # the share of zeros from which demand is intermittent


def mean_where(values: Floats | Bools, where: Floats | Bools) -> Floats:
    """The weighted mean along axis 1, which is kept; zero where nothing has weight."""
    weights = where.astype(float, copy=False)
    total = np.einsum("ij...,ij...->i...", np.where(where, values, 0.0), weights)
    return (total / np.maximum(np.einsum("ij...->i...", weights), 1e-300))[:, None]


@dataclass(frozen=True)
class Sheet:
    """Arrays of (series, row). Every history ends at row `past - 1`; a short one is padded at its start."""

    y: Floats  # NaN where unknown, which includes the padding and the future
    x: Floats  # (series, row, driver); the padding repeats the first row
    positions: Ints
    past: int

    @classmethod
    def of(cls, panel: Panel, future: Floats | None = None) -> "Sheet":
        future = np.empty((len(panel), 0, len(panel.columns))) if future is None else future
        past = int(panel.lengths.max())
        rows = panel.offsets[1:, None] + np.arange(-past, 0)
        inside = np.maximum(rows, panel.offsets[:-1, None])
        y = np.full((len(panel), past + future.shape[1]), np.nan)
        y[:, :past] = np.where(rows == inside, panel.values[inside], np.nan)
        x = np.concatenate([panel.drivers[inside], future], axis=1, dtype=np.float64)
        return cls(y, x, panel.ends[:, None] + np.arange(1 - past, 1 + future.shape[1]), past)

    @cached_property
    def known(self) -> Bools:
        return ~np.isnan(self.y)

    @cached_property
    def begun(self) -> Bools:
        """The rows from each series' first known value on."""
        return np.maximum.accumulate(self.known, axis=1)

    def without(self, cells: Bools) -> "Sheet":
        return replace(self, y=np.where(cells, np.nan, self.y))

    def first(self, count: int) -> "Sheet":
        """The first `count` series."""
        return Sheet(self.y[:count], self.x[:count], self.positions[:count], self.past)


@dataclass(frozen=True)
class Target:
    """z = log(y / unit) for the series that are `logged`, and y / unit for the rest.

    Either way an effect of 0.1 is about a tenth of the usual value, so all series can share one prior.
    Fields after the first two are columns, (series, 1).
    """

    z: Floats  # NaN where unknown or set aside
    known: Bools
    unit: Floats
    logged: Bools
    zeros: Floats  # the share of the values that are zero
    signed: Bools  # whether any value is negative

    @classmethod
    def of(cls, sheet: Sheet, logs: bool) -> "Target":
        y, known = sheet.y, sheet.known
        unit = mean_where(np.abs(y), known)
        latest = known & (known[:, ::-1].cumsum(axis=1)[:, ::-1] <= 2)
        logged = logs & (mean_where(y <= 0, known) <= _STRAY) & (mean_where(y > 0, latest) > 0)
        z = y / np.where(unit > 0, unit, 1)
        z = np.where(logged, np.log(np.where(z > 0, z, np.nan)), z)
        negative = np.fmin.reduce(y, axis=1, keepdims=True) < 0
        return cls(z, ~np.isnan(z), unit, logged, mean_where(y == 0, known), negative)

    @property
    def sparse(self) -> Bools:
        """Whether demand is intermittent: then large values are the signal, and none is an outlier."""
        return self.zeros >= _SPARSE

    def restore(self, z: Floats) -> Floats:
        """Values of z in the target's units."""
        return self.floored(self.unit * np.where(self.logged, _exp(z), z))

    def floored(self, y: Floats) -> Floats:
        """No less than zero, unless history was. A series in logarithms never is."""
        return np.where(self.signed & ~self.logged, y, np.maximum(y, 0))

    def moved(self, y: Floats, effect: Floats, direction: int = 1) -> Floats:
        """Values in the target's units with an effect on z put in, or taken out. Intermittent zeros stay zeros."""
        factor = np.where(self.logged, _exp(effect), np.maximum(1 + effect, 0.1)) ** direction
        return np.where(
            self.logged | (self.sparse & ~self.signed), y * factor, y + direction * self.unit * effect
        )

    def points(self, centre: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The mean and the median of y, from those of z.

        Intermittent demand has its mean at the centre. Its chance of a zero is history's to the power
        mean / unit, and its median is that of an exponential size beyond that chance.
        """
        value = self.restore(centre)
        mean = value * np.where(self.logged, (1 - self.zeros) * np.exp(np.minimum(variance, 1) / 2), 1)
        sale = np.maximum(1 - self.zeros ** np.maximum(centre, 0), 0.5)
        return mean, np.where(self.sparse & ~self.signed, value * np.sqrt(2 - 1 / sale), value)

    def spread(self, mean: Floats, variance: Floats) -> Floats:
        """The size of an error in y, from its variance in z. Counts vary more as their mean rises."""
        counts = np.sqrt(self.unit * (np.abs(mean) + 0.2 * self.unit) / 1.2)
        return np.sqrt(variance) * np.where(self.logged, mean, np.where(self.sparse, counts, self.unit))


def _exp(z: Floats) -> Floats:
    return np.exp(np.clip(z, -100, 100))
