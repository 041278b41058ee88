import numpy as np
import pandas as pd
import pytest

from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect
from kernelcast.tables.resample import resample


def ones(dates, **columns):
    return pd.DataFrame({"date": dates, "y": 1.0, **columns})


def summed(frame, freq, keys=()):
    table = resample(frame, "date", list(keys), ["y"], freq)
    return dict(zip(table["date"].astype(str), table["y"], strict=True))


@pytest.mark.parametrize(("freq", "period"), [("week", "W"), ("M", "M"), ("quarterly", "Q"), ("year", "Y")])
def test_sums_means_and_commonest_values_equal_pandas(freq, period):
    rng = np.random.default_rng(0)
    days = pd.date_range("2018-01-01", "2023-12-31").repeat(2)
    frame = ones(days, id=["a", "b"] * (len(days) // 2), price=rng.random(len(days)))
    frame = frame.assign(y=rng.random(len(days)), kind=np.where(days.day_of_week, "usual", "rare"))
    table = resample(frame.sample(frac=1, random_state=0), "date", ["id"], ["y"], freq).sort_values(
        ["id", "date"]
    )
    expected = frame.groupby(["id", days.to_period(period).start_time]).agg({"y": "sum", "price": "mean"})
    np.testing.assert_allclose(table[["y", "price"]], expected)
    assert table["date"].tolist() == expected.index.get_level_values(1).tolist()
    assert set(table["kind"]) == {"usual"}


def test_incomplete_ends_are_left_out_and_named():
    with collect() as notes:
        sums = summed(ones(pd.date_range("2020-01-02", "2020-04-29").strftime("%d/%m/%Y")), "month")
    assert sums == {"2020-02": 29, "2020-03": 31}
    assert "2020-01, 2020-04" in notes[0]


def test_a_month_that_ends_on_a_weekend_is_whole_for_business_days():
    assert summed(ones(pd.bdate_range("2020-02-03", "2020-05-29").astype(str)), "month")["2020-05"] == 21


def test_a_series_that_ends_early_loses_only_its_own_last_period():
    days = pd.date_range("2020-01-01", "2020-03-31").astype(str)
    table = resample(pd.concat([ones(days, id="a"), ones(days[:70], id="b")]), "date", ["id"], ["y"], "month")
    assert table["y"].tolist() == [31, 29, 31, 31, 29]


@pytest.mark.parametrize(("days", "whole"), [(182, 6), (170, 5)])
def test_a_log_of_time_stamps(days, whole):
    seconds = np.random.default_rng(0).integers(0, days * 86400, 3000)
    stamps = pd.Timestamp("2020") + pd.to_timedelta(np.append(seconds, seconds[:9]), "s")
    counts = stamps.strftime("%Y-%m").value_counts().sort_index()
    assert summed(ones(stamps.astype(str)), "month") == counts[:whole].to_dict()
    assert len(summed(ones(stamps), "day")) == days


def test_opening_hours_make_a_whole_day():
    hours = pd.date_range("2020-01-01", "2020-01-05 12:00", freq="h")
    assert list(summed(ones(hours[(hours.hour >= 9) & (hours.hour < 17)]), "day").values()) == [8] * 4


def test_clock_changes():
    frame = ones(pd.date_range("2021-10-30", "2021-11-01 23:45", freq="15min", tz="Europe/Berlin"))
    assert list(summed(frame, "day").values()) == [96, 100, 96]
    assert list(summed(frame, "hour").values()) == [4] * 73


def test_a_sum_over_an_empty_cell_is_unknown_and_keeps_its_drivers():
    frame = ones(pd.date_range("2020-01-01", "2020-03-31"), price=2.0)
    frame.loc[45:, "y"] = np.nan
    with collect() as notes:
        table = resample(frame, "date", [], ["y"], "month")
    assert notes == ["Some cells of 'y' are empty, so its sum is unknown for 2020-02."]
    np.testing.assert_array_equal(table[["y", "price"]], [[31, 2], [np.nan, 2], [np.nan, 2]])


def test_a_date_with_no_row_adds_nothing_and_is_told():
    with collect() as notes:
        assert summed(ones(pd.date_range("2020-01-01", "2020-02-29").delete(40)), "month")["2020-02-01"] == 28
    assert "sums of 2020-02" in notes[0]


def test_future_drivers_keep_a_part_period():
    assert resample(ones(["2020-01-31"]), "date", [], [], "month")["date"].tolist() == ["2020-01"]


def test_months_into_years():
    assert summed(ones(pd.period_range("2019-01", "2021-11", freq="M")), "year") == {"2019": 12, "2020": 12}


@pytest.mark.parametrize(
    ("dates", "freq", "message"),
    [
        (pd.date_range("2020", periods=9, freq="MS"), "week", "only sums into longer"),
        (pd.date_range("2020", periods=9), "month", "no whole month"),
        (pd.date_range("2020", periods=9), "fortnight", "one of hour, day"),
        (range(9), "month", "needs dates"),
        ([*pd.date_range("2020", periods=90).astype(str), "2200-01-01"], "month", "2200-01-01.* far from"),
    ],
)
def test_refusals(dates, freq, message):
    with pytest.raises(InputError, match=message):
        summed(ones(dates), freq)
