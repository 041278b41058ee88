"""A table whose layout is known and whose cells are still text, and the steps that all layouts share."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import listing
from kernelcast.core.notes import note
from kernelcast.io.grid import EMPTY, Grid
from kernelcast.io.timeline import carried


@dataclass(frozen=True)
class Table:
    """Named columns of cells."""

    names: list[str]
    grid: Grid
    time: int | None = None
    labels: int = 0  # how many columns, from the first, name the rows and so are text whatever they hold

    def without(self, rows: Bools, reason: str, *, warning: bool = False) -> "Table":
        """Less some rows, which a note names."""
        if not rows.any():
            return self
        note(f"Left out {reason}: {self.grid.labels(np.flatnonzero(rows))}.", warning=warning)
        return replace(self, grid=self.grid.keep(~rows))

    def with_column(self, j: int, cells: pa.Array) -> "Table":
        """With other cells in column j."""
        grid = self.grid
        kinds = grid.kinds.copy()
        kinds[j] = np.where(pc.equal(cells, ""), EMPTY, np.where(kinds[j] == EMPTY, kinds[j].max(), kinds[j]))
        numbers = None if grid.numbers is None else grid.numbers.copy()
        if numbers is not None:
            numbers[j] = np.nan
        columns = [cells if k == j else column for k, column in enumerate(grid.columns)]
        return replace(self, grid=replace(grid, columns=columns, kinds=kinds, numbers=numbers))

    def select(self, columns: list[int]) -> "Table":
        """Some of the columns, the time among them."""
        time = None if self.time is None else columns.index(self.time)
        return Table([self.names[j] for j in columns], self.grid.select(columns), time)


def groups(columns: list[pa.Array], n: int) -> Ints:
    """For each of `n` rows, the number of its combination of cells, in order of appearance."""
    codes = np.zeros(n, np.int64)
    for column in columns:
        coded = column.dictionary_encode()
        codes = pd.factorize(codes * len(coded.dictionary) + coded.indices.to_numpy())[0]
    return codes


def _repeated(columns: list[pa.Array], n: int) -> int:
    return n - 1 - int(groups(columns, n).max(initial=-1))


def fill_labels(table: Table, keys: list[int], candidates: list[int]) -> Table:
    """Carry down labels that are written once, as under a merged cell, where only that tells the rows apart."""
    grid = table.grid
    blank = grid.kinds[candidates] == EMPTY
    sparse = [j for j, empty in zip(candidates, blank, strict=True) if not empty[0] and empty.mean() >= 0.3]
    if not sparse or not _repeated([grid.columns[j] for j in keys], len(grid)):
        return table
    filled = {j: carried(grid.columns[j]) for j in sparse}
    if _repeated([filled.get(j, grid.columns[j]) for j in keys], len(grid)):
        return table
    note(
        f"Empty cells repeat the label above them in {listing(table.names[j] or f'column {j + 1}' for j in sparse)}."
    )
    for j, cells in filled.items():
        table = table.with_column(j, cells)
    return table


def with_sections(table: Table, headings: Bools, keys: list[int], title: str) -> Table | None:
    """With the rows that head sections as a first column, if rows under different ones are otherwise alike."""
    if not headings.any():
        return None
    grid, body = table.grid, table.grid.keep(~headings)
    heads = grid.keep(headings)
    names = pa.array(
        [title or "no heading", *(heads.label(i) for i in range(len(heads)))], grid.columns[0].type
    )
    sections = names.take(np.cumsum(headings)[~headings])
    labels = [body.columns[j] for j in keys]
    if _repeated([sections, *labels], len(body)) == _repeated(labels, len(body)):
        return None
    note(f"Headings such as {grid.labels(np.flatnonzero(headings)[:1])} are in a new column, 'section'.")
    return Table(
        ["section", *table.names], body.preceded(sections), None if table.time is None else table.time + 1
    )
