"""Least-squares SVR for every fold and every C at once, without a factorisation.

With s = sqrt(weights), which is 0 outside a fold's training rows, and P the projection off s:

    (P S K S P + I / C) a = P S y,    alpha = S a,    b = the weighted mean of y - K alpha

C only shifts the matrix, so one Lanczos basis V of a fold serves every C: a = V'c, with (T + I / C) c = |P S y| e_1
and T tridiagonal. All folds step together, so that K is read once a step.
"""

import numpy as np

from kernelcast.core.arrays import Bools, Floats
from kernelcast.core.jit import jit

MOST_STEPS = 320
_TOLERANCE = 3e-4  # of the residual, as a share of the target's


def fitted_values(gram: Floats, y: Floats, weights: Floats, penalties: Floats) -> tuple[Floats, Bools]:
    """The values (C, fold, row) of the fits for each C and each row of `weights`, and which C converged."""
    total = weights.sum(axis=1)
    centred = y - (weights @ y / total)[:, None]
    s = np.sqrt(weights)
    size = np.linalg.norm(s * centred, axis=1, keepdims=True)
    basis = np.empty((len(s), MOST_STEPS + 2, len(y)), np.float32)
    basis[:, 0], basis[:, 1] = s / np.sqrt(total)[:, None], s * centred / np.where(size > 0, size, 1)
    c, converged = _coefficients(gram, s.astype(np.float32), basis, penalties)
    alpha = (c.astype(np.float32) @ basis[:, 1 : 1 + c.shape[2]]) * s[:, None].astype(np.float32)
    values = (alpha.reshape(-1, len(y)) @ gram).reshape(alpha.shape).swapaxes(0, 1) * size
    return values + (((y - values) * weights).sum(axis=2) / total)[..., None], converged


def _coefficients(gram: Floats, s: Floats, basis: Floats, penalties: Floats) -> tuple[Floats, Bools]:
    """c by (fold, C, step). T + I / C = LDL' grows by a row a step, and gives the residual on the way."""
    diagonal, beside = np.empty(len(s)), np.zeros(len(s))
    ratio, residual = np.zeros((len(s), len(penalties))), np.ones((len(s), len(penalties)))
    ratios, c = [], []
    for k in range(1, MOST_STEPS + 1):
        carried = 1 / penalties - ratio * beside[:, None]
        _lanczos_step(gram, s, basis, k, diagonal, beside)
        pivot = diagonal[:, None] + carried
        ratio = beside[:, None] / pivot
        c.append(residual / pivot)
        ratios.append(ratio)
        residual = -ratio * residual
        if np.abs(residual).max() < _TOLERANCE:
            break
    for k in reversed(range(len(c) - 1)):
        c[k] -= ratios[k] * c[k + 1]
    return np.stack(c, axis=2), np.abs(residual).max(axis=0) < _TOLERANCE


@jit
def _lanczos_step(gram: Floats, s: Floats, basis: Floats, k: int, diagonal: Floats, beside: Floats) -> None:
    """Fill each fold's vector k + 1: S K S times vector k, orthogonal to all before. Vector 0 is along s."""
    folds, n = s.shape
    scaled = np.empty((folds, n), np.float32)
    for f in range(folds):
        for i in range(n):
            scaled[f, i] = s[f, i] * basis[f, k, i]
    for block in range(0, n, 4):
        i = min(block, n - 4)
        for f in range(folds):
            dots = _four_dots(gram, i, scaled[f])
            for r in range(4):
                basis[f, k + 1, i + r] = s[f, i + r] * dots[r]
    for f in range(folds):
        w = basis[f, k + 1]
        diagonal[f] = _remove(w, basis[f, k])
        for j in range(k + 1):
            _remove(w, basis[f, (k - 1 - j) % (k + 1)])
        _remove(w, basis[f, 0])
        square = 0.0
        for i in range(n):
            square += w[i] * w[i]
        beside[f] = np.sqrt(square)
        for i in range(n):
            w[i] *= 1 / beside[f] if square > 0 else 0.0


@jit
def _four_dots(matrix: Floats, i: int, v: Floats) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """v's products with four rows from i, which share each load of v."""
    a = b = c = d = np.float32(0)
    for k in range(len(v)):
        a += matrix[i, k] * v[k]
        b += matrix[i + 1, k] * v[k]
        c += matrix[i + 2, k] * v[k]
        d += matrix[i + 3, k] * v[k]
    return a, b, c, d


@jit
def _remove(w: Floats, unit: Floats) -> np.float32:
    """Take from w its part along a unit vector, and return that part's size."""
    size = np.float32(0)
    for i in range(len(w)):
        size += w[i] * unit[i]
    for i in range(len(w)):
        w[i] -= size * unit[i]
    return size
