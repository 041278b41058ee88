"""Newer data for a fitted model: a whole history replaces the saved one, and a recent extract updates it."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError
from kernelcast.core.notes import note
from kernelcast.forecast.history import NEVER, History, Rows
from kernelcast.forecast.keys import read_keys
from kernelcast.forecast.settings import Settings


def refreshed(saved: list[History], newer: list[History], settings: Settings) -> list[History]:
    """The data is an extract if most of the series that both hold start later in it."""
    known = saved[0].keys.find(newer[0].keys)
    later = (_starts(newer[0]) > _starts(saved[0])[known])[known >= 0]
    if later.sum() > len(later) / 2:
        if settings.freq and newer[0].rows.positions.min() > (split := saved[0].origins.max() + 1):
            period = saved[0].calendar.names(np.array([split]))[0]
            raise InputError(
                f"The saved history stops before {period}, so the log must cover all of that period."
            )
        note("The data starts after the saved history does, so the saved rows that it lacks are kept.")
        newer = [_joined(old, new, settings.as_of == "each") for old, new in zip(saved, newer, strict=True)]
        known = saved[0].keys.find(newer[0].keys)
    numbers = np.where(known >= 0, saved[0].numbers[known], saved[0].numbers.max() + np.cumsum(known < 0))
    return [replace(history, numbers=numbers) for history in newer]


def _starts(history: History) -> Ints:
    """Each series' first position; later than any for one with no rows."""
    starts = np.full(len(history.keys), -NEVER)
    np.minimum.at(starts, history.rows.owners, history.rows.positions)
    return starts


def _joined(old: History, new: History, each: bool) -> History:
    ids = [
        pd.DataFrame(one.keys.frame(np.arange(len(one.keys))), index=range(len(one.keys)))
        for one in (old, new)
    ]
    keys, places = read_keys(pd.concat(ids, ignore_index=True), new.keys.names)
    olds, news = places[: len(old.keys)], places[len(old.keys) :]
    origins = np.full(len(keys), new.origins.max())
    if each:
        origins[olds] = old.origins
    origins[news] = new.origins
    before, after = _moved(old.rows, olds), _moved(new.rows, news)
    before = before.take(
        (before.positions <= origins[before.owners]) & (after.find(before.owners, before.positions) < 0)
    )
    rows = Rows(*(np.concatenate([getattr(one, f.name) for one in (before, after)]) for f in fields(Rows)))
    ahead = {name: _moved(own, news) for name, own in new.ahead.items()}
    return replace(
        new,
        keys=keys,
        origins=origins,
        rows=rows.take(np.lexsort((rows.positions, rows.owners))),
        ahead=ahead,
    )


def _moved(rows: Rows, places: Ints) -> Rows:
    """Series keep their order among more of them, so the rows stay sorted."""
    return replace(rows, owners=places[rows.owners])
