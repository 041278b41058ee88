"""The cells of a text file or a worksheet, before anything is known of their layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.limits import MAX_COLUMNS
from kernelcast.tables.cells import TEXT
from kernelcast.tables.numbers import cell_kinds
from kernelcast.tables.utf8 import between_digits

EMPTY, MARK, NUMBER, WORD = range(4)  # a mark stands for a missing value; a date in digits counts as a number
PADDING = " \t\r\n\0\x1a\u00a0\u3000\u200b\ufeff"
_SAMPLE = 1000

Picks = Ints | Sequence[int]


@dataclass(frozen=True)
class Grid:
    """Cells as trimmed text. The arrays of cells have a line for each column."""

    columns: list[pa.Array]
    rows: Ints  # each row's number in the file, from 1
    places: Ints  # each column's number
    kinds: Ints
    numbers: Floats | None = None  # a worksheet's own numbers, which have no style to find; NaN elsewhere
    fields: Ints | None = None  # how many fields each line of a text file has

    @classmethod
    def of(
        cls,
        columns: Sequence[pa.Array],
        first: int,
        numbers: Floats | None = None,
        fields: Ints | None = None,
    ) -> "Grid":
        """The grid of these columns, whose first row has the number `first`, less empty rows and columns."""
        columns = [pc.utf8_trim(column, PADDING) for column in columns]
        kinds = _classify(columns)
        return cls(
            columns, first + np.arange(kinds.shape[1]), np.arange(len(columns)), kinds, numbers, fields
        ).compact()

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def filled(self) -> Ints:
        """How many cells of each row are not empty."""
        return (self.kinds != EMPTY).sum(axis=0, dtype=np.int16)

    def compact(self) -> "Grid":
        """Without empty rows and columns."""
        return self.keep(self.filled > 0).select(np.flatnonzero(self.kinds.any(axis=1)))

    def keep(self, which: Bools | slice) -> "Grid":
        """Some of the rows. One run of them costs no copy."""
        if not isinstance(which, slice) and which.any():
            start, count = int(which.argmax()), int(which.sum())
            which = slice(start, start + count) if which[start : start + count].all() else which
        return self.take(which if isinstance(which, slice) else np.flatnonzero(which))

    def take(self, which: Ints | slice) -> "Grid":
        """The rows at these positions."""
        picks = None if isinstance(which, slice) else pa.array(which)
        return Grid(
            [column[which] if picks is None else column.take(picks) for column in self.columns],
            self.rows[which],
            self.places,
            self.kinds[:, which],
            None if self.numbers is None else self.numbers[:, which],
            None if self.fields is None else self.fields[which],
        )

    def select(self, columns: Picks) -> "Grid":
        """Some of the columns."""
        numbers = None if self.numbers is None else self.numbers[columns]
        return Grid(
            [self.columns[j] for j in columns],
            self.rows,
            self.places[columns],
            self.kinds[columns],
            numbers,
            self.fields,
        )

    def preceded(self, labels: pa.Array) -> "Grid":
        """With a new first column, of words."""
        return Grid(
            [labels, *self.columns],
            self.rows,
            np.r_[-1, self.places],
            np.vstack([np.full(len(self), WORD, np.int8), self.kinds]),
            None if self.numbers is None else np.vstack([np.full(len(self), np.nan), self.numbers]),
        )

    def row(self, i: int | np.integer) -> list[str]:
        """The text of one row."""
        return [column[int(i)].as_py() for column in self.columns]

    def label(self, i: int | np.integer) -> str:
        """The first cell of a row that is not empty."""
        return self.columns[np.argmax(self.kinds[:, i] != EMPTY)][int(i)].as_py()

    def labels(self, rows: Picks) -> str:
        """`'Total' (row 40), ...`, for a note."""
        shown = [f"{self.label(i)[:40]!r} (row {self.rows[i]})" for i in rows[:3]]
        return listing(shown) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")


def check_width(width: int) -> None:
    """Refuse a table that is past the limit on columns."""
    if width > MAX_COLUMNS:
        raise InputError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")


def lengths(cells: pa.Array) -> Ints:
    """Each cell's bytes."""
    return pc.binary_length(cells).to_numpy()


def nulled(cells: pa.Array) -> pa.Array:
    """With null for each empty cell. Arrow 21's `if_else` would garble the text of a slice."""
    empty = lengths(cells) == 0
    return cells.take(pa.array(np.arange(len(cells)), mask=empty)) if empty.any() else cells


def as_series(text: pa.Array | list[str]) -> pd.Series:
    """Text as a pandas column, which shares an Arrow array's memory."""
    array = pa.array(text, TEXT) if isinstance(text, list) else text
    return pd.Series(array, dtype=pd.StringDtype("pyarrow", np.nan))


def spread(n: int) -> Ints:
    """The positions of a sample of `n` rows: all of a short table, and the top and a spread of a long one."""
    if n <= 2 * _SAMPLE:
        return np.arange(n)
    return np.r_[:100, np.sort(np.random.default_rng(0).choice(n - 100, _SAMPLE, replace=False)) + 100]


def _classify(columns: list[pa.Array]) -> Ints:
    """Each cell's kind. Only cells that are more than digits and signs reach the parser, all in one call."""
    kinds = np.zeros((len(columns), len(columns[0]) if columns else 0), np.int8)
    sample = spread(kinds.shape[1])
    doubtful = np.zeros(kinds.shape, bool)
    for j, column in enumerate(columns):
        filled = lengths(column) > 0
        kinds[j] = filled * np.int8(WORD)
        if len(sample) < len(column) and _only_words(column.take(sample)):
            continue
        plain = between_digits(pc.ascii_ltrim(column, "-"))
        if plain.any():
            plain &= lengths(pc.ascii_ltrim(column, "0123456789.,+-/:T ")) == 0
        kinds[j, plain] = NUMBER
        doubtful[j] = filled & ~plain
    if doubtful.any():
        cells = [column.filter(which) for column, which in zip(columns, doubtful, strict=True) if which.any()]
        numeric, missing = cell_kinds(as_series(pa.concat_arrays(cells)))
        kinds[doubtful] = np.select([numeric, missing], [NUMBER, MARK], WORD)
    return kinds


def _only_words(sample: pa.Array) -> bool:
    return bool(pc.mean(pc.match_substring_regex(sample, r"^[A-Za-z]{4}")).as_py() > 0.9)
