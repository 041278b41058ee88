"""From cells to typed columns. A column that is not wholly numbers stays text, for its user to refuse or accept."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools
from kernelcast.core.errors import InputError
from kernelcast.io.grid import NUMBER, WORD, Grid, as_series, nulled, spread
from kernelcast.io.table import Table
from kernelcast.tables.cells import TEXT, cell, composed, matches
from kernelcast.tables.frames import folded
from kernelcast.tables.numbers import decimal_mark, to_numbers
from kernelcast.tables.roles import CODE_NAME

_LONG_CODE = r"^\d{16,}$"  # a float would lose its last digits
_ISO = r"^\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?$"
_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


def to_frame(table: Table, text: Collection[str], decimal: str | None, separator: str | None) -> pd.DataFrame:
    """The table with its types. `separator` is that of a text file, and None for a worksheet."""
    grid, spelled = table.grid, {folded(name) for name in text}
    as_text = [j < table.labels or folded(name) in spelled for j, name in enumerate(table.names)]
    figures = ~(grid.kinds == WORD).any(axis=1) & (grid.kinds == NUMBER).any(axis=1) & ~np.array(as_text)
    measured = [j for j in np.flatnonzero(figures).tolist() if j != table.time]
    usual = decimal or _shown_mark(grid, measured)
    columns = {}
    for j, name in enumerate(table.names):
        column = None
        if figures[j] and not has_leading_zeros(grid.columns[j]):
            column = _integers(grid.columns[j], grid.kinds[j] == NUMBER)
            dated = j == table.time and matches(grid.columns[j][:100], r"\d\D").any()
            if column is None and not dated and not CODE_NAME.search(folded(name)):
                column = _numbers(table, j, decimal, usual, separator)
        elif not as_text[j]:
            column = _other_types(grid, j)
        if column is None and grid.numbers is not None and (j == table.time or not as_text[j]):
            column = _dates(grid.columns[j])
        columns[name] = _text(grid, j, as_text[j]) if column is None else column
    return pd.DataFrame(columns, copy=False)


def _written(grid: Grid, j: int) -> Bools:
    """The numbers that are text."""
    written = grid.kinds[j] == NUMBER
    return written if grid.numbers is None else written & np.isnan(grid.numbers[j])


def _shown_mark(grid: Grid, columns: list[int]) -> str | None:
    """The decimal mark that a sample of the columns shows."""
    rows = spread(len(grid))
    cells = [grid.columns[j].take(rows[_written(grid, j)[rows]]) for j in columns[:200]]
    marked = pa.concat_arrays([pa.array([], TEXT), *cells])
    return decimal_mark(as_series(marked.filter(matches(marked, "[.,]"))))


def has_leading_zeros(cells: pa.Array) -> bool:
    """Whether a cell starts as 007 does, which only a code would."""
    return bool(matches(cells.filter(pc.starts_with(cells, "0")), r"^0[\dxX][^.,]*$").any())


def _cast(cells: pa.Array, kind: pa.DataType) -> np.ndarray | None:
    """A sample goes first, as Arrow is slow to fail."""
    try:
        cells.take(spread(len(cells))).cast(kind)
        return cells.cast(kind).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def _integers(cells: pa.Array, numeric: Bools) -> np.ndarray | None:
    return _cast(cells, pa.int64()) if numeric.all() else None


def _numbers(
    table: Table, j: int, decimal: str | None, usual: str | None, separator: str | None
) -> np.ndarray | None:
    """The column as floats, in its own style, or else in the file's `usual` one."""
    grid = table.grid
    written = _written(grid, j)
    cells = grid.columns[j] if written.all() else grid.columns[j].filter(written)
    values = np.full(len(grid), np.nan) if grid.numbers is None else grid.numbers[j].copy()
    if matches(cells.take(spread(len(cells))), _LONG_CODE).any():
        return None
    pointed = usual == "." or (usual is None and separator == ",")
    if pointed and (plain := _cast(cells, pa.float64())) is not None:
        values[written] = plain
        return values
    column = as_series(cells).set_axis(pd.Index(grid.rows[written], name="row")).rename(table.names[j])
    mark = decimal or decimal_mark(column) or usual or ("." if separator == "," else None)
    if mark is None and separator == ";" and (unclear := matches(cells, _THOUSANDS)).any():
        raise InputError(
            f"The point of {cell(column, int(unclear.argmax()))} may mark thousands or decimals. "
            "Give --decimal , for thousands or --decimal . for decimals (in Python, decimal=)."
        )
    try:
        values[written] = to_numbers(column, mark)
    except InputError:
        return None
    return values


def _other_types(grid: Grid, j: int) -> np.ndarray | None:
    """Nothing but missing values, or truth values."""
    cells = grid.columns[j]
    if not grid.kinds[j].any():
        return np.full(len(grid), np.nan)
    if cells[0].as_py().lower() in ("true", "false") and matches(cells, "(?i)^(?:true|false)$").all():
        return matches(cells, "(?i)true")
    return None


def _dates(cells: pa.Array) -> np.ndarray | None:
    """A worksheet's dates."""
    if not matches(cells, _ISO + "|^$").all():
        return None
    return _cast(nulled(cells), pa.timestamp("us"))


def _text(grid: Grid, j: int, wholly: bool) -> pd.Series:
    """Text, with accents in one form. A worksheet's numbers among it stay numbers, unless it is `wholly` text."""
    column = as_series(nulled(composed(grid.columns[j], "NFC")))
    if grid.numbers is None or wholly or not (grid.numbers[j] % 1 > 0).any():
        return column
    return column.astype(object).where(np.isnan(grid.numbers[j]), grid.numbers[j])
