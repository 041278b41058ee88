"""Totals over series. Their intervals come from the sums of their members' out-of-sample errors."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError
from kernelcast.forecast.intervals import calibrate
from kernelcast.forecast.keys import Keys, read_keys
from kernelcast.forecast.outlook import Outlook
from kernelcast.forecast.trials import Trials
from kernelcast.planning.block import Block

TOTAL = "Total"


def levels_of(keys: Keys) -> list[tuple[Any, ...]]:
    """The sets of id columns that make different totals, finest first. A store brings its region with it."""
    names = keys.names
    sizes = range(len(names), -1, -1)
    sets = (
        [names[:k] for k in sizes] if len(names) > 5 else [s for k in sizes for s in combinations(names, k)]
    )
    counts = {kept: summing(keys, kept)[1].shape[0] for kept in sets}
    repeats = {a for a in sets for b in sets if a and set(a) < set(b) and counts[a] == counts[b]}
    return [kept for kept in sets[1:] if kept not in repeats]


def summing(keys: Keys, kept: Sequence[Any]) -> tuple[Keys, csr_array]:
    """The totals that keep the columns `kept` apart, and the matrix of (total, series) that sums them."""
    series = np.arange(len(keys))
    totals, groups = read_keys(pd.DataFrame(keys.only(kept).frame(series), index=series), kept)
    return totals, csr_array((np.ones(len(keys)), (groups, series)), shape=(len(totals), len(keys)))


def add_up(matrix: csr_array, array: Floats) -> Floats:
    """Sums over the first axis that skip NaN, and are NaN where every member is."""
    flat = array.reshape(len(array), -1)
    known = ~np.isnan(flat)
    sums = np.where(matrix @ known > 0, matrix @ np.where(known, flat, 0), np.nan)
    return sums.reshape(len(sums), *array.shape[1:])


def joined_keys(blocks: Sequence[Block]) -> Keys:
    columns = zip(*(block.keys.columns for block in blocks), strict=True)
    return Keys(blocks[0].keys.names, tuple(np.concatenate(parts) for parts in columns))


def total_of(blocks: Sequence[Block], kept: Sequence[Any], labels: Mapping[Any, str]) -> Block:
    """The level that keeps the columns `kept` apart. The others read `Total`, or their entry in `labels`."""
    keys = joined_keys(blocks)
    if np.ptp(blocks[0].origins):
        raise InputError("Series that are each forecast from their own end cannot be added up.")
    totals, matrix = summing(keys, kept)
    columns = []
    for name, ids in zip(keys.names, keys.columns, strict=True):
        label = labels.get(name, TOTAL)
        if name not in kept and (np.char.lower(ids.astype(str)) == label.lower()).any():
            raise InputError(
                f"A series of {name} is called {label}, and would be counted twice. Remove its rows."
            )
        columns.append(
            totals.columns[totals.names.index(name)] if name in kept else np.full(len(totals), label)
        )
    trials = _summed_trials(matrix, [block.trials() for block in blocks])
    errors = calibrate(trials.actual - trials.mean, trials.spread)
    outlooks, statuses = {}, {}
    for scenario in blocks[0].outlooks:
        parts = [block.outlooks[scenario] for block in blocks]
        point, mean, scale, floor = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("point", "mean", "scale", "floor")
        )
        point, mean, scale = add_up(matrix, point), add_up(matrix, mean), np.sqrt(add_up(matrix, scale**2))
        positive = matrix @ np.concatenate([part.positive for part in parts]) > 0
        outlooks[scenario] = Outlook(
            point, mean, mean, scale * errors.factors, add_up(matrix, floor), positive, errors
        )
        statuses[scenario] = np.where(np.isnan(mean[:, 0]), "ended", "ok").astype(object)

    def past(length: int) -> tuple[Floats, Floats]:
        actual, estimate = (
            np.concatenate(parts) for parts in zip(*(b.past(length) for b in blocks), strict=True)
        )
        return add_up(matrix, actual), add_up(matrix, estimate)

    return Block(
        Keys(keys.names, tuple(columns)),
        np.full(len(totals), blocks[0].origins[0]),
        outlooks,
        dict.fromkeys(outlooks, np.full(len(totals), "sum", object)),
        statuses,
        lambda: trials,
        past,
        all(block.whole for block in blocks),
        " / ".join(map(str, kept)) or "total",
    )


def _summed_trials(matrix: csr_array, parts: list[Trials]) -> Trials:
    actual, mean, spread, naive = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("actual", "mean", "spread", "naive")
    )
    mean, variance, naive = (
        add_up(matrix, np.where(np.isnan(actual), np.nan, a)) for a in (mean, spread**2, naive)
    )
    return Trials(
        np.arange(matrix.shape[0]),
        parts[0].backs,
        add_up(matrix, actual),
        mean,
        mean,
        np.sqrt(variance),
        naive,
    )
