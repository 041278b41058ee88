import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import kernelcast as kc
from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect
from kernelcast.forecast.model import Task
from kernelcast.forecast.models import find_model
from kernelcast.forecast.models.box_jenkins import identify
from kernelcast.forecast.models.grey import grey_coefficients, grey_response, grey_steps
from kernelcast.forecast.models.papers import regressor_model
from kernelcast.forecast.panel import Driver, Panel

KERNELS = ["ga-svr-rbf", "vis-rbf", "ais-rbf", "ols-rbf", "svr", "lssvr"]
every_model = pytest.mark.parametrize("name", [*KERNELS, "arima"])
pytestmark = pytest.mark.filterwarnings("error")


def panel_of(series, drivers=None, seasons=(), sign=0):
    offsets = np.cumsum([0, *map(len, series)])
    columns = np.vstack(drivers) if drivers else np.zeros((offsets[-1], 0))
    names = tuple(Driver(f"x{j}", "number", sign) for j in range(columns.shape[1]))
    values, ids = np.concatenate(series).astype(float), np.arange(len(series))
    return Panel(values, offsets, np.diff(offsets), ids, seasons, "count", (0, 0), columns, names)


def forecast(model, series, horizon=3, drivers=None, seasons=(), sign=0, **task):
    """`drivers` has the history's rows and then the future's."""
    panel = panel_of(series, drivers and [x[:-horizon] for x in drivers], seasons, sign)
    future = np.stack([x[-horizon:] for x in drivers]) if drivers else np.zeros((len(series), horizon, 0))
    model = find_model(model) if isinstance(model, str) else model
    return model.fit(panel, Task(horizon, **task)).predict(panel, future, None).mean


def economy(n=33, seed=0):
    """Revenue with an elasticity of 1.1 to the first of two drivers."""
    rng = np.random.default_rng(seed)
    drivers = 100 * np.exp(rng.normal([0.06, 0], 0.04, (n, 2)).cumsum(axis=0))
    return drivers[:, 0] ** 1.1 * np.exp(rng.normal(0, 0.01, n).cumsum()), drivers


@every_model
def test_constant_seasonal_and_trending_series_are_exact(name):
    t = np.arange(39.0)
    months = t % 12 + 1
    series = [np.full(39, 7.0), 0 * t, months, months - 6, 10 - 3 * t]
    noisy = np.random.default_rng(0).normal(size=36)
    found = forecast(name, [y[:36] for y in series] + [noisy], seasons=(12,))
    np.testing.assert_allclose(found[:-1], [y[36:] for y in series], atol=1e-6)
    for trend in (1.1**t, 5 + 2 * t):
        np.testing.assert_allclose(forecast(name, [trend[:36]])[0], trend[36:])


@every_model
def test_a_noisy_trend_and_its_season_carry_on_across_a_gap(name):
    t = np.arange(72)
    truth = (100 + 3 * t) * (1 + 0.2 * np.sin(np.pi * t / 6))
    y = truth[:60] + np.random.default_rng(0).normal(0, 2, 60)
    y[[20, 53]] = np.nan
    np.testing.assert_allclose(forecast(name, [y], 12, seasons=(12,))[0], truth[60:], rtol=0.06)


@every_model
def test_units_do_not_matter(name):
    y, x = economy()
    plain = forecast(name, [y[:30]], drivers=[x])
    np.testing.assert_allclose(plain[0], y[30:], rtol=0.05)
    np.testing.assert_allclose(
        forecast(name, [y[:30] * 1e-8], drivers=[x * [1e10, 1e-8]]), plain * 1e-8, rtol=1e-4
    )


@every_model
def test_drivers_far_outside_their_history_move_the_forecast_the_right_way(name):
    y, x = economy()
    panel = panel_of([y[:30]], [x[:30]])
    fitted = find_model(name).fit(panel, Task(3))
    factors = (-1, 0, 0.1, 0.5, 0.9, 1, 1.3, 10, 1000)
    paths = [fitted.predict(panel, x[None, 30:] * [factor, 1], None).mean[0] for factor in factors]
    assert (np.diff(paths, axis=0) > 0).all()


@every_model
def test_a_linear_effect_on_a_series_that_crosses_zero_is_recovered(name):
    x = np.random.default_rng(0).normal(size=(43, 1))
    x[40:] = [[-20], [0], [30]]
    y = 3 * x[:, 0] - 1
    np.testing.assert_allclose(forecast(name, [y[:40]], drivers=[x])[0], y[40:], atol=0.01)


@every_model
def test_a_declared_sign_holds_against_the_data(name):
    y, x = economy()
    higher = np.vstack([x[:30], 1.2 * x[30:]])
    low, high = (forecast(name, [y[:30]], drivers=[drivers], sign=-1) for drivers in (x, higher))
    assert (high <= low * (1 + 1e-12)).all()


@every_model
def test_a_series_is_forecast_alike_in_any_company_and_a_tiny_one_is_left_to_the_fallback(name):
    pairs = [economy(n, seed=n) for n in (30, 1, 3, 12, 25)]
    panel = panel_of([y for y, _ in pairs], [x for _, x in pairs], seasons=(4,))
    future = np.stack([x[-1:] * [[1.05], [1.1]] for _, x in pairs])
    fitted = find_model(name).fit(panel, Task(2))
    together = fitted.predict(panel, future, None).mean
    assert list(np.isfinite(together).all(axis=1)) == [True, False, False, True, True]
    which = np.array([4, 4, 0])
    np.testing.assert_allclose(fitted.predict(panel.take(which), future[which], None).mean, together[which])
    strangers = replace(panel, series=panel.series + 9)
    np.testing.assert_allclose(fitted.predict(strangers, future, None).mean, together)


@pytest.mark.parametrize("name", KERNELS)
def test_the_kernel_learns_what_no_line_can(name):
    y = [0.3]
    for _ in range(259):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    y, panel = np.array(y), panel_of([np.array(y[:200])])
    origins = panel_of([y[:end] for end in range(200, 260)])

    def error(model):
        found = model.fit(panel, Task(1)).predict(origins, np.zeros((60, 1, 0)), None).median[:, 0]
        return np.abs(found - y[200:]).mean()

    assert error(find_model(name)) < error(regressor_model(LinearRegression())) / 2


def test_the_papers_design_on_levels_cannot_follow_a_trend():
    y, x = economy(40)
    on_levels, on_growth = (forecast("ols-rbf", [y[:30]], 10, [x], preset=p)[0, -1] for p in ("paper", None))
    assert on_levels < y[29] < 0.8 * on_growth


def test_the_papers_design_refuses_signs():
    y, x = economy()
    with pytest.raises(InputError, match="sign"):
        forecast("svr", [y[:30]], drivers=[x], sign=1, preset="paper")


def test_a_regressor_is_not_given_too_few_rows():
    with collect() as notes:
        found = forecast(regressor_model(KNeighborsRegressor()), [np.array([1, 2.1, 2.9, 4.1, 5])], 2)
    np.testing.assert_allclose(found[0], [6, 7], atol=0.1)
    assert "too few" in notes[0]


def test_a_regressor_is_cloned_and_seeded():
    forest, y = ExtraTreesRegressor(5), economy()[0]
    first, second = (forecast(regressor_model(forest), [y]) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


@every_model
def test_the_china_split(name, data):
    table = pd.read_csv(data / "revenue/china_tax_1980_2014.csv").to_numpy()[:32]
    y, x = table[:, 1], table[:, 2:]
    for seed in range(5):
        assert np.abs(forecast(name, [y[:29]], drivers=[x], seed=seed)[0] / y[29:] - 1).mean() < 0.0767


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        *((name, None) for name in [*KERNELS, "arima", "gm1n"]),
        ("ga-svr-rbf", "paper"),
        ("svr", "radius-margin"),
    ],
)
def test_a_panel_gets_intervals_and_the_same_forecast_from_a_saved_model(name, preset, tmp_path):
    pairs = {key: economy(seed=seed) for seed, key in enumerate("abc")}
    table = pd.concat(
        pd.DataFrame({"unique_id": key, "ds": range(1990, 2023), "y": y, "gdp": x[:, 0]})
        for key, (y, x) in pairs.items()
    )
    future = table[table.ds >= 2020].drop(columns="y")
    model = kc.Forecaster(3, name, drivers=["gdp"], preset=preset).fit(table[table.ds < 2020])
    found = model.predict(future)
    assert list(found.model) == [name] * 9
    assert (found["lo-95"] <= found["lo-80"]).all() and (found["lo-80"] < found["hi-80"]).all()
    kc.save(model, tmp_path / "model.kc")
    pd.testing.assert_frame_equal(kc.load(tmp_path / "model.kc").predict(future), found)


def arma(ar, ma, n=600):
    return lfilter([1, *ma], [1, *-np.array(ar)], np.random.default_rng(1).normal(size=n))


@pytest.mark.parametrize(
    ("ar", "ma", "sums"),
    [([0.7], [], 0), ([], [0.6], 0), ([0.5, -0.4], [], 1), ([0.6], [0.5], 0), ([], [], 2)],
)
def test_box_jenkins_finds_the_process(ar, ma, sums):
    y = arma(ar, ma)
    for _ in range(sums):
        y = y.cumsum()
    found = identify(y)
    assert (found.differences, found.has_mean, found.white) == (sums, sums == 0, True)
    expected = lfilter([1, *ma], [1, *-np.array(ar)], np.eye(8)[0])
    response = lfilter([1, *found.terms[2:]], [1, *-found.terms[:2]], np.eye(8)[0])
    np.testing.assert_allclose(response, expected, atol=0.13)


@pytest.mark.filterwarnings("ignore")
def test_arima_forecasts_as_statsmodels_does():
    from statsmodels.tsa.arima.model import ARIMA

    y = (arma([0.6], [0.5]) - 0.8).cumsum()
    with collect() as notes:
        ours = forecast("arima", [y], 8)[0]
    assert re.search(r"ARIMA\(\d,1,\d\) with drift", notes[0])
    np.testing.assert_allclose(ours, ARIMA(y, order=(1, 1, 1), trend="t").fit().forecast(8), atol=0.1)


def test_grey_models_match_the_published_cases(data):
    for case in json.loads((data / "grey_model_cases.json").read_text()):
        expected = case["recomputed"]
        x = np.array([case.get("x") or case["y"]], float)
        periods = len(expected["values"])
        forcing = (
            np.array(case["drivers"], float).T.cumsum(axis=0) if "drivers" in case else np.ones((periods, 1))
        )
        a, b = grey_coefficients(x, forcing[None, : x.shape[1]])
        np.testing.assert_allclose([*a, *b[0]], np.append(expected["a"], expected["b"]), rtol=1e-7)
        np.testing.assert_allclose(grey_response(x, forcing[None])[0], expected["values"], rtol=1e-7)
        if ahead := periods - x.shape[1]:
            np.testing.assert_allclose(forecast("gm11", list(x), ahead)[0], expected["values"][-ahead:])


def test_gm11_of_a_constant_is_that_constant_at_any_scale():
    found = forecast("gm11", [np.full(24, 7.0), np.full(5, 7e-8), np.full(24, 7e10)])
    np.testing.assert_allclose(found[:, -1], [7, 7e-8, 7e10])


def test_gm1n_solves_its_equation_exactly_where_the_textbook_response_has_run_away():
    drivers = np.random.default_rng(0).uniform(1, 2, (23, 1))
    y = []
    for total in drivers.cumsum():
        y.append((2 * total + 0.3 * sum(y)) / 0.85)
    y = np.array(y)
    np.testing.assert_allclose(grey_steps(y[None, :20], drivers.cumsum(axis=0)[None])[0], y[20:], rtol=1e-6)
    with collect() as notes:
        np.testing.assert_allclose(forecast("gm1n", [y[:20]], drivers=[drivers])[0], y[20:], rtol=1e-6)
    assert "step by step" in notes[0]


def test_grey_models_name_data_that_is_not_positive():
    y, x = economy()
    with pytest.raises(InputError, match="zero or negative values in the target"):
        forecast("gm11", [y - y[3]])
    with pytest.raises(InputError, match="in the driver x1"):
        forecast("gm1n", [y[:30]], drivers=[x * [1, -1]])


def test_one_bad_series_does_not_lose_a_grey_panel():
    y = economy()[0]
    with collect() as notes:
        found = forecast("gm11", [y, -y])
    np.testing.assert_array_equal(found, [forecast("gm11", [y])[0], np.full(3, np.nan)])
    assert "positive data" in notes[0]
