"""A large CSV with nothing to tidy, typed by Arrow in one pass.

The two ends of the file are read in the general way. If Arrow alone makes the same table of them, it reads the
whole; and whatever it then meets that the ends did not show sends the whole the general way too.
"""

import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kernelcast.core.errors import InputError
from kernelcast.core.notes import muted
from kernelcast.io.columns import has_leading_zeros
from kernelcast.io.delimited import decode, find_separator
from kernelcast.io.grid import PADDING, as_series, lengths, nulled
from kernelcast.io.timeline import estimated, ranks
from kernelcast.tables.cells import TEXT
from kernelcast.tables.utf8 import between_digits

END = 2**15  # bytes at each end
_POOL = pa.system_memory_pool()  # Arrow's own pool can spend longer on fresh pages than the parser does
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
        if model.equals(_typed(pa.BufferReader(ends), model, parsing, mark)):
            file.seek(0)
            return _typed(file, model, parsing, mark)
    return None


def _typed(
    file: pa.NativeFile, model: pd.DataFrame, parsing: pyarrow.csv.ParseOptions, mark: str
) -> pd.DataFrame | None:
    """The file with the model's columns and types."""
    types = {name: _arrow_type(column) for name, column in model.items()}
    try:
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=1),
            parsing,
            pyarrow.csv.ConvertOptions(column_types=types, null_values=_MARKS, decimal_point=mark),
            _POOL,
        )
        columns = {name: _column(table[name], model[name]) for name in types}
    except pa.ArrowInvalid:
        return None
    if any(column is None for column in columns.values()):
        return None
    frame = pd.DataFrame(columns, copy=False)
    return None if all(column.hasnans for _, column in frame.items()) else frame  # a row may be wholly empty


def _arrow_type(model: pd.Series) -> pa.DataType:
    """Whole numbers come as text, as 007 would pass for one. Text that recurs is coded, and checked once."""
    if model.dtype.kind in "fb":
        return pa.from_numpy_dtype(model.dtype)
    return TEXT if model.nunique() > 0.8 * len(model) else pa.dictionary(pa.int32(), TEXT)


def _column(chunks: pa.ChunkedArray, model: pd.Series) -> pd.Series | None:
    kind = model.dtype.kind
    if kind in "fb":
        return None if kind == "b" and chunks.null_count else chunks.to_pandas(_POOL)
    cells = chunks.combine_chunks(_POOL)
    coded = isinstance(cells, pa.DictionaryArray)
    words = cells.dictionary if coded else cells
    if kind == "i":
        if has_leading_zeros(words):
            return None
        numbers = words.cast(pa.int64()).to_numpy(zero_copy_only=False, writable=True)
        return pd.Series(numbers[cells.indices] if coded else numbers, copy=False)
    if not _is_tidy(words) or (
        ranks(pa.array(model.dropna()[:20].tolist(), TEXT)).any() and not _one_kind(words)
    ):
        return None
    words = nulled(words)
    if words.null_count and not model.hasnans:
        return None
    return as_series(pc.take(words, cells.indices, memory_pool=_POOL) if coded else words)


def _is_tidy(words: pa.Array) -> bool:
    """Whether no text has padding, a line break (which may be a stray quote's) or a loose accent."""
    if not np.array_equal(lengths(pc.ascii_trim_whitespace(words)), lengths(words)):
        return False
    odd = words.filter(pc.and_not(pc.invert(pc.ascii_is_printable(words)), pc.equal(words, ""))).to_pylist()
    return all("\n" not in word and word == unicodedata.normalize("NFC", word.strip(PADDING)) for word in odd)


def _one_kind(periods: pa.Array) -> bool:
    """Whether the periods are all of one length, with no label or estimate among them."""
    if not np.ptp(lengths(periods)) and between_digits(periods).all():
        return True
    return not np.ptp(ranks(periods)) and not estimated(periods).any()
