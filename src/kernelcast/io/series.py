"""A table as named series: what `kernelcast read` shows and writes."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.io.grid import TEXT, as_series
from kernelcast.tables.calendar import Calendar, infer_calendar
from kernelcast.tables.cells import as_text, distinct, sample
from kernelcast.tables.frames import folded
from kernelcast.tables.numbers import cell_kinds, looks_numeric, to_numbers
from kernelcast.tables.roles import find_keys

_VALUE_NAMES = {"value", "obs_value", "obs value", "observation value", "wert", "valor", "valeur"}


@dataclass(frozen=True)
class NamedSeries:
    """Every value of a table, in order of series and period."""

    names: list[str]
    codes: Ints  # into `names`
    positions: Ints
    values: Floats
    calendar: Calendar

    def long(self) -> pd.DataFrame:
        """The table `series, period, value`."""
        series = as_series(pa.array(self.names, TEXT).take(self.codes))
        return pd.DataFrame({"series": series, "period": self._periods(self.positions), "value": self.values})

    def summary(self) -> pd.DataFrame:
        """A row for each series that has a value."""
        first = np.flatnonzero(np.r_[True, np.diff(self.codes) != 0])
        last = np.r_[first[1:], len(self.codes)] - 1
        return pd.DataFrame(
            {
                "series": [self.names[code] for code in self.codes[first]],
                "periods": last - first + 1,
                "first": self._periods(self.positions[first]),
                "last": self._periods(self.positions[last]),
                "first value": [f"{value:.15g}" for value in self.values[first]],
                "last value": [f"{value:.15g}" for value in self.values[last]],
            }
        )

    def _periods(self, positions: Ints) -> pd.Series:
        codes, each = pd.factorize(positions)
        return as_series(pa.array(self.calendar.names(each), TEXT).take(codes))


def name_series(
    frame: pd.DataFrame, time: Hashable, decimal: str | None, date_order: str | None
) -> NamedSeries:
    """A series for each column of numbers and each combination of the columns that tell rows apart."""
    keys = find_keys(frame, time)
    rows, labels = _row_names(frame, keys)
    calendar, positions = infer_calendar(frame[time], rows, date_order)
    measures = _measures(frame, [time, *keys], rows)
    order = _order(rows, positions, labels, calendar)
    values = np.concatenate([to_numbers(frame[label], decimal)[order] for label in measures])
    codes = (rows[order] + len(labels) * np.arange(len(measures))[:, None]).ravel()
    known = ~np.isnan(values)
    if not known.any():
        raise InputError("The table has no values.")
    shown = [str(label) if len(measures) > 1 or not keys else "" for label in measures]
    names = [" / ".join(filter(None, (label, measure))) for measure in shown for label in labels]
    if not keys and len(measures) == 1 and folded(measures[0]) in _VALUE_NAMES:
        constant = (
            column for _, column in frame.items() if column.dtype.kind == "O" and column.nunique() == 1
        )
        names = [next((str(column.dropna().iloc[0]) for column in constant), names[0])]
    return NamedSeries(
        names, codes[known], np.tile(positions[order], len(measures))[known], values[known], calendar
    )


def _row_names(frame: pd.DataFrame, keys: list[Hashable]) -> tuple[Ints, list[str]]:
    """Each row's series, and their names."""
    rows = np.zeros(len(frame), np.int64)
    for key in keys:
        codes, values = distinct(frame[key])
        rows = pd.factorize(rows * (len(values) + 1) + codes + 1)[0]
    firsts = np.flatnonzero(np.r_[True, np.diff(np.maximum.accumulate(rows)) > 0])
    cells = [frame[key].iloc[firsts].dropna().map(as_text).reindex(frame.index[firsts]) for key in keys]
    return rows, [
        " / ".join(cell for cell in row if isinstance(cell, str)) for row in zip(*cells, strict=True)
    ] or [""]


def _measures(frame: pd.DataFrame, taken: list[Hashable], rows: Ints) -> list[Hashable]:
    """The columns of numbers. Beside one called `value`, those that are constant in each series describe it."""
    others = [label for label in frame.columns if label not in taken]
    measures = [label for label in others if looks_numeric(frame[label]) and frame[label].notna().any()]
    if len(measures) > 1 and (named := [label for label in measures if folded(label) in _VALUE_NAMES]):
        measures = [
            label for label in measures if label in named or frame[label].groupby(rows).nunique().max() > 1
        ]
    if not measures:
        for label in [label for label in others if cell_kinds(sample(frame[label]))[0].any()]:
            to_numbers(frame[label])  # names the cell that spoils it
        raise InputError(f"No column holds numbers. The columns are: {listing(frame.columns, 30)}.")
    if unused := [label for label in others if label not in measures]:
        note(f"Neither a series' name nor its values: {listing(unused, 30)}.")
    return measures


def _order(rows: Ints, positions: Ints, labels: list[str], calendar: Calendar) -> Ints:
    places = rows * (np.ptp(positions) + 1) + (positions - positions.min())
    order = np.argsort(places, kind="stable")
    if (twice := np.flatnonzero(np.diff(places[order]) == 0)).size:
        row = order[twice[0]]
        where = f"{labels[rows[row]]} {calendar.names(positions[row : row + 1])[0]}".strip()
        note(f"A period has more than one row in {len(twice):,} places, such as {where}.", warning=True)
    return order
