"""The real data sets that have drivers, their windows, and the peers that forecast them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kernelcast as kc

BANDS = ["lo-80", "hi-80", "lo-95", "hi-95"]
_LAGS = {"D": [1, 2, 7, 14, 28], "7D": [1, 2, 4, 8]}
_CALENDARS = {"D": ["dayofweek", "day", "month", "dayofyear"], "7D": ["month", "dayofyear"]}


@dataclass(frozen=True)
class Window:
    """Long tables of `unique_id`, `ds`, `y` and the drivers, sorted by series and period."""

    history: pd.DataFrame
    test: pd.DataFrame
    horizon: int
    freq: str
    season: int

    @property
    def future(self) -> pd.DataFrame:
        return self.test.drop(columns="y")

    @property
    def drivers(self) -> list[str]:
        return list(self.test.columns[3:])


@dataclass(frozen=True)
class Case:
    name: str
    frame: pd.DataFrame
    horizon: int
    backs: Sequence[int]  # how many periods before the end each origin lies
    freq: str
    season: int

    def windows(self) -> Iterator[Window]:
        left = self.frame.groupby("unique_id").cumcount(ascending=False)
        for back in self.backs:
            test = self.frame[left.between(back - self.horizon, back - 1)]
            yield Window(self.frame[left >= back], test, self.horizon, self.freq, self.season)


def _long(
    table: pd.DataFrame, ids: list[str], time: str, target: str, drivers: Sequence[str]
) -> pd.DataFrame:
    """The series that have no gaps, under the peers' column names."""
    series = table.groupby(ids).ngroup() if ids else 0
    dates = pd.to_datetime(table[time].astype(str), format="mixed")
    frame = pd.DataFrame({"unique_id": series, "ds": dates, "y": table[target].astype(float)})
    frame = frame.join(table[list(drivers)]).sort_values(["unique_id", "ds"])
    rows = frame.groupby("unique_id")["y"].transform("size")
    return frame[rows == rows.max()]


def sales(data: Path) -> list[Case]:
    """The last three back-to-back windows of each."""
    shops = pd.read_csv(data / "sales/rossmann_daily.csv", dtype={"stateholiday": str})
    juice = pd.read_csv(data / "sales/orange_juice_weekly.csv")
    bikes = pd.read_csv(data / "sales/bike_rentals_daily.csv")
    sets = [
        ("Rossmann", _long(shops, ["store"], "date", "sales", shops.columns[3:]), 42, "D", 7),
        (
            "Orange juice",
            _long(juice, ["store", "brand"], "week_start", "units", juice.columns[4:]),
            8,
            "7D",
            1,
        ),
        ("Bike rentals", _long(bikes, [], "date", "rentals", bikes.columns[2:]), 28, "D", 7),
    ]
    return [Case(name, frame, h, (3 * h, 2 * h, h), freq, m) for name, frame, h, freq, m in sets]


def revenue(data: Path) -> list[Case]:
    """Three years ahead: China from each of 1999 to 2011, and the US from every other year of 1983 to 2011."""
    china = pd.read_csv(data / "revenue/china_tax_1980_2014.csv")
    us = pd.read_csv(data / "revenue/us_federal_receipts_annual.csv")
    bases = ["gdp", "gdp_price_index"]
    parts = us.melt(["fiscal_year", *bases], us.columns[2:7], "source", "receipts")
    return [
        Case("China", _long(china, [], "year", "tax_revenue", china.columns[2:]), 3, range(3, 16), "YS", 1),
        Case("US", _long(us, [], "fiscal_year", "total_receipts", bases), 3, range(4, 33, 2), "YS", 1),
        Case(
            "US by source",
            _long(parts, ["source"], "fiscal_year", "receipts", bases),
            3,
            range(4, 33, 4),
            "YS",
            1,
        ),
    ]


def philadelphia(data: Path) -> list[Case]:
    """A year ahead from each of the last six yearly origins."""
    cases = []
    for kind, taxes, freq, m in (("monthly", 8, "MS", 12), ("quarterly", 4, "QS", 4)):
        wide = pd.read_csv(data / f"revenue/philadelphia_taxes_{kind}.csv")
        time, drivers = wide.columns[0], list(wide.columns[1 + taxes :])
        frame = _long(wide.melt([time, *drivers], var_name="tax"), ["tax"], time, "value", drivers)
        cases.append(Case(f"Philadelphia, {kind}", frame, m, range(m, 7 * m, m), freq, m))
    return cases


def ours(window: Window, model: str = "auto", point: str = "mean", drivers: bool = True) -> np.ndarray:
    """Columns: the forecast, then `BANDS`."""
    names = window.drivers if drivers else []
    forecaster = kc.Forecaster(window.horizon, model=model, drivers=names, point=point, n_jobs=1)
    table = forecaster.fit(window.history).predict(window.future if drivers else None)
    return table[["forecast", *BANDS]].to_numpy()


def auto_ets(window: Window) -> np.ndarray:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    peer = StatsForecast([AutoETS(season_length=window.season)], freq=window.freq)
    return peer.forecast(df=window.history.iloc[:, :3], h=window.horizon)["AutoETS"].to_numpy()


def lightgbm(window: Window, loss: str = "l2", intervals: bool = False) -> np.ndarray:
    """300 trees on lags, rolling means, the calendar and the drivers. Intervals are conformal, from two windows."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.utils import PredictionIntervals

    lags = _LAGS[window.freq]
    history, future = _numeric(window)
    peer = MLForecast(
        {
            "forecast": LGBMRegressor(
                n_estimators=300, learning_rate=0.05, objective=loss, n_jobs=1, verbose=-1
            )
        },
        freq=window.freq,
        lags=lags,
        lag_transforms={1: [RollingMean(lags[2]), RollingMean(lags[-1])]},
        date_features=_CALENDARS[window.freq],
    )
    conformal = PredictionIntervals(n_windows=2, h=window.horizon) if intervals else None
    peer.fit(
        history.assign(series=history["unique_id"]),
        static_features=["series"],
        prediction_intervals=conformal,
    )
    return peer.predict(window.horizon, X_df=future, level=[80, 95] if intervals else None)[
        "forecast"
    ].to_numpy()


def chronos(window: Window) -> np.ndarray:
    """The median, zero-shot, with the drivers as known covariates."""
    history, future = _numeric(window)
    names = {"id_column": "unique_id", "timestamp_column": "ds", "target": "y"}
    table = _chronos().predict_df(
        history, future, prediction_length=window.horizon, quantile_levels=[0.5], batch_size=32, **names
    )
    return table.sort_values(["unique_id", "ds"])["0.5"].to_numpy(float)


@cache
def _chronos() -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def _numeric(window: Window) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The history and the future, with codes for text."""
    both = pd.concat([window.history, window.test])
    for name in window.drivers:
        if not pd.api.types.is_numeric_dtype(both[name]):
            both[name] = pd.factorize(both[name], sort=True)[0]
    return both.iloc[: len(window.history)], both.iloc[len(window.history) :].drop(columns="y")
