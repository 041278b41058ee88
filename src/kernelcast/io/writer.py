"""Tables and text to disk, whole or not at all."""

import codecs
import datetime as dt
import json
import os
import re
from collections.abc import Callable, Collection, Iterable
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.io.disk import PathLike, replacing
from kernelcast.tables.cells import TEXT, as_arrow, distinct, matches

TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet", ".json")
SHEET_ROWS = 1_048_575  # under the header
_CSV_ROWS = 2**17  # written at once
_CELL_CHARACTERS = 32_767
_CELL_DIGITS = 15  # a longer id is written as text
_FIRST_SHEET_DAY = pd.Timestamp("1900-03-01")  # spreadsheets disagree about earlier dates
# A sign before a plain number, or with nothing after it, starts no formula.
_FORMULA = re.compile(r"\s*(?![+-][\d.,]*(?:\d[eE][+-]?\d+)?%?\Z)[=+\-@].", re.DOTALL)
_ESCAPES: list[tuple[str, Callable[[str], str]]] = [
    (r"^\s*[=+\-@]", lambda text: "'" * bool(_FORMULA.match(text)) + text),
    (r'[,"\r\n]', lambda text: '"' + text.replace('"', '""') + '"'),
]


def check_output(
    path: PathLike,
    inputs: Iterable[PathLike | None],
    suffixes: Collection[str] | None = TABLE_SUFFIXES,
) -> None:
    """Refuse, before any work, an output that could not be written or would replace one of `inputs`.

    `suffixes` are the extensions allowed; None allows any.
    """
    path = Path(path)
    if suffixes is not None:
        _check_suffix(path, suffixes)
    target = Path(os.path.realpath(path))
    exists = os.access(target, os.F_OK)
    for source in (Path(source) for source in inputs if source is not None and os.access(source, os.F_OK)):
        if exists and target.samefile(source):
            raise InputError(f"{path} is also an input, and would be overwritten. Choose another name.")
        if source.is_dir() and target.suffix == ".parquet" and source.resolve() in target.parents:
            raise InputError(f"{path} would become part of the input {source}. Choose another folder.")
    if not os.access(target.parent, os.F_OK) or not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if exists and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device, not a file.")
    if not os.access(target.parent, os.W_OK) or (exists and not os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write `table`, without its index, as CSV, xlsx, Parquet or JSON, by the extension of `path`."""
    path = Path(path)
    _check_suffix(path, TABLE_SUFFIXES)
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(f"The result has two columns called {table.columns[table.columns.duplicated()][0]}.")
    with replacing(path) as file:
        _WRITERS[path.suffix.lower()](table, file)


def write_text(text: str, path: PathLike) -> None:
    """Write `text` as UTF-8."""
    with replacing(Path(path)) as file:
        file.write(text.encode())


def _check_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {path}: end its name with {listing(suffixes)}.")


def _write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Arrow's own writer puts all text in quotes, so the lines are joined here."""
    header = _fields(pd.Series(table.columns, dtype=object))
    columns = [_fields(column) for _, column in table.items()]
    if not all(pc.all(pc.string_is_ascii(cells), min_count=0).as_py() for cells in (header, *columns)):
        file.write(codecs.BOM_UTF8)  # Excel needs it to show accents
    file.write(",".join(header.to_pylist()).encode() + b"\n")
    comma, newline, nothing = (pa.scalar(text, TEXT) for text in (",", "\n", '""' * (len(columns) == 1)))
    for start in range(0, len(table) if columns else 0, _CSV_ROWS):
        block = [cells[start : start + _CSV_ROWS].fill_null(nothing) for cells in columns]
        lines = pc.binary_join_element_wise(*block, comma)
        file.write(
            pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), newline)[0].as_buffer()
        )
        file.write(b"\n")


def _fields(column: pd.Series) -> pa.Array:
    """A column as CSV fields, null where it is missing. Each distinct text is formatted once."""
    if column.dtype.kind in "iuf" and isinstance(column.dtype, np.dtype):
        numbers = column.to_numpy()
        text = pa.array(numbers, from_pandas=True).cast(TEXT)
        # Arrow gives large floats an exponent too soon.
        if column.dtype.kind == "f" and (large := np.abs(numbers) >= 1e10).any():
            text = pc.replace_with_mask(text, large, pa.array(map(str, numbers[large]), TEXT))
        return text
    codes, values = distinct(column)
    text = as_arrow(values if values.inferred_type == "string" else values.astype(str))
    for pattern, changed in _ESCAPES:
        if (found := matches(text, pattern)).any():
            text = pc.replace_with_mask(
                text, found, pa.array(map(changed, text.filter(found).to_pylist()), TEXT)
            )
    return text.take(pa.array(codes, mask=codes < 0))


def _write_parquet(table: pd.DataFrame, file: BinaryIO) -> None:
    mixed = [name for name in table if infer_dtype(table[name]) in ("mixed", "mixed-integer")]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(file, index=False)


def _write_json(table: pd.DataFrame, file: BinaryIO) -> None:
    names = list(table.columns)
    columns = [_values(table[name], dates=False) for name in names]
    records = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    file.write(json.dumps(records, ensure_ascii=False, default=_plain).encode() + b"\n")


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def _values(column: pd.Series, dates: bool) -> list[Any]:
    """Python values, None where missing. Times become ISO text, unless `dates` and a worksheet can hold them."""
    missing = column.isna()
    if column.dtype.kind == "M" or infer_dtype(column) == "date":
        zoned = getattr(column.dtype, "tz", None) is not None
        if zoned or not dates or pd.Timestamp(column.dropna().min()) < _FIRST_SHEET_DAY:
            column = column.astype(str).str.replace(" ", "T")
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.astype(str)
    elif column.dtype.kind == "f":
        missing |= np.isinf(column)
    return column.astype(object).where(~missing, None).tolist()


def _write_xlsx(table: pd.DataFrame, file: BinaryIO) -> None:
    import xlsxwriter

    if len(table) > SHEET_ROWS:
        note(
            f"{len(table):,} rows do not fit on one worksheet, so the workbook has {-(-len(table) // SHEET_ROWS)}."
        )
    packed = BytesIO()
    book = xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True})
    bold = book.add_format({"bold": True})
    day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
    for start in range(0, max(1, len(table)), SHEET_ROWS):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        columns = [
            _values(column.iloc[start : start + SHEET_ROWS], dates=True) for _, column in table.items()
        ]
        styles = [moment if any(map(_has_time, values)) else day for values in columns]
        for j, name in enumerate(table.columns):
            widest = max(len(str(value)) for value in [name, *columns[j][:100]])
            sheet.set_column(j, j, min(max(widest, 10), 50) + 2)
            sheet.write_string(0, j, name, bold)
        for i, row in enumerate(zip(*columns, strict=True), start=1):
            for j, value in enumerate(row):
                if type(value) is float:
                    sheet.write_number(i, j, value)
                elif value is not None:
                    _write_cell(sheet, i, j, value, styles[j])
    book.close()
    file.write(packed.getbuffer())


def _has_time(value: object) -> bool:
    return isinstance(value, dt.datetime) and value.time() != dt.time()


def _write_cell(sheet: Any, i: int, j: int, value: object, date_style: object) -> None:
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(i, j, value)
    elif isinstance(value, int | np.number) and abs(float(value)) < 10**_CELL_DIGITS:
        sheet.write_number(i, j, value)
    elif isinstance(value, dt.date):
        sheet.write_datetime(i, j, value, date_style)
    elif len(text := str(value)) <= _CELL_CHARACTERS:
        sheet.write_string(i, j, text)
    else:
        raise InputError(f"The text {text[:20]!r}... is too long for a worksheet's cell. Write CSV instead.")


_WRITERS: dict[str, Callable[[pd.DataFrame, BinaryIO], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
    ".json": _write_json,
}
