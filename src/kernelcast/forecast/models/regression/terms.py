"""The regression's columns: a trend, the calendar, and the drivers with their lags, bends and interactions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.sheet import Sheet, mean_where
from kernelcast.forecast.panel import Panel

_MOST_PHASES = 31  # a longer season is drawn with waves, unless it is the hours of a week
_KNOTS = np.array([-1.6, -0.55, 0.55, 1.6])  # of a driver's bends, in standard deviations
_BENDING_ROWS = 100
_MOST_EXTRAS = 12  # drivers that have each kind of further term
_MOST_CROSSED = 3  # switches whose effect varies with the phase of the season
_CARRY = 0.2  # the rate at which a driver's carry-over forgets
_CROSSINGS = 12  # of its own mean, after which a driver has shown its effect often
_OTHER = -1  # in `Design.drivers` and `Design.lags`


def is_fast(panel: Panel) -> bool:
    """Whether periods are shorter than a month, so that calendars matter more than trends."""
    return 0 < panel.years[1] < 1 / 13


@stored("regression-calendar")
class Calendar:
    """The columns that depend on the date alone."""

    seasons: tuple[int, ...]
    years: tuple[float, float]
    annual: int  # waves in a year
    monthly: int  # waves in a month
    # The coefficient that all series share for a column, or NaN where each has its own. None pins nothing.
    pinned: Floats | None = None

    @classmethod
    def of(cls, panel: Panel) -> "Calendar":
        span = panel.years[1] * panel.lengths.max()
        waves = 24 if panel.years[1] < 1 / 100 else 12
        annual = waves if 0 < panel.years[1] < 1 / _MOST_PHASES and span > 1.2 else 0
        monthly = 6 if panel.unit in ("day", "business-day") and span > 0.4 else 0
        return cls(panel.seasons, panel.years, annual, monthly)

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    def groups(self, positions: Ints) -> list[Floats]:
        """Arrays of (position, column) that each share a prior variance. The pinned ones are summed, last."""
        groups = list(self._cycles(positions))
        if self.pinned is None:
            return groups
        firsts = np.cumsum([0, *(group.shape[1] for group in groups[:-1])])
        own = [group for group, first in zip(groups, firsts, strict=True) if np.isnan(self.pinned[first])]
        return [*own, np.hstack(groups) @ np.nan_to_num(self.pinned)[:, None]]

    def _cycles(self, positions: Ints) -> Iterator[Floats]:
        for m in self.seasons:
            if m <= _MOST_PHASES or m == 168:
                yield _phases(positions, m)
            elif abs(m * self.years[1] - 1) > 0.05:
                yield from _waves(positions / m, 12)
        years = self.years[0] + positions * self.years[1]
        yield from _waves(years, self.annual)
        if self.monthly:
            day = np.rint((years - 1970) * 365.2425).astype("datetime64[D]")
            month = day.astype("datetime64[M]")
            yield from _waves(
                (day - month) / ((month + np.timedelta64(1, "M")).astype(day.dtype) - month), self.monthly
            )


def _phases(positions: Ints, m: int) -> Floats:
    return (positions[:, None] % m == np.arange(m)) - 1 / m


def _waves(cycles: Floats, count: int) -> Iterator[Floats]:
    """Sines and cosines of the first `count` harmonics, in bands from smooth to jagged."""
    for band in np.split(np.arange(1, count + 1), [2, 6, 12]):
        if len(band):
            angle = 2 * np.pi * (cycles[:, None] % 1) * band
            yield np.hstack([np.sin(angle), np.cos(angle)])


@dataclass(frozen=True)
class Design:
    columns: Floats  # (series, row, column); the first is the time since the last row of history
    groups: Ints  # for each column; a group shares a prior variance
    drivers: Ints  # for each column, the driver that it is made from
    lags: Ints  # for each column, 0 if it is a driver as it stands and 1 if it is one a period back
    standard: Floats  # (series, row, driver): in standard deviations about the series' mean
    past: int


@stored("regression-terms")
class Terms:
    """How drivers become columns. Every column of a driver with a declared sign rises with that driver."""

    calendar: Calendar
    fast: bool
    signs: Ints  # these four have an entry for each driver
    logged: Bools
    sizes: Floats  # the standard deviation within a series, after any logarithm
    steady: Bools  # whether it keeps coming back to its mean, unlike a trend or a business cycle
    used: Ints  # these list the drivers that have a column as they stand,
    lagged: Ints  # for the period before, and if periods are short for all before,
    led: Ints  # for the period after, as the eve of a holiday needs,
    bent: Ints  # for a curved response,
    crossed: Ints  # and for each phase of the season

    @classmethod
    def learn(cls, panel: Panel, sheet: Sheet, logs: bool) -> "Terms":
        """With `logs`, positive numbers enter as logarithms, so that their coefficients are elasticities."""
        fast = is_fast(panel)
        signs = np.array([column.sign for column in panel.columns])
        switches = np.array([column.kind == "switch" for column in panel.columns])
        logged = logs & ~switches & (sheet.x.min(axis=(0, 1)) > 0)
        x = _relative(sheet, logged) * sheet.begun[:, :, None]
        sizes = np.sqrt(np.square(x).sum(axis=(0, 1)) / max(sheet.begun.sum(), 1))
        crossings = (x[:, 1:] * x[:, :-1] < -1e-18).sum(axis=1)
        enough = np.minimum(_CROSSINGS, sheet.begun.sum(axis=1, keepdims=True) / 3)
        steady = switches | ((crossings >= enough).sum(axis=0) >= (crossings > 0).sum(axis=0) / 2)
        varies = sizes > 1e-9
        free = steady & (signs == 0)
        on = mean_where(sheet.x.reshape(1, -1, len(signs)), sheet.known.reshape(1, -1, 1))[0, 0]
        phased = fast and 1 < panel.season <= _MOST_PHASES
        order = np.argsort(np.where(switches, np.abs(on - 0.5), 0), kind="stable")  # rare switches last

        def some(which: Bools, most: int = _MOST_EXTRAS) -> Ints:
            return order[(which & varies)[order]][:most]

        return cls(
            Calendar.of(panel),
            fast,
            signs,
            logged,
            np.where(varies, sizes, 1.0),
            steady,
            used=np.flatnonzero(varies),
            lagged=some(varies),
            led=some(switches & fast),
            bent=some(free & ~switches & (sheet.known.sum() >= _BENDING_ROWS)),
            crossed=some(free & switches & phased & (np.abs(on - 0.5) < 0.4), _MOST_CROSSED),
        )

    def following(self, rows: int) -> Ints:
        """The row after each. For the last, the row of that phase a cycle before stands in."""
        return np.append(np.arange(1, rows), max(rows - self.calendar.season, 0))

    def design(self, sheet: Sheet) -> Design:
        x = _relative(sheet, self.logged)
        standard = x / self.sizes
        count, rows, _ = x.shape
        dates, where = np.unique(sheet.positions, return_inverse=True)
        where = where.reshape(count, rows)
        time = np.broadcast_to(np.arange(1.0 - sheet.past, 1 + rows - sheet.past)[:, None], (count, rows, 1))
        calendar = self.calendar.groups(dates)
        before = x[:, np.maximum(np.arange(rows) - 1, 0)].take(self.lagged, axis=2)
        carried = self.lagged if self.fast else self.lagged[:0]
        phases = _phases(dates, self.calendar.season)[where] if len(self.crossed) else 0
        columns = [
            time,
            *([np.hstack(calendar)[where]] if calendar else []),
            x.take(self.used, axis=2),
            before,
            _carried(before[:, :, : len(carried)].copy()),
            x.take(self.led, axis=2)[:, self.following(rows)],
            *(self.sizes[j] * _bends(standard[:, :, j]) for j in self.bent),
            *(x[:, :, j, None] * phases for j in self.crossed),
        ]
        # Each group of those columns, as its width, its driver and its lag.
        groups = [(part.shape[-1], _OTHER, _OTHER) for part in (time, *calendar)]
        groups += [(1, j, 0) for j in self.used] + [(1, j, 1) for j in self.lagged]
        groups += [(1, j, _OTHER) for j in (*carried, *self.led)]
        groups += [(len(_KNOTS), j, _OTHER) for j in self.bent]
        groups += [(self.calendar.season, j, _OTHER) for j in self.crossed]
        table = np.array(groups)
        index = np.repeat(np.arange(len(table)), table[:, 0])
        return Design(
            np.concatenate(columns, axis=2), index, table[index, 1], table[index, 2], standard, sheet.past
        )


def _relative(sheet: Sheet, logged: Bools) -> Floats:
    """Each driver over its usual size in its series, or the logarithm of that, less its mean there.

    Both rise with the driver everywhere, and ever more slowly far outside its history.
    """
    x, begun = sheet.x, sheet.begun[:, : sheet.past, None]
    past = x[:, : sheet.past]
    usual = mean_where(np.abs(past), begun & (past != 0))
    x = x / np.where(usual > 0, usual, 1.0)
    if logged.any():
        part = x[:, :, logged]
        knee = 0.25 * np.where(part > 0, part, 1.0)[:, : sheet.past].min(axis=1, keepdims=True)
        x[:, :, logged] = np.log(np.maximum(part, knee)) + np.arcsinh(np.minimum(part / knee - 1, 0))
    past, ahead = x[:, : sheet.past], x[:, sheet.past :]
    histories = past.mT.copy()
    low, high = histories.min(axis=2)[:, None], histories.max(axis=2)[:, None]
    inside, reach = np.clip(ahead, low, high), 4 * np.maximum(high - low, 1)
    ahead[:] = np.where(logged, ahead, inside + reach * np.arcsinh((ahead - inside) / reach))
    return x - mean_where(past, begun)


def _bends(standard: Floats) -> Floats:
    """Gaussian bumps along a driver. They fade far from its history, and leave the straight line to rule."""
    return 2 * np.exp(-np.minimum(0.6 * np.square(standard[:, :, None] - _KNOTS), 50))


@jit
def _carried(x: Floats) -> Floats:
    """Each driver's running mean, in place: what advertising or a cold spell leaves behind."""
    for i in range(len(x)):
        for t in range(1, x.shape[1]):
            for j in range(x.shape[2]):
                x[i, t, j] = x[i, t - 1, j] + _CARRY * (x[i, t, j] - x[i, t - 1, j])
    return x
