import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

import kernelcast as kc
from kernelcast.forecast.models import MODELS, find_model

BOUNDS = ["lo-95", "lo-80", "forecast", "hi-80", "hi-95"]


def forecast(frame, horizon=2, **settings):
    return kc.Forecaster(horizon, **settings).fit(frame).predict()


def by_shop(**settings):
    return kc.Forecaster(6, time="month", target="sales", id="shop", **settings)


def years(values):
    return pd.DataFrame({"ds": 2000 + np.arange(len(values)), "y": values})


@pytest.mark.parametrize("model", [*MODELS, Ridge()], ids=str)
@pytest.mark.parametrize("series", [1, 3])
def test_every_model_gives_nested_bounds(shops, model, series):
    drivers = [] if find_model(model).drivers == "never" else ["price"]
    table = by_shop(model=model, drivers=drivers).fit(shops[: 66 * series]).predict(level=(95, 80))
    assert list(table) == ["shop", "month", "forecast", "lo-80", "hi-80", "lo-95", "hi-95", "model", "status"]
    assert len(table) == 6 * series
    assert (np.diff(table[BOUNDS]) >= 0).all()
    assert (table["hi-80"] > table["lo-80"]).all()


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        (lambda d: d, pd.Timestamp("2023-02-01")),
        (lambda d: d + pd.Timedelta(days=14), pd.Timestamp("2023-02-15")),
        (lambda d: d + pd.offsets.MonthEnd(), pd.Timestamp("2023-02-28")),
        (lambda d: d.dt.to_period("M"), pd.Period("2023-02")),
        (lambda d: d.dt.strftime("%Y-%m"), "2023-02"),
        (lambda d: np.arange(1, 37), 38),
    ],
)
def test_periods_come_back_in_the_users_style(months, style, expected):
    table = forecast(months.assign(ds=style(months["ds"])))
    assert_allclose(table["forecast"], [1, 2], atol=1e-6)
    assert table["ds"].iloc[-1] == expected


def test_order_of_rows_and_columns_does_not_matter(shops):
    past, future = shops.dropna(), shops[shops["sales"].isna()].drop(columns="sales")
    mixed = by_shop(drivers=["promo", "price"]).fit(past.sample(frac=1, random_state=0))
    assert_frame_equal(mixed.predict(future.iloc[::-1, ::-1]), by_shop().fit(shops).predict())


def test_threads_change_no_number(shops):
    assert_frame_equal(*(by_shop(n_jobs=n).fit(shops).predict() for n in (1, 2)), check_exact=True)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_frames_come_back_as_the_kind_that_went_in(shops, convert):
    frame = convert(shops)
    plan = by_shop().fit(frame).plan()
    tested = kc.backtest(by_shop(model="theta", drivers=[]), frame, windows=1)
    for table in (plan.table, plan.totals(), plan.bridge(), plan.paths(2), tested.metrics, tested.forecasts):
        assert type(table) is type(frame)
    assert_allclose(plan.table["forecast"], by_shop().fit(shops).predict()["forecast"])


@pytest.mark.parametrize("drop", [True, False])
def test_a_gap_is_unknown_and_named(months, drop):
    gap = months["ds"] == "2022-06-01"
    table = forecast(months[~gap] if drop else months.assign(y=months["y"].mask(gap)), 6)
    assert_allclose(table["forecast"], [1, 2, 3, 4, 5, 6], atol=1e-6)
    assert "2022-06" in table["status"][0]
    zero = forecast(months[~gap], 6, gaps="zero", model="seasonal-naive")
    assert zero["forecast"].tolist() == [1, 2, 3, 4, 5, 0]


def test_many_gaps_ask_whether_they_are_zeros():
    days = pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=300), "y": 4.0})
    log = days[np.random.default_rng(0).random(300) < 0.5]
    with pytest.raises(kc.InputError, match="--gaps zero"):
        forecast(log)
    assert_allclose(forecast(log, 14, gaps="zero")["forecast"].mean(), 2, atol=0.7)
    assert_allclose(forecast(log, gaps="unknown")["forecast"], 4)


def test_duplicate_periods_are_named_or_merged(months):
    twice = pd.concat([months, months[29:30]], ignore_index=True)
    with pytest.raises(kc.InputError, match=r"2022-06.*rows 30, 37.*--duplicates sum"):
        forecast(twice)
    for how, june in (("sum", 12), ("mean", 6)):
        assert forecast(twice, 6, duplicates=how, model="seasonal-naive")["forecast"].iloc[-1] == june


def test_ids_are_spelled_as_given(months):
    ids = ["007", "07", "7", "NA"]
    table = forecast(pd.concat([months.assign(unique_id=name, y=k) for k, name in enumerate(ids)]), 1)
    assert dict(zip(table["unique_id"], table["forecast"].round(6), strict=True)) == {
        n: k for k, n in enumerate(ids)
    }


def test_a_users_column_is_never_overwritten(months):
    table = forecast(months.assign(model="Fiesta", status="new"), id=["model", "status"])
    assert table.loc[0, ["model", "status", "kernelcast_model"]].tolist() == ["Fiesta", "new", "auto"]


@pytest.mark.parametrize("value", [7.0, 0.0])
def test_a_constant_stays_constant(months, value):
    assert_allclose(forecast(months[:24].assign(y=value))[BOUNDS], value, atol=1e-9)


@pytest.mark.parametrize("factor", [1e-8, 1e10])
def test_units_do_not_matter(shops, factor):
    plain = by_shop().fit(shops).predict()[BOUNDS]
    scaled = shops.assign(sales=shops["sales"] * factor, price=shops["price"] / factor)
    assert_allclose(by_shop().fit(scaled).predict()[BOUNDS] / factor, plain, rtol=1e-3)


def test_no_negatives_unless_history_has_them_or_the_user_allows():
    falling = years(np.linspace(100, 11, 11))
    assert forecast(falling, 6)[BOUNDS].min().min() >= 0
    assert forecast(falling, 6, allow_negative=True)["forecast"].min() < 0
    assert forecast(falling.assign(y=falling["y"] - 50), 6)["forecast"].max() < -30


def test_short_late_ended_and_empty_series_all_get_rows(months):
    parts = {
        "full": months,
        "late": months[:-2],
        "ended": months[:14],
        "new": months[-3:],
        "none": months.assign(y=np.nan),
    }
    table = forecast(pd.concat([part.assign(unique_id=name) for name, part in parts.items()])).set_index(
        "unique_id"
    )
    assert (table["ds"] >= "2023-01-01").all()
    assert_allclose(table.loc[["full", "late"], "forecast"], [1, 2, 1, 2], atol=1e-3)
    assert "2022-10" in table.loc["late", "status"].iloc[0]
    assert table.loc[["ended", "none"], "status"].tolist() == ["ended"] * 2 + ["no history"] * 2
    assert table.loc[["ended", "none"], BOUNDS].isna().all().all()
    assert np.isfinite(table.loc["new", BOUNDS]).all().all()
    assert table.loc["new", "model"].iloc[0] in set(MODELS) - {"auto"}


def test_as_of_since_and_ignore(shops):
    past = shops.dropna()[["shop", "month", "sales"]]
    cut = by_shop(as_of="2021-12", since="2019").fit(past).predict()
    assert_frame_equal(cut, by_shop().fit(past[past["month"].dt.year.between(2019, 2021)]).predict())
    wild = past.assign(sales=past["sales"].mask(past["month"].between("2020-03", "2020-08"), 1e6))
    assert_frame_equal(*(by_shop(ignore="2020-03:2020-08").fit(frame).predict() for frame in (past, wild)))


def test_counters_that_share_no_clock_go_on_from_their_own_ends():
    frames = [pd.DataFrame({"unique_id": n, "ds": np.arange(1, n + 1), "y": float(n)}) for n in (10, 20, 30)]
    assert forecast(pd.concat(frames), 1)[["ds", "forecast"]].round(6).to_numpy().tolist() == [
        [11, 10],
        [21, 20],
        [31, 30],
    ]


def test_drivers_are_inferred_and_listed_but_components_are_not(shops):
    parts = shops.assign(
        food=0.7 * shops["sales"].fillna(9), drink=0.3 * shops["sales"].fillna(4), spare=shops["sales"] * 3
    )
    notes = "\n".join(by_shop().fit(parts).plan().notes)
    assert "as they have future values: price, promo." in notes
    assert "food, drink add up to the target" in notes
    assert "left out: food, drink, spare" in notes


def test_a_publishers_labels_are_ids_and_not_drivers(months):
    long = pd.concat([months.assign(country=name, code=name[:2], unit="USD") for name in ("Chad", "Peru")])
    long = long.assign(value=long["y"].mask(long["ds"] > "2022-11")).drop(columns="y")
    table = forecast(long, 3)
    assert table["country"].tolist() == ["Chad"] * 3 + ["Peru"] * 3
    assert_allclose(table["forecast"], [12, 1, 2] * 2, atol=1e-6)


def test_drivers_without_a_future_are_projected_and_widen_the_intervals(shops):
    known = by_shop().fit(shops).predict()
    projected = by_shop(drivers=["price", "promo"]).fit(shops.dropna()).predict()
    assert (projected["status"] == "drivers projected").all()
    assert (projected["hi-80"] - projected["lo-80"]).mean() > 2 * (known["hi-80"] - known["lo-80"]).mean()


def test_categories_attributes_and_holidays():
    days = pd.date_range("2021-01-01", "2023-12-31")
    weather = np.random.default_rng(0).choice(["sun", "rain", "snow"], len(days))
    holiday = days.strftime("%m-%d").isin(["12-25", "12-26", "01-01", "05-01", "10-03"])
    y = np.select([weather == "sun", weather == "rain"], [100, 70], 40) * np.where(holiday, 0.2, 1)
    frame = pd.DataFrame({"ds": days, "y": y, "weather": weather, "size": "large"})
    model = kc.Forecaster(10, drivers=["weather", "size"], holidays="DE").fit(frame[:-10])
    table = model.predict(frame[-10:][["ds", "weather"]])
    assert_allclose(table["forecast"][~holiday[-10:]], y[-10:][~holiday[-10:]], rtol=0.2)
    assert (table["forecast"][holiday[-10:]] < 3.5 * y[-10:][holiday[-10:]]).all()
    assert (table["status"] == "ok").all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.replace({"shop": {"c": "zz"}}), "zz"),
        (lambda f: f[f["shop"] != "b"], "no row for 2023-01 of b"),
        (lambda f: f.assign(month=f["month"] + pd.DateOffset(years=1)), "2023-01 of a.*2024-01 to 2024-06"),
        (lambda f: f.assign(price=f["price"].mask(f.index == 62)), "price for 2023-03 of a"),
        (lambda f: pd.concat([f, f[:1]]), "duplicate rows for 2023-01 of a"),
        (lambda f: f.rename(columns={"price": "prise"}), "lacks the drivers price"),
    ],
)
def test_a_faulty_future_is_named(shops, spoil, message):
    model = by_shop(model="lssvr").fit(shops)
    with pytest.raises(kc.InputError, match=message):
        model.predict(spoil(shops[shops["sales"].isna()]))


def test_a_future_for_other_periods_is_refused_even_with_no_drivers(months):
    with pytest.raises(kc.InputError, match="no row for 2023-01"):
        kc.Forecaster(2, "naive").fit(months).predict(pd.DataFrame({"ds": ["2025-01", "2025-02"]}))


def test_drivers_are_never_dropped_in_silence(shops):
    with pytest.raises(kc.InputError, match="theta cannot use drivers"):
        by_shop(model="theta").fit(shops)
    with pytest.raises(kc.InputError, match="fitted with no drivers"):
        by_shop().fit(shops.dropna()).predict(shops[shops["sales"].isna()])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 10**9}, "10,000"),
        ({"model": "prophet"}, "no model called 'prophet'"),
        ({"point": "mode"}, "'median'"),
        ({"target": "sales"}, "'sales'"),
        ({"target": "y", "drivers": ["y"]}, "y cannot be a driver"),
        ({"signs": {"price": -1}}, "not among the drivers"),
        ({"holidays": "Atlantis"}, "Atlantis"),
        ({"as_of": "1990-01"}, "no values up to 1990-01"),
        ({"model": "gm1n"}, "needs drivers"),
    ],
)
def test_wrong_settings_are_named(months, settings, message):
    with pytest.raises(kc.InputError, match=message):
        forecast(months, **settings)


def test_a_level_as_a_fraction_says_what_to_write(months):
    with pytest.raises(kc.InputError, match="write 95"):
        kc.Forecaster(2, "naive").fit(months).predict(level=0.95)


def test_the_callers_frame_is_untouched_and_a_clone_is_unfitted(shops):
    before = shops.copy()
    model = by_shop().fit(shops)
    assert_frame_equal(shops, before)
    with pytest.raises(kc.InputError, match="not fitted"):
        clone(model).predict()


def test_days_as_text_across_a_clock_change_get_no_guessed_offset():
    days = pd.date_range("2021-03-01", "2021-10-30", tz="Europe/Berlin").astype(str)
    assert forecast(pd.DataFrame({"ds": days, "y": 1.0}))["ds"].tolist() == [
        "2021-10-31 00:00:00",
        "2021-11-01 00:00:00",
    ]


def test_a_log_is_cut_at_as_of_before_it_is_summed():
    log = pd.DataFrame({"ds": pd.date_range("2020-01-01", "2022-12-31"), "y": 1.0})
    spoiled = log.assign(y=log["y"].mask(log["ds"] > "2022-06-15", 99))
    assert_frame_equal(*(forecast(one, freq="month", as_of="2022-06-15") for one in (log, spoiled)))


def test_duplicates_are_merged_in_the_future_rows_too(shops):
    table = forecast(shops, 6, time="month", target="sales", drivers="price", duplicates="sum")
    assert_allclose(table["forecast"].sum(), by_shop().fit(shops).predict()["forecast"].sum(), rtol=0.1)


def test_editing_the_frame_afterwards_leaves_the_model_alone(months):
    model = kc.Forecaster(2, "seasonal-naive").fit(months)
    months.loc[:, "y"] = 0.0
    assert model.predict()["forecast"].tolist() == [1, 2]


@pytest.mark.parametrize("mark", [1, "fair"])
def test_in_a_column_that_marks_some_periods_empty_means_none(mark):
    marked = np.arange(104) % 9 == 2
    frame = pd.DataFrame({"No": np.arange(104), "ds": pd.date_range("2020-01-05", periods=104, freq="W")})
    frame["event"] = pd.Series([mark if on else None for on in marked])
    frame["notes"] = ["reform"] * 2 + [None] * 98 + ["plan"] * 4
    frame["y"] = np.where(np.arange(104) < 100, 10.0 + 5 * marked, np.nan)
    plan = kc.Forecaster(4, time="ds").fit(frame).plan()
    assert_allclose(plan.table["forecast"], [10, 15, 10, 10], rtol=0.05)
    assert any("left out: No, notes" in note for note in plan.notes)


def test_an_empty_cell_in_a_log_of_zeros_adds_nothing():
    log = pd.DataFrame({"ds": pd.date_range("2021-01-01", "2022-12-31"), "y": 10.0})
    log.loc[log["ds"] == "2022-11-03", "y"] = np.nan
    totals = kc.Forecaster(2, freq="month", gaps="zero").fit(log).plan().totals(7)
    assert totals["actual"][0] == 1830


def test_a_shock_after_an_exact_history_leaves_the_bounds_in_proportion(months):
    y = 10.0 * months["ds"].dt.days_in_month * (months["ds"] != "2022-11-01")
    totals = kc.Forecaster(2).fit(months.assign(y=y)[12:]).plan().totals(7)
    assert totals["total"][0] < totals["hi-95"][0] < 3 * totals["total"][0]


def test_a_wild_but_positive_series_has_positive_bounds(months):
    table = forecast(months.assign(y=np.random.default_rng(0).lognormal(0, 1, 36)))
    assert (table["lo-95"] > 0).all()


def test_too_many_forecasts_are_refused_before_fitting():
    frame = pd.DataFrame(
        {"unique_id": np.repeat(np.arange(2500), 5), "ds": np.tile(np.arange(5), 2500), "y": 1.0}
    )
    with pytest.raises(kc.InputError, match="25,000,000 rows"):
        kc.Forecaster(10_000).fit(frame)
