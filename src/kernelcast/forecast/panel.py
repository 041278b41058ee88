"""Many series as one array: what every forecast model reads."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.stored import stored


@stored("driver")
class Driver:
    """One column of `Panel.drivers`."""

    name: str  # the user's column; the switches that encode one category share it
    kind: str  # "number", or "switch" for 0 and 1
    sign: int = 0  # declared by the user: with 1 a rise never lowers the forecast, with -1 never raises it


@stored("panel")
class Panel:
    """Series i is `values[offsets[i]:offsets[i + 1]]`, one row a period, oldest first.

    A series' first and last values are known; between them NaN is an unknown or ignored period.
    Drivers are never NaN.
    """

    values: Floats
    offsets: Ints
    ends: Ints  # the position of each series' last row; a position is one more each period, for all series
    series: Ints  # who each series is, as a number that is the same in fit and predict; it may repeat
    seasons: tuple[int, ...]  # in periods, shortest first: (12,), (7, 365), (24, 168); () for none
    unit: str  # count, year, quarter, month, week, day, business-day, hour or minute
    years: tuple[
        float, float
    ]  # the date at position p, in years, is years[0] + p years[1]; (0, 0) if unknown
    drivers: Floats  # (rows, len(columns))
    columns: tuple[Driver, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def season(self) -> int:
        """The shortest season, or 1."""
        return self.seasons[0] if self.seasons else 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """For each row, the index of its series."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> Ints:
        """For each row, its position."""
        return np.arange(len(self.values)) + np.repeat(self.ends - self.offsets[1:] + 1, self.lengths)

    @cached_property
    def filled(self) -> Floats:
        """The values with each unknown one estimated from its neighbours and its season."""
        if not np.isnan(self.values).any():
            return self.values
        return _fill(self.values.copy(), self.offsets, self.season)

    def rows(self, i: int) -> slice:
        return slice(self.offsets[i], self.offsets[i + 1])

    def take(self, which: Ints, back: Ints | int = 0, most: int | None = None) -> "Panel":
        """The series `which` as they stood `back` periods before their ends, at `most` so many rows each.

        `back` must leave a known value last.
        """
        stops = self.offsets[which + 1] - back
        starts = self.offsets[which] if most is None else np.maximum(self.offsets[which], stops - most)
        if most is not None:
            known = np.flatnonzero(~np.isnan(self.values))
            starts = known[np.searchsorted(known, starts)]
        offsets = np.concatenate([[0], np.cumsum(stops - starts)])
        rows = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)
        return replace(
            self,
            values=self.values[rows],
            offsets=offsets,
            ends=self.ends[which] - back,
            series=self.series[which],
            drivers=self.drivers[rows],
        )

    def last_drivers(self) -> Floats:
        """Each series' latest drivers, as (series, 1, driver)."""
        return self.drivers[self.offsets[1:, None] - 1]

    def without_drivers(self) -> "Panel":
        return replace(self, drivers=self.drivers[:, :0], columns=())


@jit
def _fill(y: Floats, offsets: Ints, season: int) -> Floats:
    """Fill each gap with a neighbouring season's path, tilted to meet the known values at its two ends.

    Where there is no such path, the fill is a straight line.
    """
    for i in range(len(offsets) - 1):
        first, stop = offsets[i], offsets[i + 1]
        low = np.inf
        for t in range(first, stop):
            if y[t] < low:
                low = y[t]
        left = first
        for right in range(first + 1, stop):
            if np.isnan(y[right]):
                continue
            if right > left + 1:
                shift = 0
                if season > 1 and left - season >= first:
                    shift = -season
                elif season > 1:
                    cycles = season * ((right - left) // season + 1)
                    if right + cycles < stop and not np.isnan(y[left + cycles : right + cycles + 1].sum()):
                        shift = cycles
                before = y[left] - (y[left + shift] if shift else 0.0)
                for t in range(left + 1, right):
                    y[t] = before + (y[t + shift] if shift else 0.0)
                miss = y[right] - before - (y[right + shift] if shift else 0.0)
                for t in range(left + 1, right):
                    y[t] += miss * (t - left) / (right - left)
                    if low >= 0 and y[t] < low:
                        y[t] = low
            left = right
    return y
