"""The regression's columns: a trend, the calendar, and the drivers with their lags, bends and interactions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.sheet import Sheet, mean_where
from kernelcast.forecast.panel import Panel

_DAYS = 365.2425
_MOST_PHASES = 31  # a longer season is drawn with waves, unless it is the hours of a week
_KNOTS = np.array([-1.6, -0.55, 0.55, 1.6])  # of a driver's bends, in standard deviations
_BENDING_ROWS = 100
_MOST_EXTRAS = 12  # drivers with lags or leads
_MOST_CROSSED = 3  # switches whose effect varies with the phase of the season


@stored("calendar")
class Calendar:
    """The columns that depend on the date alone."""

    seasons: tuple[int, ...]
    years: tuple[float, float]
    annual: int  # waves in a year
    monthly: int  # waves in a month

    @classmethod
    def of(cls, panel: Panel) -> "Calendar":
        step = panel.years[1]
        span = step * panel.lengths.max()
        annual = 12 if 0 < step < 1 / 40 and span > 1.2 else 0
        monthly = 6 if panel.unit in ("day", "business-day") and span > 0.4 else 0
        seasons = tuple(m for m in panel.seasons if m <= _MOST_PHASES or m * step < 0.9)
        return cls(seasons, panel.years, annual, monthly)

    def groups(self, positions: Ints) -> Iterator[Floats]:
        """Arrays of (position, column). The columns of one array share a prior variance."""
        for m in self.seasons:
            if m <= _MOST_PHASES or m == 168:
                yield (positions[:, None] % m == np.arange(m)) - 1 / m
            else:
                yield from _waves(positions / m, 12)
        years = self.years[0] + positions * self.years[1]
        yield from _waves(years, self.annual)
        if self.monthly:
            day = np.rint((years - 1970) * _DAYS).astype("datetime64[D]")
            month = day.astype("datetime64[M]")
            yield from _waves((day - month) / ((month + 1).astype(day.dtype) - month), self.monthly)


def _waves(cycles: Floats, count: int) -> Iterator[Floats]:
    """Sines and cosines of the first `count` harmonics, in bands from smooth to jagged."""
    for band in np.split(np.arange(1, count + 1), [2, 6]):
        if len(band):
            angle = 2 * np.pi * (cycles[:, None] % 1) * band
            yield np.hstack([np.sin(angle), np.cos(angle)])


@dataclass(frozen=True)
class Design:
    """Columns: the trend, the calendar, then from `first` the drivers, their lags, and their other terms."""

    columns: Floats  # (series, row, column)
    groups: Ints  # for each column; a group shares a prior variance
    drivers: Ints  # for each column, the driver that it is made from, or -1
    first: int
    standard: Floats  # (series, row, driver): in standard deviations about the series' mean


@stored("terms")
class Terms:
    """How drivers become columns. Arrays have one entry a driver."""

    calendar: Calendar
    signs: Ints
    switches: Bools
    logged: Bools
    sizes: Floats  # the standard deviation within a series, after any logarithm
    steady: Bools  # whether it comes back to where it has been, unlike one that trends
    used: Ints  # these, and those below, list drivers
    lagged: Ints
    led: Ints
    bent: Ints
    crossed: Ints

    @classmethod
    def learn(cls, panel: Panel, sheet: Sheet, logs: bool, fast: bool) -> "Terms":
        """With `logs`, positive numbers enter as logarithms, so that their coefficients are elasticities."""
        signs = np.array([column.sign for column in panel.columns])
        switches = np.array([column.kind == "switch" for column in panel.columns])
        logged = logs & ~switches & (sheet.x.min(axis=(0, 1)) > 0)
        x = _relative(sheet, logged)
        sizes = np.sqrt(np.square(x).mean(axis=(0, 1)))
        varies = sizes > 1e-9
        time = np.linspace(-1, 1, sheet.past) * np.sqrt(3)
        steady = np.square(time @ x / sheet.past).mean(axis=0) <= 0.4 * sizes**2
        used = np.flatnonzero(varies)
        free = varies & steady & (signs == 0)
        common = np.argsort(-sizes, kind="stable")
        open_sizes = x[sheet.known].std(axis=0)
        calendar = Calendar.of(panel)
        phased = fast and panel.season <= _MOST_PHASES and panel.season > 1
        return cls(
            calendar,
            signs,
            switches,
            logged,
            np.where(varies, sizes, 1.0),
            steady,
            used,
            lagged=common[varies[common]][:_MOST_EXTRAS],
            led=common[(varies & switches & fast)[common]][:_MOST_EXTRAS],
            bent=np.flatnonzero(free & ~switches & (sheet.known.sum() >= _BENDING_ROWS))[:_MOST_EXTRAS],
            crossed=common[(free & switches & phased & (open_sizes > 0.3))[common]][:_MOST_CROSSED],
        )

    def design(self, sheet: Sheet) -> Design:
        x = _relative(sheet, self.logged)
        standard = x / self.sizes
        count, rows, _ = x.shape
        dates, where = np.unique(sheet.positions, return_inverse=True)
        calendar = list(self.calendar.groups(dates))
        table = np.hstack([np.zeros((len(dates), 1)), *calendar])
        parts = [table[where.reshape(count, rows)]]
        parts[0][:, :, 0] = np.arange(1 - sheet.past, rows + 1 - sheet.past)

        row, m = np.arange(rows), self.calendar.seasons[0] if self.calendar.seasons else 1
        after = np.append(row[1:], max(rows - m, 0))  # past the last row, as a cycle before
        parts += [
            x[:, :, self.used],
            x[:, :, self.lagged][:, np.maximum(row - 1, 0)],
            x[:, :, self.led][:, after],
        ]
        parts += [_bends(standard[:, :, j]) for j in self.bent]
        parts += [x[:, :, j, None] * parts[0][:, :, 1 : 1 + m] for j in self.crossed]

        single = [*self.used, *self.lagged, *self.led]
        widths = [1, *(part.shape[1] for part in calendar), *[1] * len(single)]
        widths += [len(_KNOTS)] * len(self.bent) + [m] * len(self.crossed)
        drivers = np.repeat([-1] * (1 + len(calendar)) + [*single, *self.bent, *self.crossed], widths)
        groups = np.repeat(np.arange(len(widths)), widths)
        return Design(np.concatenate(parts, axis=2), groups, drivers, table.shape[1], standard)


def _relative(sheet: Sheet, logged: Bools) -> Floats:
    """Each driver over its usual size in its series, or the logarithm of that, less its mean there.

    Both rise with the driver everywhere, and ever more slowly far outside its history.
    """
    x, seen = sheet.x, np.maximum.accumulate(sheet.known, axis=1)[:, : sheet.past, None]
    past = x[:, : sheet.past]
    usual = mean_where(np.abs(past), seen & (past != 0))
    x = x / np.where(usual > 0, usual, 1.0)
    if logged.any():
        part = x[:, :, logged]
        knee = 0.25 * np.where(part > 0, part, 1.0)[:, : sheet.past].min(axis=1, keepdims=True)
        x[:, :, logged] = np.log(np.maximum(part, knee)) + np.arcsinh(np.minimum(part / knee - 1, 0))
    past, ahead = x[:, : sheet.past], x[:, sheet.past :]
    low, high = past.min(axis=1, keepdims=True), past.max(axis=1, keepdims=True)
    inside, reach = np.clip(ahead, low, high), 2 * np.maximum(high - low, 1)
    ahead[:] = np.where(logged, ahead, inside + reach * np.arcsinh((ahead - inside) / reach))
    return x - mean_where(past, seen)


def _bends(standard: Floats) -> Floats:
    """Gaussian bumps along a driver. They fade far from its history, and leave the straight line to rule."""
    return np.exp(-np.minimum(0.6 * np.square(standard[:, :, None] - _KNOTS), 50))
