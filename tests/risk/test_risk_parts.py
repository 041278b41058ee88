"""The parts of the risk models, against oracles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, confusion_matrix, roc_auc_score

from kernelcast.risk.cases import deal, thin
from kernelcast.risk.curves import fit_curves
from kernelcast.risk.logistic import blend, curvature, fit_logistic
from kernelcast.risk.summary import measure, summary_table


def test_the_logistic_solver_finds_scikit_learns_coefficients():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(500, 6)).astype(np.float32)
    y = rng.random(500) < expit(a @ np.arange(6) / 3)
    penalty = 2 * np.eye(6)
    found = fit_logistic(a, y, penalty, curvature(a, np.zeros(500), penalty), np.zeros(6))
    expected = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(a, y).coef_[0]
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_the_blend_calibrates_a_score_and_ignores_noise():
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(size=(2, 20_000))
    weights, bias = blend(np.column_stack([truth / 2 + 1, noise]), rng.random(20_000) < expit(truth))
    np.testing.assert_allclose([*weights, bias], [2, 0, -2], atol=0.1)


def test_a_curve_bends_where_the_data_do_and_goes_flat_for_noise():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(3000, 3)).astype(np.float32)
    y = rng.random(3000) < expit(2 * np.abs(z[:, 0]) - 2)
    heights = fit_curves(z, y, np.arange(3), np.ones(3, bool), pieces=8).heights(z)
    assert np.corrcoef(heights[:, 0], np.abs(z[:, 0]))[0, 1] > 0.98
    assert heights[:, 1:].std() < 0.1
    np.testing.assert_allclose(heights.mean(axis=0), 0, atol=1e-3)


def test_contributions_sum_to_the_distance_from_the_average_case(fitted):
    scorer = fitted.state_.scorer
    values = np.array([[30, 500.0, 3], [60, 3000, 0], [45, 9000, 2], [25, np.nan, -1]])  # age, income, region
    gaps = scorer.log_odds(values) - scorer.contributions(values).sum(axis=1)
    assert np.ptp(scorer.log_odds(values)) > 3
    assert np.ptp(gaps) < 0.05


def test_the_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    p = rng.random(400).round(1)
    y, flag = rng.random(400) < p, p >= 0.3
    found = measure(y, p, flag, np.full(400, 7.0), np.full(400, 3.0), 1.0)
    assert found.auc == pytest.approx(roc_auc_score(y, p))
    assert found.average_precision == pytest.approx(average_precision_score(y, p))
    assert found.brier == pytest.approx(brier_score_loss(y, p))
    counts = [found.cleared, found.false_alarms, found.missed, found.caught]
    assert counts == confusion_matrix(y, flag).ravel().tolist()
    assert found.cost == pytest.approx((7 * found.missed + 3 * found.false_alarms) / 400)
    resampled = [roc_auc_score(y[rows], p[rows]) for rows in rng.integers(400, size=(200, 400))]
    np.testing.assert_allclose(
        [found.auc_low, found.auc_high], np.quantile(resampled, [0.025, 0.975]), atol=0.015
    )


def test_a_perfect_ranking_of_few_cases_has_a_wide_interval():
    y, ones = np.arange(40) < 5, np.ones(40)
    found = measure(y, y * 0.9, y, ones, ones, 1.0)
    assert (found.auc, found.auc_low, found.auc_high) == pytest.approx((1, 0.478, 1), abs=1e-3)


def test_a_measure_with_no_positives_is_undefined():
    none, ones = np.zeros(4, bool), np.ones(4)
    table = summary_table({"auto": measure(none, ones / 4, none, ones, ones, 1.0)}).set_index("measure")
    assert table.auto["AUC"] == table.auto["Average precision"] == "undefined"


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 15)), min_size=1, max_size=60), st.integers(2, 5))
def test_folds_hold_each_case_out_once_with_its_owner_and_share_the_positives(rows, count):
    y, owners = map(np.array, zip(*rows, strict=True))
    splits = deal(y, owners, count, np.random.default_rng(0))
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(len(y)))
    assert not any(set(owners[fit]) & set(owners[held]) for fit, held in splits)
    assert np.ptp([len(set(owners[held][y[held]])) for _, held in splits]) <= 1


@pytest.mark.parametrize("positives", [30, 5000, 9970])
def test_thinning_spares_the_rarer_class_and_its_shift_restores_the_odds(positives):
    y = np.arange(10_000) < positives
    rows, shift = thin(y, 1000, np.random.default_rng(0))
    assert len(set(rows)) == 1000
    assert min(y[rows].sum(), (~y[rows]).sum()) == min(positives, 10_000 - positives, 500)
    assert expit(np.log(y[rows].mean() / (1 - y[rows].mean())) + shift) == pytest.approx(y.mean(), rel=0.01)
