"""Orthogonal least squares: a network grown one centre at a time (Chen, Cowan and Grant 1991).

It is regularised as by Chen, Wu and Luk (1999), and stopped on the leave-one-out error.
"""

import numpy as np
from scipy.linalg import solve_triangular

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.kernels import basis, squared_distances
from kernelcast.core.limits import memory_budget
from kernelcast.training.units import Units

_CANDIDATES = 1000
_PATIENCE = 10  # centres added without a better leave-one-out error
_SPENT = 1e-13  # a column with less than this share of its squared length left is rounding error


def train_ols(x: Floats, y: Floats, units: Units, rng: np.random.Generator) -> Expansion:
    """A network whose centres are rows of x."""
    count = min(max(_CANDIDATES, units.most), max(1, memory_budget() // (8 * len(x))))
    candidates = x[rng.permutation(len(x))[:count]]
    d2 = squared_distances(candidates, x)
    chosen, weights = forward_selection(
        basis(d2, units.width, units.shape, out=d2), y, units.penalty, units.most
    )
    return Expansion(candidates[chosen], units.width, weights, shape=units.shape)


def forward_selection(p: Floats, y: Floats, penalty: float, most: int) -> tuple[Ints, Floats]:
    """The rows of p that best explain y, in the order picked, and their weights.

    With q a candidate's part orthogonal to those picked, g = q'y / (q'q + penalty), and the next pick has the
    largest g^2 (q'q + penalty). Only q'q and q'y are kept for each candidate, so a pick costs one product with p.
    The picks end where PRESS = mean (e / h)^2 is least, with e -= g q and h -= q^2 / (q'q + penalty).
    """
    qq, qy = np.einsum("ij,ij->i", p, p), p @ y
    floor = _SPENT * qq
    directions, r = (
        np.zeros((most, len(y))),
        np.zeros((most, len(p))),
    )  # p = r' directions, once all are picked
    chosen, gains = np.zeros(most, int), np.zeros(most)
    e, h = y.copy(), np.ones(len(y))
    best, kept = np.mean(y**2), 0
    for k in range(most):
        live = np.flatnonzero(qq > floor)
        if not len(live) or k - kept >= _PATIENCE:
            break
        chosen[k] = j = live[np.argmax(qy[live] ** 2 / (qq[live] + penalty))]
        q = p[j] - r[:k, j] @ directions[:k]
        q -= (directions[:k] @ q) @ directions[:k]  # twice is enough (Kahan)
        length2 = q @ q
        directions[k] = unit = q / np.sqrt(length2)
        r[k], along, keep = p @ unit, unit @ y, length2 / (length2 + penalty)
        qq, qy, gains[k] = qq - r[k] ** 2, qy - r[k] * along, keep * along
        qq[j] = 0
        e -= gains[k] * unit
        h -= keep * unit**2
        press = np.mean(np.square(e / np.maximum(h, 1e-12)))
        if press < best:
            best, kept = press, k + 1
    return chosen[:kept], solve_triangular(r[:kept, chosen[:kept]], gains[:kept])
