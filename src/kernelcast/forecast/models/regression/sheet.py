"""A few series side by side, history and future in one rectangle, and the scale that they are modelled on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.forecast.panel import Panel

_STRAY = 0.05  # the largest share of values at or below zero that a series in logarithms may set aside
_SPARSE = 0.2  # the share of zeros from which demand is intermittent


def mean_where(values: Floats | Bools, where: Floats | Bools) -> Floats:
    """The weighted mean along axis 1, which is kept; zero where nothing has weight."""
    total = (np.where(where, values, 0) * where).sum(axis=1, keepdims=True)
    return total / np.maximum(where.sum(axis=1, keepdims=True), 1e-300)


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


@dataclass(frozen=True)
class Target:
    """z = log(y / unit) for the series that are `logged`, and y / unit for the rest.

    Either way an effect of 0.1 is about a tenth of the usual value, so all series can share one prior.
    Fields other than z are columns, (series, 1).
    """

    z: Floats  # NaN where unknown or set aside
    unit: Floats
    logged: Bools
    zeros: Floats  # the share of the values that are zero
    signed: Bools  # whether any value is negative

    @classmethod
    def of(cls, sheet: Sheet, logs: bool) -> "Target":
        y, known = sheet.y, sheet.known
        unit = mean_where(np.abs(y), known)
        unit[unit == 0] = 1.0
        latest = known & (known[:, ::-1].cumsum(axis=1)[:, ::-1] <= 2)
        logged = logs & (mean_where(y <= 0, known) <= _STRAY) & (mean_where(y > 0, latest) > 0)
        z = np.where(logged, np.log(np.where(y > 0, y / unit, np.nan)), y / unit)
        return cls(z, unit, logged, mean_where(y == 0, known), (y < 0).any(axis=1, keepdims=True))

    @cached_property
    def known(self) -> Bools:
        return ~np.isnan(self.z)

    @property
    def sparse(self) -> Bools:
        """Whether demand is intermittent: then large values are the signal, and none is an outlier."""
        return self.zeros >= _SPARSE

    def restore(self, z: Floats) -> Floats:
        """Values of z in the target's units."""
        y = self.unit * np.where(self.logged, np.exp(np.clip(z, -100, 100)), z)
        return np.where(self.signed, y, np.maximum(y, 0))
