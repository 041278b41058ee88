"""From a grid to its one table, whatever the layout."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.io.across import find_across, make_long
from kernelcast.io.blocks import Block, repeats
from kernelcast.io.down import tidy_cases, tidy_periods
from kernelcast.io.grid import EMPTY, MARK, NUMBER, WORD, Grid
from kernelcast.io.headers import Rows, column_names, distinct_names, header_rows, lowest_labels
from kernelcast.io.table import Table
from kernelcast.io.timeline import parts, ranks
from kernelcast.tables.cells import TEXT, matches

_ONE_YEAR = r"^\D*((?:19|20)\d\d)\D*$"


def lay_out(block: Block, *, cases: bool, keep_estimates: bool) -> Table:
    """The block as a tidy table. Cases are never reshaped, and none is dropped for its date."""
    header = header_rows(block.above) or [[""] * len(block.valued)]
    block, header = _check_fields(block, header)
    _note_margins(block)
    titles = np.flatnonzero((block.above.filled == 1) & (block.above.kinds[0] != EMPTY))
    title = block.above.label(titles[-1]) if len(titles) else ""
    if block.time is None and not cases:
        block, header = _with_year_column(block, header)
    across = None if cases else find_across(header, block)
    names = lowest_labels(header) if across else column_names(header, block.time, block.valued)
    table = _without_repeats(Table(names, block.body, block.time), block)
    if across or (block.time is not None and not cases):
        table = _without_column_numbers(table)
    if not len(table.grid):
        raise InputError("There are no rows of data in it.")
    if across:
        table = make_long(table, across, block.valued, title)
    elif block.time is None or cases:
        table = tidy_cases(replace(table, time=None))
    else:
        _check_one_clock(block, block.time)
        table = _without_row_numbers(tidy_periods(table, block.valued, title, keep_estimates))
    if not any(header[0]):
        note("The table has no header, so its columns are numbered.", warning=True)

    return _named(table)


def _check_fields(block: Block, header: Rows) -> tuple[Block, Rows]:
    """A line with more fields than the header has a separator inside a value, and so its cells are shifted."""
    body, fields = block.body, block.body.fields
    if fields is None or block.above.fields is None or not any(header[-1]):
        return block, header
    width = block.above.fields[-len(header) :].max()
    short = (fields < width - 1 + all(header[-1])) & (body.filled > 1) & (fields < len(header[-1]))
    if short.any():
        note(
            f"Some lines end early, and their last cells are read as empty: {body.labels(np.flatnonzero(short))}."
        )
    unnamed = not any(row[-1] for row in header)
    long = np.flatnonzero((fields > width) & (body.kinds[-1] != EMPTY) & unnamed)
    if not len(long):
        if 0 < len(over := np.flatnonzero(fields > width)) < len(body) / 2:
            note(
                f"Some lines have a separator too many; check that no value holds it: {body.labels(over)}.",
                warning=True,
            )
        return block, header
    if len(long) == len(body) and _numbers_rows(body):  # as R writes a table
        return block, [["", *row[:-1]] for row in header]
    raise InputError(
        f"Row {body.rows[long[0]]} has {fields[long[0]]} fields, but the header has {width}: "
        f"{', '.join(body.row(long[0]))[:80]}. Put a value that holds the separator in quotes, or name the column."
    )


def _with_year_column(block: Block, header: Rows) -> tuple[Block, Rows]:
    """Months across, whose year is in the corner or just above it, and again in the heading of each later part."""
    above, body = block.above, block.body
    opening = above.columns[0][-2:]
    opening = opening.filter(matches(opening, _ONE_YEAR))[-1:]
    if not len(opening) or any(ranks(pa.array(row[1:], TEXT)).any() for row in header):
        return block, header
    if np.count_nonzero(parts(pa.array(header[-1], TEXT))[0]) < max(3, block.valued.sum() / 2):
        return block, header
    heading = (body.filled == 1) & matches(body.columns[0], _ONE_YEAR)
    titles = pa.concat_arrays([opening, body.columns[0].filter(heading)])
    note(f"The years are taken from the headings: {listing(map(repr, titles.to_pylist()))}.")
    years = pc.replace_substring_regex(titles, _ONE_YEAR, r"\1").take(np.cumsum(heading))
    again = repeats(body, np.arange(len(body)), above, np.array([len(above) - 1]), 0)
    block = Block(
        above.preceded(pa.array(["year"] * len(above), TEXT)),
        body.preceded(years).keep(~heading & ~again),
        block.below,
        0,
        np.r_[True, block.periodic],
        np.r_[False, block.valued],
    )
    return block, [["year", *row] for row in header]


def _without_column_numbers(table: Table) -> Table:
    """Less a first row of 1, 2, 3 or (1), (2), (3), where it cannot be that of a store 1."""
    grid = table.grid
    if len(grid) < 2 or (table.time is None and grid.kinds[0, 1] != WORD):
        return table
    counted = all(cell.strip("()") == str(j) for j, cell in enumerate(grid.row(0), 1))
    return table.without(np.arange(len(grid)) == 0, "as the columns' numbers") if counted else table


def _numbers_rows(grid: Grid) -> bool:
    """Whether the first column counts the rows, from 0 or from 1."""
    cells = grid.columns[0]
    if cells[0].as_py() not in ("0", "1") or not matches(cells, r"^\d{1,9}$").all():
        return False
    return bool((np.diff(cells.cast("int64")) == 1).all())


def _without_row_numbers(table: Table) -> Table:
    if table.names[0] or table.time == 0 or not any(table.names) or not _numbers_rows(table.grid):
        return table
    note("Left out the first column, which has no name and numbers the rows.")
    return table.select(list(range(1, len(table.names))))


def _note_margins(block: Block) -> None:
    above, below = block.above, block.below
    if len(above) > 1:
        note(f"Rows {above.rows[0]} to {above.rows[-1]} are read as titles and the header.")
    if len(below):
        figures = bool((below.kinds[block.valued] == NUMBER).any())
        note(f"Left out below the table: {below.labels(np.arange(len(below)))}.", warning=figures)


def _without_repeats(table: Table, block: Block) -> Table:
    """Less the header where it comes again and, among periods, the rows of nothing but dashes."""
    time, above = block.time, block.above
    rows = np.arange(len(table.grid))
    if time is not None:
        table = table.without(table.grid.kinds.max(axis=0) <= MARK, "rows with no values")
        rows = np.flatnonzero(table.grid.kinds[time] != NUMBER)
        rows = rows[ranks(table.grid.columns[time].take(rows)) == 0]
    grid, again = table.grid, np.zeros(len(table.grid), bool)
    again[rows] = repeats(grid, rows, above, np.flatnonzero(above.filled >= min(2, len(grid.columns))), time)
    if time is not None and not set(grid.columns[time].filter(again).to_pylist()) <= set(
        above.columns[time].to_pylist()
    ):
        # Each part has its own title over the periods, which names no column.
        table = replace(table, names=["" if j == time else name for j, name in enumerate(table.names)])
    return table.without(again, "as the header again")


def _check_one_clock(block: Block, time: int) -> None:
    """Tables side by side have an empty column between them, and each its own periods."""
    body = block.body
    for j in np.flatnonzero(block.periodic & (np.diff(body.places, prepend=0) > 1)):
        if j > time + 1 and block.valued[j + 1 :].any() and not body.columns[j].equals(body.columns[time]):
            raise InputError(
                f"Tables stand side by side, one from {body.columns[time][0].as_py()!r} and one from "
                f"{body.columns[j][0].as_py()!r}. Put them under each other, or on separate sheets."
            )


def _named(table: Table) -> Table:
    """With a name of its own for each column, and without those that have neither a name nor a cell."""
    used = [j for j, name in enumerate(table.names) if name or j == table.time or table.grid.kinds[j].any()]
    names = [name or ("period" if j == table.time else "") for j, name in enumerate(table.names)]
    labels = sum(j < table.labels for j in used)
    table = replace(table, names=names).select(used)
    return replace(table, names=distinct_names(table.names), labels=labels)
