"""What the scikit-learn faces of the kernel machines share: checks of settings and data, and prediction."""

import warnings
from abc import ABC, abstractmethod
from copy import copy
from math import isfinite
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.training.folds import Folds
from kernelcast.training.machines import Machine
from kernelcast.training.workspace import Workspace

Gamma = float | Literal["scale", "auto"]


class KernelMachine(BaseEstimator, ABC):
    """A machine with the Gaussian kernel exp(-gamma |x - x'|^2)."""

    gamma: Gamma
    n_jobs: int | None
    machine_: Machine
    _tuned: tuple[str, ...] = ("C", "gamma")  # the settings that a workspace can vary

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def support_(self) -> Ints:
        """The numbers of the training rows that are centres."""
        return self.machine_.support

    @property
    def support_vectors_(self) -> Floats:
        """Those rows."""
        return self.machine_.expansion.centres

    @property
    def dual_coef_(self) -> Floats:
        """Their coefficients, in scikit-learn's layout."""
        return self.machine_.expansion.weights[None]

    @property
    def intercept_(self) -> Floats:
        """The bias, in scikit-learn's layout."""
        return np.atleast_1d(self.machine_.expansion.bias)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on dense or sparse rows. A row's weight multiplies its C, and a weight of zero drops it."""
        return self._fit_prepared(*self._prepare(X, y, sample_weight))

    @abstractmethod
    def _train(self, x: Floats, y: Any, weights: Floats) -> Machine:
        """The machine for the arrays from `_prepare`."""

    @abstractmethod
    def _workspace(self, x: Floats, y: Any, folds: Folds, weights: Floats, n_jobs: int | None) -> Workspace:
        """A workspace for the arrays from `_prepare`."""

    def _prepare(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Any, Floats]:
        """Check the settings and the data, and return x, y and the rows' weights."""
        for name in self._tuned:
            check_setting(name, getattr(self, name))
        x, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=not is_classifier(self)
        )
        weights = _check_sample_weight(sample_weight, x, dtype=np.float64, ensure_non_negative=True)
        if not weights.any():
            raise InputError("Every sample weight is zero. At least one row must have a positive weight.")
        return _dense(x), y if is_classifier(self) else np.asarray(y, float), weights

    def _space(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> dict[str, Any]:
        """The ranges to search on this data."""
        machine, unused = copy(self), np.zeros(1, int)
        x, target, weights = machine._prepare(X, y, sample_weight)
        kept = weights > 0
        return machine._workspace(x[kept], target[kept], [(unused, unused)], weights[kept], None).space()

    def _gamma(self, gamma: Gamma, x: Floats, weights: Floats) -> float:
        if gamma == "scale":
            return 1 / (x.shape[1] * self._variance(x, weights) or 1.0)
        return 1 / x.shape[1] if gamma == "auto" else float(gamma)

    def _variance(self, x: Floats, weights: Floats) -> float:
        return float(x[weights > 0].var())

    def _fit_prepared(self, x: Floats, y: Any, weights: Floats) -> Self:
        self.gamma_ = self._gamma(self.gamma, x, weights)
        self.machine_ = self._train(x, y, weights)
        if not self.machine_.converged:
            warn_unconverged()
        return self

    def _decide(self, X: ArrayLike) -> Floats:
        """The expansion's values."""
        check_is_fitted(self)
        x = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self.machine_.expansion.predict(_dense(x), self.n_jobs)


def check_setting(name: str, value: object) -> None:
    """C, gamma and tol must be above zero; epsilon may be zero."""
    if name == "gamma" and isinstance(value, str) and value in ("scale", "auto"):
        return
    if not (
        isinstance(value, Real) and isfinite(value) and (float(value) > 0 or (name, value) == ("epsilon", 0))
    ):
        wanted = {"epsilon": "a number, 0 or more", "gamma": "a number above 0, 'scale' or 'auto'"}
        raise InputError(f"{name} is {value!r}; it must be {wanted.get(name, 'a number above 0')}.")


def warn_unconverged() -> None:
    """Say that a fit met the cap on steps."""
    message = "The solver stopped at its cap on steps. Scale the inputs, lower C, or raise max_iter."
    warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _dense(x: Any) -> Floats:
    return x.toarray() if issparse(x) else x
