"""One problem of `smo`, of any size, without its whole Gram matrix.

Each round solves for a working set, the free rows and the worst violators, on their own small Gram matrix.
Only the rows whose beta moved are then needed at full length, to bring the gradient up to date.
"""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.limits import memory_budget
from kernelcast.solvers import smo
from kernelcast.solvers.gram import Distances, RowCache

_VIOLATORS = 512  # taken in each round
_WHOLE_ROWS = 1500  # up to here, the whole matrix costs less than the rounds


def solve(
    x: Floats,
    gamma: float,
    y: Floats,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    max_steps: int,
    n_jobs: int | None,
) -> smo.Solution:
    """The solution for the rows of x, as a batch of one."""
    n, half = len(x), memory_budget() // 2  # for the working set, and for the cache
    most = int((max(half - smo.NEWTON_BYTES, half / 3) / 8) ** 0.5)
    if n <= min(most, _WHOLE_ROWS):
        return smo.solve(Distances(x).gram(gamma), y[None], lo[None], hi[None], eps, tol, max_steps)
    cache = RowCache(x, gamma, max(1, min(n, half // (4 * n))), n_jobs)
    state = smo.Solution.at(np.zeros((1, n)), -y[None])
    beta, g, up, down = state.beta[0], state.gradient[0], np.empty(n), np.empty(n)
    while True:
        gap, state.bias[0], _ = smo.slopes(g, beta, lo, hi, eps, up, down)
        state.converged[0] = gap < tol
        left = int(max_steps - state.steps[0])
        if state.converged[0] or left <= 0:
            return state
        rows = _working_set(up, down, most)
        part = smo.Solution.at(beta[None, rows], g[None, rows])
        gram = Distances(x[rows], n_jobs).gram(gamma)
        smo.resume(gram, lo[None, rows], hi[None, rows], eps, max(tol / 2, gap / 10), left, part)
        del gram
        change = part.beta[0] - beta[rows]
        cache.add(g, rows[change != 0], change[change != 0])
        beta[rows] = part.beta[0]
        state.steps[0] += max(1, part.steps[0])


def _working_set(up: Floats, down: Floats, most: int) -> Ints:
    """The rows that most want to rise and to fall, and as many free rows as there is room for."""
    half = min(_VIOLATORS, most // 2) // 2
    chosen = np.zeros(len(up), bool)
    chosen[np.argpartition(up, half)[:half]] = chosen[np.argpartition(-down, half)[:half]] = True
    free, room = np.flatnonzero((up == down) & ~chosen), most - 2 * half
    if len(free) > room:
        free = free[np.argpartition(-np.abs(up[free] - np.median(up[free])), room)[:room]]
    chosen[free] = True
    return np.flatnonzero(chosen)
