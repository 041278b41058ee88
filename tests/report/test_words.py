import numpy as np
import pytest

from kernelcast.report.words import amount, chance, compared, format_for, joined, percent


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.25, "0.25"), (-0.0, "0"), (-12345.6, "−12,346"), (1.2344e6, "1.234 million"), (np.inf, "undefined")],
)
def test_amounts(value, text):
    assert amount(value) == text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([3, 1200], ["3", "1,200"]),
        ([1.5, 2.25, np.nan], ["1.500", "2.250", "undefined"]),
        ([2.5e8, 3.1e6, 4e8, np.nan], ["250.0m", "3.1m", "400.0m", "undefined"]),
        ([1e-12, 2.5e-12], ["1e−12", "2.5e−12"]),
        ([0, 0], ["0", "0"]),
    ],
)
def test_a_column_has_one_format(values, texts):
    assert list(map(format_for(values), values)) == texts


def test_shares_and_chances():
    assert [percent(share) for share in (0.0412, 0.5, np.nan)] == ["4.1%", "50%", "undefined"]
    assert [chance(share) for share in (0, 0.4, 1, np.nan)] == ["under 1%", "40%", "over 99%", "undefined"]


def test_a_base_that_is_not_positive_is_compared_by_amount():
    assert compared(110, 100) == "10.0% more than"
    assert compared(-5, -10) == compared(5, 0) == "5 more than"


def test_lists():
    assert [joined("abcde"[:n], 3) for n in (1, 2, 5)] == ["a", "a and b", "a, b and 3 more"]
