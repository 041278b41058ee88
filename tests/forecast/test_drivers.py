"""`auto`, `kernel` and `elasticity` with drivers, called on panels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kernelcast as kc
from kernelcast.forecast.model import Task
from kernelcast.forecast.models import find_model
from kernelcast.forecast.models.elasticity import base_shares
from kernelcast.forecast.models.regression.bayes import Normal, update
from kernelcast.forecast.models.regression.noise import Noise, find_breaks
from kernelcast.forecast.panel import Driver, Panel

pytestmark = pytest.mark.filterwarnings("error")
UNITS = {
    "year": ((), 1),
    "month": ((12,), 1 / 12),
    "week": ((52,), 7 / 365.2425),
    "day": ((7, 365), 1 / 365.2425),
}


def split(y, drivers, unit, horizon, signs=None):
    """A panel, its future drivers and its future values, from arrays of (series, period)."""
    y = np.atleast_2d(y).astype(float)
    x = np.stack([np.broadcast_to(driver, y.shape) for driver in drivers], axis=2).astype(float)
    count, rows = len(y), y.shape[1] - horizon
    kinds = ["switch" if np.isin(driver, (0, 1)).all() else "number" for driver in drivers]
    columns = tuple(Driver(f"x{j}", kind, signs[j] if signs else 0) for j, kind in enumerate(kinds))
    seasons, step = UNITS[unit]
    layout = np.arange(count + 1) * rows, np.full(count, rows - 1), np.arange(count)
    history = x[:, :rows].reshape(count * rows, -1)
    panel = Panel(y[:, :rows].ravel(), *layout, seasons, unit, (2000.0, step), history, columns)
    return panel, x[:, rows:], y[:, rows:]


def fit(panel, future, model="auto"):
    return find_model(model).fit(panel, Task(future.shape[1]))


def forecast(panel, future, model="auto"):
    return fit(panel, future, model).predict(panel, future, None)


def shops(unit="day", count=4, rows=214, signs=None):
    """Price has elasticity -2, a promotion adds 30%, and the third driver does nothing."""
    rng = np.random.default_rng(0)
    price, promo = np.exp(rng.normal(1, 0.15, (count, rows))), rng.random((count, rows)) < 0.25
    y = (
        900
        * price**-2
        * 1.3**promo
        * np.exp(rng.normal(0, 0.04, (count, rows)) + rng.normal(size=(count, 1)))
    )
    return split(y, [price, promo, rng.normal(size=(count, rows))], unit, 14, signs)


def economy(drivers, rows, seed=0):
    rng = np.random.default_rng(seed)
    base = np.cumsum(rng.normal(0.06, 0.03, rows))
    x = np.exp(base + np.cumsum(rng.normal(0, 0.01, (drivers, rows)), axis=1))
    return np.exp(base + rng.normal(0, 0.015, rows)), list(x)


@pytest.mark.parametrize("slope", [False, True])
def test_whitening_is_generalised_least_squares(slope):
    noise, n = Noise(0.2, 0.7, 0.5, 0.6, slope), 12
    lags = np.subtract.outer(np.arange(n), np.arange(n))
    swing, sums = noise.swing / (1 - noise.phi**2) * noise.phi ** np.abs(lags), lags > 0
    covariance = 1e7 + noise.level * sums.astype(float) @ sums.T + noise.white * np.eye(n)
    covariance += sums @ swing @ sums.T if slope else swing
    known = ~np.isin(np.arange(n), (4, 5))[None]
    x = np.random.default_rng(0).normal(size=(1, n, 3))
    white = noise.surprises(x, noise.gains(known, np.zeros_like(known)))[known]
    direct = x[known].T @ np.linalg.solve(covariance[known[0]][:, known[0]], x[known])
    np.testing.assert_allclose(white.T @ white, direct, atol=1e-5)


def test_the_posterior_is_ridge_regression_and_obeys_signs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 3))
    gram, moment = x.T @ x, x.T @ x @ [1, -2, 3]
    prior = Normal(np.zeros((1, 3)), np.eye(3)[None] / 4)
    free, held = (update(prior, gram[None], moment[None], np.array([0, s, 0])).mean[0] for s in (0, 1))
    np.testing.assert_allclose(free, np.linalg.solve(gram + 4 * np.eye(3), moment))
    np.testing.assert_allclose(held[::2], np.linalg.solve(gram[::2, ::2] + 4 * np.eye(2), moment[::2]))
    assert held[1] == 0


def test_a_lasting_step_is_a_break_and_a_spike_is_not():
    u = np.random.default_rng(0).normal(size=(1, 60))
    u[0, 15] += 20
    u[0, 40:] += 20
    assert list(np.flatnonzero(find_breaks(u, 3))) == [40]


@pytest.mark.parametrize(("unit", "count"), [("day", 4), ("day", 1), ("month", 4), ("month", 1)])
def test_known_effects_are_recovered(unit, count):
    panel, future, actual = shops(unit, count)
    model = fit(panel, future)

    def mean(x):
        return model.predict(panel, x, None).mean

    np.testing.assert_allclose(mean(future), actual, rtol=0.2)
    assert np.mean(mean(future * [1.1, 1, 1]) / mean(future)) == pytest.approx(1.1**-2, rel=0.02)
    plain = future * [1, 0, 1]
    assert np.mean(mean(plain + np.array([0, 1, 0])) / mean(plain)) == pytest.approx(1.3, rel=0.03)
    assert np.mean(mean(future + np.array([0, 0, 1])) / mean(future)) == pytest.approx(1, abs=0.01)


def test_added_effects_are_recovered_in_a_negative_target():
    x = np.random.default_rng(0).normal(size=(2, 72))
    panel, future, actual = split(-3 + 5 * x[0] + 0.1 * x[1], [x[0]], "month", 12)
    np.testing.assert_allclose(forecast(panel, future).mean, actual, atol=0.4)


def test_the_network_learns_an_interaction():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 10, 150))
    panel, future, actual = split(50 + 3 * np.tanh(a) * np.tanh(b) + 0.2 * noise, [a, b], "week", 10)
    assert np.abs(forecast(panel, future, "kernel").median - actual).mean() < 0.5 * np.abs(actual - 50).mean()


@pytest.mark.parametrize("unit", ["day", "month"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_declared_sign_holds_everywhere_even_against_the_data(unit, sign):
    panel, future, _ = shops(unit, signs=(sign, 0, 0))
    model, rng = fit(panel, future), np.random.default_rng(1)
    before = None
    for price in (-5, 0, 0.1, 2, 2.5, 3, 4, 50, 1e6):
        future[:, :, 0] = np.where(rng.random(future.shape[:2]) < 0.7, price, future[:, :, 0].clip(max=price))
        made = model.predict(panel, future, None)
        now = np.array([made.mean, made.median])
        assert before is None or (sign * (now - before) >= -1e-9 * now).all()
        before = now


def test_far_outside_history_the_forecast_keeps_its_direction():
    panel, future, _ = shops()
    model = fit(panel, future)
    means = [model.predict(panel, future * [k, 1, 1], None).mean for k in (0.001, 0.05, 0.3, 1, 3, 20, 1000)]
    assert np.isfinite(means).all()
    assert (np.diff(means, axis=0) < 0).all()


@pytest.mark.parametrize("unit", ["day", "month"])
def test_units_do_not_matter(unit):
    panel, future, _ = shops(unit, count=2, rows=110)
    scales = np.array([1e-8, 1, 1e10])
    scaled = forecast(
        replace(panel, values=panel.values * 1e10, drivers=panel.drivers * scales), future * scales
    )
    np.testing.assert_allclose(scaled.mean, 1e10 * forecast(panel, future).mean, rtol=1e-4)


@pytest.mark.parametrize("unit", ["day", "month", "year"])
@pytest.mark.parametrize("value", [7, 0])
def test_a_constant_stays_constant(unit, value):
    panel, future, actual = split(np.full(27, value), [np.arange(27.0) ** 1.5 + 1], unit, 3)
    np.testing.assert_allclose(forecast(panel, future).mean, actual, rtol=1e-6)


@pytest.mark.parametrize("unit", ["day", "month"])
def test_a_series_is_forecast_the_same_alone_and_in_company(unit):
    panel, future, _ = shops(unit, rows=110)
    model = fit(panel, future)
    mixed = model.predict(panel.take(np.arange(4), np.array([0, 40, 93, 10])), future, 2)
    alone = model.predict(panel.take(np.array([1]), 40), future[1:2], None)
    np.testing.assert_allclose(mixed.mean[1], alone.mean[0], rtol=1e-5)
    assert np.isnan(mixed.mean[2]).all()  # three rows are left to the fallback


@pytest.mark.parametrize("code", [lambda shut: shut, lambda shut: ~shut, lambda shut: 9.0 * ~shut])
def test_a_closed_shop_is_a_certain_zero_however_it_is_coded(code):
    rng = np.random.default_rng(0)
    shut = rng.random((3, 140)) < 0.2
    panel, future, actual = split(rng.normal(100, 5, shut.shape) * ~shut, [code(shut)], "day", 20)
    made, closed = forecast(panel, future), actual == 0
    assert not np.any([made.mean[closed], made.median[closed], made.spread[closed]])
    np.testing.assert_allclose(made.mean[~closed], 100, rtol=0.06)


def test_only_the_shop_that_never_sells_on_sundays_is_shut_then():
    rng = np.random.default_rng(0)
    y = rng.normal(100, 5, (2, 140))
    y[0, ::7] = 0
    panel, future, actual = split(y, [rng.normal(size=140)], "day", 14)
    np.testing.assert_array_equal(forecast(panel, future).mean == 0, actual == 0)


def test_intermittent_demand_answers_to_promotions():
    rng = np.random.default_rng(0)
    promo = rng.random((150, 60)) < 0.15
    rate = rng.gamma(2, 0.2, (150, 1)) * (1 + 1.5 * promo)
    panel, future, actual = split(rng.poisson(rate), [promo], "week", 6)
    made = forecast(panel, future)
    for cells in (promo[:, -6:], ~promo[:, -6:]):
        assert made.mean[cells].sum() == pytest.approx(rate[:, -6:][cells].sum(), rel=0.1)
    assert np.abs(made.median - actual).mean() < np.abs(made.mean - actual).mean()


@pytest.mark.parametrize("row", [100, 199])
def test_one_wild_day_does_not_bend_the_forecast(row):
    panel, future, _ = shops(count=1)
    wild = replace(panel, values=panel.values * np.where(np.arange(200) == row, 50, 1))
    np.testing.assert_allclose(forecast(wild, future).mean, forecast(panel, future).mean, rtol=0.06)


def test_a_new_level_is_followed():
    panel, future, actual = shops(count=1)
    moved = replace(panel, values=panel.values * np.where(np.arange(200) >= 188, 2, 1))
    assert forecast(moved, future).mean.sum() == pytest.approx(2 * actual.sum(), rel=0.05)


def test_elasticity_grows_with_the_base_and_ignores_what_is_none():
    y, x = economy(2, 23)
    jobless = 6 * np.exp(-3 * np.diff(np.log(y), prepend=np.log(y[0])))
    panel, future, _ = split(y, [*x, jobless], "year", 3)
    np.testing.assert_array_equal(base_shares(panel), [[0.5, 0.5, 0]])
    base = np.sqrt(x[0] * x[1])
    np.testing.assert_allclose(forecast(panel, future, "elasticity").mean[0], y[19] * base[20:] / base[19])


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_collinear_drivers_stay_close_to_unit_elasticity(seed):
    panel, future, _ = split(*economy(12, 18, seed), "year", 3)
    np.testing.assert_allclose(
        forecast(panel, future).mean, forecast(panel, future, "elasticity").mean, rtol=0.04
    )


@pytest.mark.parametrize("elasticity", [0.6, 1.5])
def test_a_clear_elasticity_overrules_the_unit_one(elasticity):
    _, (base,) = economy(1, 43)
    y = base**elasticity * np.random.default_rng(1).normal(1, 0.005, 43)
    panel, future, _ = split(y, [base], "year", 3)
    model = fit(panel, future)
    rise = model.predict(panel, 1.1 * future, None).mean / model.predict(panel, future, None).mean
    assert np.log(rise[0, -1]) / np.log(1.1) == pytest.approx(elasticity, abs=0.08)


def test_scenarios_for_china_are_ordered(data):
    table = pd.read_csv(data / "revenue/china_tax_1980_2014.csv").query("year <= 2011").to_numpy().T
    panel, future, _ = split(table[1], list(table[2:]), "year", 3)
    model = fit(panel, future)
    assert (np.diff([model.predict(panel, k * future, None).mean for k in (0.9, 1, 1.3)], axis=0) > 0).all()


@pytest.mark.parametrize(
    ("kind", "target", "first", "rows"),
    [("monthly", "wage_city", 9, 78), ("monthly", "wage_city", 9, 106), ("quarterly", "wage_tax", 5, 96)],
)
def test_a_recession_lowers_the_wage_tax(data, kind, target, first, rows):
    table = pd.read_csv(data / f"revenue/philadelphia_taxes_{kind}.csv")
    drivers = list(table.columns[first:])
    model = kc.Forecaster(8, target=target, drivers=drivers).fit(table[:rows])
    usual = table[rows : rows + 8].drop(columns=table.columns[1:first])
    recession = usual.assign(
        city_employment=0.96 * usual["city_employment"],
        city_unemployment_rate=usual["city_unemployment_rate"] + 3,
    )
    assert (model.predict(recession)["forecast"] < model.predict(usual)["forecast"]).all()


def test_the_real_estate_peak_is_put_where_it_moved(data):
    table = pd.read_csv(data / "revenue/philadelphia_taxes_monthly.csv")
    panel, future, _ = split(table["real_estate"], list(table.iloc[:, 9:].to_numpy().T), "month", 10)
    february, march = forecast(panel, future).mean[0, 7:9]
    assert march > 1.5 * february
