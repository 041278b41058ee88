"""Penalised log loss on a design that is tall and not wide."""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf
from scipy.optimize import minimize
from scipy.special import expit

from kernelcast.core.arrays import Bools, Floats
from kernelcast.solvers.ridge import weighted_gram


def log_loss(y: Bools | Floats, log_odds: Floats) -> float:
    """sum_i log(1 + exp(f_i)) - y_i f_i."""
    f = log_odds.astype(np.float64)
    return float(np.sum(np.log1p(np.exp(-np.abs(f))) + np.maximum(f, 0) - y * f))


def base_log_odds(y: Bools) -> float:
    """The log odds of the outcomes, with half a case added to each class."""
    return float(np.log((y.sum() + 0.5) / ((~y).sum() + 0.5)))


def curvature(a: Floats, log_odds: Floats, penalty: Floats) -> Floats:
    """The upper Cholesky factor R of A'WA + P, where W = p (1 - p).

    A float32 design rounds A'WA, so the diagonal is raised, by as little as will do.
    """
    p = expit(log_odds)
    hessian = weighted_gram(a, np.maximum(p * (1 - p), 1e-3)) + penalty
    for jitter in 10.0 ** np.arange(-5, 1):
        factor, failed = dpotrf(hessian + np.diag(jitter * hessian.diagonal()))
        if not failed:
            break
    return factor


def fit_logistic(a: Floats, y: Bools, penalty: Floats, factor: Floats, start: Floats) -> Floats:
    """The c that minimises log_loss(y, A c) + c'Pc / 2.

    L-BFGS works on v = R c, where R is any nearby `curvature`. The problem is then almost round, so that one
    Gram matrix and a few passes over the design replace the Gram matrix of each Newton step.
    """

    def objective(v: Floats) -> tuple[float, Floats]:
        c = dtrsv(factor, v)
        f, pull = a @ c.astype(a.dtype), penalty @ c
        return log_loss(y, f) + c @ pull / 2, dtrsv(factor, (expit(f) - y) @ a + pull, trans=1)

    options = {"maxiter": 30, "ftol": 1e-4}
    return dtrsv(factor, minimize(objective, factor @ start, jac=True, method="L-BFGS-B", options=options).x)


def blend(scores: Floats, y: Bools) -> tuple[Floats, float]:
    """Positive weights and a bias that turn models' held-out scores, a column each, into log odds.

    The weights are drawn toward each other, and the outcomes are Platt's, a little inside 0 and 1, so that a
    few cases cannot buy certainty. With one column this is Platt's calibration.
    """
    count, centre = scores.shape[1], scores.mean(axis=0)
    a = np.column_stack([scores - centre, np.ones(len(y))])
    soft = np.where(y, 1 - 1 / (y.sum() + 2), 1 / ((~y).sum() + 2))

    def objective(c: Floats) -> tuple[float, Floats]:
        f, apart = a @ c, np.append(c[:-1] - c[:-1].mean(), 0)
        return log_loss(soft, f) + 2 * apart @ apart, (expit(f) - soft) @ a + 4 * apart

    start = np.append(np.full(count, 1 / count), base_log_odds(y))
    c = minimize(objective, start, jac=True, bounds=[(0.01, None)] * count + [(None, None)]).x
    return c[:-1], float(c[-1] - centre @ c[:-1])
