"""The one way in for tables."""

import gzip
import os
import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow as pa

from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.limits import MAX_UNPACKED_BYTES
from kernelcast.core.notes import note
from kernelcast.io.across import continued
from kernelcast.io.blocks import Block, find_blocks
from kernelcast.io.clean import read_clean
from kernelcast.io.columns import to_frame
from kernelcast.io.delimited import decode, split_text
from kernelcast.io.disk import PathLike, check_unpacked, naming, reading
from kernelcast.io.grid import Grid
from kernelcast.io.joining import stack, with_names
from kernelcast.io.layout import lay_out
from kernelcast.io.typed import read_json, read_parquet
from kernelcast.io.workbook import OLE, ZIP, Workbook
from kernelcast.tables.numbers import check_decimal

_DOMINANT = 10  # a table with this many times the numbers of all others is the one meant


@dataclass(frozen=True)
class _Request:
    sheet: str | None
    rows: tuple[int, float] | None
    text: Collection[str]
    decimal: str | None
    cases: bool
    time: str | None
    values: Sequence[str]


def read_table(
    path: PathLike | Sequence[PathLike],
    sheet: str | None = None,
    rows: str | None = None,
    text: Collection[str] = (),
    decimal: str | None = None,
    *,
    cases: bool = False,
    time: str | None = None,
    values: Sequence[str] = (),
) -> pd.DataFrame:
    """A tidy table from a CSV, TSV, xlsx, xls, ods, Parquet or JSON file, or from several with the same columns.

    Whatever is left out or reshaped is named in a note. Periods across the columns come back long: the columns
    that name the series, `period` and `value`.

    Args:
        path: A file, a folder of Parquet files, or a list of those. Text may be packed with gzip.
        sheet: A worksheet's name or number, or several with commas between them.
        rows: `A:B`, the first and last row to read, as the file numbers them.
        text: Columns to keep as spelled, such as ids.
        decimal: `.` or `,`, where the cells do not show it.
        cases: Whether rows are cases, not periods. They are then never reshaped or dropped for their dates.
        time: With periods across the columns, the name to give them.
        values: With periods across the columns, the columns wanted: rows of these names become columns.
    """
    check_decimal(decimal)
    paths = [Path(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise InputError("No file was given.")
    text = [text] if isinstance(text, str) else text
    request = _Request(
        None if sheet is None else str(sheet), _row_range(rows), text, decimal, cases, time, values
    )
    return stack([(str(one), _read(one, request)) for one in paths])


def _row_range(rows: str | None) -> tuple[int, float] | None:
    if rows is None:
        return None
    match = re.fullmatch(r" *(\d{0,12}) *[:-] *(\d{0,12}) *", str(rows))
    if not match or int(match[1] or 1) > float(match[2] or "inf"):
        raise InputError(
            f"The rows are {rows!r}; write the first and the last, as in {option('rows', '5:40')}."
        )
    return int(match[1] or 1), float(match[2] or "inf")


def _read(path: Path, request: _Request) -> pd.DataFrame:
    if path.is_dir():
        with naming(path):
            return _whole(read_parquet(path), request)
    with reading(path) as file, naming(path):
        # A pipe can be read only once, and Arrow's threads must not hold a file of Python's.
        source = pa.OSFile(os.fsencode(path)) if file.seekable() else pa.BufferReader(file.read())
        with source:
            return _read_file(source, request)


def _read_file(file: pa.NativeFile, request: _Request) -> pd.DataFrame:
    """The first bytes tell the format, as exports often call text `.xls`."""
    magic = file.read(4)
    file.seek(0)
    if magic in (ZIP, OLE):
        return _read_workbook(Workbook(BytesIO(file.read())), request)
    if magic == b"PAR1":
        return _whole(read_parquet(file), request)
    if magic[:2] == b"\x1f\x8b":
        file = pa.BufferReader(_gunzip(file))
    general = partial(_read_text, request=request)
    clean = None if request.rows else read_clean(file, general)
    return general(decode(file.read_at(file.size(), 0))) if clean is None else clean


def _read_text(text: str, request: _Request) -> pd.DataFrame:
    if re.match(r'\s*(?:\[\s*[{\]]|\{\s*")', text):
        return _whole(read_json(text), request)
    if request.sheet is not None:
        raise InputError(f"It is text, and has no sheets. Leave out {option('sheet')}.")
    grid, separator = split_text(text)
    return _frame(_blocks(grid, request), request, separator)


def _gunzip(file: pa.NativeFile) -> bytes:
    try:
        with gzip.GzipFile(fileobj=file) as packed:
            check_unpacked(packed.seek(MAX_UNPACKED_BYTES + 1))  # counts the bytes without keeping them
            packed.seek(0)
            return packed.read()
    except (OSError, EOFError, zlib.error):
        raise InputError("It is a gzip file that is damaged or cut short.") from None


def _whole(frame: pd.DataFrame, request: _Request) -> pd.DataFrame:
    if request.sheet is not None or request.rows is not None:
        raise InputError("It holds one table, so --sheet and --rows do not apply.")
    return frame


def _read_workbook(book: Workbook, request: _Request) -> pd.DataFrame:
    names = book.visible if request.sheet is None else book.find(request.sheet)
    sheets = {name: _blocks(book.grid(name), request) for name in names}
    if request.sheet is None and len(names) > 1:
        sizes = {name: sum(block.size for block in blocks) for name, blocks in sheets.items() if blocks}
        names = [name for name, size in sizes.items() if size * _DOMINANT >= max(sizes.values())] or names[:1]
        if len(names) > 1:
            raise InputError(
                f"Several sheets hold tables: {listing(names, 30)}. Choose with {option('sheet')}."
            )
        note(
            f"Read the sheet {names[0]!r}, and not {listing(repr(name) for name in sheets if name != names[0])}."
        )
    if not names:
        raise InputError("It has no worksheet.")
    return stack([(f"sheet {name!r}", _frame(sheets[name], request, None)) for name in names])


def _blocks(grid: Grid, request: _Request) -> list[Block]:
    """The tables within the rows asked for. Rows that start under a header keep it."""
    if request.rows is None:
        return find_blocks(grid)
    first, last = request.rows
    blocks = find_blocks(grid.keep((grid.rows >= first) & (grid.rows <= last)).compact())
    if blocks and not len(blocks[0].above):
        for wider in find_blocks(grid.keep(grid.rows <= blocks[0].body.rows[-1]).compact())[-1:]:
            blocks[0] = replace(wider, body=wider.body.keep(wider.body.rows >= first))
    return [block for block in blocks if len(block.body)]


def _frame(blocks: list[Block], request: _Request, separator: str | None) -> pd.DataFrame:
    if not blocks:
        raise InputError("There are no rows of data in it" + (" within those rows." if request.rows else "."))
    largest = max(blocks, key=lambda block: block.size)
    rivals = [block for block in blocks if block.size * _DOMINANT >= largest.size]
    if small := listing(block.span() for block in blocks if block.size * _DOMINANT < largest.size):
        note(f"Read the table in rows {largest.span()}, and not the smaller in rows {small}.", warning=True)
    if len(rivals) > 1 and not continued(rivals):
        spans = listing(f"{block.span()} ({block.title()[:40]!r})" for block in rivals)
        raise InputError(
            f"It holds several tables, in rows {spans}. Choose with {option('rows', largest.span())}."
        )
    tables = [
        lay_out(block, cases=request.cases, keep_estimates=request.rows is not None) for block in rivals
    ]
    frames = [to_frame(table, request.text, request.decimal, separator) for table in tables]
    frame = stack([(f"rows {block.span()}", frame) for block, frame in zip(rivals, frames, strict=True)])
    labels = tables[0].labels
    return with_names(frame, labels, request.time, request.values, request.text) if labels else frame
