"""Which columns are the ids, the targets and the drivers, and what their cells hold."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.forecast.history import Input
from kernelcast.forecast.keys import spellings
from kernelcast.forecast.settings import Settings, several
from kernelcast.tables.cells import is_missing
from kernelcast.tables.frames import find_column
from kernelcast.tables.numbers import looks_numeric, to_numbers

SCENARIO = "scenario"
_ROW_NUMBER = re.compile(r"no\.?|nr\.?|#|row|id|unnamed.*|column \d+", re.IGNORECASE)


def find_columns(frame: pd.DataFrame, names: Any, role: str) -> list[Any]:
    return list(dict.fromkeys(find_column(frame, name, role) for name in several(names)))


def optional_column(frame: pd.DataFrame, name: Any) -> Any:
    """The label that `find_column` gives, or None."""
    try:
        return find_column(frame, name, "column")
    except InputError:
        return None


def named_drivers(
    frame: pd.DataFrame, settings: Settings, targets: Sequence[Any]
) -> dict[Any, list[Any]] | None:
    """Each target's drivers, if the user named them."""
    if settings.drivers is None:
        return None
    if not isinstance(settings.drivers, Mapping):
        return {target: find_columns(frame, settings.drivers, "driver") for target in targets}
    own = {find_column(frame, target, "target"): names for target, names in settings.drivers.items()}
    if strangers := [target for target in own if target not in targets]:
        raise InputError(
            f"Drivers are given for {listing(strangers)}, but the targets are {listing(targets)}."
        )
    return {target: find_columns(frame, own.get(target), "driver") for target in targets}


def infer_drivers(
    past: pd.DataFrame, future: pd.DataFrame, owners: Ints, values: Floats, others: Sequence[Any]
) -> list[Any]:
    """The columns that are filled in both the future and the past, but for remarks and the target's parts.

    Labels that never change within a series count only if they differ between series, beside a driver that moves.
    """
    ahead = {name: future[label] for name in others if (label := optional_column(future, name)) is not None}
    names = [name for name, cells in ahead.items() if not _is_remark(past[name], cells)]
    moving = [
        name  # the future has a new value, or the column marks only some periods
        for name in names
        if not ahead[name].dropna().isin(past[name].unique()).all() or past[name].isna().mean() > 0.5
    ]
    if not moving and not any(past[name].groupby(owners).nunique().max() > 1 for name in names):
        return []
    names = [name for name in names if name in moving or past[name].nunique() > 1]
    if parts := _components(past, names, values):
        note(f"{listing(parts, 20)} add up to the target, so they are its parts and not its drivers.")
    return [name for name in names if name not in parts]


def read_input(column: pd.Series, categorical: bool, decimal: str | None) -> tuple[Input, Floats]:
    """A driver's kind and cells. Text is a category, unless it is a slip among numbers.

    Where most cells are empty and the rest are text or 1, as for holidays and promotions, empty means none.
    """
    if column.dtype.kind == "M":
        raise InputError(f"The driver {column.name!r} holds dates. A driver is numbers or a category.")
    if not categorical:
        try:
            cells = to_numbers(column, decimal)
        except InputError as error:
            distinct = column.dropna().drop_duplicates()
            if len(distinct) > 2 and looks_numeric(distinct):
                raise InputError(
                    f"{error} If it is a category, say {option('categorical', column.name)}."
                ) from None
        else:
            marks = np.isnan(cells).mean() > 0.5 and np.unique(cells[~np.isnan(cells)]).tolist() == [1]
            return (
                (Input(column.name, blank=0.0), np.nan_to_num(cells))
                if marks
                else (Input(column.name), cells)
            )
    codes, values = spellings(column)
    text = values.astype(str)
    levels = tuple(np.unique(text[text != ""]).tolist())
    marks = np.append(text == "", True)[codes].mean() > 0.5
    kind = Input(column.name, ("", *levels), 0.0) if marks else Input(column.name, levels)
    return kind, read_cells(column, kind, decimal)


def read_cells(column: pd.Series, kind: Input, decimal: str | None) -> Floats:
    """The cells of a driver whose kind is known. A level that it does not know is -1."""
    if kind.levels is None:
        return np.nan_to_num(to_numbers(column, decimal), nan=kind.blank)
    codes, distinct = spellings(column)
    text = distinct.astype(str)
    indexes = np.where(text == "", kind.blank, pd.Index(kind.levels).get_indexer(text))
    return np.append(indexes, kind.blank)[codes]


def _is_remark(past: pd.Series, future: pd.Series) -> bool:
    """Whether nothing can be learned: a side is empty, or it holds dates, row numbers or text that never recurs."""
    past, future = past[~is_missing(past)], future[~is_missing(future)]
    if past.empty or future.empty or past.dtype.kind == "M":
        return True
    if looks_numeric(past):
        return bool(_ROW_NUMBER.fullmatch(str(past.name))) and past.is_unique
    return not future.astype(str).str.strip().isin(past.astype(str).str.strip().unique()).any()


def _components(past: pd.DataFrame, names: Sequence[Any], values: Floats) -> list[Any]:
    """Two or more columns whose plain sum is within a few percent of the target, in nine periods of ten."""
    sample = np.flatnonzero(~np.isnan(values) & (values != 0))[-2000:]
    target = values[sample]
    columns = {}
    if not len(target):
        return []
    for name in names:
        kind, cells = read_input(past[name].iloc[sample], False, None)
        if kind.levels is None and 1e-3 < np.nansum(np.abs(cells)) / np.abs(target).sum() < 1:
            columns[name] = np.nan_to_num(cells)

    def miss(parts: list[Any]) -> float:
        return float(np.quantile(np.abs(sum(columns[name] for name in parts) / target - 1), 0.9))

    parts = list(columns)
    while len(parts) > 2:  # drop the columns that spoil the sum, such as a small driver beside the parts
        best = min(([other for other in parts if other != name] for name in parts), key=miss)
        if miss(best) >= miss(parts):
            break
        parts = best
    return parts if len(parts) > 1 and miss(parts) < 0.05 else []
