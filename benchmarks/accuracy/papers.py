"""Papers 1 and 2 again: China's tax, three functions, a Taguchi design, and sales one step ahead."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

import kernelcast as kc
from benchmarks.figures import draw
from benchmarks.functions import FUNCTIONS, rmse, sample
from benchmarks.harness import Setup, Table
from kernelcast.forecast.metrics import diebold_mariano, paired_t
from kernelcast.search.taguchi import taguchi

REPEATS = 50
PRESET_REPEATS = 3  # one run of VIS's preset fits 50,000 networks

# Each row: the forecaster's settings, and the MAPE and MSPE of the paper's Table 1, in percent.
TAX_MODELS = {
    "`ga-svr-rbf`": ({"model": "ga-svr-rbf"}, "1.22", "0.80"),
    "`ga-svr-rbf`, preset `radius-margin`": ({"model": "ga-svr-rbf", "preset": "radius-margin"}, "", ""),
    "`ga-svr-rbf`, preset `paper`": ({"model": "ga-svr-rbf", "preset": "paper"}, "1.22", "0.80"),
    "`lssvr`": ({"model": "lssvr"}, "5.48", "3.32"),
    "`lssvr`, preset `paper`": ({"model": "lssvr", "preset": "paper"}, "5.48", "3.32"),
    "`arima`": ({"model": "arima"}, "", ""),
    "`arima`, no drivers": ({"model": "arima", "drivers": []}, "7.67", "4.73"),
    "`gm11`": ({"model": "gm11", "drivers": []}, "5.57", "3.38"),
    "`gm11`, from the last five years": ({"model": "gm11", "drivers": [], "years": 5}, "5.57", "3.38"),
    "`gm1n`": ({"model": "gm1n"}, "5.57", "3.38"),
    "`svr`": ({"model": "svr"}, "", ""),
    "`svr`, preset `paper`: the network with no refit": ({"model": "svr", "preset": "paper"}, "", ""),
    "`vis-rbf`": ({"model": "vis-rbf"}, "", ""),
    "`ais-rbf`": ({"model": "ais-rbf"}, "", ""),
    "`ols-rbf`": ({"model": "ols-rbf"}, "", ""),
    "no kernel: a constant in its place": ({"model": DummyRegressor()}, "", ""),
}
TABLE_4 = {  # held-out RMSE, in the order of FUNCTIONS
    "vis": (1785.8, 25.337, 1422.5),
    "ais": (1970.4, 50.944, 2778.7),
    "ols": (12731, 27.85, 5848.8),
}
SALES_MODELS = {
    "vis-rbf": {"model": "vis-rbf"},
    "vis-rbf, preset paper": {"model": "vis-rbf", "preset": "paper"},
    "ais-rbf": {"model": "ais-rbf"},
    "ols-rbf": {"model": "ols-rbf"},
    "arima": {"model": "arima"},
}


def tables(setup: Setup) -> Iterator[Table]:
    yield tax(setup)
    yield functions(setup)
    yield design(setup)
    yield sales(setup)


def tax(setup: Setup) -> Table:
    """Paper 1's Table 1, over five seeds, and the same forecast from each earlier origin since 1996."""
    china = pd.read_csv(setup.data / "revenue/china_tax_1980_2014.csv")
    actual, drivers = china.set_index("year").tax_revenue, list(china.columns[2:])

    def forecast(settings: dict, origin: int, seed: int = 0) -> pd.Series:
        settings = {"drivers": drivers, "random_state": seed} | settings
        history = china[china.year <= origin].tail(settings.pop("years", len(china)))
        model = kc.Forecaster(3, time="year", target="tax_revenue", **settings).fit(history)
        future = china.loc[china.year.between(origin + 1, origin + 3), ["year", *drivers]]
        return model.predict(future if settings["drivers"] else None).set_index("year").forecast

    def errors(forecasts: list[pd.Series]) -> np.ndarray:
        return np.array([100 * (1 - path / actual[path.index]) for path in forecasts])

    header = ["Model", "MAPE", "worst seed", "paper", "MSPE", "paper", "MAPE, origins 1996-2005"]
    table, lines = Table("paper1-tax", header), {"actual": (range(2003, 2012), actual.loc[2003:2011])}
    for name, (settings, paper_mape, paper_mspe) in TAX_MODELS.items():
        paths = [forecast(settings, 2008, seed) for seed in range(1 if setup.quick else 5)]
        earlier = errors([forecast(settings, year) for year in range(2005 if setup.quick else 1996, 2006)])
        mape, mspe = np.abs(errors(paths)).mean(axis=1), np.linalg.norm(errors(paths), axis=1) / 3
        ours = [f"{value:.2f}" for value in (mape.mean(), mape.max(), mspe.mean(), np.abs(earlier).mean())]
        table.rows.append([name, *ours[:2], paper_mape, ours[2], paper_mspe, ours[3]])
        if name in ("`ga-svr-rbf`", "`ga-svr-rbf`, preset `paper`", "`arima`, no drivers"):
            lines[name.replace("`", "")] = range(2008, 2012), [actual[2008], *paths[0]]
    draw(setup, "paper1-tax", {"China's tax revenue, forecast from 2008": lines}, "year", "100 million yuan")
    return table


def functions(setup: Setup) -> Table:
    """Paper 2's Table 4."""
    table = Table("paper2-functions", ["Trainer", "Repeats", *FUNCTIONS])
    curves: dict[str, dict] = {name: {} for name in FUNCTIONS}
    for trainer, published in TABLE_4.items():
        table.rows.append([f"`{trainer}`, the paper's figures", 50, *(f"{value:,}" for value in published)])
        for preset, repeats in (("paper", PRESET_REPEATS), (None, REPEATS)):
            label, repeats = (
                f"`{trainer}`, {'preset' if preset else 'defaults'}",
                1 if setup.quick else repeats,
            )
            row = [label, repeats]
            for name in FUNCTIONS:
                errors = []
                for seed in range(repeats):
                    x, y, held_x, held_y = sample(name, seed)
                    network = kc.RBFNetwork(
                        trainer, preset=preset, generations=3 if setup.quick else None, random_state=seed
                    ).fit(x, y)
                    errors.append(rmse(held_y, network.predict(held_x)))
                    if seed == 0 and len(curve := network.loss_curve_):
                        curves[name][label.replace("`", "")] = np.arange(1, len(curve) + 1), curve
                row.append(f"{np.mean(errors):,.2f} ± {np.std(errors):,.2f}")
            table.rows.append(row)
    draw(setup, "paper2-convergence", curves, "generation", "least testing RMSE", xscale="log", yscale="log")
    return table


def design(setup: Setup) -> Table:
    """An L9 array for VIS's settings, on points of Rosenbrock's function that `functions` does not use."""

    def loss(settings: dict, seed: int) -> float:
        x, y, held_x, held_y = sample("Rosenbrock", seed, 100 if setup.quick else 1000)
        return rmse(held_y, kc.RBFNetwork("vis", random_state=seed, **settings).fit(x, y).predict(held_x))

    factors = {
        "population": [10, 20, 50],
        "clone_ratio": [0.05, 0.1, 0.25],
        "recruit_ratio": [0.03, 0.06, 0.12],
    }
    found = taguchi(loss, factors, seeds=range(REPEATS, REPEATS + (1 if setup.quick else 4)))
    table = Table("paper2-taguchi", ["Setting", "Levels", "Signal to noise, dB", "Best"])
    for name, levels in factors.items():
        effects = ", ".join(f"{ratio:.1f}" for ratio in found.effects[name])
        table.rows.append([f"`{name}`", ", ".join(map(str, levels)), effects, found.best[name]])
    table.rows.append(["all at their best", "", f"{found.confirmed:.1f}", ""])
    return table


def sales(setup: Setup) -> Table:
    """Paper 2's Tables 6 and 7: learn from 90% of a series, then forecast the rest one step at a time."""
    header = ["Series", "Model", "RMSE", "MAE", "MAPE", "t-test p", "Diebold-Mariano p"]
    table, charts = Table("paper2-sales", header), {}
    for title, y in _sales_series(setup).items():
        frame, cut = pd.DataFrame({"ds": np.arange(1, len(y) + 1), "y": y}), len(y) * 9 // 10
        steps, errors = np.arange(1, len(y) - cut + 1), {}
        charts[title] = {"actual": (steps, y[cut:])}
        for name, settings in SALES_MODELS.items():
            if setup.quick and "preset" in settings:
                continue
            model = kc.Forecaster(1, season=1, **settings).fit(frame[:cut])
            path = np.array([model.predict(history=frame[:end]).forecast[0] for end in range(cut, len(y))])
            errors[name] = e = y[cut:] - path
            against_vis = diebold_mariano(e**2 - errors["vis-rbf"] ** 2, 1)[1]
            scores = (
                f"{rmse(y[cut:], path):,.0f}",
                f"{np.abs(e).mean():,.0f}",
                f"{np.abs(e / y[cut:]).mean():.1%}",
            )
            tests = f"{paired_t(e)[1]:.2f}", "" if name == "vis-rbf" else f"{against_vis:.2f}"
            table.rows.append([title, name, *scores, *tests])
            if name in ("vis-rbf", "arima"):
                charts[title][name] = steps, path
    draw(setup, "paper2-sales", charts, "held-out period", "sales")
    return table


def _sales_series(setup: Setup) -> dict[str, np.ndarray]:
    """The first series of each file, at the paper's length of 227 periods where it has so many."""
    folder = setup.data / "sales"
    stores = pd.read_csv(folder / "rossmann_daily.csv", usecols=["store", "sales", "open"])
    juice = pd.read_csv(folder / "orange_juice_weekly.csv")
    series = {
        "Bike rentals": pd.read_csv(folder / "bike_rentals_daily.csv").rentals,
        "Rossmann, open days": stores.sales[(stores.store == stores.store[0]) & (stores.open == 1)],
        "Orange juice": juice.units[(juice.store == juice.store[0]) & (juice.brand == juice.brand[0])],
    }
    return {name: y.to_numpy(float)[: 40 if setup.quick else 227] for name, y in series.items()}
