"""What would make the summary too good, or a score wrong, without a word."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import kernelcast as kc


@pytest.mark.parametrize("ids", [{}, {"id": "loan"}])
def test_copies_of_a_case_do_not_test_each_other(quick, ids):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(150, 5))).assign(bad=rng.integers(0, 2, 150))
    risk = quick(pd.concat([noise] * 3, ignore_index=True).assign(loan=range(450)), model="gps-svm", **ids)
    assert risk.performance_.auc < 0.62
    assert any("copies" in text and "300" in text for text in risk.notes_)


def test_cases_alike_by_chance_are_no_copies(loans, quick):
    assert not quick(loans(1000).drop(columns="income")).notes_


@pytest.mark.parametrize("dress", [str, float])
def test_the_latest_of_dotted_months_are_held_out(loans, quick, dress):
    months = pd.date_range("2000", periods=300, freq="MS").strftime("%m.%Y").map(dress)
    assert "from month 10.2018 on" in quick(loans().assign(month=months), time="month").state_.held_out


@pytest.mark.parametrize("slip", [np.nan, 0])
def test_a_row_number_with_a_slip_is_still_an_id(loans, quick, slip):
    cases = loans().sort_values("bad").assign(line=np.where(np.arange(300) == 7, slip, np.arange(300)))
    assert "line" not in set(quick(cases).influence_.column)


def test_a_leak_may_lie_in_the_middle_of_a_range(loans, quick):
    cases = loans()
    code = np.where(cases.bad, 0, np.resize([-3, 3], 300)) + np.random.default_rng(0).random(300)
    assert "'z' nearly gives" in quick(cases.assign(z=code)).notes_[0]


def test_a_blank_may_give_away_the_negatives(loans, quick):
    cases, rng = loans(), np.random.default_rng(0)
    z = np.where((cases.bad == 0) & (rng.random(300) < 0.7), np.nan, rng.random(300))
    assert "'z' nearly gives the outcome away: 0 of" in quick(cases.assign(z=z)).notes_[0]


def test_costs_that_follow_the_outcome_are_named(loans, quick):
    cases = loans().eval("lost = bad * income")
    assert "The costs nearly give" in quick(cases, exclude="lost", cost_miss="lost").notes_[0]
    assert not quick(cases, exclude="lost", cost_miss="income").notes_


def test_typeset_signs_are_the_same_category(loans, quick):
    cases = loans()
    risk = quick(cases.assign(region=cases.region + "'s 1 - 2"))
    spellings = ["west's 1 - 2", "west\u2019s 1 \u2013 2", "west's  1 - 2"]
    scores = risk.predict(pd.DataFrame({"income": 900, "age": 30, "region": spellings})).probability
    np.testing.assert_allclose(scores, scores[0], rtol=1e-5)


def test_new_dates_are_read_in_the_order_of_the_past_ones(loans, quick, tmp_path):
    cases = loans().assign(opened=pd.date_range("2020", periods=300).strftime("%d/%m/%Y"))
    kc.save(quick(cases), tmp_path / "model.kc")
    risk = kc.load(tmp_path / "model.kc")
    for rows in ([31], [0, 31, 60, 91]):
        expected = risk.predict(cases).probability[rows]
        np.testing.assert_allclose(risk.predict(cases.iloc[rows]).probability, expected, rtol=1e-5)


def test_a_few_blank_positives_give_nothing_away(loans, quick):
    cases = loans(1000, bias=-5)
    assert not quick(cases.assign(age=cases.age.mask(cases.bad.cumsum().le(3) & cases.bad.eq(1)))).notes_


def test_an_unseen_category_counts_as_the_average_one(loans, quick):
    cases = loans()
    cases["region"] = cases.region.where(cases.region == "west", "rest")
    risk = quick(cases)
    new = pd.DataFrame({"income": 900, "age": 30, "region": ["west", "rest", "moon"]})
    west, rest, moon = logit(risk.predict(new).probability)
    share = np.mean(cases.region == "west")
    assert moon == pytest.approx(share * west + (1 - share) * rest, abs=1e-4)
