"""From a history to the panel that models read: one row a period, with what was ignored or missing marked."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError, option
from kernelcast.core.limits import MAX_FORECASTS, MAX_ROWS
from kernelcast.core.notes import note
from kernelcast.forecast.encoding import Encoding
from kernelcast.forecast.history import History, Rows, bounds
from kernelcast.forecast.panel import Panel
from kernelcast.forecast.settings import Settings, several

# A series that is silent for more periods than this has ended.
_PATIENCE = {"year": 2, "quarter": 3, "month": 6, "week": 13, "day": 31, "business-day": 23, "hour": 168}


@dataclass(frozen=True)
class Grid:
    """The series that have values. Every array has an entry for each series of `panel`."""

    panel: Panel
    which: Ints  # its index in the history
    lags: Ints  # the periods from its last value to the origin
    ended: Bools
    gaps: Rows  # the periods inside a series that have no value, and were not ignored on purpose

    def rows(self) -> Rows:
        """The panel, to be looked up by a history's series and periods."""
        return Rows(
            self.which[self.panel.owners], self.panel.positions, self.panel.values, self.panel.drivers
        )


def lay_out(history: History, settings: Settings, encoding: Encoding, seasons: tuple[int, ...]) -> Grid:
    if (count := len(history.keys) * settings.horizon) > MAX_FORECASTS:
        raise InputError(
            f"The forecast would have {count:,} rows; the limit in one process is {MAX_FORECASTS:,}. "
            "Shorten the horizon, or use --scheduler."
        )
    rows = history.rows
    spans = [history.calendar.span(text) for text in several(settings.ignore)]
    since = None if settings.since is None else history.calendar.span(settings.since)[0]
    zeros = settings.gaps == "zero"
    given = _with_zeros(rows, history.origins) if zeros else _where(rows, ~np.isnan(rows.values))
    reported = (
        given.positions[bounds(given.owners, len(history.keys))[1:] - 1] if len(given) else history.origins
    )
    keep = ~_within(given.positions, spans)
    known = _where(given, keep if since is None else keep & (given.positions >= since))
    known = _from_first_drivers(known, len(history.keys))
    if not len(known):
        raise InputError(f"No values of {history.target} are left to forecast from.")
    limits = bounds(known.owners, len(history.keys))
    which = np.flatnonzero(np.diff(limits))
    firsts, ends = known.positions[limits[which]], known.positions[limits[which + 1] - 1]
    full = _dense(known, which, firsts, ends)
    offsets = np.concatenate([[0], np.cumsum(ends - firsts + 1)])
    cells = full.drivers if full is known else rows.drivers_at(full.owners, full.positions)
    drivers = encoding.encode(cells, full.positions, history.calendar)
    calendar, numbers = history.calendar, history.numbers[which]
    panel = Panel(
        full.values, offsets, ends, numbers, seasons, calendar.unit, calendar.years, drivers, encoding.columns
    )
    origins = history.origins[which]
    ended = origins - reported[which] > _PATIENCE.get(calendar.unit, max(6, panel.season))
    gaps = full.take(np.flatnonzero(np.isnan(full.values)))
    return Grid(
        _fill_drivers(panel), which, origins - ends, ended, gaps.take(~_within(gaps.positions, spans))
    )


def check_gaps(history: History, grid: Grid, settings: Settings) -> None:
    """Ask what gaps mean where a log may have left out its zeros, and say how empty drivers were read."""
    gaps, values = grid.gaps, grid.panel.values
    if len(gaps) and settings.gaps is None:
        runs = 1 + np.count_nonzero((np.diff(gaps.positions) != 1) | (np.diff(gaps.owners) != 0))
        absent = np.count_nonzero(history.rows.find(gaps.owners, gaps.positions) < 0)
        some = history.describe(gaps.owners, gaps.positions, 3)
        what = f"{len(gaps):,} of {len(values):,} periods have no value: {some}."
        if absent > 0.1 * len(values) and runs >= 5 and np.nanmin(values) >= 0 and not (values == 0).any():
            raise InputError(
                f"{what} Are they zeros, as in a log of sales? If so, say {option('gaps', 'zero')}; if they are "
                "not known, say --gaps unknown."
            )
        note(f"{what} They are treated as unknown. If they are zeros, say {option('gaps', 'zero')}.")
    empty = np.isnan(history.rows.drivers) & ~np.isnan(history.rows.values)[:, None]
    for kind, holes in zip(history.inputs, empty.T, strict=True):
        if holes.any():
            where = history.describe(history.rows.owners[holes], history.rows.positions[holes], 3)
            note(
                f"The driver {kind.name} is empty for {where}; it is estimated from its neighbours.",
                warning=True,
            )


def gap_statuses(history: History, grid: Grid) -> NDArray[np.object_]:
    """For each series of the history, "" or a few of its gaps by name."""
    statuses = np.full(len(history.keys), "", object)
    owners, starts, counts = np.unique(grid.gaps.owners, return_index=True, return_counts=True)
    for k in range(min(3, counts.max(initial=0))):
        more = counts > k
        names = history.calendar.names(grid.gaps.positions[starts[more] + k]).astype(object)
        statuses[owners[more]] += (", " if k else "no value for ") + names
    many = counts > 3
    statuses[owners[many]] += " and " + (counts[many] - 3).astype(str).astype(object) + " more"
    return statuses


def _where(rows: Rows, keep: Bools) -> Rows:
    return rows if keep.all() else rows.take(keep)


def _within(positions: Ints, spans: list[tuple[int, int]]) -> Bools:
    inside = np.zeros(len(positions), bool)
    for first, last in spans:
        inside |= (positions >= first) & (positions <= last)
    return inside


def _dense(rows: Rows, which: Ints, firsts: Ints, lasts: Ints) -> Rows:
    """A row for every period of the series `which`, NaN where there was none."""
    lengths = lasts - firsts + 1
    if (total := int(lengths.sum())) == len(rows):
        return rows
    if total > MAX_ROWS:
        raise InputError(
            f"With their gaps the series span {total:,} periods in all; the limit is {MAX_ROWS:,}."
        )
    shifts = np.zeros(which.max() + 1, np.int64)
    shifts[which] = np.cumsum(lengths) - lengths - firsts
    owners = np.repeat(which, lengths)
    values, drivers = np.full(total, np.nan), np.full((total, rows.drivers.shape[1]), np.nan)
    slots = rows.positions + shifts[rows.owners]
    values[slots], drivers[slots] = rows.values, rows.drivers
    return Rows(owners, np.arange(total) - shifts[owners], values, drivers)


def _with_zeros(rows: Rows, origins: Ints) -> Rows:
    if not len(rows):
        return rows
    limits = bounds(rows.owners, len(origins))
    which = np.flatnonzero(np.diff(limits))
    full = _dense(rows, which, rows.positions[limits[which]], origins[which])
    return replace(full, values=np.nan_to_num(full.values))


def _from_first_drivers(rows: Rows, count: int) -> Rows:
    """Leave out a series' rows from before its drivers begin, if most of its rows remain."""
    if not np.isnan(rows.drivers).any():
        return rows
    limits = bounds(rows.owners, count)
    seen = np.vstack([np.zeros(rows.drivers.shape[1], int), np.cumsum(~np.isnan(rows.drivers), axis=0)])
    early = (seen[1:] == seen[limits[rows.owners]]).any(axis=1)
    few = np.bincount(rows.owners, early, count) <= np.diff(limits) / 2
    return _where(rows, ~(early & few[rows.owners]))


def _fill_drivers(panel: Panel) -> Panel:
    holey = np.flatnonzero(np.isnan(panel.drivers).any(axis=0))
    if not len(holey):
        return panel
    drivers = panel.drivers.copy()
    for j in holey:
        drivers[:, j] = _fill(drivers[:, j], panel, panel.columns[j].kind == "switch")
    return replace(panel, drivers=drivers)


def _fill(x: Floats, panel: Panel, switch: bool) -> Floats:
    """A switch takes its usual state. A number lies on a line between its neighbours, or drifts on from the last."""
    known = ~np.isnan(x)
    usual = np.median(x[known]) if known.any() else 0.0
    if switch:
        return np.where(known, x, np.floor(usual))
    index = np.arange(len(x))
    first, stop = panel.offsets[panel.owners], panel.offsets[panel.owners + 1]
    before = np.maximum.accumulate(np.where(known, index, -1))
    after = np.minimum.accumulate(np.where(known, index, len(x))[::-1])[::-1]
    left, right = (
        np.where(before >= first, x[before], np.nan),
        np.where(after < stop, x[after % len(x)], np.nan),
    )
    earlier = before[np.maximum(before - max(4, panel.season), 0)]
    drift = np.where(earlier >= first, (left - x[earlier]) / np.maximum(before - earlier, 1), 0)
    slope = np.where(np.isnan(right), drift, (right - left) / np.maximum(after - before, 1))
    steps = np.where(np.isnan(right), np.minimum(index - before, max(4, panel.season)), index - before)
    return np.where(np.isnan(left), np.where(np.isnan(right), usual, right), left + slope * steps)
