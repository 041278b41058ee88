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
_TOLERANCE = 1e-3  # of the residual, as a share of the target's


def fitted_values(gram: Floats, y: Floats, weights: Floats, penalties: Floats) -> tuple[Floats, Bools]:
    """The values (C, fold, row) of the fits for each C and each row of `weights`, and which C converged.

    `gram` is shifted in place. The bias absorbs a constant in K, and without it float32 loses fewer digits.
    """
    gram -= gram[::16].mean()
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
    scaled, product = np.empty((folds, n), np.float32), np.empty((folds, n), np.float32)
    for f in range(folds):
        for i in range(n):
            scaled[f, i] = s[f, i] * basis[f, k, i]
    _multiply(gram, scaled, product)
    for f in range(folds):
        w = basis[f, k + 1]
        for i in range(n):
            w[i] = s[f, i] * product[f, i]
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
def _multiply(gram: Floats, vectors: Floats, out: Floats) -> None:
    """out = vectors K, by three rows and three vectors at a time, so that each number loaded serves thrice."""
    count, n = vectors.shape
    for block in range(0, n, 3):
        i = min(block, n - 3)
        for f in range(0, count, 3):
            g, h = min(f + 1, count - 1), min(f + 2, count - 1)
            f0 = f1 = f2 = g0 = g1 = g2 = h0 = h1 = h2 = np.float32(0)
            for k in range(n):
                a, b, c = gram[i, k], gram[i + 1, k], gram[i + 2, k]
                u, v, w = vectors[f, k], vectors[g, k], vectors[h, k]
                f0, f1, f2 = f0 + u * a, f1 + u * b, f2 + u * c
                g0, g1, g2 = g0 + v * a, g1 + v * b, g2 + v * c
                h0, h1, h2 = h0 + w * a, h1 + w * b, h2 + w * c
            out[f, i], out[f, i + 1], out[f, i + 2] = f0, f1, f2
            out[g, i], out[g, i + 1], out[g, i + 2] = g0, g1, g2
            out[h, i], out[h, i + 1], out[h, i + 2] = h0, h1, h2


@jit
def _remove(w: Floats, unit: Floats) -> np.float32:
    """Take from w its part along a unit vector, and return that part's size."""
    size = np.float32(0)
    for i in range(len(w)):
        size += w[i] * unit[i]
    for i in range(len(w)):
        w[i] -= size * unit[i]
    return size
