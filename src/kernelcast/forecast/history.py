"""One target's table, checked and typed, but with its gaps as they were."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.forecast.keys import Keys
from kernelcast.tables.calendar import Calendar

NEVER = -(2**62)  # the last position of a series that has no value


@stored("input")
class Input:
    """A driver as the user gave it: numbers, or a category held as indexes into `levels`."""

    name: Any
    levels: tuple[str, ...] | None = None
    blank: float = np.nan  # what an empty cell is: unknown, but in a column that marks only some periods


@stored("rows")
class Rows:
    """Rows sorted by series and then period, at most one for each. NaN is an empty cell."""

    owners: Ints
    positions: Ints
    values: Floats
    drivers: Floats  # (rows, inputs)

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, which: Bools | Ints) -> "Rows":
        return Rows(self.owners[which], self.positions[which], self.values[which], self.drivers[which])

    def find(self, owners: Ints, positions: Ints) -> Ints:
        """The row of each series and period, or -1. The two arrays broadcast."""
        shape = np.broadcast_shapes(owners.shape, positions.shape)
        if not len(self):
            return np.full(shape, -1)
        first, span, cells = self._cells
        wanted = owners * span + np.clip(positions - first, 0, span - 1)
        rows = np.minimum(np.searchsorted(cells, wanted), len(self) - 1)
        return np.where((self.owners[rows] == owners) & (self.positions[rows] == positions), rows, -1)

    def values_at(self, owners: Ints, positions: Ints) -> Floats:
        return pick(self.values, self.find(owners, positions))

    def drivers_at(self, owners: Ints, positions: Ints) -> Floats:
        return pick(self.drivers, self.find(owners, positions))

    def repeats(self) -> Bools:
        """Whether each row has the series and period of the one before it."""
        return np.append(False, (np.diff(self.owners) == 0) & (np.diff(self.positions) == 0))[: len(self)]

    def doubled(self) -> "Rows":
        """One row for each period that has several."""
        repeats = self.repeats()
        return self.take(repeats & ~np.roll(repeats, 1))

    def merged(self, how: str, inputs: tuple[Input, ...]) -> "Rows":
        """One row a period: the values' sum or mean, the numeric drivers' mean, and the first category."""
        first = ~self.repeats()
        values, drivers = (
            pd.DataFrame(cells).groupby(np.cumsum(first)) for cells in (self.values, self.drivers)
        )
        numeric = np.array([kind.levels is None for kind in inputs], bool)
        return replace(
            self.take(first),
            values=(values.sum(min_count=1) if how == "sum" else values.mean())[0].to_numpy(),
            drivers=np.where(numeric, drivers.mean(), drivers.first()),
        )

    @cached_property
    def _cells(self) -> tuple[int, int, Ints]:
        first = int(self.positions.min())
        span = int(self.positions.max()) - first + 1
        return first, span, self.owners * span + (self.positions - first)


@stored("history")
class History:
    time: Any
    target: Any
    keys: Keys
    numbers: Ints  # who each series is to a fitted model: `Panel.series`
    calendar: Calendar
    inputs: tuple[Input, ...]
    origins: Ints  # for each series, the period after which its forecast starts
    rows: Rows  # up to the origins
    ahead: dict[str, Rows]  # after them, by scenario; "" where there are no scenarios

    def until(self, back: int) -> "History":
        """The table as it stood `back` periods earlier, with the later drivers, but no later target, ahead."""
        origins = self.origins - back
        past = self.rows.positions <= origins[self.rows.owners]
        later = self.rows.take(~past)
        later = replace(later, values=np.full(len(later), np.nan))
        return replace(self, origins=origins, rows=self.rows.take(past), ahead={"": later})

    def without_drivers(self) -> "History":
        return replace(self, inputs=(), rows=replace(self.rows, drivers=self.rows.drivers[:, :0]), ahead={})

    def positions(self, horizon: int) -> Ints:
        """The periods to forecast, as (series, step)."""
        return self.origins[:, None] + np.arange(1, horizon + 1)

    def describe(self, owners: Ints, positions: Ints, most: int = 5) -> str:
        """Some periods of some series, for a message."""
        names = self.calendar.names(positions[:most])
        shown = ", ".join(self.keys.describe(*cell) for cell in zip(owners[:most], names, strict=True))
        return shown + (f" and {len(owners) - most:,} more" if len(owners) > most else "")


def bounds(owners: Ints, count: int) -> Ints:
    """Offsets of sorted `owners`: series i has the rows from `bounds[i]` up to `bounds[i + 1]`."""
    return np.searchsorted(owners, np.arange(count + 1))


def pick(table: Floats, rows: Ints) -> Floats:
    """Those rows of the table, NaN for -1."""
    out = np.full(rows.shape + table.shape[1:], np.nan)
    out[rows >= 0] = table[rows[rows >= 0]]
    return out
