"""The additive model: log odds as a sum of one curve for each feature."""

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import ndtri

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.risk.logistic import base_log_odds, curvature, fit_logistic

_ROUNDS = 4


@stored("risk-curves")
class Curves:
    """g_j(z) = slopes_j z + sum_k bends_kj clip(z, knots_k, knots_k+1) - offsets_j, whose mean is zero."""

    slopes: Floats
    knots: Floats
    bends: Floats
    offsets: Floats
    bias: float

    def heights(self, z: Floats) -> Floats:
        """Each feature's term of the log odds."""
        g = z * self.slopes - self.offsets
        for low, high, bend in zip(self.knots, self.knots[1:], self.bends, strict=False):
            g += z.clip(low, high) * bend
        return g

    def log_odds(self, z: Floats) -> Floats:
        return self.heights(z).sum(axis=1) + self.bias


def fit_curves(z: Floats, y: Bools, families: Ints, bendable: Bools, pieces: int) -> Curves:
    """Curves of `pieces` straight pieces for the `bendable` features, and lines for the rest.

    The slopes of a family of features share one prior variance, and so do its bends. MacKay's rule sets each
    from the data, v = |c|^2 / (the number of parameters that the data fix), drawn toward the value for all
    slopes or all bends. So a family that tells nothing goes flat, and a curve bends only where it must.
    """
    d = z.shape[1]
    knots = (1.4 * ndtri(np.linspace(0.01, 0.99, pieces + 1))).astype(z.dtype)
    ramps = [z[:, bendable].clip(knots[k], knots[k + 1]) for k in range(pieces)]
    a = np.column_stack([z, *ramps, np.ones(len(z), z.dtype)])
    means = np.append(a[:, :-1].mean(axis=0), 0).astype(z.dtype)
    a -= means
    is_bend = (np.arange(a.shape[1] - 1) >= d).astype(int)
    group = 2 * np.append(families, np.tile(families[bendable], pieces)) + is_bend
    variances = np.full(len(group), 0.05)
    c = np.append(np.zeros(len(group)), base_log_odds(y))
    for _ in range(_ROUNDS):
        penalty = np.diag(np.append(1 / variances, 0.01))
        factor = curvature(a, a @ c.astype(a.dtype), penalty)
        c = fit_logistic(a, y, penalty, factor, c)
        fixed = np.maximum(1 - np.square(dtrtri(factor)[0]).sum(axis=1)[:-1] / variances, 1e-9)
        size = c[:-1] ** 2
        pooled = (np.bincount(is_bend, size) / np.bincount(is_bend, fixed))[is_bend]
        variances = (np.bincount(group, size)[group] + pooled) / (np.bincount(group, fixed)[group] + 1) + 1e-5
    bends = np.zeros((pieces, d), z.dtype)
    bends[:, bendable] = c[d:-1].reshape(pieces, bendable.sum())
    owner = np.append(np.arange(d), np.tile(np.flatnonzero(bendable), pieces))
    offsets = np.bincount(owner, (c * means)[:-1])
    return Curves(c[:d].astype(z.dtype), knots, bends, offsets.astype(z.dtype), float(c[-1]))
