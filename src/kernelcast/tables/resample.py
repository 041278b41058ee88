"""Summing days or time stamps into longer periods."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.tables.calendar import CANONICAL, Calendar, check_dated, check_strays
from kernelcast.tables.cells import distinct, placing
from kernelcast.tables.grid import Grid
from kernelcast.tables.numbers import cell_kinds, looks_numeric, to_numbers
from kernelcast.tables.periods import read_periods
from kernelcast.tables.spacing import find_grid
from kernelcast.tables.style import Periods, Style
from kernelcast.tables.ticks import DAY, HOUR, ascending

# For each frequency: its other names, its grid, and the grain in which it is written.
_FREQUENCIES = {
    "hour": ("h hourly", Grid("second", HOUR), "moment"),
    "day": ("d daily", Grid("day"), "day"),
    "week": ("w weekly", Grid("day", 7, 4), "day"),  # from Monday
    "month": ("m ms me monthly", Grid("month"), "month"),
    "quarter": ("q qs qe quarterly", Grid("month", 3), "quarter"),
    "year": ("y ys ye a yearly annual annually", Grid("month", 12), "year"),
}


def resample(
    frame: pd.DataFrame,
    time: Hashable,
    keys: Sequence[Hashable],
    sums: Sequence[Hashable],
    freq: str,
    date_order: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """One row for each series and period: `sums` summed, other numbers averaged, text by its commonest value.

    A sum over an empty cell is unknown, so future rows stay empty. A first or last period whose sums would be
    incomplete is left out.
    """
    codes, periods = read_periods(frame[time], date_order)
    check_dated(frame[time], codes)
    with placing(frame[time], codes):
        check_strays(periods)
    calendar = _calendar(freq, periods)
    codes, periods = _as_fine_as_needed(codes, periods, calendar.grid)
    series = np.zeros(len(frame), np.int64)
    if keys:
        series = frame.groupby(list(keys), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    source = _source(periods, calendar, codes, series)
    dates = periods.ticks if calendar.unit == "hour" else periods.ticks // DAY * DAY
    positions = calendar.grid.positions(dates)[codes]
    groups, pairs = pd.factorize(series * (np.ptp(positions) + 1) + positions - positions.min(), sort=True)
    rows = np.empty(len(pairs), np.int64)  # one row of each group
    rows[groups] = np.arange(len(frame))

    table = frame.iloc[rows].reset_index(drop=True)
    table[time] = calendar.labels(positions[rows])
    for label in frame.columns:
        if label in sums:
            table[label] = _summed(frame[label], groups, decimal, calendar, positions[rows])
        elif label != time and label not in keys:
            table[label] = _typical(frame[label], groups, len(table), decimal)
    if not sums:
        return table
    steps = source.positions(periods.ticks)[codes]
    cover = _coverage(source, calendar.grid, steps, groups, series[rows], positions[rows])
    partial = _incomplete(cover)
    _tell_left_out(calendar, positions[rows], partial)
    if source.base != "second":
        _tell_short(calendar, cover[~partial])
    return table[~partial].reset_index(drop=True)


def _summed(
    column: pd.Series, groups: Ints, decimal: str | None, calendar: Calendar, positions: Ints
) -> Floats:
    numbers = to_numbers(column, decimal)
    sums = np.bincount(groups, numbers).astype(float)
    if (lost := np.isnan(sums) & (np.bincount(groups, ~np.isnan(numbers)) > 0)).any():
        names = _names(calendar, positions[lost])
        note(f"Some cells of {column.name!r} are empty, so its sum is unknown for {names}.", warning=True)
    return sums


def _tell_left_out(calendar: Calendar, positions: Ints, partial: Bools) -> None:
    if partial.all():
        raise InputError(f"The data covers no whole {calendar.unit}. Choose a shorter {option('freq')}.")
    if partial.any():
        only_some = np.isin(positions[~partial], positions[partial]).any()
        whose = " of the series that start or end there" if only_some else ""
        names = _names(calendar, positions[partial])
        note(f"Left out{whose}, as the data covers only part of the {calendar.unit}: {names}.", warning=True)


def _tell_short(calendar: Calendar, cover: pd.DataFrame) -> None:
    short = cover["steady"] & (cover[["head", "tail", "within"]].sum(axis=1) > 0)
    if short.any():
        names = _names(calendar, cover["period"][short].to_numpy())
        note(
            f"Dates that have no row add nothing to the sums of {names}. To make one unknown, add an empty row."
        )


def _names(calendar: Calendar, positions: Ints) -> str:
    return listing(calendar.names(ascending(positions)))


def _as_fine_as_needed(codes: Ints, periods: Periods, target: Grid) -> tuple[Ints, Periods]:
    """On the target's clock, and to the minute. Whether a week or a longer period is whole is judged by days."""
    ticks = periods.instants if target.utc else periods.ticks
    unit = DAY if target.per_year < 100 else 60
    merged, ticks = pd.factorize(ticks // unit * unit)
    return merged[codes], Periods(ticks, periods.style)


def _calendar(freq: str, periods: Periods) -> Calendar:
    """The calendar of the sums. Dates keep their dtype; text and numbers become canonical text."""
    typed = str(freq).strip().lower()
    found = [entry for name, entry in _FREQUENCIES.items() if typed in (name, f"{name}s", *entry[0].split())]
    if not found:
        raise InputError(f"The frequency is {freq!r}; it must be one of {listing(_FREQUENCIES)}.")
    if periods.grain == "count":
        raise InputError(f"{option('freq')} needs dates, but the time column is a plain counter.")
    _, grid, grain = found[0]
    style = replace(periods.style, grain=grain)
    if grid.base == "second" and periods.offsets is not None:
        grid = replace(grid, origin=int(-periods.offsets[0] % HOUR), utc=True)
        return Calendar(grid, Style("datetime64[us]", grain, zone=style.zone))
    return Calendar(grid, style if style.dtype.startswith("date") else Style("str", grain, CANONICAL[grain]))


def _source(periods: Periods, calendar: Calendar, codes: Ints, series: Ints) -> Grid:
    """The grid of the rows, which must be no coarser than that of the sums."""
    grid = find_grid(periods, codes, series)
    if grid.per_year < 0.6 * calendar.grid.per_year and len(ascending(periods.ticks)) > 3:
        raise InputError(
            f"The data is by {grid.unit}, and cannot be split by {calendar.unit}: --freq only sums into longer periods."
        )
    if grid.unit == "week" and calendar.grid.base == "month":
        note(
            f"Weeks do not fit into {calendar.unit}s: each counts wholly where its date falls.", warning=True
        )
    return grid


def _typical(column: pd.Series, groups: Ints, count: int, decimal: str | None) -> pd.Series:
    """Each group's mean or, for a column that is not all numbers, its commonest value."""
    if looks_numeric(column) and (column.dtype.kind in "biuf" or np.logical_or(*cell_kinds(column)).all()):
        return pd.Series(to_numbers(column, decimal)).groupby(groups).mean()
    codes, values = distinct(column)
    pairs, counts = np.unique((groups * len(values) + codes)[codes >= 0], return_counts=True)
    owners, choices = np.divmod(pairs[np.argsort(-counts, kind="stable")], max(len(values), 1))
    present, first = np.unique(owners, return_index=True)
    return pd.Series(values.take(choices[first]), present).reindex(range(count))


def _coverage(
    source: Grid, target: Grid, steps: Ints, groups: Ints, owners: Ints, periods: Ints
) -> pd.DataFrame:
    """For each group, the source steps that it lacks at its `head`, at its `tail` and `within`.

    A `steady` series has a row for nearly every step that any has, unlike a log of occasional sales.
    """
    rows = pd.Series(steps).groupby(groups).agg(["min", "max", "size"])
    head = rows["min"] - source.first_from(target.starts(periods))
    tail = source.first_from(target.starts(periods + 1)) - 1 - rows["max"]
    within = rows["max"] - rows["min"] + 1 - rows["size"]
    whole, seen = rows.groupby(owners).agg({"min": "min", "max": "max", "size": "sum"}), ascending(steps)
    possible = np.searchsorted(seen, whole["max"], "right") - np.searchsorted(seen, whole["min"])
    steady = ((whole["size"] >= 0.95 * possible) & (possible > 10)).to_numpy()[owners]
    sparseness = np.ptp(seen) / max(len(seen) - 1, 1) - 1
    slack = int(4 * sparseness) if source.step < HOUR and source.base != "month" else 0
    cover = {"head": head, "tail": tail, "within": within, "steady": steady, "slack": slack}
    return pd.DataFrame({**cover, "owner": owners, "period": periods})


def _incomplete(cover: pd.DataFrame) -> Bools:
    """The first and last periods that lack more at their outer end than other periods do, or than chance explains.

    All series share the data's two ends, and a steady one has its own as well.
    """
    partial = np.zeros(len(cover), bool)
    for side, end, keep in (
        ("head", cover["period"].min(), "first"),
        ("tail", cover["period"].max(), "last"),
    ):
        shared = cover.groupby("period")[side].min()
        others = shared.drop(end)
        usual = max(others.quantile(0.9, interpolation="higher") if len(others) else 0, cover["slack"][0])
        own_end = cover["steady"] & ~cover["owner"].duplicated(keep)
        partial |= ((cover["period"] == end) & (shared[end] > usual)).to_numpy()
        partial |= (own_end & (cover[side] > np.maximum(usual, cover["period"].map(shared)))).to_numpy()
    return partial
