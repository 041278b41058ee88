"""The names of columns, from the rows above a table."""

import re
import unicodedata
from collections import Counter
from itertools import compress

import numpy as np
import pyarrow as pa

from kernelcast.core.arrays import Bools
from kernelcast.core.errors import listing
from kernelcast.core.notes import note
from kernelcast.io.grid import EMPTY, Grid
from kernelcast.io.timeline import carried
from kernelcast.tables.cells import TEXT, matches
from kernelcast.tables.frames import folded

Rows = list[list[str]]

_DEEPEST = 30  # rows of a header
_UNIT = (
    r"in|of|per|en|de|à|current|constant|prices?|thousands?|millions?|billions?|m|k|mn|bn|mio|mill|mrd|tsd|s"
    r"|milliers|millones|cent|percent(?:age)?|pct|prozent|anzahl|number|no|count|index|units?|pcs|pieces|persons"
    r"|kg|t|tonnes?|tons?|litres?|[kmg]wh|years|days|hours|euros?|eur|us|usd|gbp|chf|cny|jpy|dollars?|pounds"
    r"|yuan|[亿万千百]*[美]?[元円人吨]"
)
_UNITS = re.compile(rf"[(\[].*[)\]]|.*= ?100\)?|(?:(?:{_UNIT})\b|[\W_]|1?[ ,.]?000|(?<=0)s)*", re.IGNORECASE)
_OVER_TIME = re.compile(
    r"(?:(?:fiscal|time|observation|ref).)?(?:date|time|period|year|quarter|month|week|day|ds)s?"
)
_CODE = re.compile(r"(?:series[ _]?)?(?:id|code|key)|cdid|idbank|mnemonic|ticker")
_TITLE = re.compile(r"(?:series[ _]?)?(?:title|name|label|description)|libellé|titel")


def is_units(cells: list[str]) -> bool:
    """Whether the cells are units of measure: `EUR`, `in (%)`, `2015=100`, `-`."""
    filled = [cell[:60] for cell in cells if cell]
    return bool(filled) and sum(bool(_UNITS.fullmatch(cell)) for cell in filled) > 0.75 * len(filled)


def column_names(header: Rows, time: int | None, valued: Bools) -> list[str]:
    """A name for each column, "" where there is none.

    One row may name them all. Failing that, a column takes its lowest label and, if another has the same, the
    labels above that too. Units name a column only where nothing else tells it apart.
    """
    corner = time or 0
    named = [row for row in header if not _is_units_row(row, corner)] or header[:1]
    whole = [row for row in named if _names_all(row, corner)]
    if over_time := [row for row in whole if _OVER_TIME.fullmatch(folded(row[corner]))]:
        return over_time[-1]
    if time is not None and len(named) > 1 and (names := _from_attributes(named, time, valued)):
        return names
    if whole:
        return whole[-1]
    lowest = lowest_labels(named)
    counts = Counter(lowest)
    return [path if counts[name] > 1 else name for name, path in zip(lowest, paths(header), strict=True)]


def lowest_labels(header: Rows) -> list[str]:
    """Each column's last label, "" where there is none."""
    return [next(filter(None, reversed(labels)), "") for labels in zip(*header, strict=True)]


def paths(header: Rows) -> list[str]:
    """Each column's labels from the top down, joined. A label covers the empty cells to its right."""
    filled = [header[-1]]
    for row in reversed(header[:-1]):
        reach = carried(pa.array(row, TEXT)).to_pylist()
        filled.insert(
            0, [far if any(under) else own for own, far, *under in zip(row, reach, *filled, strict=True)]
        )
    return [" / ".join(dict.fromkeys(filter(None, labels))) for labels in zip(*filled, strict=True)]


def distinct_names(names: list[str]) -> list[str]:
    """The names, with `column 3` for a missing one and `sales (2)` for a second `sales`."""
    taken, result = set(names), []
    seen: Counter[str] = Counter()
    for j, name in enumerate(names, 1):
        new = name or f"column {j}"
        seen[new] += 1
        if seen[new] > 1 or (not name and new in taken):
            base = new
            while (new := f"{base} ({max(seen[base], 2)})") in taken:
                seen[base] += 1
        taken.add(new)
        result.append(new)
    if renamed := [new for new, name in zip(result, names, strict=True) if name and new != name]:
        note(f"Columns that repeat a name are called {listing(map(repr, renamed))}.", warning=True)
    return result


def _is_units_row(row: list[str], corner: int) -> bool:
    return not _OVER_TIME.fullmatch(folded(row[corner])) and is_units(row[:corner] + row[corner + 1 :])


def _names_all(row: list[str], corner: int) -> bool:
    """Whether the row names every column, the periods' aside, and no two alike."""
    others = row[:corner] + row[corner + 1 :]
    return all(others) and len(set(others)) == len(others)


def _from_attributes(header: Rows, time: int, valued: Bools) -> list[str] | None:
    """Where the time column labels the header's rows (Title, Unit, Series ID), the codes or else the titles."""
    rows = [row for row in header if _names_all([row[time], *compress(row, valued)], 0)]
    codes, titles = ([row for row in rows if kind.fullmatch(folded(row[time]))] for kind in (_CODE, _TITLE))
    if not codes and not titles:
        return None
    chosen, first = (codes or titles)[0], (titles or rows)[0]
    if meanings := [f"{a} is {b!r}" for a, b in compress(zip(chosen, first, strict=True), valued) if a != b]:
        note(f"Columns are named by their codes: {listing(meanings)}.")
    return ["" if j == time else name or first[j] for j, name in enumerate(chosen)]


def header_rows(above: Grid) -> Rows:
    """The rows that label columns: those after the last gap, without titles."""
    labels = (above.filled > 1) | (above.kinds[0] == EMPTY) | (len(above.columns) == 1)
    if above.fields is not None:  # a sentence that the separator happens to split is a title too
        labels &= ~((2 * above.fields < len(above.columns)) & matches(above.columns[0], r"\S+ \S+ \S"))
    numbers = np.flatnonzero(labels)[-_DEEPEST:]
    rows: Rows = []
    for k in reversed(range(len(numbers))):
        rows.insert(
            0, [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in above.row(numbers[k])]
        )
        if k and above.rows[numbers[k]] > above.rows[numbers[k - 1]] + 1 and not is_units(rows[0][1:]):
            break
    return rows
