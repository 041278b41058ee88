"""Whether cells look like periods. Nothing here raises: it serves to find layouts and columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelcast.tables.cells import (
    CellError,
    as_text,
    as_texts,
    distinct,
    is_missing,
    is_total,
    matches,
    sample,
)
from kernelcast.tables.months import month_numbers
from kernelcast.tables.periods import readings_of
from kernelcast.tables.spellings import shapes_of, spelling, tidy
from kernelcast.tables.texts import UnclearError

_YEAR = r"(?:1[4-9]|2[0-5])\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
# What digits must be where their shape says little; the first that fits decides.
_BY_DIGITS = {
    "year": {"year": rf"^(?:\D|{_YEAR})"},
    "day": {"day": rf"^\d{{0,7}}(?:\D|$)|^{_YEAR}{_MONTH}[0-3]\d"},
    "numbered": {
        "month": rf"^(?:{_YEAR}[-/.: _]?{_MONTH}|{_YEAR}[-/: _][1-9]|{_MONTH}[-/]\d\d)(?:\D|$)",
        "split year": rf"^(?:{_YEAR}|\d\d)[-/]\d\d",
    },
}


def looks_like_periods(values: Iterable[object]) -> bool:
    """Whether the cells, but for missing ones and a few strays, are dates or periods. Counters are not."""
    column = sample(values if isinstance(values, pd.Series) else pd.Series(list(values), dtype=object))
    cells = distinct(column[~is_missing(column) & ~is_total(column)])[1]
    if cells.dtype.kind in "OU" and len(cells):
        spelled = period_grains(pd.Series(cells)) != ""
        if spelled.mean() >= 0.6:
            cells = cells[spelled]
        elif not as_text(cells[0]).replace(".", "").isdecimal():
            return False
    for _ in range(min(1 + len(cells) // 5, 4, len(cells))):
        try:
            return readings_of(cells, str(column.name), None)[0].grain != "count"
        except UnclearError:
            return True
        except CellError as error:
            cells = cells.delete(error.code)
    return False


def period_grains(column: pd.Series) -> NDArray[np.str_]:
    """Each cell's spelling: year, split year, half-year, quarter, month, week, day, moment, or "" for none."""
    codes, values = distinct(column)
    if not len(values):
        return np.full(len(column), "")
    text = tidy(as_texts(values))
    shapes = shapes_of(text)
    grains = np.array(_shape_grains(shapes.dictionary.to_pylist()), "U10")[shapes.indices.to_numpy()]
    for rows, patterns in [(np.flatnonzero(grains == shape), rules) for shape, rules in _BY_DIGITS.items()]:
        grains[rows] = np.select(
            [matches(text.take(rows), rule) for rule in patterns.values()], [*patterns], ""
        )
    if (grains == "split year").any():  # 2010/11 is no month beside 2012/13
        rows = np.flatnonzero(grains == "month")
        split = matches(
            text.take(rows), rf"^(?:{'|'.join(f'(?:20)?{n:02}[-/]{n + 1:02}' for n in range(12))})"
        )
        grains[rows[split]] = "split year"
    return np.append(grains, "")[codes]


def _shape_grains(shapes: list[str]) -> list[str]:
    found = [spelling(shape) or ("", None) for shape in shapes]
    fields = [match.groupdict() if match else {} for _, match in found]
    words = [
        (its.get("name") or "") * (grain in ("month", "day"))
        for (grain, _), its in zip(found, fields, strict=True)
    ]
    named = sorted(set(words) - {""})
    months = month_numbers(named, likely=len(named) >= 3)[0]
    return [
        "" if grain == "count" or (word and word not in months) else "moment" if its.get("hour") else grain
        for (grain, _), its, word in zip(found, fields, words, strict=True)
    ]
