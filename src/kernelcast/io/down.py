"""Tables with a row for each period, or for each case."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError
from kernelcast.core.notes import note
from kernelcast.io import timeline
from kernelcast.io.blocks import PROSE
from kernelcast.io.grid import EMPTY, MARK, NUMBER, WORD, Grid, as_series, lengths
from kernelcast.io.table import Table, fill_labels, with_sections
from kernelcast.tables.cells import is_total, matches

_ACTUAL = r"(?i)^(?:actuals?|outturn)$"
_ESTIMATE = r"(?i)^(?:estimate[ds]?|forecasts?|projected|projections?|budget):?$"


def tidy_cases(table: Table) -> Table:
    """Every row is kept, but for a last one that says `Total` and nothing else in words."""
    grid = table.grid
    words = np.flatnonzero(grid.kinds[:, -1] == WORD)
    if len(grid) < 3 or len(words) != 1 or grid.kinds[: words[0], -1].any():
        return table
    column = grid.columns[words[0]]
    if not is_total(as_series(column[-1:]))[0] or pc.sum(pc.equal(column, column[-1])).as_py() > 1:
        return table
    return table.without(np.arange(len(grid)) == len(grid) - 1, "as a total")


def tidy_periods(table: Table, valued: Bools, title: str, keep_estimates: bool) -> Table:
    """One kind of period in every row, with the labels and years that the file writes only once."""
    time = table.time
    assert time is not None
    keys = [j for j in range(len(valued)) if not valued[j] or (j <= time + 1 and _counts_up(table.grid, j))]
    called = _called_estimates(table.grid, time)
    table = _with_years(table, time, title)
    if (words := (table.grid.kinds[time] == WORD).any()) or table.grid.filled.min() == 1:
        added = len(table.names)
        table = _without_labels(table, time, keys, title)
        added = len(table.names) - added
        time, keys = time + added, [*range(added), *(j + added for j in keys)]
    table = fill_labels(table, keys, [j for j in keys if j <= time])
    if words or np.ptp(lengths(table.grid.columns[time])):
        table = one_frequency(table, timeline.ranks(table.grid.columns[time]))
    if time + 1 in keys:
        table = _without_yearly_rows(table, time)
    if keep_estimates:
        return table
    estimated = np.isin(table.grid.rows, called)
    if words:
        estimated |= timeline.estimated(table.grid.columns[time])
    return _without_estimates(table, estimated)


def one_frequency(table: Table, rank: Ints) -> Table:
    """Where years, quarters and months are stacked, the finest of them."""
    chosen, others = timeline.finest(rank)
    if not others:
        return table
    dropped = (rank != chosen) & (rank > 0)
    rows = table.grid.rows[dropped]
    cure = "; --rows A:B chooses others" if np.count_nonzero(np.diff(rank)) < 5 else ""
    note(
        f"The table mixes kinds of period. Its {timeline.RANK_NAMES[chosen]} are read, and not its {others} "
        f"({len(rows):,} rows, from row {rows[0]} to {rows[-1]}){cure}.",
        warning=True,
    )
    return replace(table, grid=table.grid.keep(~dropped))


def _counts_up(grid: Grid, j: int) -> bool:
    """Whether a column of numbers may be labels, as store numbers and the numbers of months are."""
    cells = grid.columns[j][:1000]
    whole = pc.or_(pc.ascii_is_decimal(cells), pc.equal(cells, ""))
    return pc.all(whole).as_py() and len(cells.unique()) <= 0.6 * len(cells)


def _with_years(table: Table, time: int, title: str) -> Table:
    """`2019`, `Q1`, `Q2` or `2019 Jan`, `Feb` down one column: each month or quarter gets the year above it."""
    cells, words = table.grid.columns[time], table.grid.kinds[time] == WORD
    if not words.any():
        return table
    rank = timeline.ranks(cells)
    loose = words & (rank == 0)
    if loose.sum() < len(cells) / 5:
        return table
    part_rank, number = timeline.parts(cells.filter(loose))
    loose[loose] = found = part_rank > 0
    if not found.any():
        return table
    years = timeline.carried(cells, rank > 0).filter(loose)
    years = pc.if_else(pc.equal(years, ""), pa.scalar(title, years.type), years)
    if not timeline.ranks(years[:1])[0]:
        raise InputError(f"{table.grid.labels(np.flatnonzero(loose)[:1])} has no year above it. Give it one.")
    joined = timeline.with_years(years, part_rank[found], number[found])
    table = table.with_column(time, pc.replace_with_mask(cells, pa.array(loose), joined))
    headings = (table.grid.filled == 1) & (rank > 0) & (rank < timeline.HALF)
    return replace(table, grid=table.grid.keep(~headings))


def _without_labels(table: Table, time: int, keys: list[int], title: str) -> Table:
    """Less the rows that have words for a period: totals, headings, and the odd ones out."""
    grid = table.grid
    label = grid.kinds[time] == WORD
    label[label] = timeline.ranks(grid.columns[time].filter(label)) == 0
    lone = (grid.filled == 1) & (label | ((grid.kinds[time] == EMPTY) & (grid.kinds == WORD).any(axis=0)))
    total = label & ~lone
    total[total] = is_total(as_series(grid.columns[time].filter(total)))
    odd = _odd_ones(grid.columns[time], label & ~lone & ~total, ~label & (grid.kinds[time] != EMPTY))
    table = table.without(total, "as a total, not a period").without(
        odd[~total], "as no period", warning=True
    )
    heading = lone & label
    heading[lone] |= matches(grid.columns[0].filter(lone), PROSE)  # and not a case that has only its id
    left = ~total & ~odd
    return with_sections(table, lone[left], keys, title) or table.without(
        heading[left], "rows with only a label"
    )


def _odd_ones(cells: pa.Array, label: Bools, dated: Bools) -> Bools:
    """Labels such as `Weights` before the periods, `Change` after them, or `TQ` among years.

    What may be a mistyped period is not among them: it stays, for the calendar to refuse.
    """
    if not label.any() or not dated.any():
        return np.zeros(len(label), bool)
    rows, (first, last) = np.flatnonzero(label), np.flatnonzero(dated)[[0, -1]]
    texts = pa.concat_arrays([cells.take(rows), cells[last : last + 1]])
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(texts, r"\pL+", "a"), r"\d+", "0")
    unlike = np.array(pc.not_equal(shapes[:-1], shapes[-1]))
    single = ~as_series(texts[:-1]).duplicated(keep=False).to_numpy() & ~matches(texts[:-1], r"\d")
    odd = label.copy()
    odd[rows] = unlike & (
        (rows < first) | (rows > last) | (single & (timeline.ranks(texts[-1:])[0] < timeline.FINE))
    )
    return odd


def _without_yearly_rows(table: Table, time: int) -> Table:
    """Where a column of years is followed by one of months or quarters, less the rows for a whole year."""
    grid = table.grid
    if (grid.kinds[time] == WORD).any() or pc.max(pc.binary_length(grid.columns[time])).as_py() != 4:
        return table
    rank = timeline.parts(grid.columns[time + 1])[0]
    if (rank > 0).mean() < 0.6:
        return table
    cells = grid.columns[time + 1]
    yearly = (rank == 0) & (
        is_total(as_series(cells)) | matches(cells, r"(?i)^$|^(?:M13|Q0?5|S0\d)$|annual|year")
    )
    return one_frequency(table, np.where(yearly, timeline.YEAR, rank))


def _called_estimates(grid: Grid, time: int) -> Ints:
    """The rows under a heading such as `Forecast`, or so called beside `Actual`, if their periods are their own."""
    periods, ends = grid.columns[time], [0, len(grid) - 1]
    labels = [cells for cells in grid.columns if matches(cells.take(ends), _ACTUAL).any()]
    if (heading := (grid.filled == 1) & (grid.kinds[time] == WORD)).any():
        labels.append(timeline.carried(periods, heading))
    for called in (matches(cells, _ESTIMATE) for cells in labels):
        if called.any() and not pc.any(pc.is_in(periods.filter(called), periods.filter(~called))).as_py():
            return grid.rows[called]
    return grid.rows[:0]


def _without_estimates(table: Table, estimated: Bools) -> Table:
    """Less the rows labelled as estimates, unless they leave something empty, as the drivers' future does."""
    if estimated.all() or not estimated.any():
        return table
    usual = (table.grid.kinds[:, ~estimated][:, -3:] == NUMBER).all(axis=1)
    if (table.grid.kinds[np.ix_(usual, estimated)] <= MARK).all(axis=1).any():
        rows = table.grid.labels(np.flatnonzero(estimated))
        note(f"Values in rows labelled as estimates are read as any others: {rows}.")
        return table
    reason = f"as estimates, not history (--rows 1:{table.grid.rows[-1]} keeps them)"
    return table.without(estimated, reason, warning=True)
