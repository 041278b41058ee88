"""What a column of text can mean as periods. The whole column decides, never one cell."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from kernelcast.core.arrays import Bools, Ints
from kernelcast.tables.cells import CellError
from kernelcast.tables.months import month_numbers
from kernelcast.tables.spellings import NO_PERIOD, QUARTER_SPANS, Fields
from kernelcast.tables.style import Periods, Style
from kernelcast.tables.ticks import DAY, HOUR, MONTHS_IN, ascending, first_monday, month_of, month_start

ORDERS = {"dmy": ("day", "part", "year"), "mdy": ("part", "day", "year"), "ymd": ("year", "part", "day")}
_PART_NAMES: tuple[tuple[str, ...], ...] = (
    ("I", "II", "III", "IV"),
    ("一", "二", "三", "四"),
    *QUARTER_SPANS,
    ("上", "下"),
)
_LAST_SHORT_YEAR = 2049
Option = tuple[str, dict[str, str], str]  # a grain, the roles of unsettled fields, and the order of dates


class UnclearError(CellError):
    """The values are periods, but the user must say which."""


def read_text(text: pa.Array, dtype: str, date_order: str | None) -> list[Periods]:
    """Every reading under which all the texts are periods, the likeliest first."""
    fields = Fields(text)
    named = _named_parts(fields)
    readings, failures = [], []
    for option in _options(fields, date_order):
        periods, valid = _read(fields, option, named, dtype)
        if valid.all():
            readings.append(periods)
        else:
            failures.append(valid)
    if not readings:
        told = f" in the order {date_order}" if date_order and (fields["a"] >= 0).any() else ""
        message = (
            f"{{cell}} is no possible date or period{told}, read as the rest of the column is. Correct it."
        )
        raise CellError(max(failures, key=np.count_nonzero).argmin(), message)
    if not date_order:
        _check_has_years(fields, readings[0])
    return readings


def _options(fields: Fields, date_order: str | None) -> list[Option]:
    counts: Counter[str] = Counter()
    for shape in fields.shapes:
        counts[shape.grain] += len(shape.rows)
    grains = set(counts)
    if "day" in grains and grains <= {"day", "month", "numbered"}:  # a workbook's dates, then "May 2021 [p]"
        grain = "month" if len(grains) > 1 else "moment" if (fields["hour"] >= 0).any() else "day"
        if (fields["a"] < 0).all():
            return [(grain, {}, "")]
        orders = [date_order] if date_order else list(ORDERS)
        return [(grain, dict(zip("abc", ORDERS[order], strict=True)), order) for order in orders]
    if grains == {"numbered"}:
        return _numbered(fields)
    if grains == {"numbered", "split year"}:
        return [("split year", {"part": "next"}, "")]
    if grains == {"numbered", "month"}:
        return [("month", _short_months(fields), "")]
    usual = counts.most_common(1)[0][0]
    if len(grains) > 1:
        row, other = (
            next(s.rows[0] for s in fields.shapes if (s.grain == usual) == same) for same in (False, True)
        )
        message = f"{{cell}} is another kind of period than {fields.text[other].as_py()!r}. Keep one kind"
        raise UnclearError(row, f"{message}: --rows chooses a part of a file.")
    return [(usual, {}, "")]


def _numbered(fields: Fields) -> list[Option]:
    """2019/20 is a split year, and 2019-03 a month, unless the parts start again after 2, 4 or about 52."""
    year, part = fields["year"], fields["part"]
    split: Option = ("split year", {"part": "next"}, "")
    month: Option = ("month", _short_months(fields), "")
    if ((year + 1) % 100 == part).mean() > 0.5:
        return [split] if len(year) > 1 else [month, split]
    if (fields.widths("year") == 2).any():
        return [month, ("month", {}, "")]
    if np.ptp(year) and part.max() in (2, 4) and (fields.widths("part") == 1).all():
        return [("quarter" if part.max() == 4 else "half-year", {}, "")]
    if (part > 12).mean() > 0.25:
        return [("week", {}, "")]
    restarts: list[Option] = [("quarter", {}, ""), ("week", {}, "")]
    return [month] if len(year) > 12 or (part > 12).any() or np.ptp(year) else [month, *restarts]


def _short_months(fields: Fields) -> dict[str, str]:
    """In 03/19 the year is last."""
    short = any(shape.grain == "numbered" and len(shape.word("year")) == 2 for shape in fields.shapes)
    return {"year": "part", "part": "year"} if short else {}


def _named_parts(fields: Fields) -> tuple[Ints, tuple[str, ...]]:
    """The months or quarters that are given by name, -1 for the rest, and all the names in that style."""
    words = {shape.word("name") for shape in fields.shapes} - {""}
    if not words:
        return fields["name"], ()
    for names in _PART_NAMES:
        numbers = {
            word: n for word in words for n, name in enumerate(names, 1) if name.lower() == word.lower()
        }
        if numbers:
            break
    else:
        numbers, names = month_numbers(sorted(words))
    for shape in fields.shapes:
        if shape.word("name") and shape.word("name") not in numbers:
            raise CellError(shape.rows[0], NO_PERIOD)
    return fields.each([numbers.get(shape.word("name"), -1) for shape in fields.shapes]), names


def _read(
    fields: Fields, option: Option, named: tuple[Ints, tuple[str, ...]], dtype: str
) -> tuple[Periods, Bools]:
    """The periods under one option, and which of them exist."""
    grain, roles, order = option
    if grain == "count":
        style = Style(dtype, grain, fields.template(int(fields["count"].argmax()), {}))
        return Periods(fields["count"], style), fields["count"] >= 0
    year, part, day, following = (_role(fields, roles, role) for role in ("year", "part", "day", "next"))
    year, part = _full_years(year), np.maximum(part, named[0])
    ticks, valid = _first_ticks(grain, year, part, day)
    valid &= (following < 0) | (following == year + 1) | (following == (year + 1) % 100)
    valid &= (fields.widths("c") < 4) | (order != "ymd")
    valid &= (year < 3000) | (day > 0)  # 43831 is not January 4383
    valid &= (year >= 1000) & ((fields.widths("year") < 4) | (fields["year"] >= 1000))
    offsets = None
    if grain == "moment":
        clock, possible = _clock(fields)
        ticks, valid, offsets = ticks + clock, valid & possible, _offsets(fields)
    elif grain == "month" and (day > 0).any():
        months = month_of(ticks)
        if len(ascending(months)) < len(ascending(ticks[valid])) and (day < 0).any():
            raise UnclearError(
                (day < 0).argmax(), "{cell} is a whole month, but other rows are days. Give its day."
            )
        ticks = month_start(months)
    last = int(ticks.argmax())
    zone = "" if offsets is None else _zone(int(offsets[last]))
    template = fields.template(last, roles)
    if offsets is not None and np.ptp(offsets) and not np.ptp(ticks % DAY):
        # The offset of the days to come is not known.
        template = re.sub(r" ?[+-]\d\d:?(\d\d)?$", "", template)
    style = Style(dtype, grain, template, named[1], order, zone)
    return Periods(ticks, style, offsets), valid


def _role(fields: Fields, roles: dict[str, str], role: str) -> Ints:
    """Each value's number for the role, from whichever of its fields has it."""
    sources = [field for field in {role, *roles} if roles.get(field, field) == role]
    return np.max([fields[field] for field in sources], axis=0) if sources else fields["none"]


def _full_years(year: Ints) -> Ints:
    """Two-digit years run without a break, across a century's end if need be, and end by 2049."""
    short = year < 100
    if not short.any():
        return year
    seen = np.unique(year[short])
    last = seen[np.diff(seen, append=seen[0] + 100).argmax()]
    end = _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - last) % 100
    return np.where(short, end - (last - year) % 100, year)


def _first_ticks(grain: str, year: Ints, part: Ints, day: Ints) -> tuple[Ints, Bools]:
    if grain == "week":
        days = first_monday(year) + 7 * (part - 1)
        return days * DAY, (part >= 1) & (days < first_monday(year + 1))
    length = MONTHS_IN.get(grain, 1)
    part = np.ones_like(year) if length == 12 else part
    months = (year - 1970) * 12 + (part - 1) * length
    ticks = month_start(months) + (np.maximum(day, 1) - 1) * DAY
    return ticks, (part >= 1) & (part * length <= 12) & (day != 0) & (ticks < month_start(months + 1))


def _clock(fields: Fields) -> tuple[Ints, Bools]:
    """Seconds from midnight, and whether a clock shows that time. 24:00 ends the day."""
    hour, minute, second = (np.maximum(fields[field], 0) for field in ("hour", "minute", "second"))
    noon = fields.each([{"": -1, "A": 0, "P": 12}[shape.word("noon")[:1].upper()] for shape in fields.shapes])
    clock = np.where(noon < 0, hour, hour % 12 + noon) * HOUR + minute * 60 + second
    return clock, (clock <= DAY) & (minute < 60) & (second < 60) & ((noon < 0) | (hour <= 12))


def _offsets(fields: Fields) -> Ints | None:
    zoned = fields.widths("zone") > 0
    if not zoned.any():
        return None
    if not zoned.all():
        raise CellError(zoned.argmin(), "{cell} has no time zone, though others have. Give all one, or none.")
    if (wrong := (fields["zh"] > 14) | (fields["zm"] > 59)).any():
        raise CellError(wrong.argmax(), "{cell} has no possible time zone. Correct it.")
    signs = fields.each([-1 if shape.word("sign") == "-" else 1 for shape in fields.shapes])
    return signs * (np.maximum(fields["zh"], 0) * HOUR + np.maximum(fields["zm"], 0) * 60)


def _zone(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'}{abs(offset) // HOUR:02}:{abs(offset) // 60 % 60:02}"


def _check_has_years(fields: Fields, periods: Periods) -> None:
    """Jan-19 is a month, but 19-Jan among 20-Jan and 21-Jan, or among 26-Jan and 02-Feb, is a day."""
    number = fields["year"]
    if periods.grain != "month" or len(number) < 4 or number.min() < 1 or number.max() > 31:
        return
    months = np.unique(month_of(periods.ticks))
    step = max(np.gcd.reduce(np.diff(months)), 1)
    scattered = len(months) < 0.5 * (np.ptp(months) / step + 1)
    if scattered or (number.min() == 1 and (number.max() >= 28 or step == 12)):
        message = "{cell} may be a day with no year. Add the years or, if the number is the year, give"
        raise UnclearError(0, f"{message} --date-order ymd (in Python, date_order='ymd').")
