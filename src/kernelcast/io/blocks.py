"""Where the tables of a grid are: their titles, headers, bodies and footnotes."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError, option
from kernelcast.io.grid import EMPTY, MARK, NUMBER, WORD, Grid, spread
from kernelcast.io.headers import is_units
from kernelcast.io.timeline import parts, ranks, without_serials
from kernelcast.tables.cells import matches

_LOOKED_AT = 64  # columns, and rows at the top, that are searched for periods
_MOST_TABLES = 100
PROSE = r"\S\s+\S|^[^\pL\pN]|[:：。]|^(?i:notes?|footnotes?|sources?|end)$"


@dataclass(frozen=True)
class Block:
    """One table. The three grids have the same columns."""

    above: Grid  # titles and header rows
    body: Grid
    below: Grid  # footnotes
    time: int | None  # the column down which periods run
    periodic: Bools  # all the columns of periods
    valued: Bools  # the columns of numbers, but for the time

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return int((self.body.kinds == NUMBER).sum())

    def title(self) -> str:
        """Its first words."""
        return (self.above if len(self.above) else self.body).label(0)

    def span(self) -> str:
        """Its rows, as `--rows` takes them."""
        return f"{(self.above if len(self.above) else self.body).rows[0]}:{self.body.rows[-1]}"


def find_blocks(grid: Grid) -> list[Block]:
    """The tables, from the top. One ends where a header other than its own begins."""
    if not len(grid):
        return []
    survey = _Survey(grid)
    starts = survey.starts()
    if len(starts) == 1:
        surveys = [survey]
    else:
        surveys = [_Survey(grid.keep(slice(*ends)).compact()) for ends in pairwise([*starts, len(grid)])]
    return [block for block in map(_Survey.block, surveys) if len(block.body)]


class _Survey:
    """What each row of a grid is. A row of data has a period, or has numbers where other rows have them."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.wide = grid.filled >= min(2, len(grid.columns))
        self.apart = np.r_[True, (np.diff(grid.rows) > 1) | ~self.wide[:-1]]  # after a gap or a title
        sample = self._sample()
        numbers, words = sample.kinds == NUMBER, sample.kinds == WORD
        self.valued = _mostly(numbers | (sample.kinds == MARK), words, 0.5) & numbers.any(axis=1)
        self.periodic = _period_columns(sample)
        self.time = _time_column(sample, self.periodic)
        self.dated, self.labelled = np.zeros((2, len(grid)), bool)
        if self.time is not None:
            self.valued[self.time] = False
            self.dated = _dated(grid, self.time)
            self.labelled = ~self.dated & (grid.kinds[self.time] == WORD)
        self.numbers, self.words = (self._count(kind) for kind in (NUMBER, WORD))
        across = self._across()
        self.heading = self.wide & ~self.dated & (across | self._names_columns())
        self.data = self.wide & ~self.heading & ~self.labelled & (self.dated | (self.numbers > 0))
        self._discount_details()

    def _sample(self) -> Grid:
        """Rows that show what the columns hold: no titles, and none of the footnotes after the last number."""
        grid, useful = self.grid, self.wide.copy()
        lone = np.flatnonzero(~useful)[:_LOOKED_AT]
        useful[lone] = ranks(grid.columns[0].take(lone)) > 0  # years that head their months
        numbered = np.flatnonzero((grid.kinds[1:] == NUMBER).any(axis=0))
        if len(numbered):
            after = slice(numbered[-1] + 1, None)
            useful[after] &= ~np.logical_or.accumulate(self.apart[after])
        rows = np.flatnonzero(useful) if useful.any() else np.arange(len(grid))
        return grid.take(rows[spread(len(rows))])

    def _count(self, kind: int) -> Ints:
        return (self.grid.kinds[self.valued] == kind).sum(axis=0, dtype=np.int16)

    def _names_columns(self) -> Bools:
        """The rows with words over most of the numbers in the next row that has any."""
        kinds, heading = self.grid.kinds, np.zeros(len(self.grid), bool)
        rows = np.flatnonzero(self.wide & ~self.dated & ((self.words > 0) | self.labelled | self.apart))
        if len(rows) and (numbered := np.flatnonzero(self.wide & (kinds == NUMBER).any(axis=0))).size:
            rows = rows[rows < numbered[-1]]
            under = kinds[:, numbered[np.searchsorted(numbered, rows, "right")]] == NUMBER
            over = (under & (kinds[:, rows] == WORD)).sum(axis=0)
            heading[rows] = (2 * over >= under.sum(axis=0)) & (over > (kinds[:, rows] == NUMBER).sum(axis=0))
        return heading

    def _across(self) -> Bools:
        """The rows of periods in digits, which would otherwise pass for data."""
        grid, across = self.grid, np.zeros(len(self.grid), bool)
        rows = np.flatnonzero(
            (self.apart | (np.arange(len(grid)) < _LOOKED_AT)) & (self.numbers > 1) & ~self.dated
        )
        rows, columns = rows[:1000], np.flatnonzero(~self.periodic)[:_LOOKED_AT]
        if not len(rows) or not len(columns):
            return across
        cells = pa.concat_arrays([grid.columns[j].take(rows) for j in columns])
        numbers = grid.kinds[np.ix_(columns, rows)] == NUMBER
        periods = ranks(cells).reshape(numbers.shape) > 0
        for k in np.flatnonzero(periods.sum(axis=0) >= np.maximum(2, 0.8 * numbers.sum(axis=0))):
            texts = cells.take(np.flatnonzero(periods[:, k]) * len(rows) + k).to_pylist()
            across[rows[k]] = _in_sequence(texts) and not self._under_names(rows[k], columns[periods[:, k]])
        return across

    def _under_names(self, i: int, columns: Ints) -> bool:
        """Whether the row above gives each of these columns a name of its own, or holds data itself."""
        above = [self.grid.columns[j][i - 1].as_py() for j in columns]
        return not self.apart[i] and all(above) and len(set(above)) == len(above)

    def _discount_details(self) -> None:
        """A few short lines above the header, such as `Rows,60`, are no data."""
        filled = self.grid.filled[:_LOOKED_AT]
        widest = int(np.argmax(filled * self.heading[:_LOOKED_AT]))
        details = self.data[:widest]
        periods = self.time == 0 and self.dated[:widest][details].any()
        if details.sum() <= 5 and not periods and (filled[:widest][details] < filled[widest]).all():
            self.data[:widest] = False

    def starts(self) -> list[int]:
        """The first row of each table: the row after the last data of the one before."""
        data, starts = np.flatnonzero(self.data), [0]
        if not len(data):
            return starts
        headings = np.flatnonzero(self.heading[: data[-1]])
        while len(starts) < _MOST_TABLES:
            first = data[np.searchsorted(data, starts[-1])]
            own, later = headings[(headings >= starts[-1]) & (headings < first)], headings[headings > first]
            later = later[self.apart[later] | self.labelled[later]]
            later = later[~repeats(self.grid, later, self.grid, own, self.time)]
            if not len(later):
                return starts
            after = data[np.searchsorted(data, later[0]) - 1] + 1
            while after < later[0] and not self.apart[after] and self.wide[after] and not self.words[after]:
                after += 1  # a total, or a series with no values
            starts.append(int(after))
        raise InputError(f"It holds {_MOST_TABLES} tables or more. Choose one with {option('rows')}.")

    def block(self) -> Block:
        """The grid as one table."""
        grid, first = self.grid, self._first()
        last = self._last(first)
        above, body, below = (grid.keep(slice(*ends)) for ends in pairwise((0, first, last, len(grid))))
        block = Block(above, body, below, self.time, self.periodic, self.valued)
        return replace(block, time=None) if not self.dated[first:last].any() else block

    def _first(self) -> int:
        """The first row of the body."""
        grid = self.grid
        widest = int(np.argmax(grid.filled[:_LOOKED_AT] >= 0.8 * grid.filled[:_LOOKED_AT].max()))
        if not self.data.any():
            return widest + 1
        first = int(self.data.argmax())
        filled = grid.filled[:first]
        widening = filled > np.r_[0, np.maximum.accumulate(filled)][:-1]
        labels = (self.wide & self.labelled)[:first] & (widening | (self.numbers[:first] == 0))
        heads = np.flatnonzero((self.words[:first] > 0) | self.heading[:first] | labels)
        if not len(heads):
            return first + (not self.dated[first] and _counts_columns(grid.row(first)))
        # Words under a plain header are a case's own, or units; but periods under it are a second header row.
        plain = (
            self.time is None
            and len(grid.columns) > 2
            and _is_plain_header(grid)
            and not self.apart[1:first].any()
        )
        if plain and not ranks(grid.columns[-1][1:first]).any():
            return 1 + (first > 1 and is_units(grid.row(1)[1:]))
        return int(heads[-1]) + 1

    def _last(self, first: int) -> int:
        """The row after the body. Past the last full row, it goes on until a gap or a remark."""
        grid = self.grid
        solid = np.flatnonzero(self.data & ((self.numbers > 0) | (self.words == 0)))
        if not len(solid):
            solid = np.flatnonzero(self.wide)
        last = max(first, int(solid.max(initial=-1)) + 1)
        rest = grid.keep(slice(last, None))
        prose = matches(rest.columns[0], PROSE) | (self.words[last:] > 0)
        labels = self.labelled[last:] & (self.numbers[last:] == 0)
        remark = ~self.dated[last:] & (labels | (~self.wide[last:] & prose))
        ended = remark | (np.diff(grid.rows[last - 1 :]) > 1)
        return last + int(np.argmax(np.r_[ended, True]))


def repeats(grid: Grid, rows: Ints, header: Grid, header_rows: Ints, time: int | None) -> Bools:
    """Which of `rows` say what one of the header's does. Over the periods they may say something else."""
    same = np.zeros(len(rows), bool)
    free = time if len(grid.columns) > 1 else None
    for names in map(header.row, header_rows[-20:]):
        left = np.arange(len(rows))
        for j in [j for j in range(len(names)) if j != free][:_LOOKED_AT]:
            left = left[pc.equal(grid.columns[j].take(rows[left]), names[j]).to_numpy(zero_copy_only=False)]
        same[left] = True
    return same


def _mostly(yes: Bools, no: Bools, share: float) -> Bools:
    """The columns with that share of `yes`, in all rows or, as a header may be long, in their second half."""
    halves = [(yes[:, start:].sum(axis=1), no[:, start:].sum(axis=1)) for start in (0, yes.shape[1] // 2)]
    return np.any([(ayes > 0) & (ayes >= share * (ayes + noes)) for ayes, noes in halves], axis=0)


def _period_columns(sample: Grid) -> Bools:
    """Amounts fall among the years by chance, so nearly all the numbers of a column must be periods."""
    periodic = np.zeros(len(sample.columns), bool)
    rows = np.unique(np.linspace(0, len(sample) - 1, min(len(sample), 100)).astype(int))
    kinds = sample.kinds[:_LOOKED_AT, rows]
    periods = ranks(pa.concat_arrays([column.take(rows) for column in sample.columns[:_LOOKED_AT]])) > 0
    periods = periods.reshape(kinds.shape)
    top = int(periods.any(axis=0).argmax())
    # Years in the header, over amounts that may look like years.
    if periods[:, top].sum() > 1 and _counts_columns(sample.row(rows[top])):
        periods &= ~(periods[:, top] & (kinds[:, top] == NUMBER))[:, None]
    headers = periods.sum(axis=0) >= np.maximum(3, 0.7 * (kinds > MARK).sum(axis=0))
    if headers.mean() <= 0.5:  # and not cases with several dates each
        periods[:, headers] = False
    if periods[0].any():
        periods[0] |= _dated(sample, 0)[rows] & (kinds[0] == WORD)
    periodic[:_LOOKED_AT] = _mostly(periods, ~periods & (kinds > MARK), 0.5)
    periodic[:_LOOKED_AT] &= _mostly(periods, ~periods & (kinds == NUMBER), 0.9)
    # A year over an empty column makes no column of periods.
    periodic[1:_LOOKED_AT] &= (periods[1:].sum(axis=1) > 1) | periods[1:, -1]
    return periodic


def _time_column(sample: Grid, periodic: Bools) -> int | None:
    """The first column of periods, passing over a date that is the same in all rows."""
    found = np.flatnonzero(periodic).tolist()
    lower = slice(len(sample) // 2, None)
    return next(
        (j for j in found if j == 0 or len(sample.columns[j][lower].unique()) > 1),
        found[0] if found else None,
    )


def _dated(grid: Grid, time: int) -> Bools:
    """The rows with a period in the column: in full, or as a month or a quarter under its year."""
    dated = grid.kinds[time] == NUMBER
    rest = grid.kinds[time] == WORD
    if rest.any():
        cells = grid.columns[time].filter(rest)
        found = ranks(cells) > 0
        if (~found).sum() >= (dated.sum() + found.sum()) / 4:
            found[~found] = parts(cells.filter(~found))[0] > 0
        dated[rest] = found
    return dated


def _in_sequence(periods: list[str]) -> bool:
    """Whether plain years stand in order, as amounts that look like years do not."""
    if not all(text.isdecimal() and len(text) == 4 for text in periods):
        return True
    years = np.array(list(dict.fromkeys(map(int, periods))))
    steps = np.diff(years)
    return len(years) > 1 and (
        bool(np.ptp(years) < len(years))
        or (np.abs(steps).max() <= 10 and abs(np.sign(steps).sum()) == len(steps))
    )


def _counts_columns(cells: list[str]) -> bool:
    """Whether a row numbers its columns: 0, 1, 2, or 2019, 2020, 2021, or by days."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    counted = set(np.diff(numbers)) in ({1}, {-1}) or without_serials(cells) != cells
    return len(numbers) >= max(2, len(cells) / 2) and counted


def _is_plain_header(grid: Grid) -> bool:
    names = grid.row(0)
    return bool((grid.kinds[:, 0] != EMPTY).all()) and len(set(names)) == len(names)
