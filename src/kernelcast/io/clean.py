"""A large CSV with nothing to tidy, typed by Arrow in one pass.

The two ends of the file are read in the general way. If Arrow alone makes the same table of them, it reads the
whole; and whatever it then meets that the ends did not show sends the whole the general way too.
"""

import unicodedata
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kernelcast.core.errors import InputError
from kernelcast.core.notes import muted
from kernelcast.io.columns import has_leading_zeros
from kernelcast.io.delimited import decode, find_separator
from kernelcast.io.grid import PADDING, TEXT, as_series
from kernelcast.io.timeline import estimated, ranks
from kernelcast.tables.cells import matches

END = 2**15  # bytes at each end
_MARKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", ".", "..", "-"]


def read_clean(file: pa.NativeFile, general: Callable[[str], pd.DataFrame]) -> pd.DataFrame | None:
    """What `general` would make of the file's text, or None if that is not certain."""
    if file.size() < 8 * END:
        return None
    ends = (
        file.read_at(END, 0).rpartition(b"\n")[0]
        + b"\n"
        + file.read_at(END, file.size() - END).partition(b"\n")[2]
    )
    text = decode(ends)
    try:
        with muted():
            model = general(text)
    except InputError:
        return None
    separator, header = find_separator(text), text.partition("\n")[0].replace('"', "").strip()
    if model.select_dtypes("number").empty or header != separator.join(model.columns):
        return None
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text)
    for mark in ".,":
        if (sample := _typed(pa.BufferReader(ends), model, parsing, mark)) is not None and sample.equals(
            model
        ):
            file.seek(0)
            return _typed(file, model, parsing, mark)
    return None


def _typed(
    file: pa.NativeFile, model: pd.DataFrame, parsing: pyarrow.csv.ParseOptions, mark: str
) -> pd.DataFrame | None:
    """The file with the model's columns and types. Whole numbers come as text first, as 007 would pass for one."""
    coded = pa.dictionary(pa.int32(), TEXT)
    types = {
        name: {"f": pa.float64(), "b": pa.bool_()}.get(dtype.kind, coded)
        for name, dtype in model.dtypes.items()
    }
    try:
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=1),
            parsing,
            pyarrow.csv.ConvertOptions(column_types=types, null_values=_MARKS, decimal_point=mark),
        )
        columns = {name: _column(table[name], model[name]) for name in types}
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
    coded = cells.combine_chunks()
    words = coded.dictionary
    if kind == "i":
        return (
            None
            if has_leading_zeros(words)
            else pd.Series(words.cast(pa.int64()).to_numpy()[coded.indices], copy=False)
        )
    odd = words.filter(matches(words, f"^[{PADDING}]|[{PADDING}]$|\n|[^ -~]")).to_pylist()
    if any("\n" in word or word != unicodedata.normalize("NFC", word.strip(PADDING)) for word in odd):
        return None
    if ranks(pa.array(model.dropna()[:20].tolist(), TEXT)).any():
        rank = ranks(words)
        if rank.min() != rank.max() or estimated(words).any():
            return None
    words = pc.if_else(pc.equal(words, ""), None, words)
    return None if words.null_count and not model.hasnans else as_series(words.take(coded.indices))
