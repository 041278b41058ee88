"""Costed law changes and campaigns: observed = net * factor + amount.

Models see only the net series. A permanent measure holds from its period on, a one-off in that period alone.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.core.stored import stored
from kernelcast.forecast.columns import SCENARIO, optional_column
from kernelcast.forecast.future import match_series, with_time
from kernelcast.forecast.history import History, bounds
from kernelcast.forecast.settings import Settings
from kernelcast.tables.frames import find_column
from kernelcast.tables.numbers import to_numbers

_KINDS = {"permanent": True, "one-off": False, "one off": False, "oneoff": False, "one_off": False}


@stored("measures")
class Measures:
    """An entry for each measure and series that it touches."""

    names: NDArray[np.str_]
    series: Ints  # as `History.numbers`
    positions: Ints
    amounts: Floats
    percents: Floats
    permanent: Bools

    def effects(
        self, history: History, owners: Ints, positions: Ints, closed: Bools
    ) -> tuple[Floats, Floats]:
        """The factor and the amount at some periods of some series, `owners` being in order.

        A permanent measure skips the periods that are `closed`, in which nothing at all is sold.
        """
        factor, amount = np.ones(len(owners)), np.zeros(len(owners))
        limits = bounds(owners, len(history.keys))
        for k, owner in enumerate(pd.Index(history.numbers).get_indexer(self.series)):
            if owner >= 0:
                rows = slice(limits[owner], limits[owner + 1])
                since = positions[rows] - self.positions[k]
                hit = (since >= 0) & ~closed[rows] if self.permanent[k] else since == 0
                factor[rows][hit] *= 1 + self.percents[k] / 100
                amount[rows][hit] += self.amounts[k]
        return factor, amount


def net_of(history: History, measures: Measures | None) -> History:
    """The history as it would have been without the measures."""
    if measures is None:
        return history
    factor, amount = measures.effects(
        history, history.rows.owners, history.rows.positions, history.rows.values == 0
    )
    return replace(history, rows=replace(history.rows, values=(history.rows.values - amount) / factor))


def effects_at(
    history: History, measures: Measures | None, positions: Ints, closed: Bools
) -> tuple[Floats, Floats]:
    """The factor and the amount for `positions` of (series, period)."""
    if measures is None:
        return np.ones(positions.shape), np.zeros(positions.shape)
    owners = np.repeat(np.arange(len(positions)), positions.shape[1])
    factor, amount = measures.effects(history, owners, positions.ravel(), closed.ravel())
    return factor.reshape(positions.shape), amount.reshape(positions.shape)


def read_measures(frame: pd.DataFrame, histories: list[History], settings: Settings) -> list[Measures | None]:
    """Each target's measures. With several targets, a `target` column says whose each is."""
    if frame.empty:
        return [None] * len(histories)
    frame = with_time(frame, histories[0], settings, "measures table")
    targets = {str(history.target).strip().casefold(): i for i, history in enumerate(histories)}
    column = optional_column(frame, "target")
    if column is None or column in histories[0].keys.names:
        if len(histories) > 1:
            raise InputError("With several targets, the measures table needs a column called target.")
        return [_read(frame, histories[0], settings)]
    whose = frame[column].astype(str).str.strip().str.casefold().map(targets)
    if whose.isna().any():
        unknown = listing(frame[column][whose.isna()].unique())
        raise InputError(f"The measures table names targets that are not forecast here: {unknown}.")
    return [_read(frame[whose == i], history, settings) for i, history in enumerate(histories)]


def _read(frame: pd.DataFrame, history: History, settings: Settings) -> Measures | None:
    if frame.empty:
        return None
    names = np.array(frame[find_column(frame, "name", "measure's name")].astype(str).tolist(), str)
    kinds = frame[find_column(frame, "kind", "measure's kind")]
    permanent = kinds.astype(str).str.strip().str.casefold().map(_KINDS)
    amounts, percents = (_sizes(frame, name, settings) for name in ("amount", "percent"))
    positions = history.calendar.positions(frame[history.time], settings.date_order)
    first, last = history.rows.positions.min(), history.origins.max() + settings.horizon
    beyond = (positions > last) & (settings.as_of is None)  # an earlier origin need not reach every measure
    span = " to ".join(history.calendar.names(np.array([first, last])))
    shared = any(optional_column(frame, name) is None for name in history.keys.names)
    _check_columns(frame, history, shared)
    faults = {
        "must have the kind permanent or one-off": permanent.isna().to_numpy(),
        "must have either an amount or a percent": np.isnan(amounts) == np.isnan(percents),
        "is listed twice": frame.duplicated().to_numpy(),
        "cannot take away 100 percent or more": percents <= -100,
        f"lies outside the history and the forecast, {span}": (positions < first) | beyond,
        f"is an amount, so it needs the id columns {listing(history.keys.names)}": shared
        & ~np.isnan(amounts),
    }
    for fault, wrong in faults.items():
        if wrong.any():
            period = history.calendar.names(positions[wrong])[0]
            raise InputError(f"The measure {str(names[wrong][0])!r} of {period} {fault}.")
    lines, owners = match_series(frame, history, "measures table")
    sizes = [f"{a:+,.10g}" if np.isnan(p) else f"{p:+g}%" for a, p in zip(amounts, percents, strict=True)]
    when = zip(
        names, sizes, np.where(permanent, "from", "in"), history.calendar.names(positions), strict=True
    )
    note(f"Measures on {history.target}: {listing(' '.join(words) for words in when)}.")
    amounts, percents = np.nan_to_num(amounts), np.nan_to_num(percents)
    arrays: tuple[Any, ...] = (positions, amounts, percents, permanent.to_numpy(bool))
    return Measures(names[lines], history.numbers[owners], *(array[lines] for array in arrays))


def _check_columns(frame: pd.DataFrame, history: History, shared: bool) -> None:
    """A column that is not read may have been meant to narrow a measure down."""
    ours = (history.time, *history.keys.names, "target", "name", "kind", "amount", "percent")
    known = {optional_column(frame, name) for name in ours}
    extra = [label for label in frame.columns if label not in known and frame[label].notna().any()]
    if optional_column(frame, SCENARIO) in extra:
        raise InputError("Measures hold in every scenario, so their table cannot have a scenario column.")
    if extra and shared:
        ids = listing(history.keys.names)
        raise InputError(f"The measures table has {listing(extra)}, but not all of the id columns, {ids}.")
    if extra:
        note(f"Columns of the measures table that are not read: {listing(extra)}.", warning=True)


def _sizes(frame: pd.DataFrame, name: str, settings: Settings) -> Floats:
    if (label := optional_column(frame, name)) is None:
        return np.full(len(frame), np.nan)
    if name == "amount":
        return to_numbers(frame[label], settings.decimal)
    text = frame[label].astype("string")
    signed = text.str.contains("%").fillna(False).to_numpy(bool)
    percents = to_numbers(text.str.replace("%", "") if signed.any() else frame[label], settings.decimal)
    bare = np.abs(percents[~signed & (np.abs(percents) > 0)])
    if len(bare) and bare.min() < 1 and bare.max() <= 1:  # as a spreadsheet stores a cell that shows 10%
        raise InputError(
            f"A measure's percent is {bare.min():g}, which could mean {100 * bare.min():g}% or {bare.min():g}%. "
            f"Write {100 * bare.min():g} for the first, or the text {bare.min():g}% for the second."
        )
    return percents
