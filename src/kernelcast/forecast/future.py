"""The drivers' future values: joined to a history by id, period and name, and checked."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.forecast.columns import SCENARIO, optional_column, read_cells
from kernelcast.forecast.history import History, Rows
from kernelcast.forecast.keys import read_keys, spellings
from kernelcast.forecast.settings import Settings
from kernelcast.tables.resample import resample
from kernelcast.tables.roles import find_time


def read_future(frame: pd.DataFrame, history: History, settings: Settings) -> dict[str, Rows]:
    """The rows of a future table, by scenario. Where it lacks an id column, a row serves every series it matches."""
    frame = with_time(frame, history, settings, "future table")
    scenario = optional_column(frame, SCENARIO)
    scenario = None if scenario in history.keys.names else scenario
    if settings.freq:
        keys = [label for name in (*history.keys.names, SCENARIO) if (label := optional_column(frame, name))]
        frame = resample(
            frame,
            history.time,
            list(dict.fromkeys(keys)),
            [],
            settings.freq,
            settings.date_order,
            settings.decimal,
        )
    lines, owners = match_series(frame, history, "future table")
    drivers = np.full((len(frame), len(history.inputs)), np.nan)
    for j, kind in enumerate(history.inputs):
        if (label := optional_column(frame, kind.name)) is not None:
            drivers[:, j] = read_cells(frame[label], kind, settings.decimal)
    positions = history.calendar.positions(frame[history.time], settings.date_order)
    rows = Rows(owners, positions[lines], np.full(len(lines), np.nan), drivers[lines])
    return by_scenario(history, rows, None if scenario is None else frame[scenario].iloc[lines], settings)


def check_columns(
    frame: pd.DataFrame, histories: list[History], settings: Settings, weighed: Iterable[Any]
) -> None:
    """No column of a future table is ignored in silence. `weighed` are those that were considered as drivers."""
    first = histories[0]
    frame = with_time(frame, first, settings, "future table")
    drivers = list(dict.fromkeys(kind.name for history in histories for kind in history.inputs))
    known = [
        first.time,
        *first.keys.names,
        SCENARIO,
        *(history.target for history in histories),
        *drivers,
        *weighed,
    ]
    found = {optional_column(frame, name) for name in known}
    extra = [label for label in frame.columns if label not in found and frame[label].notna().any()]
    absent = [name for name in drivers if optional_column(frame, name) is None]
    if extra and absent:
        raise InputError(
            f"The future table lacks the drivers {listing(absent)}, and has {listing(extra)} instead."
        )
    if extra and not drivers and settings.drivers is None:
        raise InputError(
            f"The future table has {listing(extra)}, but the model was fitted with no drivers. A driver needs "
            f"past values too; name it with {option('drivers')}."
        )
    if extra:
        note(
            f"Columns of the future table that are not drivers, and so are left out: {listing(extra, 30)}.",
            warning=True,
        )


def with_time(frame: pd.DataFrame, history: History, settings: Settings, what: str) -> pd.DataFrame:
    """Another table, with its periods in a column of the history's name."""
    if frame.empty:
        raise InputError(f"The {what} has no rows.")
    label = optional_column(frame, history.time)
    taken = [
        optional_column(frame, name) for name in (*history.keys.names, *(k.name for k in history.inputs))
    ]
    try:
        frame, label = find_time(frame, label, taken)
    except InputError:
        raise InputError(
            f"The {what} needs the time column {history.time!r}; it has {listing(frame)}."
        ) from None
    return frame.rename(columns={label: history.time})


def match_series(frame: pd.DataFrame, history: History, what: str) -> tuple[Ints, Ints]:
    """Every pair of a row of `frame` and a series with that row's ids."""
    labels = {
        name: label for name in history.keys.names if (label := optional_column(frame, name)) is not None
    }
    keys, groups = read_keys(frame, list(labels.values()))
    series = np.arange(len(history.keys))
    matches = np.broadcast_to(keys.find(history.keys.only(list(labels))), series.shape)
    if len(unknown := np.setdiff1d(np.arange(len(keys)), matches)):
        raise InputError(f"The {what} has series that the history lacks: {listing(keys.labels()[unknown])}.")
    pairs = pd.DataFrame({"group": groups, "line": np.arange(len(frame))})
    pairs = pairs.merge(pd.DataFrame({"group": matches, "owner": series}))
    return pairs["line"].to_numpy(), pairs["owner"].to_numpy()


def by_scenario(
    history: History, rows: Rows, scenarios: pd.Series | None, settings: Settings
) -> dict[str, Rows]:
    """Sorted rows for each scenario, in the order in which the table first names them."""
    names = np.full(len(rows), "")
    if scenarios is not None:
        codes, distinct = spellings(scenarios)
        names = np.append(distinct.astype(str), "")[codes]
        if (blank := names == "").any() and not blank.all():
            raise InputError(
                f"No scenario is named for {history.describe(rows.owners[blank], rows.positions[blank])}."
            )
    order = np.lexsort((rows.positions, rows.owners))
    ahead = {name: rows.take(order[names[order] == name]) for name in pd.unique(names).tolist()}
    for name, own in ahead.items():
        if len(twice := own.doubled()):
            if settings.duplicates is None:
                cells = history.describe(twice.owners, twice.positions)
                raise InputError(
                    f"{_subject(name)} has duplicate rows for {cells}. Remove them, or name their scenarios."
                )
            ahead[name] = own.merged(settings.duplicates, history.inputs)
    return ahead


def future_cells(history: History, scenario: str, series: Ints, horizon: int) -> Floats:
    """The drivers of (series, step, input), NaN for an input that has no future values at all."""
    rows = history.ahead.get(scenario, history.rows.take(np.empty(0, int)))
    owners, positions = np.broadcast_arrays(series[:, None], history.positions(horizon)[series])
    cells = rows.drivers_at(owners, positions)
    given = ~np.isnan(rows.drivers).all(axis=0)
    if not len(rows) or (history.inputs and not given.any()):
        return cells
    if (absent := rows.find(owners, positions) < 0).any():
        held = " to ".join(history.calendar.names(np.array([rows.positions.min(), rows.positions.max()])))
        raise InputError(
            f"{_subject(scenario)} has no row for {history.describe(owners[absent], positions[absent])}. "
            f"It runs from {held}, and the forecast needs the {horizon} periods after the last actual."
        )
    for j in np.flatnonzero(given):
        if (holes := np.isnan(cells[..., j])).any():
            raise InputError(
                f"{_subject(scenario)} has no value of {history.inputs[j].name} for "
                f"{history.describe(owners[holes], positions[holes])}. Fill it in, or empty the whole column "
                "to have it projected."
            )
    return cells


def _subject(scenario: str) -> str:
    return f"The scenario {scenario!r}" if scenario else "The future table"
