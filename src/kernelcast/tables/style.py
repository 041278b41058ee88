"""How a column writes its periods, so that new ones can be written the same way."""

from dataclasses import dataclass
from string import Formatter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelcast.core.arrays import Ints
from kernelcast.core.stored import stored
from kernelcast.tables.months import WEEKDAYS
from kernelcast.tables.ticks import (
    DAY,
    HOUR,
    MONTHS_IN,
    first_monday,
    localised,
    month_of,
    month_start,
    to_local,
    weekday,
)


@stored("period-style")
class Style:
    """A dtype and, for text and numbers, the way from a tick to the value."""

    dtype: str  # as pandas spells it, or "date" for Python's dates
    grain: str  # count, year, split year, half-year, quarter, month, week, day or moment
    template: str = ""  # such as "Q{part} {year:04}"; the fields are those of `_fields`
    names: tuple[str, ...] = ()  # what {name} is for the first, second, ... month or quarter
    order: str = ""  # of dates such as 01/02/2020: dmy, mdy or ymd
    zone: str = ""
    zero: int = 0  # with no template a number is (tick - zero) / scale; months stand for ticks in 2019.25
    scale: float = 1.0

    def write(self, ticks: Ints, utc: bool = False) -> pd.Series:
        """The values for ticks of the wall clock, or of UTC."""
        if self.zone and self.dtype.startswith("datetime64"):
            return self._stamps(ticks, utc)
        ticks = to_local(ticks, self.zone) if utc else ticks
        if self.dtype == "date" or self.dtype.startswith("date32"):
            days = pd.Series(ticks.astype("M8[s]").astype("M8[D]").astype(object))
            return days if self.dtype == "date" else days.astype(self.dtype)
        if self.dtype.startswith("period"):
            seconds = pd.PeriodIndex.from_ordinals(ticks, freq="s")
            return pd.Series(seconds.asfreq(pd.api.types.pandas_dtype(self.dtype).freq))
        if self.dtype.startswith("datetime64"):
            return self._stamps(ticks, utc)
        return self._cast(self.text(ticks) if self.template else self._numbers(ticks))

    def text(self, ticks: Ints) -> NDArray[np.str_]:
        """The template, filled in for each tick of the wall clock."""
        fields = {"count": ticks} if self.grain == "count" else _fields(ticks, self)
        text = np.full(len(ticks), "")
        for literal, field, width, _ in Formatter().parse(self.template):
            text = np.strings.add(text, literal)
            if field and len(ticks):
                text = np.strings.add(text, np.strings.zfill(fields[field].astype(str), int(width or 0)))
        return text

    def _stamps(self, ticks: Ints, utc: bool) -> pd.Series:
        fits_nanoseconds = np.abs(ticks).max(initial=0) < 9.2e9
        unit = self.dtype.removeprefix("datetime64[").rstrip("]") if fits_nanoseconds else "us"
        stamps = pd.DatetimeIndex(ticks.astype("M8[s]"))
        if self.zone:
            stamps = stamps.tz_localize("UTC").tz_convert(self.zone) if utc else localised(ticks, self.zone)
        return pd.Series(stamps.as_unit(unit))

    def _numbers(self, ticks: Ints) -> NDArray[np.number]:
        counted = (month_of(ticks) if self.grain in MONTHS_IN else ticks) - self.zero
        if self.scale == 1:
            return counted
        numbers = counted / self.scale
        whole = np.round(numbers)
        return whole.astype(np.int64) if np.allclose(numbers, whole, rtol=1e-15, atol=0) else numbers

    def _cast(self, values: NDArray[np.generic]) -> pd.Series:
        dtype = pd.api.types.pandas_dtype(self.dtype)
        if dtype.kind not in "iuf":
            return pd.Series(values.astype(str), dtype=self.dtype)
        numbers = pd.Series(values.astype(float if dtype.kind == "f" else np.int64))
        limits = np.iinfo(f"{dtype.kind}{dtype.itemsize}") if dtype.kind != "f" else np.finfo(float)
        return numbers.astype(dtype) if numbers.between(limits.min, limits.max).all() else numbers


@dataclass(frozen=True)
class Periods:
    """One reading of a column's distinct values."""

    ticks: Ints  # each value's first moment on its own wall clock; for a counter, the count
    style: Style
    offsets: Ints | None = None  # seconds ahead of UTC, where the values say

    @property
    def grain(self) -> str:
        return self.style.grain

    @property
    def instants(self) -> Ints:
        """The ticks in UTC, where the values have a zone."""
        return self.ticks if self.offsets is None else self.ticks - self.offsets


def _fields(ticks: Ints, style: Style) -> dict[str, NDArray[np.generic]]:
    days, clock = np.divmod(ticks, DAY)
    months = month_of(ticks)
    year, day = months // 12 + 1970, days - month_start(months) // DAY + 1
    part = months % 12 // MONTHS_IN.get(style.grain, 1) + 1
    if style.grain == "week":
        year = month_of((days - weekday(days) + 3) * DAY) // 12 + 1970
        part = (days - first_monday(year)) // 7 + 1
    ordinal = day if style.grain in ("day", "moment") else part
    endings = np.array(["th", "st", "nd", "rd", *["th"] * 6])
    return {
        "year": year,
        "yy": year % 100,
        "next": year + 1,
        "nn": (year + 1) % 100,
        "part": part,
        "name": np.array(style.names)[part - 1] if style.names else part,
        "day": day,
        "th": endings[np.where(ordinal // 10 == 1, 0, ordinal % 10)],
        "weekday": np.array(WEEKDAYS)[weekday(days)],
        "wkd": np.array(WEEKDAYS, "U3")[weekday(days)],
        "hour": clock // HOUR,
        "hour12": (clock // HOUR + 11) % 12 + 1,
        "noon": np.where(clock < 12 * HOUR, "AM", "PM"),
        "minute": clock // 60 % 60,
        "second": clock % 60,
    }
