"""Least-squares SVR: exact fits, and their held-out predictions without refitting.

H = K + diag(noise),  noise_i = 1 / (C weight_i);   u = H^-1 1,  b = u'y / u'1,  alpha = H^-1 (y - b)
"""

import numpy as np
from scipy.linalg import lapack

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.core.kernels import basis, squared_distances


def gram_matrix(x: Floats, gamma: float) -> Floats:
    """K in float64, which an exact solve needs."""
    d2 = squared_distances(x, x)
    np.fill_diagonal(d2, 0)
    return basis(d2, gamma**-0.5, out=d2)


def solve(gram: Floats, y: Floats, noise: Floats) -> tuple[Floats, float]:
    """alpha and b."""
    alpha, bias, _ = _fit(_factor(gram, noise), y)
    return alpha, bias


def leave_one_out(gram: Floats, y: Floats, noise: Floats) -> Floats:
    """Each row's prediction by the fit on all others: y_i - alpha_i / ((H^-1)_ii - u_i^2 / u'1)."""
    factor = _factor(gram, noise)
    alpha, _, u = _fit(factor, y)
    inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    return y - alpha / (np.einsum("ij,ij->j", inverse, inverse) - u**2 / u.sum())


def expanding(gram: Floats, y: Floats, noise: Floats, ends: Ints, rows: Ints) -> Floats:
    """The prediction of each of `rows` by the fit on the first `ends` rows, which do not include it.

    With H = LL', z = L^-1 y and v = L^-1 1, the fit on the first t rows has b_t = sum v_i z_i / sum v_i^2 and
    predicts row s as b_t + sum L_si (z_i - b_t v_i), all sums over i < t.
    """
    factor = _factor(gram, noise)
    z, v = lapack.dtrtrs(factor, np.array([y, np.ones(len(y))]).T, lower=True)[0].T
    bias = (np.cumsum(v * z) / np.cumsum(v * v))[ends - 1]
    past = factor[rows] * (np.arange(len(y)) < ends[:, None])
    return bias + past @ z - bias * (past @ v)


def _factor(gram: Floats, noise: Floats) -> Floats:
    h = gram.astype(np.float64)
    h.flat[:: len(h) + 1] += noise
    factor, failed = lapack.dpotrf(h.T, lower=True, overwrite_a=True)
    if failed:
        raise InputError(f"C = {1 / noise.min():g} is too large for rows so alike at this gamma. Lower C.")
    return factor


def _fit(factor: Floats, y: Floats) -> tuple[Floats, float, Floats]:
    level = y.mean()
    w, u = lapack.dpotrs(factor, np.array([y - level, np.ones(len(y))]).T, lower=True)[0].T
    shift = w.sum() / u.sum()
    return w - shift * u, float(level + shift), u
