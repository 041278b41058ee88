"""A table as named series: what `kernelcast read` shows and writes."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.io.grid import as_series
from kernelcast.tables.calendar import Calendar, infer_calendar
from kernelcast.tables.cells import TEXT, as_arrow, as_text, matches, sample
from kernelcast.tables.frames import folded
from kernelcast.tables.numbers import cell_kinds, looks_numeric, to_numbers
from kernelcast.tables.roles import VALUE_NAMES, find_keys, measured_columns


@dataclass(frozen=True)
class NamedSeries:
    """A table's rows in order of series and period. Each column of values holds a series for each label."""

    labels: list[str]
    starts: Ints  # where each label's rows start, and where the last end
    positions: Ints
    values: dict[str, Floats]
    calendar: Calendar

    def long(self) -> pd.DataFrame:
        """The table `series, period, value`, without missing values."""
        values = np.concatenate(list(self.values.values()))
        known = ~np.isnan(values)
        names = self._names()
        codes = np.repeat(
            np.arange(len(names), dtype=np.int32), np.tile(np.diff(self.starts), len(self.values))
        )
        periods = self._periods(np.tile(self.positions, len(self.values))[known])
        series = as_series(pa.array(names, TEXT).take(codes[known]))
        return pd.DataFrame({"series": series, "period": periods, "value": values[known]}, copy=False)

    def summary(self) -> pd.DataFrame:
        """A row for each series that has a value."""
        parts = []
        for values in self.values.values():
            known = np.flatnonzero(~np.isnan(values))
            bounds = np.searchsorted(known, self.starts)
            first, last = (known.take(ends, mode="clip") for ends in (bounds[:-1], bounds[1:] - 1))
            periods = {
                "first": self._periods(self.positions[first]),
                "last": self._periods(self.positions[last]),
            }
            parts.append(
                pd.DataFrame(
                    {
                        "periods": np.diff(bounds),
                        **periods,
                        "first value": values[first],
                        "last value": values[last],
                    }
                )
            )
        table = pd.concat(parts, ignore_index=True)
        table.insert(0, "series", self._names())
        return table[table["periods"] > 0]

    def _names(self) -> list[str]:
        return [
            " / ".join(filter(None, (label, measure))) for measure in self.values for label in self.labels
        ]

    def _periods(self, positions: Ints) -> pd.Series:
        codes, each = pd.factorize(positions)
        return as_series(pa.array(self.calendar.names(each), TEXT).take(codes))


def name_series(
    frame: pd.DataFrame, time: Hashable, decimal: str | None, date_order: str | None
) -> NamedSeries:
    """A series for each column of numbers and each combination of the columns that tell rows apart."""
    keys = _keys(frame, time)
    rows, labels = _row_names(frame, keys)
    calendar, positions = infer_calendar(frame[time], rows, date_order)
    measures = _measures(frame, [time, *keys], rows)
    order = _order(rows, positions, labels, calendar)
    values = {str(label): to_numbers(frame[label], decimal)[order] for label in measures}
    values = {name: column for name, column in values.items() if not np.isnan(column).all()}
    if not values:
        raise InputError("The table has no values.")
    if len(values) == 1:
        ((name, column),) = values.items()
        values = {"" if keys else _lone_name(frame, name): column}
    return NamedSeries(labels, np.r_[0, np.bincount(rows).cumsum()], positions[order], values, calendar)


def _keys(frame: pd.DataFrame, time: Hashable) -> list[Hashable]:
    """The columns that name series: words before codes, and with the words that explain a line's number."""
    worded = [label for label in frame.columns if label != time and _is_worded(frame[label])]
    keys = find_keys(frame[[*worded, *(label for label in frame.columns if label not in worded)]], time)
    if len(keys) == 1 and frame[keys[0]].dtype.kind == "O" and looks_numeric(frame[keys[0]]):
        count = frame[keys[0]].nunique()
        steady = (label for label in worded if frame.groupby([keys[0], label]).ngroups <= count)
        keys += [label for label in steady if frame[label].nunique() > count / 2][:1]
    return [label for label in frame.columns if label in keys]


def _is_worded(column: pd.Series) -> bool:
    """Whether it holds small letters, or those of a script that has no capitals, as codes do not."""
    return column.dtype.kind == "O" and any(
        matches(as_arrow(sample(column).astype(str)), r"[\p{Ll}\p{Lo}]{2}")
    )


def _lone_name(frame: pd.DataFrame, name: str) -> str:
    """The name of the only series: its column's or, if that is just `value`, the label in all its rows."""
    texts = (
        column.dropna() for _, column in frame.items() if column.dtype.kind == "O" and column.nunique() == 1
    )
    return next((str(column.iloc[0]) for column in texts), name) if folded(name) in VALUE_NAMES else name


def _row_names(frame: pd.DataFrame, keys: list[Hashable]) -> tuple[Ints, list[str]]:
    """Each row's series, and their names."""
    rows = np.zeros(len(frame), np.int64)
    for key in keys:
        codes, values = pd.factorize(frame[key], use_na_sentinel=False)
        rows = codes if key == keys[0] else pd.factorize(rows * len(values) + codes)[0]
    firsts = np.searchsorted(np.maximum.accumulate(rows), np.arange(rows.max() + 1))
    cells = [frame[key].iloc[firsts].dropna().map(as_text).reindex(frame.index[firsts]) for key in keys]
    return rows, [
        " / ".join(cell for cell in row if isinstance(cell, str)) for row in zip(*cells, strict=True)
    ] or [""]


def _measures(frame: pd.DataFrame, taken: list[Hashable], rows: Ints) -> list[Hashable]:
    """The columns of numbers. Beside one called `value`, those that are constant in each series describe it."""
    others = [label for label in frame.columns if label not in taken]
    measures = measured_columns(frame, others)
    if len(measures) > 1 and (named := [label for label in measures if folded(label) in VALUE_NAMES]):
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


def _order(rows: Ints, positions: Ints, labels: list[str], calendar: Calendar) -> Ints | slice:
    places = rows * (np.ptp(positions) + 1) + positions
    if (places[1:] > places[:-1]).all():
        return slice(None)
    order = np.argsort(places, kind="stable")
    if (twice := np.flatnonzero(np.diff(places[order]) == 0)).size:
        row = order[twice[0]]
        where = f"{labels[rows[row]]} {calendar.names(positions[row : row + 1])[0]}".strip()
        note(f"A period has more than one row in {len(twice):,} places, such as {where}.", warning=True)
    return order
