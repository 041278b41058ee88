from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.holtwinters import Holt

import kernelcast as kc
from kernelcast.forecast.model import Task
from kernelcast.forecast.models import find_model
from kernelcast.forecast.models.intermittent import demand
from kernelcast.forecast.models.outliers import tamed
from kernelcast.forecast.models.pooled import Pooled
from kernelcast.forecast.models.seasonal import adjust
from kernelcast.forecast.models.smoothing import Grid, slopes, smooth, theta
from kernelcast.forecast.panel import Panel

pytestmark = pytest.mark.filterwarnings("error")
seasonal_models = pytest.mark.parametrize("name", ["auto", "kernel", "theta", "damped"])
MONTHS = np.arange(1.0, 13)


def panel_of(series, seasons=(12,)):
    offsets, count = np.cumsum([0, *map(len, series)]), len(series)
    values = np.concatenate(series).astype(float)
    return Panel(
        values,
        offsets,
        np.zeros(count, int),
        np.arange(count),
        seasons,
        "count",
        (0, 0),
        np.zeros((len(values), 0)),
    )


def predict(fitted, panel, horizon=12, n_jobs=1):
    return fitted.predict(panel, np.zeros((len(panel), horizon, 0)), n_jobs)


def forecast(series, name="auto", seasons=(12,), horizon=12, n_jobs=1):
    panel = panel_of(series, seasons)
    return predict(find_model(name).fit(panel, Task(horizon, n_jobs=n_jobs)), panel, horizon, n_jobs)


def shops(count, length=72, noise=0.04):
    rng, t = np.random.default_rng(0), np.arange(length)
    wave = 0.2 * np.sin(2 * np.pi * (t / 12 + rng.random((count, 1))))
    return (100 + t) * np.exp(wave + noise * rng.normal(size=(count, length)))


def test_the_recursion_is_holts():
    y = 50 + np.random.default_rng(0).normal(0.3, 1, 400).cumsum()
    ours = smooth(y, np.array([0, 400]), 6, Grid.of([(0.4, 0.4 * 0.2, 0.9, 1)]))
    holt = Holt(y, damped_trend=True, initialization_method="known", initial_level=y[0], initial_trend=0)
    theirs = holt.fit(smoothing_level=0.4, smoothing_trend=0.2, damping_trend=0.9, optimized=False)
    np.testing.assert_allclose(ours.path[0], theirs.forecast(6))
    np.testing.assert_allclose(ours.errors[200:], theirs.resid[200:], atol=1e-8)


def test_theta_is_statsmodels_theta():
    from statsmodels.tsa.forecasting.theta import ThetaModel

    rng = np.random.default_rng(0)
    y = 100 + rng.normal(0.2, 1, 300).cumsum() + rng.normal(size=300)
    offsets = np.array([0, 300])
    assert slopes(y, offsets)[0] == pytest.approx(np.polyfit(np.arange(300), y, 1)[0])
    theirs = ThetaModel(y, deseasonalize=False).fit().forecast(10)
    np.testing.assert_allclose(theta(y, offsets, 10).path[0], theirs, atol=0.15)


def test_demand_is_two_discounted_means():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.poisson(0.4, 80) * 2.5)
    found = demand(y.to_numpy(), np.array([0, 80]), np.array([0.9]))
    assert found.chance[0] == pytest.approx((y > 0).ewm(alpha=0.1).mean().iloc[-1])
    assert found.size[0] == pytest.approx(y[y > 0].ewm(alpha=1 - 0.81).mean().iloc[-1])


@seasonal_models
@pytest.mark.parametrize(
    "whole",
    [
        np.tile(MONTHS, 4),
        np.tile(MONTHS, 3) - 20,
        np.full(36, 7.0),
        np.zeros(36),
        np.tile(9.0 * (MONTHS == 3), 4),
    ],
    ids=["season", "negative", "sevens", "zeros", "once a year"],
)
def test_a_series_with_no_noise_is_exact_even_among_noisy_ones(name, whole):
    for others in ([], list(shops(10))):
        made = forecast([whole[:-12], *others], name)
        np.testing.assert_allclose([made.mean[0], made.median[0]], [whole[-12:]] * 2, atol=1e-6)


@pytest.mark.parametrize(
    "whole", [10.0 + 2 * np.arange(26), 5.0 - np.arange(26), 100 * 1.08 ** np.arange(26)]
)
def test_a_steady_trend_goes_on(whole):
    np.testing.assert_allclose(forecast([whole[:20]], seasons=(), horizon=6).mean[0], whole[20:], rtol=1e-3)


@pytest.mark.parametrize("name", ["auto", "theta", "damped", "intermittent"])
@pytest.mark.parametrize("factor", [1e-8, 1e10])
def test_units_do_not_matter(name, factor):
    y = shops(8)
    np.testing.assert_allclose(forecast(y * factor, name).mean, forecast(y, name).mean * factor, rtol=1e-4)


@seasonal_models
@pytest.mark.parametrize("where", [0, -30, -12, -2, -1])
@pytest.mark.parametrize("factor", [0, 10])
def test_one_wild_period_does_not_bend_the_forecast(name, where, factor):
    y = shops(1)
    wild = y.copy()
    wild[0, where] *= factor
    np.testing.assert_allclose(forecast(wild, name).mean, forecast(y, name).mean, rtol=0.08)


def test_taming_leaves_a_new_level_and_a_yearly_peak_alone():
    y = shops(2)
    y[0, -3:] *= 3
    y[1, 5::12] *= 10
    np.testing.assert_array_equal(tamed(panel_of(y)), y.ravel())


def test_two_seasons_are_taken_out_and_noise_is_not():
    rng, t = np.random.default_rng(0), np.arange(24 * 49)
    clean = 10 + 3 * np.sin(2 * np.pi * t / 24) + 2 * (t % 168 < 48)
    panel = panel_of([clean[:-168] + rng.normal(0, 0.3, len(t) - 168), rng.normal(0, 0.3, len(t))], (24, 168))
    ahead = adjust(panel, 168, additive=True).ahead
    assert np.std(ahead[0] - clean[-168:]) < 0.2
    assert np.std(ahead[1]) < 0.08


def test_a_peak_that_has_moved_is_followed(data):
    taxes = pd.read_csv(data / "revenue/philadelphia_taxes_monthly.csv").query("month <= '2022-06'")
    table = kc.Forecaster(12, time="month", target="real_estate").fit(taxes).predict()
    assert table["month"][table["forecast"].idxmax()] == "2023-03"


def test_the_network_learns_a_cycle_that_the_backbone_cannot_see():
    rng = np.random.default_rng(0)
    y = (
        10
        + 3 * np.sin(2 * np.pi * (np.arange(66) / 9.5 + rng.random((60, 1))))
        + rng.normal(0, 0.3, (60, 66))
    )
    plain = predict(Pooled(None), panel_of(y[:, :60], ()), 6)
    learned = forecast(y[:, :60], "kernel", (), 6)
    assert np.abs(learned.median - y[:, 60:]).mean() < np.abs(plain.median - y[:, 60:]).mean() / 2


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.lognormal(0, 0.8, shape),
        lambda rng, shape: (1 + 5 * (rng.random(shape) < 0.15)) * rng.lognormal(0, 0.15, shape),
        lambda rng, shape: (rng.random(shape) < 0.25) * rng.lognormal(0, 0.5, shape),
    ],
    ids=["skewed", "promotions", "intermittent"],
)
def test_means_add_up_where_medians_fall_short(draw):
    y = draw(np.random.default_rng(0), (150, 60))
    made = forecast(y)
    assert made.mean.mean() == pytest.approx(y.mean(), rel=0.06)
    assert made.median.mean() < 0.85 * y.mean()


def test_a_forecast_depends_on_neither_threads_nor_the_series_beside_it():
    y = shops(60)
    y[3, 20:31] = np.nan
    np.testing.assert_array_equal(forecast(y, n_jobs=2).mean, forecast(y).mean)
    panel = panel_of(y)
    fitted = find_model("auto").fit(panel, Task(12))
    stranger = replace(panel.take(np.array([3])), series=np.array([999]))
    np.testing.assert_allclose(predict(fitted, stranger).mean[0], predict(fitted, panel).mean[3], rtol=1e-5)


@pytest.mark.parametrize("seasons", [(), (4,), (7, 365)])
def test_odd_series_get_sober_forecasts_far_ahead(seasons):
    rng = np.random.default_rng(0)
    kinds = [
        rng.normal(size=40),
        rng.poisson(0.2, 40),
        rng.lognormal(0, 2, 40),
        np.minimum(1e-4 * 5.0 ** np.arange(40), 9),
    ]
    series = [kind[:n] for kind in kinds for n in (4, 5, 9, 14, 40)]
    made = forecast(series, seasons=seasons, horizon=60)
    assert np.isfinite([made.mean, made.median, made.spread]).all()
    assert (np.abs(made.median).max(axis=1) <= [2000 * np.abs(y).max() for y in series]).all()


def test_three_rows_are_left_to_the_fallback():
    assert np.isnan(forecast([[1, 2, 3], shops(1)[0]]).mean).any(axis=1).tolist() == [True, False]
