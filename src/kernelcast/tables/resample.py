"""Summing days or time stamps into longer periods."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Ints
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
            table[label] = np.bincount(groups, to_numbers(frame[label], decimal))
        elif label != time and label not in keys:
            table[label] = _typical(frame[label], groups, len(table), decimal)
    if not sums:
        return table
    steps = source.positions(periods.ticks)[codes]
    partial = _incomplete(source, calendar.grid, steps, groups, series[rows], positions[rows])
    _tell_left_out(calendar, positions[rows], partial)
    return table[~partial].reset_index(drop=True)


def _tell_left_out(calendar: Calendar, positions: Ints, partial: Bools) -> None:
    if partial.all():
        raise InputError(f"The data covers no whole {calendar.unit}. Choose a shorter {option('freq')}.")
    if partial.any():
        names = listing(calendar.names(np.unique(positions[partial])))
        only_some = np.isin(positions[~partial], positions[partial]).any()
        whose = " of the series that start or end there" if only_some else ""
        note(f"Left out{whose}, as the data covers only part of the {calendar.unit}: {names}.", warning=True)


def _as_fine_as_needed(codes: Ints, periods: Periods, target: Grid) -> tuple[Ints, Periods]:
    """On the target's clock, and to the minute. Whether a week or a longer period is whole is judged by days."""
    ticks = periods.ticks - periods.offsets if target.utc and periods.offsets is not None else periods.ticks
    unit = DAY if target.per_year < 100 else 60
    merged, ticks = pd.factorize(ticks // unit * unit)
    return merged[codes], Periods(ticks, periods.style)


def _calendar(freq: str, periods: Periods) -> Calendar:
    """The calendar of the sums. Dates keep their dtype; text and numbers become canonical text."""
    typed = str(freq).strip().lower()
    found = [
        rest for name, (others, *rest) in _FREQUENCIES.items() if typed in (name, name + "s", *others.split())
    ]
    if not found:
        raise InputError(f"The frequency is {freq!r}; it must be one of {listing(_FREQUENCIES)}.")
    if periods.grain == "count":
        raise InputError(f"{option('freq')} needs dates, but the time column is a plain counter.")
    grid, grain = found[0]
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
            f"Weeks do not fit into {calendar.unit}s: each week counts wholly where its date falls.",
            warning=True,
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


def _incomplete(source: Grid, target: Grid, steps: Ints, groups: Ints, owners: Ints, periods: Ints) -> Bools:
    """Which groups are a first or last period that lacks more at its outer end than other periods do.

    `steps` are the rows' positions on the source grid. All series share the data's two ends; one that has a row
    for nearly every step has its own as well, where a log of occasional sales has not.
    """
    rows = pd.Series(steps).groupby(groups).agg(["min", "max", "size"])
    bounds = [source.first_from(target.starts(periods + side)) - side for side in (0, 1)]
    lacking = rows["min"].to_numpy() - bounds[0], bounds[1] - rows["max"].to_numpy()
    seen = ascending(steps)
    slack = (
        4 * (np.ptp(seen) / max(len(seen) - 1, 1) - 1) if source.step < HOUR or source.base == "day" else 0
    )
    spans = rows.groupby(owners).agg({"min": "min", "max": "max", "size": "sum"})
    possible = np.searchsorted(seen, spans["max"], "right") - np.searchsorted(seen, spans["min"])
    dense = ((spans["size"] >= 0.95 * possible) & (possible > 10)).to_numpy()[owners]
    partial = np.zeros(len(periods), bool)
    changes = np.diff(owners) != 0
    for lack, end, own_end in zip(
        lacking,
        (periods.min(), periods.max()),
        (np.append(True, changes), np.append(changes, True)),
        strict=True,
    ):
        shared = pd.Series(lack).groupby(periods).min()
        others = shared.drop(end)
        usual = max(others.quantile(0.9, interpolation="higher") if len(others) else 0, int(slack))
        partial |= (periods == end) & (shared[end] > usual)
        partial |= dense & own_end & (lack > np.maximum(usual, shared[periods].to_numpy()))
    return partial
