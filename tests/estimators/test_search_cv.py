import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import kernelcast as kc
from kernelcast.estimators import search_cv

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.4 * RNG.normal(size=60) + 5
TWO, THREE = (np.array(list("cab"))[np.digitize(Y, cuts)] for cuts in ([5.3], [4.5, 5.5]))
GRID = {"gamma": [0.1, "scale"], "C": [10, 1]}
SVR, SVC = kc.SVR(tol=1e-7), kc.SVC(tol=1e-7)
BOOTSTRAP = [(np.append(np.arange(40), np.flatnonzero(TWO[:40] == "a").repeat(5)), np.arange(40, 60))] * 2
ERRORS = [
    "mean_squared_error",
    "root_mean_squared_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
]


@pytest.mark.parametrize("estimator", [kc.SVR(), kc.SVC()], ids=str)
def test_scikit_learns_checks(estimator):
    assert check_estimator(kc.KernelSearchCV(estimator, budget=5, cv=2), on_skip=None)


@pytest.mark.parametrize(
    ("estimator", "y", "scoring", "cv", "extra"),
    [
        *[(SVR, Y, f"neg_{error}", 3, {}) for error in ERRORS],
        (SVR, Y, None, TimeSeriesSplit(3, gap=2), {}),
        (SVR, Y, "explained_variance", GroupKFold(3), {"groups": np.arange(60) % 7}),
        (SVR, Y, None, 3, {"sample_weight": np.arange(60) % 4}),
        (kc.LSSVR(), Y, None, TimeSeriesSplit(3), {}),
        (kc.LSSVR(), Y[:12], "neg_mean_squared_error", LeaveOneOut(), {}),
        (SVC, TWO, "roc_auc", 3, {}),
        (SVC, TWO, "average_precision", 3, {}),
        (SVC, TWO, make_scorer(f1_score, pos_label="a"), 3, {}),
        (SVC, THREE, None, ShuffleSplit(2, random_state=0), {}),
        (SVC, THREE, "f1_macro", 3, {}),
        (clone(SVC).set_params(class_weight="balanced"), THREE, "balanced_accuracy", KFold(3), {}),
        (clone(SVC).set_params(class_weight={"a": 4}), TWO, "accuracy", 3, {}),
        (clone(SVC).set_params(class_weight="balanced"), TWO, "roc_auc", BOOTSTRAP, {}),
        (SVC, THREE, None, [(np.arange(40), np.arange(-20, 0))] * 2, {}),
        (
            SVR,
            pd.Series(Y),
            make_scorer(lambda y, fitted: -np.average(abs(y - fitted), None, y.index)),
            3,
            {},
        ),
    ],
)
def test_shared_work_gives_grid_search_cvs_results(estimator, y, scoring, cv, extra, monkeypatch):
    monkeypatch.delattr(search_cv, "refit_scores")
    x, y = X[: len(y)], (y == "a").astype(int) if scoring == "average_precision" else y
    ours = kc.KernelSearchCV(estimator, "grid", GRID, cv, scoring).fit(x, y, **extra)
    peer = GridSearchCV(estimator, GRID, cv=cv, scoring=scoring).fit(x, y, **extra)
    assert ours.cv_results_["params"] == peer.cv_results_["params"]
    for column in ("split1_test_score", "mean_test_score", "std_test_score", "rank_test_score", "param_C"):
        np.testing.assert_allclose(ours.cv_results_[column], peer.cv_results_[column], atol=1e-5)
    assert ours.best_params_ == peer.best_params_
    assert ours.best_estimator_.get_params() == peer.best_estimator_.get_params()
    assert ours.score(x, y) == pytest.approx(peer.score(x, y))
    assert is_classifier(ours) == is_classifier(peer)


def test_a_scorer_that_reads_the_model_gets_a_fitted_one():
    search = kc.KernelSearchCV(
        kc.SVR(), space={"epsilon": [0.01, 1]}, scoring=lambda m, x, y: -len(m.support_)
    )
    assert search.fit(X, Y).best_params_ == {"epsilon": 1}


@pytest.mark.parametrize("estimator", [kc.SVR(), kc.LSSVR()], ids=str)
def test_the_default_space_makes_units_irrelevant(estimator):
    plain, scaled = (
        kc.KernelSearchCV(estimator, random_state=0).fit(X * a + b, Y * c)
        for a, b, c in [(1, 0, 1), (1e-6, 1, 1e9)]
    )
    assert plain.best_score_ > 0.6
    assert scaled.best_score_ == pytest.approx(plain.best_score_, abs=2e-3)


@pytest.mark.parametrize("last", [kc.SVR(), svm.SVR()], ids=["ours", "scikit-learn's"])
def test_a_pipeline_gets_a_space_for_what_its_last_step_sees(last):
    frame = pd.DataFrame(X * [1, 1e4, 1e-4], columns=list("abc"))
    search = kc.KernelSearchCV(make_pipeline(StandardScaler(), last), cv=3, budget=7).fit(frame, Y)
    assert set(search.best_params_) == {"svr__C", "svr__epsilon", "svr__gamma"}
    assert search.best_score_ > 0.6
    assert list(search.feature_names_in_) == list("abc")


def test_whole_ends_give_integers_only_for_counts():
    def tried(estimator, name):
        search = kc.KernelSearchCV(estimator, "random", {name: (1, 9)}, cv=2, budget=4).fit(X, Y)
        return {type(candidate[name]) for candidate in search.cv_results_["params"]}

    assert tried(KNeighborsRegressor(), "n_neighbors") == {int}
    assert tried(kc.SVR(C=1), "C") == {float}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"space": {"sigma": [1]}}, "no parameter sigma"),
        ({"space": {"C": [1, -1]}}, "C is -1"),
        ({"space": {}}, "empty"),
        ({"cv": LeaveOneOut(), "budget": 1}, "undefined"),
        ({"cv": []}, "at least one fold"),
        ({"scoring": ["r2"]}, "one score"),
        ({"estimator": KNeighborsRegressor()}, "Give `space`"),
    ],
)
def test_mistakes_are_named(settings, words):
    with pytest.raises(kc.InputError, match=words):
        kc.KernelSearchCV(**{"estimator": kc.SVR()} | settings).fit(X, Y)


def test_a_callable_refit_chooses_the_candidate():
    def worst(results):
        return results["mean_test_score"].argmin()

    search = kc.KernelSearchCV(kc.SVR(), space={"C": [1e-3, 1]}, refit=worst).fit(X, Y)
    assert search.best_params_["C"] == search.best_estimator_.C == 1e-3
