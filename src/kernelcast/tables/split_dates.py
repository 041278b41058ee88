"""A date spread over several columns: year and month, year and quarter, year, month and day."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.tables.cells import cell, distinct, sample
from kernelcast.tables.frames import folded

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
    years = [
        label for label in periods if part_numbers(distinct(sample(frame[label]))[1], "year").mean() > 999
    ]
    years = [label for label in years if _called(label) == "year"] or years
    if len(years) != 1:
        return {}
    parts = {"year": years[0]}
    for label in free:
        if label != years[0] and (part := _called(label) or _shown(frame[label])):
            values = distinct(frame[label])[1]
            if len(values) <= 120 and (part_numbers(values, part) >= 0).sum() > len(values) / 2:
                parts.setdefault(part, label)
    return next(({part: parts[part] for part in kind} for kind in _TEMPLATES if set(kind) <= set(parts)), {})


def named_parts(frame: pd.DataFrame, labels: list[Hashable]) -> Parts:
    """The parts that the user's columns are: by their names, their cells, or else as year, month, day, hour."""
    places = ("year", "month", "day", "hour")
    parts = {
        _called(label) or _shown(frame[label]) or place: label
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
    key = np.zeros(len(frame), np.int64)
    for part, label in parts.items():
        column = frame[label].ffill() if part == "year" and _heads_its_rows(frame[label]) else frame[label]
        codes, values = distinct(column)
        numbers = np.append(part_numbers(values, part), -1)[codes]
        if (wrong := numbers < 0).any():
            raise InputError(
                f"{cell(column, int(wrong.argmax()))} names no {part}. Correct it, or remove the row."
            )
        key = key * 100 + numbers
    codes, keys = pd.factorize(key)
    shape = (10_000, *[100] * (len(parts) - 1))
    text = [
        _TEMPLATES[tuple(parts)].format(*numbers)
        for numbers in zip(*np.unravel_index(keys, shape), strict=True)
    ]
    joined = frame.drop(columns=list(parts.values()))
    name = "period" if "period" not in joined.columns else "-".join(map(str, parts.values()))
    joined.insert(0, name, pd.Index(text).take(codes))
    note(f"The columns {listing(parts.values())} were joined into one time column, {name!r}.")
    return joined, name


def _heads_its_rows(year: pd.Series) -> bool:
    """Whether each year is written once, on its first row, as under a merged cell."""
    written = year.dropna().to_numpy()
    return len(written) < len(year) and bool((written[1:] != written[:-1]).all())


def _called(label: Hashable) -> str | None:
    name = re.sub(
        r"^(?:calendar|fiscal|iso) | (?:no|nr|num|number|name|of year)\.?$",
        "",
        folded(label).replace("_", " "),
    )
    return next((part for part, (names, _, _) in _PARTS.items() if re.fullmatch(names, name)), None)


def _shown(column: pd.Series) -> str | None:
    """The part that the cells themselves show: January, Q1, W01."""
    values = distinct(column)[1] if column.dtype.kind == "O" else []
    if not 2 <= len(values) <= 60 or any(str(value).strip().isdecimal() for value in values):
        return None
    parts = ("quarter", "month") if len(values) <= 26 else ("week",)
    return next(
        (part for part in parts if (part_numbers(values, part) > 0).sum() >= max(3, len(values) - 2)), None
    )


def part_numbers(values: pd.Index, part: str) -> Ints:
    """Each value as a year, month, quarter, half, week, day or hour: 1 for `January`, `M01` or `Q1`; else -1."""
    _, pattern, most = _PARTS[part]
    words = [folded(value).removesuffix(".0") for value in values]
    known = {word: int(match[1]) for word in words if (match := re.fullmatch(pattern, word))}
    if part == "quarter":
        known |= {word: n for names in _QUARTERS for n, word in enumerate(names.split(), 1)}
    if part == "month" and (named := {word for word in words if word[:1].isalpha()} - set(known)):
        known |= month_numbers(sorted(named))[0]
    numbers = np.array([known.get(word, -1) for word in words], np.int64)
    return np.where((numbers >= (part != "hour")) & (numbers <= most), numbers, -1)
