"""What a layout needs to know of periods: which cells are one, how long it is, and which belong in a history."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.io.grid import as_series, lengths
from kernelcast.tables.cells import TEXT, matches
from kernelcast.tables.sniff import period_grains
from kernelcast.tables.split_dates import part_numbers

# A date may stand for its month or its week, so everything from a month down has one rank.
NO_PERIOD, YEAR, SPLIT_YEAR, HALF, QUARTER, FINE = range(6)
RANK_NAMES = ("", "years", "fiscal years", "half-years", "quarters", "months or dates")
_RANKS = {"": NO_PERIOD, "year": YEAR, "split year": SPLIT_YEAR, "half-year": HALF, "quarter": QUARTER}
_ESTIMATE = r"(?i)\d.*(?:estimat|\best\b|forecast|\bproj|budget)|\d ?[\[(]?[ef][\])]?$"
_STEPS = ([7], range(28, 32), range(89, 93), [365, 366])  # days
_MOST_PARTS = 40  # distinct cells in a column of months, with its totals and notes


def ranks(cells: pa.Array) -> Ints:
    """The length of the period in each cell, from `YEAR` to `FINE`."""
    coded = cells.dictionary_encode()
    codes, grains = pd.factorize(period_grains(as_series(coded.dictionary)))
    return np.array([_RANKS.get(grain, FINE) for grain in grains], np.int8)[codes][coded.indices.to_numpy()]


def without_serials(row: list[str]) -> list[str]:
    """A header with dates for a spreadsheet's day numbers, if those are weeks, months, quarters or years apart."""
    days = [int(cell) for cell in row if re.fullmatch(r"[2-5]\d{4}", cell)]
    steps = set(np.abs(np.diff(days)))
    if len(days) < 4 or not any(steps <= set(usual) for usual in _STEPS):
        return row
    dates = {str(day): str(np.datetime64("1899-12-30") + np.timedelta64(int(day), "D")) for day in days}
    return [dates.get(cell, cell) for cell in row]


def parts(cells: pa.Array) -> tuple[Ints, Ints]:
    """The ranks and numbers of months and quarters that have no year, such as `March` and `Q1`; 0 for others."""
    coded = cells.dictionary_encode()
    words = pd.Index(coded.dictionary.to_pylist(), object)
    rank, number = np.zeros((2, len(words)), np.int8)
    lettered = np.flatnonzero(matches(coded.dictionary, r"^(?:\d\d?[^\d.,]|\D)\D*\d?\d?$"))
    for part, its_rank in (("quarter", QUARTER), ("month", FINE)):
        if 0 < len(lettered) <= _MOST_PARTS:
            found = part_numbers(words[lettered], part)
            rank[lettered[found > 0]], number[lettered[found > 0]] = its_rank, found[found > 0]
            lettered = lettered[found <= 0]
    codes = coded.indices.to_numpy()
    return rank[codes], number[codes]


def with_years(years: pa.Array, rank: Ints, number: Ints) -> pa.Array:
    """Months or quarters, in the file's order, joined to the labels of their years: `2019-03`, `2019Q1`."""
    coded = years.dictionary_encode()
    labels, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy().astype(np.int64)
    split = ranks(coded.dictionary) == SPLIT_YEAR
    first = _opening(codes[rank == rank.max()], number[rank == rank.max()])
    if (first > 1 and not split.all()) or (first == 1 and split.any() and (rank == FINE).any()):
        raise InputError(
            f"The calendar year of each month of {labels[0]!r} is not clear. Write a fiscal year as 2019/20, "
            "with its months in order from the first, or give each month its year."
        )

    def name(code: int, its_rank: int, part: int) -> str:
        year = re.search(r"\d{4}", labels[code])
        if year is None or (split[code] and its_rank == QUARTER):
            return f"{labels[code]} {'Q' if its_rank == QUARTER else 'M'}{part}"
        return f"{int(year[0]) + (part < first)}-{part:02}" if its_rank == FINE else f"{year[0]}Q{part}"

    which, keys = pd.factorize(codes * 10_000 + rank.astype(np.int64) * 100 + number)
    return pa.array([name(key // 10_000, key // 100 % 100, key % 100) for key in keys.tolist()], TEXT).take(
        which
    )


def _opening(years: Ints, number: Ints) -> int:
    """The month or quarter with which the fullest year opens: 1, unless it runs on past the calendar's last."""
    order = pd.unique(number[years == np.bincount(years).argmax()]).astype(int)
    steps = np.diff(order)
    for sign, first in ((1, order[0]), (-1, order[-1])):
        if (steps == sign).sum() == len(steps) - 1 > 0 and np.isin(-sign * steps, (3, 11)).any():
            return int(first)
    return 1


def finest(rank: Ints) -> tuple[int, str]:
    """The rank to read, where several are stacked, and the names of the others.

    It is the finest that is more than a slip; of calendar and fiscal years, the commoner.
    """
    counts = np.bincount(rank, minlength=FINE + 1)
    counts[NO_PERIOD] = 0
    chosen = int(np.flatnonzero(counts >= min(3, counts.max()))[-1])
    if chosen == SPLIT_YEAR and counts[YEAR] > counts[SPLIT_YEAR]:
        chosen = YEAR
    return chosen, listing(RANK_NAMES[other] for other in np.flatnonzero(counts) if other != chosen)


def estimated(cells: pa.Array) -> Bools:
    """Which periods are labelled as estimates or forecasts. Provisional figures are history."""
    coded = cells.dictionary_encode()
    return matches(coded.dictionary, _ESTIMATE)[coded.indices.to_numpy()]


def carried(cells: pa.Array, sources: Bools | None = None) -> pa.Array:
    """For each cell, the nearest of the `sources` at or before it: by default, those that are not empty."""
    sources = lengths(cells) > 0 if sources is None else sources
    nearest = np.maximum.accumulate(np.where(sources, np.arange(len(cells)), -1))
    return cells.take(pa.array(nearest, mask=nearest < 0)).fill_null("")
