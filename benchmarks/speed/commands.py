"""Start-up, whole commands, backtests, planning, saved models and scale."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kernelcast as kc
from benchmarks.harness import Race, Setup
from benchmarks.synthetic import monthly_panel

IMPORTS = "importing pandas, numba and scikit-learn"


def python(*arguments: object, **environment: str) -> None:
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, env=os.environ | environment
    )


def command(*arguments: object, **environment: str) -> None:
    python("-m", "kernelcast", *arguments, **environment)


def races(setup: Setup) -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as name:
        yield from _start_up(setup, Path(name))
        yield from _panels(setup, Path(name))


def _start_up(setup: Setup, folder: Path) -> Iterator[Race]:
    china = pd.read_csv(setup.data / "revenue/china_tax_1980_2014.csv").query("year <= 2011")
    china.assign(tax_revenue=china["tax_revenue"].mask(china["year"] > 2008)).to_csv(
        folder / "china.csv", index=False
    )
    job = (
        "forecast",
        folder / "china.csv",
        "--time",
        "year",
        "--target",
        "tax_revenue",
        "--horizon",
        3,
        "--jobs",
        1,
    )

    def imports() -> None:
        python("-c", "import pandas, numba, sklearn")

    def cold() -> None:
        command(*job, "--model", "ga-svr-rbf", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

    yield Race("`--help`", lambda: command("--help"), IMPORTS, imports)
    if not setup.quick:
        yield Race("First run of `forecast`, compiling", cold, IMPORTS, imports, 1 / 20)
    for model in ("ga-svr-rbf", "auto"):
        yield Race(
            f"`forecast`, China, {model}", lambda m=model: command(*job, "--model", m), IMPORTS, imports, 0.5
        )


def _panels(setup: Setup, folder: Path) -> Iterator[Race]:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    few, many = (5, 200) if setup.quick else (40, 5_000)
    small, large = monthly_panel(few, 120), monthly_panel(many, 120)
    small.to_csv(folder / "panel.csv", index=False)
    script = (
        "import sys, pandas as pd; from statsforecast import StatsForecast, models;"
        "frame = pd.read_csv(sys.argv[1], parse_dates=['ds']);"
        "StatsForecast([models.AutoETS(12)], 'MS').forecast(df=frame, h=12, level=[80, 95]).to_csv(sys.argv[2])"
    )
    yield Race(
        f"`forecast`, {few} series, CSV to CSV",
        lambda: command(
            "forecast", folder / "panel.csv", "--horizon", 12, "--jobs", 1, "--out", folder / "a.csv"
        ),
        "an AutoETS script",
        lambda: python("-c", script, folder / "panel.csv", folder / "b.csv"),
        2,
    )
    yield Race(
        f"Backtest, {few} series, 3 windows",
        lambda: kc.backtest(kc.Forecaster(12, n_jobs=1), small, 3).forecasts.query("model == 'auto'"),
        "AutoETS `cross_validation`",
        lambda: StatsForecast([AutoETS(12)], "MS").cross_validation(12, small, 3, 12, level=[80, 95]),
        2,
        lambda a, b: (
            f"MAE {(a['forecast'] - a['actual']).abs().mean():.3g}, {(b['AutoETS'] - b['y']).abs().mean():.3g}"
        ),
    )

    def fit() -> kc.Forecaster:
        return kc.Forecaster(12, id=["region", "unique_id"], n_jobs=1).fit(large)

    large["region"] = large["unique_id"] % 20
    model, whole = fit(), "its fit and forecast"
    plan, path = model.plan(), folder / "model.kc"
    jobs = {
        "Fiscal totals with paths": lambda: plan.totals(7),
        "The bridge": plan.bridge,
        "A reconciled hierarchy": lambda: model.plan(hierarchy=True).table,
    }
    for job, work in jobs.items():
        yield Race(f"{job}, {many:,} series", work, whole, lambda: fit().predict())
    yield Race(
        f"Save and load, {many:,} series",
        lambda: (kc.save(model, path), kc.load(path)),
        "pickle, which neither packs nor checks",
        lambda: (path.write_bytes(pickle.dumps(model)), pickle.loads(path.read_bytes())),
    )
    prices = small.assign(price=np.random.default_rng(0).uniform(8, 12, len(small)))
    future = prices[prices["ds"] > prices["ds"].max() - pd.DateOffset(years=1)].drop(columns="y")
    future["ds"] += pd.DateOffset(years=1)
    ten = pd.concat([future.assign(scenario=f"s{k}", price=future["price"] + k / 10) for k in range(10)])
    yield Race(
        f"Ten scenarios, {few} series",
        lambda: kc.Forecaster(12, n_jobs=1).fit(prices, ten).predict(),
        "one scenario",
        lambda: kc.Forecaster(12, n_jobs=1).fit(prices, future).predict(),
    )
