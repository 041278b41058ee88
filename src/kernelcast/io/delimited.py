"""Text with separators, as a grid."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from io import StringIO
from itertools import islice, zip_longest

import chardetng_py
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import webencodings

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError
from kernelcast.core.limits import MAX_CELLS
from kernelcast.io.grid import Grid, check_width
from kernelcast.tables.cells import TEXT

_SEPARATORS = "\t;|,"
_HEAD = 2**20
_FIGURE = re.compile(r"[-+(]?\d[\d.,/' -]*\)?")
_GAP = re.compile(" {2,}")
_ALIGNED = re.compile(r"[\w.+/#-]+")

Lines = list[list[str]]


def decode(data: bytes) -> str:
    """The text, in the encoding that its mark or its bytes show."""
    return webencodings.decode(data, chardetng_py.detect(data, allow_utf8=True))[0]


def split_text(text: str) -> tuple[Grid, str]:
    """The grid and its separator."""
    head = text[:_HEAD]
    if head.count("\0") > len(head) / 5 or len(re.findall(r"[\x01-\x08]", head)) > len(head) / 100:
        raise InputError(
            "It is not a table in any form that can be read. Save it as CSV in UTF-8, or as xlsx."
        )
    if re.match(r"\s*<(\?xml|!doctype|html|table)", head, re.IGNORECASE):
        raise InputError("It is a web page or XML, not a table. Open it and save it as CSV or xlsx.")
    try:
        if _is_aligned(head):
            text = _GAP.sub("\t", "\n".join(line.strip() for line in text.splitlines()))
            head = text[:_HEAD]
        separator = find_separator(head)
        sample = _sample(head, separator)
        spaced = any(cell.startswith(' "') for line in _sample(head, separator, False) for cell in line)
        if spaced or separator == " ":  # Arrow cannot skip spaces after a separator
            columns, fields = _columns(list(_lines(text, separator)))
        else:
            columns, fields = _split_fast(text, separator, _usual_width(sample)[0])
    except (csv.Error, pa.ArrowInvalid):
        raise InputError('A field is too long to read: probably a quote (") is never closed.') from None
    if '"' in text:
        _check_quotes(columns, separator, _usual_width(sample)[0])
    return Grid.of(columns, 1, fields=fields), separator


def _is_aligned(head: str) -> bool:
    """Whether most lines are figures, as many in each, that only runs of spaces set apart."""
    lines = [line.strip() for line in islice(StringIO(head, newline=None), 200) if line.strip()]
    rows = [_GAP.split(line) for line in lines if line[0].isdecimal()]
    widths = {len(row) if all(map(_ALIGNED.fullmatch, row)) else 1 for row in rows}
    return 2 * len(rows) > len(lines) and len(widths) == 1 and widths != {1}


def _lines(text: str, separator: str, skip_spaces: bool = True) -> Iterable[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=skip_spaces)


def _sample(head: str, separator: str, skip_spaces: bool = True) -> Lines:
    lines: Lines = []
    with suppress(csv.Error):  # a very long line, split by a separator that is not its own
        lines.extend(islice(filter(None, _lines(head, separator, skip_spaces)), 200))
    return lines


def _usual_width(lines: Lines) -> tuple[int, int]:
    """The commonest number of fields above one, and how many lines have it."""
    widths = Counter(len(line) for line in lines if len(line) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def find_separator(head: str) -> str:
    """The one that gives the most lines of one width, and the most cells that are figures."""
    if stated := re.match(r'"?sep=(.)', head):
        return stated[1] if stated[1] in _SEPARATORS else ","

    def merit(separator: str) -> float:
        lines = _sample(head, separator)
        width, count = _usual_width(lines)
        cells = [cell.strip() for line in lines if len(line) == width for cell in line[:50] if cell]
        figures = sum(bool(_FIGURE.fullmatch(cell[:40])) for cell in cells) / max(1, len(cells))
        others = sum("\t" in cell or ";" in cell or cell.endswith('"') for cell in cells) / max(1, len(cells))
        return count / len(lines) * (2 + figures - others) * (0.8 if separator == "," else 1) if count else 0

    best = max(_SEPARATORS, key=merit)
    if merit(best):
        return best
    lines = _sample(head, " ")
    return " " if lines and _usual_width(lines)[1] == len(lines) else ","


def _split_fast(text: str, separator: str, width: int) -> tuple[list[pa.Array], Ints]:
    """Arrow splits the lines of the usual width, and the csv module the others."""
    check_width(width)
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode() or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )
    usual, n = len(table), len(table) + len(odd)
    fields = np.full(n, width, np.int16)
    if not odd:
        return [column.combine_chunks() for column in table.columns], fields
    places = np.fromiter(odd, np.int64)
    lines = list(csv.reader(odd.values(), delimiter=separator))
    extra, fields[places] = _columns(lines, n, len(text))
    order = np.empty(n, np.int64)
    order[np.delete(np.arange(n), places)], order[places] = np.arange(usual), np.arange(usual, n)
    blank = pa.repeat(pa.scalar("", TEXT), n)
    return [
        pa.concat_arrays(
            [*(ours.chunks if ours else [blank[:usual]]), blank[usual:] if more is None else more]
        ).take(order)
        for ours, more in zip_longest(table.columns, extra)
    ], fields


def _columns(lines: Lines, height: int = 0, characters: int = 0) -> tuple[list[pa.Array], Ints]:
    """Lines of any widths as columns, and the widths. They are among `height` lines of so many characters."""
    fields = np.array([len(line) for line in lines])
    width = int(fields.max())
    check_width(width)
    if width * max(height, len(lines)) > MAX_CELLS + max(characters, fields.sum()):
        raise InputError(f"One line has {width:,} fields, far more than the others.")
    return [pa.array(column, TEXT) for column in zip_longest(*lines, fillvalue="")], fields


def _check_quotes(columns: list[pa.Array], separator: str, width: int) -> None:
    """A quote that is never closed turns the rows after it into one cell."""
    for column in columns:
        broken = pc.and_(pc.match_substring(column, "\n"), pc.match_substring(column, separator))
        for i in np.flatnonzero(broken):
            lines = column[i].as_py().split("\n")
            swallowed = filter(None, lines[1 : None if i == len(column) - 1 else -1])
            inner = [line.count(separator) == width - 1 for line in swallowed]
            if 2 * sum(inner) > len(inner):
                raise InputError(f'The quote (") before {lines[0][:30]!r} in row {i + 1} is never closed.')
