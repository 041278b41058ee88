"""Tables as they are, and the user's mistakes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kernelcast as kc
from kernelcast.core.notes import collect

RESULT = ["probability", "flag", "reason_1", "reason_2", "reason_3"]


def test_rare_positives_are_flagged_by_the_stated_threshold(loans):
    cases = loans(800, bias=-5)
    risk = kc.RiskModel("bad").fit(cases)
    table = risk.predict()
    assert cases.bad.mean() < 0.06
    assert table.flag[cases.bad == 1].mean() > 0.6
    assert table.flag.equals(table.probability >= risk.threshold_)
    assert f"probability of {risk.threshold_}," in risk.assessment().rule


def test_costs_set_the_threshold(loans, quick):
    assert quick(loans(), cost_miss=9).threshold_ == 0.1
    risk, new = quick(loans(), cost_miss="income", cost_alarm=500), loans(40, seed=1)
    table = risk.predict(new)
    np.testing.assert_allclose(table.threshold, 500 / (500 + new.income))
    assert table.flag.equals(table.probability >= table.threshold)
    own, income = risk.predict(), loans().income
    cost = income[(own.bad == 1) & ~own.flag].sum() + 500 * ((own.bad == 0) & own.flag).sum()
    assert risk.performance_.cost == pytest.approx(cost / 300)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"bad": 0}, {}, "Every outcome in 'bad' is 0"),
        ({"bad": np.nan}, {}, "'bad' is empty"),
        ({}, {"positive": "yes"}, "No outcome is 'yes'. The values of 'bad' are: 0, 1"),
        ({"bad": lambda c: c.bad + 1}, {"positive": None}, "not named. The values of 'bad' are: 1, 2"),
        ({"bad": lambda c: c.index < 3}, {}, "Too few positive cases to fit and test a model: 3"),
        ({}, {"target": "income"}, "needs a yes-or-no outcome"),
        ({}, {"target": "bda"}, "Did you mean 'bad'"),
        ({}, {"exclude": ["sex"]}, "no excluded column 'sex'"),
        ({}, {"features": ["bad", "age"]}, "'bad' is named in both --target and --features"),
        ({}, {"exclude": "income,age,region"}, "No column is left"),
        ({}, {"model": "svm"}, "The models are: auto, osvm"),
        ({}, {"cost_miss": -1}, "must be a number above 0"),
        (
            {"loss": lambda c: c.age.mask(c.index == 4)},
            {"cost_miss": "loss"},
            "row 5 of column 'loss' is no cost",
        ),
        ({"year": 2020}, {"time": "year"}, "Every case has the same 'year'"),
        ({"age": lambda c: c.age.astype(str).mask(c.index == 6, "4o")}, {}, "'4o' in row 7 of column 'age'"),
    ],
)
def test_a_mistake_is_named(loans, quick, change, settings, message):
    with pytest.raises(kc.InputError, match=message):
        quick(loans().assign(**change), **settings)


@pytest.mark.parametrize(
    ("good", "bad", "positive"),
    [("no", "Yes ", "yes"), (False, True, 1), (0.0, 1.0, "1"), (1, -1, -1), ("f", "t", "t"), ("-", "+", "+")],
)
def test_outcomes_in_any_spelling_and_marks_for_none(loans, quick, good, bad, positive):
    cases = loans(100)
    spelled = pd.Series([bad if value else good for value in cases.bad], dtype=object)
    risk = quick(cases.assign(bad=spelled.mask(cases.index < 2, "n/a")), positive=positive)
    assert (risk.assessment().cases, risk.assessment().positives) == (98, cases.bad[2:].sum())


def test_a_scoring_table_that_lacks_columns_names_them(loans, fitted):
    with pytest.raises(kc.InputError, match=r"lack columns .*'income', 'region'"):
        fitted.predict(loans()[["age"]])


def test_scoring_goes_by_name_and_keeps_the_order_and_the_index(loans, fitted):
    new = loans(30, seed=1)
    expected = fitted.predict(new)
    messy = new.iloc[::-1, ::-1].assign(region=new.region.str.upper() + " ", age=new.age.astype(str), other=1)
    table = fitted.predict(messy.rename(columns={"income": " Income"}))
    assert list(table) == RESULT
    pd.testing.assert_series_equal(table.probability, expected.probability[::-1], atol=1e-6)
    assert list(fitted.predict(new[:0])) == RESULT


@pytest.mark.parametrize("income", [[np.inf, np.nan, 12.5], ["inf", "#DIV/0!", "€ 12.50"]])
def test_unseen_categories_blanks_and_wild_numbers_get_a_score(fitted, income):
    new = pd.DataFrame({"income": income, "age": 40, "region": ["mars", None, "west"]})
    table = fitted.predict(new)
    assert table.probability.between(0, 1, inclusive="neither").all()
    assert table.reason_1[[0, 2]].tolist() == ["income = inf (high), lowers risk", "income = 12.5 (low)"]
    assert table.reason_2[2] == "region = west"


@pytest.mark.parametrize(
    "ids",
    [
        {"line": np.arange(300) * 1000},
        {"policy_no": np.random.default_rng(0).choice(10**6, 300, replace=False)},
        {"holder": [f"C{k % 100}" for k in range(300)]},
        {"line": np.random.default_rng(0).permutation(1500)[:300]},
        {"ref": [f"L{k * 7919:x}" for k in range(300)]},
        {"loanId": np.arange(300) * 10**9},
    ],
)
def test_ids_are_carried_and_never_features(loans, quick, ids):
    cases, name = loans().sort_values("bad", ignore_index=True).assign(**ids), next(iter(ids))
    risk = quick(cases)
    assert f"Taken for ids, and not used as features: '{name}'" in risk.notes_[0]
    assert set(risk.influence_.column) == {"income", "age", "region"}
    assert risk.predict(cases)[name].equals(cases[name])
    assert name in set(quick(cases, features=[name, "age"]).influence_.column)


def test_whole_amounts_that_all_differ_are_no_id(loans, quick):
    cases = loans().assign(income=lambda c: (100 * c.income).round())
    assert cases.income.is_unique
    assert quick(cases).influence_.column[0] == "income"


def test_a_named_index_is_an_id_and_a_column_called_flag_survives(loans, quick):
    cases = loans().rename(columns={"bad": "flag"}).rename_axis("loan").iloc[::-1]
    table = quick(cases, target="flag").predict()
    assert list(table) == ["flag (given)", *RESULT]
    assert table["flag (given)"].equals(cases.flag)


@pytest.mark.parametrize(
    ("leak", "words"),
    [
        (lambda c: c.bad * 100 + c.age, "alone it has an AUC of 1.000"),
        (lambda c: c.bad.map({0: "paid", 1: "lost"}), "alone it has an AUC of 1.000"),
        (lambda c: c.age.where(c.bad == 1), "where it is filled have bad = 1"),
        (lambda c: c.age.mask((c.bad == 1) & (c.age < 40)), "where it is blank have bad = 1"),
        (lambda c: c.region.mask((c.bad == 1) & (c.age < 40), "court"), "with one of its values"),
        (lambda c: c.income * c.bad * (c.age < 40), "without its usual value"),
    ],
)
def test_a_column_that_gives_the_outcome_away_is_named(loans, quick, leak, words):
    (warning,) = quick(loans().assign(leak=leak)).notes_
    assert warning.startswith("'leak' nearly gives the outcome away")
    assert words in warning


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        ({"income": lambda c: c.income * 1000}, "differ sharply from the past ones in: 'income'."),
        ({"region": "west"}, "differ sharply from the past ones in: 'region'."),
        ({"age": lambda c: c.age.where(c.index % 2 == 0)}, "'age' (50%, against 0%)"),
    ],
)
def test_a_shift_in_the_scoring_table_is_named(loans, fitted, change, words):
    with collect() as notes:
        fitted.predict(loans(100, seed=1).assign(**change))
    assert [words in text for text in notes] == ([True] if words else [])


def test_dates_count_by_their_calendar_in_any_spelling(quick):
    days = pd.Series(pd.date_range("2021-01-01", periods=300))
    risk = quick(pd.DataFrame({"opened": days.dt.strftime("%d/%m/%Y"), "bad": days.dt.day_of_week >= 5}))
    table = risk.predict(pd.DataFrame({"opened": pd.to_datetime(["2021-06-06", "2021-06-08"])}))
    assert table.flag.tolist() == [True, False]
    assert table.reason_1[0] == "opened = 2021-06-06"
    assert table.reason_2.isna().all()


def test_group_rates_by_a_column_that_is_no_feature(loans, quick):
    risk = quick(loans(), exclude="region", group=["region", "age"])
    own, rates = risk.predict()[loans().region == "west"], risk.groups_.set_index(["column", "group"])
    expected = [len(own), own.bad.mean(), own.flag.mean(), 1 - own.flag[own.bad == 1].mean()]
    np.testing.assert_allclose(rates.loc["region", "west"], [*expected, own.flag[own.bad == 0].mean()])
    assert (len(rates.loc["age"]), rates.loc["age"].cases.sum()) == (5, 300)
    assert "region" not in set(risk.influence_.column)


def test_the_watch_list_is_of_open_cases_if_there_are_any(loans, quick):
    risk = quick(loans().assign(bad=lambda c: c.bad.mask(c.index >= 250)))
    expected = risk.predict()[250:].nlargest(5, "probability")
    pd.testing.assert_frame_equal(risk.predict(top=5).drop(columns="row"), expected)
    assert risk.predict(top=5).row.tolist() == (expected.index + 1).tolist()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_frames_come_back_as_the_kind_that_went_in(loans, quick, convert):
    cases = convert(loans())
    risk = quick(cases, group="region")
    assert {type(table) for table in (risk.predict(), risk.predict(cases), risk.summary_, risk.groups_)} == {
        type(cases)
    }
    np.testing.assert_array_equal(risk.predict()["probability"], quick(loans()).predict().probability)


@pytest.mark.parametrize("model", ["auto", "gps-svm", "logistic"])
def test_a_saved_model_keeps_its_scores_settings_and_summary(loans, quick, tmp_path, model):
    cases = loans(120).assign(opened=pd.date_range("2020-01-01", periods=120), sex=np.arange(120) % 2)
    risk = quick(cases, model=model, exclude="sex", categorical="age", cost_miss="income")
    kc.save(risk, tmp_path / "model.kc")
    loaded = kc.load(tmp_path / "model.kc")
    pd.testing.assert_frame_equal(
        loaded.predict(cases.drop(columns="sex")), risk.predict(cases), check_exact=True
    )
    assert (loaded.exclude, loaded.categorical) == (("sex",), ("age",))
    assert loaded.summary_.equals(risk.summary_)
    with pytest.raises(kc.InputError, match="does not keep its past cases"):
        loaded.predict()


def test_a_notebook_shows_the_summary_with_names_as_text(loans, quick):
    html = quick(loans().rename(columns={"bad": "<b>x</b>"}), target="<b>x</b>")._repr_html_()
    assert "Brier score" in html
    assert "&lt;b&gt;x" in html
    assert "<b>" not in html


def test_plots_go_by_name(fitted):
    assert fitted.plot("gains").axes[0].lines
    with pytest.raises(kc.InputError, match="The plots are: roc, calibration, gains, cost"):
        fitted.plot("lift")
