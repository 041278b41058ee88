"""Reading a column of periods or of typed numbers, beside pandas told the format."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Race, Setup
from kernelcast.tables.calendar import infer_calendar
from kernelcast.tables.numbers import to_numbers


def races(setup: Setup) -> Iterator[Race]:
    rows = 50_000 if setup.quick else 5_000_000
    days = pd.date_range("2018-01-01", periods=1000).strftime("%d/%m/%Y")
    dates = pd.Series(days.take(np.arange(rows) % 1000), name="date")
    series = np.arange(rows) // 1000
    yield Race(
        f"Day-first dates to a calendar, {rows:,} rows",
        lambda: infer_calendar(dates, series)[1],
        "pandas.to_datetime",
        lambda: pd.to_datetime(dates, format="%d/%m/%Y").to_numpy("M8[D]").astype(int),
        check=_same,
    )
    cents = np.random.default_rng(0).integers(0, 10**8, rows // 5)
    amounts = pd.Series([f"€{amount / 100:,.2f}" for amount in cents], name="sales")
    yield Race(
        f"Amounts such as €1,234.50 to numbers, {len(amounts):,} rows",
        lambda: to_numbers(amounts),
        "pandas.to_numeric",
        lambda: pd.to_numeric(amounts.str.replace("[€,]", "", regex=True)).to_numpy(),
        check=_same,
    )


def _same(ours: object, theirs: object) -> str:
    return "same values" if np.array_equal(np.asarray(ours), np.asarray(theirs)) else "values differ"
