"""From the user's table to a history for each target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.forecast import columns
from kernelcast.forecast.future import by_scenario
from kernelcast.forecast.history import NEVER, History, Input, Rows
from kernelcast.forecast.keys import Keys, read_keys
from kernelcast.forecast.refresh import refreshed
from kernelcast.forecast.settings import Settings
from kernelcast.tables.calendar import Calendar, infer_calendar
from kernelcast.tables.frames import find_column, folded
from kernelcast.tables.numbers import to_numbers
from kernelcast.tables.periods import read_periods, to_datetimes
from kernelcast.tables.resample import resample
from kernelcast.tables.roles import VALUE_NAMES, find_keys, find_target, find_time
from kernelcast.tables.ticks import end_of

REMAINDER = "remainder"


@dataclass(frozen=True)
class _Sheet:
    """A table whose roles are known, row for row."""

    frame: pd.DataFrame
    time: Any
    keys: Keys
    calendar: Calendar
    owners: Ints
    positions: Ints
    targets: dict[Any, Floats]
    origins: Ints
    scenario: Any  # the column, if there is one


def read_histories(frame: pd.DataFrame, settings: Settings, future: pd.DataFrame | None) -> list[History]:
    """A history for each target. Drivers that are not named are inferred from `future` or the last rows."""
    sheet = _read_sheet(frame, settings, None)
    frame, targets = sheet.frame, list(sheet.targets)
    roles = [
        sheet.time,
        *sheet.keys.names,
        *targets,
        sheet.scenario,
        *columns.find_columns(frame, settings.total, "total"),
    ]
    others = [name for name in frame.columns if name not in roles]
    drivers = columns.named_drivers(frame, settings, targets)
    if drivers is None:
        drivers = {target: _infer(sheet, target, others, future) for target in targets}
        for names in dict.fromkeys(tuple(names) for names in drivers.values() if names):
            whose = listing(target for target in targets if tuple(drivers[target]) == names)
            note(f"Drivers of {whose}, as they have future values: {listing(names, len(names))}.")
    used = {name for names in drivers.values() for name in names}
    if clashes := [name for name in used if name in (sheet.time, *targets)]:
        raise InputError(f"{listing(clashes)} cannot be a driver, as it is the time or a target.")
    if unused := [name for name in others if name not in used]:
        note(f"Columns left out: {listing(unused, 30)}. To use one, name it with {option('drivers')}.")
    categories = columns.find_columns(frame, settings.categorical, "category")
    cells = {name: columns.read_input(frame[name], name in categories, settings.decimal) for name in used}
    ordered = {target: [cells[name] for name in frame if name in drivers[target]] for target in targets}
    return [_history(sheet, target, ordered[target], settings) for target in targets]


def read_newer(frame: pd.DataFrame, settings: Settings, fitted: list[History]) -> list[History]:
    """Other data, read as the `fitted` histories were, to take their place or to bring them up to date."""
    sheet = _read_sheet(frame, settings, fitted[0].calendar)
    histories = []
    for target, old in zip(sheet.targets, fitted, strict=True):
        labels = [find_column(sheet.frame, kind.name, "driver") for kind in old.inputs]
        cells = [
            (kind, columns.read_cells(sheet.frame[label], kind, settings.decimal))
            for kind, label in zip(old.inputs, labels, strict=True)
        ]
        histories.append(replace(_history(sheet, target, cells, settings), target=old.target))
    return refreshed(fitted, histories, settings)


def find_roles(frame: pd.DataFrame, settings: Settings) -> tuple[pd.DataFrame, Any, list[Any], list[Any]]:
    """The table with its time in one column, and the labels of the time, the ids and the targets."""
    if frame.empty:
        raise InputError("The table has no rows.")
    ids = ["unique_id"] if settings.id is None and "unique_id" in frame else settings.id
    ids = columns.find_columns(frame, ids, "id")
    targets = columns.find_columns(frame, settings.target, "target")
    total = columns.find_columns(frame, settings.total, "total")
    frame, time = find_time(frame, settings.time, [*ids, *targets])
    if not targets:
        drivers = columns.find_columns(frame, settings.drivers, "driver")
        targets = [find_target(frame, None, [time, *ids, *total, *drivers])]
    if not ids and folded(targets[0]) in VALUE_NAMES and not (settings.duplicates or settings.freq):
        ids = _labels(frame, time)
    if len({time, *ids, *targets, *total}) <= len(ids) + len(targets) + len(total):
        raise InputError("The time, the ids, the targets and the total must all be different columns.")
    return frame, time, ids, targets


def _labels(frame: pd.DataFrame, time: Any) -> list[Any]:
    """The ids of a long table of plain values: text columns that tell its many rows of each period apart."""
    keys = find_keys(frame, time) if len(frame) >= 2 * frame[time].nunique() else []
    if not keys or "scenario" in keys or any(frame[name].dtype.kind in "fiub" for name in keys):
        return []
    note(f"The series are told apart by {listing(keys)}.")
    return keys


def _read_sheet(frame: pd.DataFrame, settings: Settings, calendar: Calendar | None) -> _Sheet:
    frame, time, ids, targets = find_roles(frame, settings)
    total = columns.find_columns(frame, settings.total, "total")
    if settings.freq:
        frame = _summed(frame, time, ids, [*targets, *total], settings)
    keys, owners = read_keys(frame, ids)
    if calendar is None:
        calendar, positions = infer_calendar(frame[time], owners, settings.date_order)
    else:
        positions = calendar.positions(frame[time], settings.date_order)
    values = {target: to_numbers(frame[target], settings.decimal) for target in targets}
    if total:
        values[REMAINDER] = to_numbers(frame[total[0]], settings.decimal) - sum(values.values())
    for target, cells in values.items():
        if np.isnan(cells).all():
            raise InputError(f"The target {target!r} has no values.")
    known = np.logical_or.reduce([~np.isnan(cells) for cells in values.values()])
    origins = _origins(owners[known], positions[known], len(keys), calendar, settings)
    scenario = columns.optional_column(frame, columns.SCENARIO)
    scenario = None if scenario in (time, *ids, *targets) else scenario
    return _Sheet(frame, time, keys, calendar, owners, positions, values, origins, scenario)


def _summed(
    log: pd.DataFrame, time: Any, ids: list[Any], sums: list[Any], settings: Settings
) -> pd.DataFrame:
    """The log by period. One that `as_of` cuts short is unknown."""
    if settings.gaps == "zero" or settings.as_of not in (None, "each"):
        times, log = to_datetimes(log[time], settings.date_order), log.copy()
        for name in sums:
            values = to_numbers(log[name], settings.decimal)
            if settings.gaps == "zero" and (known := ~np.isnan(values)).any():
                values = np.where(~known & (times <= times[known].max()), 0, values)
            if settings.as_of not in (None, "each"):
                limit = read_periods(pd.Series([settings.as_of]), settings.date_order)[1]
                values = np.where(times < end_of(limit.ticks, limit.grain).astype("M8[s]"), values, np.nan)
            log[name] = values
    return resample(log, time, ids, sums, str(settings.freq), settings.date_order, settings.decimal)


def _origins(owners: Ints, positions: Ints, count: int, calendar: Calendar, settings: Settings) -> Ints:
    """The last period with a value, for all series alike; or each one's own, where they share no clock."""
    latest = int(positions.max())
    each = isinstance(settings.as_of, str) and settings.as_of == "each"
    if settings.as_of is not None and not each:
        origin = calendar.span(settings.as_of)[1]
        if origin < positions.min():
            raise InputError(f"There are no values up to {settings.as_of}, so nothing to forecast from.")
        return np.full(count, min(origin, latest) if settings.freq else origin)
    if each or (calendar.unit == "count" and settings.gaps != "zero"):
        firsts, lasts = np.full(count, latest), np.full(count, NEVER)
        np.minimum.at(firsts, owners, positions)
        np.maximum.at(lasts, owners, positions)
        if not each and np.ptp(firsts) == 0 and np.mean(lasts == latest) <= 0.5 and np.ptp(lasts) > 3:
            each = True
            note(
                "Every series counts from the same start and most stop before the longest, so each is forecast "
                f"from its own end. For one origin, name it with {option('as_of')}."
            )
        if each:
            return np.where(lasts == NEVER, latest, lasts)
    return np.full(count, latest)


def _infer(sheet: _Sheet, target: Any, others: list[Any], future: pd.DataFrame | None) -> list[Any]:
    later = sheet.positions > sheet.origins[sheet.owners]
    values = sheet.targets[target]
    if future is None:
        future = sheet.frame[later & np.isnan(values)]
    if future.empty or not others or target == REMAINDER:
        return []
    return columns.infer_drivers(sheet.frame[~later], future, sheet.owners[~later], values[~later], others)


def _history(sheet: _Sheet, target: Any, cells: list[tuple[Input, Floats]], settings: Settings) -> History:
    inputs = tuple(kind for kind, _ in cells)
    drivers = np.column_stack([column for _, column in cells]) if cells else np.empty((len(sheet.frame), 0))
    rows = Rows(sheet.owners, sheet.positions, sheet.targets[target].copy(), drivers)
    numbers = np.arange(len(sheet.keys))
    history = History(
        sheet.time, target, sheet.keys, numbers, sheet.calendar, inputs, sheet.origins, rows, {}
    )
    later = sheet.positions > sheet.origins[sheet.owners]
    lines = np.flatnonzero(~later)
    if later.any():
        rows = rows.take(lines)
    if not _is_sorted(rows):
        order = np.lexsort((rows.positions, rows.owners))
        rows = _merge_duplicates(rows.take(order), lines[order], sheet, history, settings.duplicates)
    if later.any() and inputs:
        scenarios = None if sheet.scenario is None else sheet.frame[sheet.scenario][later]
        ahead = replace(history.rows.take(later), values=np.full(later.sum(), np.nan))
        history = replace(history, ahead=by_scenario(history, ahead, scenarios, settings))
    return replace(history, rows=rows)


def _merge_duplicates(rows: Rows, lines: Ints, sheet: _Sheet, history: History, how: str | None) -> Rows:
    if not len(twice := rows.doubled()):
        return rows
    if how is not None:
        return rows.merged(how, history.inputs)
    first = (rows.owners == twice.owners[0]) & (rows.positions == twice.positions[0])
    hints = [name for name in find_keys(sheet.frame, sheet.time) if name not in sheet.keys.names]
    hint = f"If they are separate series, name their id column ({listing(hints)}?) with {option('id')}. "
    raise InputError(
        f"Duplicate periods: {history.describe(twice.owners, twice.positions)}. The first is in data rows "
        f"{listing(sheet.frame.index[lines[first]] + 1)}. {hint if hints else ''}To sum them, say "
        f"{option('duplicates', 'sum')}; to average them, say mean."
    )


def _is_sorted(rows: Rows) -> bool:
    """Whether the rows are in order, with no period twice."""
    steps = np.diff(rows.owners)
    return bool(((steps > 0) | ((steps == 0) & (np.diff(rows.positions) > 0))).all())
