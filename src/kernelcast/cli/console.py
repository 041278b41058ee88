"""What commands print: results on standard output, notes and progress on standard error."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kernelcast.core.progress import Advance

if TYPE_CHECKING:
    import pandas as pd


def deliver(table: "pd.DataFrame", out: Path | None, missing: str = "") -> None:
    """Write the table to `out`, or print it."""
    from kernelcast.io.writer import write_table

    if out is None:
        show(table, missing=missing)
    else:
        write_table(table, out)
        print(f"Wrote {len(table):,} rows to {out}.", file=sys.stderr)


def show(table: "pd.DataFrame", title: str | None = None, err: bool = False, missing: str = "") -> None:
    """Print every row, with numbers to the right and text to the left."""
    from rich.cells import cell_len

    columns = []
    for name, column in table.items():
        cells = [str(name), *_cells(column, missing)]
        widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        widest, right = max(widths), column.dtype.kind in "fiu"
        pads = (" " * (widest - width) for width in widths)
        columns.append([pad + cell if right else cell + pad for pad, cell in zip(pads, cells, strict=True)])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    print(*([f"\n{title}"] if title else []), *lines, sep="\n", file=sys.stderr if err else sys.stdout)


def _cells(column: "pd.Series", missing: str) -> list[str]:
    if column.dtype.kind != "f":
        text = column.astype(str).where(column.notna(), missing)
        return text.str.replace(r"[\x00-\x1f\x7f-\x9f]", " ", regex=True).tolist()
    sizes = column.abs()
    typical = sizes[(sizes > 0) & (sizes < math.inf)].median()
    decimals = 0 if math.isnan(typical) else max(0, 3 - math.floor(math.log10(typical)))
    form = (
        ".4g" if decimals > 8 else f"z.{max(decimals, int(typical < 1e5 and (column.dropna() % 1).any()))}f"
    )
    return [missing if math.isnan(value) else format(value, form) for value in column.astype(float)]


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Advance]:
    """A bar in a terminal. In a log, a line for each tenth of the work once it has taken a few seconds."""
    if not sys.stderr.isatty():
        yield _lines(label, total)
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), *Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task(label, total=total)
        yield lambda done: bar.advance(job, done)


def _lines(label: str, total: int) -> Advance:
    from time import monotonic

    start, done = monotonic(), 0

    def advance(more: int) -> None:
        nonlocal done
        before, done = done, done + more
        if 10 * done // total > 10 * before // total and monotonic() - start > 2:
            print(f"{label}: {100 * done // total}%", file=sys.stderr)

    return advance
