"""The scores (candidate, fold) of a batch of candidates: from a workspace where one serves, else by refits."""

from collections.abc import Callable, Collection
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils import _safe_indexing

from kernelcast.core.arrays import Floats
from kernelcast.core.threads import blocks
from kernelcast.estimators.lssvr import LSSVR
from kernelcast.estimators.machine import KernelMachine, check_setting
from kernelcast.estimators.svm import SVC, SVR
from kernelcast.training.folds import Folds
from kernelcast.training.objectives import auc, squared_error
from kernelcast.training.workspace import Workspace

Candidates = list[dict[str, Any]]
Metric = Callable[[Any, Any], Floats]  # actual (rows,) and predicted (candidates, rows) to (candidates,)


def _r2(actual: Floats, predicted: Floats) -> Floats:
    error, variance = squared_error(actual, predicted), actual.var()
    return 1 - error / variance if variance else np.where(len(actual) > 1, error == 0, np.nan)


def _relative_error(actual: Floats, predicted: Floats) -> Floats:
    return (np.abs(predicted - actual) / np.abs(actual).clip(np.finfo(float).eps)).mean(axis=1)


def _accuracy(actual: Any, predicted: Any) -> Floats:
    return (predicted == actual).mean(axis=1)


def _balanced_accuracy(actual: Any, predicted: Any) -> Floats:
    counts = np.bincount(actual)
    return (predicted == actual) @ (1 / counts[actual]) / np.count_nonzero(counts)


# scikit-learn's scorers of these names, for all candidates at once
_OF_NUMBERS: dict[str | None, Metric] = {
    None: _r2,
    "r2": _r2,
    "neg_mean_squared_error": lambda actual, predicted: -squared_error(actual, predicted),
    "neg_root_mean_squared_error": lambda actual, predicted: -np.sqrt(squared_error(actual, predicted)),
    "neg_mean_absolute_error": lambda actual, predicted: -np.abs(predicted - actual).mean(axis=1),
    "neg_mean_absolute_percentage_error": lambda actual, predicted: -_relative_error(actual, predicted),
}
_OF_LABELS: dict[str | None, Metric] = {
    None: _accuracy,
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
}
_METRIC_SCORER = type(get_scorer("r2"))  # what `make_scorer` makes: it reads nothing but the predictions


def refit_scores(
    estimator: BaseEstimator,
    X: Any,
    y: Any,
    folds: Folds,
    scoring: Any,
    n_jobs: int | None,
    fit_params: dict[str, Any],
    candidates: Candidates,
) -> Floats:
    """Any estimator and scorer, by scikit-learn's own loop."""
    points = [{name: [value] for name, value in candidate.items()} for candidate in candidates]
    search = GridSearchCV(estimator, points, scoring=scoring, cv=folds, n_jobs=n_jobs, refit=False)
    results = search.fit(X, y, **fit_params).cv_results_
    return np.column_stack([results[f"split{k}_test_score"] for k in range(len(folds))])


def can_share(
    estimator: BaseEstimator, names: Collection[str], scoring: Any, fit_params: dict[str, Any]
) -> bool:
    """Whether `SharedScores` gives what refits would."""
    return (
        type(estimator) in (SVR, SVC, LSSVR)
        and set(names) <= set(estimator._tuned)
        and getattr(estimator, "max_iter", -1) == -1
        and (scoring is None or isinstance(scoring, str | _METRIC_SCORER))
        and set(fit_params) <= {"sample_weight"}
    )


class SharedScores:
    """The scores of one of our machines, whose candidates and folds share a workspace."""

    def __init__(
        self,
        estimator: KernelMachine,
        X: Any,
        y: Any,
        folds: Folds,
        scoring: Any,
        n_jobs: int | None,
        sample_weight: Any = None,
    ) -> None:
        self._machine, self._folds, self._given = clone(estimator), folds, y
        self._x, self._y, self._weights = self._machine._prepare(X, y, sample_weight)
        self._workspace_for = partial(
            self._machine._workspace, self._x, self._y, weights=self._weights, n_jobs=n_jobs
        )
        self._shared = self._workspace_for(folds)
        self._scoring, self._weighted = scoring, sample_weight is not None
        self.converged = True

    @property
    def sound(self) -> bool:
        """Whether each fold trains on some weight, and on every class. Refits report the folds that do not."""
        kinds = self._y if is_classifier(self._machine) else np.zeros(len(self._y), int)
        weights, count = self._weights, kinds.max() + 1
        return all(np.bincount(kinds[train], weights[train], count).all() for train, _ in self._folds)

    def __call__(self, candidates: Candidates) -> Floats:
        machine = self._machine
        full = [
            {name: given.get(name, getattr(machine, name)) for name in machine._tuned} for given in candidates
        ]
        for candidate in full:
            for name, value in candidate.items():
                check_setting(name, value)
        scores = np.empty((len(full), len(self._folds)))
        by_fold = np.array([candidate["gamma"] == "scale" for candidate in full])
        if not by_fold.all():
            scores[~by_fold] = self._scores(
                self._shared, [full[k] for k in np.flatnonzero(~by_fold)], slice(None)
            )
        if by_fold.any():  # each fold has a gamma of its own
            for k, fold in enumerate(self._folds):
                chosen = [full[index] for index in np.flatnonzero(by_fold)]
                scores[by_fold, k] = self._scores(self._workspace_for([fold]), chosen, fold[0])[:, 0]
        return scores

    def refit(self, candidate: dict[str, Any]) -> KernelMachine:
        """The machine on all rows, which need no second check."""
        machine = copy(self._machine)
        vars(machine).update(candidate)
        return machine._fit_prepared(self._x, self._y, self._weights)

    def _scores(self, workspace: Workspace, candidates: Candidates, train: Any) -> Floats:
        x, weights = self._x[train], self._weights[train]
        gammas = {
            given: self._machine._gamma(given, x, weights) for given in {c["gamma"] for c in candidates}
        }
        candidates = [candidate | {"gamma": gammas[candidate["gamma"]]} for candidate in candidates]
        tests = [test for _, test in workspace.folds]
        cuts, scores = np.cumsum([len(test) for test in tests[:-1]], dtype=int), []
        for part in blocks(len(candidates), 100):
            values = np.split(workspace.held_out(candidates[part]), cuts, axis=1)
            scores.append(np.column_stack([self._score(*fold) for fold in zip(tests, values, strict=True)]))
        self.converged &= workspace.converged
        return np.concatenate(scores)

    def _score(self, test: Any, values: Floats) -> Floats:
        machine, scoring, actual = self._machine, self._scoring, self._y[test]
        if not self._weighted:
            if not isinstance(machine, SVC) and scoring in _OF_NUMBERS:
                return _OF_NUMBERS[scoring](actual, values)
            if isinstance(machine, SVC) and scoring in _OF_LABELS:
                return _OF_LABELS[scoring](actual, machine._labels(values))
            if isinstance(machine, SVC) and scoring == "roc_auc" and values.ndim == 2:
                return auc(actual, values)
        return self._replay(test, values)

    def _replay(self, test: Any, values: Floats) -> Floats:
        """Any scorer, given a stand-in that answers with the held-out values."""
        stand_in, scorer = copy(self._machine), check_scoring(self._machine, self._scoring)
        actual = _safe_indexing(self._given, test)
        extra = (
            {"sample_weight": self._weights[test]}
            if self._weighted and scorer._accept_sample_weight()
            else {}
        )
        scores = []
        for row in values:
            vars(stand_in)["_decide"] = lambda X, row=row: row
            scores.append(scorer(stand_in, self._x[test], actual, **extra))
        return np.array(scores)
