"""Whether declaring a measure, and reconciling a hierarchy, make real forecasts better."""

from collections.abc import Iterator

import pandas as pd

import kernelcast as kc
from benchmarks.harness import Setup, Table


def tables(setup: Setup) -> Iterator[Table]:
    yield _measure(setup)
    yield _hierarchy(setup)


def _measure(setup: Setup) -> Table:
    """Philadelphia's sales tax rate doubled in October 2009, which shows in its collections from 2010Q1."""
    taxes = pd.read_csv(setup.data / "revenue/philadelphia_taxes_quarterly.csv").query("quarter <= '2013Q4'")
    rise = pd.DataFrame(
        [{"quarter": "2010Q1", "name": "rate from 1% to 2%", "percent": 100, "kind": "permanent"}]
    )
    table = Table("planning-measure", ["Origins", "MAPE %, not declared", "MAPE %, declared"])
    model = kc.Forecaster(4, time="quarter", target="sales_tax", drivers=[], n_jobs=1)
    runs = [
        kc.backtest(model, taxes, 16, step=1, measures=one).forecasts.query("model == 'auto'")
        for one in (None, rise)
    ]
    for first, last in (("2009Q1", "2009Q4"), ("2010Q1", "2012Q4")):
        cells = [run[run["origin"].between(first, last)] for run in runs]
        table.rows.append(
            [
                f"{first} to {last}",
                *(f"{100 * (c['forecast'] / c['actual'] - 1).abs().mean():.1f}" for c in cells),
            ]
        )
    return table


def _hierarchy(setup: Setup) -> Table:
    """The last three windows of eight weeks, on the series that have no gaps."""
    juice = pd.read_csv(setup.data / "sales/orange_juice_weekly.csv", parse_dates=["week_start"])
    weeks, ids = juice["week_start"].drop_duplicates().sort_values(), ["store", "brand"]
    juice = juice[juice.groupby(ids)["units"].transform("size") == len(weeks)].astype(dict.fromkeys(ids, str))
    table = Table(
        "planning-hierarchy", ["Drivers", "Level", "WAPE, bottom-up", "WAPE, reconciled", "80% band covers"]
    )
    for drivers in (["price", "rival_price", "deal", "feature"], []):
        made = []
        for back in (8,) if setup.quick else (24, 16, 8):
            model = kc.Forecaster(
                8,
                time="week_start",
                target="units",
                id=ids,
                drivers=drivers,
                n_jobs=1,
                as_of=weeks.iloc[-back - 1],
            ).fit(juice)
            made.append((model.predict(), model.plan(hierarchy=True).table))
        plain, reconciled = (pd.concat(parts) for parts in zip(*made, strict=True))
        for level, kept in {
            "store / brand": ids,
            "store": ["store"],
            "brand": ["brand"],
            "total": [],
        }.items():
            keys = [*kept, "week_start"]
            own = reconciled[reconciled["level"] == level].set_index(keys)
            actual = juice.groupby(keys)["units"].sum().loc[own.index]
            errors = [
                (f - actual).abs().sum() / actual.sum()
                for f in (plain.groupby(keys)["forecast"].sum(), own["forecast"])
            ]
            covered = actual.between(own["lo-80"], own["hi-80"]).mean()
            table.rows.append(
                ["yes" if drivers else "no", level, *(f"{e:.4f}" for e in errors), f"{covered:.0%}"]
            )
    return table
