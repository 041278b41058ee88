"""Penalised least squares on a design that is tall and not wide."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernelcast.core.arrays import Floats
from kernelcast.core.threads import blocks, thread_map


def weighted_gram(a: Floats, weights: Floats | None = None, n_jobs: int | None = None) -> Floats:
    """A'WA, summed in float64 over blocks computed in a's precision."""

    def part(rows: slice) -> Floats:
        block = a[rows] if weights is None else a[rows] * np.sqrt(weights[rows, None]).astype(a.dtype)
        return block.T @ block

    size = max(2048, len(a) // 32)
    return np.sum(thread_map(part, blocks(len(a), size), n_jobs), axis=0, dtype=np.float64)


def ridge(
    a: Floats, y: Floats, penalty: Floats | float, weights: Floats | None = None, n_jobs: int | None = None
) -> Floats:
    """The c that minimises sum_i weights_i |y_i - a_i c|^2 + sum_j penalty_j c_j^2."""
    gram = weighted_gram(a, weights, n_jobs)
    gram[np.diag_indices_from(gram)] += penalty
    weighted = y if weights is None else (y.T * weights).T
    return cho_solve(cho_factor(gram, check_finite=False), a.T @ weighted.astype(a.dtype), check_finite=False)
