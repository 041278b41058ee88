import numpy as np
import pandas as pd
import pytest

import kernelcast as kc
from kernelcast.forecast.intervals import calibrate
from kernelcast.forecast.outlook import Outlook


def outlook_of(errors, mean, median, scale, floor):
    arrays = [np.full((1, len(errors.factors)), float(value)) for value in (mean, mean, median, scale, floor)]
    return Outlook(*arrays, np.zeros(arrays[0].shape, bool), errors)


def planned(y, horizon=12):
    months = pd.date_range("2015", periods=y.shape[1], freq="MS")
    frame = pd.DataFrame(
        {"unique_id": np.repeat(np.arange(len(y)), y.shape[1]), "ds": np.tile(months, len(y))}
    )
    return kc.Forecaster(horizon).fit(frame.assign(y=y.ravel())).plan()


def test_calibration_finds_a_random_walk():
    walks = np.random.default_rng(0).normal(size=(2000, 2, 8)).cumsum(axis=-1)
    errors = calibrate(walks, np.ones_like(walks))
    np.testing.assert_allclose(errors.factors, np.sqrt(2 / np.pi * np.arange(1, 9)), rtol=0.05)
    assert errors.walk > 0.9
    assert errors.power == pytest.approx(0.5, abs=0.03)


def test_a_few_vanishing_spreads_do_not_widen_every_band():
    rng = np.random.default_rng(0)
    misses, spread = rng.laplace(size=(500, 4, 3)), np.ones((500, 4, 3))
    spread[:15] = 1e-20
    assert calibrate(misses, spread).factors.max() < 1.5


@pytest.mark.parametrize(
    ("mean", "median", "scale"), [(105, 100, 25), (0.25, 0, 0.6)], ids=["skewed", "lumpy"]
)
def test_paths_keep_the_mean_and_the_median(mean, median, scale):
    rng = np.random.default_rng(0)
    errors = calibrate(rng.normal(size=(500, 4, 3)), np.ones((500, 4, 3)))
    paths = outlook_of(errors, mean, median, scale, 0).paths(errors.draw(rng, 20_000, 1))
    assert paths.mean() == pytest.approx(mean, abs=scale / 30)
    assert np.median(paths) == pytest.approx(median, abs=scale / 30)


def test_bands_cover_steps_and_totals():
    walk, noise = np.random.default_rng(0).normal(size=(2, 400, 72))
    y = 100 * np.exp(0.02 * walk.cumsum(axis=1) + 0.05 * noise + 0.1 * np.sin(np.arange(72) * np.pi / 6))
    plan = planned(y[:, :60])
    for table, actual in ((plan.table, y[:, 60:].ravel()), (plan.lead_time(12), y[:, 60:].sum(axis=1))):
        assert pd.Series(actual).between(table["lo-80"], table["hi-80"]).mean() == pytest.approx(
            0.8, abs=0.06
        )
        assert pd.Series(actual).between(table["lo-95"], table["hi-95"]).mean() == pytest.approx(
            0.95, abs=0.035
        )


def test_stock_for_rare_sales_meets_its_service_level():
    rng = np.random.default_rng(0)
    y = rng.poisson(rng.uniform(0.1, 0.8, (500, 1)), (500, 54))
    stock = planned(y[:, :48], 6).lead_time(6, 90)["order_up_to"]
    assert 0.88 < (y[:, 48:].sum(axis=1) <= stock).mean() < 0.98


def test_a_short_clean_seasonal_series_has_a_narrow_band():
    y = 100 + 20 * np.sin(np.arange(31) * np.pi / 6) + np.random.default_rng(0).normal(size=(1, 31))
    table = planned(y).table
    assert 1.5 < (table["hi-80"] - table["lo-80"]).mean() < 7
