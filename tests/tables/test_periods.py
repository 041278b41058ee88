import datetime as dt

import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelcast.core.errors import InputError
from kernelcast.tables.calendar import infer_calendar
from kernelcast.tables.periods import to_datetimes
from kernelcast.tables.sniff import looks_like_periods, period_grains

DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%m/%d/%y",
    "%Y%m%d",
    "%d %B %Y",
    "%b %d, %Y",
    "%d%b%Y",
]
FREQUENCIES = ["D", "B", "W-WED", "2W", "MS", "ME", "BME", "QS", "QE"]


@settings(max_examples=150)
@given(
    st.dates(dt.date(1975, 1, 1), dt.date(2030, 1, 1)),
    st.sampled_from(FREQUENCIES),
    st.sampled_from(DATES),
    st.integers(25, 60),
    st.randoms(use_true_random=False),
)
def test_dates_in_any_style_and_order_with_a_gap_are_read_back(start, freq, spelling, length, random):
    dates = pd.date_range(start, periods=length + 3, freq=freq)
    rows = np.array(random.sample(range(length), length - 1))
    try:
        calendar, positions = infer_calendar(pd.Series(dates[rows].strftime(spelling), name="date"))
    except InputError as error:
        assert "%y" in spelling and "--date-order" in str(error)
        return
    assert np.ptp(positions - rows) == 0
    ahead = positions[0] - rows[0] + length + np.arange(3)
    assert calendar.labels(ahead).tolist() == dates[length:].strftime(spelling).tolist()


@pytest.mark.parametrize(
    "locale", ["de", "fr", "es", "pt", "it", "nl", "sv", "fi", "pl", "cs", "tr", "ru", "el", "id"]
)
@pytest.mark.parametrize("spelling", ["LLLL y", "MMM y", "d MMMM y"])
def test_month_names_in_other_languages(locale, spelling):
    months = pd.date_range("2019-01", periods=14, freq="MS")
    cells = pd.Series([format_date(month, spelling, locale) for month in months])
    assert (to_datetimes(cells) == months).all()


def test_irregular_dates_with_blanks():
    moments = to_datetimes(pd.Series(["03/02/2020 10:30", None, "n/a", "25/12/2019"]))
    assert moments.astype(str).tolist() == ["2020-02-03T10:30:00", "NaT", "NaT", "2019-12-25T00:00:00"]
    assert to_datetimes(pd.Series([43831, 43840], name="Order date"))[0] == np.datetime64("2020-01-01")
    with pytest.raises(InputError, match="plain numbers"):
        to_datetimes(pd.Series([1, 2, 3]))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1975", "1976", "TQ", "1977", "1978 estimate", None], True),
        (["01/01/2020", "01/02/2020"], True),
        ([2019.0, 2020.0], True),
        ([dt.date(2020, 1, 1)], True),
        ([1, 2, 3], False),
        (["Item 12", "Item 13"], False),
        (["1.5", "2.25"], False),
        ([], False),
    ],
)
def test_looks_like_periods(cells, expected):
    assert looks_like_periods(cells) is expected


def test_grains_cell_by_cell():
    grains = {2019.0: "year", "2011/12": "split year", "2012/13": "split year", "1947 JUN": "month"}
    grains |= {201901: "month", "2019 Q1 [p]": "quarter", dt.datetime(2020, 1, 1, 3): "moment"}
    grains |= dict.fromkeys(["Table 12", 5432, 1234.5, 123456, 12345678, None, ""], "")
    assert period_grains(pd.Series(list(grains))).tolist() == list(grains.values())


PIECES = ["2019", "2020", "19", "0", "1", "01", "12", "13", "31", "53", "9999", "0000", "99999999999"]
PIECES += [
    "-",
    "/",
    ".",
    " ",
    ":",
    "T",
    "Q",
    "W",
    "M",
    "H",
    "FY",
    "Jan",
    "IV",
    "年",
    "月",
    "Z",
    "+",
    "PM",
    "[{p}]",
]
CELLS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join) | st.text(max_size=5)
VALUES = st.one_of(CELLS, st.integers(), st.floats(), st.dates(), st.datetimes(), st.none(), st.booleans())


@settings(max_examples=300)
@given(
    st.one_of(
        *(st.lists(kind, min_size=1, max_size=4) for kind in (CELLS, VALUES, st.integers(), st.dates()))
    )
)
def test_any_cells_give_a_calendar_that_knows_its_own_labels_or_an_input_error(cells):
    column = pd.Series(cells, name="when", dtype=object)
    looks_like_periods(column)
    assert len(period_grains(column)) == len(cells)
    try:
        calendar, positions = infer_calendar(column)
    except InputError:
        return
    assert calendar.positions(column).tolist() == positions.tolist()
    assert len(calendar.labels(positions + 1)) == len(calendar.names(positions + 1)) == len(cells)
