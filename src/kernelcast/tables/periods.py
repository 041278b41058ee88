"""Reading a column of any dtype as periods."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, option
from kernelcast.tables.cells import CellError, as_arrow, as_text, is_missing, placing, to_parse
from kernelcast.tables.grid import MONDAY_TO_FRIDAY
from kernelcast.tables.spacing import filled, find_grid
from kernelcast.tables.spellings import NO_PERIOD
from kernelcast.tables.style import Periods, Style
from kernelcast.tables.texts import ORDERS, UnclearError, read_text
from kernelcast.tables.ticks import DAY, month_start

_SERIAL_ZERO = -25_569 * DAY  # spreadsheets count days from 30 December 1899
_DATE_NAME = re.compile("date|datum|fecha|data|дата|日期|日付", re.IGNORECASE)
_PERIOD_GRAINS = {"Y-DEC": "year", "Q-DEC": "quarter", "M": "month"}
Chooser = Callable[[list[Periods]], list[Periods]]


def read_periods(
    column: pd.Series, date_order: str | None = None, narrow: Chooser = list, like: Style | None = None
) -> tuple[Ints, Periods]:
    """Each row's code, -1 where it is empty, and the periods that the codes stand for.

    Of several readings, `narrow` may keep the better; regular spacing settles the rest. Plain numbers mean
    what they do in the style `like`.
    """
    if date_order is not None and date_order not in ORDERS:
        raise InputError(f"The date order is {date_order!r}; it must be dmy, mdy or ymd.")
    codes, values = to_parse(column)
    if not len(values):
        raise InputError(f"The column {column.name!r} holds no dates or periods.")
    with placing(column, codes):
        return codes, _settle(narrow(readings_of(values, str(column.name), date_order, like)))


def to_datetimes(column: pd.Series, date_order: str | None = None) -> NDArray[np.datetime64]:
    """Each row's first moment in local time, NaT where it is missing. The dates need not be evenly spaced."""
    column = column.mask(is_missing(column))
    if column.isna().all():
        return np.full(len(column), "NaT", "M8[s]")
    codes, periods = read_periods(column, date_order)
    if periods.grain == "count":
        raise InputError(f"The column {column.name!r} holds plain numbers, not dates.")
    return np.append(periods.ticks.astype("M8[s]"), np.datetime64("NaT", "s"))[codes]


def readings_of(
    values: pd.Index, name: str, date_order: str | None, like: Style | None = None
) -> list[Periods]:
    """Everything that a column's distinct values can mean, the likeliest first."""
    if values.dtype == object and values.inferred_type != "string":
        values = _typed(values)
    if isinstance(values, pd.PeriodIndex):
        return [_from_periods(values)]
    if values.dtype.kind == "M" or values.inferred_type == "date":
        return [_from_stamps(values)]
    if values.dtype.kind in "iuf":
        return _from_numbers(values.to_numpy(float), str(values.dtype), name, like)
    if values.dtype.kind in "bmc":
        raise CellError(0, NO_PERIOD)
    dtype = "string" if isinstance(values.dtype, pd.ArrowDtype) else str(values.dtype)
    if re.fullmatch(r"\s*-?[\d.]+\s*", values[0]):
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        if not np.isnan(numbers).any():
            return _from_numbers(numbers, dtype, name, like)
    return read_text(as_arrow(values), dtype, date_order)


def _typed(values: pd.Index) -> pd.Index:
    """Python objects of one kind in their own dtype, and of several kinds as text."""
    if values.inferred_type == "date" and not any(hasattr(value, "hour") for value in values):
        return values
    typed = values.infer_objects()
    return pd.Index([as_text(value) for value in values], object) if typed.dtype == object else typed


def _from_periods(values: pd.PeriodIndex) -> Periods:
    """Fiscal quarters and years are read as their last days."""
    frequency = values.freqstr.lstrip("0123456789")
    fiscal = frequency not in _PERIOD_GRAINS and frequency[0] in "YQ"
    ticks = values.asfreq("D", "end").asi8 * DAY if fiscal else values.asfreq("s", "start").asi8
    grain = _PERIOD_GRAINS.get(frequency, "moment" if (ticks % DAY).any() else "day")
    return Periods(ticks, Style(str(values.dtype), grain))


def _from_stamps(values: pd.Index) -> Periods:
    if values.dtype == object or str(values.dtype).startswith(("date32", "date64")):
        ticks = values.to_numpy(object).astype("M8[D]").astype(np.int64) * DAY
        return Periods(ticks, Style("date" if values.dtype == object else "date32[pyarrow]", "day"))
    stamps = pd.DatetimeIndex(
        pa.array(values).to_pandas() if isinstance(values.dtype, pd.ArrowDtype) else values
    )
    dtype, ticks = f"datetime64[{stamps.unit}]", _whole_seconds(stamps.tz_localize(None))
    grain = "moment" if (ticks % DAY).any() else "day"
    if stamps.tz is None:
        return Periods(ticks, Style(dtype, grain))
    style = Style(dtype, grain, zone=pa.timestamp("s", stamps.tz).tz)
    return Periods(ticks, style, ticks - _whole_seconds(stamps.tz_convert(None)))


def _whole_seconds(stamps: pd.DatetimeIndex) -> Ints:
    """Rounding up the last millisecond mends the 12:59:59.9997 that a workbook's fractions of a day give."""
    return (stamps.to_numpy("M8[ms]").astype(np.int64) + 1) // 1000


def _from_numbers(numbers: Floats, dtype: str, name: str, like: Style | None) -> list[Periods]:
    if (huge := ~(np.abs(numbers) < 2**53)).any():
        raise CellError(huge.argmax(), NO_PERIOD)
    if like and not like.template and (like.grain == "count" or like.scale != 1):
        return [_scaled(numbers, replace(like, dtype=dtype))]
    if (text := _coded(numbers, expected=bool(like and like.template))) is not None:
        return read_text(pa.array(text), dtype, None)
    if (dates := _counted_dates(numbers, dtype, name)) is not None:
        return [dates]
    scale = next((10**n for n in range(6) if _whole(numbers * 10**n)), 10**6)
    return [_scaled(numbers, Style(dtype, "count", scale=scale))]


def _whole(numbers: Floats, within: float = 1e-6) -> bool:
    return bool((np.abs(numbers - np.round(numbers)) <= within).all())


def _scaled(numbers: Floats, style: Style) -> Periods:
    units = numbers * style.scale
    off = np.abs(units - np.round(units)) > (1e-3 if style.grain == "count" else 0.5)
    if (off := off | (np.abs(units) > (2**53 if style.grain == "count" else 2e11))).any():
        raise CellError(off.argmax(), "{cell} lies between the periods of the other rows. Correct it.")
    ticks = np.round(units).astype(np.int64) + style.zero
    return Periods(month_start(ticks) if style.grain == "month" else ticks, style)


def _coded(numbers: Floats, expected: bool) -> NDArray[np.str_] | None:
    """As text, the numbers that spell periods: 2019, 20191, 201901, 20190131, and those with a dot."""
    if not _whole(numbers):
        return _dotted(numbers)
    whole = np.round(numbers).astype(np.int64)
    _check_not_run_together(whole)
    digits = len(str(np.sort(whole)[len(whole) // 2]))
    if _are_years(whole) or (expected and digits in (4, 6, 8)):
        return whole.astype(str)
    if digits not in (5, 6, 8, 10, 12, 14):
        return None
    year, rest = np.divmod(whole, 10 ** (digits - 4))
    part, day = (rest, 1) if digits < 8 else np.divmod(rest // 10 ** (digits - 8), 100)
    most = {5: 4, 6: 53}.get(digits, 12)
    possible = (year >= 1800) & (year <= 2200) & (part >= 1) & (part <= most) & (day >= 1) & (day <= 31)
    return whole.astype(str) if possible.mean() >= (0.8 if digits > 5 else 1) else None


def _dotted(numbers: Floats) -> NDArray[np.str_] | None:
    """The months 01.2019 and 2019.01, and the quarter 2019.1, with the zeros that a number drops."""
    after = np.round(numbers % 1 * 10_000, 4)
    if _whole(after) and _are_years(after) and numbers.min() >= 1 and numbers.max() < 13:
        return np.strings.mod("%07.4f", numbers)
    if not _are_years(numbers) or not _whole(after / 100) or after.min() < 100:
        return None
    if np.isin(after, (1000, 2000, 3000, 4000)).all():
        return np.strings.mod("%.1f", numbers)
    return np.strings.mod("%.2f", numbers) if after.max() <= 1200 else None


def _check_not_run_together(whole: Ints) -> None:
    """1912, 2001 and 122019, 12020 are months, which would otherwise pass for years or counts with long gaps."""
    if len(whole) <= 12 or whole.min() < 1 or whole.max() > 129_999:
        return
    for month, plausible in (
        (whole % 100, whole.max() < 10_000),
        (whole // 10_000, _are_years(whole % 10_000)),
    ):
        if plausible and np.array_equal(np.unique(month), np.arange(1, 13)):
            raise UnclearError(0, "{cell} seems to be a month and a year run together. Write it as 2019-01.")


def _are_years(numbers: Floats | Ints) -> bool:
    return bool(numbers.min() >= 1400 and numbers.max() <= 2600)


def _counted_dates(numbers: Floats, dtype: str, name: str) -> Periods | None:
    """Years with fractions, Unix times, and a spreadsheet's day numbers where the name or the spacing says so."""
    low, high = numbers.min(), numbers.max()
    if _are_years(numbers) and _whole(numbers * 12, 0.06):
        return _scaled(numbers, Style(dtype, "month", zero=-1970 * 12, scale=12))
    for scale in (1, 1e-3):
        if low * scale >= 3e8 and high * scale <= 4e9 and _whole(numbers * scale / 60):
            return _scaled(numbers, Style(dtype, "moment", scale=scale))
    if low >= 10_000 and high <= 80_000:
        dates = _scaled(
            numbers, Style(dtype, "day" if _whole(numbers) else "moment", zero=_SERIAL_ZERO, scale=DAY)
        )
        uneven = len(numbers) > 3 and np.ptp(np.diff(np.sort(numbers))) > 0
        if _DATE_NAME.search(name) or (uneven and _keeps_to_calendar(dates)):
            return dates
    return None


def _keeps_to_calendar(dates: Periods) -> bool:
    grid = find_grid(dates)
    weekdays = grid.weekdays == MONDAY_TO_FRIDAY and len(dates.ticks) > 15
    return (grid.base == "month" or weekdays) and filled(dates) > 0.9


def _settle(readings: list[Periods]) -> Periods:
    """The reading that is clearly the most regular, or else the only one in which the rows are in order."""
    if len(readings) == 1 or (readings[0].grain != readings[1].grain):
        return readings[0]
    shares = [filled(reading) for reading in readings]
    best = [
        r
        for r, share in zip(readings, shares, strict=True)
        if share > 0.75 * max(shares) or max(shares) < 0.5
    ]
    ordered = [r for r in best if (np.diff(r.ticks) >= 0).all() or (np.diff(r.ticks) <= 0).all()]
    first, *others = ordered or best
    differing = [other for other in others if (other.ticks != first.ticks).any()]
    if not differing or (first.style.order == "dmy" and "}.{" in first.style.template[:10]):
        return first  # nobody puts dots in a date that starts with the month
    row = (differing[0].ticks != first.ticks).argmax()
    one, other = (reading.ticks[row].astype("M8[s]").astype("M8[D]") for reading in (first, differing[0]))
    cure = f"Give {option('date_order', first.style.order)} or --date-order {differing[0].style.order}."
    raise CellError(row, f"{{cell}} may be {one} or {other}, and the other dates fit both. {cure}")
