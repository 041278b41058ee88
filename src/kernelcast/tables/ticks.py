"""Dates as whole numbers. A tick is a second on the wall clock, counted from 1970; any year from 1 to 9999 fits."""

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints

HOUR, DAY, WEEK = 3600, 86_400, 604_800
# A value's grain is how much time its spelling covers: so many months, or else a week, a day or a moment.
MONTHS_IN = {"year": 12, "split year": 12, "half-year": 6, "quarter": 3, "month": 1}
_ZONED = np.array(["0001-01-03", "9999-12-29"], "M8[s]").astype(np.int64)  # time zones end with these years
_SECONDS_IN = {"week": WEEK, "day": DAY, "moment": 1, "count": 1}


def ascending(numbers: Ints) -> Ints:
    """The distinct numbers in order. On many numbers a sort is quicker than the hashing of `np.unique`."""
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]


def month_of(ticks: Ints) -> Ints:
    """Months from January 1970."""
    return ticks.astype("M8[s]").astype("M8[M]").astype(np.int64)


def month_start(months: Ints) -> Ints:
    """The first tick of each month counted from January 1970."""
    return months.astype("M8[M]").astype("M8[s]").astype(np.int64)


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def first_monday(years: Ints) -> Ints:
    """The day on which ISO week 1 begins: it is the week of 4 January."""
    fourth = month_start((years - 1970) * 12) // DAY + 3
    return fourth - weekday(fourth)


def end_of(ticks: Ints, grain: str) -> Ints:
    """The first tick after the periods that start at `ticks`."""
    return (
        month_start(month_of(ticks) + MONTHS_IN[grain]) if grain in MONTHS_IN else ticks + _SECONDS_IN[grain]
    )


def to_utc(ticks: Ints, zone: str) -> Ints:
    """A time that the clocks skip is the moment after the change; one that they repeat is its first."""
    return localised(ticks, zone).tz_convert(None).to_numpy("M8[s]").astype(np.int64)


def to_local(utc: Ints, zone: str) -> Ints:
    """The wall clock of `zone`."""
    stamps = pd.DatetimeIndex(np.clip(utc, *_ZONED).astype("M8[s]"), tz="UTC").tz_convert(zone)
    return stamps.tz_localize(None).to_numpy("M8[s]").astype(np.int64)


def localised(ticks: Ints, zone: str) -> pd.DatetimeIndex:
    """Time stamps in `zone`."""
    stamps = pd.DatetimeIndex(np.clip(ticks, *_ZONED).astype("M8[s]"))
    return stamps.tz_localize(zone, ambiguous=np.ones(len(ticks), bool), nonexistent="shift_forward")
