"""The sheets of an xlsx, xls or ods workbook, as grids."""

import datetime as dt
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from kernelcast.core.errors import InputError, listing
from kernelcast.core.limits import MAX_CELLS
from kernelcast.io.disk import check_archive
from kernelcast.io.grid import Grid, check_width
from kernelcast.tables.cells import TEXT
from kernelcast.tables.frames import folded

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how the files begin
_DECLARED = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_WITH_VALUE = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
_TOO_LARGE = (
    f"A sheet spans more than the limit of {MAX_CELLS:,} cells. "
    "Delete any stray cell far from the table, or save the table as CSV."
)


class Workbook:
    """An open workbook."""

    def __init__(self, file: BinaryIO) -> None:
        with _refusing():
            self._has_merges = True
            if file.read(4) == ZIP:
                with zipfile.ZipFile(file) as archive:
                    _check_size(archive)
                    self._has_merges = "content.xml" not in archive.namelist()  # ods
            file.seek(0)
            self._book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def find(self, wanted: str) -> list[str]:
        """The sheets meant by a name, a number from 1, or several of those with commas between them."""
        matches = [name for name in self.names if folded(name) == folded(wanted)]
        if matches:
            return [wanted] if wanted in matches else matches[:1]
        if "," in wanted:
            return [name for part in wanted.split(",") for name in self.find(part)]
        if wanted in map(str, range(1, len(self.names) + 1)):
            return [self.names[int(wanted) - 1]]
        raise InputError(f"There is no sheet {wanted!r}. The sheets are: {listing(self.names, 30)}.")

    def grid(self, name: str) -> Grid:
        """One sheet. Text that is merged over several rows stands in each of them."""
        with _refusing():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self._has_merges)
            check_width(sheet.width)
            if sheet.width * sheet.height > MAX_CELLS:
                raise InputError(_TOO_LARGE)
            cells = np.array(sheet.to_python(), object).reshape(sheet.height, sheet.width).T
        top, left = sheet.start or (0, 0)
        for (first, column), (last, _) in sheet.merged_cell_ranges if self._has_merges else ():
            run = cells[column - left : column - left + 1, first - top : last - top + 1]
            if run.size and first >= top and isinstance(run[0, 0], str | dt.date):
                run[0] = run[0, 0]
        numbers = np.array([[x if type(x) in (int, float) else np.nan for x in column] for column in cells])
        columns = [pa.array(map(_text, column), TEXT) for column in cells]
        return Grid.of(columns, top + 1, numbers.reshape(cells.shape))


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)


@contextmanager
def _refusing() -> Iterator[None]:
    """Turn the libraries' errors into ours."""
    try:
        yield
    except PasswordError:
        raise InputError("The workbook has a password. Save it without one.") from None
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        UnicodeError,
    ) as error:
        if "limit exceeded" in str(error):
            raise InputError(_TOO_LARGE) from None
        raise InputError(
            f"It is damaged, or is no workbook ({error}). If it is a zip file, unpack it."
        ) from None


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse a sheet before its cells are allocated. What it declares may count cells that hold only a style."""
    check_archive(archive)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as member:
                chunk = member.read(2**22)
                if _area(_DECLARED.findall(chunk, 0, 4096)) <= MAX_CELLS:
                    continue
                corner = (b"A", b"1")
                while chunk:
                    corner = _corner([corner, *_WITH_VALUE.findall(chunk)])
                    if _area([corner]) > MAX_CELLS:
                        raise InputError(_TOO_LARGE)
                    chunk = member.read(2**22)


def _corner(cells: list[tuple[bytes, bytes]]) -> tuple[bytes, bytes]:
    """The last column and the last row among cells such as (AB, 12)."""
    columns, rows = zip(*cells, strict=True)
    return max(set(columns), key=lambda letters: (len(letters), letters)), max(rows, key=int)


def _area(corners: list[tuple[bytes, bytes]]) -> int:
    """The cells from A1 to the corner, if there is one."""
    return sum(
        int(row) * sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        for letters, row in corners
    )
