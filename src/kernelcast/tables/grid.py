"""Evenly spaced periods: from ticks to positions and back."""

import numpy as np
from numpy.typing import NDArray

from kernelcast.core.arrays import Ints
from kernelcast.core.stored import stored
from kernelcast.tables.ticks import DAY, HOUR, month_of, month_start

EVERY_DAY, MONDAY_TO_FRIDAY = "1111111", "1111100"
_EPOCH = np.datetime64("1970-01-01")
_YEAR = 365.2425  # days


@stored("grid")
class Grid:
    """Period p is the `step` base units from origin + p step, and is dated `lag` units after its first."""

    base: str  # count, month, day or second
    step: int = 1
    origin: int = 0
    lag: int = 0
    weekdays: str = (
        EVERY_DAY  # from Monday: the days that exist or, for months, those that a date may fall on
    )
    day: int = 1  # of the month, or its last if it is shorter
    roll: str = "forward"  # where a month's date goes when that day is not one of `weekdays`
    clock: int = 0  # the time of day of daily and longer periods
    utc: bool = False  # whether seconds are those of UTC, as hours across a clock change must be

    def positions(self, ticks: Ints) -> Ints:
        """The period that holds each tick. A day that does not exist belongs to the next."""
        if self.base == "month":
            units = month_of(days_of(ticks, self.clock) * DAY)
        elif self.base == "day":
            units = np.busday_count(
                _EPOCH, self._next_day(days_of(ticks, self.clock)), weekmask=self.weekdays
            )
        else:
            units = ticks
        return (units - self.origin) // self.step

    def starts(self, positions: Ints) -> Ints:
        """Each period's first tick."""
        units = self.origin + positions * self.step
        if self.base == "day":
            return np.busday_offset(_EPOCH, units, "forward", self.weekdays).astype(np.int64) * DAY
        return month_start(units) if self.base == "month" else units

    def dates(self, positions: Ints) -> Ints:
        """The tick that each period is dated with."""
        if self.base != "month":
            return self.starts(positions) + self.lag * DAY + self.clock
        months = self.origin + positions * self.step + self.lag
        days = np.minimum(month_start(months) // DAY + self.day, month_start(months + 1) // DAY) - 1
        rolled = np.busday_offset(days.astype("M8[D]"), 0, self.roll, self.weekdays)  # type: ignore[call-overload]
        return rolled.astype(np.int64) * DAY + self.clock

    def first_from(self, ticks: Ints) -> Ints:
        """The first period that is dated at or after each tick."""
        before = self.positions(ticks) - 1
        return before + (self.dates(before) < ticks) + (self.dates(before + 1) < ticks)

    def _next_day(self, days: Ints) -> NDArray[np.datetime64]:
        return np.busday_offset(days.astype("M8[D]"), 0, "forward", self.weekdays)

    @property
    def unit(self) -> str:
        """The longest unit of which a period is a whole number."""
        if self.base == "month":
            return "year" if self.step % 12 == 0 else "quarter" if self.step % 3 == 0 else "month"
        if self.base == "day":
            return "business-day" if self.weekdays != EVERY_DAY else "day" if self.step % 7 else "week"
        return "count" if self.base == "count" else "minute" if self.step % HOUR else "hour"

    @property
    def per_year(self) -> float:
        """How many periods a year has, on average."""
        units = {"month": 12, "day": _YEAR * self.weekdays.count("1") / 7, "second": _YEAR * DAY, "count": 0}
        return units[self.base] / self.step

    @property
    def seasons(self) -> tuple[int, ...]:
        """The lengths, in periods, of the two shortest natural cycles."""
        cycles = {"month": [12], "day": [self.weekdays.count("1")], "second": [DAY, 7 * DAY], "count": []}
        if self.base == "second" and self.step < 60:
            cycles["second"] = [60, HOUR]
        seasons = [cycle // self.step for cycle in cycles[self.base] if cycle % self.step == 0]
        if self.base == "day":
            seasons.append(round(self.per_year))
        return tuple(season for season in seasons if season > 1)


def days_of(ticks: Ints, clock: int) -> Ints:
    """Each tick's day. One that a clock change has moved an hour from `clock`, over midnight, keeps its own."""
    late = ticks - clock + HOUR
    return np.where((late % DAY == 0) | (late % DAY == 2 * HOUR), late // DAY, ticks // DAY)
