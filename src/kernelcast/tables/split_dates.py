"""A date spread over several columns: year and month, year and quarter, year, month and day."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.tables.cells import cell, distinct, is_missing, sample
from kernelcast.tables.frames import folded
from kernelcast.tables.months import month_numbers

JOINED = "period"  # the name of the column that the parts become

# For each part: what its column is called, how its cells are written, and its greatest value.
_PARTS = {
    "year": (
        r"year|yr|fy|jahr|año|ano|anio|année|annee|anno|jaar|år|rok|год|年份?|年度|년",
        r"(\d{4})[年년]?",
        9999,
    ),
    "month": (r"month|mon|mo|mth|mnth|monat|mes|mês|mois|mese|maand|месяц|月份?|월", r"m?(\d\d?)[月월]?", 12),
    "quarter": (r"quarter|qtr|q|quartal|trimestre|kwartaal|квартал|季度", r"(?:q|t|qtr|quarter)? ?(\d)q?", 4),
    "half": (r"half|semester|semestre|halbjahr", r"[hs]?(\d)", 2),
    "week": (r"week|wk|kw|woche|semana|semaine|周", r"(?:w|wk|week|kw)? ?(\d\d?)", 53),
    "day": (r"day|dom|day of month|tag|día|dia|jour|giorno|dag|день|日|일", r"(\d\d?)[日일]?", 31),
    "hour": (r"hour|hr|stunde|hora|heure", r"(\d\d?)(?::00){0,2}", 24),
}
_QUARTERS = ("i ii iii iv", "一季度 二季度 三季度 四季度", "第一季度 第二季度 第三季度 第四季度")
_TEMPLATES = {
    ("year", "month", "day", "hour"): "{:04}-{:02}-{:02} {:02}:00",
    ("year", "month", "day"): "{:04}-{:02}-{:02}",
    ("year", "week"): "{:04}-W{:02}",
    ("year", "month"): "{:04}-{:02}",
    ("year", "quarter"): "{:04}Q{}",
    ("year", "half"): "{:04}H{}",
}
Parts = dict[str, Hashable]


def find_parts(frame: pd.DataFrame, free: list[Hashable], periods: list[Hashable]) -> Parts:
    """The columns that make up a date, by part; {} if there are none. `periods` are those that look like time."""
    years = [label for label in periods if _holds(sample(frame[label]), "year")]
    years = [label for label in years if part_called(label) == "year"] or years
    if len(years) != 1:
        return {}
    parts = {"year": years[0]}
    for label in free:
        part = part_called(label) or _shown(frame[label])
        if part and label != years[0] and _holds(sample(frame[label]), part):
            parts.setdefault(part, label)
    return next(({part: parts[part] for part in kind} for kind in _TEMPLATES if set(kind) <= set(parts)), {})


def named_parts(frame: pd.DataFrame, labels: list[Hashable]) -> Parts:
    """The parts that the user's columns are: by their names, their cells, or else as year, month, day, hour."""
    places = ("year", "month", "day", "hour")
    parts = {
        part_called(label) or _shown(frame[label]) or place: label
        for label, place in zip(labels, places, strict=False)
    }
    for kind in _TEMPLATES:
        if set(kind) == set(parts) and len(kind) == len(labels):
            return {part: parts[part] for part in kind}
    raise InputError(
        f"The columns {listing(labels)} do not make a date. Name a year and a month, a quarter or a week; "
        "or a year, a month and a day."
    )


def join_parts(frame: pd.DataFrame, parts: Parts) -> tuple[pd.DataFrame, Hashable]:
    """The frame with one column of periods in place of the parts, and its label."""
    numbers = {part: _read_part(frame[label], part) for part, label in parts.items()}
    if "month" in parts and _is_fiscal(
        numbers["year"], numbers["month"], frame[parts["year"]], frame[parts["month"]]
    ):
        raise InputError(
            f"The column {parts['year']!r} holds fiscal years, so the months' own years are unclear. "
            "Give calendar years beside the months, or one column of dates."
        )
    shape = (10_000, *[100] * (len(parts) - 1))
    key = np.ravel_multi_index(tuple(numbers.values()), shape)
    codes, keys = pd.factorize(key)
    text = [
        _TEMPLATES[tuple(parts)].format(*date) for date in zip(*np.unravel_index(keys, shape), strict=True)
    ]
    joined = frame.drop(columns=list(parts.values()))
    name = JOINED if JOINED not in joined.columns else "-".join(map(str, parts.values()))
    joined.insert(0, name, pd.Index(text).take(codes))
    note(f"The columns {listing(parts.values())} were joined into one time column, {name!r}.")
    return joined, name


def _read_part(column: pd.Series, part: str) -> Ints:
    """Each row's number. A year that is written once, as in a merged cell, holds for the rows below."""
    if part == "year" and (blank := is_missing(column)).any():
        written = column[~blank].to_numpy()
        column = column.mask(blank).ffill() if (written[1:] != written[:-1]).all() else column
    codes, values = distinct(column)
    numbers = np.append(part_numbers(values, part), -1)[codes]
    if (wrong := numbers < 0).any():
        raise InputError(
            f"{cell(column, int(wrong.argmax()))} names no {part}. Correct it, or remove the row."
        )
    return numbers


def _is_fiscal(year: Ints, month: Ints, years: pd.Series, months: pd.Series) -> bool:
    """Whether rows that run month by month change year elsewhere than in January, or else the heading says so."""
    for way in (1, -1):
        following = np.diff(month[::way]) % 12 == 1
        turns = month[::way][1:][following & (np.diff(year[::way]) == 1)]
        if len(turns) and following.mean() > 0.8:
            return bool((turns != 1).all())
    return bool(re.search("fiscal|fy", folded(years.name))) and str(months.iloc[0]).isalpha()


def _holds(column: pd.Series, part: str) -> bool:
    values = distinct(column)[1]
    return len(values) > 0 and (part_numbers(values, part) >= 0).mean() >= 0.5


def is_date_part(column: pd.Series) -> bool:
    """Whether both its name and its cells make it years, months or the like. `Q` may be a quantity."""
    part = part_called(column.name)
    return part is not None and _holds(sample(column), part)


def part_called(label: Hashable) -> str | None:
    """The part of a date that a column's name announces."""
    name = re.sub(
        r"^(?:calendar|fiscal|iso) | (?:no|nr|num|number|name|of year)\.?$",
        "",
        folded(label).replace("_", " "),
    )
    return next((part for part, (names, _, _) in _PARTS.items() if re.fullmatch(names, name)), None)


def _shown(column: pd.Series) -> str | None:
    """The part that the cells themselves show: January, Q1, W01."""
    values = distinct(sample(column))[1] if column.dtype.kind == "O" else []
    if not 2 <= len(values) <= 60 or any(str(value).strip().isdecimal() for value in values):
        return None
    for part in ("quarter", "month") if len(values) <= 26 else ("week",):
        if (part_numbers(values, part, likely=11 <= len(values) <= 14) > 0).sum() >= max(3, len(values) - 2):
            return part
    return None


def part_numbers(values: pd.Index, part: str, likely: bool = True) -> Ints:
    """Each value as a year, month, quarter, half, week, day or hour: 1 for `January`, `M01` or `Q1`; else -1."""
    _, pattern, most = _PARTS[part]
    words = [folded(value).removesuffix(".0") for value in values]
    known = {word: int(match[1]) for word in words if (match := re.fullmatch(pattern, word))}
    if part == "quarter":
        known |= {word: n for names in _QUARTERS for n, word in enumerate(names.split(), 1)}
    if part == "month" and (named := {word for word in words if word[:1].isalpha()} - set(known)):
        known |= month_numbers(sorted(named), likely)[0]
    numbers = np.array([known.get(word, -1) for word in words], np.int64)
    return np.where((numbers >= (part != "hour")) & (numbers <= most), numbers, -1)
