"""A large CSV with nothing to tidy, typed by Arrow in one pass.

The two ends of the text are read in the general way. If Arrow alone makes the same table of them, it reads the
whole; and whatever it then meets that the ends did not show sends the whole the general way too.
"""

import unicodedata
from collections.abc import Callable
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kernelcast.core.errors import InputError
from kernelcast.core.notes import muted
from kernelcast.io.columns import has_leading_zeros
from kernelcast.io.delimited import find_separator
from kernelcast.io.grid import PADDING, TEXT, as_series
from kernelcast.io.timeline import estimated, ranks
from kernelcast.tables.cells import matches

END = 2**15  # characters at each end
_MARKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", ".", "..", "-"]


def read_clean(text: str, general: Callable[[str], pd.DataFrame]) -> pd.DataFrame | None:
    """What `general` would make of the text, or None if that is not certain."""
    if len(text) < 8 * END:
        return None
    ends = text[: text.rfind("\n", 0, END) + 1] + text[text.find("\n", len(text) - END) + 1 :]
    if len(ends) > 2 * END:
        return None
    separator = find_separator(ends)
    with suppress(InputError):
        with muted():
            model = general(ends)
        if model.select_dtypes("number").empty or text[:END].partition("\n")[0].replace('"', "").strip() != separator.join(model.columns):
            return None
        for mark in ".,":
            if (sample := _typed(ends, model, separator, mark)) is not None and sample.equals(model):
                return _typed(text, model, separator, mark)
    return None


def _typed(text: str, model: pd.DataFrame, separator: str, mark: str) -> pd.DataFrame | None:
    """The text with the model's columns and types. Whole numbers come as text first, as 007 would pass for one."""
    kinds = {"f": pa.float64(), "b": pa.bool_()}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=list(model.columns), skip_rows=1),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(
                column_types={name: kinds.get(dtype.kind, TEXT) for name, dtype in model.dtypes.items()},
                null_values=_MARKS,
                decimal_point=mark,
                check_utf8=False,
            ),
        )
        columns = {name: _column(table[name], model[name]) for name in model.columns}
    except pa.ArrowInvalid:
        return None
    if any(column is None for column in columns.values()):
        return None
    frame = pd.DataFrame(columns, copy=False)
    return None if all(column.hasnans for _, column in frame.items()) else frame  # a row may be wholly empty


def _column(cells: pa.ChunkedArray, model: pd.Series) -> pd.Series | None:
    kind = model.dtype.kind
    if kind in "fb":
        return None if kind == "b" and cells.null_count else cells.to_pandas()
    if kind == "i":
        return None if any(map(has_leading_zeros, cells.chunks)) else cells.cast(pa.int64()).to_pandas()
    words = cells.unique()
    odd = words.filter(matches(words, f"^[{PADDING}]|[{PADDING}]$|\n|[^ -~]")).to_pylist()
    if any("\n" in word or word != unicodedata.normalize("NFC", word.strip(PADDING)) for word in odd):
        return None
    if ranks(pa.array(model.dropna()[:20].tolist(), TEXT)).any():
        rank = ranks(words)
        if rank.min() != rank.max() or estimated(words).any():
            return None
    if pc.any(pc.equal(words, "")).as_py():
        return as_series(pc.if_else(pc.equal(cells, ""), None, cells)) if model.hasnans else None
    return as_series(cells)
