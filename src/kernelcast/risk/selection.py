"""Which columns a model may learn from, and which only tell cases apart."""

import re

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.risk.columns import Column, kind_of_column, learn_column, read_numbers
from kernelcast.risk.labels import spelled
from kernelcast.risk.settings import Settings
from kernelcast.tables.cells import distinct

_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^unnamed: \d+$)|[a-z]I[dD]$")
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
    return tuple(columns), tuple(ids)


def find_owners(past: pd.DataFrame, named: tuple[str, ...], found: tuple[str, ...]) -> Ints:
    """A code that cases share if they have the same id, and -1 for a case with none.

    Of the ids that nobody named, the one that repeats most counts.
    """
    if named:
        codes = pd.DataFrame({name: _id_codes(past[name]) for name in named})
        return np.where((codes < 0).all(axis=1), -1, codes.groupby(list(named)).ngroup())
    return min((_id_codes(past[name]) for name in found), key=np.max, default=np.full(len(past), -1))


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
    """Named like an id; text that hardly repeats; or whole numbers that would repeat if they were measured."""
    n = int(cells.count())
    if _ID_NAME.search(str(cells.name)):
        return count > min(_MOST_CODES, n / 2)
    if kind == "category":
        return count > max(0.9 * n, 10)
    if count < len(cells) or n < len(cells):
        return False
    x = read_numbers(cells)
    if not (x == np.round(x)).all():
        return False
    low, high = np.quantile(x, [0.25, 0.75])
    expected_repeats = (n / 2) ** 2 / (2 * (high - low + 1))
    return bool(expected_repeats > 7 or np.ptp(x) == n - 1)
