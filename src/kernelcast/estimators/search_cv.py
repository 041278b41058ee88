"""Tuning by cross-validation, with any of the searches."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.validation import _num_samples

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError, listing
from kernelcast.estimators.fold_scores import Candidates, SharedScores, can_share, refit_scores
from kernelcast.estimators.machine import KernelMachine, warn_unconverged
from kernelcast.estimators.svm import SVC, SVR
from kernelcast.search.driver import minimise
from kernelcast.search.protocol import Search
from kernelcast.training.folds import Folds


class KernelSearchCV(BaseSearchCV):
    """Find an estimator's best parameters by cross-validation. It reads like `GridSearchCV`.

    The candidates of `SVR`, `SVC` and `LSSVR` share distances, kernels and warm starts. Any other estimator is
    refitted for each candidate and fold.

    Parameters
    ----------
    estimator : estimator
    search : str or Search
        "auto", "grid", "random", "ga", "pso", "pso-inertia", "gps", "pso-gps", a paper's preset, or a search's
        settings such as `Genetic(population=30)`.
    space : dict, optional
        Maps a name to a list of values, or to `(low, high)`, on a log scale if low is above 0. Left out, it is
        set from the data.
    cv, scoring, refit
        As for `GridSearchCV`, with one scorer.
    n_jobs : int, optional
        The result does not depend on it.
    random_state : int or RandomState, optional
    budget : int, optional
        The most candidates to try. By default 80, or all of a grid.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, scorer_, n_splits_
        As for `GridSearchCV`; `cv_results_` lists the candidates as they were tried, and holds no times.
    space_ : dict
        The space that was searched.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        search: str | Search = "auto",
        space: Mapping[str, Any] | None = None,
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        budget: int | None = None,
        refit: bool | Callable[[dict[str, Any]], int] = True,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.space = space
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.budget = budget
        self.refit = refit

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **fit_params: Any) -> Self:
        """Search, then fit the best candidate on all rows. `groups` go to the splitter, the rest to `fit`."""
        if isinstance(self.scoring, list | tuple | set | dict):
            raise InputError("A search follows one score. Give `scoring` as one name or one scorer.")
        if y is None and get_tags(self.estimator).target_tags.required:
            raise InputError("The search requires y to be passed, but the target y is None.")
        self.scorer_, self.multimetric_ = check_scoring(self.estimator, self.scoring), False
        X, y, groups = indexable(X, y, groups)
        splits = check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, groups)
        rows = np.arange(_num_samples(X))  # a split may be a mask, or count from the end
        folds = [(rows[train], rows[test]) for train, test in splits]
        if not folds or not all(len(train) and len(test) for train, test in folds):
            raise InputError(
                "`cv` must give at least one fold, each with rows to train on and rows to hold out."
            )
        self.space_ = _space_for(self.estimator, X, y, fit_params) if self.space is None else self.space
        score = self._scorer_of_batches(X, y, folds, fit_params)
        self._record(*self._explore(score))
        if self.refit and isinstance(score, SharedScores):
            self.best_estimator_ = score.refit(self.best_params_)
        elif self.refit:
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            self.best_estimator_ = best.fit(X, y, **fit_params)
        return self

    @property
    def feature_names_in_(self) -> Any:
        """The columns' names, if the best estimator was fitted with any."""
        return self.best_estimator_.feature_names_in_

    def _scorer_of_batches(
        self, X: Any, y: Any, folds: Folds, fit_params: dict[str, Any]
    ) -> Callable[[Candidates], Floats]:
        names = self.space_ if isinstance(self.space_, Mapping) else ()
        if can_share(self.estimator, names, self.scoring, fit_params):
            shared = SharedScores(self.estimator, X, y, folds, self.scoring, self.n_jobs, **fit_params)
            if shared.sound:
                return shared
        elif unknown := set(names) - set(known := self.estimator.get_params()):
            raise InputError(
                f"The estimator has no parameter {listing(sorted(unknown))}. It has {listing(known, 30)}."
            )
        return partial(refit_scores, self.estimator, X, y, folds, self.scoring, self.n_jobs, fit_params)

    def _explore(self, score: Callable[[Candidates], Floats]) -> tuple[Candidates, Floats]:
        batches = []

        def objective(candidates: Candidates) -> Floats:
            batches.append(score(candidates))
            return -batches[-1].mean(axis=1)

        seed = self.random_state
        rng = np.random.default_rng(
            seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        )
        history = minimise(objective, self.space_, self.search, self.budget, rng=rng, whole=self._counts)
        if isinstance(score, SharedScores) and not score.converged:
            warn_unconverged()
        return history.candidates, np.concatenate(batches)

    def _counts(self, name: str) -> bool:
        """Whether a range gives integers: its ends are integers, and the parameter's default is one or is None."""
        path, _, leaf = name.rpartition("__")
        if not all(isinstance(end, Integral) for end in self.space_[name]):
            return False
        owner = self.estimator.get_params()[path] if path else self.estimator
        parameter = inspect.signature(type(owner)).parameters.get(leaf)
        return parameter is not None and isinstance(parameter.default, Integral | None)

    def _record(self, candidates: Candidates, scores: Floats) -> None:
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise InputError(
                "Every candidate's score is undefined on some fold, as R^2 is on one row and AUC on one class. "
                "Choose another `scoring`, such as 'neg_mean_squared_error', or larger folds."
            )
        losses = np.where(np.isnan(means), np.inf, -means)
        self.cv_results_ = {
            **{f"param_{name}": _column([c[name] for c in candidates]) for name in candidates[0]},
            "params": candidates,
            **{f"split{k}_test_score": column for k, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": np.sort(losses).searchsorted(losses) + 1,
        }
        best = self.refit(self.cv_results_) if callable(self.refit) else losses.argmin()
        self.best_index_, self.n_splits_ = int(best), scores.shape[1]
        self.best_params_, self.best_score_ = candidates[self.best_index_], float(means[self.best_index_])


def _space_for(estimator: BaseEstimator, X: Any, y: Any, fit_params: dict[str, Any]) -> dict[str, Any]:
    """Ranges from the data as the estimator will see it: its own `search_space`, or a kernel machine's."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        seen = clone(estimator[:-1]).fit_transform(X, y) if len(estimator) > 1 else X
        return {f"{name}__{key}": axis for key, axis in _space_for(last, seen, y, {}).items()}
    if hasattr(estimator, "search_space"):
        return estimator.search_space(X, y)
    if isinstance(estimator, KernelMachine):
        return estimator._space(X, y, fit_params.get("sample_weight"))
    known = estimator.get_params()
    if not {"C", "gamma"} <= set(known):
        raise InputError(f"There is no default search space for {type(estimator).__name__}. Give `space`.")
    like = SVC() if is_classifier(estimator) else SVR()
    return {name: axis for name, axis in like._space(X, y, None).items() if name in known}


def _column(values: list[Any]) -> np.ma.MaskedArray:
    numeric = all(isinstance(value, int | float | np.number) for value in values)
    return np.ma.MaskedArray(values if numeric else np.fromiter(values, object), mask=False)
