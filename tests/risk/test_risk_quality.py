"""What the models learn, and that their record is honest."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kernelcast as kc


def normal(n, width, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x"), rng.random(n)


@pytest.mark.parametrize("model", ["auto", "osvm", "pso-svm", "gps-svm"])
def test_kernel_models_learn_an_interaction_that_the_baseline_cannot(model):
    x, chance = normal(200, 3)
    risk = kc.RiskModel("bad", model=model).fit(x.assign(bad=chance < expit(6 * x.x0 * x.x1)))
    assert risk.performance_.auc > 0.82
    assert risk.baseline_.auc < 0.62


def test_auto_finds_the_gap_between_two_numbers_that_rise_together():
    x, chance = normal(600, 2)
    cases = pd.DataFrame({"limit": np.exp(8 + 2 * x.x0), "balance": np.exp(8 + 2 * x.x0 + x.x1 / 100)})
    risk = kc.RiskModel("bad").fit(cases.assign(bad=chance < expit(4 * x.x1 - 3)))
    assert risk.performance_.auc > 0.9
    assert risk.predict(top=10).reason_1.str.fullmatch(r"balance = [\d.]+ against limit = [\d.]+").all()


def test_a_category_of_many_levels_is_learnt_without_flattering_itself(quick):
    rng = np.random.default_rng(0)
    shop, other = rng.integers(150, size=(2, 3000))
    cases = pd.DataFrame(
        {"shop": shop, "other": other, "bad": rng.random(3000) < np.where(shop % 3, 0.05, 0.6)}
    )
    risk = quick(cases, categorical="shop,other")
    assert risk.performance_.auc > 0.8
    assert risk.influence_.set_index("column").share["other"] < 0.2


def test_a_table_too_wide_keeps_its_telling_columns(quick):
    x, chance = normal(150, 420)
    risk = quick(x.assign(bad=chance < expit(9 * x.x417)))
    assert risk.influence_.column[0] == "x417"
    assert (risk.influence_.share == 0).sum() == 20


def test_probabilities_stay_calibrated_when_the_budget_thins_the_cases(loans, monkeypatch):
    monkeypatch.setenv("KERNELCAST_MEMORY_MB", "1")
    risk = kc.RiskModel("bad").fit(loans(4000, bias=-4))
    new = loans(8000, seed=1, bias=-4)
    bands = new.assign(p=risk.predict(new).probability).groupby(lambda row: new.region[row] == "west")
    np.testing.assert_allclose(bands.p.mean(), bands.bad.mean(), rtol=0.2)
    assert "learns from 1,000 of the 4,000" in risk.notes_[0]


def test_the_first_reason_is_the_true_cause():
    x, chance = normal(1500, 8)
    x["kind"] = np.resize([*"ABCDEFGHIJKL"], 1500)
    causes = pd.DataFrame({"x0": x.x0 > 1.4, "x1": x.x1.abs() > 1.8, "kind": x.kind == "D"})
    risk = kc.RiskModel("bad", cost_miss=1).fit(x.assign(bad=chance < expit(7 * causes.sum(axis=1) - 4.5)))
    flagged = risk.predict().query("flag").reason_1.str.split().str[0]
    assert len(flagged) > 250
    assert np.mean([name in causes and causes.at[row, name] for row, name in flagged.items()]) > 0.9


def test_shuffled_outcomes_score_a_half_and_say_so():
    found = []
    for seed in range(4):
        x, chance = normal(300, 10, seed)
        risk = kc.RiskModel("bad").fit(x.assign(bad=chance < 0.3))
        found.append(risk.performance_.auc)
        assert "not clearly better than chance" in risk.notes_[-1]
    assert np.mean(found) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("named", [None, "customer_id"])
def test_repeated_ids_never_straddle_a_split(named):
    x, chance = normal(80, 5)
    copies = x.assign(customer_id=range(80), bad=chance < 0.5).loc[np.repeat(range(80), 5)]
    copies["x0"] += np.arange(400) * 1e-6  # or they would be kept together without an id
    assert kc.RiskModel("bad", id=named).fit(copies).performance_.auc < 0.68
    assert kc.RiskModel("bad", exclude="customer_id").fit(copies).performance_.auc > 0.9


@pytest.mark.parametrize("time", ["day", "year,month"])
def test_with_time_only_the_latest_cases_are_judged_by_earlier_ones(quick, time):
    x, _ = normal(400, 1)
    months = pd.period_range("2020-01", periods=20, freq="M").repeat(20)
    cases = x.assign(day=months.strftime("%d %b %Y"), year=months.year, month=months.month)
    cases["bad"] = (x.x0 > 0) ^ (x.index >= 300)
    risk = quick(cases.sample(frac=1, random_state=0), time=time, features="x0")
    assert len(risk.assessment().outcome) == 100
    assert risk.performance_.auc < 0.01


def test_time_and_ids_hold_together():
    x, chance = normal(80, 5)
    firms = x.assign(firm=range(80), bad=chance < 0.5)
    cases = pd.concat([firms.assign(year=year) for year in range(2016, 2020)])
    risk = kc.RiskModel("bad", id="firm", time="year").fit(cases)
    assert risk.performance_.auc < 0.68
    assert risk.assessment().held_out.startswith("The latest 80 cases, from year 2019 on")


def test_rows_without_an_outcome_are_scored_and_never_trained_on(loans, fitted):
    new = loans(50, seed=1).assign(bad=np.nan, age=lambda c: 10 * c.age)
    table = kc.RiskModel("bad", 1).fit(pd.concat([loans(), new], ignore_index=True)).predict()
    np.testing.assert_allclose(table.probability[:300], fitted.predict().probability, atol=1e-6)
    np.testing.assert_allclose(table.probability[300:], fitted.predict(new).probability, atol=1e-6)


def test_past_cases_get_the_probabilities_that_the_summary_judged(loans, fitted):
    own = fitted.predict()
    assert np.mean((own.probability - own.bad) ** 2) == pytest.approx(fitted.performance_.brier)
    assert np.mean((fitted.predict(loans()).probability - own.bad) ** 2) < fitted.performance_.brier


def test_threads_units_and_the_order_of_rows_and_columns_change_nothing(loans, fitted):
    expected = fitted.predict().probability
    shuffled = kc.RiskModel("bad", 1, n_jobs=1).fit(loans().sort_values("bad").iloc[:, ::-1])
    pd.testing.assert_series_equal(shuffled.predict().probability.sort_index(), expected)
    rescaled = kc.RiskModel("bad", 1).fit(loans().eval("income = income * 1e10").eval("age = age * 1e-8"))
    np.testing.assert_allclose(rescaled.predict().probability, expected, atol=1e-3)


def test_the_polish_firms(data, quick):
    risk = quick(pd.read_csv(data / "risk/polish_bankruptcy_5year.csv"), target="bankrupt")
    assert [text.split(". ")[0] for text in risk.notes_] == [
        "Past cases that are copies of another, and stay on its side of every test: 60.",
        "'Attr21' nearly gives the outcome away: 99 of the 103 cases where it is blank have bankrupt = 1",
    ]
    assert risk.predict(top=50).bankrupt.mean() > 0.9
