"""Least-squares support vector regression as a scikit-learn estimator."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError
from kernelcast.estimators.machine import Gamma, KernelMachine
from kernelcast.solvers import least_squares
from kernelcast.training.folds import Folds
from kernelcast.training.machines import Machine, exact_lssvr_rows, fit_lssvr
from kernelcast.training.workspace import LssvrWorkspace, Workspace


class LSSVR(RegressorMixin, KernelMachine):
    """Minimise |w|^2 + C sum error^2 with the Gaussian kernel: kernel ridge regression with a free bias.

    A row of weight k counts as k copies. Past the memory budget, a fixed sample of the rows are the centres.

    Parameters
    ----------
    C : float
        The inverse of the ridge penalty.
    gamma : float, "scale" or "auto"
        "scale" is 1 / (columns x the weighted variance of X), and "auto" is 1 / columns.
    n_jobs : int, optional
        Threads; the result does not depend on them.
    """

    def __init__(self, *, C: float = 1.0, gamma: Gamma = "scale", n_jobs: int | None = None) -> None:
        self.C = C
        self.gamma = gamma
        self.n_jobs = n_jobs

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function at each row."""
        return self._decide(X)

    def leave_one_out(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Each row's prediction by the fit on all the others, exactly, for the cost of about two fits."""
        x, target, weights = clone(self)._prepare(X, y, None)
        if not 2 <= len(x) <= exact_lssvr_rows():
            raise InputError(
                f"Leave-one-out takes 2 to {exact_lssvr_rows():,} rows, not {len(x):,}. "
                "KERNELCAST_MEMORY_MB raises the upper limit."
            )
        gram = least_squares.gram_matrix(x, self._gamma(self.gamma, x, weights))
        return least_squares.leave_one_out(gram, target, 1 / (self.C * weights))

    def _variance(self, x: Floats, weights: Floats) -> float:
        mean = np.average(x.mean(axis=1), weights=weights)
        return float(np.average(np.square(x - mean).mean(axis=1), weights=weights))

    def _train(self, x: Floats, y: Floats, weights: Floats) -> Machine:
        return fit_lssvr(x, y, self.C, self.gamma_, weights, self.n_jobs)

    def _workspace(
        self, x: Floats, y: Floats, folds: Folds, weights: Floats, n_jobs: int | None
    ) -> Workspace:
        return LssvrWorkspace(x, y, folds, weights, n_jobs)
