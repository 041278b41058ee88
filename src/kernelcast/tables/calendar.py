"""The calendar of a time column: which periods exist, their positions, and how the user writes them."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError, option
from kernelcast.core.limits import MAX_SPAN
from kernelcast.core.notes import note
from kernelcast.core.stored import stored
from kernelcast.tables.cells import CellError, cell, placing, row_number
from kernelcast.tables.grid import Grid, days_of
from kernelcast.tables.periods import read_periods
from kernelcast.tables.spacing import find_grid
from kernelcast.tables.style import Periods, Style
from kernelcast.tables.ticks import DAY, MONTHS_IN, ascending, end_of, month_of, month_start, to_local, to_utc

CANONICAL = {
    "year": "{year:4}",
    "half-year": "{year:4}H{part}",
    "quarter": "{year:4}Q{part}",
    "month": "{year:4}-{part:2}",
    "day": "{year:4}-{part:2}-{day:2}",
    "moment": "{year:4}-{part:2}-{day:2} {hour:2}:{minute:2}",
}


@stored("calendar")
class Calendar:
    """Periods numbered by position: one more each period, the same for all series and all files."""

    grid: Grid
    style: Style

    @property
    def unit(self) -> str:
        """count, year, quarter, month, week, day, business-day, hour or minute. A period may be several."""
        return self.grid.unit

    @property
    def seasons(self) -> tuple[int, ...]:
        """The season lengths that the unit suggests, shortest first."""
        return self.grid.seasons

    @property
    def years(self) -> tuple[float, float]:
        """Position p starts in the year years[0] + p years[1]; (0, 0) for a counter."""
        if self.unit == "count":
            return 0.0, 0.0
        if self.grid.base == "month":
            return 1970 + self.grid.origin / 12, self.grid.step / 12
        return 1970 + int(self.grid.starts(np.zeros(1, np.int64))[0]) / (
            365.2425 * DAY
        ), 1 / self.grid.per_year

    def positions(self, column: pd.Series, date_order: str | None = None) -> Ints:
        """The positions of another column's periods, in any spelling. A date stands for the period that holds it."""
        if not len(column):
            return np.zeros(0, np.int64)
        codes, periods = read_periods(column, date_order, self._likeliest, self.style)
        check_dated(column, codes)
        positions, valid = self._locate(periods)
        if not valid.all():
            near = positions[valid.argmin()]
            such = " and ".join(self.labels(near + np.arange(2)).astype(str))
            wrong = cell(column, int(np.argmax(codes == valid.argmin())))
            raise InputError(f"{wrong} is not one of the data's periods, which are such as {such}.")
        return positions[codes]

    def labels(self, positions: Ints) -> pd.Series:
        """The periods in the user's own style and dtype."""
        codes, each = pd.factorize(np.asarray(positions, np.int64))
        return self.style.write(self.grid.dates(each), self.grid.utc).take(codes).reset_index(drop=True)

    def names(self, positions: Ints) -> NDArray[np.str_]:
        """The periods as `1993`, `2020Q4`, `2016-01`, `2016-01-31` or `2016-01-31 13:00`; `2019/20` stays so."""
        style = replace(self.style, dtype="object")
        if self.unit != "count" and not re.search("{(?:next|nn):", style.template):
            grain = {"month": "month", "day": "day", "second": "moment"}[self.grid.base]
            if self.unit in ("year", "quarter"):
                grain = "half-year" if self.grid.step == 6 else self.unit
            seconds = ":{second:2}" if grain == "moment" and self.grid.step % 60 else ""
            style = Style("object", grain, CANONICAL[grain] + seconds, zone=style.zone)
        codes, each = pd.factorize(np.asarray(positions, np.int64))
        return style.write(self.grid.dates(each), self.grid.utc).to_numpy(str)[codes]

    def starts(self, positions: Ints) -> NDArray[np.datetime64]:
        """Each period's first moment, in naive local time."""
        if self.unit == "count":
            raise InputError("This needs dates, but the time column is a plain counter.")
        ticks = self.grid.starts(np.asarray(positions, np.int64))
        return (to_local(ticks, self.style.zone) if self.grid.utc else ticks).astype("M8[s]")

    def span(self, text: object) -> tuple[int, int]:
        """The first and last position that one value covers, or a range `A:B` of two."""
        if isinstance(text, str):
            for colon in (place for place, letter in enumerate(text) if letter == ":"):
                with suppress(InputError):
                    first, last = self._covered(text[:colon])[0], self._covered(text[colon + 1 :])[1]
                    break
            else:
                return self._covered(text)
            if first > last:
                raise InputError(f"The range {text!r} ends before it starts.")
            return first, last
        return self._covered(text)

    def _covered(self, value: object) -> tuple[int, int]:
        """The periods that are dated within the value or, if none is, the one that it falls in."""
        _, periods = read_periods(pd.Series([value]), None, self._likeliest, self.style)
        if not self._comparable(periods):
            kind = "counted by plain numbers" if self.unit == "count" else "dates, such as 2020 or 2020-03"
            raise InputError(f"{value!r} is not a period of the data, whose periods are {kind}.")
        if isinstance(value, datetime):  # even at midnight
            periods = replace(periods, style=replace(periods.style, grain="moment"))
        start, first, last = (int(ends[0]) for ends in self._bounds(periods))
        holder = last if self.unit == "business-day" else int(self.grid.positions(np.array([start]))[0])
        return (first, last) if first <= last else (holder, holder)

    def _comparable(self, periods: Periods) -> bool:
        return (periods.grain == "count") == (self.unit == "count")

    def _bounds(self, periods: Periods) -> tuple[Ints, Ints, Ints]:
        """Each value's first tick on the grid's clock, and the first and last period dated within it."""
        start, zone = periods.ticks, self.style.zone
        if periods.offsets is not None and zone:
            converted = to_local(periods.instants, zone)
            if self.grid.base == "second" or (converted % DAY == self.grid.clock).all():
                start = converted
        end = end_of(start, periods.grain)
        if self.grid.utc:
            utc = to_utc(start, zone) if periods.offsets is None else periods.instants
            start, end = utc, utc + 1 if periods.grain == "moment" else to_utc(end, zone)
        elif periods.grain != "moment" and self.grid.base in ("day", "month"):
            start = start + self.grid.clock * (periods.grain == "day")
        return start, self.grid.first_from(start), self.grid.first_from(end) - 1

    def _locate(self, periods: Periods) -> tuple[Ints, Bools]:
        """Each value's position, and whether it is one period, or a part of one."""
        grid, grain = self.grid, periods.grain
        if not self._comparable(periods) or (
            "split year" in (grain, self.style.grain) and grain != self.style.grain
        ):
            return np.zeros(len(periods.ticks), np.int64), np.zeros(len(periods.ticks), bool)
        start, first, last = self._bounds(periods)
        holder = grid.positions(start)
        if grid.base in ("count", "second"):
            return holder, (grid.dates(holder) == start) & (grain in ("count", "day", "moment"))
        if grain in ("day", "moment"):
            return holder, grid.starts(holder) <= days_of(start, grid.clock) * DAY
        if grid.base == "day":
            return first, (first == last) & (grain == "week") & (self.unit == "week")
        part_of_one = MONTHS_IN.get(grain, 0) < min(grid.step, 12)
        return (holder, np.ones(len(holder), bool)) if part_of_one else (first, first == last)

    def _likeliest(self, readings: list[Periods]) -> list[Periods]:
        """The readings that keep best to this calendar, and among those the one in its own order of dates."""

        def merit(periods: Periods) -> tuple[bool, bool, bool, bool]:
            positions, valid = self._locate(periods)
            apart = len(ascending(positions)) == len(ascending(periods.ticks))
            exact = periods.grain == self.style.grain or periods.grain == "day"
            exact &= (
                periods.grain != "day" or (self.grid.dates(positions) // DAY == periods.ticks // DAY).all()
            )
            return bool(valid.all()), apart, bool(exact), periods.style.order == self.style.order

        readings = [reading for reading in readings if reading.grain in (readings[0].grain, self.style.grain)]
        merits = [merit(reading) for reading in readings] if len(readings) > 1 else [()]
        return [reading for reading, its in zip(readings, merits, strict=True) if its == max(merits)]


def infer_calendar(
    column: pd.Series, series: Ints | None = None, date_order: str | None = None
) -> tuple[Calendar, Ints]:
    """The column's calendar and its rows' positions. `series` are codes of the rows' series, where known."""
    codes, periods = read_periods(column, date_order)
    check_dated(column, codes)
    grid = find_grid(periods, codes, series)
    positions = grid.positions(periods.instants if grid.utc else periods.ticks)
    calendar = Calendar(grid, periods.style)
    with placing(column, codes):
        check_strays(periods)
        _check_spacing(calendar, periods, positions)
    if periods.grain in ("day", "moment") and grid.base != "second":
        _tell_odd_dates(calendar, periods, positions)
    return calendar, positions[codes]


def _tell_odd_dates(calendar: Calendar, periods: Periods, positions: Ints) -> None:
    if len(positions) == 1:
        note("The data has one date only, so a period is taken to be a day.", warning=True)
    days, usual = days_of(periods.ticks, calendar.grid.clock), calendar.grid.dates(positions) // DAY
    if (odd := days != usual).any():
        typed, read = (each[odd][0].astype("M8[D]") for each in (days, usual))
        note(
            f"Not all periods are dated alike: {typed}, for one, counts as the {calendar.unit} dated {read}."
        )


def check_dated(column: pd.Series, codes: Ints) -> None:
    """Refuse a row that has no period."""
    if codes.min() < 0:
        row = row_number(column, int(codes.argmin()))
        raise InputError(f"Row {row} has no period in column {column.name!r}. Fill it in, or remove the row.")


def check_strays(periods: Periods) -> None:
    """Refuse a value far outside the rest, as a mistyped year is; or two, if further than the rest span."""
    ticks = ascending(periods.ticks)
    if len(ticks) < 5:
        return
    gaps = np.diff(ticks)
    least = max(20 * np.median(gaps), 0 if periods.grain == "count" else 300 * DAY)
    for end, inner in ((0, 1), (-1, -2)):
        alone = gaps[end] > max(least, 3 * gaps[1:-1].max())
        paired = len(ticks) >= 20 and gaps[inner] > max(least, ticks[-3] - ticks[2])
        if alone or paired:
            message = "{cell} lies far from all the other periods. Correct it if it is mistyped"
            raise CellError((periods.ticks == ticks[end]).argmax(), f"{message}, or remove the row.")


def _check_spacing(calendar: Calendar, periods: Periods, positions: Ints) -> None:
    summing = f"To sum the rows into longer periods, give {option('freq')}"
    if np.ptp(positions) >= MAX_SPAN:
        furthest = np.abs(positions - np.median(positions)).argmax()
        message = (
            f"With {{cell}} the data spans {np.ptp(positions) + 1:,} periods; the limit is {MAX_SPAN:,}."
        )
        raise CellError(furthest, f"{message} Correct the value if it is mistyped. {summing}.")
    if (
        calendar.grid.base == "second"
        and calendar.grid.step <= 60
        and np.ptp(positions) > 10 * len(positions)
    ):
        raise CellError(
            0, f"Time stamps such as {{cell}} are not evenly spaced. {summing}: hour, day, week or month."
        )
    if calendar.unit in ("day", "business-day") and len(positions) >= 6 and calendar.grid.step == 1:
        days, months = periods.ticks // DAY, month_of(periods.ticks)
        of_month = np.where(month_of(periods.ticks + DAY) > months, 0, days - month_start(months) // DAY + 1)
        if len(np.unique(of_month)) <= 3 and len(positions) > 1.5 * (np.ptp(months) + 1):
            raise CellError(
                0, f"Dates such as {{cell}} come two or three a month, unevenly. {summing}: month."
            )
