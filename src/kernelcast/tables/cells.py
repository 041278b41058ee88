"""What the readers of numbers and of periods share: distinct cells, missing marks, and naming a cell."""

import numpy as np
import pandas as pd
import pyarrow as pa

from kernelcast.core.arrays import Ints

DASHES = "-‐‑‒–—―−－"
SUPERSCRIPTS = "¹²³⁰⁴⁵⁶⁷⁸⁹⁽⁾"
# What spreadsheets, databases and statistics offices write for "no value", as a pattern without case.
MISSING = (
    rf"[{DASHES}.…·_*?/\s]*|:(?: ?[a-z]{{1,2}})?|#[a-zа-я/0!?¡¿_.# ]+|[\[(](?:[a-z]|n/?a|low)[\])]|[xcf]|\\n"
    r"|n[./ ]{0,2}[adv]\.?|nan|nat|<na>|null|none|missing|unknown|not available|k\.? ?a\.?|s/d|err:\d+"
)
_SAMPLE = 400


def distinct(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's code, -1 where it is empty, and the values that the codes stand for, in order of appearance."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # cells that hold lists
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    return codes, values


def as_arrow(texts: pd.Index) -> pa.Array:
    """Text in one piece of memory."""
    text = pa.array(texts, pa.large_string())
    return (text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text).cast(pa.large_string())


def sample(column: pd.Series) -> pd.Series:
    """A few hundred of the cells that are not empty, spread over the column."""
    filled = column.dropna()
    if len(filled) <= _SAMPLE:
        return filled
    return filled.iloc[np.sort(np.random.default_rng(0).choice(len(filled), _SAMPLE, replace=False))]


def row_number(column: pd.Series, row: int) -> int:
    """Rows count from 1, by the index if it holds whole numbers, so that dropping some renumbers none."""
    label = column.index[row]
    return int(label if isinstance(label, int | np.integer) else row) + 1


def cell(column: pd.Series, row: int) -> str:
    """`'abc' in row 3 of column 'sales'`."""
    value = column.iloc[row]
    shown = repr(value[:60]) if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
    return (
        shown
        if column.name is None
        else f"{shown} in row {row_number(column, row)} of column {column.name!r}"
    )


class CellError(Exception):
    """A complaint about one of a column's distinct values, whose place the caller puts for `{cell}`."""

    def __init__(self, code: int | np.integer, message: str) -> None:
        self.code, self.message = int(code), message

    def placed(self, column: pd.Series, codes: Ints) -> str:
        """The message, naming the first row that holds the value."""
        return self.message.replace("{cell}", cell(column, int(np.argmax(codes == self.code))))
