import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect
from kernelcast.tables.calendar import infer_calendar
from kernelcast.tables.frames import as_kind, find_column, kind_of, to_pandas
from kernelcast.tables.roles import find_keys, find_target, find_time

AMOUNTS = [1900, 2050, 1987, 2210]


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", [dt.date, dt.datetime, lambda *day: dt.datetime(*day, tzinfo=dt.UTC)])
def test_other_frames_come_back_with_their_own_types(make, kind):
    frame = make({"id": ["007", "7"], "ds": [kind(2020, 1, 1), kind(2020, 2, 1)], "y": [1.0, None]})
    table = to_pandas(frame)
    calendar, positions = infer_calendar(table["ds"])
    back = as_kind(table.assign(ds=calendar.labels(positions)), kind_of(frame))
    assert type(back) is type(frame)
    assert pa.table(back).to_pydict() == pa.table(frame).to_pydict()
    assert pa.table(back)["ds"].type == pa.table(frame)["ds"].type


def test_an_index_that_means_something_becomes_columns():
    series = pd.Series([1, 2], pd.period_range("2020", periods=2, freq="M"))
    assert to_pandas(series).columns.tolist() == ["ds", "y"]
    frame = pd.DataFrame({"store": [1, 2], "year": [2020, 2021], "y": [5, 6]})
    indexed = frame.set_index(["store", "year"])
    assert to_pandas(indexed).equals(frame)
    assert indexed.columns.tolist() == ["y"]
    assert to_pandas(frame[::-1]).index.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("frame", "message"),
    [("sales.csv", "read_table"), (pl.LazyFrame(), "collect"), (pd.DataFrame(columns=["a", "a"]), "'a'")],
)
def test_what_is_no_table_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        to_pandas(frame)


def test_columns_are_found_whatever_their_case():
    frame = pd.DataFrame(columns=[" Net  Sales", "gdp", "GDP", 2020])
    assert [find_column(frame, name, "target") for name in ("net sales", "GDP", "2020")] == [
        " Net  Sales",
        "GDP",
        2020,
    ]
    with pytest.raises(InputError, match=r"no target column 'net sale'.*Did you mean ' Net  Sales'"):
        find_column(frame, "net sale", "target")
    with pytest.raises(InputError, match="could be 'gdp', 'GDP'"):
        find_column(frame, "Gdp", "driver")


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"when": [2017, 2018, 2019, 2020]}, "when"),
        ({"year": [2010, 2013, 2019, 2020]}, "year"),
        (
            {"year": [2020] * 4, "month": [1, 2, 3, 4], "on": ["2020-01", "2020-02", "2020-03", "2020-04"]},
            "on",
        ),
        ({"store": [1, 1, 2, 2], "t": [10, 20, 10, 20]}, "t"),
        ({"n": [1, 2, 3, 4]}, "n"),
        ({"n": [1, 2, 3, 4], "when": [201901, 201902, 201903, 201904]}, "when"),
        ({"item": ["Box 12", "Box 13"] * 2, "when": ["Jan 12", "Jan 12", "Feb 12", "Feb 12"]}, "when"),
    ],
)
def test_the_only_column_that_can_be_time_is_found(columns, time):
    assert find_time(pd.DataFrame({"sales": AMOUNTS, **columns}), None)[1] == time


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ordered": ["2020-01", "2020-02"] * 2, "sent": ["2020-02", "2020-03"] * 2}, "ordered, sent"),
        ({}, "None of"),
    ],
)
def test_otherwise_the_time_is_asked_for(columns, message):
    with pytest.raises(InputError, match=f"{message}.*--time"):
        find_time(pd.DataFrame({"sales": AMOUNTS, **columns}), None)


@pytest.mark.parametrize(
    ("columns", "name", "periods"),
    [
        ({"Year": [2019, 2019, 2020], "Month": [11, 12, 1]}, None, "2019-11 2019-12 2020-01"),
        ({"a": [2019, None, 2020], "b": ["November", "Dezember", "Januar"]}, None, "2019-11 2019-12 2020-01"),
        ({"a": [2019, 2019, 2020], "b": [11, 12, 1]}, "a, b", "2019-11 2019-12 2020-01"),
        ({"year": [2019, 2019, 2020], "period": ["M11", "M12", "M01"]}, None, "2019-11 2019-12 2020-01"),
        ({"year": [2019, 2019, 2020], "b": ["Q3", "Q4", "Q1"]}, None, "2019Q3 2019Q4 2020Q1"),
        ({"year": [2019, 2019, 2020], "quarter": [3, 4, 1]}, "quarter,year", "2019Q3 2019Q4 2020Q1"),
        ({"year": [2019, 2020], "month": ["Dec", "Jan"]}, "month", "2019-12 2020-01"),
        ({"year": [2020, 2021], "week": [53, 1]}, None, "2020-W53 2021-W01"),
        ({"year": [2020] * 2, "month": [1, 2], "day": [31, 1]}, None, "2020-01-31 2020-02-01"),
        ({"year": ["2019", "2019", "Total"], "month": ["Nov", "Dec", None]}, None, "2019-11 2019-12"),
    ],
)
def test_a_date_in_several_columns_is_joined(columns, name, periods):
    frame, time = find_time(pd.DataFrame(columns).assign(sales=1.5), name)
    assert frame.columns.tolist() == [time, "sales"]
    assert frame[time].tolist() == periods.split()


def test_fiscal_years_beside_calendar_months_are_not_taken_for_calendar_years():
    months = pd.period_range("2018-07", periods=24, freq="M")
    frame = pd.DataFrame({"year": months.asfreq("Y-JUN").year, "month": months.strftime("%b"), "tax": 1.5})
    with pytest.raises(InputError, match="fiscal"):
        find_time(frame, None)


@pytest.mark.parametrize("last", [("a", "Total"), ("Grand total", None), (None, "合计"), ("", "SUMME:")])
def test_totals_and_empty_rows_are_no_periods(last):
    rows = [("a", 2019, 1), ("a", 2020, 2), (None, None, None), (*last, 3)]
    with collect() as notes:
        frame, time = find_time(pd.DataFrame(rows, columns=["id", "year", "y"]), None)
    assert frame[time].astype(str).tolist() == ["2019", "2020"]
    assert notes == ["Left out as a total, not a period: row 4."]


def test_the_target_is_the_only_number_left():
    frame = pd.DataFrame({"year": [2019], "name": ["a"], "tax": ["1,5"], "gdp": [3]})
    assert find_target(frame, None, ["year", "gdp"]) == "tax"
    with pytest.raises(InputError, match=r"tax, gdp.*--target"):
        find_target(frame, None, ["year"])


def test_codes_empty_columns_and_parts_of_dates_are_no_target():
    columns = {"Area Code": [4, 4], "Fiscal Year": [2019, 2020], "flags": np.nan, "line": ["1", "2"]}
    assert find_target(pd.DataFrame({**columns, "value": [1.5, 2]}), None) == "value"
    with pytest.raises(InputError, match="Q, P"):
        find_target(pd.DataFrame({"Q": [15, 20], "P": [4, 5]}), None)


def test_keys_are_the_fewest_columns_that_tell_rows_apart():
    store, brand, week = np.indices((4, 2, 5)).reshape(3, -1)
    columns = {"region": np.where(store < 2, "N", "S"), "store": store, "brand": brand, "week": week}
    frame = pd.DataFrame({**columns, "units": np.arange(40)})
    assert find_keys(frame, "week") == ["store", "brand"]
    assert find_keys(frame[:5], "week") == []


def test_a_joined_time_column_is_found_again_by_its_new_name():
    frame = pd.DataFrame({"year": 2020, "month": [1, 2, 3], "v": [5.5, 6.5, 7.5]})
    joined, name = find_time(frame, None)
    assert find_time(frame, name)[0].equals(joined)
    with pytest.raises(InputError, match="no time column 'period'"):
        find_time(frame.drop(columns="month"), name)
