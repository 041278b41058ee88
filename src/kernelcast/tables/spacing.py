"""Finding the grid that a column's periods lie on, from the steps between each series' rows."""

from dataclasses import dataclass, replace

import numpy as np

from kernelcast.core.arrays import Bools, Ints
from kernelcast.tables.grid import EVERY_DAY, MONDAY_TO_FRIDAY, Grid, days_of
from kernelcast.tables.style import Periods
from kernelcast.tables.ticks import DAY, HOUR, MONTHS_IN, ascending, month_of, month_start, weekday


@dataclass(frozen=True)
class Steps:
    """The distinct moves from one value to the next within a series, as indices of values, and their counts."""

    before: Ints
    after: Ints
    counts: Ints

    @classmethod
    def of(cls, ticks: Ints, codes: Ints | None = None, series: Ints | None = None) -> "Steps":
        """For rows that hold `ticks[codes]`; with no `series`, the ticks are those of one."""
        _, first, ranks = np.unique(ticks, return_index=True, return_inverse=True)
        if series is None or codes is None:
            return cls(first[:-1], first[1:], np.ones(len(first) - 1, np.int64))
        width = 2 * len(first)  # a jump to another series is longer than any within one
        keys = series.astype(np.int64) * width + ranks[codes]
        if ((jumps := np.diff(keys)) < 0).any():
            keys.sort()
            jumps = np.diff(keys)
        # Nearly all moves are to the next value, and those are counted without a second sort.
        singles = np.bincount(keys[:-1][jumps == 1] % width)
        longer = np.flatnonzero((jumps > 1) & (jumps < len(first)))
        moves, counts = np.unique(keys[longer] % width * width + jumps[longer], return_counts=True)
        moves, counts = (
            np.append(np.flatnonzero(singles) * width + 1, moves),
            np.append(singles[singles > 0], counts),
        )
        before, jump = np.divmod(moves, width)
        return cls(first[before], first[before + jump], counts) if len(moves) else cls.of(ticks)

    def gaps(self, units: Ints) -> Ints:
        return units[self.after] - units[self.before]

    def share(self, which: Bools) -> float:
        return float(self.counts[which].sum() / max(self.counts.sum(), 1))

    def stride(self, units: Ints, *natural: int) -> int:
        """The step that most rows keep, all series together or each by itself.

        Where only the gaps happen to share a divisor, it is the first of the `natural` steps that fits, or 1.
        """
        gaps = self.gaps(units)
        own, shared = _divisor(gaps), _divisor(units - units[0])
        if self.counts.sum() > 3 and self.share(gaps == own) > 0.8:
            return own
        return (
            shared if self.share(gaps == shared) > 0.5 else next(n for n in (*natural, 1) if shared % n == 0)
        )


def find_grid(periods: Periods, codes: Ints | None = None, series: Ints | None = None) -> Grid:
    """The coarsest grid that keeps apart the rows of each series."""
    ticks, grain = periods.ticks, periods.grain
    if grain == "count":
        return _even("count", ticks)
    if grain in MONTHS_IN or grain == "week":
        steps = Steps.of(ticks)
        return _weeks(ticks // DAY, steps) if grain == "week" else _months(ticks // DAY, steps, grain)
    steps = Steps.of(periods.instants, codes, series)
    clock = _commonest(ticks % DAY)
    days = days_of(ticks, clock)
    within_days = steps.share((steps.gaps(days) == 0) | (steps.gaps(ticks) < 12 * HOUR))
    if within_days > 0.2 or _keeps_hours(ticks):
        return _seconds(periods)
    return replace(_dates(days, steps), clock=clock)


def filled(periods: Periods) -> float:
    """The share of periods, from the first to the last, that have a value. Times of day play no part."""
    days = Periods(ascending(periods.ticks // DAY) * DAY, periods.style)
    positions = np.unique(find_grid(days).positions(days.ticks))
    return len(positions) ** 2 / len(days.ticks) / (np.ptp(positions) + 1)


def _divisor(numbers: Ints) -> int:
    return max(int(np.gcd.reduce(numbers)), 1)


def _commonest(numbers: Ints) -> int:
    values, counts = np.unique(numbers, return_counts=True)
    return int(values[counts.argmax()])


def _even(base: str, units: Ints) -> Grid:
    step = _divisor(units - units[0])
    return Grid(base, step, int(units[0] % step))


def _keeps_hours(ticks: Ints) -> bool:
    """Whether all the steps are the same and no number of days: 18 or 36 hours."""
    gaps = np.diff(ascending(ticks))
    return len(gaps) > 2 and not np.ptp(gaps) and gaps[0] % DAY != 0


def _seconds(periods: Periods) -> Grid:
    """Hours run on through a clock change, but 00:00, 06:00, 12:00 follow the wall clock."""
    local = _even("second", periods.ticks)
    if periods.offsets is None:
        return local
    absolute = _even("second", periods.instants)
    return local if local.step > absolute.step else replace(absolute, utc=True)


def _dates(days: Ints, steps: Steps) -> Grid:
    gaps = steps.gaps(days)
    if not gaps.any():
        return Grid("day")
    if steps.share(gaps >= 25) >= 0.75:
        monthly = _months(days, steps, "day")
        exact = (monthly.dates(monthly.positions(days * DAY)) == days * DAY).all()
        plain = exact and (monthly.weekdays == EVERY_DAY or len(gaps) > 3)
        if plain or (_divisor(gaps) < 25 and _is_monthly(days, steps)):
            return monthly
    if steps.share(gaps % 7 == 0) >= 0.5 and steps.share(gaps >= 4) >= 0.9 and _is_weekly(gaps, steps):
        return _weeks(days, steps)
    even = _even("day", days)
    return (
        even
        if even.step > 1 and steps.share(gaps == even.step) > 0.5
        else Grid("day", weekdays=_working_days(ascending(days)))
    )


def _is_monthly(days: Ints, steps: Steps) -> bool:
    """Whether the dates are near enough to whole months apart, unlike every fourth week with a day's slip."""
    gaps, months = steps.gaps(days), steps.gaps(month_of(days * DAY))
    four_weekly = steps.share(gaps == 28) > 0.75
    return not four_weekly and steps.share((months > 0) & (np.abs(gaps - 30.44 * months) <= 10)) >= 0.75


def _is_weekly(gaps: Ints, steps: Steps) -> bool:
    """Whether the steps are whole weeks but for a few dates that holidays moved."""
    return (
        steps.share(gaps % 7 == 0) > 0.75
        or steps.share(np.isin(gaps % 7, (0, 1, 2, 5, 6)) & (gaps < 17)) == 1
    )


def _months(days: Ints, steps: Steps, grain: str) -> Grid:
    months = month_of(days * DAY)
    step = max(steps.stride(months, 12, 3), MONTHS_IN.get(grain, 1))
    dated = _commonest(months % step)
    grid = _day_of_month(days, months) if grain == "day" else Grid("month")
    if MONTHS_IN.get(grain, 1) > 1 or 12 % step:
        lag = 0
    elif (dated == 1 and step == 3 and 1 < grid.day < 25) or np.ptp(months % step) or dated == step - 1:
        lag = dated  # within the calendar's own quarters or years
    else:
        lag = step - 1 if grid.day >= 25 else 0  # 30 June ends a fiscal year, and 1 July begins one
    return replace(grid, step=step, origin=dated - lag, lag=lag)


def _day_of_month(days: Ints, months: Ints) -> Grid:
    """The rule that gives most of the dates: the 15th, the last day, the last business day, the first Monday."""
    usual = _commonest(days - month_start(months) // DAY + 1)
    usual_weekday = _commonest(weekday(days))
    one_day = "".join("01"[day == usual_weekday] for day in range(7))
    rules = [(day, "forward", EVERY_DAY) for day in (31, usual, 30)]
    rules += [(31, "backward", MONDAY_TO_FRIDAY), (1, "forward", MONDAY_TO_FRIDAY)]
    rules += [(usual, roll, MONDAY_TO_FRIDAY) for roll in ("forward", "backward")]
    rules += [(31, "backward", one_day), *((day, "forward", one_day) for day in (1, 8, 15, 22))]
    best, most = Grid("month"), -1
    for day, roll, weekdays in rules:
        grid = Grid("month", day=day, roll=roll, weekdays=weekdays)
        if (hits := int(np.sum(grid.dates(months) == days * DAY))) > most:
            best, most = grid, hits
        if most == len(days):
            break
    return best


def _weeks(days: Ints, steps: Steps) -> Grid:
    """Weeks begin on Monday, unless another day better keeps moved dates, and all series, in their own week."""
    apart = (steps.gaps(days) + 3) // 7

    def misfit(first: int) -> tuple[float, int]:
        weeks = (days - first) // 7
        return steps.share(steps.gaps(weeks) != apart), int(np.ptp(weeks))

    first = min(range(4, 11), key=misfit) if np.ptp(days % 7) else 4  # day 4 was a Monday
    step = 7 * steps.stride((days - first) // 7)
    dated = _commonest(days % step)
    lag = (dated - first) % 7
    return Grid("day", step, dated - lag, lag)


def _working_days(days: Ints) -> str:
    """The weekdays that have rows, if the others are missing too often for chance."""
    seen = np.bincount(weekday(days), minlength=7) > 0
    first, last = days[[0, -1]].astype("M8[D]")
    for weekdays, least in (("".join("01"[int(day)] for day in seen), 2), (MONDAY_TO_FRIDAY, 1)):
        working = np.array([day == "1" for day in weekdays])
        if working.all() or (seen & ~working).any():
            continue
        worked = np.busday_count(first, last + np.timedelta64(1, "D"), weekdays)
        skipped = (np.ptp(days) + 1 - worked) / (~working).sum()
        dense = len(days) >= 0.8 * worked
        if skipped >= least and (dense or working.mean() ** len(days) < 1e-3):
            return weekdays
    return EVERY_DAY
