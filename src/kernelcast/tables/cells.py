"""What the readers of numbers and of periods share: distinct cells, missing marks, and naming a cell."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError
from kernelcast.tables.utf8 import between_digits

TEXT = pa.large_string()
DASHES = "-‐‑‒–—―−－"
SUPERSCRIPTS = "¹²³⁰⁴⁵⁶⁷⁸⁹⁽⁾"
# What spreadsheets, databases and statistics offices write for "no value", as a pattern without case.
MISSING = (
    rf"[{DASHES}.…·_*?/\s]*|:(?: ?[a-z]{{1,2}})?|#[a-zа-я/0!?¡¿_.# ]+|[\[(](?:[a-z]|n/?a|low)[\])]|[xcf]|\\n"
    r"|n[./ ]{0,2}[acdv]\.?|nan|nat|<na>|null|none|missing|unknown|not available|no data|k\.? ?a\.?|s/d|err:\d+"
)
_TOTAL = (
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|totalt|totaux|sum|summe|suma|somme|gesamt|gesamtsumme"
    r"|insgesamt|average|mean|razem|ogółem|celkem|összesen|toplam|итого|всего|合计|总计|合計|總計|総計|小计|합계)"
    r"(?:[ :(].{0,30})?|.{1,20} total|all|all (?:years|months|periods)|overall|annual|ytd"
)


def distinct(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's code, -1 where it is empty, and the values that the codes stand for, in order of appearance."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # cells that hold lists
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    return codes, values


def to_parse(column: pd.Series) -> tuple[Ints, pd.Index]:
    """As `distinct`, but a long column whose values seldom recur is left as it is: finding them costs more."""
    if (
        len(column) < 100_000
        or not isinstance(column.dtype, pd.StringDtype)
        or sample(column, 4000).nunique() < 3960
    ):
        return distinct(column)
    filled = column.notna().to_numpy()
    return np.where(filled, np.cumsum(filled) - 1, -1), pd.Index(column[filled])


def as_arrow(texts: pd.Index | pd.Series) -> pa.Array:
    """Text in one piece of memory."""
    text = pa.array(texts, TEXT)
    return (text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text).cast(TEXT)


def as_texts(values: pd.Index) -> pa.Array:
    """Distinct values of any kind, as they are shown."""
    return as_arrow(values) if values.inferred_type == "string" else pa.array(map(as_text, values), TEXT)


def as_text(value: object) -> str:
    """A cell as it is shown: 2019 for 2019.0, and no time for midnight."""
    return value if isinstance(value, str) else re.sub(r"(?<=\d)(?: 00:00:00|\.0)$", "", str(value))


def matches(text: pa.Array, pattern: str) -> Bools:
    """Which texts hold the pattern."""
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def composed(text: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Text in a normal form of Unicode. Arrow 21's `utf8_normalize` would leave accents loose."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    coded = text.dictionary_encode()
    words = [unicodedata.normalize(form, word) for word in coded.dictionary.to_pylist()]
    return pa.array(words, text.type).take(coded.indices)


def is_missing(column: pd.Series) -> Bools:
    """Which cells are empty, or hold a mark such as `n/a`, `..` or `#DIV/0!`."""
    return _says(column, MISSING) | column.isna().to_numpy()


def is_total(column: pd.Series) -> Bools:
    """Which cells say `Total`, or the like in another language."""
    return _says(column, _TOTAL)


def _says(column: pd.Series, pattern: str) -> Bools:
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.PeriodDtype):
        return np.zeros(len(column), bool)
    said = np.zeros(len(column), bool)
    rows = ~between_digits(as_arrow(column)) if isinstance(column.dtype, pd.StringDtype) else ~said
    codes, values = distinct(column if rows.all() else column[rows])
    if len(values):
        text = pc.utf8_trim_whitespace(as_texts(values))
        said[rows] = np.append(matches(text, f"(?i)^(?:{pattern})$"), False)[codes]
    return said


def sample(column: pd.Series, size: int = 400) -> pd.Series:
    """At most `size` of the cells that are not empty, spread over the column, in its order."""
    filled = column.dropna() if column.hasnans else column
    if len(filled) <= size:
        return filled
    return filled.iloc[np.sort(np.random.default_rng(0).choice(len(filled), size, replace=False))]


def row_number(column: pd.Series, row: int) -> int:
    """The row's number from 1: by the index, so that dropping rows renumbers none.

    An index called `row` holds a file's own row numbers.
    """
    label = column.index[row]
    if not isinstance(label, int | np.integer):
        return row + 1
    return int(label) + (column.index.name != "row")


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
    """A complaint about one of a column's distinct values. `placing` puts the cell for `{cell}`."""

    def __init__(self, code: int | np.integer, message: str) -> None:
        self.code, self.message = int(code), message


@contextmanager
def placing(column: pd.Series, codes: Ints) -> Iterator[None]:
    """Turn a `CellError` into an `InputError` that names the first row with the value."""
    try:
        yield
    except CellError as error:
        first = int(np.argmax(codes == error.code))
        raise InputError(error.message.replace("{cell}", cell(column, first))) from None
