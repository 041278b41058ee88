import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect
from kernelcast.tables.calendar import infer_calendar

MONTHS = pd.date_range("2020-01", periods=38, freq="MS")


def column(values, dtype=None):
    return pd.Series(values, dtype=dtype, name="when")


def assert_continues(values, unit, ahead=2, **options):
    """All but the last values give consecutive positions, and a calendar that goes on with the last."""
    whole = values if isinstance(values, pd.Series) else column(values)
    calendar, positions = infer_calendar(whole[:-ahead], **options)
    expected = positions[0] + np.arange(len(whole))
    assert calendar.unit == unit
    assert positions.tolist() == expected[:-ahead].tolist()
    assert calendar.positions(whole[-ahead:]).tolist() == expected[-ahead:].tolist()
    labels = calendar.labels(expected[-ahead:])
    assert labels.tolist() == whole[-ahead:].tolist()
    assert labels.dtype == whole.dtype
    for position, name in list(zip(expected, calendar.names(expected), strict=True))[-ahead:]:
        assert calendar.span(str(name)) == (position, position)
    return calendar, positions


@pytest.mark.parametrize(
    ("spelled", "unit", "first"),
    [
        ("2019Q3|2019Q4|2020Q1|2020Q2", "quarter", "2019Q3"),
        ("Q3 2019|Q4 2019|Q1 2020|Q2 2020", "quarter", "2019Q3"),
        ("2019 Q3|2019 Q4|2020 Q1|2020 Q2", "quarter", "2019Q3"),
        ("3Q19|4Q19|1Q20|2Q20", "quarter", "2019Q3"),
        ("Q3'99|Q4'99|Q1'00|Q2'00", "quarter", "1999Q3"),
        ("2019T3|2019T4|2020T1|2020T2", "quarter", "2019Q3"),
        ("2019-III|2019-IV|2020-I|2020-II", "quarter", "2019Q3"),
        ("3rd quarter 2019|4th quarter 2019|1st quarter 2020|2nd quarter 2020", "quarter", "2019Q3"),
        ("3. Quartal 2019|4. Quartal 2019|1. Quartal 2020|2. Quartal 2020", "quarter", "2019Q3"),
        ("2021年第三季度|2021年第四季度|2022年第一季度|2022年第二季度", "quarter", "2021Q3"),
        ("Jul-Sep 2019|Oct-Dec 2019|Jan-Mar 2020|Apr-Jun 2020", "quarter", "2019Q3"),
        ("Jul to Sep 2019|Oct to Dec 2019|Jan to Mar 2020|Apr to Jun 2020", "quarter", "2019Q3"),
        ("2019 July-September|2019 October-December|2020 January-March|2020 April-June", "quarter", "2019Q3"),
        ("2019MM11|2019MM12|2020MM01|2020MM02", "month", "2019-11"),
        ("w/e 19/01/2020|w/e 26/01/2020|w/e 02/02/2020|w/e 09/02/2020", "week", "2020-01-19"),
        ("FY19 Q3|FY19 Q4|FY20 Q1|FY20 Q2", "quarter", "2019Q3"),
        ("2019/20 Q3|2019/20 Q4|2020/21 Q1|2020/21 Q2", "quarter", "2019/20 Q3"),
        ("2019.3|2019.4|2020.1|2020.2|2020.3", "quarter", "2019Q3"),
        ("Jun-2019|Sep-2019|Dec-2019|Mar-2020", "quarter", "2019Q2"),
        ("2019H1|2019H2|2020H1|2020H2", "quarter", "2019H1"),
        ("2019年上半年|2019年下半年|2020年上半年|2020年下半年", "quarter", "2019H1"),
        ("2019M11|2019M12|2020M01|2020M02", "month", "2019-11"),
        ("2019m8|2019m9|2019m10|2019m11", "month", "2019-08"),
        ("2019-11|2019-12|2020-01|2020-02", "month", "2019-11"),
        ("2011-11|2011-12|2012-01|2012-02", "month", "2011-11"),
        ("11/2019|12/2019|01/2020|02/2020", "month", "2019-11"),
        ("11.2019|12.2019|01.2020|02.2020", "month", "2019-11"),
        ("2020-01-01 00:00 CET|2020-01-01 01:00 CET|2020-01-01 02:00 CET", "hour", "2020-01-01 00:00"),
        ("11/19|12/19|01/20|02/20", "month", "2019-11"),
        ("201911|201912|202001|202002", "month", "2019-11"),
        ("Nov-19|Dec-19|Jan-20|Feb-20", "month", "2019-11"),
        ("19-Nov|19-Dec|20-Jan|20-Feb", "month", "2019-11"),
        ("Nov-59|Dec-59|Jan-60|Feb-60", "month", "1959-11"),
        ("1992 NOV|1992 DEC|1993 JAN|1993 FEB", "month", "1992-11"),
        ("April 2019|May 2019|June 2019|July 2019", "month", "2019-04"),
        ("2019年8月|2019年9月|2019年10月|2019年11月", "month", "2019-08"),
        ("März 2019|April 2019|Mai 2019|Juni 2019|Juli 2019", "month", "2019-03"),
        ("janv. 2019|févr. 2019|mars 2019|avr. 2019", "month", "2019-01"),
        ("enero de 2019|febrero de 2019|marzo de 2019|abril de 2019", "month", "2019-01"),
        ("Октябрь 2019|Ноябрь 2019|Декабрь 2019|Январь 2020", "month", "2019-10"),
        ("październik 2019|listopad 2019|grudzień 2019|styczeń 2020", "month", "2019-10"),
        ("rujan 2019|listopad 2019|studeni 2019|prosinac 2019", "month", "2019-09"),
        ("2018|2019|2020|2021", "year", "2018"),
        ("FY2018|FY2019|FY2020|FY2021", "year", "2018"),
        ("FY98|FY99|FY00|FY01", "year", "1998"),
        ("2016年|2017年|2018年|2019年", "year", "2016"),
        ("2018/19|2019/20|2020/21|2021/22", "year", "2018/19"),
        ("2009-10|2010-11|2011-12|2012-13", "year", "2009-10"),
        ("98/99|99/00|00/01|01/02", "year", "98/99"),
        ("1991 to 1992|1992 to 1993|1993 to 1994|1994 to 1995", "year", "1991 to 1992"),
        ("2020-W51|2020-W52|2020-W53|2021-W01", "week", "2020-12-14"),
        ("KW 51/2019|KW 52/2019|KW 01/2020|KW 02/2020", "week", "2019-12-16"),
        ("201951|201952|202001|202002", "week", "2019-12-16"),
        ("20200227|20200228|20200229|20200301", "day", "2020-02-27"),
        ("30.12.2019|31.12.2019|01.01.2020|02.01.2020", "day", "2019-12-30"),
        ("1/30/2020|1/31/2020|2/1/2020|2/2/2020", "day", "2020-01-30"),
        ("30-Dec-19|31-Dec-19|01-Jan-20|02-Jan-20", "day", "2019-12-30"),
        (
            "Mon, Dec 30th, 2019|Tue, Dec 31st, 2019|Wed, Jan 01st, 2020|Thu, Jan 02nd, 2020",
            "day",
            "2019-12-30",
        ),
        ("2019年1月30日|2019年1月31日|2019年2月1日|2019年2月2日", "day", "2019-01-30"),
        ("1500-01-30|1500-01-31|1500-02-01|1500-02-02", "day", "1500-01-30"),
        ("2500-01|2500-02|2500-03|2500-04", "month", "2500-01"),
        ("1/13/2020 10:00 PM|1/13/2020 11:00 PM|1/14/2020 12:00 AM", "hour", "2020-01-13 22:00"),
        ("2020-01-01T23:30:00Z|2020-01-01T23:45:00Z|2020-01-02T00:00:00Z", "minute", "2020-01-01 23:30"),
        ("d_8|d_9|d_10|d_11", "count", "d_8"),
        ("8|9|10|11", "count", "8"),
    ],
)
def test_spellings(spelled, unit, first):
    values = spelled.split("|")
    calendar, positions = assert_continues(values, unit, ahead=min(2, len(values) - 2))
    assert calendar.names(positions)[0] == first


@pytest.mark.parametrize(
    ("values", "unit", "seasons"),
    [
        (MONTHS, "month", (12,)),
        (MONTHS + pd.Timedelta(days=14), "month", (12,)),
        (MONTHS.as_unit("s"), "month", (12,)),
        (MONTHS.tz_localize("America/New_York"), "month", (12,)),
        (MONTHS.date, "month", (12,)),
        (pd.array(MONTHS.date, pd.ArrowDtype(pa.date32())), "month", (12,)),
        (MONTHS.strftime("%d/%m/%Y"), "month", (12,)),
        (MONTHS.strftime("%m/%d/%Y"), "month", (12,)),
        (MONTHS.strftime("%d/%m/%y"), "month", (12,)),
        (MONTHS.strftime("%m/%d/%y"), "month", (12,)),
        (MONTHS.year * 100 + MONTHS.month, "month", (12,)),
        (np.round(MONTHS.year + MONTHS.month / 100, 2), "month", (12,)),
        ((MONTHS - pd.Timestamp("1899-12-30")).days, "month", (12,)),
        (MONTHS.as_unit("s").asi8, "month", (12,)),
        (2019 + np.arange(10) / 4, "quarter", (4,)),
        *[
            (pd.date_range("2020-01-01", periods=38, freq=freq), unit, seasons)
            for freq, unit, seasons in [
                ("ME", "month", (12,)),
                ("BME", "month", (12,)),
                ("BMS", "month", (12,)),
                ("WOM-3FRI", "month", (12,)),
                ("2MS", "month", (6,)),
                ("5MS", "month", ()),
                ("QS", "quarter", (4,)),
                ("QE", "quarter", (4,)),
                ("QE-JAN", "quarter", (4,)),
                ("QS-FEB", "quarter", (4,)),
                ("BQE", "quarter", (4,)),
                ("YS", "year", ()),
                ("YE-JUN", "year", ()),
                ("YS-JUL", "year", ()),
                ("5YE", "year", ()),
                *((f"W-{day}", "week", (52,)) for day in ("MON", "THU", "SAT", "SUN")),
                ("2W", "week", (26,)),
                ("4W", "week", (13,)),
                ("D", "day", (7, 365)),
                ("3D", "day", (122,)),
                ("30D", "day", (12,)),
                ("B", "business-day", (5, 261)),
                (pd.offsets.CDay(weekmask="1111110"), "business-day", (6, 313)),
                (pd.offsets.CDay(weekmask="1111001"), "business-day", (5, 261)),
                (pd.offsets.CDay(weekmask="1010100"), "business-day", (3, 157)),
                ("h", "hour", (24, 168)),
                ("12h", "hour", (2, 14)),
                ("36h", "hour", ()),
                ("15min", "minute", (96, 672)),
            ]
        ],
        *[
            (pd.period_range("2020-01-01", periods=9, freq=freq), unit, seasons)
            for freq, unit, seasons in [
                ("Y", "year", ()),
                ("Y-JUN", "year", ()),
                ("Q", "quarter", (4,)),
                ("Q-MAR", "quarter", (4,)),
                ("M", "month", (12,)),
                ("W", "week", (52,)),
                ("D", "day", (7, 365)),
                ("h", "hour", (24, 168)),
            ]
        ],
        (pd.period_range("1200-01", periods=9, freq="M"), "month", (12,)),
        ([dt.date(2400 + n, 12, 31) for n in range(6)], "year", ()),
        (np.arange(2010, 2020), "year", ()),
        (np.arange(2010.0, 2020.0), "year", ()),
        (np.arange(1950, 2020, 5, dtype=np.int32), "year", ()),
        (np.arange(-7, 50, 3), "count", ()),
        (np.arange(1, 3000), "count", ()),
        (np.arange(43831, 43900), "count", ()),
        (np.arange(0, 5, 0.5), "count", ()),
    ],
)
def test_dtypes_and_frequencies(values, unit, seasons):
    assert assert_continues(values, unit)[0].seasons == seasons


@pytest.mark.parametrize(
    ("dates", "unit"),
    [
        ("2021-02-01 2021-03-01 2021-04-01", "month"),
        ("2020-04-30 2020-05-31 2020-06-30", "month"),
        ("2020-01-30 2020-02-29 2020-03-30", "month"),
        ("2020-01-06 2020-01-13 2020-01-20", "week"),
        ("2020-01-09 2020-01-10 2020-01-11", "day"),
        ("2020-01-09 2020-01-10 2020-01-13 2020-01-14 2020-01-15", "business-day"),
        ("2019-12-31 2020-12-31 2021-12-31", "year"),
    ],
)
def test_very_short_series(dates, unit):
    assert_continues(dates.split(), unit, ahead=1)


def test_order_repeats_gaps_and_categories_change_nothing():
    rows = np.random.default_rng(0).permutation(np.repeat(np.delete(np.arange(36), 29), 2))
    _, positions = infer_calendar(column(MONTHS[rows].strftime("%d/%m/%Y"), "category"))
    assert (positions - rows == 600).all()


def test_gaps_that_share_a_divisor_by_chance_set_no_step():
    assert np.diff(infer_calendar(column(["2020-01", "2020-03", "2020-09"]))[1]).tolist() == [2, 6]
    assert np.diff(infer_calendar(column(["2020-01-01", "2020-01-03", "2020-01-09"]))[1]).tolist() == [2, 6]


def test_marks_on_periods_are_passed_over():
    marked = ["2015", "2016¹", "2017 (p)", "2018*", "2019 [note 3]", "2020 estimate", "2021e", " ２０２２ "]
    calendar, positions = infer_calendar(column(marked))
    assert calendar.labels(positions + 1).tolist() == [str(year) for year in range(2016, 2024)]


def test_a_workbook_may_mix_dates_and_month_names():
    calendar, positions = infer_calendar(
        column([dt.date(2021, 3, 1), dt.datetime(2021, 4, 1), "May 2021 [p]"])
    )
    assert calendar.names(positions).tolist() == ["2021-03", "2021-04", "2021-05"]


def test_dates_that_fit_both_orders_get_a_question():
    dates = column(MONTHS[:12].strftime("%d/%m/%Y"))
    with pytest.raises(InputError, match=r"'01/02/2020' in row 2 .*2020-02-01 or 2020-01-02.*--date-order"):
        infer_calendar(dates)
    assert infer_calendar(dates, date_order="dmy")[0].unit == "month"
    assert infer_calendar(dates, date_order="mdy")[0].unit == "day"


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y"])
def test_a_year_of_days_with_two_digit_years(spelling):
    days = pd.date_range("2020-01-01", "2020-12-31")
    calendar, positions = infer_calendar(column(days.strftime(spelling)))
    assert (calendar.starts(positions) == days).all()


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "America/Sao_Paulo"])
@pytest.mark.parametrize("shown_in", [None, "UTC"])
def test_each_day_comes_once_across_clock_changes(zone, shown_in, text):
    days = pd.date_range("2018-01-01", "2018-12-31").tz_localize(zone, nonexistent="shift_forward")
    days = column(days.tz_convert(shown_in or zone))
    calendar, positions = infer_calendar(days.astype(str) if text else days)
    assert calendar.unit == "day"
    assert (np.diff(positions) == 1).all()


@pytest.mark.parametrize("start", ["2021-03-27", "2021-10-30"])
def test_hours_run_on_through_a_clock_change(start):
    hours = column(pd.date_range(start, periods=60, freq="h", tz="Europe/Berlin"))
    calendar, positions = assert_continues(hours, "hour")
    assert calendar.labels(positions).equals(hours[:-2])
    assert (calendar.positions(hours[:-2].dt.tz_convert("UTC")) == positions).all()
    assert (infer_calendar(hours[:-2].astype(str))[1] == positions).all()
    first, last = calendar.span(hours[30].date())
    assert last - first + 1 == (23 if start == "2021-03-27" else 25)


def test_shifts_follow_the_wall_clock():
    assert_continues(pd.date_range("2021-03-26", periods=20, freq="6h").tz_localize("Europe/Berlin"), "hour")


def test_business_days_keep_holidays_as_gaps():
    days = pd.bdate_range("2020-12-01", "2021-01-29").drop(["2020-12-25", "2021-01-01"])
    calendar, positions = infer_calendar(column(days))
    assert (np.diff(positions) == 2).sum() == 2
    assert calendar.names(positions[-1:] + 1) == "2021-02-01"
    assert calendar.span("2021-01-31") == (positions[-1], positions[-1])
    with pytest.raises(InputError, match="2021-01-30"):
        calendar.positions(column(["2021-01-30"]))


@pytest.mark.parametrize("weekday", ["MON", "FRI", "SUN"])
@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("row", [0, 4, 9])
def test_a_week_whose_date_a_holiday_moved(weekday, shift, row):
    weeks = column(pd.date_range("2020-01-01", periods=12, freq=f"W-{weekday}"))
    weeks[row] += pd.Timedelta(days=shift)
    assert_continues(weeks, "week")


def test_series_on_different_weekdays_share_their_weeks():
    dates = [
        pd.Timestamp("2020-01-06") + pd.Timedelta(days=day + 7 * n) for day in range(7) for n in range(9)
    ]
    with collect() as notes:
        calendar, positions = infer_calendar(column(dates), np.repeat(np.arange(7), 9))
    assert "dated alike" in notes[0]
    assert calendar.unit == "week"
    assert (positions.reshape(7, 9) == positions[0] + np.arange(9)).all()


def test_series_with_different_year_ends_are_yearly():
    dates = [f"{year}-{end}" for end in ("06-30", "12-31") for year in range(2010, 2020)]
    calendar, positions = infer_calendar(column(dates), np.repeat([0, 1], 10))
    assert calendar.names(positions).tolist() == [date[:4] for date in dates]


def test_occasional_sales_are_daily():
    rng = np.random.default_rng(0)
    series, days = np.nonzero(rng.random((30, 400)) < 0.03)
    calendar, positions = infer_calendar(column(days.astype("M8[D]").astype(str)), series)
    assert calendar.unit == "day"
    assert (positions == days).all()


@pytest.mark.parametrize("future", ["2023-01|2023-02", "31/01/2023|28/02/2023", "01/01/2023|01/02/2023",
                                    "01/01/2023|02/01/2023", "Jan 23|Feb 23", "202301|202302"])  # fmt: skip
def test_another_file_may_spell_periods_its_own_way(future):
    calendar, positions = infer_calendar(column(MONTHS[:36].strftime("%d/%m/%Y")))
    assert (calendar.positions(column(future.split("|"))) - positions[-1]).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("history", "wrong"),
    [
        (MONTHS, "2023"),
        (MONTHS, "2023Q1"),
        (MONTHS, 7),
        ([0, 5, 10], 12),
        ([2000, 2005, 2010], 2012),
        ([1, 2, 3], "2020-01"),
        (["2018/19", "2019/20"], "2021"),
        (pd.date_range("2020", periods=9), "2020-02"),
        (pd.date_range("2020", periods=9, freq="h"), "2020-01-01 10:30"),
    ],
)
def test_a_value_that_is_no_period_of_the_calendar_is_named(history, wrong):
    with pytest.raises(InputError, match=f"{wrong}'? in row 1 .* not one of the data's periods"):
        infer_calendar(column(history))[0].positions(column([wrong]))


@pytest.mark.parametrize(
    ("freq", "typed", "names"),
    [
        ("ME", "2020", "2020-01|2020-12"),
        ("MS", 2020, "2020-01|2020-12"),
        ("MS", "2020Q2:2021-01", "2020-04|2021-01"),
        ("ME", pd.Timestamp("2020-03-15"), "2020-03|2020-03"),
        ("QS", "2020-05", "2020Q2|2020Q2"),
        ("YE-JUN", "2020", "2020|2020"),
        ("YS-JUL", "2020", "2020|2020"),
        ("W-SUN", "2020-03", "2020-03-01|2020-03-29"),
        ("B", "2020-02", "2020-02-03|2020-02-28"),
        ("h", "2020-01-02", "2020-01-02 00:00|2020-01-02 23:00"),
        ("h", "2020-01-02 10:00", "2020-01-02 10:00|2020-01-02 10:00"),
        ("h", "2020-01-02 10:00:2020-01-03 12:00", "2020-01-02 10:00|2020-01-03 12:00"),
        ("h", pd.Timestamp("2020-01-02"), "2020-01-02 00:00|2020-01-02 00:00"),
    ],
)
def test_spans(freq, typed, names):
    calendar, _ = infer_calendar(column(pd.date_range("2020", periods=30, freq=freq)))
    assert calendar.names(np.array(calendar.span(typed))).tolist() == names.split("|")


def test_spans_of_a_counter_and_mistaken_spans():
    calendar, _ = infer_calendar(column(range(3000)))
    assert calendar.span("2019:2021") == (2019, 2021)
    for typed, message in [("9:3", "ends before"), ("2020-01", "plain numbers"), ("soon", "'soon'")]:
        with pytest.raises(InputError, match=message):
            calendar.span(typed)


def test_years_and_starts():
    calendar, positions = infer_calendar(column(["2019-06-30", "2020-06-30"]))
    assert calendar.starts(positions)[0] == np.datetime64("2018-07-01")
    assert calendar.years[0] + positions[0] * calendar.years[1] == 2018.5
    calendar, positions = infer_calendar(column(pd.bdate_range("2021-07-01", periods=30)))
    assert calendar.years[0] + positions[0] * calendar.years[1] == pytest.approx(2021.5, abs=0.01)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            [*pd.date_range("2019", periods=900).astype(str), "2091-06-19"],
            "'2091-06-19' in row 901 .* far from",
        ),
        (["1020-01", *MONTHS.strftime("%Y-%m")], "'1020-01' in row 1 .* far from"),
        ([*range(2000, 2020), 20020], "20020 in row 21 .* far from"),
        ([0, 1, 10**9], "1000000000 in row 3 .* limit is 2,000,000"),
        (["2020-01-01 10:03:17", "2020-01-01 15:40:02", "2020-01-02 09:00:41"], "not evenly spaced.*--freq"),
        (pd.date_range("2020", periods=20, freq="SME"), "a month.*--freq"),
        (["2021-02-27", "2021-02-28", "2021-02-29"], "'2021-02-29' in row 3"),
        (["13/01/2020", "14/01/2020", "01/15/2020"], "'01/15/2020' in row 3"),
        (["2019-W52", "2019-W53"], "'2019-W53' in row 2"),
        (["2019Q4", "2019Q5"], "'2019Q5' in row 2"),
        (["2018/19", "2019/20", "2020/22"], "'2020/22' in row 3"),
        ([201909, 201910, 201911, 201912, 201913], "201913 in row 5"),
        (["2019", "2020 JAN", "2020 FEB"], "'2019' in row 1 .* another kind.*--rows"),
        (["2020-02-28", "2020-02-29", "2020-03"], "'2020-03' in row 3 .* whole month"),
        (["2018", "2019 (Jan-Jun)"], "in row 2 .* not a date"),
        ([*MONTHS[:36].strftime("%Y-%m"), "2025-01"], "'2025-01' in row 37 .* far from"),
        (["1976", "TQ", "1977"], "'TQ' in row 2"),
        (["2019-01", None, "2019-03"], "Row 2 has no period"),
        (pd.date_range("2020", periods=90).strftime("%d-%b"), "day with no year"),
        (pd.date_range("2020", periods=30, freq="W").strftime("%b %d"), "day with no year"),
        (MONTHS.strftime("%y%m"), "run together"),
        (MONTHS.strftime("%m%Y").astype(int), "run together"),
        (["2019-01", "43831"], "'43831' in row 2"),
        (["20190138", "92/20"], "no possible date"),
        ([True, False], "not a date"),
        ([None, None], "no dates"),
    ],
)
def test_refusals_name_the_cell(values, message):
    with pytest.raises(InputError, match=message):
        infer_calendar(column(values))
