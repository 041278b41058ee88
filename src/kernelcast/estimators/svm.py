"""Support vector regression and classification as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.estimators.machine import Gamma, KernelMachine, check_setting
from kernelcast.training.folds import Folds
from kernelcast.training.machines import TOLERANCE, Machine, balance, class_pairs, fit_svc, fit_svr
from kernelcast.training.workspace import BalancedSvcWorkspace, SvcWorkspace, SvrWorkspace, Workspace


class SVR(RegressorMixin, KernelMachine):
    """Epsilon-insensitive regression with the Gaussian kernel, as `sklearn.svm.SVR`.

    Parameters
    ----------
    C : float
        The price of an error beyond `epsilon`.
    gamma : float, "scale" or "auto"
        "scale" is 1 / (columns x the variance of X), and "auto" is 1 / columns.
    epsilon : float
        The size of error that costs nothing, in the target's units.
    tol : float
        The solver's tolerance. It is scaled for a target whose spread is under 1 or over 10,000.
    max_iter : int
        The cap on the solver's steps. -1 is a million, or 500 a row if that is more.
    n_jobs : int, optional
        Threads; the result does not depend on them.
    """

    _tuned = ("C", "gamma", "epsilon")

    def __init__(
        self,
        *,
        C: float = 1.0,
        gamma: Gamma = "scale",
        epsilon: float = 0.1,
        tol: float = TOLERANCE,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function at each row."""
        return self._decide(X)

    def _train(self, x: Floats, y: Floats, weights: Floats) -> Machine:
        machine = fit_svr(x, y, self.C, self.gamma_, self.epsilon, weights, *_stopping(self), self.n_jobs)
        self.n_iter_ = max(1, int(machine.steps[0]))
        return machine

    def _workspace(
        self, x: Floats, y: Floats, folds: Folds, weights: Floats, n_jobs: int | None
    ) -> Workspace:
        return SvrWorkspace(x, y, folds, weights, n_jobs, _stopping(self)[0])


class SVC(ClassifierMixin, KernelMachine):
    """Classification with the Gaussian kernel, one class against one, as `sklearn.svm.SVC`.

    Parameters
    ----------
    C : float
        The price of a row inside the margin.
    gamma, tol, max_iter, n_jobs
        As for `SVR`.
    class_weight : dict or "balanced", optional
        Multiplies C by class. "balanced" is inverse to the class's count.
    decision_function_shape : {"ovr", "ovo"}
        With more than two classes, a column for each class or for each pair.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        gamma: Gamma = "scale",
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        tol: float = TOLERANCE,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def decision_function(self, X: ArrayLike) -> Floats:
        """Positive for the later of two classes. For more, each class's votes, with its margins to break ties."""
        values = self._decide(X)
        if values.ndim == 1:
            return values
        if self.decision_function_shape == "ovo":
            return -values
        first, second = self._sides()
        margins = values @ (second - first)
        return self._votes(values) + margins / (3 * (np.abs(margins) + 1))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the most votes."""
        labels = self._labels(self._decide(X))
        return self.classes_[labels]

    @property
    def dual_coef_(self) -> Floats:
        """A column for each support vector, and a row for each class but its own."""
        weights, classes = self.machine_.expansion.weights, len(self.classes_)
        if classes == 2:
            return weights[None]
        pairs = np.array(
            [np.flatnonzero((class_pairs(classes) == own).any(axis=1)) for own in range(classes)]
        )
        return -np.take_along_axis(weights, pairs.repeat(self.n_support_, axis=0), axis=1).T

    @property
    def intercept_(self) -> Floats:
        """The bias of each pair of classes."""
        return super().intercept_ * (1 if len(self.classes_) == 2 else -1)

    def _prepare(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Ints, Floats]:
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise InputError(
                f"decision_function_shape is {self.decision_function_shape!r}; use 'ovr' or 'ovo'."
            )
        x, given, weights = super()._prepare(X, y, sample_weight)
        check_classification_targets(given)
        self.classes_ = np.unique(given[weights > 0])
        if len(self.classes_) < 2:
            where = "y" if weights.all() else "y, where sample_weight is above zero,"
            raise InputError(f"{where} holds only 1 class, {self.classes_[0]}. A classifier needs two.")
        return x, self.classes_.searchsorted(given).clip(max=len(self.classes_) - 1), weights

    def _class_weights(self, labels: Ints) -> Floats:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        if self.class_weight == "balanced":
            return balance(labels, len(self.classes_))
        found = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[labels])
        if not (np.isfinite(found) & (found > 0)).all():
            raise InputError(f"class_weight is {self.class_weight!r}; each weight must be a number above 0.")
        return found

    def _labels(self, values: Floats) -> Ints:
        return (values >= 0).astype(int) if len(self.classes_) == 2 else self._votes(values).argmax(axis=-1)

    def _sides(self) -> Floats:
        """The earlier and the later class of each pair, one-hot."""
        return np.eye(len(self.classes_))[class_pairs(len(self.classes_)).T]

    def _votes(self, values: Floats) -> Floats:
        first, second = self._sides()
        return (values >= 0) @ (second - first) + first.sum(axis=0)

    def _train(self, x: Floats, y: Ints, weights: Floats) -> Machine:
        self.class_weight_ = self._class_weights(y[weights > 0])
        machine = fit_svc(
            x, y, self.C, self.gamma_, weights * self.class_weight_[y], *_stopping(self), self.n_jobs
        )
        self.n_support_, self.n_iter_ = (
            np.bincount(y[machine.support], minlength=len(self.classes_)),
            machine.steps,
        )
        order, found = np.argsort(y[machine.support], kind="stable"), machine.expansion
        by_class = replace(found, centres=found.centres[order], weights=found.weights[order])
        return replace(machine, expansion=by_class, support=machine.support[order])

    def _workspace(self, x: Floats, y: Ints, folds: Folds, weights: Floats, n_jobs: int | None) -> Workspace:
        if self.class_weight == "balanced":
            return BalancedSvcWorkspace(x, y, folds, weights, n_jobs, _stopping(self)[0])
        return SvcWorkspace(x, y, folds, weights * self._class_weights(y)[y], n_jobs, _stopping(self)[0])


def _stopping(machine: SVR | SVC) -> tuple[float, int | None]:
    """The tolerance and the cap on steps, checked."""
    check_setting("tol", machine.tol)
    if not isinstance(machine.max_iter, Integral) or (machine.max_iter < 1 and machine.max_iter != -1):
        raise InputError(f"max_iter is {machine.max_iter!r}; it must be a whole number above 0, or -1.")
    return machine.tol, None if machine.max_iter == -1 else int(machine.max_iter)
