import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import kernelcast as kc
from kernelcast.forecast.models import MODELS, find_model


def by_shop(**more):
    return kc.Forecaster(6, time="month", target="sales", id="shop", **more)


@pytest.mark.parametrize("model", [*MODELS, Ridge()], ids=str)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000), projected=st.booleans())
def test_nothing_after_an_origin_changes_its_forecasts(model, seed, projected):
    rng = np.random.default_rng(seed)
    base = 100 * np.exp(rng.normal(0.02, 0.02, (2, 24)).cumsum(axis=1)).ravel()
    frame = pd.DataFrame(
        {"unique_id": np.repeat([1, 2], 24), "ds": np.tile(np.arange(1990, 2014), 2), "base": base}
    )
    frame["y"] = base * rng.lognormal(0, 0.02, 48)
    frame = frame.drop(index=[15, 45])  # a gap, and a series that is late at the origin
    spoiled = frame.copy()
    for column in ["y", "base"][: 1 + projected]:
        spoiled[column] = frame[column].mask(
            frame["ds"] > 2011, frame[column] * rng.uniform(2, 9, len(frame))
        )
    forecaster = kc.Forecaster(2, model, drivers=[] if find_model(model).drivers == "never" else ["base"])
    first, second = (
        kc.backtest(forecaster, one, 1, projected=projected).forecasts for one in (frame, spoiled)
    )
    assert (first["actual"] != second["actual"]).all()
    assert_frame_equal(first.drop(columns="actual"), second.drop(columns="actual"), check_exact=True)


def test_a_window_is_the_forecast_that_was_possible_then(shops):
    cells = kc.backtest(by_shop(), shops, windows=2).forecasts
    assert cells["origin"].unique().tolist() == [pd.Timestamp("2021-12-01"), pd.Timestamp("2022-06-01")]
    then = by_shop().fit(shops.assign(sales=shops["sales"].mask(shops["month"] > "2021-12"))).predict()
    first = cells[(cells["model"] == "auto") & (cells["origin"] == "2021-12-01")]
    assert_allclose(first[["forecast", "lo-80", "hi-95"]], then[["forecast", "lo-80", "hi-95"]])


def test_a_moving_window_forgets(shops):
    early = shops.assign(sales=shops["sales"].mask(shops["month"] < "2019", 1.0))
    runs = [kc.backtest(by_shop(), one, 1, window_length=36).forecasts for one in (shops, early)]
    assert_frame_equal(*runs)


def test_scores_equal_their_formulas(shops):
    result = kc.backtest(by_shop(model="seasonal-naive", drivers=[]), shops, windows=1)
    sales = shops.dropna()["sales"].to_numpy().reshape(3, 60)
    actual, guess = sales[:, 54:], sales[:, 42:48]
    error, scale = guess - actual, np.abs(sales[:, 12:54] - sales[:, :42]).mean(axis=1, keepdims=True)
    low, high = (result.forecasts[name].to_numpy().reshape(3, 6) for name in ("lo-80", "hi-80"))
    expected = {
        "MAE": np.abs(error).mean(),
        "RMSE": np.sqrt(np.mean(error**2)),
        "MAPE": 100 * np.abs(error / actual).mean(),
        "sMAPE": 200 * np.mean(np.abs(error) / (actual + guess)),
        "MSPE": 100 * np.sqrt(np.sum((error / actual) ** 2)) / 18,
        "MASE": np.abs(error / scale).mean(),
        "WAPE": 100 * np.abs(error).sum() / actual.sum(),
        "bias": 100 * error.sum() / actual.sum(),
        "coverage-80": 100 * np.mean((low <= actual) & (actual <= high)),
        "interval-score-80": np.mean((high - low + 10 * np.abs(actual - actual.clip(low, high))) / scale),
    }
    assert_allclose(result.metrics.loc[0, list(expected)].astype(float), list(expected.values()))
    assert_allclose(result.by("series")["MAE"], np.abs(error).mean(axis=1))
    assert_allclose(result.by("step")["MAE"], np.abs(error).mean(axis=0))


def test_a_comparison_adds_a_naive_model_and_labels_the_drivers(shops):
    result = kc.backtest(by_shop(), shops, windows=3, models=["auto", "theta"])
    labels = dict(zip(result.metrics["model"], result.metrics["drivers"], strict=True))
    assert labels == {
        "auto": "actual",
        "theta": "none (cannot use them)",
        "seasonal-naive": "none (cannot use them)",
    }
    assert any("real future values" in note for note in result.notes)
    test = result.tests.iloc[0]
    assert (test["model"], test["versus"]) == ("auto", "theta")
    assert test["MASE difference"] < 0
    assert max(test["t p"], test["DM p"]) < 0.01


def test_a_zero_denominator_is_undefined(months):
    result = kc.backtest(kc.Forecaster(2), months.assign(y=0.0))
    assert result.metrics[["MAPE", "MASE", "WAPE", "bias"]].isna().all().all()
    assert (result.metrics["MAE"] == 0).all()
    assert "undefined" in repr(result)


def test_too_many_windows_are_refused(months):
    with pytest.raises(kc.InputError, match="Too few rows: 40 windows"):
        kc.backtest(kc.Forecaster(2), months, windows=40)
