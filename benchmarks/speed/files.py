"""Reading and writing large CSV files, against pandas, and the cost of ten times the rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import Race, Setup
from kernelcast.core.notes import muted
from kernelcast.io.reader import read_table
from kernelcast.io.writer import write_table
from kernelcast.tables.calendar import infer_calendar
from kernelcast.tables.roles import find_time

DAYS = 1000


def races(setup: Setup) -> Iterator[Race]:
    rows = 50_000 if setup.quick else 5_000_000
    with TemporaryDirectory() as name:
        folder, table = Path(name), sales(rows)
        write_table(table, clean := folder / "clean.csv")
        yield Race(
            f"Read and understand a CSV of {rows:,} rows",
            partial(understand, clean),
            "pandas.read_csv",
            partial(pd.read_csv, clean, parse_dates=["date"]),
            0.5,
            lambda ours, peer: (
                "the same sales" if np.allclose(ours["sales"], peer["sales"]) else "OTHER SALES"
            ),
        )
        table = table[: rows // 5]
        yield Race(
            f"Write a CSV of {len(table):,} rows",
            partial(write_table, table, folder / "ours.csv"),
            "pandas.to_csv",
            partial(table.to_csv, folder / "peer.csv", index=False),
            2,
        )
        large, small = (write_messy(table[:n], folder / f"{n}.csv") for n in (len(table), len(table) // 10))
        yield Race(
            f"Read a messy CSV of {len(table):,} rows",
            partial(understand, large),
            "itself, on a tenth of the rows ten times",
            lambda: [understand(small) for _ in range(10)],
            10 / 12,
        )


def sales(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "store": pd.Index([f"S{n:05}" for n in range(rows // DAYS)]).repeat(DAYS),
            "date": np.tile(pd.date_range("2020-01-01", periods=DAYS), rows // DAYS),
            "sales": rng.lognormal(7, 1, rows).round(2),
            "promo": rng.integers(2, size=rows),
        }
    )


def write_messy(table: pd.DataFrame, path: Path) -> Path:
    """Windows text with a title, German dates and numbers, marks, and a header and a footer on every page."""
    amounts = table["sales"].map("{:,.2f} €".format).str.translate({44: ".", 46: ","})
    amounts[::97] = "n/a"
    lines = (table["store"] + ";" + table["date"].dt.strftime("%d.%m.%Y") + ";" + amounts).tolist()
    pages = (
        ["Filiale;Datum;Umsatz", *lines[i : i + 50], "Übertrag folgt", ""] for i in range(0, len(lines), 50)
    )
    path.write_text("Umsätze\n\n" + "\n".join(line for page in pages for line in page), encoding="cp1252")
    return path


def understand(path: Path) -> pd.DataFrame:
    """The typed table, after finding its time column and its calendar."""
    with muted():
        frame, time = find_time(read_table(path), None)
        infer_calendar(frame[time])
    return frame
