"""Orthogonal least squares: a network grown one centre at a time (Chen, Cowan and Grant 1991).

It is regularised as by Chen, Wu and Luk (1999), and stopped on the leave-one-out error.
"""

import numpy as np
from scipy.linalg import solve_triangular

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.jit import jit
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
    largest g^2 (q'q + penalty). Only q'q and q'y are kept for a candidate, so a pick costs one pass over p.
    The picks end where PRESS = mean (e / h)^2 is least, with e -= g q and h -= q^2 / (q'q + penalty).
    """
    chosen, gains, r = np.zeros(most, np.int64), np.zeros(most), np.zeros((most, len(p)))
    kept = _pick(p, y, np.einsum("ij,ij->i", p, p), p @ y, float(penalty), chosen, gains, r)
    return chosen[:kept], solve_triangular(r[:kept, chosen[:kept]], gains[:kept])


@jit
def _pick(
    p: Floats, y: Floats, qq: Floats, qy: Floats, penalty: float, chosen: Ints, gains: Floats, r: Floats
) -> int:
    """How many picks to keep. Along pick k's direction the fit is gains[k] and the candidates are r[k]."""
    units, whole, e, h = np.zeros((len(chosen), len(y))), qq.copy(), y.copy(), np.ones(len(y))
    least, kept = _dot(y, y), 0
    for k in range(len(chosen)):
        j, best = -1, -1.0
        for c in range(len(p)):
            if qq[c] > _SPENT * whole[c] and qy[c] ** 2 / (qq[c] + penalty) > best:
                j, best = c, qy[c] ** 2 / (qq[c] + penalty)
        if j < 0 or k - kept >= _PATIENCE:
            break
        q = units[k]
        length2 = _orthogonalise(p[j], units, k)
        along, keep, press = _dot(q, y), length2 / (length2 + penalty), 0.0
        for c in range(len(p)):
            r[k, c] = _dot(p[c], q)
            qq[c] -= r[k, c] ** 2
            qy[c] -= r[k, c] * along
        chosen[k], gains[k], qq[j] = j, keep * along, 0.0
        for i in range(len(y)):
            e[i] -= keep * along * q[i]
            h[i] -= keep * q[i] ** 2
            press += (e[i] / max(h[i], 1e-12)) ** 2
        if press < least:
            least, kept = press, k + 1
    return kept


@jit
def _orthogonalise(column: Floats, units: Floats, k: int) -> float:
    """Set units[k] to the direction of q, the column's part outside the earlier units, and return q'q."""
    q = units[k]
    for i in range(len(q)):
        q[i] = column[i]
    for _ in range(2):  # the second pass removes the first one's rounding
        for earlier in range(k):
            unit = units[earlier]
            overlap = _dot(unit, q)
            for i in range(len(q)):
                q[i] -= overlap * unit[i]
    length2 = _dot(q, q)
    for i in range(len(q)):
        q[i] /= np.sqrt(length2)
    return length2


@jit
def _dot(u: Floats, v: Floats) -> float:
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total
