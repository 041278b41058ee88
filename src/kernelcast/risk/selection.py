"""Which columns a model may learn from, and which only tell cases apart."""

import re

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.risk.columns import Column, kind_of_column, learn_column, read_numbers
from kernelcast.risk.labels import spelled
from kernelcast.risk.settings import Settings
from kernelcast.tables.cells import distinct
from kernelcast.tables.frames import folded

_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^unnamed: \d+$)|[a-z]I[dD]$")
_NUMBER_NAME = re.compile(r"(?i)(?:^|[\W_])(?:no|nr|num|number|ref|key|code)\.?$")
_MOST_CODES = 30  # with no more values than this, `branch_id` is a category


def choose_columns(past: pd.DataFrame, settings: Settings) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The features among the columns of the cases with an outcome, and the ids that nobody named."""
    barred = {settings.target, *settings.time, *settings.id, *settings.exclude}
    allowed = [name for name in past if name not in barred and name in (settings.features or past)]
    columns, ids, constant = [], [], []
    for name in allowed:
        cells = past[name]
        count = _count_values(cells)
        if count < 2:
            constant.append(name)
            continue
        kind = "category" if name in settings.categorical else kind_of_column(cells)
        if not (settings.features or name in settings.categorical) and kind != "date":
            if _is_id(cells, kind, count):
                ids.append(name)
                continue
            kind = "category" if _ID_NAME.search(name) and count <= _MOST_CODES else kind
        columns.append(learn_column(cells, kind))
    if ids:
        note(
            f"Taken for ids, and not used as features: {listing(map(repr, ids))}. Confirm with {option('id')}, "
            f"or overrule with {option('features')} or --categorical.",
            warning=True,
        )
    if constant:
        note(f"Left out, as they are the same in every past case: {listing(map(repr, constant))}.")
    if not columns:
        raise InputError(
            "No column is left to learn from: each is an id, excluded, or the same in every case."
        )
    columns.sort(key=lambda column: folded(column.name))  # so that their order in the file changes nothing
    return tuple(columns), tuple(ids)


def find_owners(past: pd.DataFrame, named: tuple[str, ...], found: tuple[str, ...]) -> Ints:
    """A code that cases share if they have the same id, and -1 for a case with none.

    The `named` columns make one id together. If it never repeats, the `found` id that repeats most counts.
    """
    owners = np.full(len(past), -1)
    if named:
        codes = pd.DataFrame({name: _id_codes(past[name]) for name in named})
        owners = np.where((codes < 0).all(axis=1), -1, codes.groupby(list(named)).ngroup())
    if _count_owners(owners) < len(past):
        return owners
    others = [_id_codes(past[name]) for name in found]
    return min([owners, *(codes for codes in others if _count_owners(codes) > 10)], key=_count_owners)


def _count_owners(codes: Ints) -> int:
    return len(pd.unique(codes[codes >= 0])) + int(np.sum(codes < 0))


def _id_codes(cells: pd.Series) -> Ints:
    if cells.dtype.kind in "iuf":
        return distinct(cells)[0]
    codes, texts = spelled(cells)
    return pd.factorize(texts.where(texts != ""))[0][codes]


def _count_values(cells: pd.Series) -> int:
    """A blank counts as a value."""
    codes, values = distinct(cells)
    return len(values) + int(codes.min() < 0)


def _is_id(cells: pd.Series, kind: str, count: int) -> bool:
    """Named like an id; text that seldom repeats; or whole numbers that nearly all differ, and look issued."""
    n = int(cells.count())
    if _ID_NAME.search(str(cells.name)):
        return count > min(_MOST_CODES, n / 2)
    if kind == "category":
        return count > max(0.9 * n, 10) or count > max(n / 4, _MOST_CODES)
    repeats = n - count + (n < len(cells))
    if repeats > 0.02 * n or n < 0.9 * len(cells):
        return False
    x = read_numbers(cells)
    return _issued(x[~np.isnan(x)], repeats, str(cells.name))


def _issued(x: Floats, repeats: int, name: str) -> bool:
    """Whether numbers are whole and: called a number, in order, distinct and of one great length, or so
    crowded that far more would be equal if they had been measured."""
    if (x % 1).any():
        return False
    steps, (least, low, high, most) = np.diff(x), np.quantile(x, [0, 0.25, 0.75, 1])
    expected_repeats = (len(x) / 2) ** 2 / (2 * (high - low + 1))
    return bool(
        _NUMBER_NAME.search(name)
        or (steps > 0).all()
        or (steps < 0).all()
        or (not repeats and least >= 1e7 and len(f"{least:.0f}") == len(f"{most:.0f}"))
        or expected_repeats > 7 + 5 * repeats
        or most - least == len(x) - 1
    )
