from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from babel.numbers import format_currency, format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelcast.core.errors import InputError
from kernelcast.tables.numbers import decimal_mark, looks_numeric, to_numbers


def read(cells, decimal=None, dtype=None):
    return to_numbers(pd.Series(cells, name="sales", dtype=dtype), decimal).tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.500", "1,5"], [1500, 1.5]),
        (["1,500", "1.5"], [1500, 1.5]),
        (["1,500", "950"], [1500, 950]),
        (["1.500", "950"], [1500, 950]),
        (["1,125", "2"], [1.125, 2]),
        (["1.125", "950"], [1.125, 950]),
        (["Rs. 5", "5 [note 2]", "5 e"], [5, 5, 5]),
        (["1.500", "2.250"], [1.5, 2.25]),
        (["119,942", "69,53"], [119.942, 69.53]),
        (["0,125", "1,500"], [0.125, 1.5]),
        (["1,234,567", "1,500"], [1234567, 1500]),
        (["12,34,567.5"], [1234567.5]),
        (["1 234,5", "1\u202f234", "1’234"], [1234.5, 1234, 1234]),
        (
            ["(120)", "120-", "−120", "+0.5", "($1,200.50)", "-€3", "△5"],
            [-120, -120, -120, 0.5, -1200.5, -3, -5],
        ),
        (["12%", "-0,5 %"], [0.12, -0.005]),
        (["€ 5", "5 €", "US$5", "EUR 5", "５元", "$ -"], [5, 5, 5, 5, 5, 0]),
        (["3.1 p", "3.1 [r]", "3.1*", "3.1²", "3.1(e)"], [3.1] * 5),
        (["1e3", "1.5E-2", ".5", "5.", " 7 "], [1000, 0.015, 0.5, 5, 7]),
        ([1.5, "2,5", Decimal("3.5"), True], [1.5, 2.5, 3.5, 1]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_styles(cells, numbers):
    assert read(cells) == numbers


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_marks_are_never_zero(dtype):
    marks = [
        "#DIV/0!",
        "#N/A",
        "#WERT!",
        "..",
        "…",
        "[x]",
        "n/a",
        "N.A.",
        "NULL",
        ":",
        ": c",
        "-",
        "",
        " ",
        None,
    ]
    first, *rest = read(["0", *marks], dtype=dtype)
    assert first == 0
    assert np.isnan(rest).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,500", "2,250"], "'1,500' in row 1 of column 'sales' may mark thousands or decimals.*--decimal"),
        (["1.5", "2.5", "1,5"], "'1,5' in row 3"),
        (["12%", "13", "14%"], "'13' in row 2 .* no % sign"),
        ([1.0, np.inf], "inf in row 2 .* infinite"),
        (["1", "1e999"], "row 2 .* infinite"),
        (pd.to_datetime(["2020-01-01"]), "2020-01-01 in row 1 .* not a number"),
        *[
            (["1", cell], "row 2 .* not a number")
            for cell in ("5k", "5 m", "1 2", "1.2.3", "(5", "-5-", "<5", "#12", "½")
        ],
    ],
)
def test_refusals_name_the_cell(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_the_decimal_mark_may_be_given_or_asked_for():
    assert read(["1,500"], ".") == read(["1.500"], ",") == [1500]
    assert [decimal_mark(pd.Series([cell])) for cell in ("1,5", "1.5", "1,500", "7")] == [
        ",",
        ".",
        None,
        None,
    ]


def test_a_long_column_of_distinct_cells():
    cells = pd.Series([f"{n},5 €" for n in range(120_000)], dtype="string", name="sales").mask(
        lambda c: c.index == 3
    )
    expected = np.where(cells.isna(), np.nan, cells.index + 0.5)
    np.testing.assert_array_equal(to_numbers(cells), expected)
    with pytest.raises(InputError, match="'oops' in row 100001"):
        to_numbers(cells.mask(cells.index == 100_000, "oops"))


def test_looks_numeric():
    assert looks_numeric(pd.Series(["1,5", "..", "..", "2"]))
    assert not looks_numeric(pd.Series(["0", "0", "a", "b"]))
    assert not looks_numeric(pd.Series(["..", None]))


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=20),
    st.sampled_from(["en_US", "de_DE", "fr_FR", "de_CH", "en_IN", "sv_SE", "pt_BR", "nl_NL"]),
    st.booleans(),
)
def test_what_babel_writes_is_read_back(cents, locale, money):
    amounts = [Decimal(amount) / 100 for amount in cents]
    cells = [
        format_currency(amount, "EUR", locale=locale, format_type="accounting")
        if money
        else format_decimal(amount, "#,##0.00", locale)
        for amount in amounts
    ]
    assert read(cells) == [float(amount) for amount in amounts]


@settings(max_examples=300)
@given(st.lists(st.text("0123456789.,-+()%€ eE'", max_size=8) | st.text(max_size=4), max_size=4))
def test_any_text_gives_numbers_or_an_input_error(cells):
    try:
        numbers = read(cells, dtype=object)
    except InputError:
        return
    for cell, number in zip(cells, numbers, strict=True):
        if cell.isascii() and cell.isdecimal():
            assert number == int(cell)
        truth = cell.strip().lower() == "true"
        assert np.isnan(number) or truth or any(sign.isdecimal() or sign == "€" for sign in cell)
