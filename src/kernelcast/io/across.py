"""Tables with periods across the columns, year-by-month grids among them, made long."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.io import timeline
from kernelcast.io.blocks import Block
from kernelcast.io.grid import EMPTY, MARK, WORD, Grid, as_series
from kernelcast.io.headers import Rows, header_rows
from kernelcast.io.table import Table, fill_labels, with_sections
from kernelcast.io.timeline import FINE, HALF, QUARTER
from kernelcast.tables.cells import TEXT, is_total, matches
from kernelcast.tables.frames import folded
from kernelcast.tables.split_dates import part_called

_CODES = re.compile(r"\b(?:id|code|no|nr|account|konto|store|shop|item|sku|product)\b")
_PART_COUNTS = (4, 5, 6, 12, 13, 14, 15)  # quarters or months, and perhaps some totals
_PREFIXED = r"^[XY]((?:19|20)\d\d)$"  # by programs whose names cannot start with a digit
_WITH_MEASURE = (
    re.compile(r"(?P<measure>.+)[ _](?P<period>(?:[A-Za-z]{3,9}|Q\d)[ _-]\d{4})"),
    re.compile(r"(?P<measure>.+)[ _](?P<period>\d{4}\S*)"),
    re.compile(r"(?P<period>\d{4}\S*?)[ _](?P<measure>.+)"),
)


@dataclass(frozen=True)
class Across:
    """The columns that stand for periods."""

    columns: Ints
    periods: pa.Array  # their labels
    others: Rows  # the rest of the header
    parts: tuple[Ints, Ints] | None = None  # the months or quarters that they are, if years run down the side


def find_across(header: Rows, block: Block) -> Across | None:
    """The periods in the header, if they are what most of the numbers stand under."""
    if block.time is None:
        header = header[:-1] + _apart_from_measures(header[-1])
    rows = [
        pc.replace_substring_regex(pa.array(timeline.without_serials(row), TEXT), _PREFIXED, r"\1")
        for row in header
    ]
    ranks = [timeline.ranks(row) for row in rows]
    line = int(np.argmax([(rank > 0).sum() * 2 + rank.max() / FINE for rank in ranks]))
    if block.time is not None and not ranks[line][: block.time + 1].any():
        # Periods in the first column are the time, unless they are codes that only look like years.
        codes = block.time > 0 or _CODES.search(folded(header[-1][0]))
        if (found := _months_by_years(header, rows, block)) or not codes:
            return found
    found = _under_years(header, rows, ranks) or _spelled(header, rows[line], ranks[line], line)
    if found is None or len(found.periods.unique()) < 2:
        return None
    rest = np.setdiff1d(np.flatnonzero(block.valued), [0, *found.columns])
    after = (block.body.columns[j] for j in range(found.columns[-1] + 1, len(block.valued)) if header[-1][j])
    # Cases may have a column for each year too, but they have other numbers, or end in their outcome.
    outcome = block.time is None and len(block.body) > 20 and any(map(_is_outcome, after))
    return None if len(rest) >= len(found.columns) or outcome else found


def _apart_from_measures(row: list[str]) -> Rows:
    """Labels such as `Sales 2019` or `2019M01 Index` as a row of periods over a row of measures."""
    if timeline.ranks(pa.array(row, TEXT)).any():
        return [row]
    for pattern in _WITH_MEASURE:
        found = [pattern.fullmatch(cell) for cell in row]
        periods = [match["period"] if match else cell for match, cell in zip(found, row, strict=True)]
        measures = [match["measure"] if match else "" for match in found]
        count = np.count_nonzero(timeline.ranks(pa.array(periods, TEXT)))
        if count == np.count_nonzero(measures) >= max(3, 2 * len(set(measures) - {""})):
            return [periods, measures]
    return [row]


def continued(blocks: list[Block]) -> bool:
    """Whether the tables are one that was too wide for its page: the same rows, under other periods."""
    periods: list[str] = []
    for block in blocks:
        header = header_rows(block.above)
        across = find_across(header, block) if header else None
        if across is None or not block.body.columns[0].equals(blocks[0].body.columns[0]):
            return False
        periods += across.periods.unique().to_pylist()
    return len(set(periods)) == len(periods) and len(set(timeline.ranks(pa.array(periods, TEXT)))) == 1


def _is_outcome(column: pa.Array) -> bool:
    values = column.unique().to_pylist()
    return len(values) == 2 and all(values)


def _spelled(header: Rows, row: pa.Array, rank: Ints, line: int) -> Across | None:
    """Whole periods in one row. Each covers the empty cells to its right that have a label below."""
    below = np.array([any(labels[line + 1 :]) for labels in zip(*header, strict=True)])
    reach = timeline.carried(row)
    columns = np.flatnonzero((timeline.ranks(reach) > 0) & ((rank > 0) | below))
    return Across(columns, reach.take(columns), header[:line] + header[line + 1 :]) if len(columns) else None


def _under_years(header: Rows, rows: list[pa.Array], ranks: list[Ints]) -> Across | None:
    """Years in one row, and months or quarters in a later one. A year further up belongs to a title."""
    for top in reversed([i for i, rank in enumerate(ranks[:-1]) if 0 < rank.max() < HALF]):
        years = timeline.carried(rows[top])
        for line in range(top + 1, len(rows)):
            under = timeline.carried(rows[line]) if line + 1 < len(rows) else rows[line]
            rank, number = _parts(under)
            columns = np.flatnonzero((rank > 0) & (timeline.ranks(years) > 0))
            if len(columns) > max(1, np.count_nonzero(header[line][ranks[top].argmax() :]) / 2):
                periods = timeline.with_years(years.take(columns), rank[columns], number[columns])
                return Across(columns, periods, [row for i, row in enumerate(header) if i not in (top, line)])
    return None


def _months_by_years(header: Rows, rows: list[pa.Array], block: Block) -> Across | None:
    """Months or quarters in the header, with years down the side."""
    if not 0 < timeline.ranks(block.body.columns[block.time or 0][:20]).max() < HALF:
        return None
    for line in reversed(range(len(rows))):
        if block.valued.sum() >= 12 or matches(rows[line], r"(?i)^(?:\D{0,8}[1-4]\D?|I+|jan\S*)$").any():
            rank, number = _parts(rows[line])
            columns = np.flatnonzero(rank == rank.max())
            if rank.any() and len(columns) >= max(3, block.valued.sum() / 2):
                others = header[:line] + header[line + 1 :]
                return Across(columns, rows[line].take(columns), others, (rank[columns], number[columns]))
    return None


def _parts(cells: pa.Array) -> tuple[Ints, Ints]:
    """Months or quarters by name, or numbered 1 to 12 or 1 to 4."""
    numbered = matches(cells, r"^\d\d?$")
    number = np.zeros(len(cells), np.int8)
    number[numbered] = cells.filter(numbered).cast(pa.int8())
    for count, rank in ((12, FINE), (4, QUARTER)):
        if set(number[numbered]) == set(range(1, count + 1)):
            return numbered * rank, number
    return timeline.parts(cells)


def make_long(table: Table, across: Across, valued: Bools, title: str) -> Table:
    """A row for each series and period: the columns that name the series, the period, and the values."""
    across = _history(across, table.grid)
    spare = np.setdiff1d(np.arange(len(table.names)), across.columns).tolist()
    labels = [j for j in spare if _names_series(table, j, across, valued[j])]
    if left := [
        table.names[j] or f"column {j + 1}" for j in spare if j not in labels and table.grid.kinds[j].any()
    ]:
        note(f"Left out columns that are not among the periods: {listing(left)}.")
    count = len(labels)
    time = labels.index(table.time) if across.parts and table.time in labels else None
    table = replace(table, time=None).select(labels + across.columns.tolist())
    table = _series_rows(replace(table, time=time), count, title)
    count = len(table.names) - len(across.columns)
    return _melt(table, count, across)


def _names_series(table: Table, j: int, across: Across, valued: bool) -> bool:
    """Whether a column that is no period labels the rows, and is not a total, an estimate or a flag."""
    name = pa.array([table.names[j]], TEXT)
    if j > across.columns[0] and (j < across.columns[-1] or valued or not table.names[j]):
        return False
    return j == 0 or not (timeline.ranks(name)[0] or (valued and is_total(as_series(name))[0]))


def _history(across: Across, grid: Grid) -> Across:
    """One kind of period, no estimates, and no period that is wholly empty."""
    if across.parts:
        return across
    rank = timeline.ranks(across.periods)
    chosen, others = timeline.finest(rank)
    keep = (rank == chosen) | (rank == 0)
    if others:
        note(
            f"The header mixes kinds of period. Its {timeline.RANK_NAMES[chosen]} are read, and not its {others}.",
            warning=True,
        )
    estimated = timeline.estimated(across.periods)
    if len(across.periods.unique()) == len(keep):
        for labels in _groups(across):
            named = [
                f"{period} {label}" for period, label in zip(across.periods.to_pylist(), labels, strict=True)
            ]
            estimated = estimated | timeline.estimated(pa.array(named, TEXT))
            note(f"The periods under {listing(filter(None, dict.fromkeys(labels)))} are read as one run.")
    estimated = estimated & keep
    if 0 < estimated.sum() < keep.sum():
        note(
            f"Left out as estimates, not history: {listing(across.periods.filter(estimated).to_pylist())}.",
            warning=True,
        )
        keep &= ~estimated
    if (empty := keep & ~grid.kinds[across.columns].any(axis=1)).sum() < keep.sum():
        keep &= ~empty
    return replace(across, columns=across.columns[keep], periods=across.periods.filter(keep))


def _series_rows(table: Table, count: int, title: str) -> Table:
    """The rows that hold values, with their labels filled in. The first `count` columns are labels."""
    keys = list(range(count))
    grid = table.grid
    bare = (grid.kinds[count:] == EMPTY).all(axis=0)
    headings = bare & (grid.filled == 1)
    table = with_sections(table, headings, keys, title) or table.without(headings, "rows with only a label")
    keys = list(range(count + len(table.names) - len(grid.columns)))
    table = fill_labels(table, keys, keys) if len(table.grid) else table
    return table.without(table.grid.kinds[len(keys) :].max(axis=0) <= MARK, "rows with no values")


def _melt(table: Table, count: int, across: Across) -> Table:
    labels = [table.names[j] or ("series" if count == 1 else "") for j in range(count)]
    table, side = _side(table, count, across)
    if not len(table.grid):
        raise InputError("The table has no rows with values.")
    grid, width = table.grid, len(across.columns)
    measures, slots, periods = _measures(across)
    rows = np.repeat(np.arange(len(grid)), len(periods))
    places = np.tile(np.arange(len(periods)), len(grid))
    stamps = periods.take(places)
    if side is not None and across.parts:
        first = slots.max(axis=0)
        rank, number = (part[first][places] for part in across.parts)
        stamps = timeline.with_years(grid.columns[side].take(rows), rank, number)
    elif side is not None:
        rank, number = _parts_down(table, side)
        stamps = timeline.with_years(stamps, rank[rows], number[rows])
    kept = [j for j in range(count) if j != side]
    columns = [grid.columns[j].take(rows) for j in kept] + [stamps]
    kinds = [grid.kinds[j, rows] for j in kept] + [np.full(len(rows), WORD, np.int8)]
    numbers = [np.full(len(rows), np.nan)] * len(columns)
    cells = pa.concat_arrays([*grid.columns[count:], pa.repeat(pa.scalar("", TEXT), len(grid))])
    for slot in slots:
        picks = np.where(slot < 0, width, slot)[places] * len(grid) + rows
        columns.append(cells.take(picks))
        kinds.append(np.append(grid.kinds[count:], np.zeros(len(grid), np.int8))[picks])
        if grid.numbers is not None:
            numbers.append(np.append(grid.numbers[count:], np.full(len(grid), np.nan))[picks])
    long = Grid(
        columns,
        grid.rows[rows],
        np.arange(len(columns)),
        np.array(kinds),
        None if grid.numbers is None else np.array(numbers),
    )
    names = [labels[j] for j in kept] + ["period", *measures]
    note(f"Periods run across the columns, so the table is read as: {listing(filter(None, names))}.")
    return Table(names, long, len(kept), labels=len(kept) + 1)


def _side(table: Table, count: int, across: Across) -> tuple[Table, int | None]:
    """The label column that completes the header's periods, if one does, without its rows for totals."""
    if across.parts:
        side = table.time or 0
        return table.without(timeline.ranks(table.grid.columns[side]) == 0, "as no year", warning=True), side
    if timeline.ranks(across.periods).max() < HALF:
        for j in range(count):
            cells = table.grid.columns[j]
            if len(cells.unique()) in _PART_COUNTS and ((rank := _parts_down(table, j)[0]) > 0).mean() >= 0.6:
                return table.without(rank == 0, "as no month or quarter"), j
    return table, None


def _parts_down(table: Table, j: int) -> tuple[Ints, Ints]:
    """Rows numbered 1 to 12 are months only if their column says so: they may be stores."""
    cells = table.grid.columns[j]
    return _parts(cells) if part_called(table.names[j]) in ("month", "quarter") else timeline.parts(cells)


def _groups(across: Across) -> Rows:
    """The header's other rows that tell the periods' columns apart, with a label for each column."""
    rows = [timeline.carried(pa.array(row, TEXT)).take(across.columns).to_pylist() for row in across.others]
    return [row for row in rows if len(set(row)) > 1]


def _measures(across: Across) -> tuple[list[str], Ints, pa.Array]:
    """The names of the values, the column of each for each period (-1 if none), and the periods."""
    coded = across.periods.dictionary_encode()
    places = coded.indices.to_numpy()
    if len(coded.dictionary) == len(places):
        return ["value"], np.arange(len(places))[None], across.periods
    names = [" / ".join(filter(None, labels)) for labels in zip(*_groups(across), strict=True)]
    if len(set(zip(names, places, strict=False))) < len(places):
        twice = coded.dictionary[int(np.bincount(places).argmax())].as_py()
        raise InputError(f"The period {twice!r} heads more than one column. Remove or relabel all but one.")
    measures = list(dict.fromkeys(names))
    slots = np.full((len(measures), len(coded.dictionary)), -1)
    slots[[measures.index(name) for name in names], places] = np.arange(len(places))
    return measures, slots, coded.dictionary
